//! How existing PVCs receive an accepted edit of their template. Controllers choose a reception
//! for each edit, and the wording is shared.

use super::outcome::{Deletion, Effect, Intent, Prediction};
use super::{classes::Class, kubernetes, ledger};
use crate::object::Object;
use crate::rules::Rule;
use crate::storage::claim::{self, Aspect, Claim, ClaimEdit};
use crate::storage::names::Claims;

#[derive(Clone, PartialEq)]
pub struct Reception {
    effect: Effect,
    /// A clause that says why.
    reason: String,
    help: String,
    assumption: Option<String>,
}

impl Reception {
    pub fn applied(assumption: Option<String>) -> Self {
        let help = "Nothing to do. A PVC that has grown cannot shrink again.".to_owned();
        Self { effect: Effect::Resized, reason: String::new(), help, assumption }
    }

    pub fn ignored(intent: Intent, reason: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(Effect::Ignored(intent), reason, help)
    }

    pub fn stalled(intent: Intent, reason: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(Effect::Stalled(intent), reason, help)
    }

    pub fn deleted(reason: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(Effect::Deleted(Deletion::Loss), reason, help)
    }

    /// A growth that the controller waits for, and that blocks it if the class cannot expand.
    pub fn grown_or_stalled(class: &Class) -> Self {
        if class.can_expand() {
            Self::applied(class.assumption())
        } else {
            Self::stalled(Intent::Unintended, class.obstacle(), class.remedy())
        }
    }

    pub fn on_delete_updates() -> Self {
        let help = "Switch to rolling updates, or patch the PVCs yourself.";
        Self::ignored(Intent::Deferred, "its update strategy is OnDelete", help)
    }

    fn new(effect: Effect, reason: impl Into<String>, help: impl Into<String>) -> Self {
        Self { effect, reason: reason.into(), help: help.into(), assumption: None }
    }
}

/// The PVCs of one edited template.
pub struct Receivers<'a> {
    pub object: &'a Object,
    pub new: &'a Claim,
    pub claims: Vec<Claims>,
}

impl Receivers<'_> {
    /// One prediction for each distinct reception. An edit with none changes nothing.
    pub fn predict(
        &self,
        edits: &[ClaimEdit],
        receive: impl Fn(&ClaimEdit) -> Option<Reception>,
    ) -> Vec<Prediction> {
        let mut groups: Vec<(Reception, Vec<&ClaimEdit>)> = Vec::new();
        for edit in edits.iter().filter(|_| !self.claims.is_empty()) {
            let Some(reception) = receive(edit) else { continue };
            match groups.iter_mut().find(|(known, _)| *known == reception) {
                Some((_, group)) => group.push(edit),
                None => groups.push((reception, vec![edit])),
            }
        }
        groups.into_iter().map(|(reception, edits)| self.describe(reception, &edits)).collect()
    }

    fn describe(&self, reception: Reception, edits: &[&ClaimEdit]) -> Prediction {
        let Reception { effect, reason, help, assumption } = reception;
        let (object, what) = (self.object, claim::nouns(edits.iter().copied()));
        let (rule, headline) = match effect {
            Effect::Resized => (
                Rule::ClaimsResized,
                format!("The PVCs of {object} will get the new {what} in place"),
            ),
            Effect::Stalled(_) => (
                Rule::RolloutStalled,
                format!("The rollout of {object} will stop at the new {what}: {reason}"),
            ),
            Effect::Deleted(_) => (
                Rule::ClaimsDeleted,
                format!("{} of {object} will be deleted: {reason}", ledger::amount(&self.claims)),
            ),
            _ => (
                Rule::ChangeIgnored,
                format!("The new {what} will not reach the PVCs of {object}: {reason}"),
            ),
        };
        Prediction::new(rule, headline)
            .effect(effect)
            .causes(claim::causes(edits.iter().copied()))
            .claims(self.claims.clone())
            .assuming(assumption)
            .help(help)
    }

    /// The way to make an edit by hand, for a controller that only ever creates PVCs.
    pub fn by_hand(&self, aspect: Aspect) -> String {
        match (aspect, kubernetes::kubectl::grow(self.object, &self.claims, self.new)) {
            (Aspect::Grown, Some(command)) => {
                format!("If their class can expand, grow the PVCs yourself:\n  {command}")
            }
            (Aspect::Grown, None) => {
                "If their class can expand, patch the size of each PVC yourself.".to_owned()
            }
            (Aspect::Shrunk, _) => "PVCs cannot shrink. Revert this, unless it is meant for new \
                                    replicas only."
                .to_owned(),
            (Aspect::Tag | Aspect::Other | Aspect::AttributesClass, _) => {
                "Patch the existing PVCs yourself.".to_owned()
            }
            _ => "Only new PVCs get it. To replace one, delete it with its pod, which destroys \
                  its data."
                .to_owned(),
        }
    }
}

//! How existing PVCs receive an accepted edit of their template. Controllers choose a response
//! for each edit, and the wording is shared.

use super::classes::Class;
use crate::model::k8s::Object;
use crate::model::outcome::{Assumption, Deletion, Effect, Intent, Prediction, pvc_amount};
use crate::model::remedy::{Precondition, Step, kubectl};
use crate::model::rules::Rule;
use crate::model::storage::{PvcEdit, PvcField, PvcGroup, PvcSpec, pvc_spec};

/// What the API server does when a controller passes an edit on to a PVC.
#[derive(Clone, PartialEq)]
pub struct PvcResponse {
    effect: Effect,
    /// A clause that says why.
    reason: String,
    help: Step,
    assumption: Option<Assumption>,
}

impl PvcResponse {
    pub fn applied(assumption: Option<Assumption>) -> Self {
        let help = "Nothing to do. A PVC that has grown cannot shrink again.".into();
        Self { effect: Effect::Resized, reason: String::new(), help, assumption }
    }

    pub fn ignored(intent: Intent, reason: impl Into<String>, help: impl Into<Step>) -> Self {
        Self::new(Effect::Ignored(intent), reason, help)
    }

    pub fn stalled(intent: Intent, reason: impl Into<String>, help: impl Into<Step>) -> Self {
        Self::new(Effect::Stalled(intent), reason, help)
    }

    pub fn deleted(reason: impl Into<String>, help: impl Into<Step>) -> Self {
        Self::new(Effect::Deleted(Deletion::Loss), reason, help)
    }

    /// A growth that the controller waits for, and that blocks it if the class cannot expand.
    pub fn grown_or_stalled(class: &Class) -> Self {
        if class.can_expand() {
            Self::applied(class.assumption.clone())
        } else {
            Self::stalled(Intent::Unintended, class.obstacle(), class.remedy())
        }
    }

    pub fn on_delete_updates() -> Self {
        let help = "Switch to rolling updates, or patch the PVCs yourself.";
        Self::ignored(Intent::Deferred, "its update strategy is OnDelete", help)
    }

    fn new(effect: Effect, reason: impl Into<String>, help: impl Into<Step>) -> Self {
        Self { effect, reason: reason.into(), help: help.into(), assumption: None }
    }
}

/// The PVCs of one edited template.
pub struct ExistingPvcs<'a> {
    pub object: &'a Object,
    pub new: &'a PvcSpec,
    pub pvcs: Vec<PvcGroup>,
}

impl ExistingPvcs<'_> {
    /// One prediction for each distinct response. An edit with none changes nothing.
    pub fn predict(
        &self,
        edits: &[PvcEdit],
        receive: impl Fn(&PvcEdit) -> Option<PvcResponse>,
    ) -> Vec<Prediction> {
        if self.pvcs.is_empty() {
            return vec![];
        }
        let mut groups: Vec<(PvcResponse, Vec<&PvcEdit>)> = Vec::new();
        for edit in edits {
            let Some(response) = receive(edit) else { continue };
            match groups.iter_mut().find(|(known, _)| *known == response) {
                Some((_, group)) => group.push(edit),
                None => groups.push((response, vec![edit])),
            }
        }
        groups.into_iter().map(|(response, edits)| self.describe(response, &edits)).collect()
    }

    fn describe(&self, response: PvcResponse, edits: &[&PvcEdit]) -> Prediction {
        let PvcResponse { effect, reason, help, assumption } = response;
        let (object, what) = (self.object, pvc_spec::nouns(edits.iter().copied()));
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
                format!("{} of {object} will be deleted: {reason}", pvc_amount(&self.pvcs)),
            ),
            _ => (
                Rule::ChangeIgnored,
                format!("The new {what} will not reach the PVCs of {object}: {reason}"),
            ),
        };
        Prediction::new(rule, headline)
            .effect(effect)
            .causes(pvc_spec::causes(edits.iter().copied()))
            .pvcs(self.pvcs.clone())
            .assuming(assumption)
            .help(help)
    }

    /// The replicas of one shard, whose PVCs have one stem.
    fn replicas(&self) -> u64 {
        let stem = self.pvcs.first().map(|it| it.names.stem());
        let shard = self.pvcs.iter().filter(|it| Some(it.names.stem()) == stem);
        shard.fold(0, |sum, it| sum.saturating_add(it.names.count()))
    }

    /// The way to make an edit by hand, for a controller that only ever creates PVCs.
    pub fn by_hand(&self, field: PvcField) -> Step {
        match (field, kubectl::grow(self.object, &self.pvcs, self.new)) {
            (PvcField::Grown, Some(command)) => {
                Step::run("If their class can expand, grow the PVCs yourself:", [command])
            }
            (PvcField::Grown, None) => {
                "If their class can expand, patch the size of each PVC yourself.".into()
            }
            (PvcField::Shrunk, _) => {
                "PVCs cannot shrink. Revert this, unless it is meant for new replicas only.".into()
            }
            (PvcField::Tag | PvcField::Other | PvcField::AttributesClass, _) => {
                "Patch the existing PVCs yourself.".into()
            }
            _ => {
                let text = "Only new PVCs get it. To replace one, delete it with its pod, which \
                            destroys its data.";
                let step = Step::manual(text).restarting();
                step.destroying(Precondition::another_replica_has_the_data(self.replicas()))
            }
        }
    }
}

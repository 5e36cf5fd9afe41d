//! How the deployer changes a controller's verdict on an update: it may force, skip or reinstall.

use super::ignore_differences;
use super::replace::Replace;
use super::syncs::Syncs;
use crate::cluster::{Deployed, Pair};
use crate::common::Problem;
use crate::controllers::{ModelledObject, Registry, refused};
use crate::deployers::{ApplyMode, Deployer, Lifecycle, SyncOption};
use crate::k8s::{Kind, Object};
use crate::outcome::{Cause, Outcome, Refusal, Subject, Withholding};
use crate::yaml::{Difference, Edit, edits};

/// An object that is in both revisions.
#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub registry: &'a Registry<'a>,
    pub base: &'a ModelledObject<'a>,
    pub head: &'a ModelledObject<'a>,
}

impl Update<'_> {
    /// `outcome` is what a plain apply would do.
    pub fn as_deployed(self, outcome: Outcome, syncs: &Syncs<'_>) -> Outcome {
        let Self { registry, base, head } = self;
        let deployer = &head.deployment.deployer;
        let suspension = deployer
            .suspension()
            .filter(|_| matches!(base.deployment.lifecycle, Lifecycle::Synced));
        if let Some(reinstall) = self.reinstall(syncs).filter(|_| suspension.is_none()) {
            return self.replaced(reinstall, outcome);
        }
        let outcome = ignore_differences::as_sent(registry, base, head, outcome);
        if let Some(suspension) = suspension {
            return outcome.withheld(&Withholding::NotSentYet(suspension.to_string()));
        }
        if deployer.helm_release().is_some_and(|it| it.forces) && clears_volume_name(head.object) {
            let message = format!(
                "under `upgrade.force`, Helm may send {} whole, which would be refused",
                head.object
            );
            head.not_checked(
                Problem::new(message)
                    .help("Drop `upgrade.force`, or write out the PVC's `volumeName`."),
            );
        }
        let is_refused_as = |kind| outcome.refusals().any(|refusal| refusal == kind);
        match deployer.apply_mode(base.object, head.object) {
            ApplyMode::Skip(option) => {
                let why = format!("{} keeps {} as it is", option.title, head.object);
                outcome.withheld(&Withholding::NeverSent(why))
            }
            _ if is_refused_as(Refusal::Malformed) => outcome,
            ApplyMode::ForceWhenRefused(option) if is_refused_as(Refusal::Immutable) => self
                .replaced(
                    Replace::forced(head.object, &option, outcome.causes(), &outcome),
                    outcome,
                ),
            ApplyMode::AlwaysReplace(option) => self.always_replaced(&option, outcome, syncs),
            ApplyMode::Put(option)
                if self.is_changed() && outcome.is_applied() && clears_volume_name(head.object) =>
            {
                self.put_refused(&option, &outcome)
            }
            _ if matches!(deployer, Deployer::Kustomization(_))
                && outcome.refusals().next().is_some() =>
            {
                let blocks = "While it is refused, Flux applies nothing else in this stage of the \
                              Kustomization either.";
                let mut predictions = outcome.predictions;
                predictions.iter_mut().for_each(|it| it.remedy.advice.insert(0, blocks.into()));
                Outcome::of(predictions)
            }
            _ => outcome,
        }
    }

    fn is_changed(self) -> bool {
        self.base.object.root != self.head.object.root
    }

    fn replaced(self, replace: Replace, otherwise: Outcome) -> Outcome {
        replace.outcome(self.registry, self.base, self.head).unwrap_or(otherwise)
    }

    /// Its owner deletes the object on the way from one revision to the other.
    fn reinstall(self, syncs: &Syncs<'_>) -> Option<Replace> {
        let Self { base, head, .. } = self;
        let object = head.object;
        if base.deployment.deployer.spares_from_cascade(base.object).is_some() {
            return None;
        }
        if let Lifecycle::Deleted { reason, cause } = &base.deployment.lifecycle {
            return Some(Replace::new(
                format!("{reason}, so {object} is deleted and made again"),
                vec![Cause::clone(cause)],
                "Keep the old name, or first sync a change that stops the old owner from deleting: \
                 no finalizer, `prune: false`, or a keep mark on the object.",
            ));
        }
        let option = head.deployment.deployer.helm_release()?.uninstall.as_ref()?;
        Some(Replace::new(
            format!(
                "{} deletes the whole release with {object}, and installs it again",
                option.title
            ),
            syncs.refusal(head.deployment)?.to_vec(),
            "Set the remediation strategy to `rollback`, then make the refused change the \
             safe way.",
        ))
    }

    fn always_replaced(self, option: &SyncOption, outcome: Outcome, syncs: &Syncs<'_>) -> Outcome {
        let deployment = self.head.deployment;
        let skips_unchanged = deployment
            .deployer
            .application()
            .is_some_and(|it| it.option("ApplyOutOfSyncOnly=true").is_some());
        let Some(trigger) =
            syncs.trigger(deployment).filter(|_| self.is_changed() || !skips_unchanged)
        else {
            return outcome;
        };
        let own = Some(outcome.causes()).filter(|causes| !causes.is_empty());
        let causes = own.unwrap_or_else(|| self.other_causes(trigger.latest().object, option));
        let mut outcome =
            self.replaced(Replace::forced(self.head.object, option, causes, &outcome), outcome);
        let salt = edits_of(trigger);
        outcome.predictions.iter_mut().for_each(|it| it.fingerprint_salt.clone_from(&salt));
        outcome.released.iter_mut().for_each(|it| it.fingerprint_salt.clone_from(&salt));
        outcome
    }

    /// What sets off a replace that no storage change is behind.
    fn other_causes(self, trigger: &Object, option: &SyncOption) -> Vec<Cause> {
        const MOST_SHOWN: usize = 3;
        let own = Difference::between("", &self.base.object.root, &self.head.object.root);
        if own.is_empty() {
            // The other object may be a Secret, so only its name is shown.
            let subject =
                Subject::Trigger { object: trigger.full_name(), option: option.key.clone() };
            return vec![Cause { subject, ..option.cause() }];
        }
        own.into_iter().take(MOST_SHOWN).map(|difference| difference.edit.into()).collect()
    }

    fn put_refused(self, option: &SyncOption, outcome: &Outcome) -> Outcome {
        let reason = format!("{} sends it whole, which would clear its `volumeName`", option.title);
        Outcome::of([refused(self.head.object, Refusal::Immutable, &reason)
            .causes(outcome.causes())
            .causes([option.cause()])
            .pvcs(self.base.model.pvcs())
            .help(
                "Do not sync a PVC with `Replace=true`, or write out its `volumeName` and class.",
            )])
    }
}

fn clears_volume_name(object: &Object) -> bool {
    object.is(Kind::PVC) && object.root.at("spec.volumeName").is_none()
}

/// A Secret's are left out, as nothing may be derived from them.
fn edits_of(trigger: Pair<Deployed<'_>>) -> Vec<Edit> {
    match trigger {
        Pair::Kept { base, head } if head.object.kind() != Kind::SECRET.name => {
            edits(Difference::between("", &base.object.root, &head.object.root))
        }
        _ => vec![],
    }
}

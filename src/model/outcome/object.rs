//! All that a sync does to one object.

use super::assumption::Assumption;
use super::cause::Cause;
use super::effect::{Effect, Intent, Refusal};
use super::message::{Statement, Withholding, headline};
use super::prediction::{Prediction, ReleasedPvcs};
use crate::common::extend_unique;
use crate::model::remedy::Step;
use crate::model::rules::Rule;

/// What a sync does to one object: its predictions, and the PVCs that it lets go.
#[derive(Default)]
pub struct Outcome {
    pub predictions: Vec<Prediction>,
    pub released: Vec<ReleasedPvcs>,
    /// The cluster keeps the base object, although nothing refuses head.
    pub is_withheld: bool,
}

impl Outcome {
    pub fn of(predictions: impl IntoIterator<Item = Prediction>) -> Self {
        Self { predictions: predictions.into_iter().collect(), ..Self::default() }
    }

    pub fn releasing(released: impl IntoIterator<Item = ReleasedPvcs>) -> Self {
        Self { released: released.into_iter().collect(), ..Self::default() }
    }

    pub fn extend(&mut self, other: Self) {
        self.predictions.extend(other.predictions);
        self.released.extend(other.released);
        self.is_withheld |= other.is_withheld;
    }

    pub fn is_empty(&self) -> bool {
        self.predictions.is_empty() && self.released.is_empty()
    }

    /// Adds an assumption to everything that is predicted.
    pub fn assuming(mut self, assumption: impl Into<Assumption>) -> Self {
        let assumption = assumption.into();
        let released = self.released.iter_mut().map(|it| &mut it.assumptions);
        for all in self.predictions.iter_mut().map(|it| &mut it.assumptions).chain(released) {
            extend_unique(all, [assumption.clone()]);
        }
        self
    }

    pub fn causes(&self) -> Vec<Cause> {
        let released = self.released.iter().flat_map(|release| &release.causes);
        self.predictions.iter().flat_map(|it| &it.causes).chain(released).cloned().collect()
    }

    /// The causes of everything that is predicted, each with its rule.
    pub fn causes_mut(&mut self) -> impl Iterator<Item = (Rule, &mut Vec<Cause>)> {
        let released = self.released.iter_mut().map(|release| (release.rule, &mut release.causes));
        self.predictions.iter_mut().map(|it| (it.rule, &mut it.causes)).chain(released)
    }

    pub fn refusals(&self) -> impl Iterator<Item = Refusal> {
        self.predictions.iter().flat_map(|it| &it.effects).filter_map(|effect| match effect {
            Effect::Rejected(refusal) => Some(*refusal),
            _ => None,
        })
    }

    /// Whether the cluster ends up as head says.
    pub fn is_applied(&self) -> bool {
        !self.is_withheld && self.refusals().next().is_none()
    }

    /// What this becomes when the change does not get through: for now it is all ignored.
    pub fn withheld(self, by: &Withholding) -> Self {
        let (intent, advice) = match by {
            Withholding::NeverSent(_) => (
                Intent::Unintended,
                "Make the change on the live object too, or revert it so that git tells the truth.",
            ),
            Withholding::NotSentYet(_) | Withholding::OperatorPaused(_) => (
                Intent::Deferred,
                "Review it now: the change that lets it through may not show it.",
            ),
            Withholding::Suspended(_) => {
                (Intent::Deferred, "Review this now: the change that resumes it will not show it.")
            }
            Withholding::AwaitsReconcile(_) => (
                Intent::Unintended,
                "Once the template is synced, change each installation's `spec.taskID` to apply \
                 it. Otherwise it comes with whatever change is next.",
            ),
        };
        let is_queued = matches!(by, Withholding::Suspended(_) | Withholding::AwaitsReconcile(_));
        let mut held = if is_queued { self.all_pending() } else { self.all_but_orphans() };
        held.retain(|prediction| !prediction.effects.is_empty());
        let advice: Vec<Step> = match held.iter().find(|prediction| prediction.deletes()) {
            Some(deleting) if is_queued => {
                [&["Do not let it through as it is.".into()], &deleting.remedy.advice[..]].concat()
            }
            _ if is_queued => vec![advice.into()],
            _ => {
                let otherwise =
                    held.iter().map(|it| format!("Otherwise: {}.", headline(&it.reason)).into());
                [advice.into()].into_iter().chain(otherwise).collect()
            }
        };
        let statements = held.iter().map(|prediction| prediction.reason.clone()).collect();
        let statement = Statement::Withheld { by: by.clone(), held: statements };
        let ignored = held.into_iter().reduce(Prediction::merge).map(|later| {
            Prediction::with_reason(Rule::ChangeIgnored, vec![statement])
                .effect(Effect::Ignored(intent))
                .causes(later.causes)
                .pvcs(later.pvcs)
                .assuming(if is_queued { later.assumptions } else { vec![] })
                .advice(advice)
        });
        Self { is_withheld: true, ..Self::of(ignored) }
    }

    fn all_pending(self) -> Vec<Prediction> {
        let released = self.released.into_iter().map(ReleasedPvcs::into_prediction);
        released.chain(self.predictions).collect()
    }

    /// Which PVCs end up unused is known only for a change that is applied.
    fn all_but_orphans(self) -> Vec<Prediction> {
        let deleted = self.released.into_iter().filter(|it| it.deletes() && !it.pvcs.is_empty());
        let deleted = deleted.map(ReleasedPvcs::into_prediction).reduce(Prediction::merge);
        self.predictions.into_iter().chain(deleted).collect()
    }
}

//! Verdicts with a snapshot. An apply sets every field that head writes, edited or not, so the
//! controllers are given the live object in the place of base. Base still says what is pruned.

mod admission;
mod claims;
mod dropped;
mod overlay;
mod owners;
mod pods;

pub use self::admission::Admission;
pub use self::dropped::{dropped_by_snapshot, not_compared};
pub use self::overlay::Overlay;
pub use self::owners::by_owners;
pub use self::pods::held_by_pods;
use super::controllers::ModelledObject;
use super::update::edits_of;
use crate::common::yaml::Edit;
use crate::compare::index::{Deployed, Pair};
use crate::model::outcome::{Cause, Outcome, Prediction};
use crate::model::storage::PvcGroup;

/// Adds what only the live PVCs show to what the sync does to an object.
pub fn adjust(pair: &Pair<ModelledObject<'_>>, outcome: &mut Outcome) {
    if pair.latest().live.is_none() {
        return;
    }
    if let Some(base) = pair.base() {
        claims::in_namespace(base, outcome);
        owners::spare_shared(base, outcome);
        claims::with_live_sizes(base, outcome);
    }
    if outcome.is_applied() && !outcome.predictions.iter().any(|it| it.deletes()) {
        outcome.predictions.extend(claims::reused(pair));
        pods::released_with_pods(pair, outcome);
        let sides = pair.base().zip(pair.head());
        outcome
            .predictions
            .extend(sides.and_then(|(base, head)| pods::released_by_rollout(base, head)));
    }
}

const MORE_THAN_GIT: &str = "live";

/// Bases a fingerprint on git alone, so that an acceptance holds with and without a snapshot.
/// `in_git` are the object's predictions with no snapshot, and `trigger` is what starts the sync.
pub fn keep_to_git(
    prediction: &mut Prediction,
    in_git: &[Prediction],
    written: Pair<Deployed<'_>>,
    trigger: Option<Pair<Deployed<'_>>>,
) {
    let same = in_git.iter().find(|it| it.rule == prediction.rule);
    let (causes, mut salt) = match (same, written) {
        (Some(same), _) => (same.causes.clone(), same.fingerprint_salt.clone()),
        (None, Pair::Added(head)) => (vec![Cause::addition(head.object)], vec![]),
        (None, Pair::Removed(base)) => (vec![Cause::removal(base.object)], vec![]),
        (None, Pair::Kept { .. }) if written.is_changed() => (vec![], edits_of(written)),
        (None, Pair::Kept { .. }) => (vec![], trigger.map(edits_of).unwrap_or_default()),
    };
    // To accept the loss of the PVCs that git shows is not to accept that of more.
    if let Some(same) = same
        && prediction.deletes()
    {
        let mut more = prediction.pvcs.clone();
        same.pvcs.iter().for_each(|it| PvcGroup::remove(&mut more, &it.names));
        salt.extend((!more.is_empty()).then(|| Edit::new(MORE_THAN_GIT, None, None)));
    }
    (prediction.causes_in_git, prediction.fingerprint_salt) = (Some(causes), salt);
}

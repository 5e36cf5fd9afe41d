//! Verdicts with a snapshot. An apply sets every field that head writes, edited or not, so the
//! controllers are given the live object in the place of base. Base still says what is pruned.

mod admission;
mod claims;
mod dropped;
mod fingerprints;
mod overlay;
mod owners;
mod pods;

pub use self::admission::Admission;
pub use self::dropped::{dropped_by_snapshot, not_compared};
pub use self::fingerprints::keep_to_git;
pub use self::overlay::Overlay;
pub use self::owners::by_owners;
pub use self::pods::held_by_pods;
use super::controllers::ModelledObject;
use crate::compare::index::Pair;
use crate::model::outcome::Outcome;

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

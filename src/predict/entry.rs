//! One object on the sides that have it, as the passes see it.

use super::controllers::ModelledObject;
use crate::compare::index::{Pair, Proximity};

/// An object in base and in head, each with its PVCs and pods.
pub type Entry<'a> = Pair<ModelledObject<'a>>;

fn share_deployment(a: &Entry<'_>, b: &Entry<'_>) -> bool {
    a.sides().any(|a| b.sides().any(|b| a.deployment.is(b.deployment)))
}

/// Whether two objects are in one cluster: they are known to be, or one leaves as the other
/// arrives.
pub fn meet(a: &Entry<'_>, b: &Entry<'_>) -> bool {
    let is_handover =
        matches!((a, b), (Pair::Added(_), Pair::Removed(_)) | (Pair::Removed(_), Pair::Added(_)));
    share_deployment(a, b)
        || match a.latest().deployment.proximity(b.latest().deployment) {
            Proximity::Same | Proximity::SameCluster => true,
            Proximity::Undetermined => is_handover,
            Proximity::OtherCluster => false,
        }
}

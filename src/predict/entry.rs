//! One object as the passes see it: its two sides, its update, and its predictions.

use super::controllers::{ModelledObject, Registry};
use crate::compare::index::{Deployed, Pair, Proximity};
use crate::model::outcome::Prediction;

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

/// An object that is in both revisions.
#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub registry: &'a Registry<'a>,
    pub base: &'a ModelledObject<'a>,
    pub head: &'a ModelledObject<'a>,
}

/// All that is predicted for one object.
pub struct ObjectPredictions<'a> {
    pub pair: Pair<Deployed<'a>>,
    /// At most one for each rule.
    pub predictions: Vec<Prediction>,
    /// Whether the object has anything to do with storage, and got a verdict.
    pub is_checked: bool,
}

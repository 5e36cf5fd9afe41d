//! OpenKruise. docs/kruise.md holds the decision tables that these modules follow.

mod advanced;
mod advanced_claims;
mod cloneset;
mod cloneset_rollout;
mod pod_template;
mod protection;
mod sidecarset;
mod subsets;
mod united;
mod versions;

pub use advanced::AdvancedStatefulSets;
pub use cloneset::CloneSets;
pub use protection::deletion_refusal;
pub use sidecarset::SidecarSets;
pub use united::UnitedDeployments;
pub use versions::KRUISE;

use super::controller::Scene;
use super::outcome::{Prediction, Refusal};
use super::refusal::{refused, refused_by_webhook};
use crate::edit::Edit;
use crate::object::Object;
use crate::platform::Version;
use crate::yaml::Node;

const GROUP: &str = "apps.kruise.io";

fn denied(object: &Object, reason: &str) -> Prediction {
    refused_by_webhook(KRUISE.title, object, Refusal::Immutable, reason)
}

/// A move to v1beta1 on a release that does not serve it. With no target named, a manifest in
/// v1beta1 means a build that does.
fn unserved_version(base: &Object, head: &Scene<'_>, since: Version) -> Option<Prediction> {
    let version = head.platform.chosen_version(&KRUISE).filter(|version| *version < since)?;
    let edit = Edit::at("apiVersion", &base.root, &head.object.root)?;
    (head.object.version() == "v1beta1").then(|| {
        refused(
            head.object,
            Refusal::Malformed,
            &format!("Kruise {version} does not serve it as v1beta1"),
        )
        .causes([edit])
        .help("Stay on v1alpha1 until Kruise is upgraded.")
    })
}

/// A count, or a percentage of `total` that `round` turns from hundredths into a count.
fn scaled(node: &Node, total: u64, round: fn(u64) -> u64) -> Option<u64> {
    match node.text() {
        Some(text) => Some(round(total.saturating_mul(text.strip_suffix('%')?.parse().ok()?))),
        None => node.int()?.try_into().ok(),
    }
}

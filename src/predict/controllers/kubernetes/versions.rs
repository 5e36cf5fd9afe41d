//! Everything that differs between Kubernetes releases.

use std::borrow::Cow;

use crate::model::k8s::{FeatureGate, Stage, Target, Version};
use crate::predict::controllers::stateful::START_ORDINAL_GATE;

const fn v1(minor: u32) -> Version {
    Version::new(1, minor, 0)
}

pub static KUBERNETES: Target = Target {
    name: Cow::Borrowed("kubernetes"),
    title: Cow::Borrowed("Kubernetes"),
    newest: Version::newest_of(1, 37),
    gates: &[
        &RETENTION_POLICY,
        &START_ORDINAL,
        &ATTRIBUTES_CLASS,
        &CLAIM_UPDATES,
        &RECREATE_STRATEGY,
    ],
};

/// KEP-1847.
pub static RETENTION_POLICY: FeatureGate = FeatureGate {
    name: "StatefulSetAutoDeletePVC",
    stages: &[(v1(23), Stage::Off), (v1(27), Stage::On), (v1(32), Stage::Locked)],
};

/// KEP-3335. Before it, `ordinals` is an unknown field.
pub static START_ORDINAL: FeatureGate = FeatureGate {
    name: START_ORDINAL_GATE,
    stages: &[(v1(26), Stage::Off), (v1(27), Stage::On), (v1(31), Stage::Locked)],
};

/// KEP-3751.
pub static ATTRIBUTES_CLASS: FeatureGate = FeatureGate {
    name: "VolumeAttributesClass",
    stages: &[(v1(29), Stage::Off), (v1(34), Stage::On)],
};

/// KEP-4650, which is in no release.
pub static CLAIM_UPDATES: FeatureGate =
    FeatureGate { name: "StatefulSetUpdateVolumeClaimTemplate", stages: &[] };

/// KEP-3541: `updateStrategy.type: Recreate`.
pub static RECREATE_STRATEGY: FeatureGate =
    FeatureGate { name: "StatefulSetRecreateStrategy", stages: &[(v1(37), Stage::Off)] };

pub const MUTABLE_REVISION_HISTORY_LIMIT: Version = v1(33);

/// From here on, RecoverVolumeExpansionFailure is on by default.
pub const RECOVERS_FROM_EXPANSION: Version = Version::new(1, 32, 0);

//! Everything that differs between Kruise releases.

use std::borrow::Cow;

use crate::model::k8s::{FeatureGate, Stage, Target, Version};
use crate::predict::controllers::stateful::START_ORDINAL_GATE;

const fn v1(minor: u32) -> Version {
    Version::new(1, minor, 0)
}

const OLDEST: Version = Version::new(0, 0, 0);

pub static KRUISE: Target = Target {
    name: Cow::Borrowed("kruise"),
    title: Cow::Borrowed("Kruise"),
    newest: Version::newest_of(1, 9),
    gates: &[
        &CLONESET_RECREATE,
        &AUTO_RESIZE,
        &START_ORDINAL,
        &VERTICAL_SCALING,
        &AUTO_DELETE,
        &ENV_FROM_METADATA,
        &DELETION_PROTECTION,
        &STATEFULSET_RECREATE,
    ],
};

pub static CLONESET_RECREATE: FeatureGate =
    FeatureGate { name: "RecreatePodWhenChangeVCTInCloneSetGate", stages: &[(v1(7), Stage::Off)] };
pub static AUTO_RESIZE: FeatureGate =
    FeatureGate { name: "StatefulSetAutoResizePVCGate", stages: &[(v1(8), Stage::Off)] };
pub static START_ORDINAL: FeatureGate =
    FeatureGate { name: START_ORDINAL_GATE, stages: &[(v1(7), Stage::Off)] };
pub static VERTICAL_SCALING: FeatureGate =
    FeatureGate { name: "InPlaceWorkloadVerticalScaling", stages: &[(v1(8), Stage::Off)] };
pub static AUTO_DELETE: FeatureGate =
    FeatureGate { name: "StatefulSetAutoDeletePVC", stages: &[(OLDEST, Stage::On)] };
/// Accepted so that a cluster's list of gates can be pasted; it changes no verdict.
static ENV_FROM_METADATA: FeatureGate =
    FeatureGate { name: "InPlaceUpdateEnvFromMetadata", stages: &[(OLDEST, Stage::On)] };
pub static DELETION_PROTECTION: FeatureGate = FeatureGate {
    name: "ResourcesDeletionProtection",
    stages: &[(OLDEST, Stage::On), (v1(8), Stage::Off)],
};
/// Only in the unmerged pull request 2043.
pub static STATEFULSET_RECREATE: FeatureGate =
    FeatureGate { name: "RecreatePodWhenChangeVCTInStatefulSetGate", stages: &[] };

pub const NATIVE_SIDECARS_IN_HASH: Version = v1(7);
pub const RESERVED_RANGES: Version = v1(8);
/// A UnitedDeployment passes a statefulSetTemplate's retention policy on to its subsets.
pub const SUBSET_RETENTION: Version = v1(8);
pub const SIDECARSET_V1BETA1: Version = v1(9);
/// For CloneSet and UnitedDeployment; so far only on the main branch.
pub const WORKLOADS_V1BETA1: Version = v1(10);

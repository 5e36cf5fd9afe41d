//! Everything that differs between Kruise releases.

use crate::platform::Stage::{Off, On};
use crate::platform::{Gate, Product, Version};

const fn v1(minor: u32) -> Version {
    Version::new(1, minor, 0)
}

const OLDEST: Version = Version::new(0, 0, 0);

pub static KRUISE: Product = Product {
    name: "kruise",
    title: "Kruise",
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

pub static CLONESET_RECREATE: Gate =
    Gate { name: "RecreatePodWhenChangeVCTInCloneSetGate", stages: &[(v1(7), Off)] };
pub static AUTO_RESIZE: Gate =
    Gate { name: "StatefulSetAutoResizePVCGate", stages: &[(v1(8), Off)] };
pub static START_ORDINAL: Gate = Gate { name: "StatefulSetStartOrdinal", stages: &[(v1(7), Off)] };
pub static VERTICAL_SCALING: Gate =
    Gate { name: "InPlaceWorkloadVerticalScaling", stages: &[(v1(8), Off)] };
pub static AUTO_DELETE: Gate = Gate { name: "StatefulSetAutoDeletePVC", stages: &[(OLDEST, On)] };
/// Accepted so that a cluster's list of gates can be pasted; it changes no verdict.
static ENV_FROM_METADATA: Gate =
    Gate { name: "InPlaceUpdateEnvFromMetadata", stages: &[(OLDEST, On)] };
pub static DELETION_PROTECTION: Gate =
    Gate { name: "ResourcesDeletionProtection", stages: &[(OLDEST, On), (v1(8), Off)] };
/// Only in the unmerged pull request 2043.
pub static STATEFULSET_RECREATE: Gate =
    Gate { name: "RecreatePodWhenChangeVCTInStatefulSetGate", stages: &[] };

pub const NATIVE_SIDECARS_IN_HASH: Version = v1(7);
pub const RESERVED_RANGES: Version = v1(8);
/// A UnitedDeployment passes a statefulSetTemplate's retention policy on to its subsets.
pub const SUBSET_RETENTION: Version = v1(8);
pub const SIDECARSET_V1BETA1: Version = v1(9);
/// For CloneSet and UnitedDeployment; so far only on the main branch.
pub const WORKLOADS_V1BETA1: Version = v1(10);

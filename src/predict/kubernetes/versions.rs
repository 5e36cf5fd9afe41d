//! Everything that differs between Kubernetes releases.

use crate::platform::Stage::{Locked, Off, On};
use crate::platform::{Gate, Product, Version};

const fn v1(minor: u32) -> Version {
    Version::new(1, minor, 0)
}

pub static KUBERNETES: Product = Product {
    name: "kubernetes",
    title: "Kubernetes",
    newest: Version::newest_of(1, 37),
    gates: &[&RETENTION_POLICY, &START_ORDINAL, &ATTRIBUTES_CLASS, &CLAIM_UPDATES],
};

/// KEP-1847.
pub static RETENTION_POLICY: Gate = Gate {
    name: "StatefulSetAutoDeletePVC",
    stages: &[(v1(23), Off), (v1(27), On), (v1(32), Locked)],
};

/// KEP-3335. Before it, `ordinals` is an unknown field.
pub static START_ORDINAL: Gate = Gate {
    name: "StatefulSetStartOrdinal",
    stages: &[(v1(26), Off), (v1(27), On), (v1(31), Locked)],
};

/// KEP-3751.
pub static ATTRIBUTES_CLASS: Gate =
    Gate { name: "VolumeAttributesClass", stages: &[(v1(29), Off), (v1(34), On)] };

/// KEP-4650, which is in no release.
pub static CLAIM_UPDATES: Gate = Gate { name: "StatefulSetUpdateVolumeClaimTemplate", stages: &[] };

pub const MUTABLE_REVISION_HISTORY_LIMIT: Version = v1(33);

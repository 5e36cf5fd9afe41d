//! A live PVC.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec};

use super::meta::{Manager, Meta, amount, managers};
use crate::model::k8s::Quantity;
use crate::model::storage::{CLASS_ANNOTATION, PvcGroup, PvcNames};

/// A PVC as a snapshot shows it.
pub struct LiveClaim {
    pub name: String,
    pub meta: Meta,
    pub spec: PersistentVolumeClaimSpec,
    /// `""` for none.
    pub class: String,
    /// What it asks for.
    pub size: Option<Quantity>,
    /// What it has.
    pub capacity: Option<Quantity>,
    pub phase: ClaimPhase,
    pub size_managers: Option<Vec<Manager>>,
}

/// The `status.phase` of a PVC.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClaimPhase {
    Pending,
    Bound,
    Lost,
}

impl LiveClaim {
    pub fn of(PersistentVolumeClaim { metadata, spec, status }: PersistentVolumeClaim) -> Self {
        let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
        let annotated = metadata.annotations.as_ref().and_then(|it| it.get(CLASS_ANNOTATION));
        Self {
            name: metadata.name.clone().unwrap_or_default(),
            class: annotated.or(spec.storage_class_name.as_ref()).cloned().unwrap_or_default(),
            size: amount(spec.resources.as_ref().and_then(|it| it.requests.as_ref()), "storage"),
            capacity: amount(status.capacity.as_ref(), "storage"),
            phase: match status.phase.as_deref() {
                Some("Bound") => ClaimPhase::Bound,
                Some("Lost") => ClaimPhase::Lost,
                _ => ClaimPhase::Pending,
            },
            size_managers: managers(&metadata, "/f:spec/f:resources/f:requests/f:storage"),
            meta: Meta::of(metadata),
            spec,
        }
    }

    pub fn group(&self) -> PvcGroup {
        PvcGroup { names: PvcNames::one(&self.name), size: self.size }
    }

    /// Whether garbage collection takes it along with the object of this UID.
    pub fn is_owned_only_by(&self, uid: &str) -> bool {
        !self.meta.owners.is_empty() && self.meta.owners.iter().all(|it| it.uid == uid)
    }
}

//! A live PVC, and what a namespace allows its PVCs.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    LimitRange, PersistentVolumeClaim, PersistentVolumeClaimSpec, ResourceQuota,
};

use super::meta::{Manager, Meta, amount, managers};
use crate::model::k8s::{Kind, Quantity};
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

/// The storage limits of a ResourceQuota, and what is used of them.
pub struct Quota {
    pub name: String,
    /// By resource: what is used, and the most that may be.
    pub resources: BTreeMap<String, (Quantity, Quantity)>,
}

/// The largest PVC that a LimitRange allows.
pub struct SizeLimit {
    pub name: String,
    pub most: Quantity,
}

impl Quota {
    pub fn of(ResourceQuota { metadata, status, .. }: ResourceQuota) -> Self {
        let status = status.unwrap_or_default();
        let resource = |key: &String| {
            let [used, hard] = [&status.used, &status.hard].map(|it| amount(it.as_ref(), key));
            Some((key.clone(), (used?, hard?)))
        };
        let resources = status.hard.iter().flat_map(BTreeMap::keys).filter_map(resource).collect();
        Self { name: metadata.name.unwrap_or_default(), resources }
    }
}

impl SizeLimit {
    pub fn of(LimitRange { metadata, spec }: LimitRange) -> Option<Self> {
        let own = spec?.limits.into_iter().filter(|it| it.type_ == Kind::PVC.name);
        let most = own.filter_map(|it| amount(it.max.as_ref(), "storage")).min()?;
        Some(Self { name: metadata.name?, most })
    }
}

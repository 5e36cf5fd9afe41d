//! What a namespace allows its PVCs.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{LimitRange, ResourceQuota};

use super::meta::amount;
use crate::model::k8s::{Kind, Quantity};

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

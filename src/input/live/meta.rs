//! The part of an object's metadata that is safe to keep.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity as Written;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};

use crate::model::k8s::Quantity;

/// The labels and annotations that a deployer or a webhook acts on.
pub const MARKS: [&str; 8] = [
    "argocd.argoproj.io/sync-options",
    "helm.sh/resource-policy",
    "kustomize.toolkit.fluxcd.io/prune",
    "kustomize.toolkit.fluxcd.io/reconcile",
    "kustomize.toolkit.fluxcd.io/ssa",
    "kustomize.toolkit.fluxcd.io/force",
    "fluxcd.controlplane.io/prune",
    "policy.kruise.io/delete-protection",
];

/// The metadata of a live object that verdicts need.
pub struct Meta {
    pub uid: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub is_terminating: bool,
    pub owners: Vec<Owner>,
}

pub struct Owner {
    pub kind: String,
    pub name: String,
    pub uid: String,
}

/// Who last wrote a field.
pub struct Manager {
    pub name: String,
    pub applies: bool,
}

impl Meta {
    pub fn of(metadata: ObjectMeta) -> Self {
        let marks = |all: Option<BTreeMap<String, String>>| {
            all.into_iter().flatten().filter(|(key, _)| MARKS.contains(&key.as_str())).collect()
        };
        let owners = metadata.owner_references.into_iter().flatten();
        Self {
            uid: metadata.uid.unwrap_or_default(),
            labels: marks(metadata.labels),
            annotations: marks(metadata.annotations),
            is_terminating: metadata.deletion_timestamp.is_some(),
            owners: owners.map(|it| Owner { kind: it.kind, name: it.name, uid: it.uid }).collect(),
        }
    }
}

/// The managers of the field at `pointer`. `None` without `--show-managed-fields`.
pub fn managers(metadata: &ObjectMeta, pointer: &str) -> Option<Vec<Manager>> {
    let has_field = |entry: &&ManagedFieldsEntry| {
        entry.fields_v1.as_ref().is_some_and(|fields| fields.0.pointer(pointer).is_some())
    };
    let manager = |entry: &ManagedFieldsEntry| Manager {
        name: entry.manager.clone().unwrap_or_default(),
        applies: entry.operation.as_deref() == Some("Apply"),
    };
    Some(metadata.managed_fields.as_ref()?.iter().filter(has_field).map(manager).collect())
}

pub fn amount(resources: Option<&BTreeMap<String, Written>>, key: &str) -> Option<Quantity> {
    resources?.get(key)?.0.parse().ok()
}

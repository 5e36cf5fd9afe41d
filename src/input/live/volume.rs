//! A live PersistentVolume, and a live StorageClass.

use k8s_openapi::api::core::v1::PersistentVolume;
use k8s_openapi::api::storage::v1::StorageClass;
use serde_json::json;

use super::meta::{Meta, amount};
use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::model::k8s::{DEFAULT_CLASS_MARKS, Kind, Object, PROVISIONED_BY, Quantity};

/// A PersistentVolume as a snapshot shows it.
pub struct LiveVolume {
    pub name: String,
    pub meta: Meta,
    pub policy: String,
    pub phase: VolumePhase,
    pub capacity: Option<Quantity>,
    /// The PVC that it is or was bound to. One that it is only reserved for has no UID.
    pub claim: Option<ClaimReference>,
    /// The key of its source, for those of which the type decides something.
    source: Option<&'static str>,
    driver: Option<String>,
    is_provisioned: bool,
    is_pinned: bool,
}

pub struct ClaimReference {
    pub namespace: String,
    pub name: String,
    pub uid: Option<String>,
}

/// The phases of a PersistentVolume that matter once its PVC is gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VolumePhase {
    Released,
    Failed,
    Other,
}

pub struct LiveClass {
    pub name: String,
    pub expands: bool,
    pub is_default: bool,
    provisioner: String,
    policy: Option<String>,
}

impl LiveVolume {
    pub fn of(PersistentVolume { metadata, spec, status }: PersistentVolume) -> Self {
        let spec = spec.unwrap_or_default();
        let sources = [
            ("nfs", spec.nfs.is_some()),
            ("local", spec.local.is_some()),
            ("hostPath", spec.host_path.is_some()),
        ];
        let required = spec.node_affinity.iter().flat_map(|it| &it.required);
        let terms = required.flat_map(|it| &it.node_selector_terms);
        let mut keys = terms.flat_map(|it| it.match_expressions.iter().flatten()).map(|it| &it.key);
        Self {
            name: metadata.name.clone().unwrap_or_default(),
            policy: spec.persistent_volume_reclaim_policy.clone().unwrap_or("Retain".into()),
            phase: match status.and_then(|it| it.phase).as_deref() {
                Some("Released") => VolumePhase::Released,
                Some("Failed") => VolumePhase::Failed,
                _ => VolumePhase::Other,
            },
            capacity: amount(spec.capacity.as_ref(), "storage"),
            is_pinned: keys.any(|key| key.ends_with("hostname") || key.ends_with("/node")),
            claim: spec.claim_ref.map(|it| ClaimReference {
                namespace: it.namespace.unwrap_or_default(),
                name: it.name.unwrap_or_default(),
                uid: it.uid,
            }),
            source: sources.into_iter().find(|it| it.1).map(|it| it.0),
            driver: spec.csi.map(|it| it.driver),
            is_provisioned: metadata.annotations.iter().any(|it| it.contains_key(PROVISIONED_BY)),
            meta: Meta::of(metadata),
        }
    }

    /// As a manifest with only what verdicts read.
    pub fn to_object(&self) -> Object {
        let blank = Node::synthetic(&RepoPath::default());
        let mut spec = blank.with_json(&json!({
            "persistentVolumeReclaimPolicy": self.policy,
            "csi": self.driver.as_ref().map(|it| json!({ "driver": it })),
            "nodeAffinity": self.is_pinned.then_some("hostname"),
        }));
        if let Some(source) = self.source {
            spec = spec.with(source, Some(blank.clone()));
        }
        let marks = json!({ "annotations": { PROVISIONED_BY: self.is_provisioned.then_some("") } });
        let root = blank.with("metadata", Some(blank.with_json(&marks))).with("spec", Some(spec));
        Object::new("v1", &Kind::VOLUME.name, &self.name, root)
    }
}

impl LiveClass {
    pub fn of(class: StorageClass) -> Self {
        let marks = class.metadata.annotations.unwrap_or_default();
        let is_set = |mark: &&str| marks.get(*mark).is_some_and(|it| it == "true");
        Self {
            name: class.metadata.name.unwrap_or_default(),
            expands: class.allow_volume_expansion.unwrap_or_default(),
            is_default: DEFAULT_CLASS_MARKS.iter().any(is_set),
            provisioner: class.provisioner,
            policy: class.reclaim_policy,
        }
    }

    /// As a manifest with only what verdicts read.
    pub fn to_object(&self) -> Object {
        let fields = json!({ "provisioner": self.provisioner, "reclaimPolicy": self.policy });
        let root = Node::synthetic(&RepoPath::default()).with_json(&fields);
        Object::new("storage.k8s.io/v1", &Kind::STORAGE_CLASS.name, &self.name, root)
    }
}

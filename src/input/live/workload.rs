//! Live workloads. Of their pod templates, only the names of PVCs are kept.

use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, PodSpec};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::meta::{Meta, managers};
use crate::common::hex;
use crate::model::storage::{Ordinals, PvcNames};

const MUTABLE_FIELDS: [&str; 4] = [
    "spec.replicas",
    "spec.ordinals.start",
    "spec.persistentVolumeClaimRetentionPolicy.whenDeleted",
    "spec.persistentVolumeClaimRetentionPolicy.whenScaled",
];
/// Server-side apply takes their fields over.
const EARLIER_APPLIERS: [&str; 2] = ["kubectl-client-side-apply", "before-first-apply"];

/// A StatefulSet as a snapshot shows it.
pub struct LiveSet {
    pub meta: Meta,
    /// The fields that decide about PVCs or cannot change. Each annotation of a claim template
    /// holds the digest of its value.
    pub spec: Value,
    pub ordinals: Ordinals,
    /// The stem of the PVCs of each claim template.
    pub stems: Vec<String>,
    pub mounted: Vec<String>,
    /// The fields that were set by hand or by an autoscaler. Only `managedFields` shows that.
    pub foreign_fields: Vec<&'static str>,
}

pub struct LiveDeployment {
    pub recreates: bool,
    pub mounted: Vec<String>,
}

/// A pod as a snapshot shows it, with the PVCs that it mounts.
pub struct LivePod {
    pub name: String,
    pub mounted: Vec<String>,
    /// Only such a pod keeps a PVC from being deleted.
    pub is_scheduled: bool,
    /// The kind and name of the workload that it belongs to.
    pub workload: Option<(String, String)>,
}

fn mounted(pod: Option<&PodSpec>) -> Vec<String> {
    let volumes = pod.into_iter().flat_map(|it| it.volumes.iter().flatten());
    volumes.filter_map(|it| Some(it.persistent_volume_claim.as_ref()?.claim_name.clone())).collect()
}

impl LiveSet {
    pub fn of(StatefulSet { metadata, spec, .. }: StatefulSet) -> Self {
        let name = metadata.name.as_deref().unwrap_or_default();
        let template = |claim: &PersistentVolumeClaim| {
            let annotations = claim.metadata.annotations.iter().flatten();
            let digests: Value =
                annotations.map(|(key, it)| (key.clone(), Self::digest(it))).collect();
            let (name, labels) = (&claim.metadata.name, &claim.metadata.labels);
            json!({ "metadata": { "name": name, "labels": labels, "annotations": digests }, "spec": claim.spec })
        };
        let templates = || spec.volume_claim_templates.iter().flatten();
        let stem = |it: &PersistentVolumeClaim| {
            format!("{}-{name}", it.metadata.name.as_deref().unwrap_or_default())
        };
        let count = |it: Option<i32>| it.and_then(|it| u64::try_from(it).ok());
        let is_foreign = |field: &&str| {
            let pointer = format!("/f:{}", field.replace('.', "/f:"));
            managers(&metadata, &pointer)
                .iter()
                .flatten()
                .any(|it| !it.applies && !EARLIER_APPLIERS.contains(&&*it.name))
        };
        let start = count(spec.ordinals.as_ref().and_then(|it| it.start)).unwrap_or(0);
        Self {
            spec: json!({
                "replicas": spec.replicas,
                "ordinals": spec.ordinals,
                "serviceName": spec.service_name,
                "selector": spec.selector,
                "podManagementPolicy": spec.pod_management_policy,
                "persistentVolumeClaimRetentionPolicy": spec.persistent_volume_claim_retention_policy,
                "volumeClaimTemplates": templates().map(template).collect::<Value>(),
            }),
            ordinals: Ordinals::counting_from(start, count(spec.replicas).unwrap_or(1)),
            stems: templates().map(stem).collect(),
            mounted: mounted(spec.template.spec.as_ref()),
            foreign_fields: MUTABLE_FIELDS.into_iter().filter(is_foreign).collect(),
            meta: Meta::of(metadata),
        }
    }

    /// What stands for an annotation's value, which may be secret.
    pub fn digest(value: &str) -> String {
        hex(&Sha256::digest(value))
    }

    /// Whether one of its replicas uses this PVC.
    pub fn uses(&self, claim: &str) -> bool {
        let wanted = PvcNames::one(claim);
        let has_it = |stem: &String| {
            PvcNames::numbered(stem, self.ordinals.clone()).shared_with(&wanted).is_some()
        };
        self.stems.iter().any(has_it) || self.mounted.iter().any(|it| it == claim)
    }
}

impl LiveDeployment {
    pub fn of(deployment: Deployment) -> Self {
        let spec = deployment.spec;
        let recreates = spec.strategy.and_then(|it| it.type_).as_deref() == Some("Recreate");
        Self { recreates, mounted: mounted(spec.template.spec.as_ref()) }
    }
}

impl LivePod {
    pub fn of(Pod { metadata, spec, .. }: Pod) -> Self {
        let owner = metadata.owner_references.into_iter().flatten().next();
        let workload = owner.map(|it| match (it.kind.as_str(), it.name.rsplit_once('-')) {
            ("ReplicaSet", Some((name, _))) => ("Deployment".to_owned(), name.to_owned()),
            _ => (it.kind, it.name),
        });
        Self {
            name: metadata.name.unwrap_or_default(),
            mounted: mounted(spec.as_ref()),
            is_scheduled: spec.is_some_and(|it| it.node_name.is_some()),
            workload,
        }
    }
}

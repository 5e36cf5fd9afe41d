//! Kinds of objects.

use std::borrow::Cow;

pub const DEFAULT_CLASS_MARKS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];
/// On a PersistentVolume that was not made by hand.
pub const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";

/// A kind of object, whatever its API version.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub group: Cow<'static, str>,
    pub name: Cow<'static, str>,
}

impl Kind {
    pub const STATEFUL_SET: Self = Self::new("apps", "StatefulSet");
    pub const DEPLOYMENT: Self = Self::new("apps", "Deployment");
    pub const PVC: Self = Self::new("", "PersistentVolumeClaim");
    pub const VOLUME: Self = Self::new("", "PersistentVolume");
    pub const NAMESPACE: Self = Self::new("", "Namespace");
    pub const DEFINITION: Self = Self::new("apiextensions.k8s.io", "CustomResourceDefinition");
    pub const JOB: Self = Self::new("batch", "Job");
    pub const POD: Self = Self::new("", "Pod");
    pub const CONFIG_MAP: Self = Self::new("", "ConfigMap");
    pub const SECRET: Self = Self::new("", "Secret");
    pub const STORAGE_CLASS: Self = Self::new("storage.k8s.io", "StorageClass");
    pub const ATTRIBUTES_CLASS: Self = Self::new("storage.k8s.io", "VolumeAttributesClass");
    pub const SIDECAR_SET: Self = Self::new("apps.kruise.io", "SidecarSet");

    pub const CLUSTER_SCOPED: [Self; 6] = [
        Self::DEFINITION,
        Self::VOLUME,
        Self::NAMESPACE,
        Self::STORAGE_CLASS,
        Self::ATTRIBUTES_CLASS,
        Self::SIDECAR_SET,
    ];

    pub const fn new(group: &'static str, name: &'static str) -> Self {
        Self { group: Cow::Borrowed(group), name: Cow::Borrowed(name) }
    }
}

//! A Kubernetes object and its identity.

use std::fmt;

use crate::place::Place;
use crate::words::shell_word;
use crate::yaml::Node;

/// A kind of object, whatever its API version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub group: &'static str,
    pub name: &'static str,
}

impl Kind {
    pub const STATEFUL_SET: Self = Self::new("apps", "StatefulSet");
    pub const CLAIM: Self = Self::new("", "PersistentVolumeClaim");
    pub const VOLUME: Self = Self::new("", "PersistentVolume");
    pub const NAMESPACE: Self = Self::new("", "Namespace");
    pub const STORAGE_CLASS: Self = Self::new("storage.k8s.io", "StorageClass");
    pub const ATTRIBUTES_CLASS: Self = Self::new("storage.k8s.io", "VolumeAttributesClass");

    pub const SIDECAR_SET: Self = Self::new("apps.kruise.io", "SidecarSet");

    /// A stand-in for the objects of a chart that was not fetched. It holds the values.
    pub const UNFETCHED_RELEASE: Self = Self::new("helm.sh", "Release");

    const CLUSTER_SCOPED: [Self; 5] = [
        Self::VOLUME,
        Self::NAMESPACE,
        Self::STORAGE_CLASS,
        Self::ATTRIBUTES_CLASS,
        Self::SIDECAR_SET,
    ];

    pub const fn new(group: &'static str, name: &'static str) -> Self {
        Self { group, name }
    }
}

#[derive(Clone, Debug)]
pub struct Object {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    /// `None` when it is cluster-scoped, or neither the manifest nor its deployer names one.
    pub namespace: Option<String>,
    pub root: Node,
}

/// What makes two manifests the same object in a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Object {
    pub fn new(api_version: &str, kind: &str, name: &str, root: Node) -> Self {
        let mut object = Self {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            name: name.to_owned(),
            namespace: None,
            root,
        };
        if object.is_namespaced() {
            let written = object.root.text_at("metadata.namespace");
            object.namespace = written.filter(|it| !it.is_empty()).map(str::to_owned);
        }
        object
    }

    pub fn group(&self) -> &str {
        match self.api_version.split_once('/') {
            // The old home of Deployments, DaemonSets and ReplicaSets.
            Some(("extensions", _)) => "apps",
            Some((group, _)) => group,
            None => "",
        }
    }

    pub fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kind == kind.name && self.group() == kind.group
    }

    pub fn is_namespaced(&self) -> bool {
        !Kind::CLUSTER_SCOPED.iter().any(|kind| self.is(*kind))
    }

    /// Gives an object that names no namespace the one that its deployer chose.
    pub fn default_namespace(&mut self, namespace: &Node) {
        if self.namespace.is_none() && self.is_namespaced() {
            self.namespace = Some(namespace.to_string());
            let metadata =
                self.root.get("metadata").map(|it| it.with("namespace", Some(namespace.clone())));
            self.root = self.root.with("metadata", metadata);
        }
    }

    pub fn effective_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    pub fn identity(&self) -> Identity<'_> {
        Identity {
            group: self.group(),
            kind: &self.kind,
            namespace: self.effective_namespace(),
            name: &self.name,
        }
    }

    pub fn annotation(&self, key: &str) -> Option<&Node> {
        self.root.at("metadata.annotations")?.get(key)
    }

    pub fn label(&self, key: &str) -> Option<&Node> {
        self.root.at("metadata.labels")?.get(key)
    }

    /// The line that names the object.
    pub fn place(&self) -> &Place {
        &self.root.at("metadata.name").unwrap_or(&self.root).place
    }

    /// The kind as kubectl takes it. Kruise has a StatefulSet too, so other groups are spelled out.
    pub fn resource(&self) -> String {
        let kind = self.kind.to_lowercase();
        let full =
            if self.group().contains('.') { format!("{kind}.{}", self.group()) } else { kind };
        shell_word(&full).into_owned()
    }

    /// The start of a kubectl command in this object's namespace.
    pub fn kubectl(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("kubectl -n {}", shell_word(namespace)),
            None => "kubectl".to_owned(),
        }
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

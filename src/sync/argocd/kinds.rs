//! Argo CD's kinds, and what an ApplicationSet may do to its Applications.

use crate::model::k8s::{Kind, Object};

pub const APPLICATION: Kind = Kind::new("argoproj.io", "Application");

pub const APPLICATION_SET: Kind = Kind::new("argoproj.io", "ApplicationSet");

pub const API: &str = "argoproj.io/v1alpha1";

pub const KINDS: [Kind; 2] = [APPLICATION, APPLICATION_SET];

pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

pub const PRESERVE: &str = "spec.syncPolicy.preserveResourcesOnDeletion";

pub const POLICY: &str = "spec.syncPolicy.applicationsSync";

/// What a set does to the Applications that exist.
#[derive(Clone, Copy)]
pub struct Policy {
    pub updates: bool,
    pub deletes: bool,
}

impl Policy {
    pub fn of(set: &Object) -> Self {
        let policy = set.root.text_at(POLICY);
        Self {
            updates: !matches!(policy, Some("create-only" | "create-delete")),
            deletes: !matches!(policy, Some("create-only" | "create-update")),
        }
    }
}

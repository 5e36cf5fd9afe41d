//! The programs that sync, and the object that tells one of them what to sync.

use std::fmt;

use crate::model::k8s::Object;

/// The program that writes an object, and whose marks count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    ArgoCd,
    Flux,
    FluxOperator,
    Helm,
}

/// The Application, ApplicationSet, Kustomization or HelmRelease behind a deployment.
#[derive(Clone)]
pub struct Owner {
    pub object: Object,
    /// Whether a deployer applies it by itself, and so undoes what is changed in it by hand.
    pub is_reapplied: bool,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ArgoCd => "Argo CD",
            Self::Flux | Self::FluxOperator => "Flux",
            Self::Helm => "Helm",
        })
    }
}

//! Flux's kinds.

use crate::common::yaml::Node;
use crate::model::k8s::{Kind, Object};

pub const KUSTOMIZATION: Kind = Kind::new("kustomize.toolkit.fluxcd.io", "Kustomization");

pub const HELM_RELEASE: Kind = Kind::new("helm.toolkit.fluxcd.io", "HelmRelease");

pub const RESOURCE_SET: Kind = Kind::new("fluxcd.controlplane.io", "ResourceSet");

pub const INPUT_PROVIDER: Kind = Kind::new("fluxcd.controlplane.io", "ResourceSetInputProvider");

pub const INSTANCE: Kind = Kind::new("fluxcd.controlplane.io", "FluxInstance");

pub const KUSTOMIZE_API: &str = "kustomize.toolkit.fluxcd.io/v";

pub const HELM_API: &str = "helm.toolkit.fluxcd.io/v";

pub const OPERATOR_API: &str = "fluxcd.controlplane.io/v";

pub const KINDS: [Kind; 4] = [KUSTOMIZATION, HELM_RELEASE, RESOURCE_SET, INPUT_PROVIDER];

/// The values of a HelmRelease.
pub fn inline_values(object: &Object) -> Option<&Node> {
    if object.is(HELM_RELEASE) { object.root.at("spec.values") } else { None }
}

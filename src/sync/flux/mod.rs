//! How Flux and its operator sync a Kustomization, a HelmRelease or a ResourceSet.

pub mod kinds;
pub mod reconcilers;
pub mod resource_set;

pub use self::kinds::{
    HELM_API, HELM_RELEASE, INPUT_PROVIDER, INSTANCE, KUSTOMIZATION, KUSTOMIZE_API, OPERATOR_API,
    RESOURCE_SET,
};
pub use self::reconcilers::{
    ApplyMethod, ChartVersion, FLUX_MARKS, KustomizationSync, ReleaseSync, Suspension,
};
pub use self::resource_set::{OPERATOR_MARKS, ResourceSetSync, annotation};

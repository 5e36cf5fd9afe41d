//! Kubernetes itself: the API server and the controller manager.

mod claim;
mod claim_updates;
mod fixed;
pub mod kubectl;
mod namespace;
mod remedy;
pub mod retaining;
mod statefulset;
mod versions;
mod workload;

pub use claim::Claims;
pub use fixed::{FixedObjects, fixed_refusal};
pub use namespace::Namespaces;

pub use statefulset::StatefulSets;
pub use versions::{KUBERNETES, RETENTION_POLICY};
pub use workload::{Workloads, selector_edits};

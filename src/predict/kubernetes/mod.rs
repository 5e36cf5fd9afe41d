//! Kubernetes itself: the API server and the controller manager.

mod claim;
mod claim_updates;
mod fixed;
mod namespace;
mod remedy;
mod statefulset;
mod versions;
mod workload;

pub use claim::Claims;
pub use fixed::{FixedObjects, fixed_refusal};
pub use namespace::Namespaces;
pub use remedy::grow_command;
pub use statefulset::StatefulSets;
pub use versions::{KUBERNETES, RETENTION_POLICY};
pub use workload::{Workloads, selector_edits};

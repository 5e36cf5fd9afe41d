//! Kubernetes itself: the API server and the controller manager.

mod claim;
mod fixed;
mod namespace;
mod remedy;
mod statefulset;
mod versions;
mod workload;

pub use claim::Claims;
pub use fixed::FixedObjects;
pub use namespace::Namespaces;
pub use statefulset::StatefulSets;
pub use versions::KUBERNETES;
pub use workload::Workloads;

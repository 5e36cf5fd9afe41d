//! What is really in a cluster, from a file that `kubectl get` printed. Only what a verdict needs
//! is kept, so nothing else in the file can reach a report.

mod claim;
mod meta;
pub mod read;
mod snapshot;
mod volume;
mod workload;

pub use self::claim::{ClaimPhase, LiveClaim, Quota};
pub use self::meta::{MARKS, Meta};
pub use self::snapshot::{ClusterSnapshot, Contents, LiveClusters, Presence};
pub use self::volume::{LiveVolume, VolumePhase};
pub use self::workload::{LivePod, LiveSet};

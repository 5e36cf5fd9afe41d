//! What one revision puts into its clusters, and the index that answers questions about it.

mod deployment;
mod deployments;
mod index;
mod pair;
mod search;
mod snapshots;

pub use self::deployment::{Deployed, Deployment, Move, Proximity};
pub use self::deployments::Deployments;
pub use self::index::{Answer, Answers, ClusterIndex, FoundClass, Neighbour, Unseen};
pub use self::pair::Pair;
pub use self::search::{Candidate, CandidateState, DeploymentSearch, SearchKey};
pub use self::snapshots::{SnapshotChoice, check_names};

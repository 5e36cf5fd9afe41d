//! OpenKruise. docs/kruise.md holds the decision tables that these modules follow.

mod advanced;
mod advanced_claims;
pub mod api;
mod cloneset;
mod cloneset_rollout;
mod cloneset_spec;
mod pod_template;
mod sidecarset;
mod subsets;
mod united;
mod versions;

pub use self::advanced::AdvancedStatefulSets;
pub use self::cloneset::CloneSets;
pub use self::sidecarset::SidecarSets;
pub use self::united::UnitedDeployments;
pub use self::versions::KRUISE;

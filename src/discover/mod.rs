//! Finds what one revision deploys. A deployer may exist only as the output of another, so plans
//! come level by level: the roots and the standalone ones first, then the children of each render.

mod deployed_paths;
mod expansions;
mod generated;
mod owned;
mod planned;
pub mod standalone;

pub use self::deployed_paths::DeployedPaths;
pub use self::expansions::Expansions;
pub use self::generated::{Generators, generated_names, shared_config_files};
pub use self::owned::{child_plans, hand_applied_plans, root_plans};
pub use self::planned::{PlannedDeployment, RenderState};

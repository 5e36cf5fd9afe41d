//! Finds what one revision deploys. A deployer may exist only as the output of another, so plans
//! come level by level: the roots and the standalone ones first, then the children of each render.

pub mod argocd;
mod change;
mod chart_users;
mod context;
mod deployed_paths;
mod deployers;
pub mod downloads;
mod expansions;
mod fields;
mod flux;
mod generated;
mod hand_applied;
mod location;
mod namesakes;
mod outermost;
mod owned;
mod plan;
mod planned;
mod plans;
mod progress;
mod promotion;
pub mod releases;
pub mod sets;
pub mod standalone;
mod trees;
mod undeployed;
mod upstream;
pub mod walk;

pub use self::change::{Change, ChangedFile, Relation, Selection};
pub use self::chart_users::{Audience, Trigger};
pub use self::context::DeployerContext;
pub use self::deployed_paths::DeployedPaths;
pub use self::deployers::DEPLOYER_WORDS;
pub use self::expansions::Expansions;
pub use self::generated::Generators;
pub use self::owned::child_plans;
pub use self::plan::{
    Caveat, ClusterName, DeploymentId, DeploymentKind, OwnerId, Plan, PlanOrigin,
};
pub use self::planned::{PlannedDeployment, RenderState};
pub use self::plans::Plans;
pub use self::promotion::{Hold, Promotion};
pub use self::upstream::{upstream_urls, written_sources};
pub use self::walk::Discovered;

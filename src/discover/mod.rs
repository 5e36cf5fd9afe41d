//! Finds what base and head deploy. A deployer may exist only as the output of another, so plans
//! come level by level: the roots and the standalone ones first, then the children of each render.

pub mod argocd;
mod context;
mod deployed_paths;
mod deployers;
mod diff;
pub mod downloads;
mod fields;
pub mod flux;
mod generated;
mod hand_applied;
mod identity;
mod location;
mod namesakes;
mod outermost;
mod owned;
mod plan;
mod planned;
mod plans;
mod progress;
mod promotion;
pub mod standalone;
mod trees;
mod upstream;
pub mod walk;

pub use self::context::DeployerContext;
pub use self::deployed_paths::DeployedPaths;
pub use self::deployers::{DEPLOYER_WORDS, written_sources};
pub use self::diff::{ChangedFile, Relation, RevisionDiff, Selection};
pub use self::generated::ValueSources;
pub use self::identity::{ClusterName, DeploymentId, OwnerId};
pub use self::owned::child_plans;
pub use self::plan::{ChartUsers, Plan, PlanOrigin, Scenario, Trigger, UnmodelledField};
pub use self::planned::{PlannedDeployment, RenderState};
pub use self::plans::{DeploymentPair, Plans};
pub use self::promotion::{PendingPromotion, Promotion};
pub use self::upstream::upstream_urls;
pub use self::walk::Discovered;

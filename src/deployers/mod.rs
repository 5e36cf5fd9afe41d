//! The tools that sync a repository. Each has a folder, which reads its objects into plans and
//! says how it applies, prunes and is paused. They know one revision at a time.

mod apply_mode;
pub mod argocd;
mod context;
mod deployer;
mod fields;
pub mod flux;
mod guard;
mod helm;
mod hook;
mod lifecycle;
mod location;
mod plan;
mod preconditions;
mod promotion;
mod protection;
mod replacement;
pub mod template;
mod upstream;

use std::collections::BTreeSet;

pub use self::apply_mode::{ApplyMode, SyncOption};
pub use self::argocd::generate::{Generated, RepoServer, generate_manifests};
pub use self::argocd::sync::ARGO_CD;
pub use self::argocd::tracking::Tracked;
pub use self::context::DeployerContext;
pub use self::deployer::{Deployer, Owner, Tool};
pub use self::flux::sync::Suspension;
pub use self::guard::Guard;
pub use self::helm::RESOURCE_POLICY;
pub use self::hook::Hook;
pub use self::lifecycle::{Lifecycle, Transition};
pub use self::plan::{
    Caveat, ClusterName, DeploymentId, DeploymentKind, OwnerId, Plan, PlanOrigin,
};
pub use self::promotion::{Hold, Promoted, Promotion};
pub use self::protection::DeletedBy;
pub use self::replacement::Replacement;
pub use self::upstream::{upstream_urls, written_sources};
use crate::common::RepoPath;
use crate::k8s::{Kind, Object};
use crate::outcome::Assumption;
use crate::render::{ARGO_HOOK, HELM_HOOK};
use crate::revision::Revision;

/// The plans of `object`, if it is a deployer's.
pub fn plans_of(object: &Object, context: &DeployerContext<'_>) -> Vec<Plan> {
    let mut plans = promotion::with_promotions(context, |context| {
        [argocd::plans, flux::plans].iter().flat_map(|plans| plans(object, context)).collect()
    });
    let inferred = context.revision.repository.inferred_urls();
    for plan in &mut plans {
        if !inferred.is_empty() && plan.folders().next().is_some() {
            plan.assumptions.push(Assumption::DeploysThisRepository);
        }
    }
    plans
}

/// Whether the storage that it holds is for other objects: it is a deployer's, or a ConfigMap.
pub fn hands_storage_on(object: &Object) -> bool {
    argocd::KINDS.iter().chain(&flux::KINDS).chain([&Kind::CONFIG_MAP]).any(|kind| object.is(kind))
}

/// Each marks an object that every sync of its deployment may replace, whatever changed.
pub const ANY_CHANGE_WORDS: [&str; 3] = ["Force=true", ARGO_HOOK, HELM_HOOK];

/// A file with a deployer's object in it holds one of these.
pub const DEPLOYER_WORDS: [&str; 4] =
    [argocd::API, flux::KUSTOMIZE_API, flux::HELM_API, flux::OPERATOR_API];

/// The files that may hold a deployer which reads other files: one that names a path of this
/// repository, or that refers to an object with one of `referred_names`.
pub fn files_with_deployers(
    revision: &Revision,
    referred_names: impl FnOnce() -> BTreeSet<String>,
) -> BTreeSet<RepoPath> {
    let names = std::cell::LazyCell::new(referred_names);
    let files = revision.files_with(&DEPLOYER_WORDS);
    let reads_others = |file: &&RepoPath| {
        argocd::may_read_other_files(revision, file)
            || flux::may_read_other_files(revision, file, || &names)
    };
    files.iter().filter(reads_others).cloned().collect()
}

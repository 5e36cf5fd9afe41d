//! Finds the objects of Argo CD and Flux, and has the folder of each tool read them into plans.

use std::collections::BTreeSet;

use super::context::DeployerContext;
use super::plan::Plan;
use super::{argocd, flux, promotion};
use crate::common::RepoPath;
use crate::input::revision::Revision;
use crate::model::k8s::Object;
use crate::model::outcome::Assumption;
use crate::sync::argocd::API;
use crate::sync::flux::{HELM_API, KUSTOMIZE_API, OPERATOR_API};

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

/// A file with a deployer's object in it holds one of these.
pub const DEPLOYER_WORDS: [&str; 4] = [API, KUSTOMIZE_API, HELM_API, OPERATOR_API];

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

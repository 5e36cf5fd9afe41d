//! Finds the objects of Argo CD and Flux, and has the folder of each tool read them into plans.

use std::collections::{BTreeMap, BTreeSet};

use super::context::DeployerContext;
use super::identity::DeploymentId;
use super::plan::{Plan, Scenario};
use super::promotion::{PendingPromotion, Promoted, Promotion};
use super::{argocd, flux};
use crate::common::RepoPath;
use crate::input::revision::Revision;
use crate::model::k8s::Object;
use crate::model::outcome::Assumption;
use crate::render::{Source, SourceFiles};
use crate::sync::argocd::API;
use crate::sync::flux::{HELM_API, KUSTOMIZE_API, OPERATOR_API};

/// The plans of `object`, if it is a deployer's.
pub fn plans_of(object: &Object, context: &DeployerContext<'_>) -> Vec<Plan> {
    let mut plans = with_promotions(context, |context| {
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

/// The git address and the folder of each source of a deployer, as far as its own file has them.
pub fn written_sources<'a>(deployer: &'a Object, file: &'a [Object]) -> Vec<(&'a str, RepoPath)> {
    let written = argocd::written_sources(deployer).chain(flux::written_source(deployer, file));
    let located = |(url, path): (&'a str, &str)| {
        Some((url, RepoPath::default().join(path.trim_start_matches('/'))?))
    };
    written.filter_map(located).collect()
}

/// A file with a deployer's object in it holds one of these.
pub const DEPLOYER_WORDS: [&str; 4] = [API, KUSTOMIZE_API, HELM_API, OPERATOR_API];

/// A file with a deployer's object, or with one of the sources that it names, holds one of these.
pub const DEPLOYER_GROUPS: [&str; 2] = ["argoproj.io", "fluxcd.io"];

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

/// The plans that `read` gives, and for each pinned one the plan of its promotion.
fn with_promotions(
    context: &DeployerContext<'_>,
    read: impl Fn(&DeployerContext<'_>) -> Vec<Plan>,
) -> Vec<Plan> {
    let mut plans = read(context);
    let holds: BTreeMap<&DeploymentId, Option<PendingPromotion>> =
        plans.iter().map(|plan| (&plan.id, hold(plan, context))).collect();
    let Some(first) = holds.values().flatten().next() else { return plans };
    let promoted = read(&DeployerContext { promoted: Promoted::All, ..context.clone() });
    // A set whose generator is pinned may have other Applications once it is promoted.
    let held = promoted.into_iter().filter_map(|plan| {
        let hold = holds.get(&plan.id).map_or(Some(first), Option::as_ref)?.clone();
        let id = DeploymentId { promotion: Promotion::OfOwnPin, ..plan.id.clone() };
        Some(Plan { id, scenario: Scenario::Promotion(hold), ..plan })
    });
    let held: Vec<Plan> = held.collect();
    plans.extend(held);
    plans
}

fn hold(plan: &Plan, context: &DeployerContext<'_>) -> Option<PendingPromotion> {
    let is_new = |source: &&Source| match context.promoted {
        Promoted::Nothing => true,
        Promoted::ByParent(pin) => source.own_pin() != Some(pin),
        Promoted::Pin(_) | Promoted::All => false,
    };
    let source = plan.sources.iter().filter(is_new).find(|it| it.own_pin().is_some())?;
    let mut followed = plan.inputs(context.revision).files;
    followed.extend(plan.references.value_files.iter().cloned());
    Some(PendingPromotion {
        pin: source.own_pin()?.clone(),
        owner: plan.owner.as_ref()?.to_string(),
        is_missing: matches!(source.files, SourceFiles::Missing(_)),
        followed,
    })
}

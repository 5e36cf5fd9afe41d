//! The deployments that deployers name.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use rayon::prelude::*;

use super::context::DeployerContext;
use super::deployed_paths::DeployedPaths;
use super::deployers::{DEPLOYER_GROUPS, plans_of};
use super::generated::ValueSources;
use super::identity::ClusterName;
use super::plan::{Ownership, Plan, PlanOrigin, Scenario};
use super::planned::{PlannedDeployment, RenderState};
use super::promotion::{Promoted, Promotion};
use super::standalone::is_component;
use crate::common::RepoPath;
use crate::input::revision::Revision;
use crate::model::k8s::{Object, Objects};
use crate::render::Source;
use crate::sync::Replacement;

/// The plan of each deployer in `files` that deploys its own file or is a FluxInstance: a cluster
/// starts there. What
/// any of the deployers names is added to `deployed`.
pub fn root_plans(
    revision: &Revision,
    files: &BTreeSet<RepoPath>,
    deployed: &mut DeployedPaths,
) -> Vec<Plan> {
    let of_file = |file: &RepoPath| {
        let (mut roots, mut named) = (Vec::new(), DeployedPaths::default());
        let objects = Objects::from(revision.whole_objects(file));
        let context = DeployerContext::among(revision, "", vec![&objects]);
        for plans in objects.iter().map(|object| plans_of(object, &context)) {
            plans.iter().for_each(|plan| named.add(revision, plan));
            let holds_itself = |plan: &&Plan| {
                plan.origin == PlanOrigin::Instance
                    || ((plan.has_tree() || plan.folders().any(|folder| file.is_within(folder)))
                        && plan.inputs(revision).files.contains(file))
            };
            // Where it is pinned, only the plan of its promotion reads this very file.
            let ids: BTreeSet<_> =
                plans.iter().filter(holds_itself).map(|it| it.id.deployed()).collect();
            for mut plan in plans.into_iter().filter(|plan| ids.contains(&plan.id.deployed())) {
                if plan.origin != PlanOrigin::Instance {
                    plan.id.root = plan.path.to_string();
                }
                roots.push(plan);
            }
        }
        (roots, named)
    };
    let written = files.par_iter().filter(|file| !revision.is_in_chart(file));
    let (roots, named): (Vec<_>, Vec<_>) = written.map(of_file).unzip();
    named.into_iter().for_each(|paths| deployed.append(paths));
    roots.into_iter().flatten().collect()
}

/// The plans of the deployers in a file that no deployment holds. Each starts a cluster there.
pub fn hand_applied_plans(revision: &Revision, file: &RepoPath) -> Vec<Plan> {
    let is_template = revision.is_in_chart(file)
        && file.parts().any(|part| ["templates", "tests"].contains(&part));
    if is_template || file.ancestors().any(|folder| is_component(revision, &folder)) {
        return vec![];
    }
    let objects = Objects::from(revision.whole_objects(file));
    let context = DeployerContext::among(revision, file.as_str(), vec![&objects]);
    let plans = last_of_each_name(&objects, &context, Applied::FileByFile).into_iter();
    let adopt = |mut plan: Plan| {
        plan.references.value_files.push(file.clone());
        plan.ownership.is_hand_applied = true;
        plan
    };
    plans.filter(|plan| !revision.is_excluded(&plan.path)).map(adopt).collect()
}

/// The plans of the deployers in a deployment's output, or in its files if it does not render.
/// `lineage` holds that deployment, then the one that deploys its owner, and so on.
pub fn child_plans(
    revision: &Revision,
    lineage: &[&PlannedDeployment],
    generators: &ValueSources<'_>,
) -> Vec<Plan> {
    let Some(PlannedDeployment { plan: parent, inputs, state, .. }) = lineage.first() else {
        return vec![];
    };
    let is_deployers = |file: &&RepoPath| {
        matches!(state, RenderState::Failed(_))
            && !revision.is_in_chart(file)
            && DEPLOYER_GROUPS.iter().any(|group| revision.holds(file, group))
    };
    let files = inputs.files.iter().filter(is_deployers);
    let written = Objects::from(files.flat_map(|it| revision.whole_objects(it)).collect_vec());
    let nearby: Vec<&Objects> =
        lineage.iter().map(|it| it.output().map_or(&written, |output| &output.objects)).collect();
    let own = nearby.first().copied().unwrap_or(&written);
    let in_cluster = generators.config_maps(&parent.id.root);
    let mut generated = generators.unplaced_config_maps();
    generated.extend(generators.cluster_secrets(&parent.id.root));
    let context = DeployerContext {
        revision,
        root: &parent.id.root,
        nearby: Some(nearby),
        in_cluster: &in_cluster,
        generated: &generated,
        variables: lineage.iter().find_map(|it| it.plan.variables()),
        promoted: promoted(lineage),
    };
    let hold = parent.scenario.promotion().filter(|hold| !hold.is_missing);
    let is_whole = parent.owner.is_some() && matches!(state, RenderState::Rendered(_));
    let applied = if is_whole { Applied::Together } else { Applied::FileByFile };
    let plans = last_of_each_name(own, &context, applied).into_iter();
    // An Application is run by the Argo CD of the cluster that its parent puts it into.
    let cluster = |own: Option<ClusterName>| match own {
        Some(own) if own != ClusterName::in_cluster() || parent.owner.is_none() => Some(own),
        own => parent.cluster.clone().or(own),
    };
    let ancestors = parent.lineage();
    let inherit = |mut plan: Plan| {
        let replacement = |owner| Replacement::of(&parent.deployer, owner, own);
        plan.ownership = Ownership {
            parent: Some(parent.id.clone()),
            ancestors: ancestors.clone(),
            replacement: plan.owner.as_ref().and_then(replacement),
            is_hand_applied: parent.ownership.is_hand_applied,
            ..plan.ownership
        };
        plan.references.value_files = generators.with_inputs(plan.references.value_files);
        plan.assumptions.splice(..0, parent.assumptions.iter().cloned());
        if let Some(hold) = hold {
            // A deployer that deploys itself is among its own ancestors, and keeps that one's id.
            let above = lineage.iter().find(|it| it.plan.id.deployed() == plan.id);
            plan.id.promotion = above.map_or(Promotion::OfParent, |it| it.plan.id.promotion);
            plan.scenario = Scenario::Promotion(hold.clone());
        }
        Plan { cluster: cluster(plan.cluster), ..plan }
    };
    plans.filter(|plan| !revision.is_excluded(&plan.path)).map(inherit).collect()
}

/// If what a pin deploys now cannot be read, its children in git are taken to be deployed.
fn promoted<'a>(lineage: &[&'a PlannedDeployment]) -> Promoted<'a> {
    let hold = lineage.first().and_then(|parent| parent.plan.scenario.promotion());
    let mut sources = lineage.iter().flat_map(|it| &it.plan.sources);
    match hold {
        Some(hold) if hold.is_missing => Promoted::Nothing,
        Some(hold) => Promoted::Pin(&hold.pin),
        None => sources.find_map(Source::own_pin).map_or(Promoted::Nothing, Promoted::ByParent),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Applied {
    Together,
    /// The files may be alternatives, as for several clusters.
    FileByFile,
}

/// Of two objects with one identity that are applied together, the last is what the cluster gets.
fn last_of_each_name(
    objects: &[Object],
    context: &DeployerContext<'_>,
    applied: Applied,
) -> Vec<Plan> {
    let (mut all, mut positions): (Vec<Vec<Plan>>, _) = (Vec::new(), HashMap::new());
    let planned: Vec<_> = objects.par_iter().map(|object| plans_of(object, context)).collect();
    for (object, mut plans) in objects.iter().zip(planned) {
        if plans.is_empty() {
            continue;
        }
        let file = (applied == Applied::FileByFile).then(|| object.span().path());
        let earlier = positions.insert((object.identity(), file), all.len());
        let displaced =
            earlier.and_then(|at| all.get_mut(at)).map(std::mem::take).unwrap_or_default();
        for plan in &mut plans {
            plan.ownership.displaces_namesake =
                displaced.iter().any(|other| !other.renders_like(plan));
        }
        all.push(plans);
    }
    all.into_iter().flatten().collect()
}

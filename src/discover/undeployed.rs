//! What is in the repository and in no cluster: parked folders, and deployers that are commented
//! out. Nothing has this state unless all of the repository's own deployers were understood.

use std::collections::{BTreeMap, BTreeSet};

use super::deployed_paths::DeployedPaths;
use super::identity::{DeploymentId, DeploymentKind};
use super::plan::{Plan, PlanOrigin};
use super::planned::PlannedDeployment;
use super::plans::Plans;
use crate::common::yaml::{self, Node, is_placeholder};
use crate::common::{RepoPath, Side};
use crate::input::revision::Revision;
use crate::model::k8s::Object;
use crate::model::outcome::Assumption;
use crate::render::helm::Values;
use crate::render::kustomize::kustomization;
use crate::render::{Gap, GapKind, RenderSource, RepositoryRef, Source};
use crate::sync::flux::kinds::{HELM_API, inline_values};

/// Where a FluxInstance, or the values of its chart, name the folder that the cluster starts from.
const SYNC_PATHS: [&str; 3] =
    ["spec.sync.path", "instance.sync.path", "spec.values.instance.sync.path"];
/// Charts such as argocd-apps make an Application of values that have this key.
const SOURCE_KEY: &str = "repoURL";

/// An outermost deployment, followed by all that descend from it.
struct Family<'a>(Vec<&'a PlannedDeployment>);

/// The deployments of one side that no cluster runs. `named` holds each path that any deployer's
/// manifest names, whether or not that deployer was planned.
pub fn find(
    revision: &Revision,
    plans: &Plans,
    side: Side,
    deployer_files: &BTreeSet<RepoPath>,
    named: &DeployedPaths,
) -> BTreeSet<DeploymentId> {
    let mut by_root: BTreeMap<&str, Family<'_>> = BTreeMap::new();
    for planned in plans.all(side) {
        let members = &mut by_root.entry(&planned.plan.id.root).or_insert(Family(vec![])).0;
        members.insert(
            if planned.plan.ownership.parent.is_none() { 0 } else { members.len() },
            planned,
        );
    }
    let mut scanners: BTreeMap<&RepoPath, BTreeSet<&str>> = BTreeMap::new();
    for (root, family) in &by_root {
        for folder in family.scanned() {
            scanners.entry(folder).or_default().insert(root);
        }
    }
    if scanners.is_empty() {
        return BTreeSet::new();
    }
    let starts = std::cell::LazyCell::new(|| flux_instance_paths(revision));
    let is_parked = |(root, family): &(&str, Family<'_>)| {
        let Some(first) = family.0.first().filter(|it| may_be_parked(it, named)) else {
            return false;
        };
        let place = first.plan.owner.as_ref().map_or(&first.plan.path, |it| it.span().path());
        let has_other_scanner = |folder: RepoPath| {
            scanners.get(&folder).is_some_and(|roots| roots.iter().any(|other| other != root))
        };
        if place.ancestors().any(has_other_scanner) {
            return !family.scanned().any(|folder| place.is_within(folder));
        }
        !family.may_start_cluster(deployer_files) && !starts.iter().any(|it| place.is_within(it))
    };
    let (parked, live): (Vec<_>, Vec<_>) = by_root.into_iter().partition(is_parked);
    let mut live = live.iter().flat_map(|(_, family)| &family.0);
    if parked.is_empty()
        || !live.all(|planned| is_understood(revision, planned, deployer_files))
        || has_release_of_applications(revision)
    {
        return BTreeSet::new();
    }
    parked.iter().flat_map(|(_, family)| &family.0).map(|it| it.plan.id.clone()).collect()
}

impl<'a> Family<'a> {
    /// The folders in which its Applications and Kustomizations pick what is deployed.
    fn scanned(&self) -> impl Iterator<Item = &'a RepoPath> {
        let syncing = self.0.iter().filter(|it| syncs_folders(&it.plan));
        syncing.flat_map(|it| it.plan.followed_renderers()).filter_map(|source| match source {
            // A few files at the top say nothing of the rest of the repository.
            RenderSource::Directory(own) if own.path.is_root() && !own.recurse => None,
            _ => source.path(),
        })
    }

    /// Whether it may be what someone applies by hand to set a cluster up.
    fn may_start_cluster(&self, deployer_files: &BTreeSet<RepoPath>) -> bool {
        self.0.iter().any(|planned| {
            let is_read = planned.output().is_some_and(|output| output.unread.is_empty());
            syncs_folders(&planned.plan) || (!is_read && planned.reads_any(deployer_files))
        })
    }
}

fn syncs_folders(plan: &Plan) -> bool {
    !matches!(plan.id.kind, DeploymentKind::Standalone | DeploymentKind::HelmRelease)
}

/// A chart with no deployer may be published, or installed by hand.
fn may_be_parked(
    PlannedDeployment { plan, .. }: &PlannedDeployment,
    named: &DeployedPaths,
) -> bool {
    plan.origin != PlanOrigin::Declared
        && !plan.is_bare_chart()
        && (plan.owner.is_some() || !named.covers(plan))
}

/// Whether it is known which folders it deploys, and which deployers.
fn is_understood(
    revision: &Revision,
    planned: &PlannedDeployment,
    deployer_files: &BTreeSet<RepoPath>,
) -> bool {
    let PlannedDeployment { plan, inputs, .. } = planned;
    let is_unknown = |source: &Source| match (&source.renderer, &source.at.repository) {
        (RenderSource::Unsupported { .. }, _) => true,
        (RenderSource::Undetected { .. }, RepositoryRef::Git(url)) => {
            revision.repository.may_be_related(url)
        }
        (RenderSource::Undetected { .. }, RepositoryRef::Other(_)) => true,
        (renderer, _) => renderer.path().is_some_and(|path| is_placeholder(path.as_str())),
    };
    let has_related_base = |folder: &RepoPath| {
        let Some(Ok(root)) = revision.kustomization(folder) else { return false };
        let mut entries = kustomization::list(&root, "resources").iter().filter_map(Node::text);
        entries.any(|it| {
            kustomization::is_remote(revision, folder, it) && revision.repository.may_be_related(it)
        })
    };
    let has_unfetched_applications = || {
        let mut values = plan.renderers().filter_map(RenderSource::helm).flat_map(|it| &it.values);
        let is_whole = |gaps: &[Gap]| gaps.iter().all(|it| it.kind != GapKind::Chart);
        let is_chart = plan.renderers().any(|it| it.helm().is_some()) || !inputs.charts.is_empty();
        let is_given = |it: &Values| it.inline_text().is_some_and(|text| text.contains(SOURCE_KEY));
        is_chart
            && !planned.output().is_some_and(|output| is_whole(&output.gaps))
            && (inputs.files.iter().any(|file| revision.holds(file, SOURCE_KEY))
                || values.any(is_given))
    };
    plan.owner.is_none()
        || !(plan.origin == PlanOrigin::FailedSet
            || plan.assumptions.iter().any(|it| matches!(it, Assumption::Generates { .. }))
            || plan.sources.iter().any(is_unknown)
            || (inputs.has_external_inputs && inputs.kustomizations.iter().any(has_related_base))
            || (planned.failure().is_some() && planned.reads_any(deployer_files))
            || has_unfetched_applications())
}

/// A HelmRelease of a remote chart is planned only if the change reaches it, so this reads the files.
fn has_release_of_applications(revision: &Revision) -> bool {
    let files = revision.files_with(&[HELM_API]);
    let objects = files
        .iter()
        .filter(|it| revision.holds(it, SOURCE_KEY))
        .flat_map(|it| revision.objects(it));
    let values = |it: Object| Some(inline_values(&it)?.to_json().to_string());
    objects.filter_map(values).any(|text| text.contains(SOURCE_KEY))
}

fn flux_instance_paths(revision: &Revision) -> Vec<RepoPath> {
    let files = revision.files_with(&["sync:"]);
    let texts = files.iter().filter(|it| revision.holds(it, "path:"));
    let roots = texts.filter_map(|it| revision.text(it)).flat_map(|it| yaml::documents(&it));
    let paths = |root: Node| SYNC_PATHS.map(|it| RepoPath::default().join(root.text_at(it)?));
    roots.flatten().flat_map(paths).flatten().collect()
}

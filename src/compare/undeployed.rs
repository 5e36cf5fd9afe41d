//! What is in the repository and in no cluster: parked folders, and deployers that are commented
//! out. Nothing has this state unless all of the repository's own deployers were understood.

use std::collections::{BTreeMap, BTreeSet};

use super::deployment_pairs::DeploymentPairs;
use crate::common::yaml::{Node, is_placeholder};
use crate::common::{RepoPath, Side, Sides};
use crate::discover::{
    DeployedPaths, DeploymentId, DeploymentPair, Plan, PlanOrigin, PlannedDeployment, Plans,
    RevisionDiff, flux,
};
use crate::input::revision::Revision;
use crate::model::outcome::Assumption;
use crate::render::helm::Values;
use crate::render::kustomize::kustomization;
use crate::render::{Gap, GapKind, RenderSource, RepositoryRef, Source};
use crate::sync::DeploymentKind;

/// Charts such as argocd-apps make an Application of values that have this key.
const SOURCE_KEY: &str = "repoURL";

/// An outermost deployment, followed by all that descend from it.
struct Family<'a>(Vec<&'a PlannedDeployment>);

/// Marks the pairs that no cluster runs. A deployer that the change parks is taken out of head
/// instead: its parent prunes it, though its manifest is still there.
pub fn mark(
    diff: &RevisionDiff<'_>,
    pairs: &mut DeploymentPairs,
    deployer_files: Option<&Sides<BTreeSet<RepoPath>>>,
    named: &DeployedPaths,
) {
    let [in_base, in_head] = Side::BOTH.map(|side| {
        let find = |files| parked(diff.revision(side), &pairs.plans, side, side.of(files), named);
        deployer_files.map(find).unwrap_or_default()
    });
    let is_parked = |head: &PlannedDeployment| {
        let mut lineage = pairs.plans.lineage(Side::Head, head).into_iter();
        in_head.contains(&head.plan.id) || lineage.any(|it| leaves_parent(pairs, &it.plan))
    };
    let (mut undeployed, mut removed) = (Vec::new(), Vec::new());
    for DeploymentPair { sides: [base, head], .. } in pairs.iter() {
        // A plain folder is planned on both sides, even where it has no files.
        let live = base.filter(|PlannedDeployment { plan, inputs, .. }| {
            !in_base.contains(&plan.id) && (plan.owner.is_some() || !inputs.files.is_empty())
        });
        match (live, head) {
            (None, Some(head)) if is_parked(head) => undeployed.push(head.plan.id.clone()),
            (None, None) => {
                undeployed.extend(base.and_then(|it| in_base.get(&it.plan.id)).cloned())
            }
            (Some(live), Some(head)) if live.plan.ownership.parent.is_some() && is_parked(head) => {
                removed.push(head.plan.id.clone());
            }
            _ => {}
        }
    }
    undeployed.iter().for_each(|id| pairs.set_undeployed(id));
    removed.into_iter().for_each(|id| pairs.remove_from_head(id));
}

/// The files and folders that go only into deployments which no cluster runs.
pub fn paths(pairs: &DeploymentPairs) -> BTreeSet<RepoPath> {
    let paths_of = |is_deployed: bool| {
        let all = pairs.plans.0.values().flatten().flatten();
        let own = all.filter(move |it| pairs.is_deployed(&it.plan.id) == is_deployed);
        own.flat_map(|it| it.inputs.files.iter().chain([&it.plan.path]))
    };
    let mut paths: BTreeSet<RepoPath> = paths_of(false).cloned().collect();
    if !paths.is_empty() {
        for shared in paths_of(true) {
            paths.remove(shared);
        }
    }
    paths
}

/// Whether a deployer that stays has applied the owner of `head` so far, and now none does.
fn leaves_parent(pairs: &DeploymentPairs, head: &Plan) -> bool {
    let is_loose = match &head.ownership.parent {
        Some(parent) => parent.kind == DeploymentKind::Standalone,
        None => head.ownership.is_hand_applied,
    };
    let holder = || {
        let base = &pairs.paired(Side::Base, &head.id)?.plan;
        pairs.successor(&pairs.plans.parent(Side::Base, base)?.plan)
    };
    // In a loop of deployers, the holder is one of its own descendants.
    is_loose
        && holder().is_some_and(|it| it.plan.owner.is_some() && it.plan.id.root != head.id.root)
}

/// The deployments of one side that none of its deployers reaches.
fn parked(
    revision: &Revision,
    plans: &Plans,
    side: Side,
    deployer_files: &BTreeSet<RepoPath>,
    named: &DeployedPaths,
) -> BTreeSet<DeploymentId> {
    let mut by_root: BTreeMap<&str, Family<'_>> = BTreeMap::new();
    for planned in plans.all(side) {
        let members = &mut by_root.entry(&planned.plan.id.root).or_insert(Family(vec![])).0;
        let is_outermost = planned.plan.ownership.parent.is_none();
        members.insert(if is_outermost { 0 } else { members.len() }, planned);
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
    let starts = std::cell::LazyCell::new(|| flux::instance_paths(revision));
    let is_parked = |(root, family): &(&str, Family<'_>)| {
        let Some(first) = family.0.first().filter(|it| may_be_parked(&it.plan, named)) else {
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
        || flux::has_release_with(revision, SOURCE_KEY)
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
    plan.id.kind.tool().is_some() && !plan.id.kind.is_release()
}

/// A chart with no deployer may be published, or installed by hand.
fn may_be_parked(plan: &Plan, named: &DeployedPaths) -> bool {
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

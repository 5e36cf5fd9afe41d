//! What the renders really read of the change, and which of them were incomplete.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::{RepoPath, Side, Sides, Unchecked};
use crate::discover::{
    ChangedFile, DeploymentId, DeploymentPair, PlannedDeployment, Plans, Relation, RevisionDiff,
    standalone,
};
use crate::model::k8s::Object;
use crate::render::{GapKind, RenderSource};

#[derive(Default)]
pub struct Coverage {
    /// Whether all deployments were looked for, so that a file which none reads is a gap.
    pub is_whole_repository: bool,
    /// The moved submodules that some deployment names.
    pub submodules: BTreeSet<RepoPath>,
    /// On each side, the changed files that went into a render which succeeded.
    read: Sides<BTreeSet<RepoPath>>,
    /// The changed files that base does not have, or that a deployer leaves out on purpose.
    new_files: BTreeSet<RepoPath>,
    left_out: BTreeSet<RepoPath>,
    /// The folders that a deployer is known to deploy.
    deployed: BTreeSet<RepoPath>,
    partial: Vec<PartialRender>,
    /// For each changed file, its places in `partial`.
    partly_read: BTreeMap<RepoPath, Vec<usize>>,
    /// The objects that some deployment was planned from: by kind and name, their namespaces.
    planned_from: BTreeMap<(String, String), BTreeSet<Option<String>>>,
}

/// A deployment that did not render, or only in part.
pub struct PartialRender {
    pub id: DeploymentId,
    pub why: Unchecked,
    pub has_failed: bool,
    /// Whether a base or another source of objects is missing.
    pub lacks_objects: bool,
    /// Whether its own files speak of storage.
    pub holds_storage: bool,
}

impl Coverage {
    pub fn is_complete(&self, file: &RepoPath) -> bool {
        let is_read = Side::Base.of(&self.read).contains(file) || self.new_files.contains(file);
        (is_read || self.left_out.contains(file)) && !self.partly_read.contains_key(file)
    }

    pub fn is_deployed(&self, folder: &RepoPath) -> bool {
        self.deployed.contains(folder)
    }

    pub fn is_read_in_head(&self, file: &RepoPath) -> bool {
        Side::Head.of(&self.read).contains(file)
    }

    pub fn partial_renders(&self, file: &RepoPath) -> impl Iterator<Item = &PartialRender> {
        self.partly_read.get(file).into_iter().flatten().filter_map(|at| self.partial.get(*at))
    }

    /// Why a deployment did not render, if that is so.
    pub fn failure_of(&self, id: &DeploymentId) -> Option<&Unchecked> {
        self.partial.iter().find(|it| it.has_failed && it.id == *id).map(|it| &it.why)
    }

    pub fn is_planned_from(&self, object: &Object) -> bool {
        let namespaces = self.planned_from.get(&(object.kind().to_owned(), object.name.clone()));
        // One that is read as it is written may get its namespace only from a render.
        namespaces.is_some_and(|all| all.contains(&object.namespace) || all.contains(&None))
    }

    /// Takes what holds for the plans, whether or not the change reaches them.
    pub(super) fn add_plans(&mut self, change: &RevisionDiff<'_>, plans: &Plans) {
        for side in Side::BOTH {
            let revision = change.revision(side);
            for planned @ PlannedDeployment { plan, inputs, .. } in plans.all(side) {
                for source in plan.owner.iter().chain(&plan.references.objects) {
                    let key = (source.kind().to_owned(), source.name.clone());
                    self.planned_from.entry(key).or_default().insert(source.namespace.clone());
                }

                if plan.owner.is_some() {
                    self.deployed.extend(plan.folders().cloned());
                }
                let is_named = |submodule: &&RepoPath| {
                    inputs.files.iter().chain(plan.folders()).any(|path| path.is_within(submodule))
                        || (plan.owner.is_some()
                            && plan.folders().any(|it| submodule.is_within(it)))
                };
                self.submodules.extend(change.submodules.keys().filter(is_named).cloned());

                for source in plan.followed_renderers().filter(|_| plan.owner.is_some()) {
                    let RenderSource::Directory(directory) = source else { continue };
                    let beneath = change.beneath(&directory.path);
                    self.left_out
                        .extend(beneath.filter(|it| directory.leaves_out(revision, it)).cloned());
                }
                // A Secret's values are never shown, so its own gap has to speak for it.
                self.left_out.extend(inputs.secrets.intersection(change.files).cloned());
                self.left_out.extend(inputs.ignored.intersection(change.files).cloned());
                side.of_mut(&mut self.read)
                    .extend(planned.files_read(revision, change.files).cloned());
            }
        }
        let [base, head] = &change.revisions;
        let read = Side::Head.of(&self.read).iter();
        self.new_files.extend(read.filter(|file| base.snapshot.get(file).is_none()).cloned());
        let unused = [base, head]
            .into_iter()
            .flat_map(|revision| standalone::files_of_unused_components(revision, change.files));
        self.left_out.extend(unused);
    }

    /// `gap` is `None` for a failure. `changes` are the changed files of the deployment.
    pub(super) fn add_partial(
        &mut self,
        change: &RevisionDiff<'_>,
        pair: DeploymentPair<'_>,
        changes: &[ChangedFile],
        gap: Option<GapKind>,
        why: Unchecked,
    ) {
        let Some((side, latest)) = pair.present().next_back() else { return };
        let has_same_plan =
            matches!(pair.sides, [Some(old), Some(new)] if old.plan.is_like(&new.plan));
        let is_affected = |file: &&ChangedFile| {
            let any = |test: fn(&PlannedDeployment, &RepoPath) -> bool| {
                pair.present().any(|(_, planned)| test(planned, &file.path))
            };
            let is_own = any(|planned, file| planned.inputs.files.contains(file));
            // The stand-in for a chart that was not fetched holds its values.
            let is_shown = gap == Some(GapKind::Chart) && any(PlannedDeployment::has_as_values);
            (is_own || (!has_same_plan && file.relation != Relation::Unrelated))
                && !is_shown
                && !self.left_out.contains(&file.path)
        };
        for file in changes.iter().filter(is_affected) {
            self.partly_read.entry(file.path.clone()).or_default().push(self.partial.len());
        }
        self.partial.push(PartialRender {
            id: latest.plan.id.clone(),
            why,
            has_failed: gap.is_none(),
            lacks_objects: gap == Some(GapKind::Objects),
            holds_storage: latest.inputs.files.iter().any(|file| change.shows_storage(side, file)),
        });
    }
}

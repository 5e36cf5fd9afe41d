//! What the renders really read of the change, and which of them were incomplete.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::{RepoPath, Side, Unchecked, UncheckedKind};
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
    /// The changed files that went into a render of head which succeeded.
    pub read_in_head: BTreeSet<RepoPath>,
    /// The changed files that went into one of base, and the new ones among `read_in_head`.
    read: BTreeSet<RepoPath>,
    /// The changed files that a deployer leaves out on purpose.
    left_out: BTreeSet<RepoPath>,
    /// The folders that a deployer is known to deploy.
    pub deployed: BTreeSet<RepoPath>,
    /// For each changed file, the gaps that may hide its edits: whose, of what kind, and how it is
    /// listed. A render that failed is a gap of no one kind.
    gaps: BTreeMap<RepoPath, Vec<(DeploymentId, Option<GapKind>, Unchecked)>>,
    /// Why each deployment that did not render failed.
    pub failures: BTreeMap<DeploymentId, Unchecked>,
    /// The deployments with a gap whose own files speak of storage.
    pub with_storage: BTreeSet<DeploymentId>,
    /// The objects that some deployment was planned from: by kind and name, their namespaces.
    planned_from: BTreeMap<(String, String), BTreeSet<Option<String>>>,
}

impl Coverage {
    pub fn is_complete(&self, file: &RepoPath) -> bool {
        (self.read.contains(file) || self.left_out.contains(file)) && !self.has_gap_over(file)
    }

    pub fn has_gap_over(&self, file: &RepoPath) -> bool {
        self.gaps.contains_key(file)
    }

    /// The first gap over `file` that passes `test`. A fatal one needs no warning besides.
    pub fn gap_over(
        &self,
        file: &RepoPath,
        test: impl Fn(&DeploymentId, Option<GapKind>) -> bool,
    ) -> Option<(&DeploymentId, &Unchecked)> {
        let mut gaps = self.gaps.get(file)?.iter();
        let found =
            gaps.find(|(id, kind, why)| why.kind != UncheckedKind::Fatal && test(id, *kind));
        found.map(|(id, _, why)| (id, why))
    }

    pub fn is_planned_from(&self, object: &Object) -> bool {
        let namespaces = self.planned_from.get(&(object.kind().to_owned(), object.name.clone()));
        // One that is read as it is written may get its namespace only from a render.
        namespaces.is_some_and(|all| all.contains(&object.namespace) || all.contains(&None))
    }

    /// Takes what holds for the plans, whether or not the change reaches them.
    pub(super) fn add_plans(&mut self, diff: &RevisionDiff<'_>, plans: &Plans) {
        for side in Side::BOTH {
            let revision = diff.revision(side);
            for planned @ PlannedDeployment { plan, inputs, .. } in plans.all(side) {
                for source in plan.owner.iter().chain(&plan.references.objects) {
                    let key = (source.kind().to_owned(), source.name.clone());
                    self.planned_from.entry(key).or_default().insert(source.namespace.clone());
                }
                if plan.owner.is_some() {
                    self.deployed.extend(plan.folders().cloned());
                    for source in plan.followed_renderers() {
                        let RenderSource::Directory(own) = source else { continue };
                        let left_out =
                            diff.beneath(&own.path).filter(|it| own.leaves_out(revision, it));
                        self.left_out.extend(left_out.cloned());
                    }
                }
                let is_named = |submodule: &&RepoPath| {
                    inputs.files.iter().chain(plan.folders()).any(|path| path.is_within(submodule))
                        || (plan.owner.is_some()
                            && plan.folders().any(|it| submodule.is_within(it)))
                };
                self.submodules.extend(diff.submodules.keys().filter(is_named).cloned());
                // A Secret's values are never shown, so its own gap has to speak for it.
                self.left_out.extend(inputs.secrets.intersection(diff.files).cloned());
                self.left_out.extend(inputs.ignored.intersection(diff.files).cloned());
                let read = if side == Side::Base { &mut self.read } else { &mut self.read_in_head };
                read.extend(planned.files_read(revision, diff.files).cloned());
            }
            self.left_out.extend(standalone::files_of_unused_components(revision, diff.files));
        }
        let is_new = |file: &&RepoPath| diff.revision(Side::Base).tree.get(file).is_none();
        self.read.extend(self.read_in_head.iter().filter(is_new).cloned());
    }

    /// `gap` is `None` for a failure. `changes` are the changed files of the deployment.
    pub(super) fn add_gap(
        &mut self,
        diff: &RevisionDiff<'_>,
        pair: DeploymentPair<'_>,
        changes: &[ChangedFile],
        gap: Option<GapKind>,
        why: Unchecked,
    ) {
        let Some((side, latest)) = pair.present().next_back() else { return };
        let has_same_plan =
            matches!(pair.sides, [Some(old), Some(new)] if old.plan.is_like(&new.plan));
        let is_affected = |file: &&ChangedFile| {
            let is_own = pair.any(|it| it.inputs.files.contains(&file.path));
            // The stand-in for a chart that was not fetched holds its values.
            let is_shown =
                gap == Some(GapKind::Chart) && pair.any(|it| it.has_as_values(&file.path));
            (is_own || (!has_same_plan && file.relation != Relation::Unrelated))
                && !is_shown
                && !self.left_out.contains(&file.path)
        };
        let id = &latest.plan.id;
        for file in changes.iter().filter(is_affected) {
            self.gaps.entry(file.path.clone()).or_default().push((id.clone(), gap, why.clone()));
        }
        if latest.inputs.files.iter().any(|file| diff.shows_storage(side, file)) {
            self.with_storage.insert(id.clone());
        }
        if gap.is_none() {
            self.failures.insert(id.clone(), why);
        }
    }
}

//! Two revisions, and the files that differ.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::identity::DeploymentId;
use super::plan::Plan;
use super::planned::{PlannedDeployment, RenderState};
use super::plans::Plans;
use super::promotion::Promotion;
use crate::common::{PathScope, Problem, RepoPath, Side, Sides, TextFile};
use crate::input::git::{FileTreePair, MovedSubmodules};
use crate::input::revision::{ParseCache, Revision};
use crate::model::k8s::Object;
use crate::render::RenderContext;

/// Which deployments are rendered.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    /// The deployments that are made from this folder.
    Folder(&'a RepoPath),
    /// Just this Argo CD Application, as it is on each side. Nothing is discovered.
    Application(&'a Sides<Object>),
    /// These deployments, and those that they may come from or move to. The releases of published
    /// charts are those that an earlier search has found.
    Only {
        ids: &'a BTreeSet<DeploymentId>,
        releases: &'a [Plan],
    },
}

/// Base and head, with the files that differ between them.
pub struct RevisionDiff<'a> {
    pub revisions: Sides<Revision>,
    /// The files that were added, removed or edited.
    pub files: &'a BTreeSet<RepoPath>,
    pub submodules: &'a MovedSubmodules,
    pub context: RenderContext<'a>,
    /// What the user asked about.
    pub scope: &'a PathScope,
    /// Whether the deployments outside `scope` are left unrendered.
    pub is_narrowed: bool,
}

impl<'a> RevisionDiff<'a> {
    pub fn new(trees: &'a FileTreePair, context: RenderContext<'a>, scope: &'a PathScope) -> Self {
        let cache = Arc::new(ParseCache::new(context.keywords.kinds.clone()));
        let revision = |tree| {
            let (repository, excluded) =
                (Arc::clone(&trees.repository), context.settings.exclude.clone());
            let outside = Arc::clone(&context.settings.outside);
            Revision::new(Arc::clone(tree), repository, outside, excluded, Arc::clone(&cache))
        };
        let revisions = rayon::join(|| revision(&trees.base), || revision(&trees.head));
        Self {
            revisions: revisions.into(),
            files: &trees.changed,
            submodules: &trees.changed_submodules,
            scope,
            is_narrowed: false,
            context,
        }
    }

    /// Loads both revisions in one go, so that git and the disk work at the same time.
    pub fn load_for_search(&self) -> Result<(), Problem> {
        let [base, head] = &self.revisions;
        // The two share the blob of every other file.
        let changed = self.files.iter().filter(|file| Revision::is_searched(file));
        let old = changed.filter_map(|file| base.tree.get(file));
        // Each chart's helpers are read to learn its inputs. A partial clone would fetch each alone.
        let of_charts = head.charts.iter().flat_map(|chart| head.tree.beneath(chart));
        let of_charts = of_charts
            .filter(|(path, blob)| blob.is_only_in_git() && !path.has_extension(&["tgz"]))
            .map(|(_, blob)| blob);
        head.tree.load(head.searched_blobs().chain(old).chain(of_charts))
    }

    pub fn load(&self, files: &[&RepoPath]) -> Result<(), Problem> {
        let trees = self.revisions.iter().map(|revision| &revision.tree);
        let blobs = trees.flat_map(|tree| files.iter().filter_map(|file| tree.get(file)));
        self.revision(Side::Head).tree.load(blobs)
    }

    /// A file with its text on both sides.
    pub fn file(&self, path: &RepoPath, relation: Relation) -> ChangedFile {
        let [old, new] = self.revisions.each_ref().map(|revision| revision.text(path));
        ChangedFile { path: path.clone(), old, new, relation }
    }

    /// The changed files beneath a folder.
    pub fn beneath<'f>(&'f self, folder: &'f RepoPath) -> impl Iterator<Item = &'f RepoPath> {
        beneath(self.files, folder)
    }

    /// Whether a deployment may have a finding within the paths that the user asked about.
    pub fn is_asked_about(&self, plans: &Plans, sides: &Sides<Option<PlannedDeployment>>) -> bool {
        let has_same_plan = matches!(sides, [Some(old), Some(new)] if old.plan.is_like(&new.plan));
        let may_be_within = |PlannedDeployment { plan, inputs, .. }: &PlannedDeployment| {
            let owner = plan.owner.as_ref().map(Object::span);
            let mut paths = [&plan.path].into_iter().chain(owner.map(|it| it.path()));
            // Any file of its parent may be why a rendered owner differs.
            (!has_same_plan && owner.is_some_and(|it| it.file.is_rendered))
                || inputs.may_read_any_file
                || paths.any(|it| self.scope.overlaps(it))
                || inputs
                    .files
                    .iter()
                    .chain(&plan.references.value_files)
                    .any(|it| self.scope.overlaps(it))
        };
        sides.iter().flatten().any(may_be_within)
            || self.is_named(plans, sides.each_ref().map(Option::as_ref))
    }

    /// Whether the user asked about the whole deployment: a path holds its folder, its owner, or an
    /// owner above that.
    pub fn is_named(&self, plans: &Plans, sides: Sides<Option<&PlannedDeployment>>) -> bool {
        let is_named_on = |(side, own): (Side, Option<&PlannedDeployment>)| {
            let has_named_owner = |it: &PlannedDeployment| self.has_named_owner(plans, side, it);
            own.is_some_and(|own| {
                self.scope.holds(&own.plan.path)
                    || plans.lineage(side, own).into_iter().any(has_named_owner)
            })
        };
        !self.scope.0.is_empty() && Side::BOTH.into_iter().zip(sides).any(is_named_on)
    }

    fn has_named_owner(&self, plans: &Plans, side: Side, own: &PlannedDeployment) -> bool {
        let Some(owner) = &own.plan.owner else { return false };
        let parent = plans.parent(side, &own.plan).filter(|_| owner.span().file.is_rendered);
        // A rendered owner has only its parent's folder, so its manifest is looked for.
        let named_inputs = parent.into_iter().flat_map(|parent| {
            self.scope.0.iter().flat_map(|path| beneath(&parent.inputs.files, path))
        });
        let revision = self.revision(side);
        let mut written = named_inputs
            .filter(|file| revision.holds(file, &owner.name))
            .flat_map(|file| revision.objects(file));
        let is_owner = |it: Object| {
            (it.kind(), &it.name) == (owner.kind(), &owner.name)
                && (it.namespace.is_none() || it.namespace == owner.namespace)
        };
        self.scope.holds(owner.span().path()) || written.any(is_owner)
    }

    pub fn revision(&self, side: Side) -> &Revision {
        side.of(&self.revisions)
    }

    pub fn render(&self, side: Side, planned: &PlannedDeployment) -> RenderState {
        planned.render(self.context, self.revision(side), self.files)
    }

    pub fn may_hold_storage(&self, side: Side, planned: &PlannedDeployment) -> bool {
        let keywords = self.context.keywords;
        planned
            .may_hold_storage(self.revision(side), keywords, |_, blob| keywords.shows_storage(blob))
    }

    /// Whether the file is there on this side, and has storage in it or cannot be read.
    pub fn shows_storage(&self, side: Side, file: &RepoPath) -> bool {
        let blob = self.revision(side).read(file);
        blob.map_or(true, |it| it.is_some_and(|it| self.context.keywords.shows_storage(it)))
    }

    fn edits_held_file(&self, PlannedDeployment { plan, inputs, .. }: &PlannedDeployment) -> bool {
        let beside = plan.references.value_files.iter().filter(|file| file.parent() == plan.path);
        let beside = beside.filter(|file| self.files.contains(*file));
        let mut changed = inputs.files.intersection(self.files).chain(beside);
        changed
            .any(|file| plan.scenario.promotion().is_some_and(|hold| !hold.followed.contains(file)))
    }

    /// Whether a deployment can come out differently on the two sides.
    pub fn reaches(&self, sides: &Sides<Option<PlannedDeployment>>) -> bool {
        let [Some(base), Some(head)] = sides else { return true };
        // An edit of its owner takes effect now, and so is no part of a promotion.
        if head.plan.id.promotion == Promotion::OfOwnPin {
            return [base, head].iter().any(|it| self.edits_held_file(it));
        }
        !base.plan.is_like(&head.plan)
            || (head.plan.has_tree() && base.inputs.files != head.inputs.files)
            || base.inputs.ignored != head.inputs.ignored
            || head.inputs.may_read_any_file
            || base.reads_any(self.files)
            || head.reads_any(self.files)
    }
}

fn beneath<'a>(
    files: &'a BTreeSet<RepoPath>,
    folder: &'a RepoPath,
) -> impl Iterator<Item = &'a RepoPath> {
    let following = files.range::<RepoPath, _>(folder..);
    let alike = following.take_while(|file| file.as_str().starts_with(folder.as_str()));
    alike.filter(|file| file.is_within(folder))
}

/// A file that the change adds, edits or removes, with its text on each side.
#[derive(Clone)]
pub struct ChangedFile {
    pub path: RepoPath,
    pub old: Option<Arc<TextFile>>,
    pub new: Option<Arc<TextFile>>,
    pub relation: Relation,
}

/// Whose input a file is, nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    Own,
    /// An input of the ancestor `depth` levels up. If it has the owner's name, it may hold the owner.
    Parent {
        depth: usize,
        lacks_owner_name: bool,
    },
    Unrelated,
}

impl Relation {
    /// Whether the file is the deployment's own, or likely holds its owner.
    pub fn is_direct(self) -> bool {
        self <= Self::Parent { depth: 1, lacks_owner_name: false }
    }
}

//! Base against head: which deployments the change reaches, which of base is which of head, and
//! the same for their objects. Nothing before this stage knows more than one revision.
//!
//! `walk` discovers both revisions in step and renders what is needed, `deployment_pairs` matches
//! them up, and `assemble` turns the results into deployments.

pub mod accounting;
mod assemble;
mod changed_files;
pub mod charts;
mod coverage;
mod deployment_pairs;
mod failures;
mod gaps;
pub mod index;
mod instances;
mod lifecycle;
mod likeness;
mod masking;
mod moves;
mod object_pairs;
mod pins;
mod possible_holders;
mod search;
mod streams;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use self::assemble::Reached;
use self::charts::published;
pub use self::deployment_pairs::DeploymentPair;
use self::deployment_pairs::DeploymentPairs;
use self::index::{
    Candidate, Deployed, DeploymentSearch, Deployments, Pair, SearchKey, SnapshotChoice,
    check_names,
};
pub use self::lifecycle::Lifecycle;
pub use self::object_pairs::pair_objects;
use self::search::RepositorySearch;
use crate::common::{PathScope, Problem, RepoPath, Side, UncheckedLog, drop_in_background};
use crate::discover::{Change, Discovered, Selection, upstream_urls, walk};
use crate::input::git::{Blob, SnapshotPair};
use crate::input::live::Snapshots;
use crate::model::k8s::Kind;
use crate::render::RenderContext;

/// The deployments that the change reaches, with the rest of the repository at hand.
pub struct Comparison<'a> {
    pub reached: Reached,
    rest: Option<RepositorySearch<'a>>,
    /// False for one Application, beside which nothing is discovered.
    is_searchable: bool,
}

impl<'a> Comparison<'a> {
    pub fn of_revisions(
        snapshots: &'a SnapshotPair,
        context: RenderContext<'a>,
        selection: Selection<'a>,
        scope: &'a PathScope,
        unchecked: &UncheckedLog,
    ) -> Result<Self, Problem> {
        let is_discovering = !matches!(selection, Selection::Application(_));
        if is_discovering && snapshots.changed_count() == 0 {
            return Ok(Self { reached: Reached::default(), rest: None, is_searchable: false });
        }
        let change = Change::new(snapshots, context, scope);
        if is_discovering {
            change.load_for_search()?;
            snapshots.repository.infer_urls(|| {
                let urls: BTreeSet<_> = change.revisions.iter().flat_map(upstream_urls).collect();
                Vec::from_iter(urls)
            });
        }
        let Discovered { mut plans, deployed, undeployed } =
            walk::plan_and_render(&change, selection);
        let unsearched = match selection {
            Selection::All => published::add_releases(&change, &mut plans),
            Selection::Folder(_) | Selection::Application(_) => vec![],
        };
        let pairs = DeploymentPairs::new(plans, &undeployed);
        unchecked.excuse(pairs.undeployed_paths());
        let mut reached = assemble::reached(&change, &pairs, unchecked);
        reached.coverage.is_whole_repository = matches!(selection, Selection::All);
        reached.unsearched = unsearched;
        let rest = Some(RepositorySearch::new(change, pairs, deployed));
        Ok(Self { reached, rest, is_searchable: is_discovering })
    }

    /// `None` where two files are compared, or nothing changed.
    pub fn change(&self) -> Option<&Change<'a>> {
        self.rest.as_ref().map(|rest| &rest.change)
    }

    /// Which of `snapshots` is of which deployment's cluster.
    pub fn choose<'s>(
        &self,
        snapshots: &'s Snapshots,
        pairs: &[Pair<Deployed<'_>>],
        unchecked: &UncheckedLog,
    ) -> Result<SnapshotChoice<'s>, Problem> {
        let rest = self.searchable().filter(|_| !snapshots.is_empty());
        let planned = || rest.iter().flat_map(|it| it.whereabouts());
        let clusters = planned().filter_map(|it| it.1).collect();
        if let Some(rest) = rest {
            let is_folder = |name: &str| {
                let folder = RepoPath::default().join(name);
                folder.is_some_and(|it| {
                    rest.change.revisions.iter().any(|own| own.snapshot.is_folder(&it))
                })
            };
            let is_standalone = |name: &str| planned().any(|it| it == (name, None));
            check_names(snapshots, &clusters, |name| is_standalone(name) || is_folder(name))?;
        }
        Ok(SnapshotChoice::new(snapshots, &clusters, pairs, self, unchecked))
    }

    fn searchable(&self) -> Option<&RepositorySearch<'a>> {
        self.rest.as_ref().filter(|_| self.is_searchable)
    }

    /// Two files that the user named, as one deployment.
    pub fn of_files(old: &Blob, new: &Blob, kinds: &[Kind], unchecked: &UncheckedLog) -> Self {
        Self {
            reached: streams::read(old, new, kinds, unchecked),
            rest: None,
            is_searchable: false,
        }
    }

    /// Frees it without making the report wait.
    pub fn discard(self) {
        drop_in_background((self.reached, self.rest.map(RepositorySearch::into_owned)));
    }
}

impl DeploymentSearch for Comparison<'_> {
    fn reached(&self, side: Side) -> &Deployments {
        side.of(&self.reached.deployments)
    }

    fn candidates(&self, side: Side, key: &SearchKey) -> Arc<[Candidate]> {
        self.searchable().map(|rest| rest.candidates(side, key)).unwrap_or_default()
    }

    fn remote_releases(&self, side: Side, parent: &Candidate, key: &SearchKey) -> Vec<Candidate> {
        self.searchable().map(|rest| rest.remote_releases(side, parent, key)).unwrap_or_default()
    }

    fn render(&self, side: Side, candidates: Vec<Candidate>) -> Vec<Candidate> {
        match self.searchable() {
            Some(rest) => rest.render(side, candidates),
            None => candidates,
        }
    }
}

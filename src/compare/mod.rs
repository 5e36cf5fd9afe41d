//! Base against head: which deployments the change reaches, which of base is which of head, and
//! the same for their objects. Nothing before this stage knows more than one revision.
//!
//! `walk` discovers both revisions in step and renders what is needed, `deployment_pairs` matches
//! them up, and `assemble` turns the results into deployments.

mod assemble;
mod change;
mod changed_files;
mod deployment_pairs;
mod failures;
mod gaps;
mod masking;
mod object_pairs;
mod outermost;
mod plans;
mod progress;
mod search;
mod streams;
mod walk;

use std::sync::Arc;

pub use self::assemble::Reached;
use self::change::Change;
pub use self::change::Selection;
use self::deployment_pairs::DeploymentPairs;
pub use self::object_pairs::pair_objects;
use self::search::RepositorySearch;
use crate::cluster::{Candidate, Clue, Deployment, DeploymentSearch};
use crate::common::{Problem, Side, UncheckedLog, drop_in_background};
use crate::k8s::Kind;
use crate::render::RenderContext;
use crate::source::{Blob, SnapshotPair};

/// The deployments that the change reaches, with the rest of the repository at hand.
pub struct Comparison<'a> {
    pub reached: Reached,
    /// `None` where there is nothing else to search.
    rest: Option<RepositorySearch<'a>>,
}

impl<'a> Comparison<'a> {
    pub fn of_revisions(
        snapshots: &'a SnapshotPair,
        context: RenderContext<'a>,
        selection: Selection<'a>,
        unchecked: &UncheckedLog,
    ) -> Result<Self, Problem> {
        changed_files::note_unreadable(snapshots, context, unchecked)?;
        let is_discovering = !matches!(selection, Selection::Application(_));
        if is_discovering && snapshots.changed.is_empty() {
            return Ok(Self { reached: Reached::default(), rest: None });
        }
        let change = Change::new(snapshots, context);
        if is_discovering {
            change.load_for_search()?;
        }
        let (plans, deployed) = walk::plan_and_render(&change, selection);
        let pairs = DeploymentPairs::new(plans);
        let reached = assemble::reached(&change, &pairs, unchecked);
        if matches!(selection, Selection::All) {
            changed_files::note_unused_values(&change, &pairs.plans, unchecked);
        }
        let rest = is_discovering.then(|| RepositorySearch::new(change, pairs, deployed));
        Ok(Self { reached, rest })
    }

    /// Two files that the user named, as one deployment.
    pub fn of_files(old: &Blob, new: &Blob, kinds: &[Kind], unchecked: &UncheckedLog) -> Self {
        Self { reached: streams::read(old, new, kinds, unchecked), rest: None }
    }

    /// Frees it without making the report wait.
    pub fn discard(self) {
        drop_in_background((self.reached, self.rest.map(RepositorySearch::into_owned)));
    }
}

impl DeploymentSearch for Comparison<'_> {
    fn reached(&self, side: Side) -> &[Arc<Deployment>] {
        side.of(&self.reached.deployments).as_slice()
    }

    fn candidates(&self, side: Side, clue: &Clue) -> Arc<[Candidate]> {
        self.rest.as_ref().map(|rest| rest.candidates(side, clue)).unwrap_or_default()
    }

    fn render(&self, side: Side, candidates: Vec<Candidate>) -> Vec<Candidate> {
        match &self.rest {
            Some(rest) => rest.render(side, candidates),
            None => candidates,
        }
    }
}

//! Deployers that no deployment holds. Someone applies them by hand, as happens once to start a
//! loop of Applications that deploy each other.

use std::collections::{BTreeMap, BTreeSet};

use super::deployers::DEPLOYER_WORDS;
use super::diff::RevisionDiff;
use super::owned::hand_applied_plans;
use super::plan::Plan;
use super::plans::Plans;
use crate::common::{RepoPath, Side, Sides};
use crate::input::revision::InputFiles;

pub struct HandApplied {
    /// On each side, the files that may hold a deployer.
    files: Sides<BTreeSet<RepoPath>>,
    adopted: Sides<BTreeMap<RepoPath, Vec<Plan>>>,
    /// Each is given up once at most, so that the search ends.
    given_up: BTreeSet<(Side, RepoPath)>,
}

struct Candidate {
    plans: Vec<Plan>,
    inputs: Vec<InputFiles>,
}

impl HandApplied {
    pub fn new(diff: &RevisionDiff<'_>, deployer_files: &Sides<BTreeSet<RepoPath>>) -> Self {
        let files = Side::BOTH.map(|side| {
            let all = diff.revision(side).files_with(&DEPLOYER_WORDS);
            let changed = all.iter().filter(|file| diff.files.contains(*file));
            changed.chain(side.of(deployer_files)).cloned().collect()
        });
        Self { files, adopted: Default::default(), given_up: BTreeSet::new() }
    }

    pub fn plans(&self, side: Side) -> impl Iterator<Item = &Plan> {
        side.of(&self.adopted).values().flatten()
    }

    /// Takes up the files that `plans` do not hold, and gives up those that they now do. Returns
    /// whether that changed anything.
    pub fn adjust(&mut self, diff: &RevisionDiff<'_>, plans: &Plans) -> bool {
        let held = Side::BOTH.map(|side| self.held(plans, side));
        let mut has_changed = false;
        for side in Side::BOTH {
            let (revision, adopted) = (diff.revision(side), side.of_mut(&mut self.adopted));
            let before = adopted.len();
            adopted.retain(|file, _| {
                !side.of(&held).contains(file) || !self.given_up.insert((side, file.clone()))
            });
            has_changed |= adopted.len() != before;
            // What a parent drops from its list is removed, though its file is still there.
            let is_free = |file: &&RepoPath| {
                let is_dropped = side == Side::Head && Side::Base.of(&held).contains(*file);
                !side.of(&held).contains(*file) && !adopted.contains_key(*file) && !is_dropped
            };
            let candidates = side.of(&self.files).iter().filter(is_free).filter_map(|file| {
                let plans = hand_applied_plans(revision, file);
                let inputs = plans.iter().map(|plan| plan.inputs(revision)).collect();
                (!plans.is_empty()).then(|| (file.clone(), Candidate { plans, inputs }))
            });
            let outermost = outermost(candidates.collect());
            has_changed |= !outermost.is_empty();
            adopted.extend(outermost);
        }
        has_changed
    }

    /// The deployer files that some deployment reads. Where deployers deploy each other in a
    /// loop, the file at which discovery entered the loop is left out, so that it stays a root.
    fn held(&self, plans: &Plans, side: Side) -> BTreeSet<RepoPath> {
        let mut held = BTreeSet::new();
        for planned in plans.all(side) {
            let files = planned.inputs.files.intersection(side.of(&self.files));
            let is_held = |file: &&RepoPath| {
                planned.inputs.is_read(file) && file.as_str() != planned.plan.id.root
            };
            held.extend(files.filter(is_held).cloned());
        }
        held
    }
}

/// The candidates that no other would deploy. If there are none, it is one of a loop.
fn outermost(mut candidates: BTreeMap<RepoPath, Candidate>) -> Vec<(RepoPath, Vec<Plan>)> {
    let mut holders: BTreeMap<&RepoPath, &RepoPath> = BTreeMap::new();
    for (holder, Candidate { inputs, .. }) in &candidates {
        let read = inputs.iter().flat_map(|own| own.files.iter().filter(|file| own.is_read(file)));
        let others = read.filter(|file| *file != holder && candidates.contains_key(*file));
        holders.extend(others.map(|file| (file, holder)));
    }
    let mut chosen: Vec<RepoPath> =
        candidates.keys().filter(|file| !holders.contains_key(file)).cloned().collect();
    if chosen.is_empty() {
        let upwards =
            std::iter::successors(candidates.keys().next(), |file| holders.get(file).copied());
        let in_loop = upwards.skip(candidates.len()).take(candidates.len());
        // By name, so that both sides start at the same one when a file moves.
        let name = |file: &&RepoPath| Some(&candidates.get(*file)?.plans.first()?.id.name);
        chosen.extend(in_loop.min_by_key(name).cloned());
    }
    let take = |file| candidates.remove_entry(&file).map(|(file, own)| (file, own.plans));
    chosen.into_iter().filter_map(take).collect()
}

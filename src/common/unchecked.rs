//! What was not examined. A check that could not be done must never look like a pass.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;

use super::path::{PathScope, RepoPath};
use super::problem::Problem;
use super::span::Span;

/// A list that can only grow, so that no later step can lose what an earlier one could not check.
#[derive(Default)]
pub struct UncheckedLog {
    scope: PathScope,
    items: Mutex<Items>,
}

#[derive(Default)]
struct Items {
    all: Vec<Unchecked>,
    /// For each path, the position of its first item among the weightiest.
    weightiest: HashMap<RepoPath, usize>,
    /// The paths on which nothing is fatal.
    excused: BTreeSet<RepoPath>,
}

impl Items {
    fn about(&self, path: &RepoPath) -> Option<&Unchecked> {
        self.all.get(*self.weightiest.get(path)?)
    }

    fn push(&mut self, mut item: Unchecked) {
        if item.kind == UncheckedKind::Fatal && self.excused.contains(&item.path) {
            item.kind = UncheckedKind::Unknowable;
        }
        if self.about(&item.path).is_none_or(|known| item.kind < known.kind) {
            self.weightiest.insert(item.path.clone(), self.all.len());
        }
        self.all.push(item);
    }
}

impl UncheckedLog {
    /// A log for the paths that the user asked about. It takes no item on another path.
    pub fn within(scope: PathScope) -> Self {
        Self { scope, items: Mutex::default() }
    }

    pub fn add(&self, item: Unchecked) {
        if self.scope.overlaps(&item.path) {
            self.items.lock().push(item);
        }
    }

    /// From now on, a fault in one of these paths is listed, and gives no exit status 2.
    pub fn excuse(&self, paths: BTreeSet<RepoPath>) {
        self.items.lock().excused.extend(paths);
    }

    /// Takes over all of `other`, whatever its paths.
    pub fn append(&self, other: Self) {
        other.into_sorted().into_iter().for_each(|item| self.items.lock().push(item));
    }

    pub fn is_empty(&self) -> bool {
        self.items.lock().all.is_empty()
    }

    /// The first item that was added.
    pub fn first(&self) -> Option<Unchecked> {
        self.items.lock().all.first().cloned()
    }

    /// The weightiest item on a path.
    pub fn about(&self, path: &RepoPath) -> Option<Unchecked> {
        self.items.lock().about(path).cloned()
    }

    /// By weight, then by place. An item that was added twice is listed once, at its most weight.
    pub fn into_sorted(self) -> Vec<Unchecked> {
        let identity = |item: &Unchecked| {
            let start = item.problem.span.as_ref().map(|span| span.range.start);
            (item.path.clone(), start, item.problem.message.clone())
        };
        let mut items = self.items.into_inner().all;
        items.sort_by_cached_key(|item| (identity(item), item.kind, item.deployments.clone()));
        items.dedup_by(|later, first| {
            let is_same = identity(later) == identity(first);
            if is_same {
                first.deployments.append(&mut later.deployments);
            }
            is_same
        });
        for Unchecked { deployments, .. } in &mut items {
            deployments.sort();
            deployments.dedup();
        }
        items.sort_by_key(|item| item.kind);
        items
    }
}

/// Something the change reaches that could hold storage and was not examined.
#[derive(Clone, Debug)]
pub struct Unchecked {
    pub path: RepoPath,
    pub problem: Problem,
    pub kind: UncheckedKind,
    /// The deployments that the problem speaks of as "it".
    pub deployments: Vec<String>,
    /// Whether it is a chart that was not fetched.
    pub is_of_chart: bool,
}

/// How much it matters that something was not checked, the weightiest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UncheckedKind {
    /// The change broke it, or the check lacks something it needs: exit 2.
    Fatal,
    /// The edit looks like storage, so a finding warns of it too.
    Warned,
    /// The edit touches it, but it cannot be known from this repository or was broken in base.
    Unknowable,
    /// It cannot be known either, but the edit does not touch it.
    Background,
}

impl Unchecked {
    pub fn new(kind: UncheckedKind, path: &RepoPath, mut problem: Problem) -> Self {
        // A line of rendered output is of no use to anyone.
        problem.span = problem.span.filter(|it| !it.file.is_rendered);
        let path = problem.span.as_ref().map_or(path, Span::path).clone();
        Self { path, problem, kind, deployments: vec![], is_of_chart: false }
    }

    /// The problem's message, after the deployments that it is about.
    pub fn reason(&self) -> String {
        let message = &self.problem.message;
        self.label().map_or(message.clone(), |label| format!("{label}: {message}"))
    }

    /// Its deployments, in short.
    pub fn label(&self) -> Option<String> {
        let (first, others) = self.deployments.split_first()?;
        let more = others.len();
        Some(if more == 0 { first.clone() } else { format!("{first} and {more} more") })
    }

    pub fn fatal(path: &RepoPath, problem: Problem) -> Self {
        Self::new(UncheckedKind::Fatal, path, problem)
    }

    pub fn unknowable(path: &RepoPath, problem: Problem) -> Self {
        Self::new(UncheckedKind::Unknowable, path, problem)
    }

    /// What base could not deploy says nothing about what is live.
    pub fn broken_in_base(path: &RepoPath, problem: &Problem) -> Self {
        let span = problem.span.as_ref().filter(|it| !it.file.is_rendered);
        let line = span.map(|span| format!(" (line {})", span.line())).unwrap_or_default();
        let message = format!("already broken in base{line}: {}", problem.message);
        let help = "Compare with the last revision that was deployed, using `--base`.";
        Self::unknowable(path, Problem::new(message).help(help))
    }
}

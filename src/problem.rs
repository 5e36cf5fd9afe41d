//! What went wrong or was left unexamined, with the place and the mend.

use crate::path::RepoPath;
use crate::place::Place;

#[derive(Clone, Debug)]
pub struct Problem {
    pub message: String,
    pub help: Option<String>,
    pub place: Option<Place>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, place: None }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn at(mut self, place: &Place) -> Self {
        self.place = Some(place.clone());
        self
    }

    /// A name that is none of `known`: suggests the nearest, or lists them.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let mut known: Vec<&str> = known.into_iter().collect();
        known.sort_unstable();
        known.dedup();
        Self::new(format!("unknown {what} `{name}`")).help(match nearest(name, &known) {
            Some(nearest) => format!("Did you mean `{nearest}`?"),
            None => format!("Use one of: {}.", known.join(", ")),
        })
    }
}

/// The candidate that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    const ALIKE: f64 = 0.78;
    let name = name.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let floor = if name.len() > 3 && candidate.contains(&name) { ALIKE } else { 0.0 };
        strsim::jaro_winkler(&name, &candidate).max(floor)
    };
    candidates
        .iter()
        .map(|candidate| (likeness(candidate), *candidate))
        .filter(|(likeness, _)| *likeness >= ALIKE)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Something the change reaches that could hold storage and was not examined.
#[derive(Clone, Debug)]
pub struct Unchecked {
    pub path: RepoPath,
    pub problem: Problem,
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The change broke it, or the check lacks something it needs: exit 2.
    Fatal,
    /// It cannot be known from this repository, or was already broken in base.
    Unknowable,
}

impl Unchecked {
    pub fn new(fault: Fault, path: &RepoPath, mut problem: Problem) -> Self {
        // A line of rendered output is of no use to anyone.
        problem.place = problem.place.filter(|it| !it.file.is_rendered);
        let path = problem.place.as_ref().map_or(path, Place::path).clone();
        Self { path, problem, fault }
    }

    pub fn fatal(path: &RepoPath, problem: Problem) -> Self {
        Self::new(Fault::Fatal, path, problem)
    }

    pub fn unknowable(path: &RepoPath, problem: Problem) -> Self {
        Self::new(Fault::Unknowable, path, problem)
    }

    /// What base could not deploy says nothing about what is live.
    pub fn broken_in_base(path: &RepoPath, problem: &Problem) -> Self {
        let line = problem
            .place
            .as_ref()
            .filter(|it| !it.file.is_rendered)
            .map(|place| format!(" (line {})", place.line()));
        let message =
            format!("already broken in base{}: {}", line.unwrap_or_default(), problem.message);
        let help = "Compare with the last revision that was deployed, using `--base`.";
        Self::unknowable(path, Problem::new(message).help(help))
    }
}

//! What a render does not give: it fails, or it leaves a part out.

use crate::common::{Missing, Problem, RepoPath};

/// Why a deployment did not render.
#[derive(Clone)]
pub struct Failure {
    pub kind: FailureKind,
    pub problem: Problem,
    /// Whether the same inputs are known to fail in the same way again.
    pub is_repeatable: bool,
}

/// Whose fault a failed render is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// The manifests are at fault.
    Broken,
    /// It may be only for want of a part that was left out.
    Incomplete,
    /// A missing program, a full disk, a new version that cannot be fetched, or an interrupt.
    Environment,
}

impl Failure {
    pub fn environment(problem: Problem) -> Self {
        Self { kind: FailureKind::Environment, problem, is_repeatable: false }
    }

    pub fn incomplete(problem: Problem) -> Self {
        Self { kind: FailureKind::Incomplete, problem, is_repeatable: false }
    }

    /// For a download that does not finish, which may well be the server's fault.
    pub fn remote(self) -> Self {
        Self::incomplete(self.problem)
    }

    pub fn missing_path(path: &RepoPath) -> Self {
        Problem::new(format!("`{path}` does not exist"))
            .help("Correct the path, or remove what names it.")
            .into()
    }

    pub fn leads_out(reference: &str) -> Self {
        Problem::new(format!("`{reference}` leads out of the repository"))
            .help("Refer to a file inside it.")
            .into()
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { kind: FailureKind::Broken, problem, is_repeatable: false }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        let problem = Problem::new(format!("cannot use a temporary folder: {error}"));
        Self::environment(problem.help("Free some space, or set TMPDIR."))
    }
}

/// A part that is left out of a render.
#[derive(Clone, PartialEq)]
pub struct Gap {
    /// What is missing, without its version.
    pub subject: String,
    pub reason: String,
    pub help: &'static str,
    pub kind: GapKind,
    pub lacks: Option<Missing>,
}

/// What a part that is left out of a render may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GapKind {
    /// A base, a plugin or a whole source, which may hold or change any object.
    Objects,
    /// A chart. A stand-in holds its values.
    Chart,
    /// A generator of nothing but Secrets.
    Secrets,
    /// Values, variables or answers that only the cluster has.
    Input,
    /// A field of the deployer that is not followed.
    Setting,
}

impl GapKind {
    pub fn may_hold_objects(self) -> bool {
        matches!(self, Self::Objects | Self::Chart)
    }

    /// Whether an edit that the render does not show may still take effect.
    pub fn may_hide_edits(self) -> bool {
        self.may_hold_objects() || self == Self::Input
    }
}

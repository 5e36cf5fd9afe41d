//! Whose fault it is that Helm or Kustomize has failed. Both say that only in their messages.

/// What Go programs say when the manifests are not at fault.
const MACHINE_FAULTS: [&str; 11] = [
    "no space left on device",
    "disk quota exceeded",
    "file too large",
    "out of memory",
    "cannot allocate memory",
    "too many open files",
    "resource temporarily unavailable",
    "failed to create new OS thread",
    "input/output error",
    "text file busy",
    "signal: killed",
];
/// How Helm starts the message of a chart's own `fail` or `required`, which may say anything.
const CHART_FAILS: &str = "execution error at (";
/// Kustomize quotes a run of Helm that failed between these, and then says how it ended.
const HELM_RUN: [&str; 2] = ["unable to run: '", "' installed?): "];
/// What Kustomize says to a version of Helm that it does not know.
const UNFIT_HELM: [&str; 2] = ["this plugin requires helm V", "cannot find version string in"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Machine,
    /// Kustomize could not start Helm, lost it, or does not work with its version.
    Helm,
    /// The renderer has refused its input, and would do so again.
    Input,
    /// The words are not a renderer's, and may be those of a wrapper around it.
    Unknown,
}

impl Fault {
    pub fn of(stderr: &str) -> Self {
        let helm_run = stderr.rsplit_once(HELM_RUN[0]).and_then(|it| it.1.split_once(HELM_RUN[1]));
        let is_refusal = match helm_run {
            Some((command, _)) if command.contains(" version -") => return Self::Helm,
            Some((_, end)) if !has_status_1(end) => return Self::Helm,
            // The first is Kustomize's own.
            Some(_) => stderr.matches("Error: ").count() > 1,
            None if UNFIT_HELM.iter().any(|it| stderr.contains(it)) => return Self::Helm,
            None => stderr.lines().any(|it| it.starts_with("Error: ") || it.starts_with("error: ")),
        };
        let own_words = stderr.split(CHART_FAILS).next().unwrap_or_default();
        if MACHINE_FAULTS.iter().any(|it| own_words.contains(it)) {
            Self::Machine
        } else if is_refusal {
            Self::Input
        } else {
            Self::Unknown
        }
    }
}

/// Helm ends so when it refuses. Kustomize may say more after it.
fn has_status_1(ending: &str) -> bool {
    let rest = ending.strip_prefix("exit status 1");
    rest.is_some_and(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()))
}

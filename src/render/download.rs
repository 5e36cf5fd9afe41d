//! What a render needs from the network, and what came of each need.

use super::failure::{Failure, FailureKind};
use super::job::{Gap, GapKind, Job};
use super::process::Files;
use crate::common::{Problem, extend_unique};

const FETCH_HELP: &str = "Run with `--fetch` to check it.";
const FAILED_HELP: &str = "Check the address, the version and the login. If it has moved, name \
                           its new place with `--mirror FROM=TO`.";

#[derive(Clone, PartialEq)]
pub struct Download {
    /// What it is, whatever its version.
    pub subject: String,
    /// Its address and version.
    pub key: String,
    pub outcome: Obtained,
}

#[derive(Clone, PartialEq)]
pub enum Obtained {
    Yes,
    /// It is not in the cache, or cannot be asked for.
    No,
    /// With the cause.
    Failed(String),
}

/// A chart or a base that is not in the repository.
pub struct Remote {
    pub subject: String,
    pub key: String,
    /// As a message names it.
    pub name: String,
    pub kind: GapKind,
    /// The mend, if not even `--fetch` can get it.
    pub obstacle: Option<&'static str>,
}

impl Download {
    /// The error for a change that asks for what cannot be had.
    pub fn failure(&self) -> Option<Failure> {
        let Obtained::Failed(cause) = &self.outcome else { return None };
        Some(Failure::environment(Problem::new(cause).help(FAILED_HELP)))
    }
}

impl Job<'_> {
    /// What `fetch` gives, or `None` if it is left out.
    pub fn download(
        &mut self,
        remote: Remote,
        fetch: impl FnOnce() -> Result<Option<Files>, Failure>,
    ) -> Result<Option<Files>, Failure> {
        let Remote { subject, key, name, kind, obstacle } = remote;
        let (files, outcome) = match self.context.withheld.iter().find(|it| it.key == key) {
            Some(withheld) => (None, withheld.outcome.clone()),
            None if obstacle.is_some() => (None, Obtained::No),
            None => match fetch() {
                Ok(None) => (None, Obtained::No),
                Ok(files) => (files, Obtained::Yes),
                Err(Failure { kind: FailureKind::Broken | FailureKind::Incomplete, problem }) => {
                    (None, Obtained::Failed(format!("cannot fetch {name}: {}", problem.message)))
                }
                Err(failure) => return Err(failure),
            },
        };
        let gap = |reason, help| Gap { subject: subject.clone(), reason, help, kind };
        match &outcome {
            Obtained::Yes => {}
            Obtained::No => {
                let what = if kind == GapKind::Chart { "the chart " } else { "" };
                let reason = format!("{what}{name} is not in the repository");
                self.leave_out(gap(reason, obstacle.unwrap_or(FETCH_HELP)));
            }
            Obtained::Failed(cause) => self.leave_out(gap(cause.clone(), FAILED_HELP)),
        }
        extend_unique(&mut self.output.downloads, [Download { subject, key, outcome }]);
        Ok(files)
    }
}

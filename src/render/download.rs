//! What a render needs from the network, and what came of each need.

use super::failure::{Failure, GapKind};
use crate::common::Problem;

pub const FETCH_HELP: &str = "Run with `--fetch` to check it.";
pub const FAILED_HELP: &str = "Check the address, the version and the login. If it has moved, name \
                           its new place with `--mirror FROM=TO`.";

/// A remote chart or base that a render asked for, and what came of it.
#[derive(Clone, PartialEq)]
pub struct Download {
    /// What it is, whatever its version.
    pub subject: String,
    /// Its address and version.
    pub key: String,
    pub outcome: Obtained,
}

/// Whether a download is at hand.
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

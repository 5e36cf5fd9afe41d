//! How much a finding weighs.

use std::fmt;

use serde::Serialize;

use crate::common::Problem;

/// The weight of a finding, the lightest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// What the settings can make of a rule.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    Off,
    At(Severity),
}

impl Severity {
    pub const WORST_FIRST: [Self; 3] = [Self::Error, Self::Warning, Self::Note];

    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Level {
    pub fn named(name: &str) -> Result<Self, Problem> {
        const OFF: &str = "off";
        match Severity::WORST_FIRST.into_iter().find(|severity| severity.name() == name) {
            Some(severity) => Ok(Self::At(severity)),
            None if name == OFF => Ok(Self::Off),
            None => {
                let known = Severity::WORST_FIRST.map(Severity::name).into_iter().chain([OFF]);
                Err(Problem::unknown("level", name, known))
            }
        }
    }
}

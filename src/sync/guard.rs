//! What keeps a deployer from deleting an object, and the settings that have a say in it.

use std::fmt;

use super::apply_mode::SyncOption;

#[derive(Clone)]
pub enum Guard {
    /// On the object, or among its Application's sync options.
    Mark(SyncOption),
    /// A setting of the owner, as a clause.
    Setting(&'static str),
    /// The tool never deletes such an object, as this clause tells.
    Exempt(String),
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mark(option) => write!(f, "{} keeps it", option.title),
            Self::Setting(clause) => f.write_str(clause),
            Self::Exempt(clause) => f.write_str(clause),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeletedBy {
    /// It leaves git.
    Prune,
    /// Its Application, Kustomization or release is deleted.
    Cascade,
}

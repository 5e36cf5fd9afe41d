//! The first stage: two snapshots of files and the paths that differ. Knows nothing of YAML.

mod base;
mod blob;
pub mod checkout;
mod folder;
mod git;
pub mod history;
mod hook;
mod identity;
mod links;
mod listing;
mod repository;
mod snapshot;

use std::collections::BTreeSet;
use std::sync::OnceLock;

pub use base::{Base, BaseChoice};
pub use blob::Blob;
pub use folder::{STDIN_NAME, compare_folders, folder_alone, in_memory, read_stream};
pub use hook::Hook;
pub use repository::{Head, Repository, work_tree_root};
pub use snapshot::{File, Snapshot};

use self::identity::Identity;
use crate::path::RepoPath;
use crate::place::Side;
use crate::problem::Problem;

pub struct Sources {
    pub base: Snapshot,
    pub head: Snapshot,
    /// Files that were added, removed or edited.
    pub changed: BTreeSet<RepoPath>,
    /// Submodules that point to another commit. Their files are in neither snapshot.
    pub changed_submodules: BTreeSet<RepoPath>,
    /// The default branch from the settings, and the base.
    named_branches: Vec<String>,
    identity: OnceLock<Identity>,
}

/// What was compared with what, for the report.
#[derive(Clone, Debug)]
pub struct Compared {
    pub base_commit: Option<String>,
    pub base: String,
    pub head: String,
}

impl Sources {
    fn compare(mut base: Snapshot, head: Snapshot) -> Result<Self, Problem> {
        let changed = base.share_unchanged_with(&head)?;
        let changed_submodules = (base.submodules.symmetric_difference(&head.submodules))
            .map(|(path, _)| path.clone())
            .collect();
        Ok(Self {
            base,
            head,
            changed,
            changed_submodules,
            named_branches: vec![],
            identity: OnceLock::new(),
        })
    }

    pub fn identity(&self) -> &Identity {
        self.identity.get_or_init(|| {
            self.head.git.map(|git| Identity::of(git, &self.named_branches)).unwrap_or_default()
        })
    }

    pub fn side(&self, side: Side) -> &Snapshot {
        match side {
            Side::Base => &self.base,
            Side::Head => &self.head,
        }
    }

    pub fn exists(&self, path: &RepoPath) -> bool {
        [&self.base, &self.head].iter().any(|it| it.get(path).is_some() || it.is_folder(path))
    }
}

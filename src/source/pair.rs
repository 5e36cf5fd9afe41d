//! Two snapshots of one repository, and the paths that differ.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::identity::{DeployedBranches, RepositoryIdentity};
use super::snapshot::Snapshot;
use crate::common::{Problem, RepoPath};

pub struct SnapshotPair {
    pub base: Arc<Snapshot>,
    pub head: Arc<Snapshot>,
    /// Files that were added, removed or edited.
    pub changed: Arc<BTreeSet<RepoPath>>,
    /// Submodules that point to another commit. Their files are in neither snapshot.
    pub changed_submodules: BTreeSet<RepoPath>,
    pub repository: Arc<RepositoryIdentity>,
}

/// What was compared with what, for the report.
#[derive(Clone, Debug)]
pub struct Compared {
    pub base_commit: Option<String>,
    pub base: String,
    pub head: String,
}

impl SnapshotPair {
    pub(super) fn compare(
        mut base: Snapshot,
        head: Snapshot,
        branches: DeployedBranches,
    ) -> Result<Self, Problem> {
        let changed = Arc::new(base.share_unchanged_with(&head)?);
        let moved = base.submodules.symmetric_difference(&head.submodules);
        let repository = RepositoryIdentity::new(head.git.clone(), branches, Arc::clone(&changed));
        Ok(Self {
            changed_submodules: moved.map(|(path, _)| path.clone()).collect(),
            base: Arc::new(base),
            head: Arc::new(head),
            changed,
            repository: Arc::new(repository),
        })
    }

    pub fn exists(&self, path: &RepoPath) -> bool {
        self.base.exists(path) || self.head.exists(path)
    }
}

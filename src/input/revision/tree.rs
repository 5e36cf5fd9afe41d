//! Files that a source has in the place of the revision's own: those of a pin, of another
//! repository, or of an artifact.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::RwLock;

use super::Revision;
use crate::common::{Problem, RepoPath};
use crate::input::git::{Blob, BlobId, Pin};

/// A revision of a git repository.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TreeRef {
    /// `None` for this repository.
    pub url: Option<String>,
    pub pin: Pin,
}

/// The files of a pin, of another repository or of an artifact.
#[derive(Clone)]
pub struct ExternalRevision {
    pub revision: Arc<Revision>,
    /// Equal for two trees that differ at most in the files which they share with a revision.
    pub id: String,
    /// What a pin that can move stood for.
    pub found: Option<String>,
    /// The files that were merged into new ones.
    pub merged: Vec<RepoPath>,
}

/// The external revisions that a change needs. They are opened between two rounds of discovery.
#[derive(Default)]
pub struct OpenTrees {
    trees: RwLock<HashMap<TreeRef, Result<ExternalRevision, Problem>>>,
    /// The files that were read, of those that this repository's git does not hold.
    read: RwLock<HashSet<BlobId>>,
}

impl PartialEq for ExternalRevision {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl ExternalRevision {
    /// The file of `followed` that lies at `path` here, if it is one.
    pub fn origin<'a>(&'a self, followed: &Revision, path: &RepoPath) -> Option<&'a RepoPath> {
        let blob = self.revision.tree.get(path)?;
        followed.tree.get(&blob.path).filter(|own| Arc::ptr_eq(own, blob)).map(|_| &blob.path)
    }
}

impl OpenTrees {
    pub fn get(&self, at: &TreeRef) -> Option<Result<ExternalRevision, Problem>> {
        self.trees.read().get(at).cloned()
    }

    pub fn insert(&self, at: TreeRef, tree: Result<ExternalRevision, Problem>) {
        self.trees.write().insert(at, tree);
    }

    /// What is read of another repository decides what the cache keeps of it.
    pub fn note_read(&self, blob: &Blob) {
        if matches!(blob.id, BlobId::Unstored(_)) {
            self.read.write().insert(blob.id.clone());
        }
    }

    pub fn was_read(&self, blob: &Blob) -> bool {
        self.read.read().contains(&blob.id)
    }
}

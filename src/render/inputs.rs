//! Which files go into a render.

use std::collections::BTreeSet;

use crate::common::RepoPath;

#[derive(Default)]
pub struct InputFiles {
    /// Every file that is read, and every path that is named but missing.
    pub files: BTreeSet<RepoPath>,
    /// Those that are applied as they are.
    pub manifests: BTreeSet<RepoPath>,
    pub kustomizations: BTreeSet<RepoPath>,
    pub charts: BTreeSet<RepoPath>,
    /// Whether part of it is in another place, so that its files do not show what it holds.
    pub is_open: bool,
}

impl InputFiles {
    /// Whether all of it is applied as it is written, with no program in between.
    pub fn is_plain(&self) -> bool {
        self.manifests.len() == self.files.len()
    }
}

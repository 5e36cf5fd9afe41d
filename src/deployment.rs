//! What `render` hands on: sets of objects that are synced together.

use std::sync::Arc;

use crate::object::{Kind, Object};
use crate::path::RepoPath;
use crate::place::{Side, TextFile};

/// Objects that one sync applies: here, the manifests of a folder.
pub struct Deployment {
    pub name: String,
    pub path: RepoPath,
    /// Only those that can matter to storage, unless any change at all sets something off.
    pub objects: Vec<Object>,
    /// Files that could not be read in full. An object that seems to be gone may be in one.
    /// The text is empty if the file could not be read at all.
    pub unread: Vec<Arc<TextFile>>,
}

impl Deployment {
    pub fn folder(path: &RepoPath) -> Self {
        Self { name: path.to_string(), path: path.clone(), objects: vec![], unread: vec![] }
    }
}

/// An object in its deployment.
#[derive(Clone, Copy)]
pub struct Deployed<'a> {
    pub deployment: &'a Deployment,
    pub object: &'a Object,
}

impl Deployed<'_> {
    /// The path that per-path settings and `PATH` arguments are matched against.
    pub fn path(&self) -> &RepoPath {
        self.object.root.place.path()
    }
}

/// The rest of the repository. It is searched only when a verdict depends on it.
pub trait Surroundings {
    /// A deployment that the change reaches.
    fn reached(&self, side: Side, name: &str) -> Option<&Deployment>;

    /// Every object of `kind`, as written.
    fn declared(&self, side: Side, kind: Kind) -> Arc<[Object]>;

    /// At least those objects of every deployment that mention `word`.
    fn mentioning(&self, side: Side, word: &str) -> Arc<[Deployment]>;
}

//! What `render` hands on: sets of objects that are synced together.

use std::sync::Arc;

use crate::deployer::{Deployer, Ending};
use crate::object::{Kind, Object};
use crate::path::RepoPath;
use crate::place::{Side, TextFile};

/// What stands for a value that differs between renders.
pub const RANDOM: &str = "(random)";

/// Objects that one sync applies: a folder, an overlay, a release, or what a deployer names.
pub struct Deployment {
    pub name: String,
    pub path: RepoPath,
    /// `None` when nothing in the repository says where it goes.
    pub cluster: Option<String>,
    pub deployer: Deployer,
    pub ending: Ending,
    /// Of a plain folder, only those that can matter to storage.
    pub objects: Vec<Object>,
    /// Files that could not be read in full. An object that seems to be gone may be in one.
    /// The text is empty if nothing at all is known of it.
    pub unread: Vec<Arc<TextFile>>,
    /// The changed files that went into it, nearest first.
    pub changes: Vec<ChangedFile>,
    /// Whether it is made from a chart whose templates the change leaves alone.
    pub has_known_templates: bool,
}

#[derive(Clone)]
pub struct ChangedFile {
    pub path: RepoPath,
    pub old: Option<Arc<TextFile>>,
    pub new: Option<Arc<TextFile>>,
    /// 0 for the deployment's own inputs, more for those of its owners.
    pub distance: usize,
}

impl Deployment {
    pub fn folder(path: &RepoPath) -> Self {
        let (cluster, deployer, ending, objects, unread, changes) = Default::default();
        Self {
            name: path.to_string(),
            path: path.clone(),
            cluster,
            deployer,
            ending,
            objects,
            unread,
            changes,
            has_known_templates: false,
        }
    }

    /// False only for two known clusters that differ.
    pub fn may_share_cluster(&self, other: &Self) -> bool {
        self.cluster.as_ref().zip(other.cluster.as_ref()).is_none_or(|(own, other)| own == other)
    }

    /// Whether these are one deployment, in either revision.
    pub fn is(&self, other: &Self) -> bool {
        self.name == other.name && self.may_share_cluster(other)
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
    /// The deployments that the change reaches.
    fn reached(&self, side: Side) -> &[Deployment];

    /// Every object of `kind`, as written.
    fn declared(&self, side: Side, kind: Kind) -> Arc<[Object]>;

    /// The deployments of the charts that have a template for `kind`.
    fn charted(&self, side: Side, kind: Kind) -> Arc<[Deployment]>;

    /// At least those objects of every deployment that mention `word`.
    fn mentioning(&self, side: Side, word: &str) -> Arc<[Deployment]>;
}

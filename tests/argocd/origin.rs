//! The repository that Argo CD fetches.

use std::fs;
use std::path::Path;

use regex::bytes::Regex;

use crate::support::git_server::public_git_server;
use crate::support::server::Server;
use crate::support::{Repo, files, ref_trees};

/// Each way to write the address that the fixtures have as their remote.
pub const OWN_ADDRESS: &str =
    r"(https://|ssh://git@|git@)git\.example\.com[:/]platform/gitops(\.git)?/?";

/// The repository on loopback. Its deployers name it by that address.
pub struct Origin {
    pub repo: Repo,
    server: Server,
}

impl Origin {
    /// With the pins of the fixture in `folder`, and nothing on main yet.
    pub fn new(folder: &Path) -> Self {
        let repo = Repo::new();
        let origin = Self { server: public_git_server(&repo), repo };
        for tree in ref_trees(folder) {
            origin.commit(&tree);
            origin.repo.name_commit(&tree);
        }
        origin
    }

    /// Puts the files of `tree` on main, and returns the commit.
    pub fn commit(&self, tree: &Path) -> String {
        let (address, own) =
            (Regex::new(OWN_ADDRESS).unwrap(), format!("{}/.git", self.server.url()));
        self.repo.git(&["rm", "-rq", "--ignore-unmatch", "."]);
        for (path, file) in files(tree) {
            self.repo.write(path, address.replace_all(&fs::read(file).unwrap(), own.as_bytes()));
        }
        self.repo.commit().git(&["rev-parse", "HEAD"])
    }

    pub fn move_to(&self, commit: &str) {
        self.repo.git(&["reset", "-q", "--hard", commit]);
    }
}

//! The paths that deployers and the settings name. These are deployed only as they say.

use std::collections::BTreeSet;

use super::plan::Plan;
use crate::common::RepoPath;
use crate::input::revision::{InputFiles, Revision};
use crate::render::RenderSource;

/// The folders that deployers or the settings name, and that are thus not standalone.
#[derive(Clone, Default)]
pub struct DeployedPaths {
    folders: BTreeSet<RepoPath>,
    /// Folders that are deployed with all that is beneath them.
    trees: BTreeSet<RepoPath>,
}

impl DeployedPaths {
    pub fn add(&mut self, revision: &Revision, plan: &Plan) {
        if plan.has_tree() {
            self.folders.extend(plan.inputs(revision).files.iter().map(RepoPath::parent));
        }
        for source in plan.followed_renderers() {
            let Some(path) = source.path() else { continue };
            // To run in the root says nothing of what a command deploys.
            if path.is_root() && matches!(source, RenderSource::Command(_)) {
                continue;
            }
            self.folders.insert(path.clone());
            match source {
                // It may pick a few files from a whole repository.
                RenderSource::Directory(directory) if directory.include.is_some() => {
                    let mut inputs = InputFiles::default();
                    directory.add_inputs(revision, &mut inputs);
                    self.folders.extend(inputs.files.iter().map(RepoPath::parent));
                }
                RenderSource::Directory(directory) if directory.recurse => {
                    self.trees.insert(path.clone());
                }
                RenderSource::Kustomize(own)
                    if !own.edits.is_empty() || !revision.kustomizations.contains(path) =>
                {
                    self.folders.extend(own.inputs(revision).kustomizations);
                }
                _ => {}
            }
        }
    }

    pub fn append(&mut self, other: Self) {
        self.folders.extend(other.folders);
        self.trees.extend(other.trees);
    }

    /// Whether a standalone plan is no deployment, because its path is one of these.
    pub fn covers(&self, plan: &Plan) -> bool {
        let is_plain = plan.is_plain_folder();
        let holds = |folder: RepoPath| {
            self.trees.contains(&folder)
                || (is_plain && !folder.is_root() && self.folders.contains(&folder))
        };
        self.folders.contains(&plan.path)
            || (!self.folders.is_empty() && plan.path.ancestors().any(holds))
    }
}

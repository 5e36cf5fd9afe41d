//! The files that kustomizations use as patches. Many look like whole objects, and none is one.

use std::collections::BTreeSet;

use super::Revision;
use crate::common::RepoPath;
use crate::common::yaml::Node;

/// The fields of a kustomization that list patches.
pub const PATCH_LISTS: [&str; 3] = ["patches", "patchesStrategicMerge", "patchesJson6902"];

/// A file that one kustomization patches with, and another lists as a resource, is an object.
pub fn files(revision: &Revision) -> BTreeSet<RepoPath> {
    let mut patches = named(revision, &PATCH_LISTS, "patches");
    if !patches.is_empty() {
        let resources = named(revision, &["resources"], "resources");
        patches.retain(|file| !resources.contains(file));
    }
    patches
}

/// The paths in the lists `keys`, of the kustomizations whose text has `word`.
fn named(revision: &Revision, keys: &[&str], word: &str) -> BTreeSet<RepoPath> {
    let mut paths = BTreeSet::new();
    for folder in &revision.kustomizations {
        if !revision.kustomization_file(folder).is_some_and(|file| revision.holds(&file, word)) {
            continue;
        }
        let Some(Ok(root)) = revision.kustomization(folder) else { continue };
        let items = keys.iter().flat_map(|key| root.items_at(key));
        let written = items.map(|item| item.get("path").unwrap_or(item)).filter_map(Node::text);
        paths.extend(written.filter_map(|path| folder.join(path)));
    }
    paths
}

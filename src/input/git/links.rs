//! Symbolic links, followed inside the tree and never on disk, so that none can lead out.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::blob::Blob;
use super::content::Unreadable;
use super::file_tree::FileTree;
use crate::common::{Problem, RepoPath};

/// The kernel's own limit on links in one path.
const MAX_HOPS: usize = 40;
const MAX_LINKED_FILES: usize = 1_000_000;

type Targets = BTreeMap<RepoPath, String>;

impl FileTree {
    /// Replaces each link by the file, or the files of the folder, that it leads to.
    pub(super) fn follow_links(mut self) -> Result<Self, Problem> {
        let links = std::mem::take(&mut self.links);
        self.load(links.values())?;
        let target = |blob: &Blob| String::from_utf8_lossy(blob.bytes().unwrap_or(b"/")).into();
        let targets: Targets = links.iter().map(|(path, it)| (path.clone(), target(it))).collect();

        let mut folders = Vec::new();
        for (link, written) in &targets {
            let real = resolve(link, &targets);
            let is_folder = |real: &RepoPath| {
                self.is_folder(real) || targets.keys().any(|other| other.is_within(real))
            };
            let blob = match real {
                Some(real) if let Some(blob) = self.get(&real) => Arc::clone(blob),
                Some(folder) if is_folder(&folder) => {
                    folders.push((link, folder));
                    continue;
                }
                _ => Blob::holding(link.clone(), Err(Unreadable::LinkLeadsOut(written.clone()))),
            };
            self.files.insert(link.clone(), blob);
        }

        let mut linked = Vec::new();
        // Each link to a folder, with the links that were followed on the way to it.
        let mut pending: Vec<(RepoPath, &RepoPath, Vec<&RepoPath>)> =
            folders.iter().map(|(link, folder)| ((*link).clone(), folder, vec![*link])).collect();
        let mut followed = 0;
        while let Some((link, folder, way)) = pending.pop() {
            if way.iter().any(|earlier| earlier.is_within(folder)) {
                continue;
            }
            linked.extend(self.beneath(folder).filter_map(|(path, blob)| {
                Some((link.join(path.below(folder)?)?, Arc::clone(blob)))
            }));
            pending.extend(folders.iter().filter_map(|(inner, target)| {
                Some((link.join(inner.below(folder)?)?, target, [&way[..], &[*inner]].concat()))
            }));
            followed += folders.len();
            if linked.len() > MAX_LINKED_FILES || followed > MAX_LINKED_FILES * MAX_HOPS {
                let message =
                    format!("links such as `{link}` lead to more than {MAX_LINKED_FILES} files");
                return Err(Problem::new(message).help("Remove some of the links to folders."));
            }
        }
        self.files.extend(linked);
        self.followed = links.into_keys().collect();
        Ok(self)
    }
}

/// The path with no link left in it. `None` if it leaves the repository or goes in circles.
fn resolve(link: &RepoPath, targets: &Targets) -> Option<RepoPath> {
    let mut pending: Vec<&str> = link.parts().rev().collect();
    let mut reached = RepoPath::default();
    let mut hops = 0;
    while let Some(part) = pending.pop() {
        let next = reached.join(part)?;
        match targets.get(&next) {
            Some(target) if hops == MAX_HOPS || target.starts_with('/') => return None,
            Some(target) => {
                hops += 1;
                pending.extend(target.rsplit('/'));
            }
            None => reached = next,
        }
    }
    Some(reached)
}

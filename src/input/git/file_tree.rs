//! The files of one revision.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::blob::{self, Blob};
use super::program::{Git, GitObjectId};
use crate::common::{Problem, RepoPath};

type File<'a> = (&'a RepoPath, &'a Arc<Blob>);

/// The files of a commit, the index, the work tree or a folder.
#[derive(Clone, Default)]
pub struct FileTree {
    pub(super) files: BTreeMap<RepoPath, Arc<Blob>>,
    /// Symbolic links that are still to be followed; each blob holds its target's path.
    pub(super) links: BTreeMap<RepoPath, Arc<Blob>>,
    /// The links that were followed.
    pub(super) followed: BTreeSet<RepoPath>,
    pub(super) submodules: BTreeSet<(RepoPath, GitObjectId)>,
    pub(super) git: Option<Git>,
}

impl FileTree {
    pub fn get(&self, path: &RepoPath) -> Option<&Arc<Blob>> {
        self.files.get(path)
    }

    pub fn entry(&self, path: &RepoPath) -> Option<File<'_>> {
        self.files.get_key_value(path)
    }

    /// Files by their paths, with their content.
    pub fn of_files(files: Vec<(String, Vec<u8>)>) -> Self {
        let file = |(name, bytes): (String, Vec<u8>)| {
            (RepoPath::new(&name), Blob::holding(RepoPath::new(&name), Ok(bytes)))
        };
        Self { files: files.into_iter().map(file).collect(), ..Self::default() }
    }

    /// With these contents for some files, new or old, and for each link to one of them.
    pub fn with_files(&self, contents: BTreeMap<RepoPath, Vec<u8>>) -> Self {
        let blob = |(path, bytes): (RepoPath, _)| (path.clone(), Blob::holding(path, Ok(bytes)));
        let (blobs, mut tree): (BTreeMap<_, _>, _) =
            (contents.into_iter().map(blob).collect(), self.clone());
        for own in tree.files.values_mut() {
            *own = Arc::clone(blobs.get(&own.path).unwrap_or(own));
        }
        tree.files.extend(blobs);
        tree
    }

    /// A tree of just `files`, which loads them from the same repository.
    pub fn with_only(&self, files: BTreeMap<RepoPath, Arc<Blob>>) -> Self {
        Self { files, git: self.git.clone(), ..Self::default() }
    }

    /// Every file beneath `folder`, in path order.
    pub fn beneath<'a>(&'a self, folder: &RepoPath) -> impl Iterator<Item = File<'a>> + use<'a> {
        let prefix = if folder.is_root() { String::new() } else { format!("{folder}/") };
        self.files
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded))
            .take_while(move |(path, _)| prefix.is_empty() || path.as_str().starts_with(&prefix))
    }

    pub fn submodule_holding(&self, path: &RepoPath) -> Option<&RepoPath> {
        self.submodules.iter().map(|it| &it.0).find(|submodule| path.is_within(submodule))
    }

    /// Whether `path` is a file or a folder.
    pub fn exists(&self, path: &RepoPath) -> bool {
        self.get(path).is_some() || self.is_folder(path)
    }

    pub fn is_link(&self, path: &RepoPath) -> bool {
        self.followed.contains(path)
    }

    pub fn is_folder(&self, path: &RepoPath) -> bool {
        path.is_root() || self.beneath(path).next().is_some()
    }

    /// Makes the content of `blobs` available. Many are read fastest in one call.
    pub fn load<'a>(&self, blobs: impl IntoIterator<Item = &'a Arc<Blob>>) -> Result<(), Problem> {
        blob::load(self.git.as_ref(), blobs)
    }

    /// Every file, loaded.
    pub fn read_all(&self) -> Result<impl Iterator<Item = File<'_>>, Problem> {
        self.load(self.files.values()).map(|()| self.files.iter())
    }

    /// Starts to load the wanted ones among the files on disk, and does not wait.
    pub fn read_ahead(&self, is_wanted: fn(&RepoPath) -> bool) {
        let blobs: Vec<_> = self.files.values().filter(|it| it.disk.is_some()).cloned().collect();
        rayon::spawn(move || {
            blobs.par_iter().filter(|it| is_wanted(&it.path)).for_each(|it| it.load_from_disk());
        });
    }

    /// One file, loaded.
    pub fn read(&self, path: &RepoPath) -> Result<Option<&Arc<Blob>>, Problem> {
        self.load(self.get(path))?;
        Ok(self.get(path))
    }

    pub fn without(&self, is_left_out: impl Fn(&RepoPath) -> bool) -> Self {
        let mut tree = self.clone();
        tree.files.retain(|path, _| !is_left_out(path));
        tree
    }

    pub(super) fn remove(&mut self, path: &RepoPath) {
        self.files.remove(path);
        self.links.remove(path);
        self.submodules.retain(|it| it.0 != *path);
    }

    /// Adds whatever lies at `disk`, without following a link.
    pub(super) fn add_from_disk(&mut self, path: RepoPath, disk: PathBuf) {
        self.remove(&path);
        match disk.symlink_metadata() {
            Ok(metadata) if metadata.is_symlink() => {
                let target = disk.read_link().map_err(Into::into);
                let target = target.map(|it| it.into_os_string().into_encoded_bytes());
                self.links.insert(path.clone(), Blob::holding(path, target));
            }
            Ok(metadata) if !metadata.is_file() => {}
            // A file that cannot be looked at stays listed, so that reading it reports why.
            _ => drop(self.files.insert(path.clone(), Blob::new(path, None, Some(disk)))),
        }
    }

    /// Takes over every file, and every absence of one, on which `other` and `head` agree.
    pub(super) fn take_agreed(&mut self, other: &Self, head: &Self) {
        let name = |tree: &Self, path| tree.get(path).map(|blob| blob.name().cloned());
        self.files.retain(|path, _| other.get(path).is_some() || head.get(path).is_some());
        let agreed = other.files.iter().filter(|(path, _)| name(other, path) == name(head, path));
        self.files.extend(agreed.map(|(path, blob)| (path.clone(), Arc::clone(blob))));
    }

    /// Returns the paths that differ, and takes `head`'s blob for all others: an unchanged file is
    /// then read once, and reads the same on both sides even under a smudge filter.
    pub(super) fn share_unchanged_with(
        &mut self,
        head: &Self,
    ) -> Result<BTreeSet<RepoPath>, Problem> {
        let (mut changed, mut both) = (Vec::new(), Vec::new());
        let mut others = head.files.iter().peekable();
        for (path, own) in &mut self.files {
            // Most blobs are shared already, and that is the cheapest thing to compare.
            if others.next_if(|it| Arc::ptr_eq(it.1, own) && it.0 == path).is_some() {
                continue;
            }
            changed.extend(others.peeking_take_while(|it| it.0 < path).map(|it| it.0.clone()));
            match others.next_if(|it| it.0 == path) {
                Some((_, new)) => both.push((path, own, new)),
                None => changed.push(path.clone()),
            }
        }
        changed.extend(others.map(|it| it.0.clone()));

        // Git calls a file modified when only its timestamp moved, so content decides.
        let in_doubt = both
            .iter()
            .map(|(_, own, new)| [&**own, *new])
            .filter(|blobs| blobs.iter().any(|blob| blob.name().is_none()));
        blob::load(self.git.as_ref(), in_doubt.flatten())?;
        for (path, own, new) in both {
            let names = own.name().zip(new.name());
            match names.map_or_else(|| own.has_content_of(new), |(own, new)| own == new) {
                true => *own = Arc::clone(new),
                false => changed.push(path.clone()),
            }
        }
        Ok(changed.into_iter().collect())
    }
}

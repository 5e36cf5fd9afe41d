//! One file's content, read at most once and only when asked for.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::content::{MAX_FILE_BYTES, Unreadable};
use super::program::{Git, GitObjectId};
use crate::common::{Problem, RepoPath, encoding};

/// Equal for two blobs only if what git stores of them is. A smudge filter may still differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BlobId {
    Git(GitObjectId),
    /// A file that git does not hold as it is. Each has a number of its own.
    Unstored(usize),
}

/// An id, with the path of a file that is checked out: filters are set by path.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ContentKey(BlobId, Option<RepoPath>);

/// The content of one file, loaded when it is first needed.
pub struct Blob {
    pub id: BlobId,
    /// Where the content is written: for a symbolic link, its target.
    pub path: RepoPath,
    pub(super) disk: Option<PathBuf>,
    content: OnceLock<Result<Vec<u8>, Unreadable>>,
    /// `None` where that is the content itself.
    searchable: OnceLock<Option<Vec<u8>>>,
}

impl Blob {
    pub(super) fn new(
        path: RepoPath,
        name: Option<GitObjectId>,
        disk: Option<PathBuf>,
    ) -> Arc<Self> {
        let id = name.map_or_else(BlobId::unstored, BlobId::Git);
        Arc::new(Self { id, path, disk, content: OnceLock::new(), searchable: OnceLock::new() })
    }

    pub fn is_only_in_git(&self) -> bool {
        self.disk.is_none()
    }

    /// Git's name for the content, if git knows the file to be unmodified.
    pub(super) fn name(&self) -> Option<&GitObjectId> {
        if let BlobId::Git(name) = &self.id { Some(name) } else { None }
    }

    pub(super) fn holding(path: RepoPath, content: Result<Vec<u8>, Unreadable>) -> Arc<Self> {
        let (id, content) = (BlobId::unstored(), content.into());
        Arc::new(Self { id, path, disk: None, content, searchable: OnceLock::new() })
    }

    /// Equal for two blobs only if their bytes are.
    pub fn content_key(&self) -> ContentKey {
        ContentKey(self.id.clone(), self.disk.as_ref().map(|_| self.path.clone()))
    }

    /// The content of a blob that its tree has loaded.
    pub fn bytes(&self) -> Result<&[u8], Problem> {
        match self.content.get() {
            Some(Ok(bytes)) => Ok(bytes),
            Some(Err(unreadable)) => Err(unreadable.problem()),
            None => Err(Problem::new("the file was not read")),
        }
    }

    /// The content, in the form in which words are looked for.
    pub fn searchable(&self) -> Option<&[u8]> {
        let bytes = self.content.get()?.as_deref().ok()?;
        let respelled = self.searchable.get_or_init(|| match encoding::searchable(bytes) {
            Cow::Borrowed(_) => None,
            Cow::Owned(own) => Some(own),
        });
        Some(respelled.as_deref().unwrap_or(bytes))
    }

    pub(super) fn load_from_disk(&self) {
        if let Some(path) = &self.disk {
            self.content.get_or_init(|| read_file(path));
        }
    }

    /// Whether two loaded blobs hold the same text. Line ends differ under `core.autocrlf`.
    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
            bytes.split(|byte| *byte == b'\n').map(|it| it.strip_suffix(b"\r").unwrap_or(it))
        }
        match (self.content.get(), other.content.get()) {
            (Some(Ok(own)), Some(Ok(other))) => own == other || lines(own).eq(lines(other)),
            (Some(Err(own @ Unreadable::LinkLeadsOut(_))), Some(Err(other))) => own == other,
            _ => false,
        }
    }
}

impl BlobId {
    fn unstored() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        Self::Unstored(COUNT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Reads what is not yet read: files in parallel, and git's objects in one batch beside them.
pub(super) fn load<'a>(
    git: Option<&Git>,
    blobs: impl IntoIterator<Item = &'a Arc<Blob>>,
) -> Result<(), Problem> {
    let mut on_disk = Vec::new();
    let mut in_git = Vec::new();
    for blob in blobs.into_iter().filter(|blob| blob.content.get().is_none()) {
        match (&blob.disk, blob.name()) {
            (Some(_), _) => on_disk.push(blob),
            (None, Some(name)) => in_git.push((blob, name)),
            (None, None) => {}
        }
    }
    if on_disk.is_empty() && in_git.is_empty() {
        return Ok(());
    }
    let names: Vec<&GitObjectId> = in_git.iter().map(|(_, name)| *name).collect();
    let (contents, ()) = rayon::join(
        || git.map_or(Ok(vec![]), |git| git.read_blobs(&names)),
        || on_disk.par_iter().for_each(|blob| blob.load_from_disk()),
    );
    for ((blob, _), content) in in_git.iter().zip(contents?) {
        blob.content.get_or_init(|| content);
    }
    Ok(())
}

pub(super) fn read_file(path: &Path) -> Result<Vec<u8>, Unreadable> {
    let mut file = File::open(path)?;
    match file.metadata()?.len() {
        size if size > MAX_FILE_BYTES => Err(Unreadable::TooLarge),
        // A pipe has no size.
        0 => read_limited(file),
        size => {
            // One call, where `read_to_end` makes another to see the end.
            let mut bytes = vec![0; size.try_into().unwrap_or(0)];
            Ok(file.read_exact(&mut bytes).map(|()| bytes)?)
        }
    }
}

pub(super) fn read_limited(reader: impl Read) -> Result<Vec<u8>, Unreadable> {
    let mut bytes = Vec::new();
    let read = reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if read as u64 > MAX_FILE_BYTES { Err(Unreadable::TooLarge) } else { Ok(bytes) }
}

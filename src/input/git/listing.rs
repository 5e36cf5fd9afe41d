//! Snapshots from git's listings: of a commit, the index or the work tree.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use super::blob::Blob;
use super::file_tree::FileTree;
use super::program::{Git, GitObjectId};
use crate::common::{Problem, RepoPath};

const LIST_INDEX: [&str; 6] = ["ls-files", "-z", "--full-name", "--stage", "-v", ":/"];
const LIST_UNTRACKED: [&str; 6] =
    ["ls-files", "-z", "--full-name", "--others", "--exclude-standard", ":/"];
const LIST_MODIFIED: [&str; 5] =
    ["diff-files", "-z", "--name-status", "--no-renames", "--ignore-submodules=dirty"];
const ABSENT: &str = "000000";

/// One line of a listing.
struct Listed<'a> {
    path: &'a [u8],
    mode: &'a str,
    name: &'a str,
    /// Where it is read from, if not from git.
    disk: Option<PathBuf>,
}

pub fn empty(git: &Git) -> FileTree {
    FileTree { git: Some(git.clone()), ..FileTree::default() }
}

pub fn commit(git: &Git, commit: &str) -> Result<FileTree, Problem> {
    let output = git.output(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
    let listed = |([mode, _, name], path): ([_; 3], _)| Listed { path, mode, name, disk: None };
    Ok(with(empty(git), records(&output).map(listed)))
}

/// A commit, from how it differs from `stored`: the commit `own`, or else the index. Git then
/// reads only the folders that differ.
pub fn commit_from(
    git: &Git,
    wanted: &str,
    mut stored: FileTree,
    own: Option<&str>,
) -> Result<FileTree, Problem> {
    let compare = own.map_or(["diff-index", "--cached"], |_| ["diff-tree", "-r"]);
    let options = [
        "--raw",
        "-z",
        "--no-renames",
        "--no-abbrev",
        "--ignore-submodules=none",
        "--ita-visible-in-index",
        wanted,
    ];
    let output = git.output(&[&compare[..], &options, own.as_slice(), &["--"]].concat())?;
    let (mut words, mut listed) = (split(&output), Vec::new());
    while let (Some(header), Some(path)) = (words.next(), words.next()) {
        let header = fields::<5>(header.strip_prefix(b":").unwrap_or(header));
        // In a conflict, git does not say what the commit has.
        let Some([mode, _, name, _, _]) = header.filter(|[.., status]| *status != "U") else {
            return commit(git, wanted);
        };
        stored.remove(&repo_path(path));
        listed.extend((mode != ABSENT).then_some(Listed { path, mode, name, disk: None }));
    }
    Ok(with(stored, listed.into_iter()))
}

/// With a `root`, files that are checked out are read from there, which is faster.
pub fn index(git: &Git, root: Option<&Path>) -> Result<FileTree, Problem> {
    let output = git.output(&LIST_INDEX)?;
    let entries: Vec<([&str; 4], &[u8])> = records(&output).collect();
    if let Some((_, path)) = entries.iter().find(|([.., stage], _)| *stage != "0" && root.is_none())
    {
        return Err(Problem::new(format!("`{}` has a merge conflict", repo_path(path)))
            .help("Resolve it and `git add` the file."));
    }
    // Other tags mark files that git does not look at on disk, as in a sparse checkout.
    let listed = entries.into_iter().map(|([tag, mode, name, _], path)| {
        let disk = if tag == "H" { root.map(|root| root.join(disk_path(path))) } else { None };
        Listed { path, mode, name, disk }
    });
    Ok(with(empty(git), listed))
}

/// The index, and the work tree.
pub fn work_tree(git: &Git, root: &Path) -> Result<(FileTree, FileTree), Problem> {
    let (stored, modified, untracked) = thread::scope(|scope| {
        let modified = scope.spawn(|| git.output(&LIST_MODIFIED));
        let untracked = scope.spawn(|| git.output(&LIST_UNTRACKED));
        let stored = index(git, Some(root));
        let lost = |_| Err(Problem::new("cannot list the work tree"));
        (stored, modified.join().unwrap_or_else(lost), untracked.join().unwrap_or_else(lost))
    });
    let (mut stored, modified, untracked) = (stored?, modified?, untracked?);
    let mut tree = stored.clone();
    let mut words = split(&modified);
    while let (Some(status), Some(bytes)) = (words.next(), words.next()) {
        let path = repo_path(bytes);
        if let Some(blob) = stored.files.get_mut(&path) {
            *blob = Blob::new(path.clone(), blob.name().cloned(), None);
        }
        match status {
            // A submodule that is not checked out stays where the index has it.
            b"D" | b"M" if stored.submodule_holding(&path).is_some() => {
                let checked_out = Git::at(&root.join(disk_path(bytes))).submodule_head()?;
                if let Some(commit) = checked_out {
                    tree.remove(&path);
                    tree.submodules.insert((path, GitObjectId(commit.into())));
                }
            }
            b"D" => tree.remove(&path),
            _ => tree.add_from_disk(path, root.join(disk_path(bytes))),
        }
    }
    for path in split(&untracked) {
        tree.add_from_disk(repo_path(path), root.join(disk_path(path)));
    }
    Ok((stored, tree))
}

fn with<'a>(mut tree: FileTree, listed: impl Iterator<Item = Listed<'a>>) -> FileTree {
    let mut files: Vec<(RepoPath, Arc<Blob>)> = Vec::new();
    for Listed { path, mode, name, disk } in listed {
        let (path, name) = (repo_path(path), GitObjectId(name.into()));
        match mode {
            // A crafted tree can hold `..`, which no checkout would.
            _ if path.as_str().contains("..") && path.parts().any(|part| part == "..") => {}
            "160000" => drop(tree.submodules.insert((path, name))),
            "120000" => drop(tree.links.insert(path.clone(), Blob::new(path, Some(name), None))),
            _ => files.push((path.clone(), Blob::new(path, Some(name), disk))),
        }
    }
    // A sorted list becomes a map much faster at once than entry by entry.
    if tree.files.is_empty() {
        tree.files = files.into_iter().collect();
    } else {
        tree.files.extend(files);
    }
    tree
}

fn split(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

fn fields<const N: usize>(text: &[u8]) -> Option<[&str; N]> {
    let mut words = str::from_utf8(text).ok()?.split(' ');
    Some(std::array::from_fn(|_| words.next().unwrap_or_default()))
}

/// Records of the form `field field...<tab>path`.
fn records<const N: usize>(output: &[u8]) -> impl Iterator<Item = ([&str; N], &[u8])> {
    split(output).filter_map(|record| {
        let (head, path) = record.split_at(memchr::memchr(b'\t', record)?);
        Some((fields(head)?, path.get(1..)?))
    })
}

fn repo_path(bytes: &[u8]) -> RepoPath {
    RepoPath::new(&String::from_utf8_lossy(bytes))
}

#[cfg(unix)]
pub fn disk_path(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub fn disk_path(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

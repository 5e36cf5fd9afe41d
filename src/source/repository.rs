//! Snapshots of a git repository: a commit, the index or the work tree.

use std::path::{Path, PathBuf};
use std::thread;

use super::base::{self, Base, BaseChoice};
use super::git::{Git, ObjectName};
use super::{Blob, Compared, Snapshot, Sources, folder};
use crate::path::RepoPath;
use crate::problem::Problem;

const LIST_INDEX: [&str; 6] = ["ls-files", "-z", "--full-name", "--stage", "-v", ":/"];
const LIST_UNTRACKED: [&str; 6] =
    ["ls-files", "-z", "--full-name", "--others", "--exclude-standard", ":/"];
const LIST_MODIFIED: [&str; 5] =
    ["diff-files", "-z", "--name-status", "--no-renames", "--ignore-submodules"];

pub enum Head<'a> {
    WorkTree,
    Index,
    Revision(&'a str),
}

/// A repository with its head listed. The base comes later, as head's settings may choose it.
pub struct Repository {
    git: Git,
    /// The top of the work tree. A bare repository has none.
    root: Option<PathBuf>,
    /// The starting folder.
    prefix: RepoPath,
    pub(super) head_commit: Option<String>,
    head_description: String,
    pub head: Snapshot,
}

impl Repository {
    pub fn open(head: &Head<'_>) -> Result<Self, Problem> {
        let git = Git;
        let (root, prefix) = locate(git, head)?;
        let (head_commit, head_description, snapshot) = match (head, &root) {
            (Head::Revision(revision), _) => {
                let commit = git.commit(revision)?;
                let commit = commit.ok_or_else(|| base::missing(git, "head", revision))?;
                let (description, tree) = (base::describe(revision, &commit), tree(git, &commit)?);
                (Some(commit), description, tree)
            }
            (Head::WorkTree, Some(root)) => {
                (git.commit("HEAD")?, "the work tree".into(), work_tree(git, root)?)
            }
            _ => {
                let index = index(git, &git.output(&LIST_INDEX)?, None)?;
                (git.commit("HEAD")?, "the index".into(), index)
            }
        };
        let head = snapshot.follow_links()?;
        Ok(Self { git, root, prefix, head_commit, head_description, head })
    }

    /// A path from the command line as a path in the repository.
    pub fn locate(&self, path: &Path) -> Option<RepoPath> {
        if path.is_relative() {
            return self
                .prefix
                .join(&path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
        }
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        folder::relative(&real(path), &real(self.root.as_ref()?))
    }

    pub fn base(&self, choice: &BaseChoice<'_>) -> Result<Base, Problem> {
        base::resolve(self.git, choice, self.head_commit.as_deref())
    }

    pub fn compare_with(self, base: Base) -> Result<(Sources, Compared), Problem> {
        let mut snapshot = match &base.commit {
            Some(commit) => tree(self.git, commit)?.follow_links()?,
            None => empty(self.git),
        };
        for commit in &base.reviewed {
            snapshot.take_agreed(&tree(self.git, commit)?.follow_links()?, &self.head);
        }
        let compared = Compared {
            base_commit: base.commit,
            base: base.description,
            head: self.head_description,
        };
        Ok((
            Sources { named_branches: base.branches, ..Sources::compare(snapshot, self.head)? },
            compared,
        ))
    }
}

/// The top of the work tree that holds the current folder.
pub fn work_tree_root() -> Option<PathBuf> {
    locate(Git, &Head::WorkTree).ok()?.0
}

fn locate(git: Git, head: &Head<'_>) -> Result<(Option<PathBuf>, RepoPath), Problem> {
    match git.output(&["rev-parse", "--show-toplevel", "--show-prefix"]) {
        Ok(output) => {
            let mut lines = output.split(|byte| *byte == b'\n');
            let root = lines.next().map(disk_path);
            let prefix = String::from_utf8_lossy(lines.next().unwrap_or_default());
            Ok((root, RepoPath::new(prefix.trim_end_matches('/'))))
        }
        Err(_) if matches!(head, Head::Revision(_)) && git.commit("HEAD")?.is_some() => {
            Ok((None, RepoPath::default()))
        }
        Err(problem) => Err(problem.help(
            "Run vctlint inside a git work tree, or compare files with `vctlint diff OLD NEW`.",
        )),
    }
}

fn empty(git: Git) -> Snapshot {
    Snapshot { git: Some(git), ..Snapshot::default() }
}

fn tree(git: Git, commit: &str) -> Result<Snapshot, Problem> {
    let mut snapshot = empty(git);
    for (fields, path) in records(&git.output(&["ls-tree", "-r", "-z", "--full-tree", commit])?) {
        if let [mode, _, name] = fields.as_slice() {
            add(&mut snapshot, path, mode, name, None);
        }
    }
    Ok(snapshot)
}

/// The index. With a `root`, files that are checked out are read from there, which is faster.
fn index(git: Git, listing: &[u8], root: Option<&Path>) -> Result<Snapshot, Problem> {
    let mut snapshot = empty(git);
    for (fields, path) in records(listing) {
        let [tag, mode, name, stage] = fields.as_slice() else { continue };
        if *stage != "0" && root.is_none() {
            return Err(Problem::new(format!("`{}` has a merge conflict", repo_path(path)))
                .help("Resolve it and `git add` the file."));
        }
        // Other tags mark files that git does not look at on disk, as in a sparse checkout.
        let disk = root.filter(|_| *tag == "H").map(|root| root.join(disk_path(path)));
        add(&mut snapshot, path, mode, name, disk);
    }
    Ok(snapshot)
}

fn work_tree(git: Git, root: &Path) -> Result<Snapshot, Problem> {
    let (snapshot, modified, untracked) = thread::scope(|scope| {
        let modified = scope.spawn(|| git.output(&LIST_MODIFIED));
        let untracked = scope.spawn(|| git.output(&LIST_UNTRACKED));
        let snapshot = git.output(&LIST_INDEX).and_then(|listing| index(git, &listing, Some(root)));
        let lost = |_| Err(Problem::new("cannot list the work tree"));
        (snapshot, modified.join().unwrap_or_else(lost), untracked.join().unwrap_or_else(lost))
    });
    let (mut snapshot, modified, untracked) = (snapshot?, modified?, untracked?);
    let mut words = split(&modified);
    while let (Some(status), Some(path)) = (words.next(), words.next()) {
        if status == b"D" {
            snapshot.files.remove(&repo_path(path));
            snapshot.links.remove(&repo_path(path));
        } else {
            snapshot.add_from_disk(repo_path(path), root.join(disk_path(path)));
        }
    }
    for path in split(&untracked) {
        snapshot.add_from_disk(repo_path(path), root.join(disk_path(path)));
    }
    Ok(snapshot)
}

fn add(snapshot: &mut Snapshot, path: &[u8], mode: &str, name: &str, disk: Option<PathBuf>) {
    let (path, name) = (repo_path(path), ObjectName(name.into()));
    // A crafted tree can hold `..`, which no checkout would.
    if path.parts().any(|part| part == "..") {
        return;
    }
    match mode {
        "160000" => drop(snapshot.submodules.insert((path, name))),
        "120000" => drop(snapshot.links.insert(path.clone(), Blob::new(path, Some(name), None))),
        _ => drop(snapshot.files.insert(path.clone(), Blob::new(path, Some(name), disk))),
    }
}

fn split(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// Records of the form `field field...<tab>path`.
fn records(output: &[u8]) -> impl Iterator<Item = (Vec<&str>, &[u8])> {
    split(output).filter_map(|record| {
        let (fields, path) = record.split_at(memchr::memchr(b'\t', record)?);
        Some((str::from_utf8(fields).ok()?.split(' ').collect(), path.get(1..)?))
    })
}

fn repo_path(bytes: &[u8]) -> RepoPath {
    RepoPath::new(&String::from_utf8_lossy(bytes))
}

#[cfg(unix)]
fn disk_path(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
fn disk_path(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

//! Sources with no git: two folders, or single files and standard input.

use std::path::Path;
use std::sync::Arc;

use walkdir::WalkDir;

use super::archive;
use super::blob::{self, Blob};
use super::identity::DeployedBranches;
use super::pair::SnapshotPair;
use super::snapshot::Snapshot;
use crate::common::{Problem, RepoPath};

pub const STDIN_NAME: &str = "<stdin>";

/// Either may be a packaged chart.
pub fn compare_folders(old: &Path, new: &Path) -> Result<SnapshotPair, Problem> {
    let read = |path| if is_archive(path) { archive::read_chart(path) } else { read_folder(path) };
    SnapshotPair::compare(read(old)?, read(new)?, DeployedBranches::default())
}

pub fn is_archive(path: &Path) -> bool {
    let name = path.to_string_lossy();
    !path.is_dir() && [".tgz", ".tar.gz"].iter().any(|end| name.ends_with(end))
}

/// A file that the user named, or standard input for `-`.
pub fn read_stream(path: &Path) -> Result<Arc<Blob>, Problem> {
    let (name, content) = if path == Path::new("-") {
        (STDIN_NAME.into(), blob::read_limited(std::io::stdin().lock()))
    } else {
        (path.to_string_lossy(), blob::read_file(path))
    };
    let blob = Blob::holding(RepoPath::new(&name), content);
    match blob.bytes() {
        Ok(_) => Ok(blob),
        Err(_) if !path.exists() && name != STDIN_NAME => {
            Err(Problem::new(format!("`{name}` does not exist")).help("Check the path."))
        }
        Err(_) if path.is_dir() => Err(Problem::new(format!("`{name}` is a folder, not a file"))
            .help("`vctlint diff` takes two files or two folders.")),
        Err(problem) => Err(Problem { message: format!("{name}: {}", problem.message), ..problem }),
    }
}

/// What `path` would hold.
pub fn in_memory(path: &Path, content: Vec<u8>) -> Arc<Blob> {
    Blob::holding(RepoPath::new(&path.to_string_lossy()), Ok(content))
}

pub fn read_folder(root: &Path) -> Result<Snapshot, Problem> {
    let mut snapshot = Snapshot::default();
    let entries = WalkDir::new(root).min_depth(1).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let entry =
            entry.map_err(|error| Problem::new(format!("cannot list a folder: {error}")))?;
        if let Some(path) = relative(entry.path(), root) {
            snapshot.add_from_disk(path, entry.into_path());
        }
    }
    snapshot.follow_links()
}

pub(super) fn relative(path: &Path, root: &Path) -> Option<RepoPath> {
    let parts: Vec<_> =
        path.strip_prefix(root).ok()?.iter().map(|it| it.to_string_lossy()).collect();
    RepoPath::default().join(&parts.join("/"))
}

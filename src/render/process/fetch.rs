//! Downloads, with `--fetch`. Pinned versions are kept in a cache.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::programs::{Files, Programs};
use super::workspace::Workspace;
use crate::common::{Problem, hex};
use crate::render::failure::{Failure, FailureKind};

pub fn unavailable(failure: Failure, what: &str) -> Failure {
    let problem = Problem::new(format!("cannot fetch {what}: {}", failure.problem.message));
    Failure {
        kind: FailureKind::Environment,
        problem: problem
            .help("Check the address, the version and the login, or run without `--fetch`."),
    }
}

/// The files that `download` puts into a new folder. Only what `is_fixed` outlasts this run.
pub fn cached(
    programs: &Programs,
    key: &str,
    is_fixed: bool,
    download: impl FnOnce(&Workspace, &Path) -> Result<(), Failure>,
) -> Result<Files, Failure> {
    programs.downloads.get(&key.to_owned(), || stored(is_fixed.then_some(key), download))
}

fn stored(
    key: Option<&str>,
    download: impl FnOnce(&Workspace, &Path) -> Result<(), Failure>,
) -> Result<Files, Failure> {
    let entry = key.zip(cache_folder()).map(|(key, cache)| cache.join(hex(&Sha256::digest(key))));
    if let Some(entry) = entry.as_deref().filter(|it| it.is_dir()) {
        return Ok(read(entry)?);
    }
    let workspace = Workspace::new()?;
    download(&workspace, &workspace.path("download"))?;
    let files = read(&workspace.path("download"))?;
    // A cache that cannot be written only costs another download.
    let _ = entry.map(|entry| store(&files, &entry));
    Ok(files)
}

/// The entry appears whole or not at all, so two runs at once do no harm.
fn store(files: &Files, entry: &Path) -> std::io::Result<()> {
    let cache = entry.parent().unwrap_or(entry);
    fs::create_dir_all(cache)?;
    let draft = tempfile::tempdir_in(cache)?;
    for (name, bytes) in files {
        let file = draft.path().join(name);
        fs::create_dir_all(file.parent().unwrap_or(draft.path()))?;
        fs::write(file, bytes)?;
    }
    fs::rename(draft.path(), entry)
}

fn read(folder: &Path) -> std::io::Result<Files> {
    let mut files = Files::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if let Some(name) =
            entry.path().strip_prefix(folder).ok().filter(|_| entry.file_type().is_file())
        {
            files.push((name.to_string_lossy().replace('\\', "/"), fs::read(entry.path())?));
        }
    }
    Ok(files)
}

fn cache_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let user = || {
        variable("XDG_CACHE_HOME")
            .or_else(|| variable("LOCALAPPDATA"))
            .or_else(|| Some(variable("HOME")?.join(".cache")))
    };
    variable("VCTLINT_CACHE_DIR").or_else(|| Some(user()?.join("vctlint")))
}

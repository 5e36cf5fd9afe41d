//! Questions about the first-parent history of HEAD.

use std::path::Path;

use super::git::Git;
use crate::path::RepoPath;
use crate::problem::Problem;

/// HEAD's commit, if `root` is itself a clone. An emptied `.git` would make git look further up.
pub fn head_at(root: &Path) -> Result<Option<String>, Problem> {
    let is_it = |top: std::path::PathBuf| top.canonicalize().ok() == root.canonicalize().ok();
    if super::work_tree_root().is_some_and(is_it) { Git.commit("HEAD") } else { Ok(None) }
}

pub fn commit(revision: &str) -> Result<Option<String>, Problem> {
    Git.commit(revision)
}

pub fn is_ancestor(older: &str, newer: &str) -> Result<bool, Problem> {
    Git.is_ancestor(older, newer)
}

/// Whether a shallow clone's history is cut off at `commit`.
pub fn is_cut_at(commit: &str) -> Result<bool, Problem> {
    Ok(Git.is_shallow()? && Git.commit(&format!("{commit}^"))?.is_none())
}

/// The first commit that added `file`. Deleting it and adding it again moves nothing.
pub fn addition_of(file: &RepoPath) -> Result<Option<String>, Problem> {
    Ok(log(&["--diff-filter=A", "--no-renames", "HEAD"], [file])?.pop())
}

/// The latest `most` commits after `since` that touch one of `paths`, oldest first.
pub fn touching<'a>(
    since: &str,
    paths: impl IntoIterator<Item = &'a RepoPath>,
    most: usize,
) -> Result<Vec<String>, Problem> {
    log(&[&format!("--max-count={most}"), "--reverse", &format!("{since}..HEAD")], paths)
}

fn log<'a>(
    options: &[&str],
    paths: impl IntoIterator<Item = &'a RepoPath>,
) -> Result<Vec<String>, Problem> {
    let paths: Vec<String> =
        paths.into_iter().map(|it| format!(":(top,literal){}", it.as_str())).collect();
    let mut args =
        vec!["log", "--first-parent", "--no-patch", "--no-show-signature", "--format=%H"];
    args.extend(options.iter().copied().chain(["--"]).chain(paths.iter().map(String::as_str)));
    Ok(String::from_utf8_lossy(&Git.output(&args)?).lines().map(str::to_owned).collect())
}

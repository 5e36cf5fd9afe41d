//! Questions about the first-parent history of HEAD.

use super::program::Git;
use super::repository::work_tree_root;
use crate::common::{Problem, RepoPath};

/// HEAD's commit, if git's folder is itself a clone. An emptied `.git` makes git look further up.
pub fn own_head(git: &Git) -> Result<Option<String>, Problem> {
    let own = git.folder().join(".git");
    if !own.is_file() && !own.join("HEAD").exists() {
        return Ok(None);
    }
    let is_own = work_tree_root(git)?.canonicalize().ok() == git.folder().canonicalize().ok();
    if is_own { git.commit("HEAD") } else { Ok(None) }
}

/// Whether a shallow clone's history is cut off at `commit`.
pub fn is_cut_at(git: &Git, commit: &str) -> Result<bool, Problem> {
    Ok(git.is_shallow()? && git.commit(&format!("{commit}^"))?.is_none())
}

/// The first commit that added `file`. Deleting it and adding it again moves nothing.
pub fn addition_of(git: &Git, file: &RepoPath) -> Result<Option<String>, Problem> {
    let additions = log(git, &["--diff-filter=A", "--no-patch", "HEAD"], [file])?;
    Ok(additions.into_iter().next().map(|it| it.id))
}

/// A commit, with what it does to some paths.
pub struct Commit {
    pub id: String,
    pub parent: Option<String>,
    /// As `git diff --unified=0` prints it.
    pub patch: String,
}

impl Commit {
    /// The paths that it edits. Git puts one with odd letters in quotes.
    pub fn files(&self) -> impl Iterator<Item = RepoPath> {
        let headers = self.patch.lines().filter_map(|line| line.strip_prefix("diff --git "));
        // With no renames, the header is one path twice.
        headers.filter_map(|both| both.get(..both.len() / 2)).map(RepoPath::new)
    }
}

/// The commits after `since` that touch one of `paths`, oldest first.
pub fn touching<'a>(
    git: &Git,
    since: &str,
    paths: impl IntoIterator<Item = &'a RepoPath>,
) -> Result<Vec<Commit>, Problem> {
    let patches = ["--unified=0", "--no-ext-diff", "--no-textconv", "--no-color", "--no-prefix"];
    log(git, &[&patches[..], &[&format!("{since}..HEAD")]].concat(), paths)
}

fn log<'a>(
    git: &Git,
    options: &[&str],
    paths: impl IntoIterator<Item = &'a RepoPath>,
) -> Result<Vec<Commit>, Problem> {
    let paths: Vec<String> =
        paths.into_iter().map(|it| format!(":(top,literal){}", it.as_str())).collect();
    let mut args = vec!["log", "--first-parent", "--reverse", "--no-renames"];
    args.extend(["--no-show-signature", "--format=commit %H %P"]);
    args.extend(options.iter().copied().chain(["--"]).chain(paths.iter().map(String::as_str)));
    // Each line of a file is printed after a `+` or a `-`, so none can pass for a commit's.
    let output = format!("\n{}", String::from_utf8_lossy(&git.output(&args)?));
    let commit = |text: &str| {
        let (ids, patch) = text.split_once('\n').unwrap_or((text, ""));
        let mut ids = ids.split_whitespace().map(str::to_owned);
        Commit { id: ids.next().unwrap_or_default(), parent: ids.next(), patch: patch.to_owned() }
    };
    Ok(output.split("\ncommit ").skip(1).map(commit).collect())
}

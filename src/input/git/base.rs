//! Which commit the change is compared with.

use super::default_branch::{BranchSetting, Branches, Named, missing};
use super::identity::DeployedBranches;
use super::program::Git;
use crate::common::Problem;

/// What the command line and the settings say about the base.
pub struct BaseChoice<'a> {
    pub revision: Option<&'a str>,
    pub default_branch: &'a BranchSetting<'a>,
    pub merge_base: bool,
}

/// The commit that head is compared with, and how it was chosen.
pub struct Base {
    /// `None` before the first commit.
    pub commit: Option<String>,
    pub(super) description: String,
    pub(super) branches: DeployedBranches,
    /// Commits that are being merged. A file that head takes from one of them is no change.
    pub(super) reviewed: Vec<String>,
}

impl Base {
    pub fn nothing(why: &str) -> Self {
        Self {
            commit: None,
            description: format!("nothing ({why})"),
            branches: DeployedBranches::default(),
            reviewed: vec![],
        }
    }

    /// A commit, with what it is to the user.
    pub fn at(commit: &str, name: &str) -> Self {
        Self {
            commit: Some(commit.to_owned()),
            description: describe(name, commit),
            ..Self::nothing("")
        }
    }

    pub fn deploying<'a>(mut self, branches: impl IntoIterator<Item = &'a str>) -> Self {
        self.branches.known.extend(branches.into_iter().map(str::to_owned));
        self
    }

    /// `revision` is what the user named as base. It is deployed too, if it is a branch.
    pub fn chosen_as(mut self, revision: Option<&str>) -> Self {
        self.branches.base = revision.map(str::to_owned);
        self
    }
}

pub(super) fn resolve(
    git: &Git,
    choice: &BaseChoice<'_>,
    head: Option<&str>,
    is_committed: bool,
) -> Result<Base, Problem> {
    let named = match (choice.revision, head) {
        (None | Some("HEAD"), None) => {
            return Ok(Base::nothing("no commit yet"));
        }
        (Some(revision), _) => {
            let commit = git.commit(revision)?.ok_or_else(|| missing(git, "base", revision))?;
            Named::commit(revision, &commit)
        }
        (None, Some(head)) => {
            Branches::list(git)?.default(choice.default_branch, head)?.ok_or_else(|| {
                Problem::new("cannot tell which branch is the default one").help(
                    "Pass `--base REV`, or set `default-branch` in vctlint.toml. If this clone has \
                 only one branch, fetch the other first: \
                 `git fetch origin main:refs/remotes/origin/main`.",
                )
            })?
        }
    };
    let commit = match (head, choice.merge_base) {
        (Some(head), true) if is_committed => merge_base(git, &named, head)?,
        (Some(head), true) => with_pending_merge(git, &named, merge_base(git, &named, head)?)?,
        _ => named.commits.first().cloned().unwrap_or_default(),
    };
    Ok(named.base_at(&commit).chosen_as(choice.revision))
}

/// During a merge, head holds the other side's commits too, and base moves up with them.
fn with_pending_merge(git: &Git, named: &Named, commit: String) -> Result<String, Problem> {
    if named.commits.iter().all(|own| *own == commit) {
        return Ok(commit);
    }
    let Some(merged) = git.commit("MERGE_HEAD")? else { return Ok(commit) };
    match common_ancestor(git, named, &merged)? {
        Some(shared) if git.is_ancestor(&commit, &shared)? => Ok(shared),
        _ => Ok(commit),
    }
}

impl Named {
    pub fn base_at(&self, commit: &str) -> Base {
        let base = match self.commits.iter().any(|it| it == commit) {
            true => Base::at(commit, &self.label),
            false => Base::at(commit, &format!("the merge base with {}", self.label)),
        };
        base.deploying(self.is_from_setting.then_some(&*self.name))
    }
}

pub(super) fn describe(revision: &str, commit: &str) -> String {
    let short = abbreviated(commit);
    if commit.starts_with(revision) { short.to_owned() } else { format!("{short} ({revision})") }
}

fn abbreviated(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}

/// With a branch on several remotes, git picks the newest of the merge bases.
pub(super) fn common_ancestor(
    git: &Git,
    named: &Named,
    head: &str,
) -> Result<Option<String>, Problem> {
    if named.commits.iter().any(|commit| commit == head) {
        return Ok(Some(head.to_owned()));
    }
    let mut args = vec!["merge-base", head];
    args.extend(named.commits.iter().map(String::as_str));
    git.answer(&args)
}

fn merge_base(git: &Git, named: &Named, head: &str) -> Result<String, Problem> {
    if let Some(commit) = common_ancestor(git, named, head)? {
        return Ok(commit);
    }
    let directly = "or pass `--no-merge-base` to compare the two revisions directly.";
    let help = if git.is_shallow()? {
        format!("This clone is shallow. Run `git fetch --unshallow`, {directly}")
    } else {
        format!("Name another `--base`, {directly}")
    };
    Err(Problem::new(format!("`{}` and head have no common ancestor here", named.label)).help(help))
}

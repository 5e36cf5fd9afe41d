//! What is being committed or pushed, as pre-commit and git tell it through the environment.

use std::env;

use super::base::{self, Base, BaseChoice};
use super::default_branch::{BranchSetting, Branches, Named};
use super::program::Git;
use super::repository::{Head, Repository};
use crate::common::Problem;

/// The git hook that vctlint runs in, which decides what is compared.
pub enum Hook {
    Commit,
    /// `from` is `None` when the remote has nothing of this history.
    Push {
        from: Option<String>,
        to: String,
        branch: String,
    },
    /// `pre-commit run --from-ref A --to-ref B`.
    Range {
        from: String,
        to: String,
    },
    /// `pre-commit run`, with or without `--all-files`.
    Manual,
}

impl Hook {
    pub fn detect() -> Self {
        let variable =
            |name: &str| env::var(format!("PRE_COMMIT_{name}")).ok().filter(|it| !it.is_empty());
        let to = variable("TO_REF").or_else(|| variable("LOCAL_BRANCH"));
        match (variable("FROM_REF"), to, variable("REMOTE_BRANCH")) {
            (from, Some(to), Some(branch)) => Self::Push { from, to, branch },
            (Some(from), Some(to), None) => Self::Range { from, to },
            _ if env::var_os("GIT_INDEX_FILE").is_some() => Self::Commit,
            _ => Self::Manual,
        }
    }

    pub fn head(&self) -> Head<'_> {
        match self {
            Self::Commit => Head::Index,
            Self::Push { to, .. } | Self::Range { to, .. } => Head::Revision(to),
            Self::Manual => Head::WorkTree,
        }
    }

    /// Base is the merge base with the default branch: what is not there yet was never deployed,
    /// and may be corrected freely.
    pub fn base(
        &self,
        repository: &Repository,
        setting: &BranchSetting<'_>,
    ) -> Result<Base, Problem> {
        let Some(head) = repository.head_commit.as_deref() else {
            return Ok(Base::nothing("no commit yet"));
        };
        let git = &repository.git;
        let since = |revision, merge_base| {
            let revision = Some(revision);
            repository.base(&BaseChoice { revision, default_branch: setting, merge_base })
        };
        // A hook has no place for `--base`, so it does without a default branch if it must.
        let branches = Branches::list(git)?;
        let default = match setting.in_head.is_none() && branches.lacks_ci_branch() {
            true => None,
            false => branches.default(setting, head)?,
        };
        let forked = |default: Option<Named>| match default {
            Some(named) => Ok(base::common_ancestor(git, &named, head)?.map(|it| (named, it))),
            None => Ok::<_, Problem>(None),
        };
        match self {
            Self::Range { from, .. } => since(from, true),
            Self::Push { from, branch, .. } => {
                let other =
                    default.filter(|it| it.name != branch.trim_start_matches("refs/heads/"));
                match (forked(other)?, from) {
                    (Some((named, commit)), _) => Ok(named.base_at(&commit)),
                    (None, Some(from)) => since(from, false),
                    (None, None) => Ok(Base::nothing("the first push")),
                }
            }
            Self::Commit | Self::Manual => {
                let own = Named::commit("HEAD", head);
                let (default, commit) = forked(default)?.unwrap_or((own, head.to_owned()));
                with_merges(git, &default, commit)
            }
        }
    }
}

/// During a merge the index holds the other side's changes too, which are not this commit's.
fn with_merges(git: &Git, default: &Named, mut commit: String) -> Result<Base, Problem> {
    let pending = git.commit("MERGE_HEAD")?;
    // A clean merge that this hook refused is pending too, but its message lists no conflicts.
    let message = git
        .answer(&["rev-parse", "--git-path", "MERGE_MSG"])?
        .and_then(|file| std::fs::read(git.folder().join(file)).ok());
    let had_conflicts = String::from_utf8_lossy(&message.unwrap_or_default())
        .lines()
        .any(|it| it.ends_with(" Conflicts:"));
    // Before a clean merge there is no MERGE_HEAD, but git names each head in a variable.
    let named = env::vars_os()
        .filter_map(|(name, _)| Some(name.to_str()?.strip_prefix("GITHEAD_")?.to_owned()));
    let mut reviewed = Vec::from_iter(if had_conflicts { pending.clone() } else { None });
    for merged in pending.into_iter().chain(named) {
        let Some(shared) = base::common_ancestor(git, default, &merged)? else { continue };
        if git.is_ancestor(&commit, &shared)? {
            commit.clone_from(&shared);
        }
        reviewed.extend((shared == merged).then_some(merged));
    }
    Ok(Base { reviewed, ..default.base_at(&commit) })
}

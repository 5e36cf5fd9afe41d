//! Which branch is the default one, and where its remote has it.

use super::identity::ci_branch;
use super::program::Git;
use crate::common::{Problem, shell_word};

/// The setting `default-branch`. A change's own edit of it does not count.
pub struct BranchSetting<'a> {
    pub in_head: Option<&'a str>,
    /// What it is in a commit.
    pub at: &'a dyn Fn(&str) -> Result<Option<String>, Problem>,
}

/// The branch or revision that head is compared with.
pub(super) struct Named {
    pub name: String,
    /// As a report calls it.
    pub label: String,
    /// One for each remote that has the branch.
    pub commits: Vec<String>,
    pub is_from_setting: bool,
}

impl Named {
    pub fn commit(name: &str, commit: &str) -> Self {
        Self {
            name: name.to_owned(),
            label: name.to_owned(),
            commits: vec![commit.to_owned()],
            is_from_setting: false,
        }
    }
}

/// One line of `git for-each-ref`.
struct Ref {
    name: String,
    commit: String,
    points_to: String,
    upstream: String,
}

/// The local branches, and those of the remotes.
pub(super) struct Branches<'a> {
    git: &'a Git,
    refs: Vec<Ref>,
}

impl<'a> Branches<'a> {
    pub fn list(git: &'a Git) -> Result<Self, Problem> {
        let format = "--format=%(refname) %(objectname) %(symref) %(upstream) ";
        let lines = git.output(&["for-each-ref", format, "refs/heads", "refs/remotes"])?;
        let read = |line: &str| {
            let mut words = line.split(' ').map(str::to_owned);
            let [name, commit, points_to, upstream] =
                std::array::from_fn(|_| words.next().unwrap_or_default());
            Ref { name, commit, points_to, upstream }
        };
        Ok(Self { git, refs: String::from_utf8_lossy(&lines).lines().map(read).collect() })
    }

    /// `None` if nothing says which it is. Fails if the clone lacks the one that is named.
    pub fn default(
        &self,
        setting: &BranchSetting<'_>,
        head: &str,
    ) -> Result<Option<Named>, Problem> {
        let usual = match ci_branch() {
            Some(name) => Some(self.required(&name)?),
            None => self.usual(),
        };
        let name = match (setting.in_head, &usual) {
            (Some(name), None) => Some(name.to_owned()),
            (_, Some(usual)) => usual.commits.first().map_or(Ok(None), |it| (setting.at)(it))?,
            (None, None) => return self.lone(head),
        };
        let Some(name) = name else { return Ok(usual) };
        Ok(Some(Named { is_from_setting: true, ..self.required(&name)? }))
    }

    pub fn lacks_ci_branch(&self) -> bool {
        ci_branch().is_some_and(|name| self.branch(&name).is_none())
    }

    fn usual(&self) -> Option<Named> {
        let remote_head = self.get("refs/remotes/origin/HEAD");
        let name = remote_head.and_then(|it| it.points_to.strip_prefix("refs/remotes/origin/"));
        name.into_iter().chain(["main", "master"]).find_map(|name| self.branch(name))
    }

    /// A lone branch with no remote is the default one, whatever it is called.
    fn lone(&self, head: &str) -> Result<Option<Named>, Problem> {
        let is_lone = self.refs.len() == 1 && self.git.output(&["remote"])?.is_empty();
        Ok(is_lone.then(|| Named::commit("HEAD", head)))
    }

    fn required(&self, name: &str) -> Result<Named, Problem> {
        self.branch(name).ok_or_else(|| {
            let name = name.trim_start_matches("refs/heads/");
            missing(self.git, "default branch", &format!("origin/{name}"))
        })
    }

    /// What is not pushed is not deployed, so the local branch counts only if no remote has it.
    fn branch(&self, name: &str) -> Option<Named> {
        let name = name.trim_start_matches("refs/heads/");
        let local = self.get(&format!("refs/heads/{name}"));
        let is_pushed = |it: &&Ref| {
            let on_remote = it.name.strip_prefix("refs/remotes/").and_then(|it| it.split_once('/'));
            on_remote.is_some_and(|(_, branch)| branch == name)
        };
        let is_followed = |it: &&Ref| {
            it.name.starts_with("refs/remotes/origin/")
                || local.is_some_and(|local| local.upstream == it.name)
        };
        let (followed, others): (Vec<_>, Vec<_>) =
            self.refs.iter().filter(is_pushed).partition(is_followed);
        let refs =
            [followed, others, Vec::from_iter(local)].into_iter().find(|it| !it.is_empty())?;
        let label = match refs.as_slice() {
            [only] => only.name.strip_prefix("refs/remotes/").unwrap_or(name),
            _ => name,
        };
        Some(Named {
            name: name.to_owned(),
            label: label.to_owned(),
            commits: refs.iter().map(|it| it.commit.clone()).collect(),
            is_from_setting: false,
        })
    }

    fn get(&self, name: &str) -> Option<&Ref> {
        self.refs.iter().find(|it| it.name == name)
    }
}

/// A revision that this clone lacks, with the command that would bring it.
pub(super) fn missing(git: &Git, role: &str, revision: &str) -> Problem {
    let shallow = git.is_shallow().unwrap_or(false);
    let is_hash = revision.len() >= 7 && revision.chars().all(|c| c.is_ascii_hexdigit());
    let help = match (revision.contains(['~', '^']), shallow) {
        (true, true) => "This clone is shallow. Run `git fetch --deepen=50`, or `git fetch \
                         --unshallow`; with actions/checkout, set `fetch-depth: 0`."
            .to_owned(),
        (true, false) => "Check the spelling, and that the history goes back that far.".to_owned(),
        (false, _) if is_hash => format!("Fetch it: `git fetch origin {revision}`."),
        (false, _) => {
            let branch = revision.strip_prefix("origin/").unwrap_or(revision);
            let (local, remote) =
                (format!("origin/{branch}"), format!("refs/remotes/origin/{branch}"));
            if git.commit(&remote).is_ok_and(|commit| commit.is_some()) {
                format!("Did you mean `{local}`?")
            } else {
                let deepen = if shallow { " --unshallow" } else { "" };
                let refspec = format!("{branch}:{remote}");
                format!(
                    "Check the spelling, or fetch it as `{local}`: `git fetch{deepen} origin {}`.",
                    shell_word(&refspec)
                )
            }
        }
    };
    Problem::new(format!("the {role} `{revision}` is not in this clone")).help(help)
}

//! The files of this repository at a pin. In the action, what the clone lacks is fetched.

use super::file_tree::FileTree;
use super::listing;
use super::pin::{Pin, Refs, short_name};
use super::program::Git;
use crate::common::{Problem, shell_word};

const LIST_LOCAL: [&str; 2] =
    ["for-each-ref", "--format=%(objectname)%09%(refname)%0a%(*objectname)%09%(refname)^{}"];

/// The commit that a pin stands for, with its files.
pub struct Pinned {
    pub tree: FileTree,
    pub commit: String,
    /// The tag or branch that the pin was found to mean.
    pub name: Option<String>,
}

/// Resolves pins among the refs of a clone.
pub struct PinReader<'a> {
    git: &'a Git,
    refs: Result<Refs, Problem>,
}

impl<'a> PinReader<'a> {
    /// A CI job's clone has few refs or none, so there the server is asked.
    pub fn new(git: &'a Git) -> Self {
        let list = |args: &[&str]| Ok(Refs::parse(&String::from_utf8_lossy(&git.output(args)?)));
        let refs = match git.is_in_job() {
            true => list(&["ls-remote", "--heads", "--tags", "origin"]),
            false => list(&LIST_LOCAL),
        };
        Self { git, refs }
    }

    pub fn read(&self, pin: &Pin) -> Result<Pinned, Problem> {
        let cannot = |problem: &Problem| {
            Problem::new(format!("cannot get `{pin}`: {}", problem.message))
                .help("Give the token `contents: read`, or check out with `fetch-depth: 0`.")
        };
        let named = self.refs.as_ref().ok().and_then(|refs| refs.find(pin));
        let named = if !pin.is_full_commit() { named } else { None };
        let Some(wanted) = named.map(|(_, commit)| commit).or(pin.commit()) else {
            return Err(self.refs.as_ref().map_or_else(cannot, |_| self.missing(pin)));
        };
        let stored = || self.git.stored_commit(wanted).ok().flatten();
        if stored().is_none() && self.git.is_in_job() {
            self.fetch(named.map_or(wanted, |(name, _)| name)).map_err(|it| cannot(&it))?;
        }
        let commit = stored().ok_or_else(|| self.missing(pin))?;
        let tree = read_commit(self.git, &commit)?;
        Ok(Pinned { tree, commit, name: named.map(|(name, _)| short_name(name).to_owned()) })
    }

    /// Only objects: no ref is written.
    fn fetch(&self, wanted: &str) -> Result<(), Problem> {
        let mut args =
            vec!["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--refmap="];
        // A depth would turn a full clone shallow.
        args.extend(self.git.is_shallow()?.then_some("--depth=1"));
        self.git.output(&[&args[..], &["--", "origin", wanted]].concat()).map(drop)
    }

    fn missing(&self, pin: &Pin) -> Problem {
        if self.git.is_in_job() {
            return Problem::new(format!("the repository has no tag, branch or commit `{pin}`"))
                .help("Correct the revision, or push it.");
        }
        let refspec = format!("+refs/heads/{pin}:refs/remotes/origin/{pin}");
        let branch = format!("`git fetch origin {}`", shell_word(&refspec));
        let tags = "`git fetch --tags origin`";
        let command = match pin {
            _ if pin.is_full_commit() => format!("`git fetch origin {pin}`"),
            Pin::Branch(_) => branch,
            Pin::Name(_) => format!("{tags}, or for a branch {branch}"),
            Pin::Tag(_) | Pin::Range(_) | Pin::StrictRange(_) | Pin::Chart { .. } => {
                tags.to_owned()
            }
        };
        Problem::new(format!("its source is pinned to `{pin}`, which is not in the clone"))
            .help(format!("If it exists, get it with {command}."))
    }
}

pub fn read_commit(git: &Git, commit: &str) -> Result<FileTree, Problem> {
    listing::commit(git, commit)?.follow_links()
}

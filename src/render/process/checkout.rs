//! A whole copy of a checkout, for programs that write in it. Its links are still links.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use walkdir::WalkDir;

use super::workspace::Workspace;
use crate::common::{Problem, RepoPath};
use crate::render::failure::Failure;

/// The kernel's own limit on links in one path.
const MAX_HOPS: usize = 40;

/// A copy of the whole repository, in which the plugin runs Argo CD's commands.
pub struct Checkout {
    workspace: Workspace,
    time_limit: Duration,
}

impl Checkout {
    /// Copies all but `.git`. As in Argo CD, one link that leads out is enough for a refusal.
    pub fn copy_of(root: &Path, time_limit: Duration) -> Result<Self, Failure> {
        let checkout = Self { workspace: Workspace::new()?, time_limit };
        let copy = checkout.path(&RepoPath::default());
        for entry in WalkDir::new(root).into_iter().filter_entry(|it| it.file_name() != ".git") {
            let entry = entry.map_err(io::Error::from)?;
            let relative = entry.path().strip_prefix(root).map_err(io::Error::other)?;
            let (kind, to) = (entry.file_type(), copy.join(relative));
            if kind.is_dir() {
                fs::create_dir_all(to)?;
            } else if kind.is_file() {
                fs::copy(entry.path(), to)?;
            } else if kind.is_symlink() {
                if !stays_within(root, relative) {
                    let link = relative.display();
                    let problem = format!("the link `{link}` leads out of the repository");
                    return Err(Problem::new(problem).help("Point it at a file inside.").into());
                }
                link(&fs::read_link(entry.path())?, &to)?;
            }
        }
        Ok(checkout)
    }

    pub fn path(&self, path: &RepoPath) -> PathBuf {
        self.workspace.path("repo").join(path.as_str())
    }

    /// Whether a program that runs in `folder` finds `reference` inside the copy, if at all.
    pub fn contains(&self, folder: &RepoPath, reference: &str) -> bool {
        let root = self.path(&RepoPath::default());
        folder.join(reference).is_some()
            && stays_within(&root, &Path::new(folder.as_str()).join(reference))
    }

    /// Writes a file outside the copy, where no chart can read it.
    pub fn write_beside(&self, name: &str, content: &[u8]) -> Result<PathBuf, Failure> {
        self.workspace.write(name, content)
    }

    /// A command that runs in `folder`, and may download. Helm starts with no repositories.
    pub fn command(&self, program: &Path, folder: &RepoPath) -> Command {
        let mut command = self.workspace.networked_command(program);
        command.current_dir(self.path(folder));
        command.env("KUBECONFIG", self.workspace.path("nothing"));
        for name in ["HELM_CACHE_HOME", "HELM_REPOSITORY_CACHE", "HELM_REPOSITORY_CONFIG"] {
            command.env(name, self.workspace.path(name));
        }
        command
    }

    pub fn run(&self, command: Command) -> Result<String, Failure> {
        self.workspace.run(command, self.time_limit)
    }
}

/// Follows `path` as the kernel does. It need not exist, since a program may write to it.
fn stays_within(root: &Path, path: &Path) -> bool {
    let (mut reached, mut rest, mut hops) = (PathBuf::new(), path.to_owned(), 0);
    // Links in a circle lead nowhere.
    while hops <= MAX_HOPS {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { break };
        let mut following = parts.as_path().to_owned();
        match part {
            Component::CurDir => {}
            Component::ParentDir if reached.pop() => {}
            Component::Normal(name) => match fs::read_link(root.join(&reached).join(name)) {
                Ok(target) => (following, hops) = (target.join(following), hops + 1),
                Err(_) => reached.push(name),
            },
            _ => return false,
        }
        rest = following;
    }
    true
}

#[cfg(unix)]
fn link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
fn link(_target: &Path, _link: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

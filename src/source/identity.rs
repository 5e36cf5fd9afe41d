//! How deployers name this repository: its addresses, and the branch that gets deployed.

use super::base::{ci_branch, origin_head};
use super::git::Git;

#[derive(Default)]
pub struct Identity {
    remotes: Vec<String>,
    branches: Vec<String>,
}

impl Identity {
    /// `named` holds the default branch from the settings, and the base.
    pub(super) fn of(git: Git, named: &[String]) -> Self {
        let urls = git
            .answer(&["config", "--get-regexp", r"^remote\..*\.url$"])
            .ok()
            .flatten()
            .unwrap_or_default();
        let remotes = urls
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(_, url)| normalized(url))
            .collect();
        let named = named.iter().map(|it| it.strip_prefix("origin/").unwrap_or(it).to_owned());
        Self { remotes, branches: named.chain(ci_branch()).chain(origin_head(git)).collect() }
    }

    /// `None` when there is no remote to tell by.
    pub fn has_remote(&self, url: &str) -> Option<bool> {
        (!self.remotes.is_empty()).then(|| self.remotes.contains(&normalized(url)))
    }

    pub fn is_deployed_branch(&self, revision: &str) -> bool {
        let name = revision.strip_prefix("refs/heads/").unwrap_or(revision);
        ["", "HEAD", "main", "master"].contains(&name) || self.branches.iter().any(|it| it == name)
    }
}

/// Host and path, so that the HTTPS and SSH forms of an address are equal.
fn normalized(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').unwrap_or(("", &url)),
    };
    let host = host.rsplit('@').next().unwrap_or(host).split(':').next().unwrap_or_default();
    format!(
        "{}/{}",
        host.trim_start_matches("ssh."),
        path.trim_matches('/').trim_end_matches(".git")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_equal_across_protocols() {
        for url in [
            "https://token@Example.com/a/b/",
            "git@example.com:a/b.git",
            "ssh://git@example.com:22/a/b",
        ] {
            assert_eq!(normalized(url), "example.com/a/b");
        }
    }
}

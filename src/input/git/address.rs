//! The address of a repository, however it is spelled.

use percent_encoding::percent_decode_str;

/// What hosts put before their name for one protocol.
const HOST_PREFIXES: [&str; 4] = ["www.", "ssh.", "altssh.", "vs-ssh."];
const AZURE: &str = "dev.azure.com";

/// A host and a path, in lower case, with no protocol, login, port or `.git`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    /// Empty for a folder on this machine.
    host: String,
    path: Vec<String>,
}

impl Address {
    pub fn of(url: &str) -> Self {
        let url = percent_decode_str(url.trim()).decode_utf8_lossy().to_lowercase();
        let rest = url.split_once("://").map_or(&*url, |(_, rest)| rest);
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let server = authority.rsplit('@').next().unwrap_or(authority);
        // A colon is followed by a port or, as scp has it, by the start of the path.
        let may_have_port = url.contains("://") || path.contains('/');
        let (host, start) = match server.rsplit_once(':') {
            Some((host, port)) if may_have_port && port.parse::<u16>().is_ok() => (host, ""),
            Some(parts) => parts,
            None => (server, ""),
        };
        let host = HOST_PREFIXES.iter().find_map(|it| host.strip_prefix(it)).unwrap_or(host);
        let path = format!("{start}/{path}");
        let path = path.trim_end_matches('/').trim_end_matches(".git");
        let parts: Vec<&str> = path.split('/').filter(|it| !it.is_empty()).collect();
        let (host, parts) = as_over_ssh(host.trim_start_matches('.'), &parts);
        Self { host: host.to_owned(), path: parts.into_iter().map(str::to_owned).collect() }
    }

    /// The repository's own name, which a fork or a mirror keeps.
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The user, organisation or group that it belongs to.
    pub fn owner(&self) -> Option<&str> {
        self.path.first().map(String::as_str)
    }

    pub fn is_local(&self) -> bool {
        self.host.is_empty()
    }

    /// Whether both are one repository. An alias from an SSH configuration, such as `work` or
    /// `github.com-work`, may stand for any host.
    pub fn is(&self, other: &Self) -> bool {
        self.path == other.path
            && (self.host == other.host || self.has_alias() || other.has_alias())
    }

    /// A real host ends in a top-level domain or, if it is an IP address, in a number.
    fn has_alias(&self) -> bool {
        let is_real = self.host.rsplit_once('.').is_some_and(|(_, end)| !end.contains(['-', '_']));
        !is_real && !self.is_local()
    }
}

/// Azure DevOps and Bitbucket Data Center give a repository another path for each protocol.
fn as_over_ssh<'a>(host: &'a str, parts: &[&'a str]) -> (&'a str, Vec<&'a str>) {
    let mut parts = parts.to_vec();
    let mut host = host;
    if let Some(organization) = host.strip_suffix("visualstudio.com") {
        parts.retain(|it| *it != "defaultcollection");
        parts.splice(..0, organization.strip_suffix('.'));
        host = AZURE;
    }
    let parts = match *parts.as_slice() {
        ["v3", organization, project, name] | [organization, project, "_git", name] => {
            vec![organization, project, name]
        }
        [organization, "_git", name] => vec![organization, name, name],
        ["scm", project, name] => vec![project, name],
        _ => parts,
    };
    (host, parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The spellings of one repository on each line.
    const REPOSITORIES: [&str; 10] = [
        "https://token@Example.com/A/b/ git@example.com:a/b.git ssh://git@example.com:2222/a/b \
         git@example.com/a/b example.com:a/b git@example.com:22/a/b ssh://git@example.com:a/b \
         https://me:secret@www.example.com:8443/a/b.git/ ssh://git@ssh.example.com:443/a/b \
         git+ssh://git@altssh.example.com/a/b example.com/a/b git@example.com:/a/b",
        "https://example.org/a/b",
        "https://example.com/42/b git@example.com:42/b",
        "https://example.com/c/d git@work:c/d.git git@example.com-work:c/d work:c/d",
        "https://example.com/other/b",
        "https://example.com/a/b/c",
        "https://org@dev.azure.com/org/My%20Shop/_git/b git@ssh.dev.azure.com:v3/org/My%20Shop/b \
         https://org.visualstudio.com/DefaultCollection/My%20Shop/_git/b \
         org@vs-ssh.visualstudio.com:v3/org/My%20Shop/b git@azure:v3/org/My%20Shop/b",
        "https://dev.azure.com/org/_git/b git@ssh.dev.azure.com:v3/org/b/b",
        "https://example.com/scm/ops/b.git ssh://git@example.com:7999/OPS/b.git",
        "/a/b file:///a/b.git",
    ];

    #[test]
    fn spellings_are_equal_exactly_if_they_name_one_repository() {
        let numbered =
            |(line, urls): (usize, &'static str)| urls.split(' ').map(move |it| (line, it));
        let all: Vec<_> = REPOSITORIES.into_iter().enumerate().flat_map(numbered).collect();
        for (line, url) in &all {
            for (other_line, other) in &all {
                let is_same = Address::of(url).is(&Address::of(other));
                assert_eq!(is_same, line == other_line, "{url} and {other}");
            }
        }
    }
}

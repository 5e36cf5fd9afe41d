//! Running the programs that download, with the user's logins or with none.

use std::env;
use std::path::Path;
use std::process::Command;

use super::programs::Programs;
use super::workspace::Workspace;
use crate::render::failure::Failure;

/// What a download with no logins keeps of the environment: the way to the server, and whom to
/// trust. Proxies are named in either case.
const NETWORK_VARIABLES: [&str; 10] = [
    "PATH",
    "SYSTEMROOT",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
];
/// With no login at all in this file, Helm would look in the system's keychain.
const REGISTRY_CONFIG: (&str, &str) = ("home/config.json", r#"{"auths": {"none.invalid": {}}}"#);

/// Which logins a download may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Logins {
    /// Whatever Helm and git find.
    Own,
    None,
}

/// One try at a download, in a temporary folder.
pub struct Fetcher<'a> {
    pub programs: &'a Programs,
    pub workspace: Workspace,
    pub logins: Logins,
}

impl<'a> Fetcher<'a> {
    pub fn new(programs: &'a Programs, logins: Logins) -> Result<Self, Failure> {
        let workspace = Workspace::new()?;
        workspace.write(REGISTRY_CONFIG.0, REGISTRY_CONFIG.1.as_bytes())?;
        Ok(Self { programs, workspace, logins })
    }

    pub fn command(&self, program: &Path) -> Command {
        let (mut command, protocols) = match self.logins {
            Logins::Own => (self.workspace.networked_command(program), "https:http:ssh"),
            // SSH always logs in.
            Logins::None => (self.without_logins(program), "https:http"),
        };
        // Never `file` or `ext`, which read this machine or run a program.
        command.env("GIT_ALLOW_PROTOCOL", protocols);
        command.envs(self.programs.certificates.for_git());
        command
    }

    /// Its standard output.
    pub fn run(&self, command: Command) -> Result<String, Failure> {
        self.workspace.download(command, self.programs.time_limit)
    }

    pub fn git(&self, arguments: &[&str]) -> Result<String, Failure> {
        let mut command = self.command(Path::new("git"));
        command.args(arguments);
        self.run(command)
    }

    /// An empty home has no `.netrc`, and no settings of git, Helm or Docker.
    fn without_logins(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        let kept = env::vars_os().filter(|(name, _)| {
            NETWORK_VARIABLES.iter().any(|known| name.eq_ignore_ascii_case(known))
        });
        let home = self.workspace.path("home");
        command.current_dir(self.workspace.path("")).env_clear().envs(kept);
        for name in ["HOME", "USERPROFILE", "APPDATA", "DOCKER_CONFIG", "TMPDIR", "TMP"] {
            command.env(name, &home);
        }
        command.env("HELM_REGISTRY_CONFIG", self.workspace.path(REGISTRY_CONFIG.0));
        command.env("GIT_CEILING_DIRECTORIES", env::temp_dir()).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_TERMINAL_PROMPT", "0");
        command
    }
}

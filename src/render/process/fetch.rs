//! Downloads, from the cache or by running a program, with the user's logins or with none.

use std::env;
use std::path::Path;
use std::process::Command;

use super::toolchain::Toolchain;
use super::workspace::Workspace;
use crate::common::redact;
use crate::render::cache::{DownloadCache, Downloaded, Files, Logins, Obtained, digest, unpack};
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

/// One try at a download, in a temporary folder.
pub struct Fetcher<'a> {
    pub toolchain: &'a Toolchain,
    pub workspace: Workspace,
    pub logins: Logins,
}

impl<'a> Fetcher<'a> {
    pub fn new(toolchain: &'a Toolchain, logins: Logins) -> Result<Self, Failure> {
        let workspace = Workspace::new()?;
        workspace.write(REGISTRY_CONFIG.0, REGISTRY_CONFIG.1.as_bytes())?;
        Ok(Self { toolchain, workspace, logins })
    }

    pub fn command(&self, program: &Path) -> Command {
        let (mut command, protocols) = match self.logins {
            Logins::Own => (self.workspace.networked_command(program), "https:http:ssh"),
            // SSH always logs in.
            Logins::None => (self.without_logins(program), "https:http"),
        };
        // Never `file` or `ext`, which read this machine or run a program.
        command.env("GIT_ALLOW_PROTOCOL", protocols);
        command.envs(self.toolchain.certificates.for_git());
        command
    }

    /// Its standard output.
    pub fn run(&self, command: Command) -> Result<String, Failure> {
        self.workspace.download(command, self.toolchain.time_limit)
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

/// A chart, a base or a repository that can be downloaded.
pub trait Fetchable {
    /// Its address as the repository names it, whichever mirror serves it, and its version.
    fn key(&self) -> String;

    /// Whether it never changes, and so is downloaded only once.
    fn is_fixed(&self, fetcher: &Fetcher<'_>) -> bool;

    fn download(&self, fetcher: &Fetcher<'_>) -> Result<Files, Failure>;
}

impl Toolchain {
    /// All its files, or `None` if they are neither in the cache nor may be fetched.
    pub fn fetch(&self, wanted: &impl Fetchable) -> Result<Option<Files>, Failure> {
        let key = wanted.key();
        let obtained = self.downloads.once(&key, || {
            if let Some(kept) = self.kept(&key) {
                return Ok(Some(kept.into()));
            }
            let downloaded = self.download(wanted)?;
            downloaded.iter().for_each(|it| self.downloads.keep(&key, it));
            Ok(downloaded)
        });
        Ok(obtained?.map(|it| it.files.clone()))
    }

    /// Passes the cache by, and leaves it to the caller what to keep.
    pub fn fetch_anew(&self, wanted: &impl Fetchable) -> Obtained {
        self.downloads.once(&wanted.key(), || self.download(wanted))
    }

    /// What an earlier run kept, unless it can move and this run may fetch it.
    pub fn kept(&self, key: &str) -> Option<Downloaded> {
        let DownloadCache { own, public, .. } = &self.downloads;
        let entry = own.iter().chain(public).find_map(|it| it.read(&digest(key.as_bytes())))?;
        unpack(&entry).filter(|it| it.is_fixed || !self.may_fetch)
    }

    /// Logins come from too many places to tell whether one was sent. Only a download that
    /// succeeds without any is known to be public.
    fn download(&self, wanted: &impl Fetchable) -> Obtained {
        if !self.may_fetch {
            return Ok(None);
        }
        let has_login_in_address =
            !redact::secrets_in(&wanted.key()).is_empty() || self.mirrors.may_hold_logins();
        if self.downloads.public.is_some() && !has_login_in_address {
            let fetcher = Fetcher::new(self, Logins::None)?;
            if wanted.is_fixed(&fetcher)
                && let Ok(files) = wanted.download(&fetcher)
            {
                return Ok(Some(Downloaded { files, is_fixed: true, logins: Logins::None }.into()));
            }
        }
        let fetcher = Fetcher::new(self, Logins::Own)?;
        let files = wanted.download(&fetcher).map_err(|mut failure| {
            // A program may quote a token without the address that shows it to be one.
            let (key, said) = (wanted.key(), self.mirrors.left_out_of(&failure.problem.message));
            let secrets = redact::secrets_in(&key).into_iter().filter_map(|it| key.get(it));
            failure.problem.message =
                secrets.fold(said, |said, it| said.replace(it, redact::HIDDEN));
            failure
        })?;
        let is_fixed = wanted.is_fixed(&fetcher);
        Ok(Some(Downloaded { files, is_fixed, logins: Logins::Own }.into()))
    }
}

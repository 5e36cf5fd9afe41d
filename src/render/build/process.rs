//! Finding and running the renderers, with a limit on time and output.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Once, OnceLock};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use wait_timeout::ChildExt;

use super::fetch::Files;
use super::{Failure, FailureKind};
use crate::problem::Problem;
use crate::render::tree::Memo;

const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const MAX_MESSAGE_CHARACTERS: usize = 1500;
const POLL: Duration = Duration::from_millis(50);
/// What version managers need to find the real program behind a shim.
const KEPT_VARIABLES: [&str; 7] =
    ["PATH", "HOME", "SYSTEMROOT", "USERPROFILE", "ASDF_", "MISE_", "AQUA_"];
const INTERRUPTED_STATUS: i32 = 130;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static WORKSPACES: AtomicUsize = AtomicUsize::new(0);

/// Which programs to run, and how. Never set by a file of the repository.
pub struct Programs {
    pub helm: Option<PathBuf>,
    pub kustomize: Option<PathBuf>,
    pub time_limit: Duration,
    pub may_fetch: bool,
    pub(super) skips_schemas: OnceLock<bool>,
    /// Downloads and their failures, so that a range is one version on both sides.
    pub(super) downloads: Memo<String, Result<Files, Failure>>,
}

impl Programs {
    pub fn new(
        helm: Option<PathBuf>,
        kustomize: Option<PathBuf>,
        time_limit: Duration,
        may_fetch: bool,
    ) -> Self {
        let (skips_schemas, downloads) = Default::default();
        Self { helm, kustomize, time_limit, may_fetch, skips_schemas, downloads }
    }

    pub fn helm(&self) -> Result<PathBuf, Failure> {
        find(self.helm.as_deref().unwrap_or(Path::new("helm")))
            .ok_or_else(|| missing("helm", "Helm 3 or 4"))
    }

    /// The program and its first argument.
    pub fn kustomize(&self) -> Result<(PathBuf, &'static str), Failure> {
        let found = match &self.kustomize {
            Some(chosen) => find(chosen),
            None => find(Path::new("kustomize")).or_else(|| find(Path::new("kubectl"))),
        };
        let program = found.ok_or_else(|| missing("kustomize", "kustomize or kubectl"))?;
        let is_kubectl = program.file_stem().is_some_and(|it| it == "kubectl");
        Ok((program, if is_kubectl { "kustomize" } else { "build" }))
    }
}

/// A relative entry of PATH could lead into the repository, so none is used.
fn find(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return std::path::absolute(program).ok().filter(|it| it.is_file());
    }
    let name = format!("{}{}", program.display(), env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH")?;
    env::split_paths(&path)
        .filter(|it| it.is_absolute())
        .map(|it| it.join(&name))
        .find(|it| it.is_file())
}

fn missing(flag: &str, what: &str) -> Failure {
    let help =
        format!("Install {what}, or name it with `--{flag}` or VCTLINT_{}.", flag.to_uppercase());
    Failure {
        kind: FailureKind::Environment,
        problem: Problem::new(format!("`{flag}` was not found")).help(help),
    }
}

/// A temporary folder for one render. It is removed on drop, also after Ctrl-C.
pub struct Workspace {
    folder: TempDir,
    _count: Counted,
}

struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        if WORKSPACES.fetch_sub(1, Ordering::SeqCst) == 1 && IS_INTERRUPTED.load(Ordering::SeqCst) {
            std::process::exit(INTERRUPTED_STATUS);
        }
    }
}

impl Workspace {
    pub fn new() -> Result<Self, Failure> {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| {
            // With no handler an interrupt still ends the program, only less tidily.
            let _ = ctrlc::set_handler(|| {
                IS_INTERRUPTED.store(true, Ordering::SeqCst);
                if WORKSPACES.load(Ordering::SeqCst) == 0 {
                    std::process::exit(INTERRUPTED_STATUS);
                }
            });
        });
        WORKSPACES.fetch_add(1, Ordering::SeqCst);
        let count = Counted;
        check_interrupt()?;
        Ok(Self { folder: tempfile::Builder::new().prefix("vctlint-").tempdir()?, _count: count })
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: &[u8]) -> Result<PathBuf, Failure> {
        let file = self.path(relative);
        fs::create_dir_all(file.parent().unwrap_or(self.folder.path()))?;
        fs::write(&file, content)?;
        Ok(file)
    }

    /// A command that sees no credentials, cluster or plugins.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = self.networked_command(program);
        let is_kept = |name: &std::ffi::OsStr| {
            name.to_str().is_some_and(|name| KEPT_VARIABLES.iter().any(|it| name.starts_with(it)))
        };
        for (name, _) in env::vars_os().filter(|(name, _)| !is_kept(name) && name != "TMPDIR") {
            command.env_remove(name);
        }
        for name in
            ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "HELM_PLUGINS", "KUBECONFIG"]
        {
            command.env(name, self.path("nothing"));
        }
        command
    }

    /// A command with the user's proxies and registry logins, for `--fetch`.
    pub fn networked_command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("TMPDIR", self.folder.path());
        command.env("HELM_PLUGINS", self.path("nothing")).env("GIT_TERMINAL_PROMPT", "0");
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command
    }

    /// The standard output of a run that succeeds.
    pub fn run(&self, mut command: Command, time_limit: Duration) -> Result<String, Failure> {
        let (stdout, stderr) = (self.path("stdout"), self.path("stderr"));
        command.stdin(Stdio::null()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let program =
            Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
        let stopped = |reason: String, help: &str| Failure {
            kind: FailureKind::Environment,
            problem: Problem::new(format!("`{program}` {reason}")).help(help),
        };
        let mut running = Running(command.spawn().map_err(|error| {
            stopped(format!("cannot be started: {error}"), "Check the installation.")
        })?);
        let start = Instant::now();
        let status = loop {
            let status = running.0.wait_timeout(POLL)?;
            check_interrupt()?;
            if stdout.metadata()?.len() + stderr.metadata()?.len() > MAX_OUTPUT_BYTES {
                return Err(stopped(
                    format!("printed more than {} MiB", MAX_OUTPUT_BYTES >> 20),
                    "Look for a loop in a template.",
                ));
            }
            match status {
                Some(status) => break status,
                None if start.elapsed() > time_limit => {
                    return Err(stopped(
                        format!("did not finish in {} s", time_limit.as_secs()),
                        "Raise `--render-timeout` if it needs longer.",
                    ));
                }
                None => {}
            }
        };
        let read = |file| fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        match status.code() {
            Some(0) => Ok(read(&stdout)?),
            Some(_) => Err(Problem::new(self.tidy(&read(&stderr)?))
                .help(format!("That is the message of `{program}`."))
                .into()),
            None => Err(stopped(format!("was ended by {status}"), "Check the machine's memory.")),
        }
    }

    /// A renderer's message with no warnings and no temporary paths.
    fn tidy(&self, message: &str) -> String {
        let is_noise = |line: &&str| {
            ["# Warning", "WARNING", "Use --debug", "level=WARN"]
                .iter()
                .any(|it| line.starts_with(it))
        };
        let lines: Vec<&str> = message
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !is_noise(line))
            .collect();
        let mut text = lines.join(" ");
        for folder in
            [self.folder.path().canonicalize().unwrap_or_default(), self.folder.path().to_owned()]
        {
            for prefix in ["/repo/", "/repo", "/"].map(|it| format!("{}{it}", folder.display())) {
                text = if folder.is_absolute() { text.replace(&prefix, "") } else { text };
            }
        }
        text.trim_start_matches("Error: ").chars().take(MAX_MESSAGE_CHARACTERS).collect()
    }
}

fn check_interrupt() -> Result<(), Failure> {
    if IS_INTERRUPTED.load(Ordering::SeqCst) {
        return Err(Failure {
            kind: FailureKind::Environment,
            problem: Problem::new("interrupted"),
        });
    }
    Ok(())
}

/// A child that does not outlive its render, and neither do the programs that it starts.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            #[cfg(unix)]
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&self.0),
                rustix::process::Signal::KILL,
            );
            // These fail only if it has ended meanwhile.
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}

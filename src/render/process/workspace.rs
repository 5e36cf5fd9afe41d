//! Running the renderers, with a limit on time and output.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{LazyLock, Once};
use std::time::{Duration, Instant};
use std::{env, fs};

use backon::{BlockingRetryable, ConstantBuilder};
use tempfile::TempDir;
use wait_timeout::ChildExt;

use super::fault::Fault;
use super::message;
use crate::common::{Memo, Problem};
use crate::render::failure::Failure;

const MAX_OUTPUT_BYTES: u64 = 64 << 20;

const POLL: Duration = Duration::from_millis(50);
/// What version managers need to find the real program behind a shim.
const KEPT_VARIABLES: [&str; 7] =
    ["PATH", "HOME", "SYSTEMROOT", "USERPROFILE", "ASDF_", "MISE_", "AQUA_"];
const INTERRUPTED_STATUS: i32 = 130;
const NOT_STARTED: i32 = 126;
const HELP: &str = "--help";

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// For each program, whether it runs at all.
static STARTS: LazyLock<Memo<OsString, bool>> = LazyLock::new(Memo::default);
static WORKSPACES: AtomicUsize = AtomicUsize::new(0);

/// A temporary folder for one render, for its owner alone. It is removed on drop, also after
/// Ctrl-C.
pub struct Workspace {
    folder: TempDir,
    _count: Counted,
}

struct Counted;

/// A program that has run to its end.
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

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
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        Ok(Self { folder: builder.prefix("vctlint-").tempdir()?, _count: count })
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
        // A short Go program spends a third of its time collecting garbage. The soft limit keeps a
        // large render from paying for that in memory.
        command.env("GOGC", "400").env("GOMEMLIMIT", "256MiB");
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

    /// Runs a program within the limits, however it ends.
    pub fn finish(&self, command: &mut Command, time_limit: Duration) -> Result<Finished, Failure> {
        // Not into files: on a full disk, a renderer may lose output and still succeed.
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let program = name_of(command);
        let stopped = |reason: String, help: &str| stopped(&program, &reason, help);
        let mut running = Running(start(command).map_err(|error| {
            stopped(format!("cannot be started: {error}"), "Check the installation.")
        })?);
        let (stdout, stderr) = (drain(running.0.stdout.take()), drain(running.0.stderr.take()));
        let (start, mut outputs) = (Instant::now(), [None, None]);
        let status = loop {
            for (output, receiver) in
                outputs.iter_mut().zip([&stdout, &stderr]).filter(|it| it.0.is_none())
            {
                *output = receiver.recv_timeout(POLL).ok().transpose()?;
            }
            check_interrupt()?;
            if outputs.iter().flatten().any(|it| it.len() as u64 > MAX_OUTPUT_BYTES) {
                let reason = format!("printed more than {} MiB", MAX_OUTPUT_BYTES >> 20);
                return Err(stopped(reason, "Look for a loop in a template."));
            }
            if outputs.iter().all(Option::is_some)
                && let Some(status) = running.0.wait_timeout(POLL)?
            {
                break status;
            }
            if start.elapsed() > time_limit {
                let reason = format!("did not finish in {} s", time_limit.as_secs());
                return Err(stopped(reason, "Raise `--render-timeout` if it needs longer."));
            }
        };
        let [stdout, stderr] =
            outputs.map(|it| String::from_utf8_lossy(&it.unwrap_or_default()).into_owned());
        Ok(Finished { status, stdout, stderr })
    }

    /// The standard output of a download. A server that does not answer is no fault of the machine.
    pub fn download(&self, mut command: Command, time_limit: Duration) -> Result<String, Failure> {
        let finished = self.finish(&mut command, time_limit).map_err(Failure::remote)?;
        self.output(&command, finished, time_limit)
    }

    /// The standard output of a run that succeeds.
    pub fn run(&self, mut command: Command, time_limit: Duration) -> Result<String, Failure> {
        let finished = self.finish(&mut command, time_limit)?;
        self.output(&command, finished, time_limit)
    }

    fn output(
        &self,
        command: &Command,
        finished: Finished,
        time_limit: Duration,
    ) -> Result<String, Failure> {
        let (Finished { status, stdout, stderr }, program) = (finished, name_of(command));
        let stopped = |reason: String, help: &str| stopped(&program, &reason, help);
        let fault = Fault::of(&stderr);
        match status.code() {
            Some(0) => {
                STARTS.get(&command.get_program().to_owned(), || true);
                Ok(stdout)
            }
            Some(_) if fault == Fault::Machine => Err(stopped(
                format!("failed: {}", self.tidy(&stderr)),
                "Check the machine's memory and TMPDIR.",
            )),
            Some(_) if fault == Fault::Helm => Err(stopped(
                format!("cannot run Helm: {}", self.tidy(&stderr)),
                "Check Helm's installation, and that this Kustomize supports its version.",
            )),
            // A shell or a version manager's shim ends so if it cannot start the program, or loses
            // it.
            Some(code) if code >= NOT_STARTED || !self.starts(command, time_limit) => Err(stopped(
                format!("cannot be run (exit status {code}): {}", self.tidy(&stderr)),
                "Check the installation. A version manager must have a version set outside \
                     the repository.",
            )),
            Some(_) => {
                let help = format!("That is the message of `{program}`.");
                let is_repeatable = fault == Fault::Input;
                Err(Failure { is_repeatable, ..Problem::new(self.tidy(&stderr)).help(help).into() })
            }
            None => Err(stopped(format!("was ended by {status}"), "Check the machine's memory.")),
        }
    }

    /// Whether the program of a failed command runs at all. Some shims fail with exit status 1.
    fn starts(&self, failed: &Command, time_limit: Duration) -> bool {
        let program = failed.get_program();
        !failed.get_args().eq([HELP])
            && STARTS.get(&program.to_owned(), || {
                let mut command = self.command(Path::new(program));
                command.arg(HELP);
                self.run(command, time_limit).is_ok()
            })
    }

    /// A program's message, fit to be shown.
    pub fn tidy(&self, text: &str) -> String {
        message::tidy(text, self.folder.path())
    }
}

fn name_of(command: &Command) -> String {
    Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string()
}

fn stopped(program: &str, reason: &str, help: &str) -> Failure {
    Failure::environment(Problem::new(format!("`{program}` {reason}")).help(help))
}

/// A script that was just written is busy while a child that another thread starts has it open.
fn start(command: &mut Command) -> io::Result<Child> {
    (|| command.spawn())
        .retry(ConstantBuilder::default().with_delay(POLL).with_max_times(20))
        .when(|error| error.kind() == io::ErrorKind::ExecutableFileBusy)
        .call()
}

/// Reads a pipe to its end, or to just past the limit.
fn drain(pipe: Option<impl Read + Send + 'static>) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = pipe.map_or(Ok(0), |it| it.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes));
        // Nobody listens if the run was given up.
        let _ = sender.send(read.map(|_| bytes));
    });
    receiver
}

fn check_interrupt() -> Result<(), Failure> {
    if IS_INTERRUPTED.load(Ordering::SeqCst) {
        return Err(Failure::environment(Problem::new("interrupted")));
    }
    Ok(())
}

/// A child that does not outlive its render, and neither do the programs that it starts.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // These fail only if it has ended already. What it started may not have.
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::KILL,
        );
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

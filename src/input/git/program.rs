//! Running `git`. Only the real program is right about every kind of clone and index.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::sync::Arc;
use std::thread;

use itertools::Itertools;
use rayon::prelude::*;

use super::access::{self, Access, Login};
use super::cat_file::{self, Answer, read_answer};
use super::content::Unreadable;
use crate::common::Problem;

/// The hash that names a git object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GitObjectId(pub Arc<str>);

/// Git, run in one folder with the caller's environment.
#[derive(Clone)]
pub struct Git {
    folder: Arc<Path>,
    /// In a CI job.
    access: Option<Arc<Access>>,
    /// Whether it is a bare repository of our own, in which a hook's `GIT_*` variables are wrong.
    is_apart: bool,
}

const VERIFY: [&str; 4] = ["rev-parse", "--verify", "--quiet", "--end-of-options"];
const CAT_FILE: [&str; 2] = ["cat-file", "--batch"];
const NO_LAZY_FETCH: (&str, &str) = ("GIT_NO_LAZY_FETCH", "1");

type Content = Result<Vec<u8>, Unreadable>;

impl Git {
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.into(), access: None, is_apart: false }
    }

    /// In the starting folder: in a hook, `GIT_DIR` and `GIT_INDEX_FILE` mean something only there.
    pub fn here() -> Self {
        Self::at(Path::new("."))
    }

    pub fn apart(bare: &Path) -> Self {
        Self { is_apart: true, ..Self::at(bare) }
    }

    pub(super) fn is_in_job(&self) -> bool {
        self.access.is_some()
    }

    pub fn with_access(self, access: Access) -> Self {
        Self { access: Some(Arc::new(access)), ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn command(&self, args: &[&str], login: Option<&Login>) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(&self.folder)
            .args(args)
            .env("GIT_OPTIONAL_LOCKS", "0")
            // Untranslated, so that an error can be told from a warning.
            .env("LANGUAGE", "C")
            .stdin(Stdio::null());
        // These would change what the pathspec `:/` means.
        command.env_remove("GIT_LITERAL_PATHSPECS").env_remove("GIT_GLOB_PATHSPECS");
        if self.is_apart {
            command.env("GIT_DIR", ".").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        }
        if let Some(access) = &self.access {
            let login = login.into_iter().flat_map(Login::settings);
            let settings: Vec<_> = access.settings.iter().cloned().chain(login).collect();
            access::configure(&mut command, &settings);
            command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
        }
        command
    }

    /// In a partial clone any command may need the remote. The clone's own credentials go first,
    /// as the login may be for another repository.
    fn run<T>(
        &self,
        args: &[&str],
        run: impl Fn(Command) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        run(self.command(args, None)).or_else(|problem| {
            let login = self.access.as_ref().and_then(|it| it.login.as_ref());
            let login = login.filter(|it| !self.has_header_for(it)).ok_or(problem)?;
            run(self.command(args, Some(login)))
        })
    }

    /// A server refuses a request with two logins, and its answer would hide the first error.
    fn has_header_for(&self, login: &Login) -> bool {
        let args = ["config", "--get-urlmatch", "http.extraheader", &login.url()];
        let header = self.command(&args, None).output();
        header.is_ok_and(|it| it.stdout.to_ascii_lowercase().starts_with(b"authorization:"))
    }

    pub fn output(&self, args: &[&str]) -> Result<Vec<u8>, Problem> {
        self.run(args, |mut command| checked(args, command.output().map_err(cannot_start)?))
    }

    /// The output of a command that reads `lines` from its standard input.
    pub fn output_for(&self, args: &[&str], lines: &[String]) -> Result<String, Problem> {
        self.run(args, |command| {
            let mut printed = Vec::new();
            let lines = lines.iter().map(String::as_str);
            let (read, output) = converse(command, lines, |mut it| it.read_to_end(&mut printed))?;
            checked(args, output)?;
            read.map_err(cannot_read)?;
            Ok(String::from_utf8_lossy(&printed).into_owned())
        })
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool, Problem> {
        Ok(self.answer(&["merge-base", "--is-ancestor", older, newer])?.is_some())
    }

    /// What a query prints, or `None` if git answers no. A failure is not a no.
    pub fn answer(&self, args: &[&str]) -> Result<Option<String>, Problem> {
        self.run(args, |command| answer(args, command))
    }

    pub fn commit(&self, revision: &str) -> Result<Option<String>, Problem> {
        let found = self.answer(&[&VERIFY[..], &[&format!("{revision}^{{commit}}")]].concat())?;
        if found.is_none() && revision == "HEAD" {
            // Git says the same no to a damaged HEAD as to one that has no commit yet.
            match self.answer(&[&VERIFY[..], &["HEAD"]].concat())? {
                Some(name) => self.output(&["cat-file", "commit", &name])?,
                None => self.output(&["symbolic-ref", "HEAD"])?,
            };
        }
        Ok(found)
    }

    /// With no lazy fetch, and no login for one: it would bring the commit's whole history.
    pub(super) fn stored_commit(&self, revision: &str) -> Result<Option<String>, Problem> {
        let mut command = self.command(&VERIFY, None);
        command.arg(format!("{revision}^{{commit}}")).envs([NO_LAZY_FETCH]);
        answer(&VERIFY, command)
    }

    /// `None` for a submodule that is not checked out. A hook's variables would name the outer
    /// repository, so the folder's own is spelled out.
    pub fn submodule_head(&self) -> Result<Option<String>, Problem> {
        if !self.folder.join(".git").exists() {
            return Ok(None);
        }
        self.answer(&["--git-dir=.git", "rev-parse", "--verify", "--quiet", "HEAD"])
    }

    pub fn is_shallow(&self) -> Result<bool, Problem> {
        Ok(self.answer(&["rev-parse", "--is-shallow-repository"])?.as_deref() == Some("true"))
    }

    pub fn read_blobs(&self, names: &[&GitObjectId]) -> Result<Vec<Content>, Problem> {
        if names.is_empty() {
            return Ok(vec![]);
        }
        let mut contents = self.cat_file(names);
        let missing: Vec<&GitObjectId> = match &contents {
            Ok(found) => {
                names.iter().zip(found).filter(|it| it.1.is_none()).map(|it| *it.0).collect()
            }
            // Before 2.45, git fails at the first blob that it cannot fetch.
            Err(_) => names.to_vec(),
        };
        if !missing.is_empty()
            && let Some(remote) = self.promisor()?
        {
            self.fetch_promised(&remote, &missing)?;
            contents = self.cat_file(names);
        }
        contents?.into_iter().collect::<Option<_>>().ok_or_else(|| {
            Problem::new("git lacks the content of files that this check needs")
                .help("Run `git fsck`, or clone the repository again.")
        })
    }

    fn cat_file(&self, names: &[&GitObjectId]) -> Result<Vec<Answer>, Problem> {
        // For more blobs than this, a process that gets all names at once is faster.
        const MOST_ONE_BY_ONE: usize = 50;
        // Git unpacks on one core. For fewer blobs than this, another process does not pay.
        const FEWEST: usize = 1000;
        let (each, start) = (names.iter().map(|it| &*it.0), || self.cat_command(&CAT_FILE));
        // A repository of our own is soon removed. If this fails, the batch below has git's reason.
        if names.len() <= MOST_ONE_BY_ONE
            && !self.is_apart
            && let Ok(answers) = cat_file::read_each(&self.folder, each, start)
        {
            return Ok(answers);
        }
        let size = names.len().div_ceil(rayon::current_num_threads()).max(FEWEST);
        let batches = names.par_chunks(size).map(|batch| self.cat_batch(batch));
        Ok(batches.collect::<Result<Vec<_>, _>>()?.into_iter().concat())
    }

    fn cat_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(args, None);
        // Left alone, a partial clone would fetch once for each blob.
        command.envs([NO_LAZY_FETCH]);
        command
    }

    fn cat_batch(&self, names: &[&GitObjectId]) -> Result<Vec<Answer>, Problem> {
        let args = [&CAT_FILE[..], &["--buffer"]].concat();
        let command = self.cat_command(&args);
        let (contents, output) = converse(command, names.iter().map(|it| &*it.0), |stdout| {
            let mut stdout = BufReader::with_capacity(1 << 16, stdout);
            names.iter().map(|_| read_answer(&mut stdout)).collect::<io::Result<Vec<_>>>()
        })?;
        checked(&args, output)?;
        contents.map_err(cannot_read)
    }

    /// The remote of a partial clone.
    fn promisor(&self) -> Result<Option<String>, Problem> {
        let promisors = self.answer(&["config", "--get-regexp", r"^remote\..*\.promisor$"])?;
        let promisors = promisors.unwrap_or_default();
        let mut remotes = (promisors.lines())
            .filter_map(|line| line.strip_prefix("remote.")?.strip_suffix(".promisor true"));
        Ok(remotes.next().map(str::to_owned))
    }

    /// Fetches a partial clone's missing blobs in one request, the way git itself does.
    fn fetch_promised(&self, remote: &str, names: &[&GitObjectId]) -> Result<(), Problem> {
        let args = [
            "-c",
            "fetch.negotiationAlgorithm=noop",
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--recurse-submodules=no",
            "--filter=blob:none",
            "--stdin",
            "--",
            remote,
        ];
        let fetched = self.run(&args, |command| {
            let discard = |mut out| io::copy(&mut out, &mut io::sink());
            checked(&["fetch"], converse(command, names.iter().map(|it| &*it.0), discard)?.1)
        });
        fetched.map(drop).map_err(|problem| {
            problem.help("This is a partial clone: it needs its remote to read other revisions.")
        })
    }
}

/// Feeds `lines` to a command while `read` takes its output, so that neither pipe fills up.
fn converse<'a, T>(
    mut command: Command,
    lines: impl Iterator<Item = &'a str>,
    read: impl FnOnce(ChildStdout) -> io::Result<T>,
) -> Result<(io::Result<T>, Output), Problem> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child: Child = command.spawn().map_err(cannot_start)?;
    let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
    let request: String = lines.flat_map(|line| [line, "\n"]).collect();
    thread::scope(|scope| {
        // A failed write shows up as git's own exit status.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(request.as_bytes())));
        let waiting = scope.spawn(|| child.wait_with_output());
        let answer = stdout.ok_or_else(|| io::ErrorKind::BrokenPipe.into()).and_then(read);
        let output = waiting.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
        Ok((answer, output.map_err(cannot_start)?))
    })
}

/// Git says no with status 1, but some of its errors end that way too.
fn answer(args: &[&str], mut command: Command) -> Result<Option<String>, Problem> {
    let output = command.output().map_err(cannot_start)?;
    let mut complaints = output.stderr.split(|byte| *byte == b'\n');
    let has_error = complaints.any(|it| it.starts_with(b"error:") || it.starts_with(b"fatal:"));
    if output.status.code() == Some(1) && !has_error {
        return Ok(None);
    }
    let text = checked(args, output)?;
    Ok(Some(String::from_utf8_lossy(&text).trim_end_matches(['\r', '\n']).to_owned()))
}

fn checked(args: &[&str], output: Output) -> Result<Vec<u8>, Problem> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let command = args.iter().find(|it| !it.starts_with('-')).unwrap_or(&"");
    let said = stderr.split_whitespace().join(" ");
    let reason = if said.is_empty() { output.status.to_string() } else { said };
    Err(Problem::new(format!("`git {command}` failed: {reason}")))
}

fn cannot_read(error: io::Error) -> Problem {
    Problem::new(format!("cannot read from git: {error}"))
}

fn cannot_start(error: io::Error) -> Problem {
    Problem::new(format!("cannot run git: {error}"))
        .help("Install git, or compare two folders with `vctlint diff OLD NEW`.")
}

//! Running `git`. Only the real program is right about every kind of clone and index.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::sync::Arc;
use std::thread;

use super::blob::{MAX_FILE_BYTES, Unreadable};
use crate::common::Problem;

/// The hash that names a git object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GitObjectId(pub Arc<str>);

/// Git, run in one folder with the caller's environment.
#[derive(Clone)]
pub struct Git {
    folder: Arc<Path>,
}

type Content = Result<Vec<u8>, Unreadable>;

impl Git {
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.into() }
    }

    /// In the starting folder: in a hook, `GIT_DIR` and `GIT_INDEX_FILE` mean something only there.
    pub fn here() -> Self {
        Self::at(Path::new("."))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(&self.folder)
            .args(args)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .stdin(Stdio::null());
        // These would change what the pathspec `:/` means.
        command.env_remove("GIT_LITERAL_PATHSPECS").env_remove("GIT_GLOB_PATHSPECS");
        command
    }

    pub fn output(&self, args: &[&str]) -> Result<Vec<u8>, Problem> {
        checked(args, self.command(args).output().map_err(cannot_start)?)
    }

    pub fn output_with(&self, env: &[(&str, String)], args: &[&str]) -> Result<Vec<u8>, Problem> {
        checked(args, self.command(args).envs(env.iter().cloned()).output().map_err(cannot_start)?)
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool, Problem> {
        Ok(self.answer(&["merge-base", "--is-ancestor", older, newer])?.is_some())
    }

    /// What a query prints, or `None` if git answers no.
    pub fn answer(&self, args: &[&str]) -> Result<Option<String>, Problem> {
        let output = self.command(args).output().map_err(cannot_start)?;
        let text = String::from_utf8_lossy(&output.stdout);
        Ok(output.status.success().then(|| text.trim_end_matches(['\r', '\n']).to_owned()))
    }

    pub fn commit(&self, revision: &str) -> Result<Option<String>, Problem> {
        let commit = format!("{revision}^{{commit}}");
        self.answer(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit])
    }

    /// A hook's variables would name the outer repository, so the folder's own is spelled out.
    pub fn submodule_head(&self) -> Option<String> {
        self.answer(&["--git-dir=.git", "rev-parse", "--verify", "--quiet", "HEAD"]).ok()?
    }

    pub fn is_shallow(&self) -> Result<bool, Problem> {
        Ok(self.answer(&["rev-parse", "--is-shallow-repository"])?.as_deref() == Some("true"))
    }

    pub fn read_blobs(&self, names: &[&GitObjectId]) -> Result<Vec<Content>, Problem> {
        if names.is_empty() {
            return Ok(vec![]);
        }
        let mut contents = self.cat_file(names)?;
        if contents.iter().any(Option::is_none) {
            let missing = names.iter().zip(&contents).filter(|(_, content)| content.is_none());
            self.fetch_promised(&missing.map(|(name, _)| *name).collect::<Vec<_>>())?;
            contents = self.cat_file(names)?;
        }
        contents.into_iter().collect::<Option<_>>().ok_or_else(|| {
            Problem::new("git lacks the content of files that this check needs")
                .help("Run `git fsck`, or clone the repository again.")
        })
    }

    /// `None` for each blob that is not on this machine.
    fn cat_file(&self, names: &[&GitObjectId]) -> Result<Vec<Option<Content>>, Problem> {
        let args = ["cat-file", "--batch", "--buffer"];
        let mut command = self.command(&args);
        // Left alone, a partial clone would fetch once for each blob.
        command.env("GIT_NO_LAZY_FETCH", "1");
        let (contents, output) = converse(command, names, |stdout| {
            let mut stdout = BufReader::with_capacity(1 << 16, stdout);
            names.iter().map(|_| read_batch_entry(&mut stdout)).collect::<io::Result<Vec<_>>>()
        })?;
        checked(&args, output)?;
        contents.map_err(|error| Problem::new(format!("cannot read from git: {error}")))
    }

    /// Fetches a partial clone's missing blobs in one request, the way git itself does.
    fn fetch_promised(&self, names: &[&GitObjectId]) -> Result<(), Problem> {
        let promisors = self.answer(&["config", "--get-regexp", r"^remote\..*\.promisor$"])?;
        let promisors = promisors.unwrap_or_default();
        let mut remotes = (promisors.lines())
            .filter_map(|line| line.strip_prefix("remote.")?.strip_suffix(".promisor true"));
        let Some(remote) = remotes.next() else { return Ok(()) };
        let command = self.command(&[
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
        ]);
        let (_, output) = converse(command, names, |mut out| io::copy(&mut out, &mut io::sink()))?;
        checked(&["fetch"], output).map(drop).map_err(|problem| {
            problem.help("This is a partial clone: it needs its remote to read other revisions.")
        })
    }
}

/// Feeds `names` to a command while `read` takes its output, so that neither pipe fills up.
fn converse<T>(
    mut command: Command,
    names: &[&GitObjectId],
    read: impl FnOnce(ChildStdout) -> io::Result<T>,
) -> Result<(io::Result<T>, Output), Problem> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child: Child = command.spawn().map_err(cannot_start)?;
    let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
    let request: String = names.iter().flat_map(|name| [&name.0, "\n"]).collect();
    thread::scope(|scope| {
        // A failed write shows up as git's own exit status.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(request.as_bytes())));
        let waiting = scope.spawn(|| child.wait_with_output());
        let answer = stdout.ok_or_else(|| io::ErrorKind::BrokenPipe.into()).and_then(read);
        let output = waiting.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
        Ok((answer, output.map_err(cannot_start)?))
    })
}

fn read_batch_entry(stdout: &mut impl BufRead) -> io::Result<Option<Content>> {
    let mut header = String::new();
    stdout.read_line(&mut header)?;
    let last_word = header.split_whitespace().next_back().unwrap_or_default();
    if last_word == "missing" {
        return Ok(None);
    }
    let size: u64 = last_word.parse().map_err(|_| io::ErrorKind::UnexpectedEof)?;
    let content = if size > MAX_FILE_BYTES {
        io::copy(&mut stdout.take(size), &mut io::sink())?;
        Err(Unreadable::TooLarge)
    } else {
        let mut bytes = vec![0; size.try_into().map_err(io::Error::other)?];
        stdout.read_exact(&mut bytes)?;
        Ok(bytes)
    };
    stdout.read_exact(&mut [0])?;
    Ok(Some(content))
}

fn checked(args: &[&str], output: Output) -> Result<Vec<u8>, Problem> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let command = args.first().unwrap_or(&"");
    Err(Problem::new(format!("`git {command}` failed: {}", stderr.trim())))
}

fn cannot_start(error: io::Error) -> Problem {
    Problem::new(format!("cannot run git: {error}"))
        .help("Install git, or compare two folders with `vctlint diff OLD NEW`.")
}

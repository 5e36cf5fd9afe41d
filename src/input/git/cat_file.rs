//! The answers of `git cat-file --batch`, and a run of it that stays for further questions.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use parking_lot::Mutex;

use super::content::{MAX_FILE_BYTES, Unreadable};

/// `None` for a blob that is not on this machine.
pub type Answer = Option<Result<Vec<u8>, Unreadable>>;

/// By the folder that each runs in. Many files of a commit are read one at a time, and a process for
/// each would cost far more.
static OPEN: Mutex<BTreeMap<PathBuf, OpenCatFile>> = Mutex::new(BTreeMap::new());

/// Asks the process of `folder`, which is started with `command` if there is none.
pub fn read_each<'a>(
    folder: &Path,
    names: impl Iterator<Item = &'a str>,
    command: impl FnOnce() -> Command,
) -> io::Result<Vec<Answer>> {
    let mut all = OPEN.lock();
    let mut open = all.remove(folder).map_or_else(|| OpenCatFile::start(command()), Ok)?;
    let answers = names.map(|name| open.read(name)).collect::<io::Result<_>>()?;
    all.insert(folder.to_owned(), open);
    Ok(answers)
}

/// For the end of the program. In a sidecar's container, nothing else would reap these processes.
pub fn end_open_processes() {
    OPEN.lock().clear();
}

struct OpenCatFile {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl OpenCatFile {
    fn start(mut command: Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let stdout = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { child, stdout })
    }

    fn read(&mut self, name: &str) -> io::Result<Answer> {
        let stdin = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        stdin.write_all(format!("{name}\n").as_bytes())?;
        read_answer(&mut self.stdout)
    }
}

impl Drop for OpenCatFile {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn read_answer(stdout: &mut impl BufRead) -> io::Result<Answer> {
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

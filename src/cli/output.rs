//! What a command prints, and how it ends. All that vctlint writes leaves through here, where it
//! loses the logins in its addresses.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use super::args::CheckOptions;
use crate::common::{Problem, redacted};
use crate::report::formats::Report;

/// The exit status of a command.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Passed = 0,
    Findings = 1,
    CouldNotCheck = 2,
}

/// All that a command has to say, and its exit status.
#[derive(Default)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub status: Status,
    /// Whether `stdout` holds manifests to deploy, of which no byte may be lost or changed.
    pub must_be_whole: bool,
}

impl Output {
    pub fn of(stdout: String) -> Self {
        Self { stdout, ..Self::default() }
    }

    pub fn print(self) -> Result<Status, Problem> {
        let text = if self.must_be_whole { self.stdout } else { redacted(&self.stdout) };
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
        complain(&self.stderr);
        match written {
            Err(error) if self.must_be_whole || error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Problem::new(format!("cannot write the output: {error}")))
            }
            _ => Ok(self.status),
        }
    }
}

pub fn complain(text: &str) {
    // If standard error is gone too, the exit status is all that is left to say it with.
    let _ = io::stderr().write_all(redacted(text).as_bytes());
}

/// Adds to a file that a CI runner reads.
pub fn append(file: &Path, text: &str) -> io::Result<()> {
    OpenOptions::new().create(true).append(true).open(file)?.write_all(redacted(text).as_bytes())
}

/// The body of a request.
pub fn request_body(body: &serde_json::Value) -> String {
    redacted(&format!("{body:#}"))
}

/// Writes a second form of the report, beside the one that is printed.
pub fn write_report(file: &Path, text: &str) -> Result<(), Problem> {
    let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(file, redacted(text)))
        .map_err(|error| Problem::new(format!("cannot write `{}`: {error}", file.display())))
}

pub fn exit_status(report: &Report, options: &CheckOptions) -> Status {
    if report.is_incomplete() || (options.strict && !report.unchecked.is_empty()) {
        Status::CouldNotCheck
    } else if report.findings.reported.iter().any(|it| options.fail_on.is_reached_by(it.severity)) {
        Status::Findings
    } else {
        Status::Passed
    }
}

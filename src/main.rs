//! vctlint says what a change to Kubernetes manifests will do to storage. `check.rs` shows the way
//! through the stages, and docs/architecture.md explains it.

// No input may panic, and all output goes through `print`, which survives a closed pipe.
#![cfg_attr(
    not(test),
    deny(
        clippy::unwrap_used,
        clippy::expect_used,
        clippy::panic,
        clippy::indexing_slicing,
        clippy::string_slice,
        clippy::print_stdout,
        clippy::print_stderr
    )
)]

mod check;
mod cli;
mod commands;
mod deployer;
mod deployment;
mod object;
mod path;
mod place;
mod platform;
mod policy;
mod predict;
mod problem;
mod quantity;
mod render;
mod report;
mod rules;
mod settings;
mod source;
mod storage;
#[cfg(test)]
mod testing;
mod words;
mod yaml;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{CheckOptions, Cli, Command};
use crate::problem::{Fault, Problem};
use crate::report::{Report, Terminal};

#[derive(Clone, Copy)]
enum Status {
    Passed = 0,
    Findings = 1,
    CouldNotCheck = 2,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let status = run(&cli).unwrap_or_else(|problem| {
        let text = report::render_problem(&problem, Terminal::of(&io::stderr(), cli.color));
        // If standard error is gone too, the exit status is all that is left to say it with.
        let _ = io::stderr().write_all(text.as_bytes());
        Status::CouldNotCheck
    });
    ExitCode::from(status as u8)
}

fn run(cli: &Cli) -> Result<Status, Problem> {
    let (report, options) = match &cli.command {
        None => (commands::check_repository(&cli.repository, &cli.options)?, &cli.options),
        Some(Command::Diff { old, new, options }) => (commands::diff(old, new, options)?, options),
        Some(Command::Rules) => return print(&commands::rules()).map(|()| Status::Passed),
        Some(Command::Explain { rule }) => {
            return print(&commands::explain(rule)?).map(|()| Status::Passed);
        }
    };
    print(&report.render(options.format, Terminal::of(&io::stdout(), cli.color)))?;
    Ok(status(&report, options))
}

fn status(report: &Report, options: &CheckOptions) -> Status {
    if report.unchecked.iter().any(|it| options.strict || it.fault == Fault::Fatal) {
        Status::CouldNotCheck
    } else if report.findings.iter().any(|it| options.fail_on.is_reached_by(it.severity)) {
        Status::Findings
    } else {
        Status::Passed
    }
}

fn print(text: &str) -> Result<(), Problem> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Problem::new(format!("cannot write the report: {error}")))
        }
        _ => Ok(()),
    }
}

//! vctlint says what a change to Kubernetes manifests will do to storage. `check.rs` shows the way
//! through the stages, and docs/architecture.md explains it.

// No input may panic, and all output goes through `Output::print`, which survives a closed pipe.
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
#![cfg_attr(fuzzing, no_main, allow(dead_code, unused_imports))]

mod cli;
mod common;
mod compare;
mod discover;
mod fix;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod input;
mod model;
mod predict;
mod render;
mod report;
mod sync;
#[cfg(test)]
mod testing;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Output, Status, complain};
use crate::report::formats::{self, Terminal};

/// Parsing is mostly small allocations on several threads, at which system allocators are slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // The message may quote an address.
        Err(error) if error.use_stderr() => {
            complain(&error.to_string());
            return ExitCode::from(Status::CouldNotCheck as u8);
        }
        Err(help) => help.exit(),
    };
    let status = cli::run(&cli).and_then(Output::print).unwrap_or_else(|problem| {
        complain(&formats::render_problem(&problem, Terminal::of(&io::stderr(), cli.color)));
        Status::CouldNotCheck
    });
    input::git::end_open_processes();
    ExitCode::from(status as u8)
}

//! The command line, tested through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod docs;
mod fetching;
mod git;
mod output;
mod rendering;
mod respelling;
mod settings;

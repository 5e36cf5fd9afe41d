//! Why the content of a file cannot be had.

use std::io;

use crate::common::Problem;

pub const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    TooLarge,
    LinkLeadsOut(String),
    Io(String),
}

impl Unreadable {
    pub fn problem(&self) -> Problem {
        match self {
            Self::TooLarge => {
                Problem::new(format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20))
                    .help("Split it, or list it under `exclude` in vctlint.toml.")
            }
            Self::LinkLeadsOut(target) => Problem::new(format!(
                "the link to `{target}` leads to no file inside the repository"
            ))
            .help("Commit the file itself, or link to a file in the repository."),
            Self::Io(error) => Problem::new(format!("the file cannot be read: {error}"))
                .help("Check its permissions."),
        }
    }
}

impl From<io::Error> for Unreadable {
    fn from(error: io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

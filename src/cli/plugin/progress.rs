//! How far a replay has come. It is kept on disk, so that the next render goes on from there.
//! Whatever goes wrong here only costs time.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cli::environment::variable;
use crate::input::config::Fingerprint;

/// The state of a replay just before it checks the commit `next`.
#[derive(Deserialize, Serialize)]
pub struct Progress {
    pub next: String,
    /// The last commit that passed.
    pub base: String,
    /// Whether a commit since then was refused.
    pub is_refused: bool,
}

/// Where the progress of one replay is kept, if anywhere.
pub struct ProgressFile(Option<PathBuf>);

impl ProgressFile {
    /// `key` is all that the verdicts depend on, besides the commits.
    pub fn of(key: &Value) -> Self {
        let folder =
            variable("VCTLINT_CACHE_DIR").map(|cache| PathBuf::from(cache).join("replays"));
        Self(folder.map(|folder| folder.join(Fingerprint::of(key).to_string())))
    }

    pub fn read(&self) -> Option<Progress> {
        serde_json::from_slice(&fs::read(self.0.as_ref()?).ok()?).ok()
    }

    pub fn write(&self, progress: &Progress) -> Option<()> {
        let file = self.0.as_ref()?;
        fs::create_dir_all(file.parent()?).ok()?;
        let draft = tempfile::NamedTempFile::new_in(file.parent()?).ok()?;
        serde_json::to_writer(&draft, progress).ok()?;
        draft.persist(file).ok().map(drop)
    }
}

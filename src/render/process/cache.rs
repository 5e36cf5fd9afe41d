//! Remembers what a renderer printed. Several checks of one change ask for the same renders.

use std::fs;
use std::process::Command;
use std::time::Duration;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::workspace::Workspace;
use crate::common::Memo;
use crate::render::failure::Failure;

/// By a digest of all that the renderer is given.
#[derive(Default)]
pub struct OutputCache(Memo<[u8; 32], String>);

impl OutputCache {
    /// A failure is not kept: it may be the machine's.
    pub fn run(
        &self,
        workspace: &Workspace,
        command: Command,
        time_limit: Duration,
    ) -> Result<String, Failure> {
        self.0.try_get(&digest(workspace, &command)?, || workspace.run(command, time_limit))
    }
}

fn digest(workspace: &Workspace, command: &Command) -> std::io::Result<[u8; 32]> {
    let folder = workspace.path("").components().collect::<std::path::PathBuf>();
    let portable = |text: &std::ffi::OsStr| {
        text.to_string_lossy().replace(&*folder.to_string_lossy(), "").into_bytes()
    };
    let mut digest = Sha256::new();
    let mut add = |part: Vec<u8>| {
        digest.update(part.len().to_le_bytes());
        digest.update(part);
    };
    add(portable(command.get_program()));
    command.get_args().map(portable).for_each(&mut add);
    command.get_envs().filter_map(|(_, value)| value).map(portable).for_each(&mut add);
    for entry in WalkDir::new(&folder).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            add(portable(entry.path().as_os_str()));
            add(fs::read(entry.path())?);
        }
    }
    Ok(digest.finalize().into())
}

//! Remembers what a renderer printed. Several checks of one change ask for the same renders.

use std::fs;
use std::process::Command;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::process::Workspace;
use super::{Failure, Job};
use crate::render::memo::Memo;
use crate::shortcuts;

/// By a digest of all that the renderer is given, and whether it is the repeat that shows what is
/// random.
pub type Outputs = Memo<([u8; 32], bool), String>;

impl Job<'_> {
    pub(super) fn output(
        &self,
        workspace: &Workspace,
        command: Command,
    ) -> Result<String, Failure> {
        let programs = self.tree.inputs.programs;
        let run = |command| workspace.run(command, programs.time_limit);
        let Some(outputs) = programs.outputs.as_ref().filter(|_| shortcuts::are_on()) else {
            return run(command);
        };
        // A failure is not kept: it may be the machine's.
        outputs.try_get(&(digest(workspace, &command)?, self.is_repeat), || run(command))
    }
}

fn digest(workspace: &Workspace, command: &Command) -> std::io::Result<[u8; 32]> {
    let folder = workspace.path("");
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
    for entry in WalkDir::new(&folder).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            add(portable(entry.path().as_os_str()));
            add(fs::read(entry.path())?);
        }
    }
    Ok(digest.finalize().into())
}

//! What git holds only a pointer to: submodules, and files in Git LFS.

use super::documents::FileDocuments;
use super::unjudged::UncheckedEdit;
use crate::common::yaml::Written;
use crate::common::{Problem, RepoPath, Span, TextFile, Unchecked, UncheckedLog};
use crate::compare::assemble::AffectedDeployments;
use crate::discover::{ChangedFile, Relation, RevisionDiff};
use crate::input::revision::has_manifest_name;
use crate::model::outcome::{Cause, Subject};

pub const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/";

/// A submodule's files are in neither revision, so any of them may hold storage.
pub fn submodules(
    diff: &RevisionDiff<'_>,
    reached: &AffectedDeployments,
    unchecked: &UncheckedLog,
) -> Vec<UncheckedEdit> {
    let mut found = Vec::new();
    for (path, commits) in diff.submodules {
        let problem = Problem::new("the submodule points to another commit, and is not read")
            .help("Run vctlint inside the submodule, with `--base` set to the old commit.");
        let why = Unchecked::unknowable(path, problem);
        match commits {
            _ if diff.context.settings.is_excluded(path) => {}
            [Some(_), _] if reached.coverage.submodules.contains(path) => {
                let file = diff.file(&RepoPath::new(".gitmodules"), Relation::Own);
                let [old, new] = commits
                    .each_ref()
                    .map(|commit| Some(Written::name(&commit.as_ref()?.0, &line_of(&file, path))));
                let cause = Cause { subject: Subject::Field("commit".into()), old, new };
                let file = ChangedFile { path: path.clone(), ..file };
                found.push(UncheckedEdit::in_file(&file, None, vec![cause], why));
            }
            _ => unchecked.add(why),
        }
    }
    found
}

/// The line of `.gitmodules` that names a submodule.
fn line_of(modules: &ChangedFile, submodule: &RepoPath) -> Span {
    let unwritten = || TextFile::new(submodule.clone(), String::new());
    let file = modules.new.clone().or_else(|| modules.old.clone()).unwrap_or_else(unwritten);
    let start = file.text.find(&format!("path = {submodule}")).unwrap_or(0);
    Span::new(&file, start..start + "path".len())
}

/// A pointer in the place of a manifest that was there in base.
pub fn lfs_pointer(documents: &FileDocuments) -> Option<UncheckedEdit> {
    let file = &documents.file;
    let is_pointer = |text: &TextFile| text.text.starts_with(LFS_POINTER);
    let texts = || file.old.iter().chain(&file.new);
    let may_hold_storage = texts().all(|text| is_pointer(text)) || documents.has_storage();
    if !has_manifest_name(&file.path)
        || file.old.is_none()
        || !may_hold_storage
        || !texts().any(|text| is_pointer(text))
    {
        return None;
    }
    let [old, new] = [&file.old, &file.new].map(|text| {
        let text = text.as_ref()?;
        let mut lines = text.text.lines();
        let id = if is_pointer(text) { lines.find_map(|it| it.strip_prefix("oid ")) } else { None };
        Some(Written::name(id.unwrap_or("text"), &Span::new(text, 0..0)))
    });
    let problem = Problem::new("git holds only a Git LFS pointer to this file").help(
        "Take it out of LFS, or check out both revisions and compare them with `vctlint diff`.",
    );
    let cause = Cause { subject: Subject::Field("content".into()), old, new };
    Some(UncheckedEdit::in_file(
        file,
        None,
        vec![cause],
        Unchecked::unknowable(&file.path, problem),
    ))
}

//! Each changed file fed complete renders, cannot bear on storage, is left out on purpose, or is
//! listed. The last is the default.

use std::cell::LazyCell;
use std::sync::Arc;

use rayon::prelude::*;

use super::commands::Commands;
use super::documents::{Document, FileDocuments};
use super::output::RenderedEdits;
use super::pointers::{LFS_POINTER, lfs_pointer};
use super::unjudged::Unjudged;
use super::{helmfile, references, unread};
use crate::common::yaml::Edit;
use crate::common::{RepoPath, Side, Unchecked, UncheckedKind, UncheckedLog};
use crate::compare::assemble::AffectedDeployments;
use crate::compare::coverage::PartialRender;
use crate::compare::index::Deployment;
use crate::discover::{ChangedFile, Relation, RevisionDiff};
use crate::input::git::Blob;
use crate::input::revision::{KUSTOMIZATION_FILES, PATCH_LISTS};
use crate::model::k8s::Object;
use crate::model::outcome::Cause;
use crate::render::helm::ValuesFile;

/// Prose, pictures and archives.
const NO_SETTINGS: &str = "md mdx rst adoc txt html css svg png jpg jpeg gif ico webp pdf drawio \
                           excalidraw ipynb lock gz zip tgz";

/// What a kustomization can do to the name of every PVC beneath it.
const RENAMING_KEYS: [&str; 3] = ["namespace", "namePrefix", "nameSuffix"];

struct Accounts<'a> {
    change: &'a RevisionDiff<'a>,
    reached: &'a AffectedDeployments,
    unchecked: &'a UncheckedLog,
    commands: Commands<'a>,
    /// The changed files that may bear on storage, and that no complete render vouches for.
    files: Vec<FileDocuments>,
}

pub fn account(
    change: &RevisionDiff<'_>,
    reached: &AffectedDeployments,
    unchecked: &UncheckedLog,
) -> Vec<Unjudged> {
    let coverage = &reached.coverage;
    let no_settings: Vec<&str> = NO_SETTINGS.split(' ').collect();
    let may_be_input = |path: &&RepoPath| {
        !change.context.settings.is_excluded(path)
            && !path.has_extension(&no_settings)
            && !is_for_development(change, path)
    };
    let mut open: Vec<&RepoPath> = change.files.iter().filter(may_be_input).collect();
    let commands = Commands::of(change, reached);
    commands.note_not_run(&open, unchecked);
    open.retain(|path| !coverage.is_complete(path));
    if let Err(problem) = change.load(&open) {
        unchecked.add(Unchecked::fatal(&RepoPath::default(), problem));
    }
    let read = |path: &RepoPath| {
        let mut texts = change.revisions.iter().filter_map(|revision| revision.bytes(path)?.ok());
        let is_helmfile = texts.any(|text| helmfile::is_one(path, text));
        (is_helmfile || may_bear_on_storage(change, path))
            .then(|| FileDocuments::read(change.file(path, Relation::Own), is_helmfile))
    };
    let files = open.into_par_iter().filter_map(read).collect();
    let accounts = Accounts { change, reached, unchecked, commands, files };
    accounts.files.iter().flat_map(|file| accounts.unjudged(file)).collect()
}

/// A Compose file, or a chart's unit test or test values.
fn is_for_development(change: &RevisionDiff<'_>, path: &RepoPath) -> bool {
    let is_test_values =
        |chart: &RepoPath| path.below(chart).and_then(ValuesFile::of) == Some(ValuesFile::Test);
    let is_chart_test = |folder: RepoPath| {
        (folder.file_name() == "tests" || is_test_values(&folder.parent()))
            && change.revisions.iter().any(|it| it.charts.contains(&folder.parent()))
    };
    path.file_name().trim_start_matches("docker-").starts_with("compose.")
        || path.ancestors().any(is_chart_test)
}

/// The file must be loaded.
fn may_bear_on_storage(change: &RevisionDiff<'_>, path: &RepoPath) -> bool {
    let matters = |blob: &Arc<Blob>| {
        blob.bytes().is_ok_and(|bytes| {
            change.context.keywords.may_hold_storage(blob)
                || bytes.starts_with(LFS_POINTER.as_bytes())
        })
    };
    KUSTOMIZATION_FILES.contains(&path.file_name())
        || change.revisions.iter().filter_map(|it| it.snapshot.get(path)).any(matters)
}

impl Accounts<'_> {
    fn unjudged(&self, documents: &FileDocuments) -> Vec<Unjudged> {
        let (file, coverage) = (&documents.file, &self.reached.coverage);
        let listed = self.unchecked.about(&file.path);
        if documents.is_same()
            || documents.is_renamed(&self.files)
            || listed.as_ref().is_some_and(|it| it.kind == UncheckedKind::Fatal)
        {
            return vec![];
        }
        if let Some(pointer) = lfs_pointer(documents) {
            return vec![pointer];
        }
        let partial: Vec<&PartialRender> = coverage.partial_renders(&file.path).collect();
        let is_unread = partial.is_empty();
        let partial: Vec<_> =
            partial.into_iter().filter(|it| it.why.kind != UncheckedKind::Fatal).collect();
        if is_unread && !coverage.is_whole_repository {
            return vec![];
        }
        let reads_it = |deployment: &Deployment, _: &Object| {
            !self.commands.makes(deployment)
                && deployment
                    .changes
                    .iter()
                    .any(|it| it.path == file.path && it.relation != Relation::Unrelated)
        };
        let rendered = LazyCell::new(|| RenderedEdits::of(self.reached, reads_it));
        let why_unread = || {
            listed.clone().or_else(|| self.commands.why_unread(&file.path)).unwrap_or_else(|| {
                let why = unread::why(self.change, self.reached, documents, &self.commands);
                Unchecked::unknowable(&file.path, why)
            })
        };

        let mut found = Vec::new();
        let failed = partial.iter().find(|render| render.has_failed);
        for (document, mut edits) in documents.edits(&self.files) {
            // Where one deployment shows an edit, another that does not render may still be harmed.
            edits.retain(|edit| failed.is_some() || !rendered.shows(edit));
            let why = match failed
                .or_else(|| partial.iter().find(|render| !self.renders(render, document)))
            {
                Some(render) => render.why.clone(),
                None if is_unread => why_unread(),
                None => continue,
            };
            found.extend(warning(file, Some(document), edits, why));
        }
        if documents.is_helmfile && is_unread {
            found.extend(warning(
                file,
                None,
                helmfile::edits(self.change, documents, &self.files),
                why_unread(),
            ));
        }
        if let Some(render) = failed.or(partial.iter().find(|render| render.lacks_objects)) {
            let edits = self.kustomization_edits(documents, render, &rendered);
            found.extend(warning(file, None, edits, render.why.clone()));
        }
        let is_read = coverage.is_read_in_head(&file.path);
        let is_listed = is_unread
            && found.is_empty()
            && !is_read
            && unread::is_worth_listing(self.change, documents)
            && !rendered.has_changes;
        // This is asked last, since it runs the commands again.
        let is_open = (is_listed || !found.is_empty()) && !is_read && failed.is_none();
        if is_open && self.commands.need(file) {
            return vec![];
        }
        if is_listed {
            self.unchecked.add(why_unread());
        }
        found
    }

    /// What a kustomization does to storage that is not rendered, with no storage value of its own.
    fn kustomization_edits(
        &self,
        documents: &FileDocuments,
        render: &PartialRender,
        rendered: &LazyCell<RenderedEdits, impl FnOnce() -> RenderedEdits>,
    ) -> Vec<Edit> {
        let path = &documents.file.path;
        let [old, new] = documents.roots().map(|roots| roots.first().copied());
        let Some((old, new)) = old.zip(new) else {
            return vec![];
        };
        if !KUSTOMIZATION_FILES.contains(&path.file_name()) {
            return vec![];
        }
        let renamings = RENAMING_KEYS.into_iter().filter_map(|key| Edit::at(key, old, new));
        let is_unseen =
            |edit: &Edit| render.holds_storage && (render.has_failed || !rendered.shows(edit));
        let is_unseen_patch = |patch: &Document| {
            let either_way = |edit: &Edit| {
                rendered.shows(edit)
                    || rendered.shows(&Edit { old: None, new: edit.old.clone(), ..edit.clone() })
            };
            render.has_failed
                || !(self.renders(render, patch) || patch.removal().iter().any(either_way))
        };
        let resources = if render.has_failed { &["resources"][..] } else { &[] };
        let mut listed = references::edits(
            self.change,
            &path.parent(),
            [old, new],
            &[&PATCH_LISTS, resources].concat(),
            is_unseen_patch,
        );
        // A new manifest has no PVC yet.
        listed.retain(|edit| edit.old.is_some() || edit.subject.last_key() != Some("resources"));
        renamings.filter(is_unseen).chain(listed).collect()
    }

    /// Whether the document is an object of the part that was rendered.
    fn renders(&self, render: &PartialRender, document: &Document) -> bool {
        let all = Side::Base.of(&self.reached.deployments).iter();
        let mut objects = all.filter(|it| it.id == render.id).flat_map(|it| &it.objects);
        document.object.as_ref().is_some_and(|written| {
            objects.any(|object| {
                object.kind() == written.kind() && object.name.contains(&written.name)
            })
        })
    }
}

fn warning(
    file: &ChangedFile,
    document: Option<&Document>,
    edits: Vec<Edit>,
    why: Unchecked,
) -> Option<Unjudged> {
    let object = document.and_then(|document| document.object.as_ref());
    let causes: Vec<Cause> = edits.into_iter().map(Cause::from).collect();
    (!causes.is_empty()).then(|| Unjudged::in_file(file, object, causes, why))
}

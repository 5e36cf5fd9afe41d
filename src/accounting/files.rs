//! Each changed file fed complete renders, cannot bear on storage, is left out on purpose, or is
//! listed. The last is the default.

use std::cell::LazyCell;

use rayon::prelude::*;

use super::documents::{Document, FileDocuments};
use super::helmfile;
use super::output::RenderedEdits;
use super::unjudged::Unjudged;
use crate::cluster::{ChangedFile, Deployment, Relation};
use crate::common::{
    Problem, RepoPath, Side, Span, TextFile, Unchecked, UncheckedKind, UncheckedLog,
};
use crate::compare::{Change, PartialRender, Reached};
use crate::k8s::Object;
use crate::outcome::{Cause, Subject};
use crate::revision::{KUSTOMIZATION_FILES, has_manifest_name};
use crate::yaml::{Edit, Written};

/// Prose, pictures and archives.
const NO_SETTINGS: [&str; 22] = [
    "md",
    "mdx",
    "rst",
    "adoc",
    "txt",
    "html",
    "css",
    "svg",
    "png",
    "jpg",
    "jpeg",
    "gif",
    "ico",
    "webp",
    "pdf",
    "drawio",
    "excalidraw",
    "ipynb",
    "lock",
    "gz",
    "zip",
    "tgz",
];
const JSONNET: [&str; 2] = ["jsonnet", "libsonnet"];
/// Besides YAML and JSON, what manifests are made from. Any other text counts only by its edits.
const TEMPLATES: [&str; 8] = ["jsonnet", "libsonnet", "gotmpl", "tpl", "tmpl", "j2", "cue", "k"];
const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/";

struct Accounts<'a> {
    change: &'a Change<'a>,
    reached: &'a Reached,
    unchecked: &'a UncheckedLog,
    /// The changed files that may bear on storage, and that no complete render vouches for.
    files: Vec<FileDocuments>,
}

pub fn account(change: &Change<'_>, reached: &Reached, unchecked: &UncheckedLog) -> Vec<Unjudged> {
    let coverage = &reached.coverage;
    let is_open = |path: &&RepoPath| {
        !coverage.is_complete(path)
            && !change.context.settings.is_excluded(path)
            && !path.has_extension(&NO_SETTINGS)
    };
    let open: Vec<&RepoPath> = change.files.iter().filter(is_open).collect();
    if let Err(problem) = change.load(&open) {
        unchecked.add(Unchecked::fatal(&RepoPath::default(), problem));
    }
    let suspects = open.into_par_iter().filter(|path| may_bear_on_storage(change, path));
    let files =
        suspects.map(|path| FileDocuments::read(change.file(path, Relation::Own))).collect();
    let accounts = Accounts { change, reached, unchecked, files };
    let files = accounts.files.iter().flat_map(|file| accounts.unjudged(file));
    files.chain(accounts.submodules()).collect()
}

fn may_bear_on_storage(change: &Change<'_>, path: &RepoPath) -> bool {
    let matters = |bytes: &[u8]| {
        change.context.keywords.may_matter(bytes) || bytes.starts_with(LFS_POINTER.as_bytes())
    };
    helmfile::is_one(path)
        || KUSTOMIZATION_FILES.contains(&path.file_name())
        || change.revisions.iter().filter_map(|revision| revision.bytes(path)?.ok()).any(matters)
}

impl Accounts<'_> {
    fn unjudged(&self, documents: &FileDocuments) -> Vec<Unjudged> {
        let (file, coverage) = (&documents.file, &self.reached.coverage);
        let listed = self.unchecked.about(&file.path);
        if documents.is_same() || listed.as_ref().is_some_and(|it| it.kind == UncheckedKind::Fatal)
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
            deployment
                .changes
                .iter()
                .any(|it| it.path == file.path && it.relation != Relation::Unrelated)
        };
        let rendered = LazyCell::new(|| RenderedEdits::of(self.reached, reads_it));
        let why_unread = || {
            listed
                .clone()
                .unwrap_or_else(|| Unchecked::unknowable(&file.path, self.why_unread(&file.path)))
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
        if let Some(render) = failed.filter(|render| render.holds_storage) {
            found.extend(warning(file, None, documents.renamings(), render.why.clone()));
        }
        if is_unread
            && found.is_empty()
            && !coverage.is_read_in_head(&file.path)
            && self.is_worth_listing(documents)
            && !rendered.has_changes
        {
            self.unchecked.add(why_unread());
        }
        found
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

    fn is_worth_listing(&self, documents: &FileDocuments) -> bool {
        let ChangedFile { path, old, new, .. } = &documents.file;
        let is_config = has_manifest_name(path) || path.has_extension(&TEMPLATES);
        let has_kinds = || {
            let mut texts = old.iter().chain(new).map(|file| &file.text);
            texts.any(|text| {
                self.change.context.keywords.mentions_storage(text.as_bytes())
                    && (text.contains("apiVersion") || path.has_extension(&JSONNET))
            })
        };
        helmfile::is_one(path) || (is_config && (documents.has_storage() || has_kinds()))
    }

    fn why_unread(&self, path: &RepoPath) -> Problem {
        let head = self.change.revision(Side::Head);
        let compare = "Render both revisions, and compare the results with `vctlint diff OLD NEW`.";
        let (reason, help) = if helmfile::is_one(path) {
            ("helmfile is not run", compare)
        } else if path.has_extension(&JSONNET) {
            ("jsonnet is not evaluated", compare)
        } else if self.reached.coverage.is_read_in_head(path) {
            (
                "no deployment of base reads this file",
                "If it was applied by hand, compare its two versions with `vctlint diff OLD NEW`.",
            )
        } else if !has_manifest_name(path)
            || head.manifest(path).is_some_and(|it| !it.problems.is_empty())
        {
            ("this file is no plain manifest, and no render reads it", compare)
        } else if self.change.revisions.iter().all(|revision| revision.objects(path).is_empty()) {
            (
                "no release that was found uses this values file",
                "Declare a `[[deployment]]` with these `values` in vctlint.toml. If an Application \
                 names the file, add that Application's `repoURL` as a git remote.",
            )
        } else if head.is_rendered(path) && !head.is_in_chart(path) {
            (
                "no kustomization that is deployed lists this file",
                "List it, or declare its folder as a `[[deployment]]` in vctlint.toml. If nothing \
                 deploys it, `exclude` it there.",
            )
        } else {
            (
                "no deployment that was found reads this file",
                "Declare its folder as a `[[deployment]]` in vctlint.toml. If nothing deploys it, \
                 `exclude` it there.",
            )
        };
        Problem::new(reason).help(help)
    }

    /// Their files are in neither revision, so any of them may be storage.
    fn submodules(&self) -> Vec<Unjudged> {
        let mut found = Vec::new();
        for (path, commits) in self.change.submodules {
            let problem = Problem::new("the submodule points to another commit, and is not read")
                .help("Run vctlint inside the submodule, with `--base` set to the old commit.");
            let why = Unchecked::unknowable(path, problem);
            match commits {
                _ if self.change.context.settings.is_excluded(path) => {}
                [Some(_), _] if self.reached.coverage.submodules.contains(path) => {
                    let file = self.change.file(&RepoPath::new(".gitmodules"), Relation::Own);
                    let [old, new] = commits.each_ref().map(|commit| {
                        Some(Written::name(&commit.as_ref()?.0, &line_of(&file, path)))
                    });
                    let cause = Cause { subject: Subject::Field("commit".into()), old, new };
                    found.push(Unjudged::in_file(
                        &ChangedFile { path: path.clone(), ..file },
                        None,
                        vec![cause],
                        why,
                    ));
                }
                _ => self.unchecked.add(why),
            }
        }
        found
    }
}

/// The line of `.gitmodules` that names a submodule.
fn line_of(modules: &ChangedFile, submodule: &RepoPath) -> Span {
    let unwritten = || TextFile::new(submodule.clone(), String::new());
    let file = modules.new.clone().or_else(|| modules.old.clone()).unwrap_or_else(unwritten);
    let start = file.text.find(&format!("path = {submodule}")).unwrap_or(0);
    Span::new(&file, start..start + "path".len())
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

/// A pointer in the place of a manifest that was there in base.
fn lfs_pointer(documents: &FileDocuments) -> Option<Unjudged> {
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
        let id = text
            .text
            .lines()
            .find_map(|line| line.strip_prefix("oid "))
            .filter(|_| is_pointer(text));
        Some(Written::name(id.unwrap_or("text"), &Span::new(text, 0..0)))
    });
    let problem = Problem::new("git holds only a Git LFS pointer to this file").help(
        "Take it out of LFS, or check out both revisions and compare them with `vctlint diff`.",
    );
    let cause = Cause { subject: Subject::Field("content".into()), old, new };
    Some(Unjudged::in_file(file, None, vec![cause], Unchecked::unknowable(&file.path, problem)))
}

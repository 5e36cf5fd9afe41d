//! Plain manifests: one deployment for each folder, read as kubectl reads them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::manifest::{Manifest, has_manifest_name};
use super::{Inputs, Rendered, Vocabulary};
use crate::deployment::Deployment;
use crate::path::RepoPath;
use crate::problem::{Problem, Unchecked};
use crate::source::{Blob, STDIN_NAME, Snapshot};
use crate::yaml;

const RENDERER_FILES: [&str; 4] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization", "Chart.yaml"];

/// One file on both sides.
#[derive(Default)]
struct Versions<'a> {
    base: Option<&'a Arc<Blob>>,
    head: Option<&'a Arc<Blob>>,
}

impl Versions<'_> {
    fn is_changed(&self) -> bool {
        !self.base.zip(self.head).is_some_and(|(base, head)| Arc::ptr_eq(base, head))
    }

    /// A file that cannot be read passes every test, since it may hold anything.
    fn either(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        self.base.into_iter().chain(self.head).any(|blob| blob.bytes().ok().is_none_or(&test))
    }
}

/// The nearest folder at or above `path` that Kustomize or Helm renders.
pub fn rendered_root(snapshot: &Snapshot, path: &RepoPath) -> Option<RepoPath> {
    path.ancestors().find(|folder| {
        RENDERER_FILES
            .iter()
            .any(|name| folder.join(name).is_some_and(|it| snapshot.get(&it).is_some()))
    })
}

pub fn render(inputs: Inputs<'_>) -> Result<Rendered, Problem> {
    let Inputs { sources, vocabulary, is_excluded } = inputs;
    let mut folders = BTreeSet::new();
    let mut needs_renderer = BTreeSet::new();
    for path in sources.changed.iter().filter(|path| !is_excluded(path)) {
        let folder = path.parent();
        match rendered_root(&sources.head, &folder)
            .or_else(|| rendered_root(&sources.base, &folder))
        {
            Some(root) => drop(needs_renderer.insert(root)),
            None if has_manifest_name(path) => drop(folders.insert(folder)),
            None => {}
        }
    }

    let folders: Vec<(RepoPath, Vec<Versions<'_>>)> =
        folders.into_iter().map(|folder| (folder.clone(), list(inputs, &folder))).collect();
    let files = folders.iter().flat_map(|(_, files)| files);
    sources.head.load(files.flat_map(|file| file.base.into_iter().chain(file.head)))?;

    let mut rendered = folders
        .par_iter()
        .map(|(folder, files)| read_folder(folder, files, vocabulary))
        .reduce(Rendered::default, |mut all, one| {
            all.base.extend(one.base);
            all.head.extend(one.head);
            all.unchecked.extend(one.unchecked);
            all
        });
    rendered.unchecked.extend(needs_renderer.iter().map(|root| {
        let problem = Problem::new("a Kustomize or Helm folder changed, and it is not rendered")
            .help("Render both revisions and compare them with `vctlint diff OLD NEW`.");
        Unchecked::unknowable(root, problem)
    }));
    Ok(rendered)
}

/// Two files that the user named. They are manifests whatever they look like.
pub fn render_streams(old: &Blob, new: &Blob, vocabulary: &Vocabulary) -> Rendered {
    let [base, head] = [old, new].map(|blob| Manifest::read(blob, &vocabulary.kinds));
    let mut unchecked: Vec<Unchecked> = (base.problems.iter().chain(&head.problems))
        .map(|problem| Unchecked::fatal(&new.path, problem.clone()))
        .collect();
    for (side, is_head) in [(&base, false), (&head, true)] {
        if side.objects.is_empty() && side.problems.is_empty() {
            let problem = Problem::new("it holds no Kubernetes object")
                .help("If it is a renderer's output, check that the renderer succeeded.");
            match yaml::documents(&side.file).is_empty() {
                false => unchecked.push(Unchecked::fatal(&side.file.path, problem)),
                true if is_head || old.path.as_str() == STDIN_NAME => {
                    unchecked.push(Unchecked::unknowable(&side.file.path, problem))
                }
                true => {}
            }
        }
    }
    let [base, head] = [base, head].map(|manifest| {
        let mut deployment = Deployment::folder(&new.path);
        add(&mut deployment, manifest);
        vec![deployment]
    });
    Rendered { base, head, unchecked }
}

fn list<'a>(inputs: Inputs<'a>, folder: &RepoPath) -> Vec<Versions<'a>> {
    let mut files: BTreeMap<&RepoPath, Versions<'_>> = BTreeMap::new();
    let wanted =
        |(path, _): &(&RepoPath, _)| has_manifest_name(path) && !(inputs.is_excluded)(path);
    for (path, blob) in inputs.sources.base.inside(folder).filter(wanted) {
        files.entry(path).or_default().base = Some(blob);
    }
    for (path, blob) in inputs.sources.head.inside(folder).filter(wanted) {
        files.entry(path).or_default().head = Some(blob);
    }
    files.into_values().collect()
}

fn read_folder(folder: &RepoPath, files: &[Versions<'_>], vocabulary: &Vocabulary) -> Rendered {
    let read = |blob: Option<&Arc<Blob>>| blob.map(|blob| Manifest::read(blob, &vocabulary.kinds));
    let any_change_counts =
        files.iter().any(|it| it.either(|b| vocabulary.reacts_to_any_change(b)));
    let matters =
        |file: &Versions<'_>| any_change_counts || file.either(|b| vocabulary.mentions_storage(b));
    let is_judged = files.iter().any(|file| file.is_changed() && matters(file));

    let read_file = |file: &Versions<'_>| {
        let matters = is_judged && matters(file);
        // Every changed file is parsed, to catch one that the change broke.
        let head = read(file.head.filter(|_| matters || file.is_changed()));
        let is_broken = head.as_ref().is_some_and(|head| !head.problems.is_empty());
        let base = read(file.base.filter(|_| matters || is_broken));
        let unchecked =
            if file.is_changed() { review(base.as_ref(), head.as_ref(), matters) } else { vec![] };
        (base.filter(|_| matters), head.filter(|_| matters), unchecked)
    };
    let [mut base, mut head] = [folder, folder].map(Deployment::folder);
    let mut unchecked = Vec::new();
    for (old, new, found) in files.par_iter().map(read_file).collect::<Vec<_>>() {
        old.into_iter().for_each(|manifest| add(&mut base, manifest));
        new.into_iter().for_each(|manifest| add(&mut head, manifest));
        unchecked.extend(found);
    }
    Rendered { base: vec![base], head: vec![head], unchecked }
}

fn add(deployment: &mut Deployment, manifest: Manifest) {
    deployment.objects.extend(manifest.objects);
    if !manifest.problems.is_empty() {
        deployment.unread.push(manifest.file);
    }
}

/// Decides whose fault a file's problems are, and whether they concern anyone.
fn review(base: Option<&Manifest>, head: Option<&Manifest>, holds_storage: bool) -> Vec<Unchecked> {
    if let Some(unreadable) = head.filter(|head| !head.is_readable) {
        let is_new = base.is_none_or(|base| base.is_readable);
        let report = if is_new { Unchecked::fatal } else { Unchecked::unknowable };
        let problems = unreadable.problems.iter();
        return problems.map(|it| report(&unreadable.file.path, it.clone())).collect();
    }
    let sound_base = base.filter(|base| base.problems.is_empty() && !base.objects.is_empty());
    if let Some(broken) = base.filter(|base| !base.problems.is_empty()) {
        let was_manifest = broken.looks_like_one() && broken.template_marks() == 0;
        let concerns = holds_storage && (was_manifest || !broken.is_readable);
        let first = broken.problems.first().filter(|_| concerns);
        return Vec::from_iter(first.map(|it| Unchecked::broken_in_base(&broken.file.path, it)));
    }
    let Some(head) = head.filter(|head| !head.problems.is_empty()) else { return vec![] };

    if head.template_marks() > sound_base.map_or(0, Manifest::template_marks) {
        let problem = Problem::new("the manifest became a template, so its objects are unknown")
            .help("Render it and compare the results with `vctlint diff OLD NEW`.");
        let lost_sight = sound_base.is_some() && holds_storage;
        return Vec::from_iter(lost_sight.then(|| Unchecked::unknowable(&head.file.path, problem)));
    }
    let is_manifest = sound_base.is_some() || head.looks_like_one();
    let problems = head.problems.iter().filter(|_| is_manifest);
    problems.map(|problem| Unchecked::fatal(&head.file.path, problem.clone())).collect()
}

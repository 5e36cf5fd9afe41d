//! Changed files that cannot be read, or that no render uses: whose fault that is, and whether it
//! matters.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::explore::{Table, sites};
use super::manifest::{Manifest, has_manifest_name};
use super::plan::{Recipe, Values};
use super::tree::Tree;
use super::{Inputs, glance};
use crate::path::RepoPath;
use crate::place::Side;
use crate::problem::{Problem, Unchecked};
use crate::shortcuts;

/// Submodules that moved, and changed jsonnet that speaks of storage.
pub fn unreadable_changes(inputs: Inputs<'_>) -> Result<Vec<Unchecked>, Problem> {
    let sources = inputs.sources;
    let submodule = Problem::new("the submodule points to another commit, and is not read")
        .help("Run vctlint inside the submodule, with `--base` set to the old commit.");
    let mut unchecked: Vec<_> = sources
        .changed_submodules
        .iter()
        .map(|it| Unchecked::unknowable(it, submodule.clone()))
        .collect();
    for path in sources.changed.iter().filter(|it| it.has_extension(&["jsonnet", "libsonnet"])) {
        let blobs = [sources.base.read(path)?, sources.head.read(path)?];
        if blobs
            .iter()
            .flatten()
            .any(|it| it.bytes().is_ok_and(|it| inputs.vocabulary.mentions_storage(it)))
        {
            let problem = Problem::new("jsonnet is not evaluated")
                .help("Evaluate both revisions and compare them with `vctlint diff`.");
            unchecked.push(Unchecked::unknowable(path, problem));
        }
    }
    unchecked.retain(|it| !inputs.is_excluded(&it.path));
    Ok(unchecked)
}

/// Parses the changed ones among `deployed`, to catch what the change broke.
pub fn changed_files(
    base: &Tree<'_>,
    head: &Tree<'_>,
    deployed: BTreeSet<&RepoPath>,
) -> Vec<Unchecked> {
    let Inputs { sources, vocabulary, .. } = head.inputs;
    let changed = deployed
        .into_par_iter()
        .filter(|it| sources.changed.contains(*it) && has_manifest_name(it));
    let found = changed.flat_map_iter(|path| {
        let [old, new] = [base, head].map(|tree| tree.snapshot.get(path));
        let holds_storage = old
            .iter()
            .chain(&new)
            .any(|it| it.bytes().ok().is_none_or(|it| vocabulary.mentions_storage(it)));
        if let [Some(Ok(old)), Some(Ok(new))] = [old, new].map(|it| it.map(|it| it.bytes()))
            && !holds_storage
            && shortcuts::are_on()
            && glance::is_only_reworded(old, new)
        {
            return vec![];
        }
        let new = new.map(|blob| Manifest::read(blob, &vocabulary.kinds));
        let is_broken = new.as_ref().is_some_and(|it| !it.problems.is_empty());
        let old = old
            .filter(|_| holds_storage || is_broken)
            .map(|blob| Manifest::read(blob, &vocabulary.kinds));
        review(old.as_ref(), new.as_ref(), holds_storage)
    });
    found.collect()
}

/// Changed files in a chart's folder that look like storage values, but that no release is given.
pub fn unused_values(base: &Tree<'_>, head: &Tree<'_>, table: &Table) -> Vec<Unchecked> {
    let is_given = |path: &RepoPath| {
        let recipes = sites(table, Side::Head).flat_map(|it| &it.plan.recipes);
        let file = Values::File(path.clone());
        let has = |it: &Recipe| matches!(it, Recipe::Helm(it) if it.values.contains(&file));
        recipes.into_iter().any(has)
            || sites(table, Side::Head)
                .any(|it| !it.reach.kustomizations.is_empty() && it.reach.files.contains(path))
    };
    let is_values = |path: &RepoPath| {
        let is_chart_file = ["values.yaml", "Chart.yaml"].contains(&path.file_name())
            && head.charts.contains(&path.parent());
        head.is_in_chart(path)
            && !is_chart_file
            && path.has_extension(&["yaml", "yml"])
            && !path.parts().any(|it| ["templates", "crds", "tests", "files"].contains(&it))
            && [base, head]
                .iter()
                .all(|it| it.may_set_storage(path) && !it.holds(path, "apiVersion"))
            && base.document(path).and_then(Result::ok) != head.document(path).and_then(Result::ok)
    };
    let problem = Problem::new("no release that was found uses this values file").help(
        "Declare a `[[deployment]]` in vctlint.toml. If an Application names it, add that \
         Application's `repoURL` as a git remote.",
    );
    let changed = head.inputs.sources.changed.iter();
    let unused =
        changed.filter(|it| is_values(it) && !is_given(it) && !head.inputs.is_excluded(it));
    unused.map(|it| Unchecked::unknowable(it, problem.clone())).collect()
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

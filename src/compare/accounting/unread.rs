//! A changed file that no render reads: whether that is worth saying, and what would get it read.

use super::commands::Commands;
use super::documents::FileDocuments;
use crate::common::{Problem, Side};
use crate::compare::assemble::AffectedDeployments;
use crate::discover::RevisionDiff;
use crate::input::revision::has_manifest_name;

const JSONNET: [&str; 2] = ["jsonnet", "libsonnet"];
/// Besides YAML and JSON, what manifests are made from. Any other text counts only by its edits.
const TEMPLATES: [&str; 8] = ["jsonnet", "libsonnet", "gotmpl", "tpl", "tmpl", "j2", "cue", "k"];

pub fn is_worth_listing(change: &RevisionDiff<'_>, documents: &FileDocuments) -> bool {
    let path = &documents.file.path;
    let is_config = has_manifest_name(path) || path.has_extension(&TEMPLATES);
    let has_kinds = || {
        Side::BOTH.into_iter().any(|side| {
            change.shows_storage(side, path)
                && (change.revision(side).holds(path, "apiVersion") || path.has_extension(&JSONNET))
        })
    };
    documents.is_helmfile || (is_config && (documents.has_storage() || has_kinds()))
}

pub fn why(
    change: &RevisionDiff<'_>,
    reached: &AffectedDeployments,
    documents: &FileDocuments,
    commands: &Commands<'_>,
) -> Problem {
    let path = &documents.file.path;
    let head = change.revision(Side::Head);
    let declare = "Declare a `[[deployment]]` with a `command` that renders it in vctlint.toml, \
                   and run with `--allow-commands`.";
    let is_generated = documents.is_helmfile || path.has_extension(&JSONNET);
    let (reason, help) = if is_generated && commands.have_run() {
        ("no command of the settings was seen to need this file", declare)
    } else if documents.is_helmfile {
        ("helmfile is not run", declare)
    } else if path.has_extension(&JSONNET) {
        ("jsonnet is not evaluated", declare)
    } else if reached.coverage.is_read_in_head(path) {
        (
            "no deployment of base reads this file",
            "If it was applied by hand, compare its two versions with `vctlint diff OLD NEW`.",
        )
    } else if !has_manifest_name(path)
        || head.manifest(path).is_some_and(|it| !it.problems.is_empty())
    {
        ("this file is no plain manifest, and no render reads it", declare)
    } else if change.revisions.iter().all(|revision| revision.objects(path).is_empty()) {
        (
            "no release that was found uses this values file",
            "Declare a `[[deployment]]` with these `values` in vctlint.toml, or `exclude` the file \
             there. If an Application names it, add that one's `repoURL` as a git remote.",
        )
    } else if head.is_rendered(path) && !head.is_in_chart(path) {
        (
            "no kustomization that is deployed lists this file",
            "If it is applied by hand, declare its folder as a `[[deployment]]` in vctlint.toml. \
             If nothing deploys it, `exclude` it there.",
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

//! Reads Flux's objects into plans.

mod artifact;
mod artifact_copy;
mod chart;
pub mod fields;
mod helm_release;
mod instance;
mod kustomization;
mod references;
mod resource_set;

use std::collections::BTreeSet;

pub use self::helm_release::preserve_values;
pub use self::instance::root_edits;
use super::context::DeployerContext;
use super::plan::Plan;
use crate::common::RepoPath;
use crate::common::yaml::{self, Node};
use crate::input::revision::{Revision, has_manifest_name};
use crate::model::k8s::Object;
use crate::sync::flux::kinds::inline_values;
use crate::sync::flux::{
    HELM_API, HELM_RELEASE, INSTANCE, KUSTOMIZATION, KUSTOMIZE_API, OPERATOR_API, RESOURCE_SET,
};

/// The kinds that a HelmRelease takes its chart or values from.
const REFERRED_KINDS: [&str; 5] =
    ["ConfigMap", "GitRepository", "OCIRepository", "HelmRepository", "HelmChart"];
/// Where a FluxInstance, or the values of its chart, name the folder that the cluster starts from.
const SYNC_PATHS: [&str; 3] =
    ["spec.sync.path", "instance.sync.path", "spec.values.instance.sync.path"];

pub fn plans(object: &Object, context: &DeployerContext<'_>) -> Vec<Plan> {
    let own = match object {
        _ if object.is(KUSTOMIZATION) => kustomization::plan(object, context),
        _ if object.is(HELM_RELEASE) => helm_release::plan(object, context),
        _ if object.is(INSTANCE) => instance::plan(object, context),
        _ if object.is(RESOURCE_SET) => resource_set::plan(object, context),
        _ => None,
    };
    let root = own.as_ref().and_then(|release| instance::plan_of_release(release, context));
    own.into_iter().chain(root).collect()
}

/// The address and the path of a Kustomization whose GitRepository is in the same `file`.
pub fn written_source<'a>(object: &'a Object, file: &'a [Object]) -> Option<(&'a str, &'a str)> {
    let name = object.is(KUSTOMIZATION).then_some(&object.root)?.text_at("spec.sourceRef.name")?;
    let source = file.iter().find(|it| it.kind() == "GitRepository" && it.name == name)?;
    source.root.text_at("spec.url").zip(object.root.text_at("spec.path"))
}

/// The ConfigMaps that a Kustomization takes variables from, or a HelmRelease values.
pub fn config_map_names(object: &Object) -> impl Iterator<Item = &str> {
    let lists = ["spec.postBuild.substituteFrom", "spec.valuesFrom"].into_iter();
    let references = lists.flat_map(|list| object.root.items_at(list));
    references
        .filter(|it| it.text_at("kind") == Some("ConfigMap"))
        .filter_map(|it| it.text_at("name"))
}

pub fn may_read_other_files<'a>(
    revision: &Revision,
    file: &RepoPath,
    referred_names: impl FnOnce() -> &'a BTreeSet<String>,
) -> bool {
    let holds = |word: &str| revision.holds(file, word);
    // A chart's template cannot be parsed, so there the bare word has to do.
    let names = |name: &String| {
        let has_it = |object: &Object| object.root.value.has_text(&|text| text == name);
        holds(name) && (revision.is_in_chart(file) || revision.objects(file).iter().any(has_it))
    };
    let names_files = || {
        (holds("GitRepository") && !names_only_absent_charts(revision, file))
            || holds("ExternalArtifact")
            || !revision.outside.sources.is_empty()
    };
    let refers = || referred_names().iter().any(names);
    holds(KUSTOMIZE_API)
        || (holds(OPERATOR_API) && (holds(&RESOURCE_SET.name) || holds(&INSTANCE.name)))
        || (holds(HELM_API) && (holds(instance::CHART) || names_files() || refers()))
}

/// Whether each HelmRelease in `file` names a chart by a path that the revision does not have.
fn names_only_absent_charts(revision: &Revision, file: &RepoPath) -> bool {
    let is_absent = |release: &Object| {
        let written = release.root.text_at("spec.chart.spec.chart");
        let written = written.filter(|it| !it.contains(['$', '{', '<']));
        let path = written.and_then(|it| RepoPath::default().join(it));
        path.is_some_and(|it| !revision.tree.exists(&it))
            && release.root.at("spec.chart.spec.valuesFiles").is_none()
    };
    let objects = revision.objects(file);
    !objects.is_empty() && objects.iter().all(|it| it.is(HELM_RELEASE) && is_absent(it))
}

/// The names of the objects in `file` that a HelmRelease could refer to.
pub fn referable_names(revision: &Revision, file: &RepoPath) -> Vec<String> {
    if !has_manifest_name(file) || !REFERRED_KINDS.iter().any(|kind| revision.holds(file, kind)) {
        return vec![];
    }
    let objects = revision.objects(file).into_iter();
    objects.filter(|it| REFERRED_KINDS.contains(&it.kind())).map(|it| it.name).collect()
}

/// Whether the values of some HelmRelease hold `word`. One of a remote chart is planned only if the
/// change reaches it, so this reads the files.
pub fn has_release_with(revision: &Revision, word: &str) -> bool {
    let files = revision.files_with(&[HELM_API]);
    let holders = files.iter().filter(|it| revision.holds(it, word));
    let values = |it: Object| Some(inline_values(&it)?.to_json().to_string());
    holders.flat_map(|it| revision.objects(it)).filter_map(values).any(|text| text.contains(word))
}

pub fn may_name_root(revision: &Revision, file: &RepoPath) -> bool {
    ["nstance", "sync:", "path:"].iter().all(|word| revision.holds(file, word))
}

/// The folders that FluxInstances start their clusters from.
pub fn instance_paths(revision: &Revision) -> Vec<RepoPath> {
    let files = revision.files_with(&["sync:"]);
    let texts = files.iter().filter(|it| may_name_root(revision, it));
    let roots = texts.filter_map(|it| revision.text(it)).flat_map(|it| yaml::documents(&it));
    let paths = |root: Node| SYNC_PATHS.map(|it| RepoPath::default().join(root.text_at(it)?));
    roots.flatten().flat_map(paths).flatten().collect()
}

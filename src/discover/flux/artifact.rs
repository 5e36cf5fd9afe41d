//! The files that a Flux source gives: those of a git repository or an OCI artifact, or those that
//! an ArtifactGenerator copies together from other sources.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::artifact_copy::{self, Files, split_alias};
use super::fields;
use super::references::referred;
use crate::common::yaml::{Node, is_placeholder};
use crate::common::{Problem, RepoPath, hex};
use crate::discover::context::DeployerContext;
use crate::discover::location::SourcePath;
use crate::discover::plan::{Plan, References};
use crate::input::git::Pin;
use crate::input::revision::{ExternalRevision, Revision};
use crate::model::k8s::Object;
use crate::render::SourceFiles;

const GENERATOR: &str = "ArtifactGenerator";

/// One source of a generator, as Flux has it.
struct Opened {
    revision: Arc<Revision>,
    top: RepoPath,
}

/// The generator that makes the artifact of `reference`, and its entry for that one.
fn generator_of(
    object: &Object,
    reference: &Node,
    context: &DeployerContext<'_>,
) -> Option<(Object, Node)> {
    if reference.text_at("kind") != Some("ExternalArtifact") {
        return None;
    }
    let name = reference.text_at("name")?;
    let entry = |generator: &Object| {
        entries(generator, context).into_iter().find(|it| it.text_at("name") == Some(name))
    };
    let namespace = reference.text_at("namespace");
    // One in the folder beside this cluster's is that of another cluster.
    let root = RepoPath::new(context.root);
    let is_at_same_place = |file: &RepoPath| {
        let mut folders = file.parent().ancestors();
        !root.parent().is_root() && folders.any(|it| it != root && it.parent() == root.parent())
    };
    let makes_it = |it: &Object| !is_at_same_place(it.span().path()) && entry(it).is_some();
    let rendered = context.nearby.iter().flatten().flat_map(|it| it.of_kind_name(GENERATOR));
    let generator =
        context.find_after(rendered, object, [GENERATOR, "artifacts"], namespace, makes_it)?;
    entry(&generator).map(|entry| (generator, entry))
}

/// With a `pathPattern`, each entry is repeated for each folder that matches.
fn entries(generator: &Object, context: &DeployerContext<'_>) -> Vec<Node> {
    let written = generator.root.items_at("spec.artifacts");
    let Some((alias, pattern)) = generator.root.text_at("spec.pathPattern").and_then(split_alias)
    else {
        return written.to_vec();
    };
    let location = locate(generator, alias, context).map(|(location, _)| location);
    let Some((revision, top)) = location.as_ref().and_then(|it| it.open(context)) else {
        return vec![];
    };
    let fixed = pattern.split('{').next().and_then(|it| top.join(it.rsplit_once('/')?.0));
    let files = revision.tree.beneath(&fixed.unwrap_or(top.clone()));
    let folders: BTreeSet<RepoPath> = files.map(|(file, _)| file.parent()).collect();
    let all: BTreeSet<_> =
        folders.iter().filter_map(|it| captures(pattern, it.below(&top)?)).collect();
    let repeat = |captures: &Vec<(&str, &str)>, entry: &Node| {
        let fill = |text: &str, case: fn(&str) -> String| {
            captures.iter().fold(text.to_owned(), |text, (key, it)| text.replace(key, &case(it)))
        };
        let name = fill(entry.text_at("name").unwrap_or_default(), str::to_lowercase);
        entry
            .with_texts(&|text| fill(text, str::to_owned))
            .with("name", Some(entry.with_text(&name)))
    };
    all.iter().flat_map(|own| written.iter().map(move |entry| repeat(own, entry))).collect()
}

/// Each `{name}` with the folder's part in its place, if the folder is at or beneath a match.
fn captures<'a>(pattern: &'a str, folder: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
    let (mut parts, mut found) = (folder.split('/').filter(|it| !it.is_empty()), Vec::new());
    for wanted in pattern.split('/').filter(|it| !it.is_empty()) {
        let part = parts.next()?;
        match wanted.starts_with('{') && wanted.ends_with('}') {
            true => found.push((wanted, part)),
            false => (wanted == part).then_some(())?,
        }
    }
    Some(found)
}

/// The top of the source with this alias, and the reference to it.
fn locate<'a>(
    generator: &'a Object,
    alias: &str,
    context: &DeployerContext<'_>,
) -> Option<(SourcePath, &'a Node)> {
    let sources = generator.root.items_at("spec.sources");
    let reference = sources.iter().find(|it| it.text_at("alias") == Some(alias))?;
    // One generator's artifact in another could go round in a circle.
    let location = match reference.text_at("kind") {
        Some("ExternalArtifact") => SourcePath::elsewhere(None),
        _ => locate_source(generator, reference, "", context).0,
    };
    Some((location, reference))
}

/// Where `path` is in the artifact that `entry` describes.
fn locate_in(
    generator: &Object,
    entry: &Node,
    path: &str,
    context: &DeployerContext<'_>,
) -> SourcePath {
    let (mut sources, mut id, mut pinned) = (BTreeMap::new(), entry.to_json().to_string(), None);
    let froms = entry.items_at("copy").iter().filter_map(|it| split_alias(it.text_at("from")?));
    for alias in froms.map(|(alias, _)| alias).collect::<BTreeSet<_>>() {
        let Some((location, reference)) = locate(generator, alias, context) else { continue };
        let Some((revision, top)) = location.open(context) else { return location };
        let patterns = ignore_patterns(generator, reference, context);
        let patterns = patterns.as_ref().and_then(Node::text).unwrap_or_default().to_owned();
        let tree = location.tree().map_or("", |tree| &tree.id);
        id += &format!("\n{alias} {tree} {top} {patterns}");
        sources.insert(alias, Opened { revision: revision.artifact(&patterns), top });
        pinned = pinned.or(Some(location).filter(|it| !it.is_followed()));
    }
    let tree = context.revision.composed(&id, || {
        compose(entry, &sources, &id, context.revision).map_err(|problem| Problem {
            message: format!("{generator} fails: {}", problem.message),
            ..problem
        })
    });
    SourcePath::in_artifact(tree, pinned.as_ref(), path)
}

fn compose(
    entry: &Node,
    sources: &BTreeMap<&str, Opened>,
    id: &str,
    followed: &Revision,
) -> Result<ExternalRevision, Problem> {
    let mut files = Files::default();
    for copy in entry.items_at("copy") {
        let (alias, from) = copy.text_at("from").and_then(split_alias).unwrap_or_default();
        let Opened { revision, top } = sources.get(alias).ok_or_else(|| {
            Problem::new(format!("it has no source `{alias}`")).help("Correct the `from`.")
        })?;
        artifact_copy::apply(copy, from, revision, top, &mut files)?;
    }
    // A merged file is no file of the revision, so its content has to tell two trees apart.
    let merged = files.blobs.values().filter(|blob| files.merged.contains_key(&blob.path));
    let digest = merged.fold(Sha256::new(), |all, it| all.chain_update(it.bytes().unwrap_or(b"")));
    Ok(ExternalRevision {
        id: format!("{id} {}", hex(&digest.finalize())),
        merged: files.merged.into_values().flatten().collect(),
        revision: Arc::new(followed.with_files(followed.tree.with_only(files.blobs))),
        found: None,
    })
}

/// Adds to `plan` what `references` name, and what is not understood of that and of its owner.
pub fn account_for<'a>(
    mut plan: Plan,
    object: &Object,
    references: impl Iterator<Item = &'a Node>,
    context: &DeployerContext<'_>,
) -> Plan {
    let References { objects, value_files, unmodelled_fields, .. } = &mut plan.references;
    for reference in references {
        objects.extend(referred(object, reference, context));
        if let Some((generator, _)) = generator_of(object, reference, context) {
            let sources = generator.root.items_at("spec.sources").iter();
            objects.extend(sources.filter_map(|it| referred(&generator, it, context)));
            objects.push(generator);
        }
    }
    // An edit of one of these can change which files the plan gets.
    if plan.sources.iter().any(|source| source.files != SourceFiles::Followed) {
        let sources = objects.iter().filter(|it| it.root.get("spec").is_some());
        value_files.extend(sources.map(|source| source.span().path().clone()));
    }
    let trees = plan.sources.iter().filter_map(|source| source.files.tree());
    value_files.extend(trees.flat_map(|tree| tree.merged.clone()));
    unmodelled_fields.extend(objects.iter().chain([object]).flat_map(fields::caveats));
    plan
}

/// The `spec.ignore` of the source that `reference` names.
fn ignore_patterns(
    object: &Object,
    reference: &Node,
    context: &DeployerContext<'_>,
) -> Option<Node> {
    referred(object, reference, context)?.root.at("spec.ignore").cloned()
}

/// Has `plan` read from the artifact of the GitRepository that `reference` names, if it is one.
pub fn read_from_artifact(
    plan: &mut Plan,
    object: &Object,
    reference: &Node,
    context: &DeployerContext<'_>,
) {
    if reference.text_at("kind") != Some("GitRepository") {
        return;
    }
    let written = ignore_patterns(object, reference, context);
    let patterns = written.as_ref().and_then(Node::text).unwrap_or_default().to_owned();
    plan.references.value_files.extend(written.map(|node| node.span.path().clone()));
    for source in &mut plan.sources {
        if let SourceFiles::Tree(tree) = &mut source.files {
            (tree.revision, tree.id) =
                (tree.revision.artifact(&patterns), tree.id.clone() + &patterns);
        }
    }
    plan.references.source_ignore = Some(patterns);
}

/// Where a path in a source is, and what identifies that source.
pub fn locate_source(
    object: &Object,
    reference: &Node,
    path: &str,
    context: &DeployerContext<'_>,
) -> (SourcePath, Node) {
    if let Some((generator, entry)) = generator_of(object, reference, context) {
        return (locate_in(&generator, &entry, path, context), entry);
    }
    let source = referred(object, reference, context);
    let spec = source.as_ref().and_then(|source| source.root.get("spec"));
    let identity = spec.map_or_else(|| reference.clone(), |spec| spec.only(&["url", "ref"]));
    let url = spec.and_then(|spec| spec.text_at("url"));
    let known = |pin: &Pin| !is_placeholder(pin.text());
    let location = match (reference.text_at("kind"), spec) {
        (Some("GitRepository"), Some(spec)) => {
            let url = url.filter(|url| !is_placeholder(url));
            context.locate_at(url, Some(git_pin(spec)).filter(known), path)
        }
        (Some("ExternalArtifact"), _) => SourcePath::elsewhere(None),
        // The source that bootstraps a cluster is often made outside git. The path then decides.
        (_, None) => context.locate_at(None, None, path),
        (_, Some(spec)) if url.and_then(|url| context.built_from(url)).is_some() => {
            context.locate_at(url, artifact_pin(spec).filter(known), path)
        }
        _ => SourcePath::elsewhere(url),
    };
    (location, identity)
}

/// In the order of Flux's code. Its docs put `semver` above `tag`.
fn git_pin(spec: &Node) -> Pin {
    let at = |key| spec.get("ref")?.filled_at(key);
    (at("commit").or(at("name")).map(Pin::Name))
        .or(at("tag").map(Pin::Tag))
        .or(at("semver").map(Pin::StrictRange))
        .unwrap_or_else(|| Pin::Branch(at("branch").unwrap_or_else(|| "master".to_owned())))
}

/// An artifact's tag is taken to be that of the commit it was built from.
fn artifact_pin(spec: &Node) -> Option<Pin> {
    let at = |key| spec.get("ref")?.filled_at(key);
    (at("digest").map(Pin::Tag))
        .or(at("semver").map(Pin::StrictRange))
        .or(at("tag").filter(|tag| tag != "latest").map(Pin::Name))
}

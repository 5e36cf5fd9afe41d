//! The sources, ConfigMaps and Secrets that Flux objects refer to.

use super::{artifact, fields};
use crate::common::RepoPath;
use crate::common::yaml::{Node, is_placeholder};
use crate::discover::context::DeployerContext;
use crate::discover::location::SourcePath;
use crate::discover::plan::{ClusterName, Plan};
use crate::input::git::Pin;
use crate::model::k8s::{Kind, Object};
use crate::render::SourceFiles;
use crate::render::kustomize::Variables;

pub fn referred(
    object: &Object,
    reference: &Node,
    context: &DeployerContext<'_>,
) -> Option<Object> {
    let (kind, name) = (reference.text_at("kind")?, reference.text_at("name")?);
    let found = context.find(object, kind, reference.text_at("namespace"), name)?;
    Some(with_address_filled(found, object, context))
}

/// A source may be deployed by another Kustomization, which most likely has the same variables.
fn with_address_filled(source: Object, from: &Object, context: &DeployerContext<'_>) -> Object {
    let Some(spec) = source.root.get("spec").filter(|it| it.value.has_text(&is_placeholder)) else {
        return source;
    };
    let mut variables = context.variables.cloned().unwrap_or_default();
    add_variables_of_settings(&mut variables, from, context);
    let spec = spec.with_texts(&|text| variables.apply(text).unwrap_or_else(|_| text.to_owned()));
    Object { root: source.root.with("spec", Some(spec)), ..source }
}

/// They stand in for what only the cluster has, so what git has wins.
pub fn add_variables_of_settings(
    variables: &mut Variables,
    object: &Object,
    context: &DeployerContext<'_>,
) {
    let paths = [&RepoPath::new(context.root), object.span().path()];
    for (name, value) in context.revision.outside.variables(&paths) {
        variables.values.entry(name).or_default().get_or_insert(value);
    }
}

/// The `data` that the settings give for `reference`, which cannot be read from git.
pub fn stand_in(object: &Object, reference: &Node, context: &DeployerContext<'_>) -> Option<Node> {
    let paths = [&RepoPath::new(context.root), object.span().path()];
    let given = context.revision.outside.stand_ins.iter().rfind(|it| {
        (reference.text_at("kind"), reference.text_at("name")) == (Some(it.kind), Some(&it.name))
            && it.namespace.as_ref().zip(object.namespace.as_ref()).is_none_or(|(a, b)| a == b)
            && it.is_for(&paths)
    })?;
    let blank = Node::synthetic(object.span().path());
    let add =
        |data: Node, (key, text): (&String, &String)| data.with(key, Some(blank.with_text(text)));
    let is_in_git = referred(object, reference, context).is_some_and(|it| is_readable(&it));
    (!is_in_git).then(|| given.data.iter().fold(blank.clone(), add))
}

pub fn is_readable(source: &Object) -> bool {
    source.is(Kind::CONFIG_MAP) && source.root.get("sops").is_none()
}

/// Adds to `plan` what `references` name, and what is not understood of that and of its owner.
pub fn account_for<'a>(
    mut plan: Plan,
    object: &Object,
    references: impl Iterator<Item = &'a Node>,
    context: &DeployerContext<'_>,
) -> Plan {
    for reference in references {
        plan.referred.extend(referred(object, reference, context));
        if let Some((generator, _)) = artifact::generator_of(object, reference, context) {
            let sources = generator.root.items_at("spec.sources").iter();
            plan.referred.extend(sources.filter_map(|it| referred(&generator, it, context)));
            plan.referred.push(generator);
        }
    }
    // An edit of one of these can change which files the plan gets.
    if plan.sources.iter().any(|source| source.files != SourceFiles::Followed) {
        let sources = plan.referred.iter().filter(|it| it.root.get("spec").is_some());
        plan.consulted.extend(sources.map(|source| source.span().path().clone()));
    }
    let trees = plan.sources.iter().filter_map(|source| source.files.tree());
    plan.consulted.extend(trees.flat_map(|tree| tree.merged.clone()));
    plan.caveats.extend(plan.referred.iter().chain([object]).flat_map(fields::caveats));
    plan
}

/// Whether `reference` must exist in the cluster, and gives something that is not known here.
pub fn is_unread(object: &Object, reference: &Node, context: &DeployerContext<'_>) -> bool {
    match referred(object, reference, context) {
        _ if stand_in(object, reference, context).is_some() => false,
        Some(source) => !is_readable(&source),
        None => !reference.is_true_at("optional"),
    }
}

/// The `spec.ignore` of the source that `reference` names.
pub fn ignore_patterns(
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
    plan.consulted.extend(written.map(|node| node.span.path().clone()));
    for source in &mut plan.sources {
        if let SourceFiles::Tree(tree) = &mut source.files {
            (tree.revision, tree.id) =
                (tree.revision.artifact(&patterns), tree.id.clone() + &patterns);
        }
    }
    plan.source_ignore = Some(patterns);
}

pub fn remote_cluster(spec: &Node) -> Option<ClusterName> {
    spec.filled_at("kubeConfig.secretRef.name").map(ClusterName::Name)
}

/// Where a path in a source is, and what identifies that source.
pub fn locate_source(
    object: &Object,
    reference: &Node,
    path: &str,
    context: &DeployerContext<'_>,
) -> (SourcePath, Node) {
    if let Some((generator, entry)) = artifact::generator_of(object, reference, context) {
        return (artifact::locate_in(&generator, &entry, path, context), entry);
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
        .or(at("semver").map(Pin::Range))
        .unwrap_or_else(|| Pin::Branch(at("branch").unwrap_or_else(|| "master".to_owned())))
}

/// An artifact's tag is taken to be that of the commit it was built from.
fn artifact_pin(spec: &Node) -> Option<Pin> {
    let at = |key| spec.get("ref")?.filled_at(key);
    (at("digest").map(Pin::Tag))
        .or(at("semver").map(Pin::Range))
        .or(at("tag").filter(|tag| tag != "latest").map(Pin::Name))
}

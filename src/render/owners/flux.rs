//! A Flux Kustomization, and the sources that Flux objects refer to.

use std::collections::BTreeMap;

use super::{Context, Location, filled};
use crate::deployer::{Deployer, Mark, Tool};
use crate::object::Object;
use crate::path::RepoPath;
use crate::render::plan::{KustomizeRecipe, Plan, Recipe};
use crate::yaml::Node;

pub fn plan(object: &Object, context: &Context<'_>) -> Option<Plan> {
    let spec = object.root.get("spec")?;
    let mut consulted = Vec::new();
    let (location, source) =
        locate(object, spec.get("sourceRef")?, spec.text_at("path").unwrap_or_default(), context);
    let recipe = match location.folder(&source.with("path", spec.get("path").cloned())) {
        Err(opaque) => *opaque,
        Ok(path) => {
            let fields = [
                ("namespace", "targetNamespace"),
                ("namePrefix", "namePrefix"),
                ("nameSuffix", "nameSuffix"),
                ("patches", "patches"),
                ("components", "components"),
                ("images", "images"),
            ];
            let settings = super::without_missing_components(context.tree, &path, spec);
            let edits =
                fields.into_iter().filter_map(|(key, own)| Some((key, settings.get(own)?.clone())));
            Recipe::Kustomize(KustomizeRecipe {
                path,
                edits: edits.collect(),
                variables: variables(object, spec, context, &mut consulted),
            })
        }
    };
    let prunes = spec.is_true_at("prune");
    let cascades = match spec.text_at("deletionPolicy") {
        Some("Delete" | "WaitForTermination") => true,
        Some("Orphan") => false,
        _ => prunes,
    };
    let force = spec.get("force").filter(|_| spec.is_true_at("force"));
    let deployer = Deployer {
        tool: Tool::Flux,
        no_prune: (!prunes).then(|| "its Kustomization does not prune".to_owned()),
        force: force.map(|it| Mark::new("Flux's `force: true`", "spec.force", it)),
        ..common(object, spec, cascades)
    };
    Some(Plan {
        cluster: remote_cluster(spec),
        consulted,
        secrets: super::secrets(object, spec.items_at("postBuild.substituteFrom"), context),
        ..Plan::owned(object, context.root, vec![recipe], deployer)
    })
}

/// What `suspend` does to a Kustomization and a HelmRelease alike.
pub fn common(object: &Object, spec: &Node, cascades: bool) -> Deployer {
    let is_suspended = spec.is_true_at("suspend");
    Deployer {
        hold: is_suspended.then(|| format!("{object} is suspended")),
        cascades: cascades && !is_suspended,
        ..Deployer::default()
    }
}

pub fn remote_cluster(spec: &Node) -> Option<String> {
    filled(spec, "kubeConfig.secretRef.name").map(str::to_owned)
}

pub fn referred(object: &Object, reference: &Node, context: &Context<'_>) -> Option<Object> {
    context.find(
        object,
        reference.text_at("kind")?,
        reference.text_at("namespace"),
        reference.text_at("name")?,
    )
}

/// Where a path in a source is, and what identifies that source.
pub(super) fn locate(
    object: &Object,
    reference: &Node,
    path: &str,
    context: &Context<'_>,
) -> (Location, Node) {
    let source = referred(object, reference, context);
    let spec = source.as_ref().and_then(|it| it.root.get("spec"));
    let identity = spec.map_or_else(|| reference.clone(), |it| it.only(&["url", "ref"]));
    let location = match (reference.text_at("kind"), spec) {
        (Some("GitRepository"), Some(spec)) => {
            let revision = ["commit", "name", "semver", "tag", "branch"]
                .iter()
                .find_map(|key| spec.get("ref")?.get(key));
            let url = spec.get("url").filter(|it| !it.is_placeholder()).and_then(Node::text);
            context.locate(
                url,
                revision.filter(|it| !it.is_placeholder()).map(Node::to_string).as_deref(),
                path,
            )
        }
        // The source that bootstraps a cluster is often made outside git. The path then decides.
        (_, None) => context.locate(None, None, path),
        _ => Location::Elsewhere,
    };
    (location, identity)
}

fn variables(
    object: &Object,
    spec: &Node,
    context: &Context<'_>,
    consulted: &mut Vec<RepoPath>,
) -> Option<BTreeMap<String, Option<String>>> {
    let post_build = spec.get("postBuild")?;
    let text =
        |node: &Node| node.text().map_or_else(|| node.to_string(), |it| it.replace('\n', ""));
    let mut variables = BTreeMap::new();
    for source in
        post_build.items_at("substituteFrom").iter().filter_map(|it| referred(object, it, context))
    {
        let is_readable = source.kind == "ConfigMap" && source.root.get("sops").is_none();
        let entries = ["data", "stringData"]
            .into_iter()
            .filter_map(|it| source.root.get(it))
            .flat_map(Node::entries);
        variables
            .extend(entries.map(|it| (it.key.to_string(), is_readable.then(|| text(&it.node)))));
        consulted.extend(is_readable.then(|| source.place().path().clone()));
    }
    let inline = post_build.get("substitute").map_or(&[][..], Node::entries);
    variables.extend(inline.iter().map(|it| (it.key.to_string(), Some(text(&it.node)))));
    let has_variables = !variables.is_empty() || !post_build.items_at("substituteFrom").is_empty();
    (has_variables || post_build.text_at("substituteStrategy") == Some("Always"))
        .then_some(variables)
}

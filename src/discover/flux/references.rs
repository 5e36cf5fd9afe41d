//! The sources, ConfigMaps and Secrets that Flux objects refer to.

use crate::common::RepoPath;
use crate::common::yaml::{Node, is_placeholder};
use crate::discover::context::DeployerContext;
use crate::discover::identity::ClusterName;
use crate::model::k8s::{Kind, Object};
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

/// The settings' variables stand in for those that only the cluster has, so a value in git wins.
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

/// Whether `reference` must exist in the cluster, and gives something that is not known here.
pub fn is_unread(object: &Object, reference: &Node, context: &DeployerContext<'_>) -> bool {
    match referred(object, reference, context) {
        _ if stand_in(object, reference, context).is_some() => false,
        Some(source) => !is_readable(&source),
        None => !reference.is_true_at("optional"),
    }
}

pub fn remote_cluster(spec: &Node) -> Option<ClusterName> {
    spec.filled_at("kubeConfig.secretRef.name").map(ClusterName::Name)
}

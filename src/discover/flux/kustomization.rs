//! A Flux Kustomization.

use super::artifact::{account_for, locate_source, read_from_artifact};
use super::references::{
    add_variables_of_settings, is_readable, referred, remote_cluster, stand_in,
};
use crate::common::RepoPath;
use crate::common::yaml::{Entry, Node};
use crate::discover::context::DeployerContext;
use crate::discover::fields::{components, filled};
use crate::discover::plan::{Plan, References};
use crate::model::k8s::Object;
use crate::render::RenderSource;
use crate::render::kustomize::{KustomizeSource, Variables};
use crate::sync::flux::{KustomizationSync, Suspension};
use crate::sync::{Deployer, DeploymentKind, SyncOption};

/// Each field of the kustomization that Flux sets, with the field that it takes it from.
const KUSTOMIZE_FIELDS: [(&str, &str); 6] = [
    ("namespace", "targetNamespace"),
    ("namePrefix", "namePrefix"),
    ("nameSuffix", "nameSuffix"),
    ("patches", "patches"),
    ("components", "components"),
    ("images", "images"),
];

pub fn plan(object: &Object, context: &DeployerContext<'_>) -> Option<Plan> {
    let spec = object.root.get("spec")?;
    let mut value_files = Vec::new();
    let variables = variables(object, spec, context, &mut value_files);
    let written = spec.text_at("path").unwrap_or_default();
    let path = variables.as_ref().and_then(|it| own_path(object, written, it));
    let (location, identity) =
        locate_source(object, spec.get("sourceRef")?, path.as_deref().unwrap_or(written), context);
    let source = match location.open(context) {
        None => {
            let keys = [&KUSTOMIZE_FIELDS.map(|(_, own)| own)[..], &["path", "postBuild"]].concat();
            location.undetected(identity.overlaid_with(&spec.only(&keys)))
        }
        Some((files, path)) => {
            let present = components(spec, &path, |it| files.kustomizations.contains(it));
            let settings = spec.with("components", present);
            let edit = |(key, own)| Some((key, filled(&settings, own)?.clone()));
            let edits = KUSTOMIZE_FIELDS.into_iter().filter_map(edit).collect();
            let source = KustomizeSource { edits, variables, ..KustomizeSource::at(path) };
            location.source(RenderSource::Kustomize(source))
        }
    };
    let prunes = spec.is_true_at("prune");
    let cascades = match spec.text_at("deletionPolicy") {
        Some("Delete" | "WaitForTermination") => true,
        Some("Orphan") => false,
        _ => prunes,
    };
    let sync = KustomizationSync {
        name: object.name.clone(),
        namespace: object.namespace.clone(),
        suspension: Suspension::of(object),
        prunes,
        cascades,
        common_metadata: spec.get("commonMetadata").cloned(),
        force: SyncOption::switched_on(&object.root, "spec.force", "Flux's `force: true`"),
    };
    let deployer = Deployer::Kustomization(sync.into());
    let mut plan = Plan {
        cluster: remote_cluster(spec),
        references: References { value_files, ..References::default() },
        ..Plan::owned(object, context.root, DeploymentKind::Kustomization, vec![source], deployer)
    };
    read_from_artifact(&mut plan, object, spec.get("sourceRef")?, context);
    let references = spec.items_at("postBuild.substituteFrom").iter().chain(spec.get("sourceRef"));
    Some(account_for(plan, object, references, context))
}

/// A root applies its own object, and so fills in its path from its own variables.
fn own_path(object: &Object, written: &str, variables: &Variables) -> Option<String> {
    let path = variables.apply(written).ok()?;
    let folder = RepoPath::default().join(&path)?;
    (!folder.is_root() && object.span().path().is_within(&folder)).then_some(path)
}

fn variables(
    object: &Object,
    spec: &Node,
    context: &DeployerContext<'_>,
    value_files: &mut Vec<RepoPath>,
) -> Option<Variables> {
    let post_build = spec.get("postBuild")?;
    let text = |node: &Node| node.scalar().unwrap_or_default().replace('\n', "");
    let known = |map: &Node| {
        let entry = |it: &Entry| (it.key.to_string(), Some(text(&it.node)));
        map.entries().iter().map(entry).collect::<Vec<_>>()
    };
    let (mut variables, mut is_whole) = (Variables::default(), true);
    for reference in post_build.items_at("substituteFrom") {
        let (source, given) =
            (referred(object, reference, context), stand_in(object, reference, context));
        let readable = source.as_ref().filter(|it| is_readable(it));
        let is_in_git = readable.is_some();
        let maps = source.iter().flat_map(|it| ["data", "stringData"].map(|key| it.root.get(key)));
        let written = maps.flatten().flat_map(known);
        variables
            .values
            .extend(written.map(|(name, it)| (name, if is_in_git { it } else { None })));
        variables.values.extend(given.iter().flat_map(known));
        value_files.extend(readable.map(|it| it.span().path().clone()));
        is_whole &= is_in_git;
        variables.has_unread |=
            source.is_none() && given.is_none() && !reference.is_true_at("optional");
        variables.may_be_none |= source.is_none();
    }
    variables.values.extend(post_build.get("substitute").into_iter().flat_map(known));
    if !is_whole {
        add_variables_of_settings(&mut variables, object, context);
    }
    let is_sure = !variables.values.is_empty()
        || variables.has_unread
        || post_build.text_at("substituteStrategy") == Some("Always");
    (is_sure || variables.may_be_none).then_some(Variables { may_be_none: !is_sure, ..variables })
}

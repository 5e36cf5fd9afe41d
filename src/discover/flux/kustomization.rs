//! A Flux Kustomization.

use super::artifact::{account_for, locate_source, read_from_artifact};
use super::references::{
    add_variables_of_settings, is_readable, referred, remote_cluster, stand_in,
};
use crate::common::RepoPath;
use crate::common::yaml::{Entry, Node};
use crate::discover::context::DeployerContext;
use crate::discover::identity::DeploymentKind;
use crate::discover::plan::{Plan, References};
use crate::input::revision::Revision;
use crate::model::k8s::Object;
use crate::model::outcome::OptionKey;
use crate::render::RenderSource;
use crate::render::kustomize::{KustomizeSource, Variables};
use crate::sync::flux::{KustomizationSync, Suspension};
use crate::sync::{Deployer, SyncOption};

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
            let keys = KUSTOMIZE_FIELDS.map(|(_, own)| own);
            location.undetected(
                identity.overlaid_with(&spec.only(&[&keys[..], &["path", "postBuild"]].concat())),
            )
        }
        Some((files, path)) => {
            let settings = without_missing_components(files, &path, spec);
            let edit = |(key, own)| {
                Some((key, settings.get(own).filter(|it| it.text() != Some(""))?.clone()))
            };
            let edits = KUSTOMIZE_FIELDS.into_iter().filter_map(edit).collect();
            let capabilities = Default::default();
            location.source(RenderSource::Kustomize(KustomizeSource {
                path,
                edits,
                variables,
                capabilities,
            }))
        }
    };
    let prunes = spec.is_true_at("prune");
    let cascades = match spec.text_at("deletionPolicy") {
        Some("Delete" | "WaitForTermination") => true,
        Some("Orphan") => false,
        _ => prunes,
    };
    let force = spec.get("force").filter(|_| spec.is_true_at("force"));
    let sync = KustomizationSync {
        name: object.name.clone(),
        namespace: object.namespace.clone(),
        suspension: Suspension::of(object),
        prunes,
        cascades,
        common_metadata: spec.get("commonMetadata").cloned(),
        force: force.map(|node| {
            SyncOption::new("Flux's `force: true`", OptionKey::Field("spec.force"), node)
        }),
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
    let filled = variables.apply(written).ok()?;
    let folder = RepoPath::default().join(&filled)?;
    (!folder.is_root() && object.span().path().is_within(&folder)).then_some(filled)
}

fn without_missing_components(files: &Revision, folder: &RepoPath, spec: &Node) -> Node {
    let stays = |component: &&Node| {
        let path = component.text().and_then(|text| folder.join(text));
        !spec.is_true_at("ignoreMissingComponents")
            || path.is_some_and(|path| files.kustomizations.contains(&path))
    };
    let kept = |list: &Node| list.with_items(list.items().iter().filter(stays).cloned());
    spec.with("components", spec.get("components").map(kept))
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
        let is_in_git = source.as_ref().is_some_and(is_readable);
        let maps = source.iter().flat_map(|it| ["data", "stringData"].map(|key| it.root.get(key)));
        let written = maps.flatten().flat_map(known);
        variables.values.extend(written.map(|(name, it)| (name, it.filter(|_| is_in_git))));
        variables.values.extend(given.iter().flat_map(known));
        value_files
            .extend(source.as_ref().filter(|_| is_in_git).map(|it| it.span().path().clone()));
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

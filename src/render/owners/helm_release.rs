//! A Flux HelmRelease.

use sha2::{Digest, Sha256};

use super::flux::{self, referred};
use super::{Context, filled};
use crate::deployer::{Deployer, Mark, Tool};
use crate::object::Object;
use crate::path::RepoPath;
use crate::render::chart;
use crate::render::plan::{ChartSource, HelmRecipe, Plan, Recipe, RemoteChart, Values};
use crate::render::tree::Tree;
use crate::words::hex;
use crate::yaml::Node;

const LONGEST_RELEASE_NAME: usize = 53;

pub fn plan(object: &Object, context: &Context<'_>) -> Option<Plan> {
    let spec = object.root.get("spec")?;
    let namespace_at = |key: &str| {
        spec.get(key)
            .or(object.root.at("metadata.namespace"))
            .cloned()
            .unwrap_or_else(|| spec.with_text("default"))
    };
    let (namespace, name) = (namespace_at("targetNamespace"), release_name(object, spec));
    let mut release = vec![
        ("release name", name.clone()),
        ("target namespace", namespace.clone()),
        ("storage namespace", namespace_at("storageNamespace")),
    ];

    let mut consulted = Vec::new();
    let recipe = match chart(object, spec, context, &mut consulted)? {
        Err(opaque) => *opaque,
        Ok((chart, files)) => {
            let chart_name = match &chart {
                ChartSource::Remote(remote) => {
                    Some(remote.name.clone()).filter(|_| !remote.repository.is_empty())
                }
                ChartSource::Local(folder) => {
                    chart::document(context.tree, folder, chart::FILE_NAME)
                        .and_then(|it| Some(it.get("name")?.to_string()))
                }
            };
            let is_in_place =
                spec.text_at("upgrade.chartNameChangeStrategy") == Some("InPlaceUpdate");
            release.extend(chart_name.filter(|_| !is_in_place).map(|it| {
                ("chart name", spec.at("chart.spec.chart").unwrap_or(spec).with_text(&it))
            }));
            Recipe::Helm(HelmRecipe {
                namespace: Some(namespace.to_string()),
                replaces_defaults: !files.is_empty(),
                values: files
                    .into_iter()
                    .chain(values(object, spec, context, &mut consulted))
                    .collect(),
                post_renderers: spec
                    .items_at("postRenderers")
                    .iter()
                    .filter_map(|it| it.get("kustomize"))
                    .cloned()
                    .collect(),
                ..HelmRecipe::new(chart, &name.to_string())
            })
        }
    };
    let deployer = Deployer {
        tool: Tool::Helm,
        uninstall: uninstall_remediation(spec),
        release,
        ..flux::common(object, spec, true)
    };
    Some(Plan {
        namespace: Some(namespace),
        cluster: flux::remote_cluster(spec),
        consulted,
        secrets: super::secrets(object, spec.items_at("valuesFrom"), context),
        ..Plan::owned(object, context.root, vec![recipe], deployer)
    })
}

fn release_name(object: &Object, spec: &Node) -> Node {
    let (name, written) = match (filled(spec, "releaseName"), filled(spec, "targetNamespace")) {
        (Some(name), _) => (name.to_owned(), spec.get("releaseName")),
        (None, Some(namespace)) => {
            (format!("{namespace}-{}", object.name), spec.get("targetNamespace"))
        }
        (None, None) => (object.name.clone(), object.root.at("metadata.name")),
    };
    let shortened = || format!("{:.40}-{:.12}", name, hex(&Sha256::digest(&name)));
    written.unwrap_or(spec).with_text(&if name.len() > LONGEST_RELEASE_NAME {
        shortened()
    } else {
        name.clone()
    })
}

fn uninstall_remediation(spec: &Node) -> Option<Mark> {
    const FIELD: &str = "upgrade.remediation.strategy";
    let strategy = spec.at(FIELD).filter(|it| it.text() == Some("uninstall"))?;
    let retries = spec.at("upgrade.remediation.retries").and_then(Node::int).unwrap_or(0);
    let acts = (retries != 0 || spec.is_true_at("upgrade.remediation.remediateLastFailure"))
        && spec.text_at("upgrade.strategy.name") != Some("RetryOnFailure");
    acts.then(|| {
        Mark::new(
            "after a refused upgrade, Flux's `strategy: uninstall`",
            &format!("spec.{FIELD}"),
            strategy,
        )
    })
}

type Located = Result<(ChartSource, Vec<Values>), Box<Recipe>>;

/// The chart and its `valuesFiles`.
fn chart(
    object: &Object,
    spec: &Node,
    context: &Context<'_>,
    consulted: &mut Vec<RepoPath>,
) -> Option<Located> {
    let remote = |repository: &str, name: &str, version: Option<&Node>| {
        let version = version.map(Node::to_string).unwrap_or_default();
        ChartSource::Remote(RemoteChart {
            repository: repository.to_owned(),
            name: name.to_owned(),
            version,
        })
    };
    let mut find = |reference: &Node| {
        let source = referred(object, reference, context)?;
        consulted.push(source.place().path().clone());
        source.root.get("spec").cloned()
    };
    let template = match spec.get("chartRef").map(|it| (it, find(it))) {
        None => spec.at("chart.spec")?.clone(),
        Some((reference, Some(source))) if reference.text_at("kind") == Some("HelmChart") => source,
        Some((reference, source)) => {
            let url = source
                .as_ref()
                .and_then(|it| it.text_at("url")?.trim_end_matches('/').rsplit_once('/'));
            let (repository, name) = url.unwrap_or(("", reference.text_at("name")?));
            let version = source.as_ref().and_then(|it| it.at("ref.tag").or(it.at("ref.semver")));
            return Some(Ok((remote(repository, name, version), vec![])));
        }
    };
    let (reference, name) = (template.get("sourceRef")?, template.text_at("chart")?);
    let files = template.items_at("valuesFiles").iter().filter_map(Node::text);
    if reference.text_at("kind") == Some("HelmRepository") {
        let source = find(reference);
        let chart = remote(
            source.as_ref().and_then(|it| it.text_at("url")).unwrap_or_default(),
            name,
            template.get("version"),
        );
        return Some(Ok((chart, files.map(|it| Values::InChart(it.to_owned())).collect())));
    }
    let (location, source) = flux::locate(object, reference, name, context);
    let is_wanted = |it: &RepoPath| {
        !template.is_true_at("ignoreMissingValuesFiles") || context.tree.snapshot.get(it).is_some()
    };
    let files = files
        .filter_map(|it| RepoPath::default().join(it))
        .filter(is_wanted)
        .map(Values::File)
        .collect();
    Some(
        location
            .folder(&source.with("release", Some(spec.clone())))
            .map(|folder| (ChartSource::Local(folder), files)),
    )
}

/// `valuesFrom` in order, then the inline values, then the entries with a `targetPath`.
fn values(
    object: &Object,
    spec: &Node,
    context: &Context<'_>,
    consulted: &mut Vec<RepoPath>,
) -> Vec<Values> {
    let (mut layers, mut targeted) = (Vec::new(), Vec::new());

    for reference in
        spec.items_at("valuesFrom").iter().filter(|it| it.text_at("kind") == Some("ConfigMap"))
    {
        let Some(source) = referred(object, reference, context) else { continue };
        consulted.push(source.place().path().clone());
        let Some(value) = source
            .root
            .get("data")
            .and_then(|it| it.get(reference.text_at("valuesKey").unwrap_or("values.yaml")))
        else {
            continue;
        };
        match filled(reference, "targetPath") {
            Some(key) => targeted.push(Values::Set {
                key: key.to_owned(),
                value: value.clone(),
                is_text: false,
            }),
            None => layers.extend(Values::embedded(value)),
        }
    }
    layers
        .into_iter()
        .chain(spec.get("values").cloned().map(Values::Inline))
        .chain(targeted)
        .collect()
}

/// By default Flux takes a chart from git anew only when its version changes.
pub fn unreleased_chart(trees: &[Tree<'_>; 2], plan: &Plan) -> Option<String> {
    let owner = plan.owner.as_ref().filter(|_| plan.deployer.tool == Tool::Helm)?;
    let folder = plan.recipes.first()?.path()?;
    let [old, new] = trees
        .each_ref()
        .map(|tree| chart::document(tree, folder, chart::FILE_NAME)?.get("version").cloned());
    let follows_revisions = owner.root.text_at("spec.chart.spec.reconcileStrategy")
        == Some("Revision")
        || owner.root.at("spec.chartRef").is_some();
    (old.is_some() && old == new && !follows_revisions)
        .then(|| format!("the chart's `version` is the same, so {owner} does not take it"))
}

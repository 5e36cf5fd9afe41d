//! A Flux HelmRelease.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

use super::references::{account_for, is_unread, locate_source, referred, remote_cluster};
use super::sync::{ReleaseSync, Suspension};
use crate::common::{RepoPath, hex};
use crate::deployers::apply_mode::SyncOption;
use crate::deployers::context::DeployerContext;
use crate::deployers::deployer::Deployer;
use crate::deployers::plan::{Caveat, DeploymentKind, Plan};
use crate::k8s::Object;
use crate::outcome::{OptionKey, ReleasePart};
use crate::render::helm::chart;
use crate::render::{
    ChartSource, Gap, GapKind, HelmSource, RemoteChart, RenderSource, Source, Values,
};
use crate::revision::CHART_FILE;
use crate::signs;
use crate::yaml::Node;

const LONGEST_RELEASE_NAME: usize = 53;

pub fn plan(object: &Object, context: &DeployerContext<'_>) -> Option<Plan> {
    let spec = object.root.get("spec")?;
    let namespace_at = |key: &str| {
        let written = [spec.get(key), object.root.at("metadata.namespace")].into_iter().flatten();
        written
            .into_iter()
            .find(|name| name.text() != Some(""))
            .cloned()
            .unwrap_or_else(|| spec.with_text("default"))
    };
    let (namespace, name) = (namespace_at("targetNamespace"), release_name(object, spec));
    let mut sync = ReleaseSync {
        name: object.name.clone(),
        namespace: object.namespace.clone(),
        suspension: Suspension::of(object),
        uninstall: uninstall_remediation(spec),
        forces: spec.is_true_at("upgrade.force"),
        identity: vec![
            (ReleasePart::Name, name.clone()),
            (ReleasePart::TargetNamespace, namespace.clone()),
            (ReleasePart::StorageNamespace, namespace_at("storageNamespace")),
        ],
        awaited_chart_version: None,
    };
    let mut consulted = Vec::new();
    let source = match find_chart(object, spec, context, &mut consulted)? {
        FoundChart::Elsewhere(source) => *source,
        FoundChart::Chart(chart, files) => {
            sync.identity
                .extend(chart_name(spec, &chart, context).map(|it| (ReleasePart::Chart, it)));
            sync.awaited_chart_version = awaited_version(spec, &chart, context);
            let post_renderers = spec.items_at("postRenderers").iter();
            RenderSource::Helm(HelmSource {
                namespace: namespace.scalar().map(Cow::into_owned),
                replaces_defaults: !files.is_empty(),
                values: [files, values(object, spec, context, &mut consulted)].concat(),
                post_renderers: post_renderers
                    .filter_map(|it| it.get("kustomize"))
                    .cloned()
                    .collect(),
                ..HelmSource::new(chart, name.text().unwrap_or_default())
            })
            .into()
        }
    };
    let deployer = Deployer::HelmRelease(sync);
    let given = spec.items_at("valuesFrom").iter();
    let unread = given.clone().filter(|reference| is_unread(object, reference, context));
    let plan = Plan {
        namespace: Some(namespace),
        cluster: remote_cluster(spec),
        consulted,
        caveats: unread.filter_map(unread_values).collect(),
        ..Plan::owned(object, context.root, DeploymentKind::HelmRelease, vec![source], deployer)
    };
    let sources = spec.get("chartRef").into_iter().chain(spec.at("chart.spec.sourceRef"));
    Some(account_for(plan, object, given.chain(sources), context))
}

/// `None` for a single value that is no storage, such as a password.
fn unread_values(reference: &Node) -> Option<Caveat> {
    let (kind, name) = (reference.text_at("kind")?, reference.text_at("name")?);
    let gap = Gap {
        subject: name.to_owned(),
        reason: format!(
            "it is rendered without the values of the {kind} {name}, which cannot be read"
        ),
        help: "Keep the storage values in the HelmRelease, or in a ConfigMap in the repository.",
        kind: GapKind::Input,
    };
    let may_be_storage =
        reference.text_at("targetPath").is_none_or(|key| signs::may_be_in(key.as_bytes()));
    may_be_storage.then(|| Caveat { gap, written: reference.clone() })
}

/// `None` if it is not known, or if Flux keeps the release through a change of it.
fn chart_name(spec: &Node, chart: &ChartSource, context: &DeployerContext<'_>) -> Option<Node> {
    let name = match chart {
        ChartSource::Remote(remote) => {
            Some(remote.name.clone()).filter(|_| !remote.repository.is_empty())?
        }
        ChartSource::Local(folder) => {
            chart::document(context.revision, folder, CHART_FILE)?.filled_at("name")?
        }
    };
    let is_in_place = spec.text_at("upgrade.chartNameChangeStrategy") == Some("InPlaceUpdate");
    (!is_in_place).then(|| spec.at("chart.spec.chart").unwrap_or(spec).with_text(&name))
}

/// By default Flux takes a chart from git anew only when its version changes.
fn awaited_version(
    spec: &Node,
    chart: &ChartSource,
    context: &DeployerContext<'_>,
) -> Option<Node> {
    let ChartSource::Local(folder) = chart else { return None };
    let follows_revisions = spec.text_at("chart.spec.reconcileStrategy") == Some("Revision")
        || spec.get("chartRef").is_some();
    let version = chart::document(context.revision, folder, CHART_FILE)?.get("version").cloned();
    version.filter(|_| !follows_revisions)
}

fn release_name(object: &Object, spec: &Node) -> Node {
    let (name, written) = match (spec.filled_at("releaseName"), spec.filled_at("targetNamespace")) {
        (Some(name), _) => (name, spec.get("releaseName")),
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

fn uninstall_remediation(spec: &Node) -> Option<SyncOption> {
    let strategy =
        spec.at("upgrade.remediation.strategy").filter(|it| it.text() == Some("uninstall"))?;
    let retries = spec.at("upgrade.remediation.retries").and_then(Node::int).unwrap_or(0);
    let acts = (retries != 0 || spec.is_true_at("upgrade.remediation.remediateLastFailure"))
        && spec.text_at("upgrade.strategy.name") != Some("RetryOnFailure");
    acts.then(|| {
        SyncOption::new(
            "after a refused upgrade, Flux's `strategy: uninstall`",
            OptionKey::Field("spec.upgrade.remediation.strategy"),
            strategy,
        )
    })
}

enum FoundChart {
    /// With its `valuesFiles`.
    Chart(ChartSource, Vec<Values>),
    /// In git, but in another revision or repository.
    Elsewhere(Box<Source>),
}

fn find_chart(
    object: &Object,
    spec: &Node,
    context: &DeployerContext<'_>,
    consulted: &mut Vec<RepoPath>,
) -> Option<FoundChart> {
    let remote = |repository: &str, name: &str, version: Option<&Node>| {
        let version = version.and_then(Node::scalar).unwrap_or_default().into_owned();
        ChartSource::Remote(RemoteChart {
            repository: repository.to_owned(),
            name: name.to_owned(),
            version,
        })
    };
    let mut find = |reference: &Node| {
        let source = referred(object, reference, context)?;
        consulted.push(source.span().path().clone());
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
            return Some(FoundChart::Chart(remote(repository, name, version), vec![]));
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
        return Some(FoundChart::Chart(
            chart,
            files.map(|it| Values::InChart(it.to_owned())).collect(),
        ));
    }
    let (location, source) = locate_source(object, reference, name, context);
    let is_wanted = |file: &RepoPath| {
        !template.is_true_at("ignoreMissingValuesFiles")
            || context.revision.snapshot.get(file).is_some()
    };
    let files = files
        .filter_map(|it| RepoPath::default().join(it))
        .filter(is_wanted)
        .map(Values::File)
        .collect();
    Some(match location.here() {
        Some(folder) => FoundChart::Chart(ChartSource::Local(folder), files),
        None => FoundChart::Elsewhere(Box::new(
            location.undetected(source.with("release", Some(spec.clone()))),
        )),
    })
}

/// `valuesFrom` in order, then the inline values, then the entries with a `targetPath`.
fn values(
    object: &Object,
    spec: &Node,
    context: &DeployerContext<'_>,
    consulted: &mut Vec<RepoPath>,
) -> Vec<Values> {
    let (mut layers, mut targeted) = (Vec::new(), Vec::new());

    for reference in
        spec.items_at("valuesFrom").iter().filter(|it| it.text_at("kind") == Some("ConfigMap"))
    {
        let Some(source) = referred(object, reference, context) else { continue };
        consulted.push(source.span().path().clone());
        let Some(value) = source
            .root
            .get("data")
            .and_then(|it| it.get(reference.text_at("valuesKey").unwrap_or("values.yaml")))
        else {
            continue;
        };
        match reference.filled_at("targetPath") {
            Some(key) => targeted.push(Values::Set { key, value: value.clone(), is_text: false }),
            None => layers.extend(Values::embedded(value)),
        }
    }
    layers
        .into_iter()
        .chain(spec.get("values").cloned().map(Values::Inline))
        .chain(targeted)
        .collect()
}

//! A FluxInstance, whose `sync` the Flux Operator turns into the root of a cluster.

use serde_json::json;

use super::kustomization;
use crate::common::RepoPath;
use crate::common::yaml::{Edit, Node};
use crate::discover::context::DeployerContext;
use crate::discover::fields::filled;
use crate::discover::plan::{Plan, PlanOrigin};
use crate::model::k8s::{Object, Objects};
use crate::render::RenderSource;
use crate::render::helm::{ChartSource, merged_values};

/// The chart whose value `instance` is the `spec` of a FluxInstance.
pub const CHART: &str = "flux-instance";
/// The values of that chart that decide which files a cluster has.
const DECIDING_VALUES: [&str; 3] = ["instance.sync.url", "instance.sync.ref", "instance.sync.path"];

/// The root that a release of that chart makes. It is known without fetching the chart.
pub fn plan_of_release(release: &Plan, context: &DeployerContext<'_>) -> Option<Plan> {
    let (owner, helm) =
        (release.owner.as_ref()?, release.renderers().find_map(RenderSource::helm)?);
    if !matches!(&helm.chart, ChartSource::Remote(chart) if chart.name == CHART) {
        return None;
    }
    let values = merged_values(context.revision, owner.root.only(&[]), &helm.values);
    let sync = values.at("instance.sync").filter(|it| it.filled_at("url").is_some())?;
    let sync = sync.with_json(&json!({ "kind": "GitRepository" })).overlaid_with(sync);
    let root = owner.root.only(&["metadata"]).with_at("spec.sync", sync);
    let instance = Object { namespace: helm.namespace.clone(), root, ..owner.clone() };
    let mut plan = plan(&instance, context)?;
    plan.references.value_files.extend_from_slice(&release.references.value_files);
    Some(plan)
}

/// The edits of that chart's values that give a cluster other files.
pub fn root_edits(old: &Node, new: &Node) -> impl Iterator<Item = Edit> {
    DECIDING_VALUES.into_iter().filter_map(|field| Edit::at(field, old, new))
}

pub fn plan(instance: &Object, context: &DeployerContext<'_>) -> Option<Plan> {
    let sync = instance.root.at("spec.sync")?;
    if sync.text_at("kind") != Some("GitRepository") {
        return None;
    }
    let namespace = instance.namespace.as_deref().unwrap_or("flux-system");
    let name = filled(sync, "name").and_then(Node::text).unwrap_or(namespace);
    let made = |api_version, kind, spec| Object {
        namespace: Some(namespace.to_owned()),
        ..Object::new(api_version, kind, name, instance.root.with("spec", Some(spec)))
    };
    let reference = sync.only(&[]).with("name", sync.get("ref").cloned());
    let source = sync.only(&["url"]).with("ref", Some(reference));
    let source = Objects::from(vec![made("source.toolkit.fluxcd.io/v1", "GitRepository", source)]);
    let fixed = json!({ "prune": true, "sourceRef": { "kind": "GitRepository", "name": name } });
    let spec = sync.with_json(&fixed).with("path", sync.get("path").cloned());
    let nearby = [&source].into_iter().chain(context.nearby.clone()?).collect();
    let root = made("kustomize.toolkit.fluxcd.io/v1", "Kustomization", spec);
    let mut plan =
        kustomization::plan(&root, &DeployerContext { nearby: Some(nearby), ..context.clone() })?;
    // The folder names the cluster, as it does for a root that deploys its own manifest.
    let folder = RepoPath::default()
        .join(sync.text_at("path").unwrap_or_default().trim_start_matches('/'))?;
    (plan.id.root, plan.origin) = (folder.to_string(), PlanOrigin::Instance);
    Some(plan)
}

//! A FluxInstance, whose `sync` the Flux Operator turns into the root of a cluster.

use serde_json::json;

use super::kustomization;
use crate::discover::context::DeployerContext;
use crate::discover::plan::Plan;
use crate::model::k8s::{Object, Objects};

pub fn plan(instance: &Object, context: &DeployerContext<'_>) -> Option<Plan> {
    let sync = instance.root.at("spec.sync")?;
    if sync.text_at("kind") != Some("GitRepository") {
        return None;
    }
    let namespace = instance.namespace.as_deref().unwrap_or("flux-system");
    let name = sync.text_at("name").unwrap_or(namespace);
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
    kustomization::plan(&root, &DeployerContext { nearby: Some(nearby), ..context.clone() })
}

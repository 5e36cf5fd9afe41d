//! An Application's plan: its sources, its destination and how it syncs.

use super::application::{Application, destination_namespace};
use super::fields;
use crate::common::yaml::{self, Node, Value};
use crate::discover::context::DeployerContext;
use crate::discover::identity::{ClusterName, DeploymentKind};
use crate::discover::plan::{Plan, References};
use crate::model::k8s::Object;
use crate::sync::Deployer;
use crate::sync::argocd::{ApplicationSync, Automation, FINALIZER, TRACKING_METHOD, Tracking};

const IGNORE_KEY: &str = "resource.customizations.ignoreDifferences.";

pub fn plan(object: &Object, context: &DeployerContext<'_>) -> Option<Plan> {
    let spec = object.root.get("spec")?;
    let application = Application::new(object, context)?;
    let (written, namespace) = (application.written, destination_namespace(spec));
    let (mut value_files, mut possible_inputs) = (Vec::new(), Vec::new());
    let sources = written
        .iter()
        .flat_map(|source| application.sources(source, &mut value_files, &mut possible_inputs));
    let sources = sources.collect();
    let cluster = match spec.filled_at("destination.server").or(spec.filled_at("destination.name"))
    {
        Some(server) if !server.contains("://kubernetes.default.svc") => {
            ClusterName::of(server.trim_end_matches('/'))
        }
        _ => ClusterName::in_cluster(),
    };
    let deployer = Deployer::Application(sync_settings(object, spec, context));
    Some(Plan {
        namespace: namespace.cloned(),
        cluster: Some(cluster),
        references: References {
            value_files,
            possible_inputs,
            unmodelled_fields: fields::caveats(object),
            ..References::default()
        },
        ..Plan::owned(object, context.root, DeploymentKind::Application, sources, deployer)
    })
}

fn sync_settings(object: &Object, spec: &Node, context: &DeployerContext<'_>) -> ApplicationSync {
    let is_enabled = |automated: &&Node| {
        automated.get("enabled").is_none_or(|flag| flag.value != Value::Bool(false))
    };
    let automation =
        spec.at("syncPolicy.automated").filter(is_enabled).map(|automated| Automation {
            prunes: automated.is_true_at("prune"),
            heals: automated.is_true_at("selfHeal"),
            allows_empty: automated.is_true_at("allowEmpty"),
        });
    let settings = context.find(object, "ConfigMap", None, "argocd-cm");
    let data = settings.as_ref().and_then(|settings| settings.root.get("data"));
    let shared_rules = data.map_or(&[][..], Node::entries).iter().filter_map(|entry| {
        let (group, kind) = match entry.key.strip_prefix(IGNORE_KEY)? {
            "all" => ("*", "*"),
            target => target.split_once('_').unwrap_or(("", target)),
        };
        let rule = yaml::embedded(&entry.node).into_iter().next()?.ok()?;
        Some(
            rule.with("group", Some(rule.with_text(group)))
                .with("kind", Some(rule.with_text(kind))),
        )
    });
    let mut finalizers = object.root.items_at("metadata.finalizers").iter().filter_map(Node::text);
    let setting = |key| data?.get(key)?.text().filter(|it| !it.is_empty());
    ApplicationSync {
        name: object.name.clone(),
        automation,
        cascades: finalizers.any(|name| name.starts_with(FINALIZER)),
        options: spec.items_at("syncPolicy.syncOptions").to_vec(),
        ignore_rules: spec
            .items_at("ignoreDifferences")
            .iter()
            .cloned()
            .chain(shared_rules)
            .collect(),
        tracking: setting(TRACKING_METHOD)
            .map(|method| if method == "label" { Tracking::Label } else { Tracking::Annotation }),
        instance_label: setting("application.instanceLabelKey").map(str::to_owned),
    }
}

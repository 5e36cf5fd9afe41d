//! What the deployer does with an object, read from its marks. A deployer's mark on an object
//! means that this deployer applies it.

use crate::object::Object;
use crate::predict::controller::Scene;
use crate::storage::edit::Edit;
use crate::yaml::Node;

const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const FLUX_PREFIX: &str = "kustomize.toolkit.fluxcd.io";
const HELM_POLICY: &str = "helm.sh/resource-policy";

/// A setting that changes what the deployer does.
#[derive(Clone)]
pub struct Mark {
    /// For messages: "Argo CD's `Force=true`".
    pub title: String,
    pub node: Node,
    pub edit: Edit,
}

pub enum Write {
    Apply,
    /// The whole object is sent, with no merge.
    Put(Mark),
    /// Deleted and created if the update is refused as invalid.
    ForceWhenRefused(Mark),
    /// Deleted and created on every sync.
    AlwaysReplace(Mark),
    Skip(Mark),
}

/// Marks count on the live object too, so removing one takes effect only after this sync.
pub fn write(base: &Scene<'_>, head: &Scene<'_>) -> Write {
    let (live, target) = (base.object, head.object);
    let argo = |option| argo_option(target, option).or_else(|| argo_option(live, option));
    let flux = |key, value| flux_mark(target, key, value).or_else(|| flux_mark(live, key, value));
    let skip = flux_mark(target, "ssa", "IfNotPresent")
        .or_else(|| flux("ssa", "Ignore"))
        .or_else(|| flux("reconcile", "disabled"));
    if let Some(mark) = skip {
        return Write::Skip(mark);
    }
    match (argo("Force=true"), argo("Replace=true")) {
        (Some(force), Some(_)) => Write::AlwaysReplace(Mark {
            title: "Argo CD's `Force=true,Replace=true`".into(),
            ..force
        }),
        (None, Some(replace)) => Write::Put(replace),
        // kubectl cannot force a server-side apply.
        (Some(force), None) if argo_option(target, "ServerSideApply=true").is_none() => {
            Write::ForceWhenRefused(force)
        }
        _ => flux("force", "enabled").map_or(Write::Apply, Write::ForceWhenRefused),
    }
}

/// The mark on the live object that keeps it from being pruned.
pub fn prune_stopper(base: &Scene<'_>) -> Option<Mark> {
    let live = base.object;
    let flux = [("prune", "disabled"), ("reconcile", "disabled"), ("ssa", "Ignore")];
    // Argo CD and Flux's Kustomizations prune in spite of Helm's mark.
    let tags =
        ["metadata.annotations", "metadata.labels"].into_iter().filter_map(|it| live.root.at(it));
    let mut keys = tags.flat_map(Node::entries).map(|entry| &entry.key);
    let is_helms =
        !keys.any(|key| key.starts_with("argocd.argoproj.io/") || key.starts_with(FLUX_PREFIX));
    let helm = live
        .annotation(HELM_POLICY)
        .filter(|it| is_helms && it.text().map(str::trim) == Some("keep"));
    argo_option(live, "Prune=false")
        .or_else(|| flux.into_iter().find_map(|(key, value)| flux_mark(live, key, value)))
        .or_else(|| Some(mark(format!("`{HELM_POLICY}: keep`"), HELM_POLICY, helm?)))
}

fn argo_option(object: &Object, option: &str) -> Option<Mark> {
    let node = object.annotation(ARGO_OPTIONS)?;
    let is_set = node.text()?.split(',').any(|it| it.trim() == option);
    is_set.then(|| mark(format!("Argo CD's `{option}`"), ARGO_OPTIONS, node))
}

fn flux_mark(object: &Object, key: &str, value: &str) -> Option<Mark> {
    let full_key = format!("{FLUX_PREFIX}/{key}");
    let mut written = object.annotation(&full_key).into_iter().chain(object.label(&full_key));
    let node = written.find(|node| node.text().is_some_and(|it| it.eq_ignore_ascii_case(value)))?;
    Some(mark(format!("Flux's `{key}: {value}`"), &full_key, node))
}

fn mark(title: String, key: &str, node: &Node) -> Mark {
    Mark { title, node: node.clone(), edit: Edit::new(key, Some(node), Some(node)) }
}

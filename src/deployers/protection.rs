//! What would stop a deletion. Each tool reads only its own marks, and reads them from what is
//! live, so each of these takes a sync of its own.

use super::apply_mode::ApplyMode;
use super::argocd::application::FINALIZER;
use super::argocd::sync::SYNC_OPTIONS;
use super::argocd::{API, APPLICATION};
use super::deployer::{Deployer, Tool};
use super::flux::FLUX_MARKS;
use super::flux::resource_set::OPERATOR_MARKS;
use super::helm::RESOURCE_POLICY;
use super::hook::Hook;
use super::plan::{Plan, PlanOrigin};
use crate::common::shell_word;
use crate::k8s::Object;
use crate::remedy::{Step, kubectl};
use crate::render::RenderSource;
use crate::yaml::Node;

pub const PRESERVE: &str = "spec.syncPolicy.preserveResourcesOnDeletion";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeletedBy {
    /// It leaves git.
    Prune,
    /// Its Application, Kustomization or release is deleted.
    Cascade,
}

impl Deployer {
    /// How to make the deployer leave `live` in the cluster.
    pub fn protection(&self, live: &Object, by: DeletedBy) -> Step {
        let Some(tool) = self.likely_tool(live) else {
            let [argo, flux] = [Tool::ArgoCd, Tool::Flux].map(|it| mark(it, live, by).join(": "));
            return Step::edit(format!(
                "First sync `{argo}` on {live} if Argo CD deploys it, or `{flux}` if Flux does. \
                 It then stays in the cluster."
            ));
        };
        let [key, value] = mark(tool, live, by);
        if let Some(obstacle) = self.obstacle_to_edits(live).filter(|_| tool != Tool::Helm) {
            let text = format!("Mark the live object so that {tool} leaves it, since {obstacle}:");
            let change = format!("--overwrite {}", shell_word(&format!("{key}={value}")));
            return Step::run(text, [kubectl::on(live, "annotate", &change)]);
        }
        Step::edit(format!(
            "First sync `{key}: {value}` on {live}, in a commit of its own{}. {tool} then leaves \
             it in the cluster.",
            self.needed_for_chart_edits()
        ))
    }

    /// Why an edit in git is no safe way to change `live`, as a clause.
    pub fn obstacle_to_edits(&self, live: &Object) -> Option<String> {
        let replaced = |title: &str| format!("under {title} any sync deletes it first");
        if let Some(hook) = Hook::of(self, live).filter(|it| it.runs_at_update && it.deletes()) {
            return Some(replaced(&hook.option.title));
        }
        match self.apply_mode(live, live) {
            ApplyMode::AlwaysReplace(option) => Some(replaced(&option.title)),
            ApplyMode::Skip(option) => Some(format!("under {} no edit is sent", option.title)),
            ApplyMode::Put(option) if live.is_pvc_without_volume() => {
                Some(format!("under {} every edit is refused", option.title))
            }
            ApplyMode::Apply | ApplyMode::Put(_) | ApplyMode::ForceWhenRefused(_) => None,
        }
    }

    /// What it takes besides for an edit of a chart to be sent, as words to follow "a commit".
    pub fn needed_for_chart_edits(&self) -> &'static str {
        match self.helm_release() {
            Some(release) if release.awaited_chart_version.is_some() => {
                " that raises the chart's `version`"
            }
            _ => "",
        }
    }
}

/// The key and the value of the annotation.
fn mark(tool: Tool, live: &Object, by: DeletedBy) -> [String; 2] {
    match tool {
        Tool::Helm => [RESOURCE_POLICY.to_owned(), "keep".to_owned()],
        Tool::Flux => [format!("{FLUX_MARKS}/prune"), "disabled".to_owned()],
        Tool::FluxOperator => [format!("{OPERATOR_MARKS}/prune"), "disabled".to_owned()],
        Tool::ArgoCd => {
            let action = if by == DeletedBy::Prune { "Prune=" } else { "Delete=" };
            let written = live.annotation(SYNC_OPTIONS).and_then(|it| it.text());
            let options = written.into_iter().flat_map(|it| it.split(',')).map(str::trim);
            let others = options.filter(|it| !it.is_empty() && !it.starts_with(action));
            let others: String = others.flat_map(|option| [option, ","]).collect();
            [SYNC_OPTIONS.to_owned(), format!("{others}{action}false")]
        }
    }
}

/// How to make the deletion of `owner` leave all that it deployed. Nothing does that for a release.
pub fn of_owner(owner: &Object, plan: &Plan, parent: Option<&Plan>) -> Option<Step> {
    if plan.generation.as_ref().is_some_and(|it| !it.policy.updates) {
        let application = Object {
            namespace: owner.namespace.clone(),
            ..Object::new(API, &APPLICATION.name, &plan.id.name, owner.root.only(&[]))
        };
        let patch = r#"--type merge -p '{"metadata":{"finalizers":null}}'"#;
        let text = format!("First take the finalizer off by hand, since {owner} updates nothing:");
        return Some(Step::run(text, [kubectl::on(&application, "patch", patch)]));
    }
    let set = |setting: &str| format!("`{setting}` on {owner}");
    let lists = ["metadata.finalizers", "spec.template.metadata.finalizers"].into_iter();
    let mut written = lists.flat_map(|field| owner.root.items_at(field)).filter_map(Node::text);
    let finalizer = written.find(|name| name.starts_with(FINALIZER));
    let without = format!("without the finalizer `{}`", finalizer.unwrap_or(FINALIZER));
    let edit = match (&plan.deployer, plan.origin) {
        (Deployer::Kustomization(_), _) => set(match owner.root.at("spec.deletionPolicy") {
            Some(_) => "spec.deletionPolicy: Orphan",
            None => "spec.prune: false",
        }),
        (Deployer::Application(_), PlanOrigin::Generated { .. }) => {
            let preserve = set(&format!("{PRESERVE}: true"));
            match (owner.root.is_true_at(PRESERVE), finalizer.is_some()) {
                (false, false) => preserve,
                (false, true) => format!("{preserve}, {without}"),
                (true, _) => format!("{owner} {without}"),
            }
        }
        (Deployer::Application(_), _) => format!("{owner} {without}"),
        (
            Deployer::HelmRelease(_)
            | Deployer::ResourceSet(_)
            | Deployer::Helm
            | Deployer::Unknown { .. },
            _,
        ) => return None,
    };
    let patcher = parent.filter(|it| patches_deletion(it)).and_then(|it| it.owner.as_ref());
    let place =
        patcher.map(|parent| format!(" The `patches` of {parent} set that, so do it there."));
    Some(Step::edit(format!(
        "First sync {edit}, in a commit of its own.{} All that it deployed then stays in the \
         cluster.",
        place.unwrap_or_default()
    )))
}

/// Whether a parent's own patches decide what the deletion of its children does.
fn patches_deletion(parent: &Plan) -> bool {
    let decides = |(_, patches): &(_, Node)| {
        ["prune:", "/prune", "deletionPolicy", "finalizers"].iter().any(|it| patches.mentions(it))
    };
    parent
        .renderers()
        .any(|it| matches!(it, RenderSource::Kustomize(own) if own.edits.iter().any(decides)))
}

//! Kinds with no controller here. When their storage changes, that is said, not passed over.

use super::adoption::FoundPvcs;
use super::context::{ModelledObject, ObjectContext};
use super::controller::Controller;
use super::removal::Removal;
use crate::common::Problem;
use crate::k8s::{Kind, Object, schema};
use crate::outcome::Outcome;
use crate::storage::{Model, Pods};
use crate::yaml::{Difference, Edit, FieldPath, Node, Segment, Value, edits};

/// Found in the keys under which operators take a claim template or a PVC spec.
pub const CLAIM_KEYS: [&str; 6] = [
    "olumeClaimTemplate",
    "olumeClaimSpec",
    "claimTemplate",
    "pvcTemplate",
    "accessModes",
    "torageClass",
];

/// Groups whose claims are scratch space, made afresh for each run, or are only described.
const GROUPS_WITHOUT_LASTING_CLAIMS: [&str; 14] = [
    "",
    "apiextensions.k8s.io",
    "apiextensions.crossplane.io",
    "argoproj.io",
    "tekton.dev",
    "triggers.tekton.dev",
    "kyverno.io",
    "constraints.gatekeeper.sh",
    "kustomize.config.k8s.io",
    "kustomize.toolkit.fluxcd.io",
    "helm.toolkit.fluxcd.io",
    "actions.github.com",
    "velero.io",
    "objectbucket.io",
];

pub struct UnknownKinds;

impl Controller for UnknownKinds {
    fn kinds(&self) -> Vec<Kind> {
        vec![]
    }

    /// Many kinds embed a pod template. Its mounts keep a PVC from being called unused.
    fn model(&self, context: &ObjectContext<'_>) -> Result<Model, Problem> {
        let pods = Pods::read(&context.object.root, "spec.template.spec", false, |_| false);
        Ok(Model { volumes: vec![], pods: pods.ok().flatten() })
    }

    fn update(
        &self,
        base: &ModelledObject<'_>,
        head: &ModelledObject<'_>,
    ) -> Result<Outcome, Problem> {
        let changed = storage_edits(base.object, head.object).into_iter().next();
        Ok(changed.map_or_else(Outcome::default, |edit| {
            let span = edit.new.as_ref().map_or(head.object.span(), |new| &new.span);
            head.without_verdict(
                not_modelled(head.object, &format!("`{}` changed", edit.subject)).at(span),
            )
        }))
    }

    fn create(&self, _: &ModelledObject<'_>, _: &[FoundPvcs<'_>]) -> Result<Outcome, Problem> {
        Ok(Outcome::default())
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        let object = removal.base.object;
        if has_storage(object) {
            removal
                .base
                .without_verdict(not_modelled(object, "it has storage and is removed or renamed"))
        } else {
            Outcome::default()
        }
    }
}

/// The edits that look as if they are about a claim.
pub fn storage_edits(base: &Object, head: &Object) -> Vec<Edit> {
    let (Some(old), Some(new)) = (spec(base), spec(head)) else { return vec![] };
    let is_about_storage = |Difference { path, .. }: &Difference| {
        let (before, after) = (path.follow(old), path.follow(new));
        let amount = |node: Option<&Node>| schema::quantity(node?).ok().flatten();
        let is_respelled = amount(before).is_some() && amount(before) == amount(after);
        let holds = |node: Option<&Node>| node.is_some_and(holds_claim);
        !is_respelled
            && (is_in_claim(path, old) || is_in_claim(path, new) || holds(before) || holds(after))
    };
    edits(Difference::between("spec", old, new).into_iter().filter(is_about_storage))
}

pub fn has_storage(object: &Object) -> bool {
    spec(object).is_some_and(holds_claim)
}

fn spec(object: &Object) -> Option<&Node> {
    object.root.get("spec").filter(|_| !GROUPS_WITHOUT_LASTING_CLAIMS.contains(&object.group()))
}

fn not_modelled(object: &Object, what: &str) -> Problem {
    Problem::new(format!("{object} is of a kind that vctlint does not model, and {what}")).help(
        format!(
            "Look up what the controller of {} does to existing PVCs, and teach it to vctlint: \
             docs/profiles.md shows how.",
            object.gvk.api_version()
        ),
    )
}

fn is_claim_key(key: &str) -> bool {
    CLAIM_KEYS.iter().any(|word| key.contains(word))
}

fn holds_claim(node: &Node) -> bool {
    match &node.value {
        Value::Map(entries) => {
            entries.iter().any(|it| is_claim_key(&it.key) || holds_claim(&it.node))
        }
        Value::List(items) => items.iter().any(holds_claim),
        _ => false,
    }
}

/// Whether a path passes through a claim, or ends at a size beside a class or access modes.
fn is_in_claim(path: &FieldPath, root: &Node) -> bool {
    let is_key =
        |step: &Segment, test: fn(&str) -> bool| matches!(step, Segment::Key(key) if test(key));
    let is_size = |key: &str| matches!(key, "size" | "storage" | "capacity" | "storageSize");
    let beside_claim_key = (0..path.0.len()).any(|depth| {
        let parent = FieldPath(path.0.iter().take(depth).cloned().collect());
        parent
            .follow(root)
            .is_some_and(|holder| holder.entries().iter().any(|it| is_claim_key(&it.key)))
    });
    path.0.iter().any(|step| is_key(step, is_claim_key))
        || (path.0.last().is_some_and(|step| is_key(step, is_size)) && beside_claim_key)
}

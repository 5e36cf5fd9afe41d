//! Changes to a pod template's own volumes: PVCs mounted by name, and ephemeral volumes.

use super::context::{ModelledObject, Removal};
use super::retaining::cleanup_by_hand;
use crate::common::yaml::Edit;
use crate::model::k8s::{Object, count_at};
use crate::model::outcome::{
    Effect, Intent, Orphaning, Outcome, Prediction, ReleasedPvcs, Restart,
};
use crate::model::remedy::{Precondition, Step};
use crate::model::storage::{Mount, Pods, PvcGroup, PvcSpec, pvc_spec};

/// Whether an accepted change of the pod template replaces the running pods.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RolloutMode {
    Automatic,
    Manual,
}

impl RolloutMode {
    pub fn manual_if(is_manual: bool) -> Self {
        if is_manual { Self::Manual } else { Self::Automatic }
    }
}

pub fn update(
    base: &ModelledObject<'_>,
    head: &ModelledObject<'_>,
    rollout: RolloutMode,
) -> Outcome {
    let (Some(old), Some(new)) = (&base.model.pods, &head.model.pods) else {
        return Outcome::default();
    };
    let dropped = old.mounts().filter(|mount| new.mounts().all(|it| it.claim != mount.claim));
    let mut outcome = Outcome::releasing(dropped.map(|mount| unmounted(base, head, new, &mount)));
    if old.are_running {
        outcome.predictions.extend(ephemeral(head.object, old, new, rollout));
    }
    outcome
}

/// The PVCs that a removed workload mounted by name.
pub fn abandoned_mounts(removal: &Removal<'_>) -> Vec<ReleasedPvcs> {
    let mounts = removal.base.model.pods.iter().flat_map(Pods::mounts);
    let release = |mount: Mount<'_>| {
        release(removal.base, &mount, removal.clause(), removal.starts_empty)
            .causes(removal.causes())
    };
    mounts.map(release).collect()
}

fn unmounted(
    base: &ModelledObject<'_>,
    head: &ModelledObject<'_>,
    new: &Pods,
    mount: &Mount<'_>,
) -> ReleasedPvcs {
    let volume = new.volume(mount.volume);
    let next = volume.and_then(Mount::of);
    let (clause, starts_empty) = match &next {
        Some(next) => {
            let is_filled = |claim: &Object| {
                ["spec.dataSource", "spec.dataSourceRef", "spec.volumeName"]
                    .iter()
                    .any(|field| claim.root.at(field).is_some())
            };
            let is_new = declared(base, next.claim).is_none()
                && declared(head, next.claim).is_some_and(|claim| !is_filled(&claim));
            let which = if is_new { "the new, empty PVC " } else { "" };
            (format!("{} mounts {which}{} instead", head.object, next.claim), is_new)
        }
        None if volume
            .is_some_and(|it| it.entry("emptyDir").or(it.entry("ephemeral")).is_some()) =>
        {
            (format!("{} mounts an empty scratch volume instead", head.object), true)
        }
        None => (format!("{} no longer mounts it", head.object), false),
    };
    let field = new.field.at("volumes").item(mount.volume).at("persistentVolumeClaim.claimName");
    let cause = Edit::new(field, Some(mount.node), next.map(|next| next.node));
    release(base, mount, clause, starts_empty).causes([cause])
}

fn release(
    base: &ModelledObject<'_>,
    mount: &Mount<'_>,
    clause: String,
    starts_empty: bool,
) -> ReleasedPvcs {
    let manifest = declared(base, mount.claim);
    let (orphaning, advice, cleanup) = match &manifest {
        _ if starts_empty => {
            let advice =
                "Keep mounting the old PVC, or copy its data to the new volume before the switch.";
            (Orphaning::Replaced, advice, None)
        }
        Some(_) => {
            let advice = "The PVC keeps its data, and its cost.";
            (Orphaning::Undecided, advice, Some("Then remove its manifest too."))
        }
        None => {
            let advice = "This repository does not declare the PVC.";
            (Orphaning::Chosen, advice, Some("Then delete it by hand."))
        }
    };
    let size = manifest.and_then(|object| PvcSpec::read("", &object.root).ok()?.size);
    ReleasedPvcs::because(Effect::Orphaned(orphaning), clause)
        .pvcs([PvcGroup::one(mount.claim, size)])
        .help(advice)
        .advice(cleanup.map(cleanup_by_hand))
}

/// The manifest of a PVC in the object's namespace and revision.
fn declared(modelled: &ModelledObject<'_>, name: &str) -> Option<Object> {
    modelled.known(&format!("the PVC {name}"), modelled.cluster(modelled.side).pvc(name))
}

fn ephemeral(object: &Object, old: &Pods, new: &Pods, rollout: RolloutMode) -> Option<Prediction> {
    let edits: Vec<_> = (old.ephemeral.iter())
        .filter_map(|old| Some(old.edits(new.ephemeral.iter().find(|new| new.name == old.name)?)))
        .flatten()
        .collect();
    if edits.is_empty() {
        return None;
    }
    let what = pvc_spec::nouns(&edits);
    let prediction = match rollout {
        RolloutMode::Automatic => Prediction::recreated(
            Restart::Ephemeral,
            format!(
                "The pods of {object} will be replaced, each on a new, empty ephemeral volume \
                 with the new {what}"
            ),
        )
        .help("Nothing to do: an ephemeral volume never outlives its pod."),
        RolloutMode::Manual => Prediction::ignored(
            Intent::Deferred,
            format!(
                "The running pods of {object} will keep their ephemeral volumes: its updates do \
                 not roll out by themselves"
            ),
        )
        .help(
            Step::manual(format!(
                "Delete each pod to give it an empty volume with the new {what}."
            ))
            .stopping(Precondition::rolling_outage(replicas(object))),
        ),
    };
    Some(prediction.causes(pvc_spec::causes(&edits)))
}

/// How many pods a workload has, going by git.
pub fn replicas(workload: &Object) -> u64 {
    count_at(&workload.root, "spec.replicas").ok().flatten().unwrap_or(1)
}

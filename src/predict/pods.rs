//! Changes to a pod template's own volumes: PVCs mounted by name, and ephemeral volumes.

use super::controller::Subject;
use super::outcome::{Effect, Intent, Orphaning, Outcome, Prediction, Restart};
use super::removal::Removal;
use crate::edit::Edit;
use crate::object::{Kind, Object};
use crate::rules::Rule;
use crate::storage::claim::{self, Claim};
use crate::storage::names::{Claims, Names};
use crate::storage::pod::{Mount, Pods};

/// Whether an accepted change of the pod template replaces the running pods.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rollout {
    Automatic,
    Manual,
}

pub fn judge(base: &Subject<'_>, head: &Subject<'_>, rollout: Rollout) -> Outcome {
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
pub fn abandoned_mounts(removal: &Removal<'_>) -> Vec<Prediction> {
    let mounts = removal.base.model.pods.iter().flat_map(Pods::mounts);
    let release = |mount: Mount<'_>| {
        release(removal.base, &mount, removal.story(), removal.starts_empty)
            .causes(removal.causes())
    };
    mounts.map(release).collect()
}

fn unmounted(base: &Subject<'_>, head: &Subject<'_>, new: &Pods, mount: &Mount<'_>) -> Prediction {
    let volume = new.volume(mount.volume);
    let next = volume.and_then(Mount::of);
    let (story, starts_empty) = match &next {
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
    let field = format!("{}.volumes[{}].persistentVolumeClaim.claimName", new.field, mount.volume);
    let cause = Edit::new(field, Some(mount.node), next.map(|next| next.node));
    release(base, mount, story, starts_empty).causes([cause])
}

fn release(base: &Subject<'_>, mount: &Mount<'_>, story: String, starts_empty: bool) -> Prediction {
    let manifest = declared(base, mount.claim);
    let (orphaning, help) = match (starts_empty, &manifest) {
        (true, _) => (
            Orphaning::Replaced,
            "Keep mounting the old PVC, or copy its data to the new volume before the switch.",
        ),
        (false, Some(_)) => (
            Orphaning::Undecided,
            "The PVC keeps its data, and its cost. Remove its manifest too once the data is no \
             longer needed.",
        ),
        (false, None) => (
            Orphaning::Chosen,
            "This repository does not declare the PVC. If nothing else uses it, delete it by hand \
             once the data is no longer needed.",
        ),
    };
    let size = manifest.and_then(|object| Claim::read("", &object.root).ok()?.size);
    Prediction::new(Rule::ClaimsOrphaned, story)
        .effect(Effect::Orphaned(orphaning))
        .claims([Claims { names: Names::one(mount.claim), size }])
        .help(help)
}

/// The manifest of a PVC in the subject's namespace and revision, its own deployment's first.
fn declared(subject: &Subject<'_>, name: &str) -> Option<Object> {
    let namespace = subject.object.effective_namespace();
    let is_it = |it: &&Object| {
        it.is(Kind::CLAIM) && it.name == name && it.effective_namespace() == namespace
    };
    let own = subject.deployment.objects.iter().find(is_it).cloned();
    own.or_else(|| {
        // A deployment with its own copy of the workload is another environment.
        let deployments = subject.surroundings.mentioning(subject.side, name);
        let others = deployments.iter().filter(|deployment| {
            deployment.objects.iter().all(|it| it.identity() != subject.object.identity())
        });
        others.flat_map(|deployment| &deployment.objects).find(is_it).cloned()
    })
}

fn ephemeral(object: &Object, old: &Pods, new: &Pods, rollout: Rollout) -> Option<Prediction> {
    let edits: Vec<_> = (old.ephemeral.iter())
        .filter_map(|old| Some(old.edits(new.ephemeral.iter().find(|new| new.name == old.name)?)))
        .flatten()
        .collect();
    if edits.is_empty() {
        return None;
    }
    let what = claim::nouns(&edits);
    let prediction = match rollout {
        Rollout::Automatic => Prediction::new(
            Rule::PodsRecreated,
            format!(
                "The pods of {object} will be replaced, each on a new, empty ephemeral volume \
                 with the new {what}"
            ),
        )
        .effect(Effect::Recreated(Restart::Ephemeral))
        .help("Nothing to do: an ephemeral volume never outlives its pod."),
        Rollout::Manual => Prediction::ignored(
            Intent::Deferred,
            format!(
                "The running pods of {object} will keep their ephemeral volumes: its updates do \
                 not roll out by themselves"
            ),
        )
        .help(format!("Delete each pod to give it an empty volume with the new {what}.")),
    };
    Some(prediction.causes(claim::causes(&edits)))
}

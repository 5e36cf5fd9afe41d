//! A PVC that is deleted stays for as long as a scheduled pod names it.

use crate::common::listed;
use crate::common::yaml::{Difference, edits};
use crate::input::live::{LiveClaim, LivePod};
use crate::model::k8s::{Kind, Object};
use crate::model::outcome::{Cause, Deletion, Effect, Fact, Intent, Outcome, Prediction};
use crate::model::remedy::{Step, kubectl};
use crate::model::rules::Rule;
use crate::model::storage::{PvcGroup, PvcNames};
use crate::predict::controllers::ModelledObject;
use crate::predict::entry::Entry;

/// A PVC that is Terminating goes as soon as its pod is replaced.
pub fn released_by_rollout(
    base: &ModelledObject<'_>,
    head: &ModelledObject<'_>,
) -> Option<Prediction> {
    let (snapshot, object) = (head.live?, head.object);
    let [old, new] = [base, head].map(|it| it.object.root.at("spec.template"));
    let causes = edits(Difference::between("spec.template", old?, new?));
    let is_manual = object.root.text_at("spec.updateStrategy.type") == Some("OnDelete")
        || object.root.is_true_at("spec.paused");
    let kept =
        head.model.used().filter_map(|own| base.model.used().find_map(|it| it.shared_with(&own)));
    let claims = kept.flat_map(|names| snapshot.claims_of(object, &names));
    let pvcs: Vec<_> = claims.filter(|it| it.meta.is_terminating).map(LiveClaim::group).collect();
    if causes.is_empty() || pvcs.is_empty() || is_manual || !base.model.pods.as_ref()?.are_running {
        return None;
    }
    let then = match object.is(Kind::DEPLOYMENT) {
        true => "The new pod stays Pending",
        false => "The new pod starts on an empty one",
    };
    let sentence = format!(
        "The rollout of {object} will delete data: a PVC of it is Terminating, and only its old pod \
         still holds it. {then}"
    );
    let loss = loss(object, sentence, pvcs).causes(causes.into_iter().take(1));
    Some(if object.is(Kind::DEPLOYMENT) {
        loss.effect(Effect::Stalled(Intent::Unintended))
    } else {
        loss
    })
}

/// Adds the PVCs of live pods that end for good: by a scale-down, or with its workload.
pub fn released_with_pods(pair: &Entry<'_>, outcome: &mut Outcome) {
    let is_running =
        |it: &&ModelledObject<'_>| it.model.pods.as_ref().is_some_and(|it| it.are_running);
    let Some((base, snapshot)) = pair.base().filter(is_running).zip(pair.latest().live) else {
        return;
    };
    let (object, head) = (base.object, pair.head());
    let is_kept = |claim: &LiveClaim| {
        let mut used = head.filter(is_running).into_iter().flat_map(|it| it.model.used());
        used.any(|it| it.overlaps(&PvcNames::one(&claim.name)))
    };
    let claims = base.model.used().flat_map(|names| snapshot.claims_of(object, &names));
    let pvcs: Vec<_> =
        claims.filter(|it| it.meta.is_terminating && !is_kept(it)).map(LiveClaim::group).collect();
    let cause = match head {
        None => Some(Cause::removal(object)),
        Some(head) => object.edit(head.object, "spec.replicas").map(Cause::from),
    };
    let Some(cause) = cause else { return };
    if pvcs.is_empty() {
        return;
    }
    for release in &mut outcome.released {
        pvcs.iter().for_each(|gone| PvcGroup::remove(&mut release.pvcs, &gone.names));
    }
    let sentence = format!(
        "Stopping pods of {object} will delete data: a PVC of it is Terminating, and only its pod \
         still holds it"
    );
    outcome.predictions.push(loss(object, sentence, pvcs).causes([cause]));
}

fn loss(object: &Object, sentence: String, pvcs: Vec<PvcGroup>) -> Prediction {
    let retain = kubectl::names(&pvcs).map(|it| kubectl::retain_volumes(&object.kubectl(), &it));
    Prediction::new(Rule::ClaimsDeleted, sentence)
        .effect(Effect::Deleted(Deletion::Loss))
        .pvcs(pvcs)
        .assuming([Fact::Claims])
        .help(Step::run("Before the sync, make the volume outlive its PVC:", retain))
}

/// Adds a warning to each deletion that a pod will hold up.
pub fn held_by_pods(objects: &[Entry<'_>], outcomes: &mut [Outcome]) {
    for (pair, outcome) in objects.iter().zip(outcomes) {
        let Some(base) = pair.base().filter(|it| it.object.is_namespaced()) else { continue };
        let Some(contents) = base.live.and_then(|it| it.beside(base.object)) else { continue };
        let mut deletions = outcome.predictions.iter().filter(|it| it.deletes());
        let held = deletions.find_map(|deletion| {
            let goes = |name: &&String| {
                deletion.pvcs.iter().any(|it| it.names.overlaps(&PvcNames::one(name)))
            };
            let holds = |pod: &&LivePod| {
                pod.is_scheduled
                    && pod.mounted.iter().filter(goes).any(|it| !ends(pod, it, pair, objects))
            };
            let pods: Vec<_> = contents.pods.iter().filter(holds).collect();
            let names = pods.iter().flat_map(|it| &it.mounted).filter(goes);
            let sentence = format!(
                "The deletion will hang, with the PVC Terminating, for as long as the pod {} \
                 exists",
                listed(pods.iter().take(3).map(|it| it.name.as_str()))
            );
            (!pods.is_empty()).then(|| {
                Prediction::stalled(Intent::Unintended, sentence)
                    .causes(deletion.causes.clone())
                    .pvcs(names.filter_map(|it| contents.claims.get(it)).map(LiveClaim::group))
                    .assuming([Fact::Pods])
                    .help("A finished pod holds it too. The data goes once no pod names the PVC.")
            })
        });
        outcome.predictions.extend(held);
    }
}

/// Whether this change ends the pod, or gives its workload another PVC.
fn ends(pod: &LivePod, claim: &str, deleter: &Entry<'_>, objects: &[Entry<'_>]) -> bool {
    let (kind, name) = pod.workload.as_ref().map_or(("Pod", &pod.name), |it| (&it.0, &it.1));
    let namespace = deleter.earliest().object.effective_namespace();
    let is_its = |it: &&Entry<'_>| {
        let object = it.earliest().object;
        (object.kind(), &object.name, object.effective_namespace()) == (kind, name, namespace)
    };
    let wanted = PvcNames::one(claim);
    objects.iter().find(is_its).is_some_and(|workload| {
        std::ptr::eq(workload, deleter)
            || workload
                .head()
                .is_none_or(|it| it.model.used().all(|it| it.shared_with(&wanted).is_none()))
    })
}

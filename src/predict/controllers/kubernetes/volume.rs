//! A PersistentVolume's reclaim policy, and its removal under a PVC.

use crate::common::Side;
use crate::common::yaml::Edit;
use crate::compare::index::Neighbour;
use crate::input::live::VolumePhase;
use crate::model::k8s::{Kind, Object};
use crate::model::outcome::{Deletion, Effect, Prediction};
use crate::model::rules::Rule;
use crate::model::storage::{PvcGroup, PvcNames, PvcSpec, RetentionPolicy};
use crate::predict::controllers::context::{ModelledObject, ObjectContext};
use crate::predict::controllers::removal::Removal;
use crate::predict::controllers::volumes::{RECLAIM_POLICY, Reclaim, reclaim_policy};

/// Where its PVC goes in the same change, the finding on that says all.
pub fn policy_change(base: &ModelledObject<'_>, head: &ModelledObject<'_>) -> Option<Prediction> {
    let volume = head.object;
    let edit = Edit::at(RECLAIM_POLICY, &base.object.root, &volume.root)?;
    if reclaim_policy(base.object) == RetentionPolicy::Deleted
        || !edit.new.as_ref()?.has_text(|it| it != "Retain")
    {
        return None;
    }
    let reclaim =
        Reclaim { policy: reclaim_policy(volume), decided_by: volume.clone(), edit: None };
    let live = head.live.and_then(|it| it.volumes.get(&volume.name));
    let prediction = match reclaim.policy {
        RetentionPolicy::Deleted if live.is_some_and(|it| it.phase == VolumePhase::Released) => Prediction::new(
            Rule::ClaimsDeleted,
            format!("The data of {volume} will be deleted in this sync: it is Released, and only `Retain` has kept it"),
        )
        .effect(Effect::Deleted(Deletion::Loss))
        .help("Keep `Retain`, unless the data is meant to go."),
        RetentionPolicy::Deleted => Prediction::new(
            Rule::ProtectionLost,
            format!("From this sync on, the data of {volume} is deleted with its PVC"),
        )
        .effect(Effect::Hazard)
        .help(
            "Keep `Retain`, unless the data is meant to go. If the volume is Released already, it \
             goes in this sync.",
        ),
        RetentionPolicy::Kept => Prediction::new(
            Rule::ProtectionLost,
            format!("When its PVC goes, the files stay, since {}", reclaim.reason()),
        )
        .help("Keep `Retain`, which says what really happens."),
    };
    Some(prediction.causes([edit]).pvcs(claim_of(head, Side::Head)))
}

pub fn removal(removal: &Removal<'_>) -> Option<Prediction> {
    let volume = removal.base.object;
    let pvcs = claim_of(removal.base, Side::Head)?;
    let data = match reclaim_policy(volume) {
        RetentionPolicy::Kept => "Its files stay after that too.",
        RetentionPolicy::Deleted => "Its data then goes with it.",
    };
    let sentence = format!("{volume} will stay Terminating for as long as its PVC exists");
    let note = Prediction::new(Rule::LeftUnpruned, sentence).causes(removal.causes()).pvcs([pvcs]);
    Some(note.help(format!("Keep its manifest while the PVC is in use. {data}")))
}

/// The PVC that is bound to the volume, if git has it.
fn claim_of(context: &ObjectContext<'_>, side: Side) -> Option<PvcGroup> {
    let volume = context.object;
    let reserved = |field| volume.root.text_at(field);
    let is_bound = |claim: &&Object| {
        claim.root.text_at("spec.volumeName") == Some(&volume.name)
            || (reserved("spec.claimRef.name") == Some(&claim.name)
                && reserved("spec.claimRef.namespace") == Some(claim.effective_namespace()))
    };
    let word = reserved("spec.claimRef.name").unwrap_or(&volume.name);
    let claims = context.cluster(side).neighbours(&Kind::PVC, Some(word)).known;
    let claim = claims.iter().map(Neighbour::deployed).map(|it| it.object).find(is_bound)?;
    Some(PvcGroup {
        names: PvcNames::one(&claim.name),
        size: PvcSpec::read("", &claim.root).ok()?.size,
    })
}

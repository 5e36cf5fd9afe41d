//! StorageClasses, VolumeAttributesClasses and PersistentVolumes: mostly fixed once made.

use crate::common::Side;
use crate::compare::index::Neighbour;
use crate::input::live::VolumePhase;
use crate::model::k8s::{Kind, Object};
use crate::model::outcome::{Deletion, Effect, Outcome, Prediction, Refusal};
use crate::model::remedy::{Step, kubectl};
use crate::model::rules::Rule;
use crate::model::storage::{PvcGroup, PvcSpec, RetentionPolicy};
use crate::predict::controllers::adoption::FoundPvcs;
use crate::predict::controllers::context::{ModelledObject, ObjectContext, Removal};
use crate::predict::controllers::controller::{Controller, Verdict};
use crate::predict::controllers::creation;
use crate::predict::controllers::fixed_fields::{self, fixed_refusal};
use crate::predict::controllers::refusal::malformed;
use crate::predict::controllers::volumes::{RECLAIM_POLICY, Reclaim, reclaim_policy};

/// The controller of classes and PersistentVolumes.
pub struct FixedObjects;

impl Controller for FixedObjects {
    fn kinds(&self) -> Vec<Kind> {
        vec![Kind::STORAGE_CLASS, Kind::ATTRIBUTES_CLASS, Kind::VOLUME]
    }

    fn update(&self, base: &ModelledObject<'_>, head: &ModelledObject<'_>) -> Verdict {
        let Some(refusal) = fixed_refusal(base.object, head.object)? else {
            return Ok(Outcome::of(policy_change(base, head)));
        };
        let is_immutable = refusal.effects == [Effect::Rejected(Refusal::Immutable)];
        // An attributes class that is in use, like a bound volume, is protected from deletion.
        if !head.object.is(Kind::STORAGE_CLASS) || !is_immutable {
            return Ok(Outcome::of([refusal]));
        }
        let text = "Delete the class. No new volume can use it until the sync.";
        let delete = Step::run(text, [kubectl::on(head.object, "delete", "")])
            .needing_sync_paused()
            .requiring(creation::preconditions(base, head));
        Ok(Outcome::of([refusal.procedure("Or, to keep its name:", [delete, Step::sync()])]))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        if !removal.base.object.is(Kind::VOLUME) {
            return Outcome::default();
        }
        Outcome::of(stays_terminating(removal))
    }

    fn create(&self, head: &ModelledObject<'_>, _: &[FoundPvcs<'_>]) -> Verdict {
        let errors = fixed_fields::decode(head.object)?.validation_errors;
        Ok(Outcome::of(malformed(head.object, [], &errors)))
    }
}

/// A volume that loses `Retain`. If its PVC goes in the same change, a later pass drops this.
fn policy_change(base: &ModelledObject<'_>, head: &ModelledObject<'_>) -> Option<Prediction> {
    let volume = head.object;
    let edit = base.object.edit(volume, RECLAIM_POLICY)?;
    if reclaim_policy(base.object) == RetentionPolicy::Deleted
        || !edit.new.as_ref()?.has_text(|it| it != "Retain")
    {
        return None;
    }
    let reclaim =
        Reclaim { policy: reclaim_policy(volume), decided_by: volume.clone(), edit: None };
    let live = head.live.and_then(|it| it.volumes.get(&volume.name));
    let is_released = live.is_some_and(|it| it.phase == VolumePhase::Released);
    let prediction = if reclaim.policy == RetentionPolicy::Kept {
        let sentence = format!("When its PVC goes, the files stay, since {}", reclaim.reason());
        Prediction::new(Rule::ProtectionLost, sentence)
            .help("Keep `Retain`, which says what really happens.")
    } else if is_released {
        let sentence = format!(
            "The data of {volume} will be deleted in this sync: it is Released, and only `Retain` \
             has kept it"
        );
        Prediction::new(Rule::ClaimsDeleted, sentence)
            .effect(Effect::Deleted(Deletion::Loss))
            .help("Keep `Retain`, unless the data is meant to go.")
    } else {
        let sentence = format!("From this sync on, the data of {volume} is deleted with its PVC");
        Prediction::hazard(Rule::ProtectionLost, sentence).help(
            "Keep `Retain`, unless the data is meant to go. If the volume is Released already, it \
             goes in this sync.",
        )
    };
    Some(prediction.causes([edit]).pvcs(claim_of(head)))
}

fn stays_terminating(removal: &Removal<'_>) -> Option<Prediction> {
    let volume = removal.base.object;
    let pvcs = claim_of(removal.base)?;
    let data = match reclaim_policy(volume) {
        RetentionPolicy::Kept => "Its files stay after that too.",
        RetentionPolicy::Deleted => "Its data then goes with it.",
    };
    let sentence = format!("{volume} will stay Terminating for as long as its PVC exists");
    let note = Prediction::new(Rule::LeftUnpruned, sentence).causes(removal.causes()).pvcs([pvcs]);
    Some(note.help(format!("Keep its manifest while the PVC is in use. {data}")))
}

/// The PVC that is bound to the volume, if head has it.
fn claim_of(context: &ObjectContext<'_>) -> Option<PvcGroup> {
    let volume = context.object;
    let reserved = |field| volume.root.text_at(field);
    let is_bound = |claim: &&Object| {
        claim.root.text_at("spec.volumeName") == Some(&volume.name)
            || (reserved("spec.claimRef.name") == Some(&claim.name)
                && reserved("spec.claimRef.namespace") == Some(claim.effective_namespace()))
    };
    let word = reserved("spec.claimRef.name").unwrap_or(&volume.name);
    let claims = context.cluster(Side::Head).neighbours(&Kind::PVC, Some(word)).known;
    let claim = claims.iter().map(Neighbour::deployed).map(|it| it.object).find(is_bound)?;
    Some(PvcGroup::one(&claim.name, PvcSpec::read("", &claim.root).ok()?.size))
}

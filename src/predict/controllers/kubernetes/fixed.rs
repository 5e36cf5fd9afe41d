//! StorageClasses, VolumeAttributesClasses and PersistentVolumes: mostly fixed once made.

use super::volume;
use crate::common::Problem;
use crate::model::k8s::Kind;
use crate::model::outcome::{Effect, Outcome, Refusal};
use crate::model::remedy::{Step, kubectl};
use crate::predict::controllers::adoption::FoundPvcs;
use crate::predict::controllers::context::ModelledObject;
use crate::predict::controllers::controller::Controller;
use crate::predict::controllers::creation;
use crate::predict::controllers::fixed_fields::{self, fixed_refusal};
use crate::predict::controllers::refusal::malformed;
use crate::predict::controllers::removal::Removal;

/// The controller of classes and PersistentVolumes.
pub struct FixedObjects;

impl Controller for FixedObjects {
    fn kinds(&self) -> Vec<Kind> {
        vec![Kind::STORAGE_CLASS, Kind::ATTRIBUTES_CLASS, Kind::VOLUME]
    }

    fn update(
        &self,
        base: &ModelledObject<'_>,
        head: &ModelledObject<'_>,
    ) -> Result<Outcome, Problem> {
        let Some(refusal) = fixed_refusal(base.object, head.object)? else {
            return Ok(Outcome::of(volume::policy_change(base, head)));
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
        Outcome::of(
            removal.base.object.is(Kind::VOLUME).then(|| volume::removal(removal)).flatten(),
        )
    }

    fn create(&self, head: &ModelledObject<'_>, _: &[FoundPvcs<'_>]) -> Result<Outcome, Problem> {
        Ok(Outcome::of(malformed(
            head.object,
            [],
            &fixed_fields::decode(head.object)?.validation_errors,
        )))
    }
}

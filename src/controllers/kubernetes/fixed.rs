//! StorageClasses, VolumeAttributesClasses and PersistentVolumes: mostly fixed once made.

use crate::common::Problem;
use crate::controllers::adoption::FoundPvcs;
use crate::controllers::context::{ModelledObject, ObjectContext};
use crate::controllers::controller::Controller;
use crate::controllers::fixed_fields::{self, fixed_refusal};
use crate::controllers::refusal::malformed;
use crate::k8s::Kind;
use crate::outcome::Outcome;
use crate::storage::Model;

pub struct FixedObjects;

impl Controller for FixedObjects {
    fn kinds(&self) -> Vec<Kind> {
        vec![Kind::STORAGE_CLASS, Kind::ATTRIBUTES_CLASS, Kind::VOLUME]
    }

    fn model(&self, _: &ObjectContext<'_>) -> Result<Model, Problem> {
        Ok(Model::default())
    }

    fn update(
        &self,
        base: &ModelledObject<'_>,
        head: &ModelledObject<'_>,
    ) -> Result<Outcome, Problem> {
        Ok(Outcome::of(fixed_refusal(base.object, head.object)?))
    }

    fn create(&self, head: &ModelledObject<'_>, _: &[FoundPvcs<'_>]) -> Result<Outcome, Problem> {
        Ok(Outcome::of(malformed(
            head.object,
            [],
            &fixed_fields::decode(head.object)?.validation_errors,
        )))
    }
}

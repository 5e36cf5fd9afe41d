//! The CloneSet. It deletes a pod's PVCs whenever it deletes the pod, and never changes a PVC.

use super::api::{self, CLONE_SET, unserved_version};
use super::cloneset_rollout::{CloneSet, Method};
use super::versions::{CLONESET_RECREATE, KRUISE, VERTICAL_SCALING, WORKLOADS_V1BETA1};
use crate::common::Problem;
use crate::model::k8s::{Kind, TargetState};
use crate::model::outcome::Outcome;
use crate::model::storage::Model;
use crate::predict::controllers::context::{ModelledObject, ObjectContext};
use crate::predict::controllers::controller::Controller;
use crate::predict::controllers::deletion;
use crate::predict::controllers::pods::{self, RolloutMode};
use crate::predict::controllers::removal::Removal;

/// The controller of OpenKruise's CloneSets.
pub struct CloneSets;

impl Controller for CloneSets {
    fn kinds(&self) -> Vec<Kind> {
        vec![CLONE_SET]
    }

    fn model(&self, context: &ObjectContext<'_>) -> Result<Model, Problem> {
        Ok(CloneSet::read(context.object)?.model())
    }

    fn update(
        &self,
        base: &ModelledObject<'_>,
        head: &ModelledObject<'_>,
    ) -> Result<Outcome, Problem> {
        if !base.model.has_storage() && !head.model.has_storage() {
            return Ok(Outcome::default());
        }
        let (old, new) = (CloneSet::read(base.object)?, CloneSet::read(head.object)?);
        let mut outcome = match unserved_version(base.object, head, WORKLOADS_V1BETA1) {
            Some(refusal) => Outcome::of([refusal]),
            None => old.update(&new, head, vec![]),
        };
        if outcome.is_applied() {
            let is_manual = new.is_paused || new.method == Method::OnDelete;
            outcome.extend(pods::update(
                base,
                head,
                if is_manual { RolloutMode::Manual } else { RolloutMode::Automatic },
            ));
        }
        Ok(outcome.assuming(assumption(head)))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        deletion::delete(removal).assuming(api::assumption(removal.base))
    }
}

pub fn assumption(context: &ObjectContext<'_>) -> TargetState {
    context.config.state(&KRUISE, &[&CLONESET_RECREATE, &VERTICAL_SCALING])
}

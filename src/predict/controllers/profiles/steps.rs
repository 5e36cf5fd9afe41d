//! A profile's steps, filled in for one change.

use super::changes::Changed;
use crate::common::shell_word;
use crate::input::config::{Piece, StepPattern, StepRequirement};
use crate::model::remedy::{Precondition, Requirement, Step, kubectl};
use crate::model::storage::PvcGroup;
use crate::predict::controllers::creation::claim_can_be_provisioned;

pub fn fill(steps: &[StepPattern], changed: &Changed<'_>) -> Vec<Step> {
    let filled = |step: &StepPattern| {
        let step = step.fill(|it| value(it, changed), |it| judge(it, changed));
        // Such a step deletes a PVC, for the operator to make a new one.
        let head = &changed.sides.head;
        match head.member {
            Some(member) if step.requires(Requirement::AnotherReplicaHasTheData) => {
                step.requiring([claim_can_be_provisioned(&member.volume.claim, head.context)])
            }
            _ => step,
        }
    };
    steps.iter().map(filled).collect()
}

fn value(piece: &Piece, Changed { sides, pvcs, .. }: &Changed<'_>) -> String {
    let (object, member) = (sides.head.context.object, sides.head.member.or(sides.base.member));
    let word = match piece {
        Piece::Kubectl => return object.kubectl(),
        Piece::GrowCommand => {
            let command = member.and_then(|it| kubectl::grow(object, pvcs, &it.volume.claim));
            return command.unwrap_or_else(|| "# patch the size of each PVC".into());
        }
        Piece::Set => sides.base.set.and_then(|it| it.written_at.key.clone()),
        Piece::Claim => member.map(|it| it.name.clone()),
        Piece::Field(path) => {
            let found = path.find(&object.root, &sides.head.here.cloned().unwrap_or_default());
            found.and_then(|it| Some(it.node?.scalar()?.into_owned()))
        }
        _ => Some(object.name.clone()),
    };
    shell_word(&word.unwrap_or_default()).into_owned()
}

fn judge(requirement: StepRequirement, Changed { sides, pvcs, .. }: &Changed<'_>) -> Precondition {
    let head = sides.head.context;
    match requirement {
        StepRequirement::AnotherReplica => {
            // New replicas may never come, and those that leave take their copies along.
            let counts = [sides.base.set, sides.head.set].into_iter().flatten().map(|it| it.count);
            Precondition::another_replica_has_the_data(counts.min().unwrap_or(1))
        }
        StepRequirement::Copied => Precondition::data_is_copied(),
        StepRequirement::NotNeeded => Precondition::data_is_not_needed(),
        StepRequirement::NotPruned => {
            let mut all = pvcs.clone();
            PvcGroup::add(&mut all, sides.pvcs_of_set());
            head.deployment.deployer.spares_operators_pvcs(head.object, &all, &head.config)
        }
        StepRequirement::Unused => Precondition::pvcs_are_unused(),
        StepRequirement::Ready => Requirement::ReplacementIsReady
            .stated("First make sure that the new replicas are healthy."),
        StepRequirement::Outage => Precondition::full_outage(),
    }
}

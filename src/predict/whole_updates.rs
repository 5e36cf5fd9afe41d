//! An object that is sent whole, with no merge. That would clear a bound PVC's `volumeName`.

use super::controllers::refused;
use super::entry::Update;
use super::syncs::Syncs;
use crate::common::Problem;
use crate::model::outcome::{Cause, Outcome, Refusal};
use crate::model::remedy::Step;
use crate::sync::SyncOption;
use crate::sync::flux::ApplyMethod;

/// Helm sends every object in each upgrade, changed or not.
pub fn by_helm(update: Update<'_>, outcome: Outcome, syncs: &Syncs<'_>) -> Outcome {
    let head = update.head;
    let Some((force, method)) = head.deployment.deployer.forced_upgrade() else {
        return outcome;
    };
    let is_upgraded = syncs.trigger(head.deployment).is_some();
    if !is_upgraded || !outcome.is_applied() || !head.object.is_pvc_without_volume() {
        return outcome;
    }
    match method {
        ApplyMethod::ServerSide => outcome,
        ApplyMethod::ClientSide => {
            let way_out = Step::edit(format!(
                "Take `{}` off {} in this change.",
                force.key.text(),
                head.deployment.owner_title()
            ));
            refusal(update, force, outcome.causes(), way_out)
        }
        ApplyMethod::LikeLastUpgrade => {
            let message = format!(
                "under `upgrade.force`, Helm may send {} whole, which would be refused",
                head.object
            );
            head.not_checked(Problem::new(message).help(
                "That is so for a release from before server-side apply. Drop `upgrade.force`, \
                 or set `upgrade.serverSideApply: enabled`.",
            ));
            outcome
        }
    }
}

pub fn by_argo_cd(update: Update<'_>, option: &SyncOption, outcome: Outcome) -> Outcome {
    if !update.is_changed() || !outcome.is_applied() || !update.head.object.is_pvc_without_volume()
    {
        return outcome;
    }
    let way_out = "Do not sync a PVC with `Replace=true`, or write out its `volumeName` and class.";
    refusal(update, option, outcome.causes(), way_out.into())
}

fn refusal(update: Update<'_>, option: &SyncOption, causes: Vec<Cause>, way_out: Step) -> Outcome {
    let reason = format!("{} sends it whole, which would clear its `volumeName`", option.title);
    Outcome::of([refused(update.head.object, Refusal::Immutable, &reason)
        .causes(causes)
        .causes([option.cause()])
        .pvcs(update.base.model.pvcs())
        .help(way_out)])
}

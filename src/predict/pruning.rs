//! Whether an object that leaves git is really deleted, and what the deployer deletes with it.

use super::controllers::{
    KnownKinds, ModelledObject, ObjectContext, Registry, Removal, cascade, deletion,
};
use super::label_tracking;
use super::syncs::Syncs;
use crate::common::{Side, UncheckedLog};
use crate::compare::Lifecycle;
use crate::compare::index::Move;
use crate::model::k8s::{Kind, Object};
use crate::model::outcome::{
    Adjustment, Assumption, Cause, Deletion, Effect, Outcome, Prediction, Statement, pvc_amount,
};
use crate::model::remedy::{Precondition, Step};
use crate::model::rules::Rule;
use crate::model::storage::{DecidedBy, Origin, OwnedPvcs, PvcGroup, Retention, RetentionPolicy};
use crate::sync::Suspension;
use crate::sync::{DeletedBy, Deployer, Owner};

pub fn as_deployed(registry: &Registry<'_>, removal: &Removal<'_>, syncs: &Syncs<'_>) -> Outcome {
    let ObjectContext { deployment, object, search, .. } = removal.base.context;
    let next = search.reached(Side::Head).with_id(&deployment.id).first();
    let deployer = next.map_or(&deployment.deployer, |next| &next.deployer);
    let is_emptied = next.is_some_and(|next| syncs.is_emptied(next));
    let spared = match &deployment.lifecycle {
        Lifecycle::Abandoned(reason) => Some(reason.clone()),
        Lifecycle::Deleted { .. } => {
            deployment.deployer.spares_from_cascade(object).map(|it| it.to_string())
        }
        Lifecycle::Synced => deployer.suspension().map(Suspension::to_string).or_else(|| {
            let of_all = || if is_emptied { deployer.spares_all_from_prune() } else { None };
            Some(deployer.spares_from_prune(object).or_else(of_all)?.to_string())
        }),
    };
    if let Some(reason) = spared {
        if let Some(suspension) = deployer.suspension()
            && registry.holds_unmodelled_storage(object)
        {
            let message = format!(
                "{object} has storage that is not modelled, and is removed while {suspension}"
            );
            let help = "Look up what its removal does to its PVCs before you resume.";
            removal.base.not_checked(object.problem(message, help));
        }
        let mut outcome = left_running(registry, removal, &reason);
        let is_due = matches!(deployment.lifecycle, Lifecycle::Synced)
            && deployer.spares_from_prune(object).is_none();
        if is_due && let Some(warning) = postponed(registry, removal, deployer) {
            outcome.predictions = vec![warning];
        }
        return outcome;
    }
    let is_uninstalled = matches!(deployment.lifecycle, Lifecycle::Deleted { .. });
    let orphaning = match is_uninstalled {
        true => deployment.deployer.orphans_pvcs_of(object, DeletedBy::Cascade),
        false => deployer.orphans_pvcs_of(object, DeletedBy::Prune),
    };
    let owner = next.and_then(|it| deployer.inferred_owner(object, &it.objects));
    let mut outcome = match (orphaning, owner) {
        (Some(reason), _) => left_behind(removal, removal.base.model.volumes.iter(), reason),
        (None, Some(set)) if !is_uninstalled => return pruned_with(set, removal, deployer),
        (None, _) => registry.remove(removal),
    };
    label_tracking::prune_released(removal.base, None, &mut outcome);
    match (&deployment.lifecycle, &deployment.moved, &deployment.owner) {
        (Lifecycle::Deleted { reason, cause, protection }, ..) => {
            explain(&mut outcome, reason, protection.as_ref());
            outcome.causes_mut().for_each(|(_, causes)| causes.insert(0, Cause::clone(cause)));
        }
        (_, Some(Move { takes_name: true, .. }), Some(Owner { object: owner, .. })) => {
            let reason = format!("{owner} is now defined twice, and the new one takes its place");
            let rename = Step::edit(format!("Give the new {} a name of its own.", owner.kind()));
            explain(&mut outcome, &reason, Some(&rename));
        }
        _ => {}
    }
    if deployer.is_known() { outcome } else { outcome.assuming(Assumption::DeployerPrunes) }
}

/// Adds what befalls the owner, and where PVCs are deleted, how to prevent that.
fn explain(outcome: &mut Outcome, reason: &str, way_out: Option<&Step>) {
    for prediction in &mut outcome.predictions {
        prediction.reason.push(Statement::OwnerDeleted(reason.to_owned()));
        let way_out = if prediction.deletes() { way_out } else { None };
        prediction.remedy.advice.splice(..0, way_out.cloned());
    }
    for release in &mut outcome.released {
        release.reason.owner_deleted = Some(reason.to_owned());
        let way_out = if release.deletes() { way_out } else { None };
        release.remedy.advice.splice(..0, way_out.cloned());
    }
}

/// The PVC keeps Argo CD's tracking mark, so it is pruned once its StatefulSet is gone.
fn pruned_with(set: &Object, removal: &Removal<'_>, deployer: &Deployer) -> Outcome {
    let (object, pvcs) = (removal.base.object, removal.base.model.pvcs());
    let sentence = format!(
        "{object} stays only as long as {set} does: Argo CD prunes it then, whatever the retention policy"
    );
    let hazard =
        Prediction::hazard(Rule::ProtectionLost, sentence).causes(removal.causes()).pvcs(pvcs);
    Outcome {
        is_withheld: true,
        ..Outcome::of([hazard.help(deployer.protection(object, DeletedBy::Prune))])
    }
}

/// The deployer keeps the PVCs of `volumes`, as `reason` tells.
fn left_behind<'a>(
    removal: &Removal<'_>,
    volumes: impl Iterator<Item = &'a OwnedPvcs>,
    reason: &str,
) -> Outcome {
    let kept =
        Retention { decided_by: DecidedBy::Deployer, ..Retention::always(RetentionPolicy::Kept) };
    Outcome::releasing(volumes.map(|volume| {
        let mut release = deletion::release(removal, volume, &kept);
        release.reason.adjustment = Some(Adjustment::Spared(reason.to_owned()));
        release
    }))
}

/// An unpruned workload goes on using its PVCs. An unpruned PVC may be left with no user.
fn left_running(registry: &Registry<'_>, removal: &Removal<'_>, reason: &str) -> Outcome {
    let ModelledObject { context, model } = removal.base;
    if context.object.is(Kind::PVC) && context.cluster(Side::Head).other_copy().is_some() {
        // Its other owner goes on declaring it.
        return Outcome { is_withheld: true, ..Outcome::default() };
    }
    let declared = model.volumes.iter().filter(|volume| volume.origin == Origin::Declared);
    let mut outcome = left_behind(removal, declared, reason);
    let has_pvcs = !model.volumes.is_empty() || cascade::takes_others(context.object);
    let spared =
        if has_pvcs && outcome.is_empty() { pvcs_at_stake(registry, removal) } else { vec![] };
    if !spared.is_empty() {
        let sentence =
            format!("{} will stay in the cluster with its PVCs: {reason}", context.object);
        let beside = removal
            .starts_empty
            .then(|| "Its replacement starts beside it, on empty volumes.".into());
        let later = "Only then prune it, or delete it by hand: its PVCs may go with it.";
        let later = Step::manual(later).destroying(Precondition::data_is_not_needed()).restarting();
        let note =
            Prediction::new(Rule::LeftUnpruned, sentence).causes(removal.causes()).pvcs(spared);
        outcome.predictions.push(note.advice(beside).help(later));
    }
    Outcome { is_withheld: true, ..outcome }
}

/// The change that lets the prune through shows nothing of it, so only this check can tell.
fn postponed(
    registry: &Registry<'_>,
    removal: &Removal<'_>,
    deployer: &Deployer,
) -> Option<Prediction> {
    let Outcome { released, predictions, .. } = if_deleted(registry, removal);
    let released = released.into_iter().filter(|it| it.deletes()).flat_map(|it| it.pvcs);
    let deleted = predictions.into_iter().filter(Prediction::deletes).flat_map(|it| it.pvcs);
    let pvcs: Vec<PvcGroup> = released.chain(deleted).collect();
    let (amount, object) = (pvc_amount(&pvcs), removal.base.object);
    let (rule, sentence, help) = match deployer.suspension() {
        Some(Suspension::ChartVersionUnchanged(_)) => (
            Rule::ProtectionLost,
            format!("The chart's next `version` will delete {amount}: {object} has left the chart"),
            "To keep them, release the object with `helm.sh/resource-policy: keep` before it leaves.".into(),
        ),
        Some(Suspension::Suspended(owner)) => (
            Rule::ClaimsDeleted,
            format!("{amount} will be deleted once {owner} is resumed: {object} is removed"),
            "To keep them, put the object back before you resume, with a mark against pruning. Remove it in a later commit.".into(),
        ),
        None => (
            Rule::ClaimsDeleted,
            format!("{amount} will be deleted by the next commit that gives the Application any object: {object} is removed, and Argo CD only waits while nothing is left"),
            deployer.protection(object, DeletedBy::Prune),
        ),
    };
    let warning = Prediction::new(rule, sentence).effect(Effect::Deleted(Deletion::Postponed));
    (!pvcs.is_empty()).then(|| warning.causes(removal.causes()).pvcs(pvcs).help(help))
}

/// The PVCs that a deletion would let go. It does not happen, so what is not known about it is no
/// gap in the check.
pub fn pvcs_at_stake(registry: &Registry<'_>, removal: &Removal<'_>) -> Vec<PvcGroup> {
    let Outcome { released, predictions, .. } = if_deleted(registry, removal);
    let deleted = predictions.into_iter().filter(Prediction::deletes).flat_map(|it| it.pvcs);
    released.into_iter().flat_map(|release| release.pvcs).chain(deleted).collect()
}

fn if_deleted(registry: &Registry<'_>, removal: &Removal<'_>) -> Outcome {
    let unchecked = &UncheckedLog::default();
    let context = ObjectContext { unchecked, ..removal.base.context.clone() };
    let base = &ModelledObject { context, model: removal.base.model.clone() };
    registry.remove(&Removal { base, ..*removal })
}

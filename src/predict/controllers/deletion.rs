//! An object leaves git and is deleted: its PVCs go by the retention that base gave them.

use super::context::{ModelledObject, ObjectContext, Removal};
use super::volumes::Reclaim;
use super::{pods, retaining};
use crate::compare::Lifecycle;
use crate::model::k8s::Object;
use crate::model::outcome::{Deletion, Effect, Orphaning, Outcome, Prediction, ReleasedPvcs};
use crate::model::remedy::Step;
use crate::model::rules::Rule;
use crate::model::storage::{
    DecidedBy, Model, Origin, OwnedPvcs, Retention, RetentionField, RetentionPolicy,
};
use crate::sync::DeletedBy;

const UNDO: &str =
    "Keep the old name, namespace and kind, or copy the data to the new PVCs before the switch.";

/// What becomes of one volume's PVCs under `retention`.
pub fn release(removal: &Removal<'_>, volume: &OwnedPvcs, retention: &Retention) -> ReleasedPvcs {
    let is_replaced = removal.starts_empty && volume.origin == Origin::Generated;
    let is_as_written = removal.base.object.root == removal.base.written.root;
    let place = if is_as_written && retention.field.is_some() { "in base " } else { "" };
    let detail = match retention.policy {
        RetentionPolicy::Deleted => retention.reason().map(|it| format!(", and {place}{it}")),
        RetentionPolicy::Kept => is_replaced.then(|| ", which starts on empty volumes".to_owned()),
    };
    let effect = effect_of(retention, is_replaced);
    let release = ReleasedPvcs::because(effect, removal.clause() + &detail.unwrap_or_default())
        .causes(removal.causes())
        .pvcs(volume.pvcs())
        .decided_by(retention)
        .assuming(removal.assumption());
    let is_lost = matches!(effect, Effect::Deleted(_) | Effect::Orphaned(Orphaning::Replaced));
    match is_lost.then(|| retaining::through_rename(removal)).flatten() {
        Some(steps) => {
            release.procedure("Keep the old name and namespace, or take the data along:", steps)
        }
        None if release.deletes() => with_help_to_keep(release, removal, volume),
        None if is_lost => release.help(format!("{UNDO} The old PVCs keep the data.")),
        None => release.help(leftover_help(retention, true)),
    }
}

fn with_help_to_keep(
    release: ReleasedPvcs,
    removal: &Removal<'_>,
    volume: &OwnedPvcs,
) -> ReleasedPvcs {
    let steps = retaining::through_removal(removal.base);
    let field = volume.on_removal.field.as_ref().filter(|it| !it.is_immutable);
    // Where no field of the object keeps the PVCs, keeping the object does.
    let mark = if field.is_none() { protection(removal) } else { None };
    let release = release.advice(removal.successor.map(|_| UNDO.into())).advice(mark);
    match (volume.origin, field) {
        (Origin::Declared, _) if steps.is_empty() => {
            release.help("Its volume is retained, so the data outlasts the PVC.")
        }
        (Origin::Declared, _) => release.procedure("To let the PVC go and keep the data:", steps),
        (_, Some(_)) => release.procedure("To keep the PVCs:", steps),
        (_, None) if steps.is_empty() && Reclaim::keeps_all(removal.base, volume) => {
            release.help("Their volumes are retained, so the data outlasts the PVCs.")
        }
        (_, None) if steps.is_empty() => release.help("To let it go, back the data up first."),
        (_, None) => release.procedure("To let it go and keep the data:", steps),
    }
}

/// The mark that would keep the object itself in the cluster.
pub fn protection(removal: &Removal<'_>) -> Option<Step> {
    let ObjectContext { object, deployment, .. } = removal.base.context;
    let by = match deployment.lifecycle {
        Lifecycle::Deleted { .. } => DeletedBy::Cascade,
        Lifecycle::Synced => DeletedBy::Prune,
        Lifecycle::Abandoned(_) => return None,
    };
    Some(deployment.deployer.protection(object, by))
}

pub fn delete(removal: &Removal<'_>) -> Outcome {
    let ModelledObject { model, context } = removal.base;
    let released = model.volumes.iter().map(|volume| release(removal, volume, &volume.on_removal));
    let mut outcome = Outcome::releasing(released);
    outcome.released.extend(pods::abandoned_mounts(removal));
    let deletes = model.volumes.iter().any(|it| it.on_removal.policy == RetentionPolicy::Deleted);
    if deletes || removal.successor.is_some() {
        let earlier = earlier_scale_down(context.object, model);
        outcome.predictions.extend(earlier.map(|note| note.causes(removal.causes())));
    }
    outcome
}

/// A workload with no replicas shows no PVCs in git, but an earlier scale-down may have left some.
pub fn earlier_scale_down(object: &Object, model: &Model) -> Option<Prediction> {
    let is_parked =
        model.volumes.iter().any(|it| !it.names.is_generated()) && model.pvcs().is_empty();
    is_parked.then(|| {
        let headline = format!(
            "PVCs from an earlier scale-down may be lost: {object} has no replicas in base, so \
             git does not show them"
        );
        Prediction::new(Rule::DependsOnCluster, headline).help(Step::run(
            "Before the sync, look for them:",
            [format!("{} get pvc", object.kubectl())],
        ))
    })
}

/// What befalls PVCs that are let go. `is_replaced` says that empty ones take their place.
pub fn effect_of(retention: &Retention, is_replaced: bool) -> Effect {
    match retention.decided_by {
        _ if retention.policy == RetentionPolicy::Deleted => Effect::Deleted(Deletion::Loss),
        _ if is_replaced => Effect::Orphaned(Orphaning::Replaced),
        DecidedBy::Field(_) | DecidedBy::Deployer => Effect::Orphaned(Orphaning::Chosen),
        DecidedBy::Default | DecidedBy::Owners => Effect::Orphaned(Orphaning::Undecided),
    }
}

pub fn leftover_help(retention: &Retention, needs_earlier_sync: bool) -> String {
    let cost = "The PVCs keep their data, and their cost, until someone deletes them.";
    let when = if needs_earlier_sync { ", in an earlier sync," } else { "" };
    match &retention.field {
        Some(field) if retention.written().is_none() && !field.is_immutable && !field.is_list => {
            let RetentionField { path, keep, delete, .. } = field;
            format!("{cost} Say what you want{when} with `{path}`: {keep} or {delete}.")
        }
        _ => cost.to_owned(),
    }
}

//! A retention policy that newly deletes, on its own or beside a forced replace.

use crate::common::yaml::Edit;
use crate::compare::Lifecycle;
use crate::compare::index::Deployment;
use crate::model::outcome::{Cause, Prediction};
use crate::model::rules::Rule;
use crate::model::storage::RetentionPolicy;
use crate::predict::controllers::ModelledObject;
use crate::sync::{ApplyMode, SyncOption};

/// The option that makes the deployer delete and create this object, now or after a refusal.
fn forcing_option(ModelledObject { context, .. }: &ModelledObject<'_>) -> Option<SyncOption> {
    let Deployment { deployer, lifecycle, .. } = context.deployment;
    let is_suspended = deployer.suspension().is_some() && matches!(lifecycle, Lifecycle::Synced);
    match deployer.apply_mode(context.object, context.object) {
        ApplyMode::ForceWhenRefused(option) | ApplyMode::AlwaysReplace(option) if !is_suspended => {
            Some(option)
        }
        _ => deployer.uninstall_on_refusal().cloned(),
    }
}

pub fn delete_policy(
    base: Option<&ModelledObject<'_>>,
    head: &ModelledObject<'_>,
) -> Option<Prediction> {
    let deleting = |modelled: &ModelledObject<'_>| {
        let mut retentions = modelled.model.volumes.iter().map(|volume| &volume.on_removal);
        retentions
            .find(|it| it.policy == RetentionPolicy::Deleted && it.written().is_some())
            .cloned()
    };
    let Some(retention) = deleting(head) else { return keep_dropped(base?, head) };
    let (retention_field, written) = (retention.field.as_ref()?, retention.written()?);
    let had_policy = base.is_some_and(|base| deleting(base).is_some());
    let before = base.and_then(|base| base.model.volumes.first()?.on_removal.written());
    let policy = Cause::from(Edit::new(&retention_field.path, before, Some(written)));
    let object = head.object;

    let force = forcing_option(head);
    let was_forced = base.is_some_and(|base| forcing_option(base).is_some());
    let prediction = match force {
        Some(_) if had_policy && was_forced => return None,
        Some(option) => {
            let (reason, title) = (retention.reason()?, &option.title);
            let sentence = format!(
                "A later sync can delete the PVCs of {object}: {reason} and {title} replaces it by \
                 force"
            );
            Prediction::hazard(Rule::DeletePolicyAdded, sentence)
                .causes(if had_policy {
                    [option.cause(), policy]
                } else {
                    [policy, option.cause()]
                })
                .help(format!("Drop the forced replace, or set {}.", retention_field.keeping()))
        }
        None if had_policy || base.is_none() => return None,
        None => deletes_from_now(head).causes([policy]),
    };
    Some(prediction.pvcs(head.model.pvcs()))
}

/// A setting that kept the PVCs goes, and the default deletes them.
fn keep_dropped(base: &ModelledObject<'_>, head: &ModelledObject<'_>) -> Option<Prediction> {
    let (old, new) =
        (&base.model.volumes.first()?.on_removal, &head.model.volumes.first()?.on_removal);
    let is_lost = (old.policy, new.policy) == (RetentionPolicy::Kept, RetentionPolicy::Deleted);
    if !is_lost {
        return None;
    }
    let field = new.field.as_ref()?;
    let edit = Edit::new(&field.path, field.path.follow(&base.object.root).or(old.written()), None);
    edit.old.is_some().then(|| deletes_from_now(head).causes([edit]).pvcs(head.model.pvcs()))
}

fn deletes_from_now(head: &ModelledObject<'_>) -> Prediction {
    let sentence =
        format!("From this sync on, removing or renaming {} deletes its PVCs", head.object);
    Prediction::new(Rule::DeletePolicyAdded, sentence)
        .help("Nothing is deleted now. Make sure that the data is backed up or can be rebuilt.")
}

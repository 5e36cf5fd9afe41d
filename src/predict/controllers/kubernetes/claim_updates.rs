//! KEP-4650, updatable claim templates. It is in no release: this follows the draft of June 2026.

use super::versions::{CLAIM_UPDATES, KUBERNETES};
use crate::model::k8s::ValidationError;
use crate::model::outcome::{Intent, Outcome};
use crate::model::storage::{PvcEdit, PvcField, TemplateChange};
use crate::predict::controllers::classes::Class;
use crate::predict::controllers::context::ObjectContext;
use crate::predict::controllers::pvc_response::{ExistingPvcs, PvcResponse};
use crate::predict::controllers::stateful::StatefulSpec;

const STRATEGY: &str = "spec.volumeClaimUpdateStrategy";
const IN_PLACE: &str = "InPlace";
const STRATEGIES: [&str; 2] = ["OnClaimDelete", IN_PLACE];
const FIELDS_OF_OLDER_DRAFTS: [&str; 2] =
    ["spec.volumeClaimUpdatePolicy", "spec.updateStrategy.rollingUpdate.volumeClaimSyncStrategy"];

fn is_on(context: &ObjectContext<'_>) -> bool {
    context.config.is_on(&KUBERNETES, &CLAIM_UPDATES)
}

pub fn validation_errors(context: &ObjectContext<'_>) -> Vec<ValidationError> {
    let root = &context.object.root;
    let gate = if is_on(context) {
        String::new()
    } else {
        format!(", and needs the feature gate {}, which is in no release", CLAIM_UPDATES.name)
    };
    let outdated = |field: &str| {
        let reason = format!(
            "`{field}` is written as in an older draft of KEP-4650; it is now \
             `volumeClaimUpdateStrategy: {{type: {}}}`{gate}",
            STRATEGIES.join(" or "),
        );
        ValidationError::at(root, field, reason)
    };
    let strategy = root.at(STRATEGY).and_then(|node| {
        let reason = match node.text_at("type") {
            _ if !node.is_map() => return outdated(STRATEGY),
            Some(name) if name.starts_with("OnDelete") => return outdated(STRATEGY),
            Some(name) if !STRATEGIES.contains(&name) => {
                format!("its type must be {}{gate}", STRATEGIES.join(" or "))
            }
            _ if is_on(context) => return None,
            _ => format!("`volumeClaimUpdateStrategy` is an unknown field{gate}"),
        };
        Some(ValidationError::new(STRATEGY, node, reason))
    });
    FIELDS_OF_OLDER_DRAFTS.into_iter().filter_map(outdated).chain(strategy).collect()
}

/// The changes that the gate lets through, and those that are still refused.
pub fn split<'a>(
    head: &ObjectContext<'_>,
    changes: Vec<TemplateChange<'a>>,
) -> (Vec<TemplateChange<'a>>, Vec<TemplateChange<'a>>) {
    if !is_on(head) {
        return (vec![], changes);
    }
    let is_mutable = |edit: &PvcEdit| {
        matches!(edit.field, PvcField::Grown | PvcField::AttributesClass | PvcField::Tag)
    };
    let (mut accepted, mut refused) = (Vec::new(), Vec::new());
    for change in changes {
        match change {
            TemplateChange::Edited { old, new, mut edits } if !edits.iter().all(is_mutable) => {
                edits.retain(|edit| !is_mutable(edit));
                refused.push(TemplateChange::Edited { old, new, edits });
            }
            TemplateChange::Edited { .. } | TemplateChange::Reordered(_) => accepted.push(change),
            _ => refused.push(change),
        }
    }
    (accepted, refused)
}

pub fn apply(
    head: &ObjectContext<'_>,
    old_set: &StatefulSpec<'_>,
    new_set: &StatefulSpec<'_>,
    accepted: &[TemplateChange<'_>],
) -> Outcome {
    let (object, root) = (head.object, &head.object.root);
    let is_in_place = root.text_at("spec.volumeClaimUpdateStrategy.type") == Some(IN_PLACE);
    let is_on_delete = root.text_at("spec.updateStrategy.type") == Some("OnDelete");
    let has_partition =
        root.at("spec.updateStrategy.rollingUpdate.partition").and_then(|it| it.int()) > Some(0);
    let undefined = |what: &str| {
        let message = format!("KEP-4650 does not say what {what}, as in {object}");
        head.without_verdict(object.problem(message, "Try it on the build that you run."))
    };
    let mut outcome = Outcome::default();
    for change in accepted {
        let TemplateChange::Edited { old, new, edits } = change else {
            return undefined("reordering claim templates does");
        };
        if is_in_place && has_partition {
            return undefined("a partition does to claim updates");
        }
        let pvcs = old_set.pvcs_of(old, &old_set.ordinals.shared_with(&new_set.ordinals));
        let existing = ExistingPvcs { object, new, pvcs };
        outcome.predictions.extend(existing.predict(edits, |edit| {
            Some(match edit.field {
                field if !is_in_place => {
                    let reason = "under OnClaimDelete, only PVCs that are made later get it";
                    let hint =
                        "With `volumeClaimUpdateStrategy: {type: InPlace}` they are patched. ";
                    let mut step = existing.by_hand(field);
                    step.text.insert_str(0, hint);
                    PvcResponse::ignored(Intent::Unintended, reason, step)
                }
                _ if is_on_delete => PvcResponse::on_delete_updates(),
                PvcField::Grown => PvcResponse::grown_or_stalled(&Class::of(old, head)),
                _ => PvcResponse::applied(None),
            })
        }));
    }
    outcome
}

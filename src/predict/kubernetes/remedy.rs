//! The safe way to make a change that a StatefulSet refuses.

use crate::object::Object;
use crate::predict::classes::{Class, Expansion};
use crate::predict::controller::Subject;
use crate::predict::outcome::Prediction;
use crate::storage::claim::{Aspect, Claim};
use crate::storage::edit::Edit;
use crate::storage::names::Claims;
use crate::storage::templates::TemplateChange;
use crate::words::shell_word;

/// A line of help that holds one kubectl command on `object`.
pub fn command(object: &Object, verb: &str, rest: &str) -> String {
    let kind = object.resource();
    format!("  {} {verb} {kind} {} {rest}", object.kubectl(), shell_word(&object.name))
}

/// The command that grows `claims` to the size of `template`, if their names are known.
pub fn grow_command(owner: &Object, claims: &[Claims], template: &Claim) -> Option<String> {
    const MOST_NAMED: usize = 5;

    let names = claims.iter().flat_map(|claims| claims.names.iter()).take(MOST_NAMED + 1);
    let mut names: Vec<String> = names.map(|name| shell_word(&name).into_owned()).collect();
    let more = if names.len() > MOST_NAMED { "  # and so on for the others" } else { "" };
    names.truncate(MOST_NAMED);
    let patch =
        format!(r#"{{"spec":{{"resources":{{"requests":{{"storage":"{}"}}}}}}}}"#, template.size?);
    let kubectl = owner.kubectl();
    (!names.is_empty() && names.iter().all(|name| !name.contains('*')))
        .then(|| format!("  {kubectl} patch pvc {} -p '{patch}'{more}", names.join(" ")))
}

pub fn for_statefulset(
    mut refusal: Prediction,
    base: &Subject<'_>,
    head: &Subject<'_>,
    fields: &[Edit],
    changes: &[TemplateChange<'_>],
) -> Prediction {
    let mut afterwards = Vec::new();
    for change in changes {
        let TemplateChange::Edited { old, new, edits } = change else {
            afterwards.extend(after_list_change(change));
            continue;
        };
        for aspect in edits.iter().map(|edit| edit.aspect) {
            match aspect {
                Aspect::Grown => refusal = grow(refusal, base, head, old, new),
                Aspect::Shrunk => {
                    afterwards.push("PVCs cannot shrink: the existing ones keep their size.")
                }
                Aspect::AttributesClass => afterwards
                    .push("Patch `volumeAttributesClassName` on each existing PVC yourself."),
                aspect if aspect.is_spec() => afterwards.push(
                    "Existing PVCs stay as they are. To replace one, delete it and its pod; that \
                     replica comes back empty.",
                ),
                _ => afterwards.push("Existing PVCs keep their labels and annotations."),
            }
        }
    }
    if fields.iter().any(|edit| edit.field.starts_with("spec.selector")) {
        refusal = refusal
            .help("First give the running pods the new selector's labels, or the new set stalls.");
    }
    let lead = if refusal.help.is_empty() { "Revert this, or delete" } else { "Then delete" };
    refusal = refusal
        .help(format!(
            "{lead} the set alone, leaving its pods and PVCs, and sync with `replicas` as it is \
             live:"
        ))
        .help(command(head.object, "delete", "--cascade=orphan"));
    afterwards.into_iter().fold(refusal, Prediction::help)
}

fn grow(
    refusal: Prediction,
    base: &Subject<'_>,
    head: &Subject<'_>,
    old: &Claim,
    new: &Claim,
) -> Prediction {
    let Some(command) = grow_command(base.object, &base.model.claims_of(&old.name), new) else {
        return refusal;
    };
    let class = Class::of(old, head);
    let lead = match class.expansion {
        Expansion::NoClass => {
            return refusal.help(
                "PVCs with no storage class cannot grow: keep the size, unless it is meant for \
                 new replicas only.",
            );
        }
        _ if class.can_expand() => "Grow the PVCs themselves".to_owned(),
        _ => format!(
            "The PVCs cannot grow yet: {}. {}\nOnce it does, grow the PVCs",
            class.obstacle(),
            class.remedy()
        ),
    };
    refusal
        .help(format!("{lead}, and wait until `status.capacity` shows the new size:"))
        .help(command)
        .assuming(class.assumption())
}

fn after_list_change(change: &TemplateChange<'_>) -> Option<&'static str> {
    match change {
        TemplateChange::Added(_) => Some(
            "The set then stalls until you delete its pods one by one, from the lowest ordinal.",
        ),
        TemplateChange::Renamed { .. } => Some(
            "A renamed template means new, empty PVCs, and the set stalls until its pods are \
             deleted: copy the data first.",
        ),
        TemplateChange::Removed(_) => {
            Some("The removed template's PVCs stay behind, whatever the retention policy.")
        }
        TemplateChange::Reordered(_) | TemplateChange::Edited { .. } => None,
    }
}

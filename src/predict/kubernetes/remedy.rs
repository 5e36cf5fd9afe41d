//! The safe way to make a change that a StatefulSet refuses.

use crate::object::Object;
use crate::predict::classes::Class;
use crate::predict::controller::Subject;
use crate::predict::outcome::Prediction;
use crate::storage::claim::{Aspect, Claim};
use crate::storage::edit::Edit;
use crate::storage::templates::TemplateChange;
use crate::words::shell_word;

/// A line of help that holds one kubectl command on `object`.
pub fn command(object: &Object, verb: &str, rest: &str) -> String {
    let kind = object.kind.to_lowercase();
    format!("  {} {verb} {kind} {} {rest}", object.kubectl(), shell_word(&object.name))
}

/// The command that grows the PVCs made from `template` to its size.
pub fn grow_command(base: &Subject<'_>, template: &Claim) -> Option<String> {
    const MOST_NAMED: usize = 5;
    let claims = base.model.claims_of(&template.name);
    let names = claims.iter().flat_map(|claims| claims.names.iter()).take(MOST_NAMED + 1);
    let mut names: Vec<String> = names.map(|name| shell_word(&name).into_owned()).collect();
    let more = if names.len() > MOST_NAMED { "  # and so on for the others" } else { "" };
    names.truncate(MOST_NAMED);
    let patch =
        format!(r#"{{"spec":{{"resources":{{"requests":{{"storage":"{}"}}}}}}}}"#, template.size?);
    let kubectl = base.object.kubectl();
    (!names.is_empty())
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
                Aspect::Shrunk => afterwards.push("PVCs cannot shrink: the existing ones keep their size."),
                Aspect::AttributesClass => afterwards.push("Patch `volumeAttributesClassName` on each existing PVC yourself."),
                aspect if aspect.is_spec() => afterwards.push(
                    "Existing PVCs stay as they are. To replace one, delete it and its pod; that replica comes back empty.",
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
            "{lead} the set alone, leaving its pods and PVCs, and sync with the same `replicas`:"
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
    let Some(command) = grow_command(base, new) else { return refusal };
    let class = Class::of(old, base, head);
    let refusal = if class.can_expand() {
        refusal
    } else {
        refusal.help(format!(
            "The PVCs cannot grow as they are: {}. {}",
            class.obstacle(),
            class.remedy()
        ))
    };
    refusal
        .help("Grow the PVCs themselves, and wait until `status.capacity` shows the new size:")
        .help(command)
        .assuming(class.assumption())
}

fn after_list_change(change: &TemplateChange<'_>) -> Option<&'static str> {
    match change {
        TemplateChange::Added(_) => Some(
            "The set then stalls until you delete its pods one by one, from the lowest ordinal.",
        ),
        TemplateChange::Renamed { .. } => Some(
            "A renamed template means new, empty PVCs, and the set stalls until its pods are deleted: copy the data first.",
        ),
        TemplateChange::Removed(_) => {
            Some("The removed template's PVCs stay behind, whatever the retention policy.")
        }
        TemplateChange::Reordered(_) | TemplateChange::Edited { .. } => None,
    }
}

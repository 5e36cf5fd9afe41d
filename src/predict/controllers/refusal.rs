//! Refusals that many kinds share: a malformed manifest, and a field that cannot change.

use crate::common::listed;
use crate::common::yaml::{Edit, FieldPath, diff};
use crate::model::k8s::{Decoded, LABEL_SELECTOR, Object, ValidationError};
use crate::model::outcome::{Assumption, Prediction, Refusal};

/// `The API server will refuse StatefulSet db: <reason>`.
pub fn refused(object: &Object, refusal: Refusal, reason: &str) -> Prediction {
    Prediction::rejected(refusal, format!("The API server will refuse {object}: {reason}"))
}

/// `The webhook of Kruise will refuse CloneSet web: <reason>`.
pub fn refused_by_webhook(
    owner: &str,
    object: &Object,
    refusal: Refusal,
    reason: &str,
) -> Prediction {
    Prediction::rejected(refusal, format!("The webhook of {owner} will refuse {object}: {reason}"))
}

/// Head's errors, less those of base: if base is live, its deployer does not mind them.
pub fn malformed<'a>(
    object: &Object,
    base: impl IntoIterator<Item = &'a ValidationError>,
    head: impl IntoIterator<Item = &'a ValidationError>,
) -> Option<Prediction> {
    let tolerated: Vec<&FieldPath> = base.into_iter().map(|error| &error.edit.subject).collect();
    let new: Vec<&ValidationError> =
        head.into_iter().filter(|error| !tolerated.contains(&&error.edit.subject)).collect();
    (!new.is_empty()).then(|| {
        let decodes = new.iter().all(|error| error.is_decodable);
        let refusal = if decodes { Refusal::Invalid } else { Refusal::Malformed };
        refused(object, refusal, &listed(new.iter().map(|invalid| &*invalid.reason)))
            .causes(new.iter().map(|invalid| invalid.edit.clone()))
            .assuming([Assumption::DeployerValidates])
            .help("Correct the field. Nothing else in this object is applied until then.")
    })
}

/// The top-level names of the fields under `spec` that `edits` touch, as a list.
pub fn field_names(edits: &[Edit]) -> String {
    listed(edits.iter().filter_map(|edit| {
        edit.subject.keys().find(|key| *key != "spec").or(edit.subject.last_key())
    }))
}

pub fn selector_edits(old: &Object, new: &Object) -> Vec<Edit> {
    let selector = |object: &Object| {
        Decoded::new("spec.selector", object.root.at("spec.selector")?, LABEL_SELECTOR).ok()
    };
    // The beta APIs filled in a missing selector from the pod labels.
    let filled_in = old.root.at("spec.template.metadata.labels");
    match (selector(old), selector(new)) {
        (Some(old), Some(new)) => diff::edits(old.differences(&new)),
        (None, None) => vec![],
        (None, Some(_)) if filled_in == new.root.at("spec.selector.matchLabels") => vec![],
        _ => Vec::from_iter(old.edit(new, "spec.selector")),
    }
}

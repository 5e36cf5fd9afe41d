//! Refusals that many kinds share: a malformed manifest, and a field that cannot change.

use super::outcome::{Prediction, Refusal};
use crate::edit::Edit;
use crate::object::Object;
use crate::storage::schema::Flaw;
use crate::words::listed;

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

/// Head's flaws, less those of base: if base is live, its deployer does not mind them.
pub fn malformed<'a>(
    object: &Object,
    base: impl IntoIterator<Item = &'a Flaw>,
    head: impl IntoIterator<Item = &'a Flaw>,
) -> Option<Prediction> {
    let tolerated: Vec<&str> = base.into_iter().map(|flaw| &*flaw.edit.field).collect();
    let new: Vec<&Flaw> =
        head.into_iter().filter(|it| !tolerated.contains(&&*it.edit.field)).collect();
    (!new.is_empty()).then(|| {
        refused(object, Refusal::Malformed, &listed(new.iter().map(|flaw| &*flaw.reason)))
            .causes(new.iter().map(|flaw| flaw.edit.clone()))
            .assuming(["the deployer validates fields, as kubectl does"])
            .help("Correct the field. Nothing else in this object is applied until then.")
    })
}

/// The top-level names of the fields under `spec` that `edits` touch, as a list.
pub fn field_names(edits: &[Edit]) -> String {
    listed(edits.iter().filter_map(|edit| {
        edit.field.strip_prefix("spec.").unwrap_or(&edit.field).split(['.', '[']).next()
    }))
}

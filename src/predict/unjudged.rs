//! Wherever a controller gives no verdict, an edit that looks like storage gets a warning.

use super::entry::ObjectPredictions;
use crate::common::{Unchecked, UncheckedKind, UncheckedLog};
use crate::compare::Lifecycle;
use crate::compare::accounting::{EditedPlace, UncheckedEdit};
use crate::compare::index::{Deployed, Pair};
use crate::model::heuristics::StorageFields;
use crate::model::outcome::{Cause, Prediction};
use crate::model::rules::Rule;

/// `log` holds what was not checked about this object, and `predictions` its verdicts.
pub fn warning(
    pair: &Pair<Deployed<'_>>,
    predictions: &[Prediction],
    log: &UncheckedLog,
) -> Option<Prediction> {
    let why = log.first().filter(|item| item.kind != UncheckedKind::Fatal)?;
    let Deployed { deployment, object: base } = *pair.base()?;
    let before = StorageFields::of_object(base);
    let mut causes: Vec<Cause> = match pair.head() {
        Some(head) => {
            let edits = before.edits(&StorageFields::of_object(head.object));
            edits.into_iter().map(Cause::from).collect()
        }
        None => Vec::from_iter(before.has_own().then(|| Cause::removal(base))),
    };
    if let Lifecycle::Deleted { cause, .. } = &deployment.lifecycle
        && pair.head().is_some()
        && before.has_own()
    {
        causes.insert(0, Cause::clone(cause));
    }
    let judged = || predictions.iter().flat_map(|prediction| &prediction.causes);
    causes.retain(|cause| !judged().any(|other| covers(other, cause)));
    if causes.is_empty() {
        return None;
    }
    let mut warning = Prediction::unjudged(&why, causes);
    if base.unfetched_values().is_some() {
        warning.rule = Rule::UnfetchedStorageChange;
    }
    log.add(Unchecked { kind: UncheckedKind::Warned, ..why });
    Some(warning)
}

/// Controllers name fields in ways of their own, so the values decide.
fn covers(judged: &Cause, edit: &Cause) -> bool {
    let is_beneath =
        edit.field().zip(judged.field()).is_some_and(|(own, other)| own.starts_with(other));
    is_beneath || (judged.old == edit.old && judged.new == edit.new)
}

impl UncheckedEdit {
    /// `None` for an edit of a file, which is no object's.
    pub fn object_predictions(&self) -> Option<ObjectPredictions<'_>> {
        let EditedPlace::Object(deployment, object) = &self.place else { return None };
        let deployed = Deployed { deployment, object };
        let pair = Pair::Kept { base: deployed, head: deployed };
        Some(ObjectPredictions { pair, predictions: vec![self.prediction()], is_checked: false })
    }
}

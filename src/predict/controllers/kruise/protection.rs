//! Deletion protection: a label on the live workload makes Kruise refuse its deletion.

use super::api::{ADVANCED_STATEFUL_SET, CLONE_SET, UNITED_DEPLOYMENT};
use super::versions::{DELETION_PROTECTION, KRUISE};
use crate::model::k8s::{Kind, TargetState};
use crate::model::outcome::{Prediction, Refusal};
use crate::predict::controllers::context::ModelledObject;

const LABEL: &str = "policy.kruise.io/delete-protection";
const PROTECTED: [Kind; 4] =
    [Kind::STATEFUL_SET, ADVANCED_STATEFUL_SET, CLONE_SET, UNITED_DEPLOYMENT];

pub fn deletion_refusal(base: &ModelledObject<'_>) -> Option<Prediction> {
    let object = base.object;
    let has_replicas = object.root.at("spec.replicas").and_then(|it| it.int()) != Some(0);
    let value = object.label(LABEL)?.text()?;
    let is_refused = (value == "Always" || (value == "Cascading" && has_replicas))
        && PROTECTED.iter().any(|kind| object.is(kind))
        && (base.model.has_storage() || object.kind() == Kind::STATEFUL_SET.name)
        && base.config.is_on(&KRUISE, &DELETION_PROTECTION);
    is_refused.then(|| {
        let headline = format!(
            "The webhook of Kruise will refuse to delete {object}: it is labelled `{LABEL}: \
             {value}`"
        );
        Prediction::rejected(Refusal::Forbidden, headline)
            .pvcs(base.model.pvcs())
            .assuming([base.config.state(&KRUISE, &[&DELETION_PROTECTION])])
            .help(
                "If you mean to delete it, remove the label in an earlier sync. From Kruise 1.8 \
                 the label does nothing by default.",
            )
    })
}

/// What a verdict on a removal rests on.
pub fn assumption(base: &ModelledObject<'_>) -> TargetState {
    let gate = base.object.label(LABEL).map(|_| &DELETION_PROTECTION);
    base.config.state(&KRUISE, gate.as_slice())
}

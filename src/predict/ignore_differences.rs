//! An update of which Argo CD sends only a part, as it ignores differences in the rest.

use super::controllers::{ModelledObject, Registry};
use crate::common::Unchecked;
use crate::model::k8s::Object;
use crate::model::outcome::{Intent, Outcome, Prediction};

/// `outcome` is that of sending all of head.
pub fn as_sent(
    registry: &Registry<'_>,
    base: &ModelledObject<'_>,
    head: &ModelledObject<'_>,
    outcome: Outcome,
) -> Outcome {
    if outcome.is_empty() {
        return outcome;
    }
    let sent = match head.deployment.deployer.sent(base.object, head.object, &head.config) {
        Ok(root) if root == head.object.root => return outcome,
        Ok(root) => Object { root, ..head.object.clone() },
        Err(problem) => {
            head.unchecked.add(Unchecked::fatal(head.object.span().path(), problem));
            return Outcome::default();
        }
    };
    let (context, controller) = (head.about(&sent, head.side), registry.controller_of(head.object));
    let updated = controller
        .model(&context)
        .and_then(|model| controller.update(base, &ModelledObject { context, model }));
    let mut adjusted = updated.unwrap_or_else(|problem| head.without_verdict(problem));
    let remaining = adjusted.causes();
    for Prediction { mut causes, pvcs, .. } in
        outcome.predictions.into_iter().filter(|it| !it.effects.is_empty())
    {
        causes.retain(|cause| !remaining.contains(cause));
        let sentence = format!(
            "This change of {} will never be sent: Argo CD ignores differences there, and keeps \
             the live value",
            head.object
        );
        adjusted.predictions.extend((!causes.is_empty()).then(|| {
            Prediction::ignored(Intent::Unintended, sentence).causes(causes).pvcs(pvcs).help(
                "Make the change on the PVCs yourself. Git's value counts only if the object is \
                 ever created again.",
            )
        }));
    }
    adjusted
}

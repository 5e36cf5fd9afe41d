//! A Namespace that is pruned takes every PVC in it along, whatever their retention says.

use crate::common::{Problem, Unchecked};
use crate::compare::index::{Answers, Neighbour, Unrendered};
use crate::model::k8s::{Kind, Object};
use crate::model::outcome::{Deletion, Effect, Outcome, Prediction, ReleasedPvcs};
use crate::model::storage::PvcGroup;
use crate::predict::controllers::context::{ModelledObject, Removal};
use crate::predict::controllers::controller::{Controller, Verdict};
use crate::predict::controllers::deletion::{earlier_scale_down, protection};
use crate::predict::controllers::{cascade, retaining};

/// The API server refuses to delete these.
const PERMANENT: [&str; 3] = ["default", "kube-system", "kube-public"];

/// The controller of Namespaces, whose deletion takes all their PVCs along.
pub struct Namespaces;

pub fn is_permanent(namespace: &Object) -> bool {
    PERMANENT.contains(&&*namespace.name)
}

impl Controller for Namespaces {
    fn kinds(&self) -> Vec<Kind> {
        vec![Kind::NAMESPACE]
    }

    fn update(&self, _: &ModelledObject<'_>, _: &ModelledObject<'_>) -> Verdict {
        Ok(Outcome::default())
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        let ModelledObject { context, .. } = removal.base;
        if is_permanent(context.object) {
            return Outcome::default();
        }
        let Answers { known, unknown } = cascade::contents(context);
        for Unrendered { deployment, reason } in unknown {
            let message = format!(
                "{} is removed, and it is not known what {deployment} has in it, as {reason}",
                context.object
            );
            context.not_checked(Problem::new(message).help("Look for PVCs there before the sync."));
        }
        let (mut outcome, mut pvcs, mut unjudged) = (Outcome::default(), Vec::new(), None);
        for inner in known.iter().map(Neighbour::deployed) {
            let object = inner.object;
            match context.model_of(inner, context.side) {
                Ok(model) if !context.kinds.holds_unmodelled_storage(object) => {
                    let earlier = earlier_scale_down(object, &model);
                    outcome.predictions.extend(earlier.map(|note| note.causes(removal.causes())));
                    // A PVC's own manifest knows the size, so it goes last and wins.
                    pvcs.splice(..0, model.mounted().map(|names| PvcGroup { names, size: None }));
                    pvcs.extend(model.pvcs());
                }
                _ => {
                    let message = format!(
                        "{} is removed, which deletes whatever PVCs {object} has",
                        context.object
                    );
                    let help = "Back them up, or keep the Namespace's manifest.";
                    let problem = object.problem(message, help);
                    if context.kinds.holds_unmodelled_storage(object) && unjudged.is_none() {
                        unjudged =
                            Some(Unchecked::unknowable(object.span().path(), problem.clone()));
                    }
                    context.not_checked(problem);
                }
            }
        }
        outcome
            .predictions
            .extend(unjudged.map(|why| Prediction::unjudged(&why, removal.causes())));
        let claims = known.iter().map(Neighbour::deployed).filter(|it| it.object.is(Kind::PVC));
        let claims: Vec<_> = claims.filter_map(|it| context.of(it).modelled()).collect();
        let clause = format!("{}, which deletes all that is in it", removal.clause());
        outcome.released.push(
            ReleasedPvcs::because(Effect::Deleted(Deletion::Loss), clause)
                .causes(removal.causes())
                .pvcs(pvcs)
                .advice(protection(removal))
                .procedure(
                    "No retention policy protects against this. To remove it and keep the data:",
                    retaining::through_namespace_removal(context.object, &claims),
                ),
        );
        outcome
    }
}

//! A CRD that is deleted takes every resource of its kind along, and those their PVCs.

use crate::common::{Problem, Side, Unchecked, UncheckedKind};
use crate::compare::Lifecycle;
use crate::compare::index::{Answers, Deployed, Neighbour, Proximity, Unrendered};
use crate::model::k8s::Kind;
use crate::model::outcome::{Outcome, Prediction, ReleasedPvcs};
use crate::predict::controllers::cascade;
use crate::predict::controllers::context::{ModelledObject, ObjectContext, Removal};
use crate::predict::controllers::controller::{Controller, Verdict};
use crate::predict::controllers::deletion::protection;
use crate::sync::configures_other_objects;

/// The controller of CRDs, whose deletion takes all their resources along.
pub struct Definitions;

impl Controller for Definitions {
    fn kinds(&self) -> Vec<Kind> {
        vec![Kind::DEFINITION]
    }

    /// A CRD matters only where it leaves, which `compare` looks for.
    fn words<'k>(&self, _: &'k Kind) -> Vec<&'k str> {
        vec![]
    }

    fn update(&self, _: &ModelledObject<'_>, _: &ModelledObject<'_>) -> Verdict {
        Ok(Outcome::default())
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        let context = &removal.base.context;
        let Answers { known, unknown } = cascade::contents(context);
        if (known.is_empty() && unknown.is_empty()) || has_copy(context) {
            return Outcome::default();
        }
        let mut predictions = Vec::new();
        let mut unknowns: Vec<String> = (unknown.iter())
            .map(|Unrendered { deployment, reason }| format!("any in {deployment}, where {reason}"))
            .collect();
        for resource in known.iter().map(Neighbour::deployed).filter(|it| !is_pruned(context, it)) {
            let object = resource.object;
            if configures_other_objects(object) || context.kinds.holds_unmodelled_storage(object) {
                unknowns.insert(0, format!("{object}, with whatever PVCs go with that"));
            }
            predictions.extend(released(context, resource).into_iter().map(|mut release| {
                release.reason.clause = format!("{}, which deletes {object}", removal.clause());
                let release =
                    ReleasedPvcs { causes: vec![], remedy: Default::default(), ..release };
                release.into_prediction().causes(removal.causes()).advice(protection(removal))
            }));
        }
        let mut outcome = Outcome::of(by_rule(predictions));
        if let Some(first) = unknowns.first() {
            let message = format!(
                "{} is removed, which deletes each resource of its kind: {first}",
                context.object
            );
            let problem = Problem::new(message).help("Keep the CRD until none of them is left.");
            let why = Unchecked::new(UncheckedKind::Warned, context.object.span().path(), problem);
            outcome.predictions.push(Prediction::unjudged(&why, removal.causes()));
            context.unchecked.add(why);
        }
        outcome
    }
}

/// What the operator does when the resource is deleted.
fn released(context: &ObjectContext<'_>, resource: Deployed<'_>) -> Vec<ReleasedPvcs> {
    let Some(base) = context.of(resource).modelled() else { return vec![] };
    let mut all = context.kinds.delete(&base).released;
    all.retain(|release| !release.pvcs.is_empty());
    all
}

/// PVCs of one name in two namespaces are two PVCs, so none takes the place of another here.
fn by_rule(predictions: Vec<Prediction>) -> Vec<Prediction> {
    let mut joined: Vec<Prediction> = Vec::new();
    for mut next in predictions {
        let pvcs = std::mem::take(&mut next.pvcs);
        let earlier = joined.iter().position(|it| it.rule == next.rule).map(|at| joined.remove(at));
        let mut all = match earlier {
            Some(earlier) => earlier.merge(next),
            None => next.help("Keep the CRD for as long as a resource of its kind is in use."),
        };
        all.pvcs.extend(pvcs);
        joined.push(all);
    }
    joined
}

/// Whether this change deletes the resource anyway, which is then a finding of its own.
fn is_pruned(context: &ObjectContext<'_>, Deployed { deployment, object }: &Deployed<'_>) -> bool {
    let is_reached =
        context.search.reached(Side::Base).iter().any(|it| it.is(deployment) && it.holds(object));
    let is_spared = match deployment.lifecycle {
        Lifecycle::Abandoned(_) => true,
        Lifecycle::Deleted { .. } => deployment.deployer.spares_from_cascade(object).is_some(),
        Lifecycle::Synced => deployment.deployer.spares_from_prune(object).is_some(),
    };
    let mut after = context.search.reached(Side::Head).iter();
    context.side == Side::Base
        && is_reached
        && !is_spared
        && !after.any(|it| it.may_share_cluster(deployment) && it.holds(object))
}

/// Where nothing says who deploys what, a copy in another folder may be the one that counts.
fn has_copy(context: &ObjectContext<'_>) -> bool {
    let name = &context.object.name;
    let is_copy = |Deployed { deployment, object }: Deployed<'_>| {
        object.name == *name && context.deployment.proximity(deployment) != Proximity::SameCluster
    };
    let copies = || context.cluster(Side::Head).neighbours(&Kind::DEFINITION, Some(name)).known;
    context.side == Side::Base
        && matches!(context.deployment.lifecycle, Lifecycle::Synced)
        && copies().iter().map(Neighbour::deployed).any(is_copy)
}

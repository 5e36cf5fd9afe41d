//! The last pass over remedies: it fits each to its deployer, and to the other findings.

use std::collections::HashMap;

use super::entry::ObjectPredictions;
use crate::common::listed;
use crate::compare::Lifecycle;
use crate::compare::index::{Deployed, Deployment};
use crate::discover::DeploymentId;
use crate::model::outcome::Prediction;
use crate::model::remedy::{PauseSteps, Precondition, Requirement, Step};
use crate::render::{EARLIER_RANDOM, RANDOM};
use crate::sync::Owner;

const MOST_NAMED: usize = 3;

pub fn finish(all: &mut [ObjectPredictions<'_>]) {
    let blockers = refusals_without_procedure(all);
    for ObjectPredictions { pair, predictions, .. } in &mut *all {
        let own = *pair.latest();
        let blockers = blockers.get(&own.deployment.id);
        for prediction in predictions {
            let steps = prediction.remedy.steps.iter_mut();
            for step in steps.filter(|step| step.requires(Requirement::CanBeCreated)) {
                step.preconditions.extend(blockers.map(|objects| mend_first(objects)));
            }
            prediction.remedy.enforce_preconditions();
            prediction.remedy.pause_deployer(pause_steps(own.deployment));
            if has_unusable_name(own, prediction) {
                prediction.remedy.drop_commands();
            }
        }
    }
    wait_for_each_other(all);
}

/// For each deployment, the objects that are still refused once all procedures have been followed.
fn refusals_without_procedure<'a>(
    all: &[ObjectPredictions<'a>],
) -> HashMap<&'a DeploymentId, Vec<String>> {
    let stays_refused =
        |prediction: &Prediction| prediction.is_refusal() && !prediction.remedy.reaches_sync();
    let mut refused: HashMap<_, Vec<String>> = HashMap::new();
    for object in all.iter().filter(|it| it.predictions.iter().any(stays_refused)) {
        let Deployed { deployment, object } = *object.pair.latest();
        refused.entry(&deployment.id).or_default().push(object.to_string());
    }
    refused
}

/// Flux applies nothing beside a refused object, and Helm and Argo CD stop at one.
fn mend_first(refused: &[String]) -> Precondition {
    Requirement::SyncCreatesIt.prepared(Step::manual(format!(
        "First mend the refusal of {}, and check again. While that stands, the sync may not create \
         what these steps delete.",
        listed(refused.iter().take(MOST_NAMED))
    )))
}

fn pause_steps(Deployment { deployer, owner, lifecycle, .. }: &Deployment) -> PauseSteps {
    let steps = deployer.pause_steps(owner.as_ref());
    if matches!(lifecycle, Lifecycle::Synced) {
        return steps;
    }
    // An owner that this change removes is not the one to sync.
    let resume = match owner {
        Some(Owner { object, .. }) if deployer.pause_stops_cascade() => {
            let text = format!(
                "While it is suspended, the removal of {object} deletes nothing. Then delete by \
                 hand what it leaves and nothing else has taken over."
            );
            Some(Step::manual(text).destroying(Precondition::data_is_not_needed()).guarded())
        }
        _ => None,
    };
    PauseSteps { resume, sync_commands: vec![], ..steps }
}

/// A program would take a name with a dash in front for an option, and a random one is not known.
fn has_unusable_name(object: Deployed<'_>, prediction: &Prediction) -> bool {
    let (own, owner) = (object.object, &object.deployment.id);
    let names = [&own.name, &owner.name].into_iter().chain(&own.namespace).chain(&owner.namespace);
    let pvcs = prediction.pvcs.iter().map(|group| group.names.stem());
    // A command may also name a neighbour, such as a workload that mounts the PVC.
    let is_named = |name: &&str| prediction.remedy.commands().any(|it| it.contains(*name));
    let others = object.deployment.objects.names_starting("-").filter(is_named);
    names
        .map(String::as_str)
        .chain([own.kind()])
        .chain(pvcs)
        .chain(others)
        .any(|name| name.starts_with('-') || name == RANDOM || name == EARLIER_RANDOM)
}

/// What waits for a promotion is not set off by this merge.
fn wait_for_each_other(all: &mut [ObjectPredictions<'_>]) {
    let due =
        all.iter_mut().filter(|it| it.pair.latest().deployment.scenario.promotion().is_none());
    let mut remedies: Vec<_> =
        due.flat_map(|it| &mut it.predictions).map(|it| &mut it.remedy).collect();
    let prepared = remedies.iter().filter(|remedy| remedy.has_preparation()).count();
    for remedy in &mut remedies {
        remedy.wait_for_others(prepared - usize::from(remedy.has_preparation()));
    }
}

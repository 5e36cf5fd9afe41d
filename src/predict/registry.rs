//! The table of controllers and of the products that `--target` can name.

use super::controller::{Controller, Subject};
use super::outcome::Outcome;
use super::removal::Removal;
use super::{clickhouse, deployer, kruise, kubernetes, unfetched, unknown};
use crate::object::{Kind, Object};
use crate::platform::Product;

static CONTROLLERS: [&dyn Controller; 12] = [
    &kubernetes::StatefulSets,
    &kubernetes::Claims,
    &kubernetes::FixedObjects,
    &kubernetes::Namespaces,
    &kubernetes::Workloads,
    &kruise::CloneSets,
    &kruise::AdvancedStatefulSets,
    &kruise::SidecarSets,
    &kruise::UnitedDeployments,
    &clickhouse::Installations,
    &clickhouse::SharedTemplates,
    &unfetched::UnfetchedReleases,
];

pub fn products() -> Vec<&'static Product> {
    vec![&kubernetes::KUBERNETES, &kruise::KRUISE, &clickhouse::OPERATOR, &deployer::ARGO_CD]
}

pub fn kinds() -> Vec<Kind> {
    CONTROLLERS.iter().flat_map(|controller| controller.kinds()).copied().collect()
}

pub fn storage_words() -> Vec<&'static str> {
    let all = CONTROLLERS.iter().copied().chain([&unknown::UnknownKinds as &dyn Controller]);
    all.flat_map(Controller::words).collect()
}

fn known_controller(object: &Object) -> Option<&'static dyn Controller> {
    CONTROLLERS.into_iter().find(|it| it.kinds().iter().any(|kind| object.is(*kind)))
}

pub fn controller_of(object: &Object) -> &'static dyn Controller {
    known_controller(object).unwrap_or(&unknown::UnknownKinds)
}

/// What deleting an object does, unless a webhook protects it.
pub fn remove(removal: &Removal<'_>) -> Outcome {
    let refusal = kruise::deletion_refusal(removal.base).map(|it| it.causes(removal.causes()));
    refusal
        .map_or_else(|| controller_of(removal.base.object).remove(removal), |it| Outcome::of([it]))
}

pub fn holds_unmodelled_storage(object: &Object) -> bool {
    let values = object.root.get("values").filter(|_| object.is(Kind::UNFETCHED_RELEASE));
    let values = values.or(object.root.at("spec.values").filter(|_| object.kind == "HelmRelease"));
    values.is_some_and(unfetched::has_storage)
        || (known_controller(object).is_none() && unknown::has_storage(object))
}

/// Whether an object counts among those checked: a Service or a stateless Deployment does not.
pub fn concerns_storage(subject: &Subject<'_>) -> bool {
    let is_workload = kubernetes::Workloads
        .kinds()
        .iter()
        .chain([&Kind::UNFETCHED_RELEASE])
        .any(|kind| subject.object.is(*kind));
    subject.model.has_storage() || (known_controller(subject.object).is_some() && !is_workload)
}

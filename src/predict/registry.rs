//! The table of controllers and of the products that `--target` can name.

use super::controller::{Controller, Subject};
use super::{clickhouse, kruise, kubernetes, unknown};
use crate::object::{Kind, Object};
use crate::platform::Product;

static CONTROLLERS: [&dyn Controller; 11] = [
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
];

pub fn products() -> Vec<&'static Product> {
    vec![&kubernetes::KUBERNETES, &kruise::KRUISE, &clickhouse::OPERATOR]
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

pub fn holds_unmodelled_storage(object: &Object) -> bool {
    known_controller(object).is_none() && unknown::has_storage(object)
}

/// Whether an object counts among those checked: a Service or a stateless Deployment does not.
pub fn concerns_storage(subject: &Subject<'_>) -> bool {
    let is_workload = kubernetes::Workloads.kinds().iter().any(|kind| subject.object.is(*kind));
    subject.model.has_storage() || (known_controller(subject.object).is_some() && !is_workload)
}

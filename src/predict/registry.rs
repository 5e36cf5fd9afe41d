//! The table of controllers and of the products that `--target` can name.

use super::controller::{Controller, Scene, Subject};
use super::outcome::Outcome;
use super::removal::Removal;
use super::{clickhouse, deployer, kruise, kubernetes, unfetched, unknown};
use crate::object::Kind;
use crate::platform::Product;
use crate::profile::{self, Profile};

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

/// The user's own profiles come before the shipped ones, so that they can correct one.
fn profiles(own: &[&'static Profile]) -> impl Iterator<Item = &'static Profile> {
    own.iter().chain(profile::shipped()).copied()
}

fn controllers(own: &[&'static Profile]) -> impl Iterator<Item = &'static dyn Controller> {
    CONTROLLERS.into_iter().chain(profiles(own).map(|it| it as &dyn Controller))
}

pub fn products(own: &[&'static Profile]) -> Vec<&'static Product> {
    let built_in =
        [&kubernetes::KUBERNETES, &kruise::KRUISE, &clickhouse::OPERATOR, &deployer::ARGO_CD];
    built_in.into_iter().chain(profiles(own).map(|it| &it.product)).collect()
}

pub fn is_built_in(kind: Kind) -> bool {
    CONTROLLERS.iter().any(|it| it.kinds().contains(&kind))
}

pub fn kinds(own: &[&'static Profile]) -> Vec<Kind> {
    controllers(own).flat_map(Controller::kinds).copied().collect()
}

pub fn storage_words(own: &[&'static Profile]) -> Vec<&'static str> {
    let all = controllers(own).chain([&unknown::UnknownKinds as &dyn Controller]);
    all.flat_map(Controller::words).collect()
}

fn known_controller(scene: &Scene<'_>) -> Option<&'static dyn Controller> {
    controllers(&scene.platform.profiles)
        .find(|it| it.kinds().iter().any(|kind| scene.object.is(*kind)))
}

pub fn controller_of(scene: &Scene<'_>) -> &'static dyn Controller {
    known_controller(scene).unwrap_or(&unknown::UnknownKinds)
}

/// A webhook may protect an object of any kind.
pub fn deletion_refusal(base: &Subject<'_>) -> Option<super::Prediction> {
    kruise::deletion_refusal(base)
}

/// What deleting an object does, unless a webhook protects it.
pub fn remove(removal: &Removal<'_>) -> Outcome {
    let refusal = deletion_refusal(removal.base).map(|it| it.causes(removal.causes()));
    refusal.map_or_else(|| controller_of(removal.base).remove(removal), |it| Outcome::of([it]))
}

pub fn holds_unmodelled_storage(scene: &Scene<'_>) -> bool {
    let object = scene.object;
    let values = object.root.get("values").filter(|_| object.is(Kind::UNFETCHED_RELEASE));
    let values = values.or(object.root.at("spec.values").filter(|_| object.kind == "HelmRelease"));
    values.is_some_and(unfetched::has_storage)
        || (known_controller(scene).is_none() && unknown::has_storage(object))
}

/// Whether an object counts among those checked: a Service or a stateless Deployment does not.
pub fn concerns_storage(subject: &Subject<'_>) -> bool {
    let is_workload = kubernetes::Workloads
        .kinds()
        .iter()
        .chain([&Kind::UNFETCHED_RELEASE])
        .any(|kind| subject.object.is(*kind));
    subject.model.has_storage() || (known_controller(subject).is_some() && !is_workload)
}

//! Which controller an object has.

use std::sync::Arc;

use super::clickhouse::{Installations, OPERATOR, SharedTemplates};
use super::context::{KnownKinds, ModelledObject, ObjectContext, Removal};
use super::controller::Controller;
use super::kruise::{AdvancedStatefulSets, CloneSets, KRUISE, SidecarSets, UnitedDeployments, api};
use super::kubernetes::{
    Definitions, FixedObjects, KUBERNETES, Namespaces, Pvcs, StatefulSets, Workloads,
};
use super::unfetched::UnfetchedReleases;
use super::unknown::{self, UnknownKinds};
use crate::common::Problem;
use crate::input::config::{BuiltIn, Profile, shipped_profiles};
use crate::model::heuristics::StorageFields;
use crate::model::k8s::{Form, Kind, Object};
use crate::model::outcome::{Outcome, Prediction};
use crate::model::storage::Model;
use crate::sync::ARGO_CD;
use crate::sync::inline_values;

static BUILT_IN: [&dyn Controller; 12] = [
    &Definitions,
    &StatefulSets,
    &Pvcs,
    &FixedObjects,
    &Namespaces,
    &Workloads,
    &CloneSets,
    &AdvancedStatefulSets,
    &SidecarSets,
    &UnitedDeployments,
    &Installations,
    &SharedTemplates,
];

pub fn built_in() -> BuiltIn {
    BuiltIn {
        targets: vec![&KUBERNETES, &KRUISE, &OPERATOR, &ARGO_CD],
        kinds: BUILT_IN.iter().flat_map(|controller| controller.kinds()).collect(),
    }
}

/// Each kind with its controller. The first entry for a kind counts.
pub struct Registry<'a>(Vec<(Kind, &'a dyn Controller)>);

impl<'a> Registry<'a> {
    /// The user's own profiles come before the shipped ones, so that they can correct one.
    pub fn new(own: &'a [Arc<Profile>]) -> Self {
        let profiles = own.iter().map(Arc::as_ref).chain(shipped_profiles());
        let controllers = BUILT_IN.into_iter().chain(profiles.map(|it| it as &dyn Controller));
        let entries = controllers.flat_map(|controller| {
            controller.kinds().into_iter().map(move |kind| (kind, controller))
        });
        Self(entries.collect())
    }

    pub fn kinds(&self) -> Vec<Kind> {
        self.0.iter().map(|(kind, _)| kind.clone()).collect()
    }

    /// A file whose objects matter holds one of these.
    pub fn storage_words(&self) -> Vec<&str> {
        self.0.iter().flat_map(|(kind, controller)| controller.words(kind)).collect()
    }

    pub fn controller_of(&self, object: &Object) -> &'a dyn Controller {
        match object.form {
            Form::UnfetchedRelease => &UnfetchedReleases,
            Form::Manifest => self.registered(object).unwrap_or(&UnknownKinds),
        }
    }

    /// A webhook may protect an object of any kind.
    pub fn deletion_refusal(&self, base: &ModelledObject<'_>) -> Option<Prediction> {
        api::deletion_refusal(base)
    }

    /// What deleting an object does, unless a webhook protects it.
    pub fn remove(&self, removal: &Removal<'_>) -> Outcome {
        match self.deletion_refusal(removal.base) {
            Some(refusal) => Outcome::of([refusal.causes(removal.causes())]),
            None => self.controller_of(removal.base.object).remove(removal),
        }
    }

    /// Whether an object counts among those checked: a Service or a stateless Deployment does not.
    pub fn concerns_storage(&self, ModelledObject { context, model }: &ModelledObject<'_>) -> bool {
        let bystanders = || Workloads.kinds().into_iter().chain(Definitions.kinds());
        let is_bystander = || bystanders().any(|kind| context.object.is(kind));
        model.has_storage() || (self.registered(context.object).is_some() && !is_bystander())
    }

    fn registered(&self, object: &Object) -> Option<&'a dyn Controller> {
        self.0.iter().find(|(kind, _)| object.is(kind)).map(|(_, controller)| *controller)
    }
}

impl KnownKinds for Registry<'_> {
    fn model(&self, context: &ObjectContext<'_>) -> Result<Model, Problem> {
        self.controller_of(context.object).model(context)
    }

    fn is_modelled(&self, kind: &Kind) -> bool {
        self.0.iter().any(|(own, _)| own == kind)
    }

    fn delete(&self, base: &ModelledObject<'_>) -> Outcome {
        self.remove(&Removal { base, successor: None, starts_empty: false })
    }

    fn holds_unmodelled_storage(&self, object: &Object) -> bool {
        let values = object.unfetched_values().or(inline_values(object));
        values.is_some_and(|it| !StorageFields::of(it).is_empty())
            || (self.registered(object).is_none() && unknown::has_storage(object))
    }
}

//! What a module must provide to teach vctlint a kind.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::adoption::{self, Existing};
use super::outcome::Outcome;
use super::removal::{self, Removal};
use crate::deployment::{Deployment, Surroundings};
use crate::object::{Kind, Object};
use crate::place::Side;
use crate::platform::Platform;
use crate::problem::Problem;
use crate::storage::model::Model;

/// An object, with all that its controller can see.
#[derive(Clone)]
pub struct Scene<'a> {
    pub object: &'a Object,
    pub deployment: &'a Deployment,
    pub side: Side,
    pub platform: Platform,
    pub surroundings: &'a dyn Surroundings,
}

impl<'a> Scene<'a> {
    /// The objects of `kind` that this one shares a cluster with, in one revision. Of several with
    /// one name, it is the deployment's own, else the one in the most similar path.
    pub fn nearby(&self, side: Side, kind: Kind) -> Vec<Object> {
        let declared = self.surroundings.declared(side, kind);
        let mut others: Vec<&Object> = declared.iter().collect();
        others.sort_by_key(|it| Reverse(it.place().path().nearness(self.object.place().path())));
        let reached = self.surroundings.reached(side).iter();
        let charted =
            self.deployment.cluster.as_ref().map(|_| self.surroundings.charted(side, kind));
        let neighbours = reached
            .clone()
            .chain(charted.iter().flat_map(|it| it.iter()))
            .filter(|it| it.cluster.is_some() && it.cluster == self.deployment.cluster);
        let own = reached.filter(|it| it.is(self.deployment)).chain(neighbours);
        let own =
            own.flat_map(|deployment| deployment.objects.iter().rev()).filter(|it| it.is(kind));
        let mut seen = HashSet::new();
        own.chain(others).filter(|it| seen.insert(it.identity())).cloned().collect()
    }

    /// Another object in the same surroundings.
    pub fn about<'b>(&self, object: &'b Object, side: Side) -> Scene<'b>
    where
        'a: 'b,
    {
        Scene { object, side, ..self.clone() }
    }
}

/// An object that its controller has modelled.
pub struct Subject<'a> {
    pub scene: Scene<'a>,
    pub model: Model,
}

impl<'a> std::ops::Deref for Subject<'a> {
    type Target = Scene<'a>;

    fn deref(&self) -> &Scene<'a> {
        &self.scene
    }
}

/// A controller says what a plain apply or delete does. Deployers are dealt with afterwards.
pub trait Controller: Sync {
    fn kinds(&self) -> &[Kind];

    /// Words of which a file must hold one for its objects to matter.
    fn words(&self) -> Vec<&str> {
        self.kinds().iter().map(|kind| kind.name).collect()
    }

    /// Fails when the manifest is too broken to say which PVCs it has.
    fn model(&self, scene: &Scene<'_>) -> Result<Model, Problem>;

    /// Called for unchanged objects too, which must come out silent.
    fn update(&self, base: &Subject<'_>, head: &Subject<'_>) -> Result<Outcome, Problem>;

    /// `existing` holds the PVCs that are already there under the names that `head` wants.
    fn create(&self, head: &Subject<'_>, existing: &[Existing<'_>]) -> Result<Outcome, Problem> {
        Ok(adoption::judge(head, existing))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        removal::judge(removal)
    }
}

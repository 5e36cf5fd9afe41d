//! What each deployment's sync does as a whole.

use std::collections::{HashMap, HashSet};

use super::controllers::ModelledObject;
use crate::compare::index::{Deployed, Deployment, Pair};
use crate::discover::DeploymentId;
use crate::model::outcome::{Cause, Outcome};

pub struct Syncs<'a> {
    /// A changed object that starts the sync.
    triggers: HashMap<&'a DeploymentId, Pair<Deployed<'a>>>,
    /// What a refusal in the sync is about.
    refusals: HashMap<DeploymentId, Vec<Cause>>,
    filled: HashSet<&'a DeploymentId>,
}

impl<'a> Syncs<'a> {
    pub fn new(pairs: &[Pair<Deployed<'a>>]) -> Self {
        let id = |object: &Deployed<'a>| &object.deployment.id;
        let changed = pairs.iter().rev().filter(|pair| pair.is_changed());
        Self {
            triggers: changed.map(|pair| (id(pair.latest()), *pair)).collect(),
            refusals: HashMap::new(),
            filled: pairs.iter().filter_map(Pair::head).map(id).collect(),
        }
    }

    pub fn note(&mut self, head: &ModelledObject<'_>, outcome: &Outcome) {
        if outcome.refusals().next().is_some() {
            self.refusals.entry(head.deployment.id.clone()).or_insert_with(|| outcome.causes());
        }
    }

    pub fn trigger(&self, deployment: &Deployment) -> Option<Pair<Deployed<'a>>> {
        self.triggers.get(&deployment.id).copied()
    }

    pub fn refusal(&self, deployment: &Deployment) -> Option<&[Cause]> {
        self.refusals.get(&deployment.id).map(Vec::as_slice)
    }

    /// Whether head has no object left in it.
    pub fn is_emptied(&self, deployment: &Deployment) -> bool {
        deployment.objects.is_empty() && !self.filled.contains(&deployment.id)
    }
}

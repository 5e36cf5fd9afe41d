//! The deployments of one side, indexed so that no verdict has to go through all of them.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::deployment::Deployment;
use crate::discover::DeploymentId;
use crate::model::k8s::Kind;

#[derive(Default)]
pub struct Deployments {
    all: Vec<Arc<Deployment>>,
    by_id: OnceLock<HashMap<DeploymentId, Vec<Arc<Deployment>>>>,
    by_kind: OnceLock<HashMap<String, Vec<Arc<Deployment>>>>,
}

impl Deployments {
    pub fn with_id(&self, id: &DeploymentId) -> &[Arc<Deployment>] {
        let index = || {
            let mut by_id: HashMap<_, Vec<_>> = HashMap::new();
            for deployment in &self.all {
                by_id.entry(deployment.id.clone()).or_default().push(Arc::clone(deployment));
            }
            by_id
        };
        self.by_id.get_or_init(index).get(id).map_or(&[], Vec::as_slice)
    }

    /// At least those that have an object of this kind.
    pub fn with_kind(&self, kind: &Kind) -> &[Arc<Deployment>] {
        let index = || {
            let mut by_kind: HashMap<_, Vec<_>> = HashMap::new();
            for deployment in &self.all {
                for object in &deployment.objects {
                    let holders = by_kind.entry(object.kind().to_owned()).or_default();
                    if !holders.last().is_some_and(|last| Arc::ptr_eq(last, deployment)) {
                        holders.push(Arc::clone(deployment));
                    }
                }
            }
            by_kind
        };
        self.by_kind.get_or_init(index).get(&*kind.name).map_or(&[], Vec::as_slice)
    }
}

impl FromIterator<Deployment> for Deployments {
    fn from_iter<I: IntoIterator<Item = Deployment>>(all: I) -> Self {
        Self { all: all.into_iter().map(Arc::new).collect(), ..Self::default() }
    }
}

impl Deref for Deployments {
    type Target = [Arc<Deployment>];

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

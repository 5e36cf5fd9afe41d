//! The clusters that a repository deploys to, and what deploys to each.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::PathScope;
use crate::compare::index::Deployment;
use crate::discover::ClusterName;
use crate::sync::DeploymentKind;

/// The clusters that were found, by the names that the inventory gives them.
#[derive(Default)]
pub struct Clusters {
    /// How many deployments of each kind a cluster has. `None` holds those of no known cluster.
    pub deployers: BTreeMap<Option<String>, BTreeMap<DeploymentKind, usize>>,
    /// The roots under which `in-cluster` means a cluster of their own.
    instances: BTreeSet<String>,
}

impl Clusters {
    pub fn of(planned: &[Deployment], scope: &PathScope) -> Self {
        let instances = planned.iter().filter_map(|it| it.instance.clone()).collect();
        let mut clusters = Self { instances, ..Self::default() };
        let runs = |it: &&Deployment| {
            !it.is_test && !it.id.awaits_promotion() && it.scenario.is_deployed()
        };
        let is_wanted = |it: &&Deployment| it.is_named || scope.overlaps(&it.path);
        for own in planned.iter().filter(runs).filter(is_wanted) {
            let kinds = clusters.deployers.entry(clusters.name_for(own)).or_default();
            *kinds.entry(own.id.kind).or_default() += 1;
        }
        clusters
    }

    pub fn name_for(&self, deployment: &Deployment) -> Option<String> {
        let cluster = deployment.cluster.as_ref()?;
        Some(match self.instances.get(&deployment.id.root) {
            Some(root) if *cluster == ClusterName::in_cluster() => {
                format!("{} of {root}", cluster.text())
            }
            _ => cluster.text().to_owned(),
        })
    }
}

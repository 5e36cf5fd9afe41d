//! The plans of both revisions, by id.

use std::collections::BTreeMap;

use super::identity::DeploymentId;
use super::plan::Plan;
use super::planned::PlannedDeployment;
use crate::common::{Side, Sides};

/// The deepest that deployers are followed into each other.
pub const MAX_NESTING: usize = 16;

/// The planned deployments of base and head, by id.
#[derive(Default)]
pub struct Plans(pub BTreeMap<DeploymentId, Sides<Option<PlannedDeployment>>>);

impl Plans {
    pub fn get(&self, side: Side, id: &DeploymentId) -> Option<&PlannedDeployment> {
        side.of(self.0.get(id)?).as_ref()
    }

    /// The plans with this id, on whichever sides there are any.
    pub fn both(&self, id: &DeploymentId) -> impl Iterator<Item = &PlannedDeployment> + use<'_> {
        self.0.get(id).into_iter().flatten().flatten()
    }

    pub fn all(&self, side: Side) -> impl Iterator<Item = &PlannedDeployment> {
        self.0.values().filter_map(move |sides| side.of(sides).as_ref())
    }

    /// The deployment that holds the owner of `plan`.
    pub fn parent(&self, side: Side, plan: &Plan) -> Option<&PlannedDeployment> {
        self.get(side, plan.ownership.parent.as_ref()?)
    }

    /// A deployment, then the one that deploys its owner, and so on.
    pub fn lineage<'a>(
        &'a self,
        side: Side,
        start: &'a PlannedDeployment,
    ) -> Vec<&'a PlannedDeployment> {
        let parent = |child: &&PlannedDeployment| self.parent(side, &child.plan);
        std::iter::successors(Some(start), parent).take(MAX_NESTING).collect()
    }
}

/// One deployment, on the sides that have it.
#[derive(Clone, Copy)]
pub struct DeploymentPair<'a> {
    pub name: &'a str,
    pub sides: Sides<Option<&'a PlannedDeployment>>,
}

impl<'a> DeploymentPair<'a> {
    pub fn present(self) -> impl DoubleEndedIterator<Item = (Side, &'a PlannedDeployment)> {
        Side::BOTH.into_iter().filter_map(move |side| Some((side, (*side.of(&self.sides))?)))
    }

    pub fn any(self, test: impl FnMut(&'a PlannedDeployment) -> bool) -> bool {
        self.sides.into_iter().flatten().any(test)
    }
}

//! Deployers with one name, as when a folder has an Application for each cluster's own Argo CD.
//! Each is a deployment, and is told from the others by what it deploys.

use std::collections::{BTreeMap, BTreeSet};

use super::plans::Plans;
use crate::common::{RepoPath, Side, Sides};
use crate::deployers::{DeploymentId, Plan};

/// Gives a variant to each plan of `level` whose id another has. Base's first keeps its id, on
/// both sides, so that no two are mistaken for each other when one is removed.
pub fn tell_apart(known: &Plans, level: &mut Sides<Vec<Plan>>) {
    let mut by_id: BTreeMap<DeploymentId, Sides<Vec<&Plan>>> = BTreeMap::new();
    for side in Side::BOTH {
        for plan in side.of(level).iter().filter(|plan| plan.owner.is_some()) {
            let namesakes = side.of_mut(by_id.entry(plan.id.clone()).or_default());
            if namesakes.is_empty() {
                namesakes.extend(known.get(side, &plan.id).map(|earlier| &earlier.plan));
            }
            if !is_own_ancestor(known, side, plan)
                && !namesakes.iter().any(|it| it.syncs_like(plan))
            {
                namesakes.push(plan);
            }
        }
    }
    by_id.retain(|_, sides| sides.iter().any(|namesakes| namesakes.len() > 1));
    let firsts: BTreeMap<DeploymentId, (Mark, RepoPath)> = by_id
        .into_iter()
        .filter_map(|(id, sides)| {
            let mark = Mark::telling(&sides);
            Some((id, (mark, mark.of(sides.iter().flatten().next()?).clone())))
        })
        .collect();
    for side in Side::BOTH {
        for plan in side.of_mut(level) {
            if let Some((mark, first)) = firsts.get(&plan.id)
                && !is_own_ancestor(known, side, plan)
            {
                plan.id.variant = Some(mark.of(plan).clone()).filter(|own| own != first);
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Mark {
    Source,
    OwnerFile,
}

impl Mark {
    fn telling(sides: &Sides<Vec<&Plan>>) -> Self {
        let has_own_sources = |plans: &Vec<&Plan>| {
            plans.iter().map(|plan| &plan.path).collect::<BTreeSet<_>>().len() == plans.len()
        };
        if sides.iter().all(has_own_sources) { Self::Source } else { Self::OwnerFile }
    }

    fn of(self, plan: &Plan) -> &RepoPath {
        match (self, &plan.owner) {
            (Self::OwnerFile, Some(owner)) => owner.span().path(),
            _ => &plan.path,
        }
    }
}

/// A deployer that deploys itself comes up again among its descendants.
fn is_own_ancestor(known: &Plans, side: Side, plan: &Plan) -> bool {
    let parent = plan.parent.as_ref().and_then(|id| known.get(side, id));
    parent.is_some_and(|parent| {
        let plain = |id: &DeploymentId| DeploymentId { variant: None, ..id.clone() };
        known.lineage(side, parent).iter().any(|ancestor| plain(&ancestor.plan.id) == plan.id)
    })
}

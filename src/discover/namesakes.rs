//! Deployers with one name. In one cluster they are one object. Otherwise, as when a folder has an
//! Application for each cluster's own Argo CD, each is a deployment of its own.

use std::collections::{BTreeMap, BTreeSet};

use super::identity::DeploymentId;
use super::plan::{Plan, PlanOrigin};
use super::plans::Plans;
use crate::common::{RepoPath, Side, Sides};

/// Where head adds a namesake to the cluster that has base's, keeps only the one that wins. Each
/// parent's sync writes its own, and the newcomer's source then prunes what was deployed.
pub fn settle_takeovers(known: &mut Plans, [base, head]: &mut Sides<Vec<Plan>>) {
    let mut by_id: BTreeMap<&DeploymentId, Sides<Vec<&Plan>>> = BTreeMap::new();
    for (side, plans) in Side::BOTH.into_iter().zip([&*base, &*head]) {
        for plan in plans.iter().filter(|plan| !is_own_ancestor(known, side, plan)) {
            let earlier = || {
                Side::BOTH.map(|side| Vec::from_iter(known.get(side, &plan.id).map(|it| &it.plan)))
            };
            side.of_mut(by_id.entry(&plan.id).or_insert_with(earlier)).push(plan);
        }
    }
    let winners: Vec<Plan> = by_id.values().filter_map(|sides| winner(known, sides)).collect();
    for plan in winners {
        head.retain(|other| other.id != plan.id);
        known.0.entry(plan.id.clone()).and_modify(|sides| *Side::Head.of_mut(sides) = None);
        head.push(plan);
    }
}

fn winner(known: &Plans, [base, head]: &Sides<Vec<&Plan>>) -> Option<Plan> {
    let (&[live], &[one, other]) = (&base[..], &head[..]) else { return None };
    let stays =
        |plan: &Plan| plan.ownership.parent == live.ownership.parent && plan.has_owner_of(live);
    let (old, new) = match (stays(one), stays(other)) {
        (true, false) => (one, other),
        (false, true) => (other, one),
        _ => return None,
    };
    let parent = |plan| Some(&known.parent(Side::Head, plan)?.plan).filter(|it| it.owner.is_some());
    let (holder, rival) = parent(old).zip(parent(new))?;
    if holder.cluster != rival.cluster || old.renders_like(new) {
        return None;
    }
    let is_generated = |plan: &Plan| matches!(plan.origin, PlanOrigin::Generated { .. });
    let is_refused = match (is_generated(old), is_generated(new)) {
        // A set cannot take an Application that another set owns.
        (true, true) => true,
        (false, false) => rival.deployer.refuses_shared_objects(),
        _ => false,
    };
    let mut winner = if is_refused { old } else { new }.clone();
    winner.ownership.displaces_namesake |= !is_refused;
    Some(winner)
}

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
    known.parent(side, plan).is_some_and(|parent| {
        let plain = |id: &DeploymentId| DeploymentId { variant: None, ..id.clone() };
        known.lineage(side, parent).iter().any(|ancestor| plain(&ancestor.plan.id) == plan.id)
    })
}

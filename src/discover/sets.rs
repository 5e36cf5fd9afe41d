//! What an ApplicationSet's Applications in one revision depend on in the other.

use std::collections::{BTreeMap, BTreeSet};

use super::argocd::{clusters, other_revision};
use super::change::RevisionDiff;
use super::identity::{ClusterName, DeploymentKind, OwnerId};
use super::plan::{Plan, PlanOrigin};
use super::plans::Plans;
use crate::common::{Side, Sides};

pub fn settle(change: &RevisionDiff<'_>, level: &mut Sides<Vec<Plan>>) {
    share_cases(change, level);
    let [base, head] = level;
    let generated = base.iter().filter(|plan| plan.generation.is_some());
    let earlier: BTreeMap<_, _> = generated.map(|plan| ((&plan.id, set_of(plan)), plan)).collect();
    for next in head.iter_mut().filter(|plan| plan.generation.is_some()) {
        if let Some(live) = earlier.get(&(&next.id, set_of(next))).copied() {
            other_revision::apply_policy(live, next, change.revision(Side::Head));
        }
    }
}

fn set_of(plan: &Plan) -> Option<(String, OwnerId)> {
    Some((plan.id.root.clone(), OwnerId::of(plan.owner.as_ref()?)))
}

/// A cluster that one revision supposes is there in the other too. So a new override changes a
/// cluster that ran with the defaults, and one that is removed deletes nothing.
fn share_cases(change: &RevisionDiff<'_>, level: &mut Sides<Vec<Plan>>) {
    let [base, head] = &*level;
    let added = [(Side::Base, base, head), (Side::Head, head, base)].map(|(side, own, others)| {
        let supposed = others
            .iter()
            .filter(|plan| !plan.id.awaits_promotion())
            .filter_map(|it| Some((it, it.generation.as_ref()?.case.as_ref()?)));
        let supposed: Vec<_> = supposed.collect();
        if supposed.is_empty() {
            return vec![];
        }
        let mut ids: BTreeSet<_> = own.iter().map(|plan| plan.id.clone()).collect();
        let siblings: BTreeMap<_, _> = own
            .iter()
            .filter(|plan| !plan.id.awaits_promotion())
            .map(|plan| (set_of(plan), plan))
            .collect();
        let lacking = supposed.into_iter().filter(|(plan, _)| !ids.contains(&plan.id));
        let cases: BTreeSet<_> = lacking.map(|(plan, case)| (set_of(plan), case)).collect();
        let wanted: BTreeSet<_> = others.iter().map(|plan| &plan.id).collect();
        let plans = cases.into_iter().filter_map(|(set, case)| {
            Some(other_revision::plans_in_case(siblings.get(&set)?, case, change.revision(side)))
        });
        // Head may call it otherwise, but base gains no Application that head would delete.
        let counts = |plan: &Plan| side == Side::Head || wanted.contains(&plan.id);
        plans.flatten().filter(|plan| counts(plan) && ids.insert(plan.id.clone())).collect()
    });
    level.iter_mut().zip(added).for_each(|(plans, more)| plans.extend(more));
}

/// Whether base has the Secret of a generated Application's destination, and head does not.
pub fn loses_cluster(plans: &Plans, live: &Plan) -> bool {
    let has_secret = |side, destination: &ClusterName| {
        let mut objects = plans.all(side).filter_map(|it| it.output()).flat_map(|it| &it.objects);
        objects.any(|object| clusters::registers(object, destination))
    };
    live.generation.as_ref().is_some_and(|it| it.has_secret)
        && live.cluster.as_ref().is_some_and(|destination| {
            *destination != ClusterName::in_cluster()
                && has_secret(Side::Base, destination)
                && !has_secret(Side::Head, destination)
        })
}

/// Why an Application that head lacks may still be generated, by a set that head has.
pub fn may_remain(plans: &Plans, live: &Plan) -> Option<&'static str> {
    let set = live.generation.as_ref().and(set_of(live))?;
    let is_new = |test: fn(&Plan) -> bool| {
        let has = |side| {
            plans.all(side).any(|it| test(&it.plan) && set_of(&it.plan).as_ref() == Some(&set))
        };
        has(Side::Head) && !has(Side::Base)
    };
    if is_new(|plan| plan.origin == PlanOrigin::FailedSet) {
        return Some("fails or cannot be evaluated, and a set that fails deletes nothing");
    }
    let is_supposed = |plan: &Plan| plan.generation.as_ref().is_some_and(|it| it.case.is_some());
    is_new(is_supposed).then_some("may still generate it, from what git does not show")
}

/// Whether the Secret of a cluster is rendered further in than a set of the same root is.
pub fn has_late_secrets(plans: &Plans) -> bool {
    Side::BOTH.into_iter().any(|side| {
        let depth = |planned| plans.lineage(side, planned).len();
        let mut holders = plans.all(side).filter(|planned| {
            planned.output().is_some_and(|it| it.objects.iter().any(clusters::is_secret))
        });
        holders.any(|holder| {
            let generated = plans.all(side).filter(|it| it.plan.id.root == holder.plan.id.root);
            let is_of_set = |plan: &Plan| {
                plan.generation.is_some() || plan.id.kind == DeploymentKind::ApplicationSet
            };
            generated.filter(|it| is_of_set(&it.plan)).any(|it| depth(it) <= depth(holder))
        })
    })
}

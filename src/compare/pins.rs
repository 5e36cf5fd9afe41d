//! What a pair of deployments has to do with pins.

use crate::common::Side;
use crate::common::yaml::{Node, Written};
use crate::discover::{
    DeploymentId, DeploymentPair, PendingPromotion, PlannedDeployment, Plans, Promotion,
    RevisionDiff,
};
use crate::input::git::Pin;
use crate::model::outcome::{Cause, OwnerPart, Subject};
use crate::render::Source;

/// The nearest edit of a pin, of its own plan or of one above it.
pub fn moved(plans: &Plans, pair: DeploymentPair<'_>) -> Option<Cause> {
    let (side, own) = pair.present().next()?;
    plans.lineage(side, own).into_iter().enumerate().find_map(|(depth, planned)| {
        let sides = Side::BOTH.map(|side| plans.get(side, &planned.plan.id));
        let [Some(old), Some(new)] = (if depth == 0 { pair.sides } else { sides }) else {
            return None;
        };
        let mut sources = old.plan.sources.iter().zip(&new.plan.sources);
        let both = sources.find(|(old, new)| old.pin() != new.pin())?;
        let nowhere = Node::synthetic(&old.plan.path).span;
        let name =
            |source: &Source| Some(Written::name(source.pin().map_or("HEAD", Pin::text), &nowhere));
        let kind = new.plan.owner.as_ref()?.kind().to_owned();
        let subject = Subject::Owner { kind, part: OwnerPart::Revision };
        Some(Cause { subject, old: name(both.0), new: name(both.1) })
    })
}

/// Whether it stands for the promotion of a pin that only one side has.
pub fn is_never_promoted(plans: &Plans, pair: DeploymentPair<'_>) -> bool {
    let Some((side, own)) = pair.present().find(|(_, it)| it.plan.id.awaits_promotion()) else {
        return false;
    };
    let mut ids = plans.lineage(side, own).into_iter().map(|planned| &planned.plan.id);
    // A set may stop generating it on this branch, while its pin still does.
    let is_pinned = |side, id: &DeploymentId| {
        let mut sources =
            plans.get(side, &id.deployed()).into_iter().flat_map(|it| &it.plan.sources);
        plans.get(side, id).is_some() || sources.any(|source| source.own_pin().is_some())
    };
    ids.any(|id| {
        id.promotion == Promotion::OfOwnPin
            && !Side::BOTH.into_iter().all(|side| is_pinned(side, id))
    })
}

/// The pin that holds a deployment back. An ancestor's pin counts only while the deployment's own
/// files are unchanged, since it then holds back nothing but the edit of the owner.
pub fn hold(
    diff: &RevisionDiff<'_>,
    plans: &Plans,
    pair: DeploymentPair<'_>,
) -> Option<PendingPromotion> {
    let (side, own) = pair.present().next_back()?;
    let is_edited = pair.any(|planned| planned.reads_any(diff.files));
    let lineage = if is_edited { vec![own] } else { plans.lineage(side, own) };
    lineage.iter().find_map(|it| it.plan.scenario.promotion()).cloned()
}

/// The nearest pin that an edit in git has to get past.
pub fn nearest(plans: &Plans, pair: DeploymentPair<'_>) -> Option<Pin> {
    let (side, own) = pair.present().next()?;
    plans.lineage(side, own).into_iter().find_map(|PlannedDeployment { plan, .. }| {
        let held = plan.scenario.promotion().map(|it| &it.pin);
        plan.sources.iter().find_map(Source::pin).or(held).cloned()
    })
}

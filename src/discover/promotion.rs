//! What waits for a promotion. A pinned deployment gets a second plan, made as if it followed the
//! change, so that an edit of its folder is judged now.

use std::collections::{BTreeMap, BTreeSet};

use super::context::DeployerContext;
use super::plan::{DeploymentId, Plan};
use crate::common::RepoPath;
use crate::input::git::Pin;
use crate::render::{Source, SourceFiles};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Promotion {
    /// It is deployed as soon as the change is merged.
    #[default]
    NotNeeded,
    OfOwnPin,
    /// Its owner is among the files that a pin holds back.
    OfParent,
}

/// The pin that holds a plan back.
#[derive(Clone, PartialEq)]
pub struct Hold {
    pub pin: Pin,
    /// The owner that has the pin, as it is named in a message.
    pub owner: String,
    /// Whether what is deployed now could not be read.
    pub is_missing: bool,
    /// The files that it does not hold back, since another source of the owner has them.
    pub followed: BTreeSet<RepoPath>,
}

/// The plans that `read` gives, and for each pinned one the plan of its promotion.
pub fn with_promotions(
    context: &DeployerContext<'_>,
    read: impl Fn(&DeployerContext<'_>) -> Vec<Plan>,
) -> Vec<Plan> {
    let mut plans = read(context);
    let holds: BTreeMap<&DeploymentId, Option<Hold>> =
        plans.iter().map(|plan| (&plan.id, hold(plan, context))).collect();
    let Some(first) = holds.values().flatten().next() else { return plans };
    let promoted = read(&DeployerContext { promoted: Promoted::All, ..context.clone() });
    // A set whose generator is pinned may have other Applications once it is promoted.
    let held = promoted.into_iter().filter_map(|plan| {
        let hold = holds.get(&plan.id).map_or(Some(first), Option::as_ref)?.clone();
        let id = DeploymentId { promotion: Promotion::OfOwnPin, ..plan.id.clone() };
        Some(Plan { id, hold: Some(hold), ..plan })
    });
    let held: Vec<Plan> = held.collect();
    plans.extend(held);
    plans
}

/// How the pins of this repository are taken.
#[derive(Clone, Copy, Default)]
pub enum Promoted<'a> {
    #[default]
    Nothing,
    /// Beneath this pin, whose promotion a parent's second plan stands for already.
    ByParent(&'a Pin),
    /// Beneath that second plan.
    Pin(&'a Pin),
    All,
}

impl Promoted<'_> {
    pub fn follows(self, pin: &Pin) -> bool {
        matches!(self, Self::All) || matches!(self, Self::Pin(own) if own == pin)
    }
}

fn hold(plan: &Plan, context: &DeployerContext<'_>) -> Option<Hold> {
    let is_new = |source: &&Source| match context.promoted {
        Promoted::Nothing => true,
        Promoted::ByParent(pin) => source.own_pin() != Some(pin),
        Promoted::Pin(_) | Promoted::All => false,
    };
    plan.sources.iter().filter(is_new).find_map(|source| {
        Some(Hold {
            pin: source.own_pin()?.clone(),
            owner: plan.owner.as_ref()?.to_string(),
            is_missing: matches!(source.files, SourceFiles::Missing(_)),
            followed: plan
                .inputs(context.revision)
                .files
                .into_iter()
                .chain(plan.consulted.clone())
                .collect(),
        })
    })
}

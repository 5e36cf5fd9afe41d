//! Who gives a deployer its new settings, and whether the deployer waits for them.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::deployment_pairs::DeploymentPairs;
use crate::common::Side;
use crate::discover::{Plan, PlannedDeployment};
use crate::model::k8s::Object;
use crate::model::remedy::Step;
use crate::sync::{dependency_names, waits_for};

pub struct SyncOrder<'a> {
    pairs: &'a DeploymentPairs,
    /// The plans of base, by their owner's name.
    by_name: HashMap<&'a str, Vec<&'a Plan>>,
}

impl<'a> SyncOrder<'a> {
    pub fn new(pairs: &'a DeploymentPairs) -> Self {
        let named = pairs.plans.all(Side::Base).map(|it| (&*it.plan.id.name, &it.plan));
        Self { pairs, by_name: named.into_group_map() }
    }

    pub fn has_new_settings(&self, live: &Plan) -> bool {
        self.pairs.successor(live).is_none_or(|PlannedDeployment { plan: next, .. }| {
            let [old, new] = [live, next].map(|it| it.owner.iter().flat_map(dependency_names));
            !live.syncs_like(next)
                || live.references.source_ignore != next.references.source_ignore
                || !old.eq(new)
        })
    }

    /// Whether it can sync a commit before it has the new settings that the commit brings.
    pub fn may_sync_early(&self, live: &Plan) -> bool {
        let is_awaited = |edited: &Object| {
            let holds = |it: &&PlannedDeployment| {
                it.plan.id.root == live.id.root
                    && it.objects().iter().any(|own| own.identity() == edited.identity())
            };
            self.pairs.plans.all(Side::Head).filter(holds).any(|it| self.waits_for(live, &it.plan))
        };
        let waits = || {
            let edited = self.edited_settings(live);
            !edited.is_empty() && edited.into_iter().all(is_awaited)
        };
        live.deployer.follows_commits()
            && self.has_new_settings(live)
            && !(live.owner.iter().flat_map(dependency_names).next().is_some() && waits())
    }

    /// The objects of head that bring it new settings: its owner, or what that refers to.
    fn edited_settings(&self, live: &Plan) -> Vec<&'a Object> {
        let Some(PlannedDeployment { plan: next, .. }) = self.pairs.successor(live) else {
            return vec![];
        };
        let is_new = |object: &&Object| {
            live.owner.iter().chain(&live.references.objects).all(|old| old.root != object.root)
        };
        next.owner.iter().chain(&next.references.objects).filter(is_new).collect()
    }

    /// Whether `plan` depends on `other`, directly or through other live deployers.
    pub fn waits_for(&self, plan: &Plan, other: &Plan) -> bool {
        let (mut open, mut seen) = (Vec::from_iter(&plan.owner), BTreeSet::new());
        while let Some(owner) = open.pop() {
            if other.owner.as_ref().is_some_and(|it| waits_for(owner, it)) {
                return true;
            }
            let named = dependency_names(owner).filter_map(|it| self.by_name.get(it)).flatten();
            for between in named.filter(|it| it.id.root == plan.id.root) {
                let awaited = between.owner.as_ref().is_some_and(|it| waits_for(owner, it));
                if awaited && seen.insert(&between.id) {
                    open.extend(&between.owner);
                }
            }
        }
        false
    }

    /// The merge that gives it the new settings before the new files. `None` if that is no help.
    pub fn settings_first(&self, live: &Plan) -> Option<Step> {
        let next = &self.pairs.successor(live)?.plan;
        let edited = self.edited_settings(live);
        let (first, names) = (edited.first()?, edited.iter().join(" and "));
        let folder = next.folders().find(|new| live.folders().all(|old| old != *new));
        Some(Step::edit(match folder {
            _ if next.deployer.suspension().is_some() => return None,
            Some(folder) => format!(
                "First sync the edit of {first} together with the new files in `{folder}`, and \
                 leave the old files as they are. Remove those in the second merge."
            ),
            None if live.renders_like(next) => format!(
                "First sync the edit of {names} alone. Change the files in the second merge."
            ),
            None => format!(
                "First sync the new settings of {names}, and keep the old ones beside them. Change \
                 the files in the second merge."
            ),
        }))
    }
}

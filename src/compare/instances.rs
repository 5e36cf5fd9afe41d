//! Which Argo CD or Flux runs an owner. No field says so, and `in-cluster` means wherever that is.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::yaml::Node;
use crate::common::{Side, Sides};
use crate::discover::{OwnerId, Plan, Plans};
use crate::model::k8s::Object;
use crate::sync::marks_installation;

/// The signs that two outermost deployments belong to two instances.
#[derive(Default)]
pub struct Instances {
    /// For each owner, its `spec` under each root that has it.
    owners: Sides<BTreeMap<OwnerId, BTreeMap<String, Option<Node>>>>,
    /// The roots that install Argo CD or Flux.
    installing: BTreeSet<String>,
}

impl Instances {
    pub fn new(plans: &Plans) -> Self {
        let mut instances = Self::default();
        for side in Side::BOTH {
            for planned in plans.all(side) {
                let Plan { id, owner, .. } = &planned.plan;
                if let Some(owner) = owner {
                    let roots = side.of_mut(&mut instances.owners).entry(OwnerId::of(owner));
                    roots.or_default().insert(id.root.clone(), owner.root.get("spec").cloned());
                }
                let is_bootstrap = planned.plan.is_root() && id.kind.bootstraps_tool();
                if is_bootstrap || planned.objects().iter().any(marks_installation) {
                    instances.installing.insert(id.root.clone());
                }
            }
        }
        instances
    }

    /// One cluster cannot hold two different objects of one kind, namespace and name.
    pub fn are_apart(&self, one: &str, other: &str) -> bool {
        let has_two = |roots: &BTreeMap<String, Option<Node>>| {
            roots.get(one).zip(roots.get(other)).is_some_and(|(own, theirs)| own != theirs)
        };
        one != other
            && ((self.installing.contains(one) && self.installing.contains(other))
                || self.owners.iter().flat_map(BTreeMap::values).any(has_two))
    }

    /// Whether another instance than that of `root` has an owner of this name.
    pub fn has_elsewhere(&self, owner: &Object, root: &str) -> bool {
        let roots = self.owners.iter().filter_map(|all| all.get(&OwnerId::of(owner)));
        roots.flat_map(BTreeMap::keys).any(|other| self.are_apart(root, other))
    }

    /// Whether head has `owner` in the instance of `root`.
    pub fn still_has(&self, owner: &Object, root: &str) -> bool {
        let roots = Side::Head.of(&self.owners).get(&OwnerId::of(owner));
        roots.is_some_and(|all| all.keys().any(|other| !self.are_apart(root, other)))
    }
}

//! Which Argo CD or Flux runs an owner. No field says so, and `in-cluster` means wherever that is.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::yaml::Node;
use crate::common::{Side, Sides};
use crate::discover::{DeploymentKind, OwnerId, Plan, Plans};
use crate::model::k8s::{Kind, Object};

/// The signs that two outermost deployments belong to two instances.
pub struct Instances {
    /// For each owner, its `spec` under each root that has it.
    owners: Sides<BTreeMap<OwnerId, BTreeMap<String, Option<Node>>>>,
    /// The roots that hold an `argocd-cm`, or where a Flux Kustomization deploys itself.
    installing: BTreeSet<String>,
}

impl Instances {
    pub fn new(plans: &Plans) -> Self {
        let mut instances = Self { owners: Default::default(), installing: BTreeSet::new() };
        let is_settings =
            |object: &Object| object.is(Kind::CONFIG_MAP) && object.name == "argocd-cm";
        for side in Side::BOTH {
            for planned in plans.all(side) {
                let Plan { id, owner, ownership, .. } = &planned.plan;
                if let Some(owner) = owner {
                    let roots = side.of_mut(&mut instances.owners).entry(OwnerId::of(owner));
                    roots.or_default().insert(id.root.clone(), owner.root.get("spec").cloned());
                }
                let is_flux = id.kind == DeploymentKind::Kustomization
                    && ownership.parent.is_none()
                    && !ownership.is_hand_applied;
                if is_flux || planned.output().is_some_and(|it| it.objects.iter().any(is_settings))
                {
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

    /// Whether head has `owner` in the instance of `root`.
    pub fn still_has(&self, owner: &Object, root: &str) -> bool {
        let roots = Side::Head.of(&self.owners).get(&OwnerId::of(owner));
        roots.is_some_and(|all| all.keys().any(|other| !self.are_apart(root, other)))
    }
}

/// Whether the parents of the two put them into different clusters.
pub fn have_other_destinations(plans: &Plans, live: &Plan, next: &Plan) -> bool {
    let destination = |side, plan: &Plan| {
        let parent = &plans.get(side, plan.ownership.parent.as_ref()?)?.plan;
        if parent.owner.is_some() { parent.cluster.as_ref() } else { None }
    };
    let both = destination(Side::Base, live).zip(destination(Side::Head, next));
    both.is_some_and(|(old, new)| old != new && !old.may_respell(new))
}

//! The objects of one cluster. A snapshot does not say what was asked for, so it seldom shows that
//! something is absent.

use std::collections::{BTreeMap, BTreeSet};

use super::claim::{LiveClaim, Quota, SizeLimit};
use super::meta::Meta;
use super::volume::{LiveClass, LiveVolume};
use super::workload::{LiveDeployment, LivePod, LiveSet};
use crate::model::k8s::{Kind, Object};
use crate::model::storage::PvcNames;

/// What a file given to `--live` shows of one cluster.
#[derive(Default)]
pub struct ClusterSnapshot {
    pub namespaces: BTreeMap<String, Meta>,
    pub classes: BTreeMap<String, LiveClass>,
    pub volumes: BTreeMap<String, LiveVolume>,
    /// For each namespace of which it has any object.
    pub contents: BTreeMap<String, Contents>,
    /// The kinds of which it has any object.
    pub(super) kinds: BTreeSet<String>,
}

/// The live objects of one namespace.
#[derive(Default)]
pub struct Contents {
    pub claims: BTreeMap<String, LiveClaim>,
    pub sets: BTreeMap<String, LiveSet>,
    pub deployments: BTreeMap<String, LiveDeployment>,
    /// The pods that mount a PVC.
    pub pods: Vec<LivePod>,
    pub quotas: Vec<Quota>,
    pub size_limits: Vec<SizeLimit>,
    /// The name of each autoscaler, by the kind and name of what it scales.
    pub autoscalers: BTreeMap<(String, String), String>,
}

/// Whether a snapshot has an object, lacks it, or does not cover it.
pub enum Presence<T> {
    Found(T),
    Absent,
    /// The snapshot may not have asked for it.
    Unknown,
}

/// What the user gave with `--live`.
#[derive(Default)]
pub enum LiveClusters {
    #[default]
    None,
    /// For a repository with one cluster.
    Only(Box<ClusterSnapshot>),
    Named(BTreeMap<String, ClusterSnapshot>),
}

impl LiveClusters {
    /// Each with its name.
    pub fn all(&self) -> Vec<(Option<&str>, &ClusterSnapshot)> {
        match self {
            Self::None => vec![],
            Self::Only(only) => vec![(None, only)],
            Self::Named(all) => all.iter().map(|(name, it)| (Some(name.as_str()), it)).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::None)
    }
}

impl<T> Presence<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Presence<U> {
        match self {
            Self::Found(found) => Presence::Found(change(found)),
            Self::Absent => Presence::Absent,
            Self::Unknown => Presence::Unknown,
        }
    }

    pub fn found(self) -> Option<T> {
        if let Self::Found(found) = self { Some(found) } else { None }
    }
}

impl ClusterSnapshot {
    pub fn has_any(&self, kind: &Kind) -> bool {
        self.kinds.contains(&*kind.name)
    }

    /// `kubectl get -n NAME` lists every Namespace too, so that object alone shows little.
    pub fn covers(&self, namespace: &str, kind: &Kind) -> bool {
        self.has_any(kind)
            && (self.contents.contains_key(namespace)
                || (self.namespaces.contains_key(namespace) && self.contents.len() > 1))
    }

    /// What is in the namespace of `object`.
    pub fn beside(&self, object: &Object) -> Option<&Contents> {
        self.contents.get(object.effective_namespace())
    }

    pub fn set(&self, object: &Object) -> Presence<&LiveSet> {
        self.presence(object, &Kind::STATEFUL_SET, |it| it.sets.get(&object.name))
    }

    /// A PVC in the namespace of `object`.
    pub fn claim(&self, object: &Object, name: &str) -> Presence<&LiveClaim> {
        self.presence(object, &Kind::PVC, |it| it.claims.get(name))
    }

    /// An object that names no namespace may be deployed to any.
    fn presence<'a, T>(
        &'a self,
        object: &Object,
        kind: &Kind,
        find: impl FnOnce(&'a Contents) -> Option<T>,
    ) -> Presence<T> {
        match (self.beside(object).and_then(find), &object.namespace) {
            (Some(found), _) => Presence::Found(found),
            (None, Some(namespace)) if self.covers(namespace, kind) => Presence::Absent,
            (None, _) => Presence::Unknown,
        }
    }

    /// The PVCs that `names` stands for. Those with generated names are known by their owner.
    pub fn claims_of(&self, owner: &Object, names: &PvcNames) -> Vec<&LiveClaim> {
        let is_own = |claim: &&LiveClaim| match names.is_generated() {
            true => {
                let pattern = names.pattern();
                let (start, end) = pattern.split_once('*').unwrap_or((&pattern, ""));
                let middle = claim.name.strip_prefix(start).and_then(|it| it.strip_suffix(end));
                let mut owners = claim.meta.owners.iter();
                middle.is_some_and(|it| !it.contains('-'))
                    && owners.any(|it| it.kind == owner.kind() && it.name == owner.name)
            }
            false => PvcNames::one(&claim.name).shared_with(names).is_some(),
        };
        let start = names.stem().split('*').next().unwrap_or_default();
        self.beside(owner).into_iter().flat_map(|it| it.claims_from(start)).filter(is_own).collect()
    }

    pub fn volume_of(&self, claim: &LiveClaim) -> Option<&LiveVolume> {
        self.volumes.get(claim.spec.volume_name.as_ref()?)
    }
}

impl Contents {
    /// The PVCs whose names start so.
    pub fn claims_from<'a>(&'a self, start: &str) -> impl Iterator<Item = &'a LiveClaim> {
        let following = self.claims.range(start.to_owned()..).map(|it| it.1);
        following.take_while(move |it| it.name.starts_with(start))
    }
}

//! What else is in an object's cluster. Answers come from rendered objects.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::{Either, Itertools};

use super::deployment::{Deployed, Deployment, Proximity};
use super::search::{DeploymentSearch, HolderState, PossibleHolder, SearchKey};
use crate::common::yaml::is_placeholder;
use crate::common::{RepoPath, Side};
use crate::model::heuristics::StorageFields;
use crate::model::k8s::{Kind, Object};
use crate::model::storage::PvcNames;

/// The result of looking an object up in a cluster.
pub enum Answer<T> {
    Known(T),
    Absent,
    Unknown(Unrendered),
}

/// An answer of several items. They are absent only if both lists are empty.
pub struct Answers<T> {
    pub known: Vec<T>,
    pub unknown: Vec<Unrendered>,
}

/// A deployment that may hold the answer, and whose objects are not known.
#[derive(Clone)]
pub struct Unrendered {
    pub deployment: String,
    pub reason: String,
}

/// An object of some deployment in the cluster.
pub struct Neighbour {
    deployment: Arc<Deployment>,
    object: Object,
}

/// The cluster of one object, in one revision.
#[derive(Clone, Copy)]
pub struct ClusterIndex<'a> {
    pub search: &'a dyn DeploymentSearch,
    pub side: Side,
    pub seen_from: Deployed<'a>,
}

impl Neighbour {
    pub fn deployed(&self) -> Deployed<'_> {
        Deployed { deployment: &self.deployment, object: &self.object }
    }
}

impl<T> Answer<T> {
    /// For what only adds to a verdict, and is left out where it cannot be had.
    pub fn known(self) -> Option<T> {
        if let Self::Known(found) = self { Some(found) } else { None }
    }
}

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self { known: vec![], unknown: vec![] }
    }
}

impl Answers<Arc<Deployment>> {
    /// The holders that were rendered, and those whose objects cannot be had.
    pub(super) fn by_availability(holders: Vec<PossibleHolder>) -> Self {
        let (known, unknown) = holders.into_iter().partition_map(|it| match it.state {
            HolderState::Unavailable(reason) => {
                Either::Right(Unrendered { deployment: it.deployment.name.clone(), reason })
            }
            HolderState::Pending | HolderState::Rendered => Either::Left(it.deployment),
        });
        Self { known, unknown }
    }
}

impl ClusterIndex<'_> {
    /// The objects of a kind in deployments that may share the cluster, those of the object's own
    /// first. The files of any other deployment must hold `word`.
    pub fn neighbours(&self, kind: &Kind, word: Option<&str>) -> Answers<Neighbour> {
        self.beside_among(kind, word, |_| true)
    }

    /// The neighbours of a kind, from only those deployments whose files show a wanted object.
    pub fn beside_if(
        &self,
        kind: &Kind,
        is_wanted: impl Fn(&Object) -> bool,
    ) -> Answers<Neighbour> {
        let is_it = |object: &Object| object.is(kind) && is_wanted(object);
        let shows_it =
            |it: &PossibleHolder| it.written.iter().chain(&it.deployment.objects).any(is_it);
        let mut found = self.beside_among(kind, None, shows_it);
        found.known.retain(|it| is_wanted(&it.object));
        found
    }

    fn beside_among(
        &self,
        kind: &Kind,
        word: Option<&str>,
        is_wanted: impl Fn(&PossibleHolder) -> bool,
    ) -> Answers<Neighbour> {
        let own = self.seen_from.deployment;
        let counts = |it: &PossibleHolder| own.may_share_cluster(&it.deployment) && is_wanted(it);
        let others = self.rendered(&SearchKey::of_kind(kind, word), counts);
        let Answers { known, unknown } = Answers::by_availability(others);
        let reached = self.search.reached(self.side).with_kind(kind).iter();
        let holders = reached.filter(|it| own.may_share_cluster(it)).chain(&known);
        let each = holders.flat_map(|deployment| {
            let objects = deployment.objects.of_kind(kind).cloned();
            objects.map(|object| Neighbour { deployment: Arc::clone(deployment), object })
        });
        let mut known: Vec<_> = each.collect();
        // A deployment with its own copy of the object is another environment.
        known.retain(|it| {
            self.seen_from.object.is(kind)
                || own.proximity(&it.deployment) != Proximity::Undetermined
                || !it.deployment.holds(self.seen_from.object)
        });
        known.sort_by_key(|it| {
            (own.proximity(&it.deployment), Reverse(it.deployment.path.nearness(&own.path)))
        });
        Answers {
            known: known.into_iter().unique_by(|it| it.object.full_name()).collect(),
            unknown,
        }
    }

    /// A deployment of no known cluster that has its own copy of the object.
    pub fn other_environment(&self) -> Option<String> {
        let Deployed { deployment: own, object } = self.seen_from;
        let kind =
            Kind { group: object.group().to_owned().into(), name: object.kind().to_owned().into() };
        let key = SearchKey::of_kind(&kind, Some(stable_word(&PvcNames::one(&object.name))));
        let is_unplaced = |it: &Deployment| own.proximity(it) == Proximity::Undetermined;
        let others = self.rendered(&key, |it| is_unplaced(&it.deployment));
        let reached = self.search.reached(self.side).iter();
        let mut all = reached.chain(others.iter().map(|it| &it.deployment));
        all.find(|it| is_unplaced(it) && !it.is_test && it.holds(object)).map(|it| it.name.clone())
    }

    /// The copy of the object that another deployer of the same cluster applies.
    pub fn other_copy(&self) -> Option<Neighbour> {
        let Deployed { deployment: own, object } = self.seen_from;
        own.cluster.as_ref()?;
        let kind =
            Kind { group: object.group().to_owned().into(), name: object.kind().to_owned().into() };
        let key = SearchKey { kind: Some(kind), ..self.key_in_namespace(&object.name) };
        let others = self.others(&key, |it| own.proximity(it) == Proximity::SameCluster).known;
        neighbours(&others, |it| it.identity() == object.identity()).pop()
    }

    /// The StatefulSets of other deployments that could have made a PVC of this name.
    pub fn statefulsets_behind(&self, pvc: &PvcNames) -> Answers<Object> {
        let mut sets = self.all_of_kind(&Kind::STATEFUL_SET, Some(stable_word(pvc)));
        sets.known.retain(|set| self.is_in_namespace(set) && !self.seen_from.deployment.holds(set));
        sets
    }

    /// The manifest of a PVC in the object's namespace.
    pub fn pvc(&self, name: &str) -> Answer<Object> {
        let is_it = |object: &Object| {
            object.is(Kind::PVC) && object.name == name && self.is_in_namespace(object)
        };
        if let Some(own) = self.seen_from.deployment.objects.named(name).find(|it| is_it(it)) {
            return Answer::Known(own.clone());
        }
        let key = SearchKey { kind: Some(Kind::PVC), ..self.key_in_namespace(name) };
        let Answers { known, unknown } = self.others(&key, |_| true);
        let neighbours = known.iter().filter(|other| !other.holds(self.seen_from.object));
        let mut manifests =
            neighbours.flat_map(|other| other.objects.named(name)).filter(|object| is_it(object));
        let found = manifests.next().cloned().map(Answer::Known);
        found.or(unknown.into_iter().next().map(Answer::Unknown)).unwrap_or(Answer::Absent)
    }

    /// The objects of other deployments that may use these PVCs. A deployment with its own copy of
    /// the object, or of the PVC's manifest, is another environment.
    pub fn possible_users_of(&self, pvcs: &PvcNames) -> Answers<Neighbour> {
        let is_copied_pvc = |object: &Object| {
            object.is(Kind::PVC)
                && PvcNames::one(&object.name) == *pvcs
                && self.seen_from.deployment.holds(object)
        };
        let key = self.key_in_namespace(stable_word(pvcs));
        let Answers { mut known, unknown } = self.others(&key, |_| true);
        known.retain(|other| {
            !other.holds(self.seen_from.object) && !other.objects.iter().any(is_copied_pvc)
        });
        Answers { known: neighbours(&known, |object| self.is_in_namespace(object)), unknown }
    }

    /// What is in the Namespace that the cluster is seen from.
    pub fn objects_in_namespace(&self) -> Answers<Neighbour> {
        let Deployed { deployment: own, object: namespace } = self.seen_from;
        let environments = std::cell::LazyCell::new(|| self.declaring_in_head(namespace));
        // Where several folders declare the Namespace, each is an environment, and a deployment
        // belongs to the one whose path is most like its own.
        let belongs = |other: &Deployment| {
            let nearness = |folder: &RepoPath| folder.nearness(&other.path);
            own.proximity(other) == Proximity::SameCluster
                || (!other.holds(namespace)
                    && environments.iter().all(|rival| nearness(rival) <= nearness(&own.path)))
        };
        let key = SearchKey { namespace: Some(namespace.name.clone()), ..SearchKey::default() };
        let Answers { mut known, mut unknown } = self.others(&key, belongs);
        known.push(Arc::new(own.clone()));
        unknown.extend(known.iter().filter_map(|deployment| {
            let reason = format!("`{}` cannot be read", deployment.unread.first()?.path());
            Some(Unrendered { deployment: deployment.name.clone(), reason })
        }));
        let is_unplaced = |object: &&Object| {
            object.namespace.as_deref().is_some_and(is_placeholder)
                && StorageFields::of_object(object).has_own()
        };
        unknown.extend(known.iter().filter_map(|deployment| {
            let object = deployment.objects.iter().find(is_unplaced)?;
            let reason = format!("git does not show the namespace of {object}");
            Some(Unrendered { deployment: deployment.name.clone(), reason })
        }));
        let is_inside = |object: &Object| object.namespace.as_ref() == Some(&namespace.name);
        Answers { known: neighbours(&known, is_inside), unknown }
    }

    fn declaring_in_head(&self, namespace: &Object) -> Vec<RepoPath> {
        let key = SearchKey::of_kind(&Kind::NAMESPACE, Some(&namespace.name));
        let holders = Self { side: Side::Head, ..*self }.rendered(&key, |it| !it.is_template_only);
        let others = holders.iter().map(|it| &it.deployment);
        others.filter(|other| other.holds(namespace)).map(|other| other.path.clone()).collect()
    }

    fn key_in_namespace(&self, word: &str) -> SearchKey {
        let namespace = self.seen_from.object.namespace.clone();
        SearchKey { kind: None, word: Some(word.to_owned()), namespace }
    }

    /// The other deployments of the cluster that may hold what `key` describes, and that `counts`.
    fn others(
        &self,
        key: &SearchKey,
        counts: impl Fn(&Deployment) -> bool,
    ) -> Answers<Arc<Deployment>> {
        let own = self.seen_from.deployment;
        let mut found = self.rendered(key, |other| own.may_share_cluster(&other.deployment));
        if key.kind.is_none() {
            let releases =
                found.iter().flat_map(|it| self.search.remote_releases(self.side, it, key));
            found.extend(releases.collect::<Vec<_>>());
        }
        found.retain(|PossibleHolder { deployment, .. }| {
            matches!(own.proximity(deployment), Proximity::SameCluster | Proximity::Undetermined)
                && counts(deployment)
        });
        Answers::by_availability(found)
    }

    /// Renders the possible holders of `key` that are wanted, and returns those.
    fn rendered(
        &self,
        key: &SearchKey,
        is_wanted: impl Fn(&PossibleHolder) -> bool,
    ) -> Vec<PossibleHolder> {
        let mut candidates = self.search.candidates(self.side, key).to_vec();
        candidates.retain(is_wanted);
        self.search.render(self.side, candidates)
    }

    fn is_in_namespace(&self, object: &Object) -> bool {
        object.effective_namespace() == self.seen_from.object.effective_namespace()
    }
}

/// The part of a PVC's name that a prefix or a release name leaves as it is written.
fn stable_word(pvcs: &PvcNames) -> &str {
    pvcs.stem().rsplit('-').next().unwrap_or_default()
}

fn neighbours(
    deployments: &[Arc<Deployment>],
    is_wanted: impl Fn(&Object) -> bool,
) -> Vec<Neighbour> {
    let each = deployments.iter().flat_map(|deployment| {
        let objects = deployment.objects.iter().filter(|object| is_wanted(object)).cloned();
        objects.map(|object| Neighbour { deployment: Arc::clone(deployment), object })
    });
    each.collect()
}

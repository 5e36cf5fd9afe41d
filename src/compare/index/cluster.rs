//! What else is in an object's cluster. Answers come from rendered objects. Only a StorageClass is
//! taken as it is written when it cannot be had so, and the answer then says that.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::deployment::{Deployed, Deployment, Proximity};
use super::search::{DeploymentSearch, HolderState, PossibleHolder, SearchKey};
use crate::common::yaml::Node;
use crate::common::yaml::is_placeholder;
use crate::common::{RepoPath, Side};
use crate::model::heuristics::StorageFields;
use crate::model::k8s::{DEFAULT_CLASS_MARKS, Kind, Object};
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

/// A StorageClass, and how far it is known.
pub struct FoundClass {
    pub object: Object,
    /// The file, if its deployment's render is not at hand or is for another cluster.
    pub only_written_in: Option<RepoPath>,
}

/// Where a StorageClass is looked for.
#[derive(Clone, Copy, PartialEq)]
enum ClassScope {
    /// Each cluster has a default class of its own.
    Cluster,
    /// A class of one name is likely the same in every cluster.
    Repository,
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

impl<T> Answers<T> {
    fn first(self) -> Answer<T> {
        let known = self.known.into_iter().next().map(Answer::Known);
        known.or(self.unknown.into_iter().next().map(Answer::Unknown)).unwrap_or(Answer::Absent)
    }
}

impl ClusterIndex<'_> {
    pub fn storage_class(&self, name: &str) -> Answer<FoundClass> {
        self.nearest_class(name, ClassScope::Repository, |class| class.name == name)
    }

    pub fn default_storage_class(&self) -> Answer<FoundClass> {
        self.nearest_class("is-default-class", ClassScope::Cluster, |class| {
            DEFAULT_CLASS_MARKS
                .iter()
                .any(|mark| class.annotation(mark).and_then(Node::text) == Some("true"))
        })
    }

    /// Of several objects with one name, it is that of the nearest deployment.
    pub fn objects_of(&self, kind: &Kind) -> Answers<Object> {
        self.all_of_kind(kind, None)
    }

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
        let key = SearchKey::of_kind(kind, word);
        let mut candidates = self.search.candidates(self.side, &key).to_vec();
        candidates.retain(|it| own.may_share_cluster(&it.deployment) && is_wanted(it));
        let Answers { known, unknown } =
            self.by_availability(self.search.render(self.side, candidates));
        let reached = self
            .search
            .reached(self.side)
            .with_kind(kind)
            .iter()
            .filter(|it| own.may_share_cluster(it));
        let holders: Vec<_> = reached.cloned().chain(known).collect();
        let each = holders.iter().flat_map(|deployment| {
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
        let mut seen = HashSet::new();
        known.retain(|it| seen.insert(it.object.full_name()));
        Answers { known, unknown }
    }

    /// A deployment of no known cluster that has its own copy of the object.
    pub fn other_environment(&self) -> Option<String> {
        let Deployed { deployment: own, object } = self.seen_from;
        let kind =
            Kind { group: object.group().to_owned().into(), name: object.kind().to_owned().into() };
        let word = stable_word(&PvcNames::one(&object.name)).to_owned();
        let mut candidates =
            self.search.candidates(self.side, &SearchKey::of_kind(&kind, Some(&word))).to_vec();
        candidates.retain(|it| own.proximity(&it.deployment) == Proximity::Undetermined);
        let others = self.search.render(self.side, candidates).into_iter().map(|it| it.deployment);
        let mut all = self.search.reached(self.side).iter().cloned().chain(others);
        let is_other = |it: &Arc<Deployment>| {
            own.proximity(it) == Proximity::Undetermined && !it.is_test && it.holds(object)
        };
        all.find(is_other).map(|it| it.name.clone())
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
        let Answers { known, unknown } = self.by_availability(self.render_others(&key, |_| true));
        let neighbours = known.iter().filter(|other| !other.holds(self.seen_from.object));
        let manifests =
            neighbours.flat_map(|other| other.objects.named(name)).filter(|object| is_it(object));
        Answers { known: manifests.cloned().collect(), unknown }.first()
    }

    /// The objects of other deployments that may use these PVCs. A deployment with its own copy of
    /// the object, or of the PVC's manifest, is another environment.
    pub fn possible_users_of(&self, pvcs: &PvcNames) -> Answers<Neighbour> {
        let is_copied_pvc = |object: &Object| {
            object.is(Kind::PVC)
                && PvcNames::one(&object.name) == *pvcs
                && self.seen_from.deployment.holds(object)
        };
        let others = self.render_others(&self.key_in_namespace(stable_word(pvcs)), |_| true);
        let Answers { mut known, unknown } = self.by_availability(others);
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
        let others = self.render_others(&key, belongs);
        let Answers { mut known, mut unknown } = self.by_availability(others);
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
            let reason = format!(
                "git does not show the namespace of {}",
                deployment.objects.iter().find(is_unplaced)?
            );
            Some(Unrendered { deployment: deployment.name.clone(), reason })
        }));
        let is_inside = |object: &Object| object.namespace.as_ref() == Some(&namespace.name);
        Answers { known: neighbours(&known, is_inside), unknown }
    }

    fn declaring_in_head(&self, namespace: &Object) -> Vec<RepoPath> {
        let key = SearchKey::of_kind(&Kind::NAMESPACE, Some(&namespace.name));
        let mut candidates = self.search.candidates(Side::Head, &key).to_vec();
        candidates.retain(|candidate| !candidate.is_template_only);
        let rendered =
            self.search.render(Side::Head, candidates).into_iter().map(|it| it.deployment);
        rendered.filter(|other| other.holds(namespace)).map(|other| other.path.clone()).collect()
    }

    /// Renders no more than it takes to find the class. A deployment that does not render leaves
    /// the answer open only if its files hold `word`.
    fn nearest_class(
        &self,
        word: &str,
        scope: ClassScope,
        is_it: impl Fn(&Object) -> bool,
    ) -> Answer<FoundClass> {
        // A class with no provisioner is a patch of one.
        let is_wanted = |class: &&Object| {
            class.is(Kind::STORAGE_CLASS) && is_it(class) && class.root.get("provisioner").is_some()
        };
        for group in self.nearest_first(&Kind::STORAGE_CLASS, Some(word)) {
            // The patches for another cluster say nothing of this one.
            let (own, mut foreign): (Vec<_>, Vec<_>) = group
                .into_iter()
                .partition(|other| self.seen_from.deployment.may_share_cluster(&other.deployment));
            if scope == ClassScope::Cluster {
                foreign.clear();
            }
            let own = self.search.render(self.side, own);
            let unrendered = own.iter().filter(|other| other.state != HolderState::Rendered);
            let written = unrendered
                .chain(&foreign)
                .flat_map(|other| other.written.iter().chain(&other.deployment.objects))
                .find(is_wanted)
                .cloned();
            let Answers { known, unknown } = self.objects_in(own, &Kind::STORAGE_CLASS, Some(word));
            let rendered = known
                .iter()
                .find(is_wanted)
                .map(|class| FoundClass { object: class.clone(), only_written_in: None });
            let written = written.map(|object| FoundClass {
                only_written_in: Some(object.span().path().clone()),
                object,
            });
            let known = Vec::from_iter(rendered.or(written));
            if let answer @ (Answer::Known(_) | Answer::Unknown(_)) =
                (Answers { known, unknown }).first()
            {
                return answer;
            }
        }
        Answer::Absent
    }

    fn all_of_kind(&self, kind: &Kind, word: Option<&str>) -> Answers<Object> {
        let mut all =
            self.objects_in(self.nearest_first(kind, word).flatten().collect(), kind, word);
        let mut seen = HashSet::new();
        all.known = all.known.iter().filter(|it| seen.insert(it.identity())).cloned().collect();
        all
    }

    /// The deployments that may hold `kind`, in groups of equal nearness: the object's own, those
    /// of its cluster, and then those that mention `word` anywhere, by the likeness of their path.
    fn nearest_first(
        &self,
        kind: &Kind,
        word: Option<&str>,
    ) -> impl Iterator<Item = Vec<PossibleHolder>> {
        let own = self.seen_from.deployment;
        let reached = move |proximity| {
            let all = self.search.reached(self.side);
            let all = match proximity {
                Proximity::Same => all.with_id(&own.id),
                _ => all.with_kind(kind),
            };
            let rendered = |deployment: &Arc<Deployment>| PossibleHolder {
                deployment: Arc::clone(deployment),
                state: HolderState::Rendered,
                written: vec![],
                is_template_only: false,
            };
            all.iter().filter(move |other| own.proximity(other) == proximity).map(rendered)
        };
        let holding = move |word: Option<&str>| {
            self.search.candidates(self.side, &SearchKey::of_kind(kind, word))
        };
        let is_close =
            move |it: &&PossibleHolder| own.proximity(&it.deployment) <= Proximity::SameCluster;
        let cluster = move || {
            // A class may be renamed on the way, so for one the word rules out nothing here.
            let word = word.filter(|_| *kind != Kind::STORAGE_CLASS);
            let candidates = holding(word);
            vec![
                reached(Proximity::SameCluster)
                    .chain(candidates.iter().filter(is_close).cloned())
                    .collect(),
            ]
        };
        let elsewhere = move || {
            let mut by_nearness: BTreeMap<_, Vec<PossibleHolder>> = BTreeMap::new();
            for other in holding(word).iter().filter(|it| !is_close(it) && !it.is_template_only) {
                let nearness = other.deployment.path.nearness(self.seen_from.path());
                by_nearness.entry(Reverse(nearness)).or_default().push(other.clone());
            }
            by_nearness.into_values().collect::<Vec<_>>()
        };
        let further = std::iter::once_with(cluster).chain(std::iter::once_with(elsewhere));
        std::iter::once(reached(Proximity::Same).collect()).chain(further.flatten())
    }

    fn objects_in(
        &self,
        group: Vec<PossibleHolder>,
        kind: &Kind,
        word: Option<&str>,
    ) -> Answers<Object> {
        let own = self.seen_from.deployment;
        let mut group = self.search.render(self.side, group);
        group.retain(|candidate| {
            let key = SearchKey::of_kind(kind, word);
            let is_named = |other: &PossibleHolder| other.deployment.id == candidate.deployment.id;
            candidate.state == HolderState::Rendered
                || (own.may_share_cluster(&candidate.deployment)
                    && self.search.candidates(self.side, &key).iter().any(is_named))
        });
        let Answers { known, unknown } = self.by_availability(group);
        // Of two copies in one deployment, the last is applied last.
        let objects = known.iter().flat_map(|deployment| deployment.objects.of_kind(kind).rev());
        Answers { known: objects.cloned().collect(), unknown }
    }

    fn key_in_namespace(&self, word: &str) -> SearchKey {
        let namespace = self.seen_from.object.namespace.clone();
        SearchKey { kind: None, word: Some(word.to_owned()), namespace }
    }

    /// The other deployments of the cluster that may hold what `key` describes, and that `counts`.
    fn render_others(
        &self,
        key: &SearchKey,
        counts: impl Fn(&Deployment) -> bool,
    ) -> Vec<PossibleHolder> {
        let own = self.seen_from.deployment;
        let mut candidates = self.search.candidates(self.side, key).to_vec();
        candidates.retain(|other| own.may_share_cluster(&other.deployment));
        let mut found = self.search.render(self.side, candidates);
        if key.kind.is_none() {
            let releases =
                found.iter().flat_map(|it| self.search.remote_releases(self.side, it, key));
            found.extend(releases.collect::<Vec<_>>());
        }
        found.retain(|PossibleHolder { deployment, .. }| {
            matches!(own.proximity(deployment), Proximity::SameCluster | Proximity::Undetermined)
                && counts(deployment)
        });
        found
    }

    fn by_availability(&self, rendered: Vec<PossibleHolder>) -> Answers<Arc<Deployment>> {
        let mut answers = Answers::default();
        for PossibleHolder { deployment, state, .. } in rendered {
            match state {
                HolderState::Unavailable(reason) => {
                    answers
                        .unknown
                        .push(Unrendered { deployment: deployment.name.clone(), reason });
                }
                HolderState::Pending | HolderState::Rendered => answers.known.push(deployment),
            }
        }
        answers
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
    let mut found = Vec::new();
    for deployment in deployments {
        let objects = deployment.objects.iter().filter(|object| is_wanted(object)).cloned();
        found
            .extend(objects.map(|object| Neighbour { deployment: Arc::clone(deployment), object }));
    }
    found
}

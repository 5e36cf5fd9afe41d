//! Looks an object up in the nearest deployments first, and then further out. A StorageClass that
//! no render shows is taken as it is written, and the answer then says that.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::cluster::{Answer, Answers, ClusterIndex};
use super::deployment::Proximity;
use super::search::{HolderState, PossibleHolder, SearchKey};
use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::model::k8s::{DEFAULT_CLASS_MARKS, Kind, Object};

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
            let mut as_written = unrendered
                .chain(&foreign)
                .flat_map(|other| other.written.iter().chain(&other.deployment.objects));
            let written = as_written.find(is_wanted).cloned();
            let Answers { known, unknown } = self.objects_in(own, &Kind::STORAGE_CLASS, Some(word));
            if let Some(class) = known.iter().find(is_wanted) {
                return Answer::Known(FoundClass { object: class.clone(), only_written_in: None });
            } else if let Some(object) = written {
                let only_written_in = Some(object.span().path().clone());
                return Answer::Known(FoundClass { object, only_written_in });
            } else if let Some(unrendered) = unknown.into_iter().next() {
                return Answer::Unknown(unrendered);
            }
        }
        Answer::Absent
    }

    pub(super) fn all_of_kind(&self, kind: &Kind, word: Option<&str>) -> Answers<Object> {
        let all = self.objects_in(self.nearest_first(kind, word).flatten().collect(), kind, word);
        Answers { known: all.known.iter().unique_by(|it| it.identity()).cloned().collect(), ..all }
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
            let own = all.iter().filter(move |other| own.proximity(other) == proximity);
            own.map(|it| PossibleHolder::new(Arc::clone(it), HolderState::Rendered))
        };
        let holding = move |word: Option<&str>| {
            self.search.candidates(self.side, &SearchKey::of_kind(kind, word))
        };
        let is_close =
            move |it: &&PossibleHolder| own.proximity(&it.deployment) <= Proximity::SameCluster;
        let cluster = move || {
            // A class may be renamed on the way, so for one the word rules out nothing here.
            let candidates = holding(if *kind == Kind::STORAGE_CLASS { None } else { word });
            let close = candidates.iter().filter(is_close).cloned();
            vec![reached(Proximity::SameCluster).chain(close).collect()]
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
        let Answers { known, unknown } = Answers::by_availability(group);
        // Of two copies in one deployment, the last is applied last.
        let objects = known.iter().flat_map(|deployment| deployment.objects.of_kind(kind).rev());
        Answers { known: objects.cloned().collect(), unknown }
    }
}

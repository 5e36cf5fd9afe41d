//! Which new object is a removed one under another name, namespace or kind.

use crate::cluster::{Deployment, Pair};
use crate::controllers::ModelledObject;
use crate::storage::{Model, Origin};

type Entry<'a> = Pair<ModelledObject<'a>>;

pub struct Successors<'a> {
    added: Vec<&'a Entry<'a>>,
    removed: Vec<&'a Entry<'a>>,
}

impl<'a> Successors<'a> {
    pub fn new(entries: &'a [Entry<'a>]) -> Self {
        Self {
            added: entries.iter().filter(|entry| entry.base().is_none()).collect(),
            removed: entries.iter().filter(|entry| entry.head().is_none()).collect(),
        }
    }

    pub fn of(&self, removed: &Entry<'_>) -> Option<&'a Entry<'a>> {
        let candidates =
            self.added.iter().copied().filter(|added| self.may_succeed(removed, added));
        candidates.max_by_key(|added| {
            let (old, new) = (removed.latest(), added.latest());
            (
                old.deployment.is(new.deployment),
                old.object.name == new.object.name,
                old.object.kind() == new.object.kind(),
            )
        })
    }

    fn may_succeed(&self, removed: &Entry<'_>, added: &Entry<'_>) -> bool {
        let (old, new) = (removed.latest(), added.latest());
        let is_same_kind = old.object.kind() == new.object.kind();
        let is_workload = |model: &Model| {
            model.pods.is_some() || model.volumes.iter().any(|it| it.origin == Origin::Generated)
        };
        let are_comparable = is_same_kind || (is_workload(&old.model) && is_workload(&new.model));
        if !are_comparable || !old.deployment.may_share_cluster(new.deployment) {
            return false;
        }
        let is_nearby = old.deployment.is(new.deployment);
        let runs_the_same = match (&old.model.pods, &new.model.pods) {
            (Some(old), Some(new)) => old
                .image_names()
                .any(|a| new.image_names().any(|b| a.starts_with(b) || b.starts_with(a))),
            _ => is_same_kind && is_nearby && self.is_only_one_of_kind(old),
        };
        let is_same_namespace =
            old.object.namespace.is_some() && old.object.namespace == new.object.namespace;
        let is_renamed_folder = || {
            holds_all_of(&self.removed, old.deployment) && holds_all_of(&self.added, new.deployment)
        };
        (old.object.name == new.object.name && (is_nearby || runs_the_same))
            || (runs_the_same && (is_nearby || is_same_namespace || is_renamed_folder()))
    }

    /// Whether its deployment loses one object of its kind, and gains one.
    fn is_only_one_of_kind(&self, old: &ModelledObject<'_>) -> bool {
        let is_alike = |other: &&ModelledObject<'_>| {
            other.object.kind() == old.object.kind() && other.deployment.is(old.deployment)
        };
        let count =
            |entries: &[&Entry<'_>]| entries.iter().map(|it| it.latest()).filter(is_alike).count();
        count(&self.removed) == 1 && count(&self.added) == 1
    }
}

fn holds_all_of(entries: &[&Entry<'_>], deployment: &Deployment) -> bool {
    let own = entries.iter().filter(|entry| entry.latest().deployment.id == deployment.id);
    own.count() == deployment.objects.len()
}

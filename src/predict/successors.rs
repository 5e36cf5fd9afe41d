//! Which new object is a removed one under another name, namespace or kind.

use std::collections::{BTreeMap, HashMap};

use super::controllers::ModelledObject;
use super::entry::Entry;
use crate::compare::index::Deployment;
use crate::discover::DeploymentId;
use crate::model::storage::{Model, Origin};

type Scope<'a> = Option<&'a DeploymentId>;

#[derive(Default)]
pub struct Successors<'a> {
    added: Vec<&'a Entry<'a>>,
    /// Positions in `added`.
    by_sign: BTreeMap<(Scope<'a>, Sign<'a>), Vec<usize>>,
    /// How many objects each deployment loses and gains: in all, and of each kind.
    counts: HashMap<(&'a DeploymentId, Option<&'a str>), Counts>,
}

/// A successor shares one of these with the object that it follows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign<'a> {
    Name(&'a str),
    Kind(&'a str),
    Image(&'a str),
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Counts {
    removed: usize,
    added: usize,
}

impl<'a> Successors<'a> {
    pub fn new(entries: &'a [Entry<'a>]) -> Self {
        let mut all = Self::default();
        for entry in entries.iter().filter(|it| it.base().is_none() || it.head().is_none()) {
            let own = entry.latest();
            let (id, kind) = (&own.deployment.id, own.object.kind());
            for key in [(id, None), (id, Some(kind))] {
                let Counts { removed, added } = all.counts.entry(key).or_default();
                *(if entry.base().is_none() { added } else { removed }) += 1;
            }
            if entry.base().is_none() {
                let signs = [Sign::Name(&own.object.name), Sign::Kind(kind)];
                for sign in images(own).map(Sign::Image).chain(signs) {
                    for scope in [Some(id), None] {
                        all.by_sign.entry((scope, sign)).or_default().push(all.added.len());
                    }
                }
                all.added.push(entry);
            }
        }
        all
    }

    /// One of its own deployment goes first, then one of its name, then one of its kind.
    pub fn of(&self, removed: &'a Entry<'a>) -> Option<&'a Entry<'a>> {
        let old = removed.latest();
        [Some(&old.deployment.id), None].into_iter().find_map(|scope| {
            let with = |sign| self.by_sign.get(&(scope, sign));
            let only = with(Sign::Kind(old.object.kind())).filter(|it| it.len() == 1);
            let alike = images(old).flat_map(|image| self.with_image_like(scope, image));
            self.best(old, with(Sign::Name(&old.object.name)).into_iter())
                .or_else(|| self.best(old, alike.chain(only)))
        })
    }

    /// The new workloads with an image of which `image` is the start, or the other way round.
    fn with_image_like(&self, scope: Scope<'a>, image: &'a str) -> Vec<&Vec<usize>> {
        let starts = (0..image.len()).filter_map(|length| image.get(..length));
        let shorter = starts.filter_map(|start| self.by_sign.get(&(scope, Sign::Image(start))));
        let longer = self.by_sign.range((scope, Sign::Image(image))..).take_while(|(key, _)| {
            key.0 == scope && matches!(key.1, Sign::Image(own) if own.starts_with(image))
        });
        shorter.chain(longer.map(|(_, positions)| positions)).collect()
    }

    /// The last of `old`'s kind that may follow it, else the last of any kind.
    fn best<'s>(
        &self,
        old: &ModelledObject<'_>,
        lists: impl Iterator<Item = &'s Vec<usize>>,
    ) -> Option<&'a Entry<'a>> {
        let last_of = |list: &Vec<usize>| {
            let mut fitting = list.iter().rev().filter_map(|position| {
                let new = self.added.get(*position)?.latest();
                let is_same_kind = old.object.kind() == new.object.kind();
                self.may_succeed(old, new).then_some((is_same_kind, *position))
            });
            let last = fitting.next()?;
            let may_be_better = !last.0 && self.gains_any(old.object.kind());
            may_be_better.then(|| fitting.find(|it| it.0)).flatten().or(Some(last))
        };
        self.added.get(lists.filter_map(last_of).max()?.1).copied()
    }

    fn may_succeed(&self, old: &ModelledObject<'_>, new: &ModelledObject<'_>) -> bool {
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
            (Some(_), Some(_)) => {
                images(old).any(|a| images(new).any(|b| a.starts_with(b) || b.starts_with(a)))
            }
            _ => {
                let counts = || self.counts(old.deployment, Some(old.object.kind()));
                is_same_kind && is_nearby && counts() == Counts { removed: 1, added: 1 }
            }
        };
        let is_same_namespace =
            old.object.namespace.is_some() && old.object.namespace == new.object.namespace;
        let is_renamed_folder = || {
            self.counts(old.deployment, None).removed == old.deployment.objects.len()
                && self.counts(new.deployment, None).added == new.deployment.objects.len()
        };
        (old.object.name == new.object.name && (is_nearby || runs_the_same))
            || (runs_the_same && (is_nearby || is_same_namespace || is_renamed_folder()))
    }

    fn gains_any(&self, kind: &str) -> bool {
        self.by_sign.contains_key(&(None, Sign::Kind(kind)))
    }

    fn counts(&self, deployment: &Deployment, kind: Option<&str>) -> Counts {
        self.counts.get(&(&deployment.id, kind)).copied().unwrap_or_default()
    }
}

fn images<'a>(own: &'a ModelledObject<'_>) -> impl Iterator<Item = &'a str> {
    own.model.pods.iter().flat_map(|pods| pods.image_names())
}

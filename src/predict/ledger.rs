//! Follows PVCs by name across objects: who had them, who takes them over, and who still uses them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::adoption::Existing;
use super::controller::{Scene, Subject};
use super::kubernetes::retaining;
use super::outcome::{Effect, Orphaning, Outcome, Prediction};
use super::registry;
use super::removal::Removal;
use super::steps::Step;
use crate::place::Side;
use crate::rules::Rule;
use crate::storage::model::{Origin, Volume};
use crate::storage::names::{Claims, Names};
use crate::storage::pairing::Pair;
use crate::words::counted;

type Entry<'a> = Pair<Subject<'a>>;

pub struct Ledger<'a> {
    entries: &'a [Entry<'a>],
    /// The entries that make or use PVCs of each stem, on either side.
    by_stem: HashMap<String, BTreeSet<usize>>,
    added: Vec<&'a Entry<'a>>,
    removed: Vec<&'a Entry<'a>>,
}

/// PVCs that a finding already speaks of.
struct Reported<'a> {
    by: &'a Entry<'a>,
    names: Names,
}

impl<'a> Ledger<'a> {
    pub fn new(entries: &'a [Entry<'a>]) -> Self {
        let mut by_stem: HashMap<String, BTreeSet<usize>> = HashMap::new();
        for (index, entry) in entries.iter().enumerate() {
            for Subject { model, .. } in entry.sides() {
                let made = model.volumes.iter().map(|volume| volume.names.clone());
                for names in made.chain(model.mounted()) {
                    by_stem.entry(names.stem().to_owned()).or_default().insert(index);
                }
            }
        }
        let added = entries.iter().filter(|it| it.base().is_none()).collect();
        let removed = entries.iter().filter(|it| it.head().is_none()).collect();
        Self { entries, by_stem, added, removed }
    }

    /// The other entries in `entry`'s cluster that may have to do with `names`.
    fn neighbours(&self, entry: &Entry<'_>, names: &Names) -> Vec<(usize, &'a Entry<'a>)> {
        let own = entry.latest().object.identity();
        let indices = self.by_stem.get(names.stem()).into_iter().flatten();
        (indices.filter_map(|index| Some((*index, self.entries.get(*index)?))))
            .filter(|(_, other)| {
                // Another copy of the object itself is an alternative to it, not a neighbour.
                let other_identity = other.latest().object.identity();
                other_identity != own
                    && other_identity.namespace == own.namespace
                    && meet(entry, other)
            })
            .collect()
    }

    pub fn removal(&self, entry: &'a Entry<'a>, base: &'a Subject<'a>) -> Removal<'a> {
        let candidates = self.added.iter().copied().filter(|added| self.may_succeed(entry, added));
        let best = candidates.max_by_key(|added| {
            let (old, new) = (base.object, added.latest().object);
            (share_deployment(entry, added), old.name == new.name, old.kind == new.kind)
        });
        let starts_empty = best.is_some_and(|added| {
            let had = |names: Names| {
                let neighbours = self.neighbours(added, &names).into_iter();
                neighbours.filter_map(|(_, it)| it.base()).any(|it| overlaps(it, &names))
            };
            !added.latest().model.used().any(had)
        });
        Removal { base, successor: best.map(Pair::latest), starts_empty }
    }

    /// Whether `added` is plausibly the removed object under a new name, namespace or kind.
    fn may_succeed(&self, removed: &Entry<'_>, added: &Entry<'_>) -> bool {
        let (old, new) = (removed.latest(), added.latest());
        let is_same_kind = old.object.kind == new.object.kind;
        let is_workload = |it: &Subject<'_>| {
            it.model.pods.is_some()
                || it.model.volumes.iter().any(|it| it.origin == Origin::Generated)
        };
        let are_comparable = is_same_kind || (is_workload(old) && is_workload(new));
        if !are_comparable || !old.deployment.may_share_cluster(new.deployment) {
            return false;
        }
        let is_nearby = share_deployment(removed, added);
        let runs_the_same = match (&old.model.pods, &new.model.pods) {
            (Some(old), Some(new)) => old
                .image_names()
                .any(|a| new.image_names().any(|b| a.starts_with(b) || b.starts_with(a))),
            _ => is_same_kind && is_nearby && self.is_only_one_of_kind(removed, added),
        };
        let is_same_name = old.object.name == new.object.name;
        let is_same_namespace =
            old.object.namespace.is_some() && old.object.namespace == new.object.namespace;
        let is_renamed_folder = || {
            let all_in = |list: &[&Entry<'_>], it: &Subject<'_>| {
                let count =
                    list.iter().filter(|e| e.latest().deployment.name == it.deployment.name);
                count.count() == it.deployment.objects.len()
            };
            all_in(&self.removed, old) && all_in(&self.added, new)
        };
        (is_same_name && (is_nearby || runs_the_same))
            || (runs_the_same && (is_nearby || is_same_namespace || is_renamed_folder()))
    }

    fn is_only_one_of_kind(&self, removed: &Entry<'_>, added: &Entry<'_>) -> bool {
        let kind = &removed.latest().object.kind;
        [(&self.removed, added), (&self.added, removed)].iter().all(|(list, other)| {
            let alike = list.iter().filter(|it| it.latest().object.kind == *kind);
            alike.filter(|it| share_deployment(it, other)).count() == 1
        })
    }

    /// The PVCs that a new object finds under the names it wants.
    pub fn existing(&self, index: usize, outcomes: &[Outcome]) -> Vec<Existing<'a>> {
        let Some(entry) = self.entries.get(index) else { return vec![] };
        let mut found = Vec::new();
        for wanted in &entry.latest().model.volumes {
            for (position, other) in self.neighbours(entry, &wanted.names) {
                let is_deleted = outcomes.get(position).is_some_and(|outcome| {
                    let deleting = outcome.releases.iter().filter(|it| it.deletes());
                    deleting
                        .flat_map(|it| &it.claims)
                        .any(|it| it.names.shared_with(&wanted.names).is_some())
                });
                // Of two new sets that want one name, the later one is told.
                let rival = other.head().filter(|_| position < index);
                let Some(owner) = other.base().or(rival).filter(|_| !is_deleted) else { continue };
                found.extend(owner.model.volumes.iter().filter_map(|volume: &Volume| {
                    let is_generated = |it: &Volume| it.origin == Origin::Generated;
                    let are_rivals =
                        is_generated(volume) && is_generated(wanted) && other.head().is_some();
                    let names = volume.names.shared_with(&wanted.names)?;
                    (are_rivals || other.base().is_some()).then_some(Existing {
                        wanted,
                        volume,
                        owner: owner.object,
                        names,
                        are_rivals,
                    })
                }));
            }
        }
        found
    }

    /// Turns releases into predictions. Each PVC is reported once, at its worst.
    pub fn settle(&self, outcomes: &mut [Outcome]) {
        let mut reported: HashMap<String, Vec<Reported<'_>>> = HashMap::new();
        let mut releases = Vec::new();
        for (index, (entry, outcome)) in self.entries.iter().zip(outcomes.iter_mut()).enumerate() {
            releases.extend(outcome.releases.drain(..).map(|release| (index, entry, release)));
            for deleting in outcome.predictions.iter().filter(|it| it.deletes()) {
                record(&mut reported, entry, deleting);
            }
        }
        releases.sort_by_key(|(_, entry, release)| precedence(entry, release));
        let mut settled: BTreeMap<(usize, Rule, String), Prediction> = BTreeMap::new();
        for (index, entry, mut release) in releases {
            for Claims { names, .. } in release.claims.clone() {
                let earlier = reported.get(names.stem()).into_iter().flatten();
                // Generated names of one object are other PVCs each time.
                let is_same = |by: &Entry<'_>| {
                    covers(by, entry) && !(names.is_generated() && std::ptr::eq(by, entry))
                };
                for known in earlier.filter(|known| is_same(known.by)) {
                    Claims::remove(&mut release.claims, &known.names);
                }
                if !release.deletes() {
                    for used in self.still_used(index, entry, &names, outcomes) {
                        Claims::remove(&mut release.claims, &used);
                    }
                }
            }
            if !release.claims.is_empty() {
                record(&mut reported, entry, &release);
                let key = (index, release.rule, release.headline.clone());
                let merged =
                    settled.remove(&key).into_iter().chain([release]).reduce(Prediction::merge);
                settled.extend(merged.map(|merged| (key, merged)));
            }
        }
        for ((index, ..), release) in settled {
            if let Some((outcome, entry)) = outcomes.get_mut(index).zip(self.entries.get(index)) {
                let release = with_cleanup(release, entry.base().unwrap_or(entry.latest()));
                outcome.predictions.push(told(release));
            }
        }
    }

    fn still_used(
        &self,
        index: usize,
        entry: &'a Entry<'a>,
        names: &Names,
        outcomes: &[Outcome],
    ) -> Vec<Names> {
        let after_sync = |(index, entry): (usize, &'a Entry<'a>)| {
            if outcomes.get(index)?.is_applied() { entry.head() } else { entry.base() }
        };
        let users = self.neighbours(entry, names).into_iter().chain([(index, entry)]);
        let mut used: Vec<Names> =
            users.filter_map(after_sync).flat_map(|it| it.model.used()).collect();
        let own = entry.base().unwrap_or(entry.latest());
        if !used.iter().any(|it| names.without(it).is_none()) {
            used.extend(used_in_other_deployments(own, names));
        }
        used
    }
}

/// A PVC that is mounted by name can be shared with any deployment of the cluster. One that has
/// its own copy of the PVC or of the workload is another environment.
fn used_in_other_deployments(own: &Subject<'_>, names: &Names) -> Vec<Names> {
    let mut used = Vec::new();
    let word = names.stem().rsplit('-').next().unwrap_or_default();
    for deployment in own.surroundings.mentioning(Side::Head, word).iter() {
        let is_twin = deployment.objects.iter().any(|object| {
            object.identity() == own.object.identity()
                || (object.is(crate::object::Kind::CLAIM)
                    && Names::one(&object.name) == *names
                    && own.deployment.objects.iter().any(|it| it.identity() == object.identity()))
        });
        if deployment.is(own.deployment) || is_twin || !deployment.may_share_cluster(own.deployment)
        {
            continue;
        }
        let namespace = own.object.effective_namespace();
        for object in deployment.objects.iter().filter(|it| it.effective_namespace() == namespace) {
            let scene = Scene { object, deployment, side: Side::Head, ..own.scene.clone() };
            used.extend(
                registry::controller_of(&scene).model(&scene).iter().flat_map(|it| it.used()),
            );
        }
    }
    used
}

fn overlaps(subject: &Subject<'_>, names: &Names) -> bool {
    let made = subject.model.volumes.iter().map(|volume| volume.names.clone());
    made.chain(subject.model.mounted()).any(|own| own.shared_with(names).is_some())
}

fn share_deployment(a: &Entry<'_>, b: &Entry<'_>) -> bool {
    a.sides().any(|a| b.sides().any(|b| a.deployment.is(b.deployment)))
}

/// Whether two objects are in one cluster: they are known to be, or one leaves as the other
/// arrives.
fn meet(a: &Entry<'_>, b: &Entry<'_>) -> bool {
    let (own, other) = (a.latest().deployment, b.latest().deployment);
    let is_handover =
        matches!((a, b), (Pair::Added(_), Pair::Removed(_)) | (Pair::Removed(_), Pair::Added(_)));
    share_deployment(a, b)
        || (own.may_share_cluster(other)
            && (is_handover || (own.cluster.is_some() && other.cluster.is_some())))
}

/// Whether what is reported for `reporter` concerns the PVCs of `entry`.
fn covers(reporter: &Entry<'_>, entry: &Entry<'_>) -> bool {
    let (by, object) = (reporter.latest().object, entry.latest().object);
    let in_namespace = |name: &str| name == object.effective_namespace();
    if by.is_namespaced() {
        in_namespace(by.effective_namespace()) && meet(reporter, entry)
    } else {
        object.is_namespaced()
            && in_namespace(&by.name)
            && reporter.latest().deployment.may_share_cluster(entry.latest().deployment)
    }
}

fn record<'a>(all: &mut HashMap<String, Vec<Reported<'a>>>, by: &'a Entry<'a>, told: &Prediction) {
    for Claims { names, .. } in &told.claims {
        let reported = Reported { by, names: names.clone() };
        all.entry(names.stem().to_owned()).or_default().push(reported);
    }
}

/// A Namespace goes first, as it takes everything with it; an owner goes before a mere user.
fn precedence(entry: &Entry<'_>, release: &Prediction) -> (bool, bool, bool, bool) {
    let subject = entry.base().unwrap_or(entry.latest());
    (
        subject.object.is_namespaced(),
        !release.deletes(),
        !release.effects.contains(&Effect::Orphaned(Orphaning::Replaced)),
        subject.model.volumes.is_empty(),
    )
}

/// Only now is it known which PVCs nothing uses. Where a replacement starts empty, they hold the
/// only copy of the data, and no delete is offered.
fn with_cleanup(release: Prediction, owner: &Subject<'_>) -> Prediction {
    let is_leftover =
        matches!(release.effects[..], [Effect::Orphaned(Orphaning::Chosen | Orphaning::Undecided)]);
    // A PVC that is mounted by name may have a manifest, or users that git does not show.
    let is_generated = |it: &Claims| {
        owner
            .model
            .volumes
            .iter()
            .any(|own| own.origin == Origin::Generated && own.names.stem() == it.names.stem())
    };
    let cleanup = retaining::cleanup(owner.object, &release.claims)
        .filter(|_| is_leftover && release.claims.iter().all(is_generated));
    match cleanup {
        Some(step) => release.steps([Step::sync().restarting(), step]),
        None => release,
    }
}

/// A release as a prediction: the consequence, then the reason.
pub fn told(release: Prediction) -> Prediction {
    let fate = if release.deletes() { "will be deleted" } else { "will be left behind unused" };
    let headline = format!("{} {fate}: {}", amount(&release.claims), release.headline);
    Prediction { headline, ..release }
}

/// `3 PVCs (30Gi)`.
pub fn amount(claims: &[Claims]) -> String {
    let size = Claims::total_size(claims).map(|size| format!(" ({size})"));
    format!("{}{}", counted(Claims::count(claims), "PVC"), size.unwrap_or_default())
}

//! PVC names that base has and head has not: the operator purges them after the reconcile.

use std::collections::BTreeMap;

use super::installation::{Installation, Template};
use crate::common::yaml::{Difference, Edit, FieldPath, diff};
use crate::model::outcome::{Deletion, Effect, Orphaning, ReleasedPvcs};
use crate::model::storage::{PvcGroup, PvcSpec, RetentionPolicy};
use crate::predict::controllers::deletion::effect_of;
use crate::predict::controllers::retaining::cleanup_by_hand;

pub const MISPLACED: &str =
    "`reclaimPolicy` has no effect inside the claim's `spec`: it belongs beside `name`.";

/// The keys that decide which PVCs there are, and the lists that hold them.
const NAMING_KEYS: [&str; 23] = [
    "configuration",
    "clusters",
    "layout",
    "shards",
    "replicas",
    "shardsCount",
    "replicasCount",
    "name",
    "defaults",
    "templates",
    "dataVolumeClaimTemplate",
    "logVolumeClaimTemplate",
    "volumeClaimTemplate",
    "podTemplate",
    "hostTemplate",
    "volumeClaimTemplates",
    "podTemplates",
    "hostTemplates",
    "generateName",
    "spec",
    "containers",
    "volumeMounts",
    "volumes",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Departure {
    /// The host stays, and gets another template in this one's place.
    Swapped,
    Displaced,
    Unmounted,
    /// Hosts with other names take the place of this one.
    Renamed,
    ShardRemoved,
    ReplicaRemoved,
}

pub fn has_misplaced_policy(claim: &PvcSpec) -> bool {
    claim.decoded.written.text_at("spec.reclaimPolicy") == Some("Retain")
}

/// The edits that change which PVCs there are, or the order of their mounts.
pub fn naming_edits(old: &Installation<'_>, new: &Installation<'_>) -> Vec<Edit> {
    let differences = Difference::between("spec", &old.spec, &new.spec);
    if let Some(used) = differences.iter().find(|it| it.path.is_under("useTemplates")) {
        return vec![used.edit.clone()];
    }
    let is_naming = |path: &FieldPath| {
        path.keys().all(|key| NAMING_KEYS.contains(&key) || key == "mountPath")
            && !path.is_under("templates.volumeClaimTemplates.*.spec")
    };
    diff::edits(differences.into_iter().filter(|it| is_naming(&it.path)))
}

pub fn released_pvcs(old: &Installation<'_>, new: &Installation<'_>) -> Vec<ReleasedPvcs> {
    let new_hosts = new.hosts.iter().filter(|(pod, _)| !old.hosts.contains_key(*pod));
    let arriving: Vec<_> = new_hosts.map(|(_, host)| &host.shard).collect();
    let has_shard = |installation: &Installation<'_>, shard: &(String, String)| {
        installation.hosts.values().any(|host| host.shard == *shard)
    };
    let has_new_shard = arriving.iter().any(|shard| !has_shard(old, shard));
    let mut groups: BTreeMap<(Departure, &str), (&Template, Vec<PvcGroup>)> = BTreeMap::new();
    for (pod, template) in old.pvcs().filter(|(pod, it)| !new.has_pvc(pod, &it.claim.name)) {
        let Some(shard) = old.hosts.get(pod).map(|host| &host.shard) else { continue };
        let departure = match new.hosts.get(pod) {
            Some(host) if host.displaced.contains(&template.claim.name) => Departure::Displaced,
            Some(host) if host.templates.iter().any(|name| !old.has_pvc(pod, name)) => {
                Departure::Swapped
            }
            Some(_) => Departure::Unmounted,
            None if arriving.contains(&shard) => Departure::Renamed,
            None if has_shard(new, shard) => Departure::ReplicaRemoved,
            None if has_new_shard => Departure::Renamed,
            None => Departure::ShardRemoved,
        };
        let (_, pvcs) =
            groups.entry((departure, &template.claim.name)).or_insert((template, vec![]));
        pvcs.push(template.pvcs(pod));
    }
    let causes = if groups.is_empty() { vec![] } else { naming_edits(old, new) };
    let released = groups.into_iter().map(|((departure, _), (template, pvcs))| {
        release(departure, template, new).causes(causes.clone()).pvcs(pvcs)
    });
    released.collect()
}

/// The label that base put on the PVC decides, unless head's cleanup keeps everything.
fn release(departure: Departure, template: &Template, new: &Installation<'_>) -> ReleasedPvcs {
    let (object, name) = (new.context.object, &template.claim.name);
    let clause = match departure {
        Departure::Swapped => {
            format!("the hosts of {object} get new, empty volumes in place of `{name}`")
        }
        Departure::Displaced => {
            format!("a pod volume takes the place of `{name}` in the hosts of {object}")
        }
        Departure::Unmounted => format!("the hosts of {object} no longer mount `{name}`"),
        Departure::Renamed => {
            format!("hosts of {object} get new names, and start on empty volumes")
        }
        Departure::ShardRemoved => format!("{object} loses a whole shard"),
        Departure::ReplicaRemoved => format!("{object} loses a replica"),
    };
    let is_scale_down = matches!(departure, Departure::ShardRemoved | Departure::ReplicaRemoved);
    let because = if is_scale_down { ReleasedPvcs::scaled_down } else { ReleasedPvcs::because };
    let is_cleanup_off = new.is_cleanup_off();
    if is_cleanup_off
        || departure == Departure::Displaced
        || template.retention.policy == RetentionPolicy::Kept
    {
        let effect = match departure {
            Departure::Swapped | Departure::Displaced | Departure::Renamed => {
                Effect::Orphaned(Orphaning::Replaced)
            }
            _ if is_cleanup_off => Effect::Orphaned(Orphaning::Chosen),
            _ => effect_of(&template.retention, false),
        };
        return because(effect, clause).help("Restoring the name mounts the PVCs again.").help(
            cleanup_by_hand("Then delete them by hand, and drop their replicas from Keeper."),
        );
    }

    let next = new.templates.get(name);
    let note = if next.is_some_and(|it| it.retention.policy == RetentionPolicy::Kept) {
        Some("Retain in this same change comes too late: the label on the PVC decides.")
    } else if [Some(template), next].into_iter().flatten().any(|it| has_misplaced_policy(&it.claim))
    {
        Some(MISPLACED)
    } else {
        None
    };
    let is_meant = departure == Departure::ReplicaRemoved && note.is_none();
    let first = match departure {
        Departure::ShardRemoved => {
            Some("No other replica has this data: move it to the other shards first.")
        }
        Departure::Swapped | Departure::Renamed => {
            Some("If the new name is only cosmetic, undo it.")
        }
        _ => None,
    };
    let keep = "To keep the PVCs, sync `reclaimPolicy: Retain` in an earlier commit, and check \
                their label.";
    because(Effect::Deleted(if is_meant { Deletion::Expected } else { Deletion::Loss }), clause)
        .help([note, first, Some(keep)].into_iter().flatten().collect::<Vec<_>>().join(" "))
}

//! What lives in some namespaces, and whether the controllers still have work there.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::api::{Api, wait_until};
use crate::node::{VOLUMES, is_reclaimable};
use crate::support::text;

#[derive(Clone, PartialEq)]
pub struct World {
    pub workloads: Vec<Value>,
    pub pods: Vec<Value>,
    /// By namespace and name.
    pub claims: BTreeMap<String, Value>,
    pub volumes: Vec<Value>,
    pub dying_namespaces: Vec<String>,
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn key(object: &Value) -> String {
    format!("{}/{}", object["metadata"]["namespace"].as_str().unwrap_or_default(), name(object))
}

pub fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The `storage` of a resource list, in thousandths of a byte, from the server's own spelling.
pub fn size(resources: &Value) -> i128 {
    let written = text(&resources["storage"]);
    let (number, unit) = written.split_at(
        written.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(written.len()),
    );
    let power = || "KMGTPE".find(&unit[..1].to_uppercase()).unwrap() as u32 + 1;
    let scale: i128 = match (unit, unit.strip_prefix('e')) {
        ("m", _) => 1,
        ("", _) => 1000,
        (_, Some(exponent)) => 1000 * 10_i128.pow(exponent.parse().unwrap()),
        _ => 1000 * if unit.ends_with('i') { 1024_i128 } else { 1000 }.pow(power()),
    };
    let places = number.split_once('.').map_or(0, |it| it.1.len() as u32);
    number.replace('.', "").parse::<i128>().unwrap() * scale / 10_i128.pow(places)
}

/// The keys of the PVCs that a pod uses.
pub fn claims_of(pod: &Value) -> Vec<String> {
    let claim = |volume: &Value| match volume["persistentVolumeClaim"]["claimName"].as_str() {
        Some(claim) => Some(format!("{}/{claim}", text(&pod["metadata"]["namespace"]))),
        None => volume["ephemeral"]
            .is_object()
            .then(|| format!("{}-{}", key(pod), text(&volume["name"]))),
    };
    items(&pod["spec"]["volumes"]).iter().filter_map(claim).collect()
}

/// The keys of the PVCs that a StatefulSet's templates stand for, each with its template.
pub fn templated_claims(set: &Value) -> Vec<(String, &Value)> {
    let (spec, namespace) = (&set["spec"], text(&set["metadata"]["namespace"]));
    let start = spec["ordinals"]["start"].as_u64().unwrap_or(0);
    let ordinals = start..start + spec["replicas"].as_u64().unwrap();
    let templates = items(&spec["volumeClaimTemplates"]).iter();
    templates
        .flat_map(|template| {
            ordinals.clone().map(move |n| {
                (format!("{namespace}/{}-{}-{n}", name(template), name(set)), template)
            })
        })
        .collect()
}

impl World {
    /// Owners are read before what they own, so that work which is under way is never missed.
    pub fn read(api: &Api, namespaces: &BTreeSet<String>) -> Self {
        let all = |group: &str, kind: &str| -> Vec<Value> {
            let only = if namespaces.len() == 1 { namespaces.first() } else { None };
            let scope = only.map(|it| format!("namespaces/{it}/")).unwrap_or_default();
            let mut objects = api.list(&format!("{group}/v1/{scope}{}s", kind.to_lowercase()));
            objects.retain(|it| namespaces.contains(text(&it["metadata"]["namespace"])));
            objects.iter_mut().for_each(|it| it["kind"] = kind.into());
            objects
        };
        let all_namespaces = api.list("/api/v1/namespaces");
        let dying =
            all_namespaces.iter().filter(|it| is_terminating(it)).map(|it| name(it).to_owned());
        let is_ours = |volume: &Value| {
            volume["spec"]["claimRef"]["namespace"]
                .as_str()
                .is_some_and(|it| namespaces.contains(it))
        };
        Self {
            dying_namespaces: dying.filter(|it| namespaces.contains(it)).collect(),
            workloads: ["Deployment", "StatefulSet", "ReplicaSet"]
                .iter()
                .flat_map(|it| all("/apis/apps", it))
                .collect(),
            pods: all("/api", "Pod"),
            claims: all("/api", "PersistentVolumeClaim")
                .into_iter()
                .map(|it| (key(&it), it))
                .collect(),
            volumes: api.list(VOLUMES).into_iter().filter(is_ours).collect(),
        }
    }

    /// Waits until the controllers have nothing left to do.
    #[track_caller]
    pub fn settled(api: &Api, namespaces: &BTreeSet<String>) -> Self {
        wait_until(|| {
            let world = Self::read(api, namespaces);
            world.unfinished().map_or(Ok(world), Err)
        })
    }

    pub fn used_claims(&self) -> BTreeSet<String> {
        self.pods.iter().flat_map(claims_of).collect()
    }

    pub fn unfinished(&self) -> Option<String> {
        let objects = || self.workloads.iter().chain(&self.pods).chain(self.claims.values());
        let live: BTreeSet<&str> = objects().map(uid).collect();
        let used = self.used_claims();
        let work = |object: &Value| {
            let (status, owners) =
                (&object["status"], items(&object["metadata"]["ownerReferences"]));
            Some(match text(&object["kind"]) {
                // Protection keeps it for as long as its pod lasts.
                "PersistentVolumeClaim"
                    if is_terminating(object) && used.contains(&key(object)) =>
                {
                    return None;
                }
                _ if is_terminating(object) => "is terminating",
                _ if owners.iter().any(|it| !live.contains(text(&it["uid"]))) => {
                    "awaits garbage collection"
                }
                "Pod" if status["phase"] != "Running" => "is not running",
                "PersistentVolumeClaim" if status["phase"] != "Bound" => "is not bound",
                "PersistentVolumeClaim"
                    if size(&object["spec"]["resources"]["requests"])
                        > size(&status["capacity"]) =>
                {
                    "is growing"
                }
                "StatefulSet" | "Deployment" if !has_rolled_out(object) => "has not rolled out",
                "StatefulSet" if !self.has_applied_its_policy(object) => "has not marked its PVCs",
                _ => return None,
            })
        };
        let is_in_flux = |volume: &&Value| {
            let is_released = volume["status"]["phase"] == "Bound"
                && !live.contains(volume["spec"]["claimRef"]["uid"].as_str().unwrap_or_default());
            is_released || is_reclaimable(volume)
        };
        (self.dying_namespaces.first().map(|it| format!("namespace {it} is terminating")))
            .or_else(|| {
                objects().find_map(|it| Some(format!("{} {} {}", it["kind"], key(it), work(it)?)))
            })
            .or_else(|| {
                self.volumes
                    .iter()
                    .find(is_in_flux)
                    .map(|it| format!("{} is being released", name(it)))
            })
    }

    fn has_applied_its_policy(&self, set: &Value) -> bool {
        let owns = set["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete";
        let claims = templated_claims(set).into_iter().filter_map(|it| self.claims.get(&it.0));
        claims.into_iter().all(|claim| {
            items(&claim["metadata"]["ownerReferences"]).iter().any(|it| it["uid"] == uid(set))
                == owns
        })
    }
}

fn has_rolled_out(workload: &Value) -> bool {
    let (spec, status) = (&workload["spec"], &workload["status"]);
    let strategy = &spec["updateStrategy"];
    let count = |it: &Value| it.as_u64().unwrap_or(0);
    // The pods above a partition are replaced too, and one of them may be gone for a moment.
    let replaced =
        count(&spec["replicas"]).saturating_sub(count(&strategy["rollingUpdate"]["partition"]));
    status["observedGeneration"] == workload["metadata"]["generation"]
        && ["replicas", "readyReplicas"].iter().all(|it| count(&status[it]) == spec["replicas"])
        && (strategy["type"] == "OnDelete" || count(&status["updatedReplicas"]) >= replaced)
}

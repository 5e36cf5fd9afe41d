//! One test's share of the cluster, and syncing to it the way a GitOps tool does.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};

use serde_json::{Value, json};

use crate::api::wait_until;
use crate::node::VOLUMES;
use crate::plane::Plane;
use crate::support::text;
use crate::world::{World, items, key, name};

const CLUSTER_SCOPED: [(&str, &str); 3] = [
    ("PersistentVolume", VOLUMES),
    ("StorageClass", "/apis/storage.k8s.io/v1/storageclasses"),
    ("VolumeAttributesClass", "/apis/storage.k8s.io/v1/volumeattributesclasses"),
];
const NAMESPACES: &str = "/api/v1/namespaces";
const EVERYTHING: &str = "*";

/// The cluster-wide names that tests hold.
#[derive(Default)]
pub struct Reservations {
    held: Mutex<BTreeSet<String>>,
    freed: Condvar,
    count: AtomicUsize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Apply {
    ClientSide,
    ServerSide,
}

impl Apply {
    pub fn arguments<'a>(self, output: &'a str, source: &'a str) -> Vec<&'a str> {
        let flags: &[&str] =
            if self == Self::ServerSide { &["--server-side", "--force-conflicts"] } else { &[] };
        // kubectl checks a List itself, against a schema that is stricter than the server.
        let validation = if source == "-" { "--validate=false" } else { "--validate=strict" };
        [&["apply", "-R", validation, "-o", output, "-f", source], flags].concat()
    }
}

pub struct Tenant<'a> {
    pub plane: &'a Plane,
    /// For objects that name none.
    pub namespace: String,
    namespaces: BTreeSet<String>,
    held: BTreeSet<String>,
}

/// The objects of a tree, as kubectl reads them.
pub fn objects(plane: &Plane, tree: &Path) -> Vec<Value> {
    let args = [
        "create",
        "--dry-run=client",
        "--validate=false",
        "-o",
        "json",
        "-R",
        "-f",
        tree.to_str().unwrap(),
    ];
    let mut all = printed(&plane.kubectl("unset", &args, "").stdout);
    for object in all.iter_mut().filter(|it| it["metadata"]["namespace"] == "unset") {
        object["metadata"].as_object_mut().unwrap().remove("namespace");
    }
    all
}

fn printed(json: &str) -> Vec<Value> {
    let values = serde_json::Deserializer::from_str(json).into_iter::<Value>().map(Result::unwrap);
    values
        .flat_map(|it| if it["kind"] == "List" { items(&it["items"]).to_vec() } else { vec![it] })
        .collect()
}

impl<'a> Tenant<'a> {
    /// Waits until no other test uses a cluster-wide name of `objects`.
    pub fn new(plane: &'a Plane, objects: &[Value]) -> Self {
        let namespace_of = |object: &Value| {
            if object["kind"] == "Namespace" {
                Some(name(object).to_owned())
            } else {
                object["metadata"]["namespace"].as_str().map(str::to_owned)
            }
        };
        let mut namespaces: BTreeSet<String> = objects.iter().filter_map(namespace_of).collect();
        let fresh = || format!("test-{}", plane.names.count.fetch_add(1, Ordering::SeqCst));
        let namespace = namespaces.get("default").cloned().unwrap_or_else(fresh);
        namespaces.insert(namespace.clone());
        let path = |object: &Value| {
            Some(format!(
                "{}/{}",
                CLUSTER_SCOPED.iter().find(|known| object["kind"] == known.0)?.1,
                name(object)
            ))
        };
        let mut held: BTreeSet<String> =
            objects.iter().filter_map(path).chain(namespaces.iter().cloned()).collect();
        // Any test's PVCs would pick up a default class or a free volume.
        let is_greedy = |object: &Value| {
            object["kind"] == "PersistentVolume" || object.to_string().contains("is-default-class")
        };
        held.extend(objects.iter().any(is_greedy).then(|| EVERYTHING.to_owned()));
        let is_taken = |taken: &mut BTreeSet<String>| {
            !taken.is_disjoint(&held)
                || taken.contains(EVERYTHING)
                || (held.contains(EVERYTHING) && !taken.is_empty())
        };
        plane
            .names
            .freed
            .wait_while(plane.names.held.lock().unwrap(), is_taken)
            .unwrap()
            .extend(held.clone());
        for name in &namespaces {
            plane.send("POST", NAMESPACES, &json!({ "metadata": { "name": name } }));
        }
        Self { plane, namespace, namespaces, held }
    }

    #[track_caller]
    pub fn settled(&self) -> World {
        World::settled(self.plane, &self.namespaces)
    }

    /// The objects as they were applied, or kubectl's complaint if any was refused.
    pub fn apply(&self, how: Apply, source: &str, input: &str) -> (Vec<Value>, Option<String>) {
        let run = self.plane.kubectl(&self.namespace, &how.arguments("json", source), input);
        (printed(&run.stdout), (run.status != 0).then_some(run.stderr))
    }

    #[track_caller]
    pub fn install(&self, how: Apply, objects: &[Value]) -> Vec<Value> {
        if objects.is_empty() {
            return vec![];
        }
        self.await_classes(objects);
        let (applied, refusal) = self.apply(how, "-", &list(objects));
        assert_eq!(refusal, None);
        applied
    }

    /// Admission reads StorageClasses from a cache. A deployer applies them first and tries again;
    /// here they are applied first, and a probe shows when the cache has them.
    pub fn await_classes(&self, objects: &[Value]) {
        for class in objects
            .iter()
            .filter(|it| it["kind"] == "StorageClass" && it["allowVolumeExpansion"] == true)
        {
            let path = format!("{}/{}", CLUSTER_SCOPED[1].1, name(class));
            let is_switched_on = |live: Value| {
                live["allowVolumeExpansion"] != true && live["parameters"] == class["parameters"]
            };
            if self.plane.get(&path).is_some_and(is_switched_on) {
                self.plane.send("PATCH", &path, &json!({ "allowVolumeExpansion": true }));
                self.await_expansion(name(class));
            }
        }
    }

    fn await_expansion(&self, class: &str) {
        let larger = json!({ "spec": { "resources": { "requests": { "storage": "1Ei" } } } });
        for claim in
            self.settled().claims.values().filter(|it| it["spec"]["storageClassName"] == class)
        {
            let path = format!(
                "{NAMESPACES}/{}/persistentvolumeclaims/{}?dryRun=All",
                text(&claim["metadata"]["namespace"]),
                name(claim)
            );
            wait_until(|| match self.plane.send("PATCH", &path, &larger) {
                (200, _) => Ok(()),
                (_, reply) => Err(reply.to_string()),
            });
        }
    }

    pub fn prune(&self, installed: &[Value], wanted: &[Value]) {
        let is_gone = |old: &&Value| {
            wanted.iter().all(|it| (&it["kind"], key(it)) != (&old["kind"], key(old)))
        };
        let gone: Vec<Value> = installed.iter().filter(is_gone).cloned().collect();
        if !gone.is_empty() {
            let run = self.plane.kubectl(
                &self.namespace,
                &["delete", "--wait=false", "--ignore-not-found", "-f", "-"],
                &list(&gone),
            );
            assert_eq!(run.status, 0, "{}", run.stderr);
        }
    }

    fn clear(&self) {
        let delete =
            |path: &str| self.plane.send("DELETE", path, &json!({ "gracePeriodSeconds": 0 }));
        wait_until(|| {
            for namespace in &self.namespaces {
                for (group, plural) in [
                    ("/apis/apps", "deployments"),
                    ("/apis/apps", "replicasets"),
                    ("/apis/apps", "statefulsets"),
                    ("/api", "pods"),
                    ("/api", "persistentvolumeclaims"),
                    ("/api", "configmaps"),
                ] {
                    delete(&format!("{group}/v1/namespaces/{namespace}/{plural}"));
                }
            }
            let left = World::read(self.plane, &self.namespaces);
            left.volumes.iter().for_each(|it| drop(delete(&format!("{VOLUMES}/{}", name(it)))));
            let count =
                left.workloads.len() + left.pods.len() + left.claims.len() + left.volumes.len();
            if count == 0 { Ok(()) } else { Err(format!("{count} objects to go")) }
        });
        for path in self.held.iter().filter(|it| it.starts_with('/')) {
            // The controller that would release an attributes class is not running.
            self.plane.send("PATCH", path, &json!({ "metadata": { "finalizers": null } }));
            delete(path);
        }
    }
}

impl Drop for Tenant<'_> {
    fn drop(&mut self) {
        let cleared = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.clear()));
        self.plane.names.held.lock().unwrap().retain(|it| !self.held.contains(it));
        self.plane.names.freed.notify_all();
        assert!(cleared.is_ok() || std::thread::panicking(), "the tenant was not cleared");
    }
}

pub fn list(objects: &[Value]) -> String {
    json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string()
}

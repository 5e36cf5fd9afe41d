//! Empties a control plane between tests. That goes straight to etcd, past every finalizer.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::api::wait_until;
use crate::plane::Plane;
use crate::support::text;
use crate::world::items;

/// The keys that etcd held at some time, in base64.
#[derive(Default)]
pub struct Contents(BTreeSet<String>);

impl Contents {
    pub fn of(plane: &Plane) -> Self {
        let [key, end] = ["/registry/", "/registry0"].map(|it| BASE64_STANDARD.encode(it));
        let reply =
            etcd(plane, "range", &json!({ "key": key, "range_end": end, "keys_only": true }));
        Self(items(&reply["kvs"]).iter().map(|it| text(&it["key"]).to_owned()).collect())
    }

    /// Deletes all that has been made since.
    pub fn restore(&self, plane: &Plane) {
        wait_until(|| {
            let is_made = |key: &String| {
                let key = String::from_utf8(BASE64_STANDARD.decode(key).unwrap()).unwrap();
                !["leases/", "/kube-system/", "/kube-public/"].iter().any(|it| key.contains(it))
            };
            let made: Vec<String> =
                (&Self::of(plane).0 - &self.0).into_iter().filter(is_made).collect();
            // etcd takes no more in one transaction.
            for keys in made.chunks(128) {
                let delete = |key| json!({ "request_delete_range": { "key": key } });
                etcd(
                    plane,
                    "txn",
                    &json!({ "success": keys.iter().map(delete).collect::<Value>() }),
                );
            }
            if made.is_empty() { Ok(()) } else { Err(format!("{} objects to go", made.len())) }
        });
    }
}

fn etcd(plane: &Plane, call: &str, request: &Value) -> Value {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let reply = agent.post(format!("{}/v3/kv/{call}", plane.store)).send(request.to_string());
    serde_json::from_str(&reply.unwrap().body_mut().read_to_string().unwrap()).unwrap()
}

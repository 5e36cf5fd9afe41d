//! Names the difference between two settled worlds as reports do.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::text;
use crate::world::{World, is_terminating, items, key, name, size, templated_claims, uid};

/// Each effect, with the names of the PVCs that it was seen on.
pub type Effects = BTreeMap<String, BTreeSet<String>>;

pub fn between(before: &World, after: &World) -> Effects {
    let mut seen = Effects::new();
    let mut add = |effect: &str, claim: Option<&Value>| {
        seen.entry(effect.to_owned()).or_default().extend(claim.map(|it| name(it).to_owned()))
    };
    let (was_used, is_used) = (before.used_claims(), after.used_claims());
    let survivor = |key: &str| {
        after.claims.get(key).filter(|claim| {
            before.claims.get(key).is_some_and(|old| uid(old) == uid(claim))
                && !is_terminating(claim)
        })
    };
    for (key, old) in &before.claims {
        let is_ephemeral =
            items(&old["metadata"]["ownerReferences"]).iter().any(|it| it["kind"] == "Pod");
        match survivor(key) {
            None if is_ephemeral => add("recreated", None),
            None => add("deleted", Some(old)),
            Some(_) if was_used.contains(key) && !is_used.contains(key) => {
                add("orphaned", Some(old))
            }
            Some(new)
                if ["size", "volumeAttributesClassName"]
                    .iter()
                    .any(|it| fields(old)[it] != fields(new)[it]) =>
            {
                add("resized", Some(old))
            }
            Some(_) => {}
        }
    }
    for set in after.workloads.iter().filter(|it| it["kind"] != "ReplicaSet") {
        let old = before.workloads.iter().find(|it| key(it) == key(set));
        if old.is_some_and(|it| uid(it) != uid(set)) {
            add("recreated", None);
        }
        let old = old.unwrap_or(&Value::Null);
        for (claim, template) in templated_claims(set) {
            let named = |list: &Value, at: &str| {
                items(list)
                    .iter()
                    .find(|item| item.pointer(at).is_some_and(|it| text(it) == name(template)))
                    .cloned()
            };
            let [earlier, shadowed] =
                [old, set].map(|it| named(&it["spec"]["template"]["spec"]["volumes"], "/name"));
            let had = named(&old["spec"]["volumeClaimTemplates"], "/metadata/name")
                .map_or(Value::Null, |it| fields(&it));
            let wanted = fields(template);
            let is_missed = |claim: &&Value| {
                wanted
                    .as_object()
                    .unwrap()
                    .iter()
                    .any(|(field, it)| had[field] != *it && fields(claim)[field] != *it)
            };
            if survivor(&claim).filter(is_missed).is_some()
                || (shadowed.is_some() && shadowed != earlier)
            {
                add("ignored", None);
            }
        }
    }
    seen
}

/// The comparable parts of a PVC or a template.
fn fields(claim: &Value) -> Value {
    let mut fields = claim["spec"].clone();
    fields["resources"] = Value::Null;
    fields["size"] = json!(size(&claim["spec"]["resources"]["requests"]).to_string());
    for group in ["labels", "annotations"] {
        for (key, value) in claim["metadata"][group].as_object().into_iter().flatten() {
            fields[format!("{group}/{key}")] = value.clone();
        }
    }
    fields
}

/// The PVCs that a report gives for one effect.
pub fn reported(findings: &[Value], effect: &str) -> BTreeSet<String> {
    let with_it = findings.iter().filter(|it| items(&it["effects"]).contains(&effect.into()));
    with_it.flat_map(|it| items(&it["claims"])).map(|it| text(it).to_owned()).collect()
}

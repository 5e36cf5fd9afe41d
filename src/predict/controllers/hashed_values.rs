//! Stored fingerprints need this: of a finding about an unfetched chart, they hash only the edits
//! of these well-known keys, wherever there are any. Whether there is a finding is decided elsewhere.

use std::collections::BTreeSet;

use crate::common::yaml::{Edit, FieldPath, Node, Segment, Value};
use crate::model::k8s::schema;

/// Keys that are about a PVC wherever they stand.
const CLAIM_KEYS: [&str; 6] = [
    "storageclass",
    "storageclassname",
    "accessmode",
    "accessmodes",
    "existingclaim",
    "storagesize",
];
/// Keys that are about one beneath a section whose name holds one of `SECTIONS`.
const SECTION_KEYS: [&str; 4] = ["size", "storage", "enabled", "class"];
const SECTIONS: [&str; 5] = ["persistence", "persistentvolume", "volumeclaim", "pvc", "storage"];
/// Under `persistence`, common charts also mount things that are no PVC.
const OTHER_VOLUMES: [&str; 8] =
    ["emptydir", "configmap", "secret", "nfs", "hostpath", "custom", "image", "ephemeral"];

pub fn edits(old: &Node, new: &Node) -> Vec<Edit> {
    let (before, after) = (storage_values(old), storage_values(new));
    let fields: BTreeSet<&FieldPath> =
        before.iter().chain(&after).map(|(field, _)| field).collect();
    let edit = |field: &FieldPath| {
        let [old, new] =
            [&before, &after].map(|all| all.iter().find(|it| it.0 == *field).map(|it| it.1));
        let amount = |node: Option<&Node>| schema::quantity(node?).ok().flatten();
        let is_same = old == new || (amount(old).is_some() && amount(old) == amount(new));
        let is_off = [old, new].iter().all(|value| value.is_none_or(|it| it.text() == Some("")));
        (!is_same && !is_off).then(|| Edit::new(field, old, new))
    };
    fields.into_iter().filter_map(edit).collect()
}

pub fn removals(values: &Node) -> Vec<Edit> {
    let is_own = |(field, node): &(FieldPath, &Node)| {
        field.last_key().is_none_or(|key| !key.eq_ignore_ascii_case("existingclaim"))
            && node.value != Value::Bool(false)
            && node.text() != Some("")
    };
    let own = storage_values(values).into_iter().filter(is_own);
    own.map(|(field, node)| Edit::new(&field, Some(node), None)).collect()
}

fn storage_values(values: &Node) -> Vec<(FieldPath, &Node)> {
    let mut found = Vec::new();
    collect(values, &mut FieldPath::default(), &mut found);
    found.into_iter().map(|(path, node)| (path.by_name(values), node)).collect()
}

fn collect<'a>(node: &'a Node, path: &mut FieldPath, found: &mut Vec<(FieldPath, &'a Node)>) {
    if node.text_at("type").is_some_and(|it| OTHER_VOLUMES.contains(&&*it.to_lowercase())) {
        return;
    }
    let keys: Vec<String> = path.keys().map(str::to_lowercase).collect();
    // A CI runner's work volume is made afresh for each job.
    if keys.last().is_some_and(|it| it.ends_with("workvolumeclaim")) {
        return;
    }
    let is_leaf = !node.is_map() && !node.items().iter().any(Node::is_map);
    if let Some((key, sections)) = keys.split_last()
        && is_leaf
        && node.value != Value::Null
    {
        let is_section = |name: &String| SECTIONS.iter().any(|it| name.contains(it));
        let is_about_claims = match &**key {
            // `storage.enabled` and the like switch many other things.
            "enabled" => sections.last().is_some_and(|section| {
                is_section(section)
                    && !section.contains("storage")
                    && !section.contains("retention")
            }),
            "class" => sections.last().is_some_and(is_section),
            key => {
                CLAIM_KEYS.contains(&key)
                    || (SECTION_KEYS.contains(&key)
                        && sections.iter().any(is_section)
                        && schema::quantity(node).is_ok())
            }
        };
        found.extend(is_about_claims.then(|| (path.clone(), node)));
        return;
    }
    let entries = node.entries().iter().map(|it| (Segment::Key(it.key.clone()), &it.node));
    for (step, child) in entries
        .chain(node.items().iter().enumerate().map(|(index, it)| (Segment::Index(index), it)))
    {
        path.0.push(step);
        collect(child, path, found);
        path.0.pop();
    }
}

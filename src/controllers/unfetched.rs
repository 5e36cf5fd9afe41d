//! A chart that was not fetched. Its values say that storage changes, but not how: the same key
//! feeds a claim template in one chart and a PVC in another.

use super::context::{ModelledObject, ObjectContext};
use super::controller::Controller;
use super::removal::Removal;
use crate::common::Problem;
use crate::deployers::Lifecycle;
use crate::k8s::{Kind, Object, schema};
use crate::outcome::{Cause, Effect, Outcome, Prediction};
use crate::rules::Rule;
use crate::signs::{StorageFields, is_major_step};
use crate::storage::Model;
use crate::yaml::{Edit, FieldPath, Node, Segment, Value};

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

pub struct UnfetchedReleases;

impl Controller for UnfetchedReleases {
    fn kinds(&self) -> Vec<Kind> {
        vec![]
    }

    fn model(&self, _: &ObjectContext<'_>) -> Result<Model, Problem> {
        Ok(Model::default())
    }

    fn update(
        &self,
        base: &ModelledObject<'_>,
        head: &ModelledObject<'_>,
    ) -> Result<Outcome, Problem> {
        let (Some(old), Some(new)) =
            (base.object.unfetched_values(), head.object.unfetched_values())
        else {
            return Ok(Outcome::default());
        };
        let (before, after) = (storage_values(old), storage_values(new));
        let mut fields: Vec<&FieldPath> =
            before.iter().chain(&after).map(|(field, _)| field).collect();
        fields.sort();
        fields.dedup();
        let edit = |field: &FieldPath| {
            let [old, new] =
                [&before, &after].map(|all| all.iter().find(|it| it.0 == *field).map(|it| it.1));
            let amount = |node: Option<&Node>| schema::quantity(node?).ok().flatten();
            let is_same = old == new || (amount(old).is_some() && amount(old) == amount(new));
            // A further mount, or a feature that is spelled out as off, changes no PVC.
            let is_new_entry = old.is_none() && new.is_some() && is_in_new_entry(field, base);
            let is_off =
                [old, new].iter().all(|value| value.is_none_or(|it| it.text() == Some("")));
            (!is_same && !is_new_entry && !is_off).then(|| Edit::new(field, old, new))
        };
        let causes: Vec<Edit> = fields.into_iter().filter_map(edit).collect();
        let mut further = StorageFields::of(old).edits(&StorageFields::of(new));
        further.retain(|edit| {
            !adds_replicas(edit) && (edit.old.is_some() || !is_in_new_entry(&edit.subject, base))
        });
        let (what, help) = if causes.is_empty() && further.is_empty() {
            (
                format!(
                    "The release {} has storage values and gets another chart, namespace or \
                     major version",
                    head.object.name
                ),
                "Run with `--fetch` for a verdict. If its PVCs get other names, it starts on \
                 empty volumes; if a claim template changes, the upgrade is refused.",
            )
        } else {
            (
                format!(
                    "A value that bears on the storage of the release {} changes",
                    head.object.name
                ),
                "Run with `--fetch` for a verdict. In a claim template this is refused; for a \
         PVC, only growth is accepted, and switching persistence off or to another \
         claim deletes it.",
            )
        };
        further.extend(release_edits(base.object, head.object));
        Ok(warning(format!("{what}, and its chart was not fetched"), causes, further, help))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        let ModelledObject { context, .. } = removal.base;
        let values = context.object.unfetched_values().map(storage_values).unwrap_or_default();
        // A release that only mounts a PVC by name does not take it along.
        let is_own = |(field, node): &&(FieldPath, &Node)| {
            field.last_key().is_none_or(|key| !key.eq_ignore_ascii_case("existingclaim"))
                && node.value != Value::Bool(false)
                && node.text() != Some("")
        };
        let causes: Vec<Edit> = values
            .iter()
            .filter(is_own)
            .map(|(field, node)| Edit::new(field, Some(node), None))
            .collect();
        let storage = context.object.unfetched_values().map(StorageFields::of).unwrap_or_default();
        let further =
            storage.own().map(|own| Edit::new(&own.path, Some(&own.node), None)).collect();
        let is_uninstalled = matches!(context.deployment.lifecycle, Lifecycle::Deleted { .. })
            || removal.successor.is_none();
        let what = if is_uninstalled { "is uninstalled" } else { "gets another name or namespace" };
        let headline = format!(
            "The release {} has storage values and {what}, and its chart was not fetched",
            context.object.name
        );
        let help = "Run with `--fetch` for a verdict. A chart's own PVCs are deleted with it; \
            those of a StatefulSet go by its retention policy.";
        warning(headline, causes, further, help)
    }
}

/// Stored fingerprints were made from the well-known keys alone, so where any of those is edited,
/// the others stay out of the fingerprint.
fn warning(headline: String, known: Vec<Edit>, mut others: Vec<Edit>, help: &str) -> Outcome {
    let repeats = |own: &Edit, other: &Edit| {
        own.subject == other.subject || (&own.old, &own.new) == (&other.old, &other.new)
    };
    others.retain(|other| !known.iter().any(|own| repeats(own, other)));
    let (causes, further) = if known.is_empty() { (others, vec![]) } else { (known, others) };
    let prediction = Prediction::new(Rule::UnfetchedStorageChange, headline);
    Outcome::of((!causes.is_empty()).then(|| Prediction {
        further_causes: further.into_iter().map(Cause::from).collect(),
        ..prediction.effect(Effect::Hazard).causes(causes).help(help)
    }))
}

/// The edits that can rename or reshape all storage of a release.
fn release_edits(base: &Object, head: &Object) -> Vec<Edit> {
    let is_on =
        |values: &Node| values.get("enabled").is_none_or(|it| it.value != Value::Bool(false));
    if !base.unfetched_values().is_some_and(|old| is_on(old) && StorageFields::of(old).has_own()) {
        return vec![];
    }
    let [version, chart, namespace] =
        ["version", "chart", "namespace"].map(|key| Edit::at(key, &base.root, &head.root));
    [version.filter(is_major_step), chart, namespace].into_iter().flatten().collect()
}

fn adds_replicas(edit: &Edit) -> bool {
    let [old, new] = edit.shown().map(|text| text?.parse::<u32>().ok());
    let is_replicas = edit.subject.last_key().is_some_and(|key| key.contains("eplica"));
    is_replicas && new.is_some_and(|new| new >= old.unwrap_or(1))
}

/// Whether the field is in an entry such as `persistence.cache` that base did not have, beside
/// other named entries.
fn is_in_new_entry(field: &FieldPath, base: &ModelledObject<'_>) -> bool {
    let entry = field.parent();
    let old = base.object.unfetched_values().and_then(|values| entry.follow(values));
    entry.parent() == FieldPath::from("persistence") && old.is_none_or(Node::is_null)
}

pub fn has_storage(values: &Node) -> bool {
    !storage_values(values).is_empty() || StorageFields::of(values).has_own()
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
    if let Some((key, sections)) =
        keys.split_last().filter(|_| is_leaf && node.value != Value::Null)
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

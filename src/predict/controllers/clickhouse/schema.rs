//! What the CRDs refuse in the fields that decide about storage.

use super::installation::TEMPLATES;
use crate::common::yaml::{FieldPath, Node, Segment};
use crate::model::k8s::{Object, ValidationError};
use crate::model::storage::name_of;

const LONGEST_NAME: usize = 15;
const POLICIES: [&str; 2] = ["Retain", "Delete"];
const PROVISIONERS: [&str; 2] = ["StatefulSet", "Operator"];

pub fn validation_errors(object: &Object) -> Vec<ValidationError> {
    let root = &object.root;
    let mut errors = Vec::new();
    let mut choice = |field: FieldPath, node: Option<&Node>, allowed: [&str; 2]| {
        let wrong = node.filter(|value| {
            !value.is_placeholder()
                && value.text().is_none_or(|it| !it.is_empty() && !allowed.contains(&it))
        });
        let key = field.last_key().unwrap_or_default();
        errors.extend(wrong.map(|node| {
            ValidationError::new(&field, node, format!("`{key}` must be {}", allowed.join(" or ")))
        }));
    };
    let templates = root.items_at(TEMPLATES).iter();
    let holders =
        templates.map(|template| (FieldPath::from(TEMPLATES).item(name_of(template)), template));
    let defaults = "spec.defaults.storageManagement";
    for (field, holder) in holders.chain(root.at(defaults).map(|it| (defaults.into(), it))) {
        choice(field.at("reclaimPolicy"), holder.get("reclaimPolicy"), POLICIES);
        choice(field.at("provisioner"), holder.get("provisioner"), PROVISIONERS);
    }
    for section in ["reconciling", "reconcile"] {
        for objects in ["unknownObjects", "reconcileFailedObjects"] {
            let field = format!("spec.{section}.cleanup.{objects}.pvc");
            choice(field.as_str().into(), root.at(&field), POLICIES);
        }
    }
    for cluster in root.items_at("spec.configuration.clusters") {
        let groups =
            ["layout.shards", "layout.replicas"].into_iter().flat_map(|it| cluster.items_at(it));
        let hosts = groups
            .clone()
            .flat_map(|group| group.items_at("replicas").iter().chain(group.items_at("shards")));
        let named = std::iter::once(cluster).chain(groups).chain(hosts);
        errors.extend(named.filter_map(|it| bad_name(it.get("name")?)));
    }
    errors
}

fn bad_name(name: &Node) -> Option<ValidationError> {
    let is_valid = |text: &str| {
        text.len() <= LONGEST_NAME && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    (!name.is_placeholder() && !name.text().is_some_and(is_valid)).then(|| {
        let written = name.display().to_string();
        let reason = format!(
            "the name `{written}` must be a string of at most {LONGEST_NAME} letters, digits and \
             dashes"
        );
        let clusters = FieldPath::from("spec.configuration.clusters");
        ValidationError::new(clusters.with(Segment::Nested(written.into())), name, reason)
    })
}

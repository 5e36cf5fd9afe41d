//! What the CRDs refuse in the fields that decide about storage.

use crate::object::Object;
use crate::storage::schema::Flaw;
use crate::yaml::Node;

const LONGEST_NAME: usize = 15;
const POLICIES: [&str; 2] = ["Retain", "Delete"];
const PROVISIONERS: [&str; 2] = ["StatefulSet", "Operator"];

pub fn flaws(object: &Object) -> Vec<Flaw> {
    let root = &object.root;
    let mut flaws = Vec::new();
    let mut choice = |field: String, node: Option<&Node>, allowed: [&str; 2]| {
        let wrong = node.filter(|it| {
            !it.is_placeholder()
                && it.text().is_none_or(|it| !it.is_empty() && !allowed.contains(&it))
        });
        let key = field.rsplit('.').next().unwrap_or_default();
        flaws.extend(wrong.map(|node| {
            Flaw::new(&field, node, format!("`{key}` must be {}", allowed.join(" or ")))
        }));
    };
    let templates = root.items_at("spec.templates.volumeClaimTemplates").iter();
    let holders = templates.map(|it| {
        (
            format!(
                "spec.templates.volumeClaimTemplates[{}]",
                it.text_at("name").unwrap_or_default()
            ),
            it,
        )
    });
    let defaults = "spec.defaults.storageManagement";
    for (field, holder) in holders.chain(root.at(defaults).map(|it| (defaults.to_owned(), it))) {
        choice(format!("{field}.reclaimPolicy"), holder.get("reclaimPolicy"), POLICIES);
        choice(format!("{field}.provisioner"), holder.get("provisioner"), PROVISIONERS);
    }
    for section in ["reconciling", "reconcile"] {
        for objects in ["unknownObjects", "reconcileFailedObjects"] {
            let field = format!("spec.{section}.cleanup.{objects}.pvc");
            choice(field.clone(), root.at(&field), POLICIES);
        }
    }
    for cluster in root.items_at("spec.configuration.clusters") {
        let groups =
            ["layout.shards", "layout.replicas"].into_iter().flat_map(|it| cluster.items_at(it));
        let hosts = groups
            .clone()
            .flat_map(|group| group.items_at("replicas").iter().chain(group.items_at("shards")));
        flaws.extend(
            std::iter::once(cluster)
                .chain(groups)
                .chain(hosts)
                .filter_map(|it| bad_name(it.get("name")?)),
        );
    }
    flaws
}

fn bad_name(name: &Node) -> Option<Flaw> {
    let is_valid = |text: &str| {
        text.len() <= LONGEST_NAME && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    (!name.is_placeholder() && !name.text().is_some_and(is_valid)).then(|| {
        let reason = format!(
            "the name `{name}` must be a string of at most {LONGEST_NAME} letters, digits and \
             dashes"
        );
        Flaw::new(&format!("spec.configuration.clusters: {name}"), name, reason)
    })
}

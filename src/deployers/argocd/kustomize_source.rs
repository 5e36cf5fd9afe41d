//! The `kustomize` block of an Argo CD source.

use crate::common::RepoPath;
use crate::render::KustomizeSource;
use crate::yaml::{Node, Value};

/// Argo CD edits the kustomization in place.
pub fn kustomize_source(path: RepoPath, settings: Option<&Node>) -> KustomizeSource {
    let Some(settings) = settings else { return KustomizeSource::at(path) };
    let same =
        ["namePrefix", "nameSuffix", "namespace", "patches", "components", "commonAnnotations"];
    let mut edits: Vec<_> = same
        .into_iter()
        .filter_map(|key| {
            Some((key, settings.get(key).filter(|it| it.text() != Some(""))?.clone()))
        })
        .collect();
    let blank = settings.only(&[]);
    if let Some(labels) = settings.get("commonLabels") {
        let flag = |value| Some(blank.with_value(Value::Bool(value)));
        let entry = blank
            .with("pairs", Some(labels.clone()))
            .with("includeSelectors", flag(!settings.is_true_at("labelWithoutSelector")))
            .with("includeTemplates", flag(settings.is_true_at("labelIncludeTemplates")));
        edits.push(("labels", blank.with_items([entry])));
    }
    if let Some(replicas) = settings.get("replicas") {
        let number =
            |count: &Node| Some(count.with_value(Value::Int(count.scalar()?.parse().ok()?)));
        let as_number = |entry: &Node| {
            entry.with("count", entry.get("count").map(|it| number(it).unwrap_or(it.clone())))
        };
        edits.push(("replicas", replicas.with_items(replicas.items().iter().map(as_number))));
    }
    if let Some(images) = settings.get("images") {
        edits.push(("images", images.with_items(images.items().iter().filter_map(image))));
    }
    KustomizeSource { edits, ..KustomizeSource::at(path) }
}

/// `[old=]new[:tag|@digest]` as an entry of `images`.
fn image(node: &Node) -> Option<Node> {
    let text = node.text()?;
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (name, key, version) =
        match (new.split_once('@'), new.rsplit_once(':').filter(|it| !it.1.contains('/'))) {
            (Some((name, digest)), _) => (name, "digest", Some(digest)),
            (None, Some((name, tag))) => (name, "newTag", Some(tag)),
            (None, None) => (new, "newTag", None),
        };
    let entry = node
        .only(&[])
        .with("name", Some(node.with_text(old.unwrap_or(name))))
        .with("newName", Some(node.with_text(name)));
    Some(entry.with(key, version.map(|it| node.with_text(it))))
}

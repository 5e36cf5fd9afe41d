//! What a kustomization refers to. Kustomize itself does the building.

use crate::common::RepoPath;
use crate::common::yaml::{self, Node, Value};
use crate::input::revision::Revision;

/// Fields that list folders or files of objects.
pub const RESOURCE_LISTS: [&str; 3] = ["resources", "bases", "components"];
/// Fields that list configurations of built-in transformers, or of plugins.
pub const PLUGIN_LISTS: [&str; 3] = ["generators", "transformers", "validators"];
/// Keys whose text, or list of texts, names files.
const FILE_KEYS: [&str; 14] = [
    "path",
    "paths",
    "files",
    "envs",
    "env",
    "crds",
    "configurations",
    "patchesstrategicmerge",
    "patches",
    "valuesfile",
    "additionalvaluesfiles",
    "targetfilepath",
    "values",
    "charthome",
];
/// Keys beneath which `path` and the like mean something else.
const DATA_KEYS: [&str; 15] = [
    "valuesinline",
    "valueslocal",
    "fieldspecs",
    "fields",
    "metadata",
    "labels",
    "commonlabels",
    "commonannotations",
    "annotations",
    "options",
    "generatoroptions",
    "fieldspec",
    "target",
    "targets",
    "helmglobals",
];

/// Kustomize takes its fields in any letter case.
pub fn field<'a>(root: &'a Node, name: &str) -> Option<&'a Node> {
    let mut written = root.entries().iter().filter(|it| it.key.eq_ignore_ascii_case(name));
    written.rfind(|it| !it.node.is_null()).map(|it| &it.node)
}

pub fn list<'a>(root: &'a Node, name: &str) -> &'a [Node] {
    field(root, name).map_or(&[], Node::items)
}

pub fn text<'a>(root: &'a Node, name: &str) -> Option<&'a str> {
    field(root, name)?.text().filter(|it| !it.is_empty())
}

/// `root` with a field replaced, however its name was written.
pub fn with(root: &Node, name: &str, node: Option<Node>) -> Node {
    let others = root.entries().iter().filter(|it| !it.key.eq_ignore_ascii_case(name));
    root.with_value(Value::map(others.cloned().collect())).with(name, node)
}

pub fn is_component(root: &Node) -> bool {
    text(root, "kind") == Some("Component")
}

/// Whether the kustomization in `folder` names an address. A local file may have `@` or `:` too.
pub fn is_remote(revision: &Revision, folder: &RepoPath, reference: &str) -> bool {
    if folder.join(reference).is_some_and(|path| revision.tree.exists(&path)) {
        return false;
    }
    let host = reference.split('/').next().unwrap_or_default();
    reference.contains("://")
        || host.contains(['@', ':'])
        || reference.contains("?ref=")
        || ["github.com", "gitlab.com", "bitbucket.org"]
            .iter()
            .any(|it| host.eq_ignore_ascii_case(it))
}

/// A list item that is a document, not a path.
pub fn is_inline(reference: &str) -> bool {
    reference.contains('\n') || reference.trim_start().starts_with('{')
}

/// The files that a kustomization, or a built-in transformer's configuration, reads.
pub fn file_references(node: &Node) -> Vec<&Node> {
    let is_path = |text: &str| !is_inline(text) && !text.is_empty();
    let mut found = Vec::new();
    for entry in node.entries() {
        let key = entry.key.to_lowercase();
        if DATA_KEYS.contains(&&*key) {
            continue;
        }
        for value in entry.node.items_or_self() {
            if FILE_KEYS.contains(&&*key) && value.text().is_some_and(is_path) {
                found.push(value);
            } else {
                found.extend(file_references(value));
            }
        }
    }
    found
}

/// The path in a reference, which a generator may write as `key=path`.
pub fn path_of(reference: &Node) -> &str {
    let text = reference.text().unwrap_or_default();
    text.split_once('=').filter(|(key, _)| !key.contains("://")).map_or(text, |(_, path)| path)
}

/// The documents of a list item that is written inline.
pub fn inline_documents(item: &Node) -> Vec<Node> {
    yaml::embedded(item).into_iter().flatten().collect()
}

/// ksops and its like make only Secrets.
pub fn is_secret_generator(configuration: &Node) -> bool {
    configuration
        .text_at("kind")
        .is_some_and(|kind| ["sops", "secret"].iter().any(|it| kind.to_lowercase().contains(it)))
}

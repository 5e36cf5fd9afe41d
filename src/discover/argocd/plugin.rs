//! The `helm`, `kustomize` and `directory` blocks of a source, and the parameters of vctlint's own
//! plugin that stand for them.

use crate::common::yaml::{self, Entry, Node, Value};
use crate::common::{Problem, RepoPath};
use crate::input::revision::Revision;
use crate::render::Renderer;

pub const NAME: &str = "vctlint";

/// Each block, with the keys that are honoured. Any other would change the output unnoticed.
pub const BLOCKS: [(&str, &[&str]); 3] = [
    (
        "helm",
        &[
            "releaseName",
            "namespace",
            "valueFiles",
            "ignoreMissingValueFiles",
            "values",
            "valuesObject",
            "parameters",
            "fileParameters",
            "kubeVersion",
            "apiVersions",
            "skipCrds",
            "skipTests",
            "skipSchemaValidation",
        ],
    ),
    (
        "kustomize",
        &[
            "namePrefix",
            "nameSuffix",
            "namespace",
            "images",
            "replicas",
            "patches",
            "components",
            "ignoreMissingComponents",
            "commonLabels",
            "labelWithoutSelector",
            "labelIncludeTemplates",
            "forceCommonLabels",
            "commonAnnotations",
            "commonAnnotationsEnvsubst",
            "forceCommonAnnotations",
            "kubeVersion",
            "apiVersions",
        ],
    ),
    ("directory", &["recurse", "include", "exclude"]),
];
/// Lists of maps, with the keys that an item must have and may have.
const RECORDS: [(&str, &[&str], &[&str]); 4] = [
    ("parameters", &["name", "value"], &["forceString"]),
    ("fileParameters", &["name", "path"], &[]),
    ("replicas", &["name", "count"], &[]),
    ("patches", &[], &["patch", "path", "target", "options"]),
];
const TEXT_LISTS: [&str; 4] = ["valueFiles", "apiVersions", "images", "components"];
const MAPS: [&str; 5] = ["valuesObject", "commonLabels", "commonAnnotations", "target", "options"];
const FLAG_PREFIXES: [&str; 6] =
    ["ignore", "skip", "label", "recurse", "force", "commonAnnotationsEnvsubst"];

/// The source that renders as this one does. One with no or another plugin stays as it is.
pub fn native_source(source: &Node) -> Result<Node, Problem> {
    if source.text_at("plugin.name") != Some(NAME) {
        return Ok(source.clone());
    }
    let source = match blocks(source.items_at("plugin.parameters"))? {
        Some((key, block)) => source.with(key, Some(block)),
        None => source.clone(),
    };
    Ok(without_default_blocks(&source.with("plugin", None)))
}

/// The block among `parameters`, with its key.
fn blocks(parameters: &[Node]) -> Result<Option<(&'static str, Node)>, Problem> {
    let mut found = None;
    for (name, keys) in BLOCKS {
        for parameter in parameters.iter().filter(|it| it.text_at("name") == Some(name)) {
            let Some(block) = block(name, keys, parameter)? else { continue };
            if let Some((other, _)) = found.replace((name, block)) {
                let reason = format!("the parameters `{other}` and `{name}` are both given");
                return Err(Problem::new(reason).help("A source is of one type: keep one of them."));
            }
        }
    }
    Ok(found)
}

fn block(name: &str, keys: &[&str], parameter: &Node) -> Result<Option<Node>, Problem> {
    let invalid = |what: &str| {
        Problem::new(format!("the parameter `{name}` {what}")).help(format!(
            "Give it as a `string` that holds the YAML of a source's `{name}` block."
        ))
    };
    let text = parameter.get("string").ok_or_else(|| invalid("is no string"))?;
    let block = match yaml::embedded(text).as_slice() {
        [] => return Ok(None),
        [Ok(block)] if block.is_map() => block.clone(),
        [Err(problem), ..] => return Err(invalid(&format!("is {}", problem.message))),
        _ => return Err(invalid("is not one map")),
    };
    check_keys(name, &block, keys).map(|()| Some(block))
}

/// No schema sees a block that is inside a string, so this does what one would.
fn check_keys(name: &str, map: &Node, keys: &[&str]) -> Result<(), Problem> {
    for Entry { key, node, .. } in map.entries().iter().filter(|it| !it.node.is_null()) {
        let key = &**key;
        if !keys.contains(&key) {
            return Err(Problem::unknown(&format!("`{name}` option"), key, keys.iter().copied()));
        }
        let is_list_of = |test: &dyn Fn(&Node) -> bool| {
            matches!(node.value, Value::List(_)) && node.items().iter().all(test)
        };
        let (fits, shape) = match RECORDS.iter().find(|it| it.0 == key) {
            Some((_, required, optional)) => {
                let keys = [*required, *optional].concat();
                node.items().iter().try_for_each(|it| check_keys(key, it, &keys))?;
                let is_whole =
                    |it: &Node| it.is_map() && required.iter().all(|key| it.get(key).is_some());
                (is_list_of(&is_whole), "a list of whole entries")
            }
            None if TEXT_LISTS.contains(&key) => {
                (is_list_of(&|it| it.text().is_some()), "a list of strings")
            }
            None if MAPS.contains(&key) => (node.is_map(), "a map"),
            None if FLAG_PREFIXES.iter().any(|it| key.starts_with(it)) => {
                (matches!(node.value, Value::Bool(_)), "true or false")
            }
            None => (node.text().is_some() || (key == "count" && node.int().is_some()), "a string"),
        };
        if !fits {
            return Err(Problem::new(format!("`{name}` needs {shape} for `{key}`"))
                .help("Write it as in an Application."));
        }
    }
    Ok(())
}

const RENDERERS: [(&str, Renderer); 3] = [
    ("kustomize", Renderer::Kustomize),
    ("helm", Renderer::Helm),
    ("directory", Renderer::Directory),
];

/// These only qualify other fields, and do not keep a block by themselves.
const QUALIFIERS: [&str; 5] = [
    "commonAnnotationsEnvsubst",
    "forceCommonAnnotations",
    "forceCommonLabels",
    "labelIncludeTemplates",
    "labelWithoutSelector",
];

/// A block that the source has decides, and otherwise what is in its folder.
pub fn renderer_of(source: &Node, revision: &Revision, folder: &RepoPath) -> Renderer {
    let named = RENDERERS.into_iter().find(|(key, _)| source.get(key).is_some());
    named.map_or_else(|| Renderer::detect(revision, folder), |(_, renderer)| renderer)
}

pub fn without_default_blocks(source: &Node) -> Node {
    RENDERERS.iter().fold(source.clone(), |source, (key, _)| {
        source.with(key, source.get(key).filter(|it| it.entries().iter().any(is_set)).cloned())
    })
}

fn is_set(Entry { key, node, .. }: &Entry) -> bool {
    match (&**key, &node.value) {
        (key, _) if QUALIFIERS.contains(&key) => false,
        (_, Value::Null | Value::Bool(false)) => false,
        ("valuesObject", _) => true,
        ("jsonnet", _) => node.entries().iter().any(is_set),
        (_, Value::Text(text)) => !text.is_empty(),
        (_, Value::List(_) | Value::Map(_)) => node.children().next().is_some(),
        _ => true,
    }
}

//! The parameters of vctlint's own Argo CD plugin. Three of them hold the blocks that a source
//! with no plugin would have.

use crate::problem::Problem;
use crate::yaml::{self, Node};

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
            "commonAnnotations",
        ],
    ),
    ("directory", &["recurse", "include", "exclude"]),
];
const LISTS: [&str; 8] = [
    "valueFiles",
    "parameters",
    "fileParameters",
    "apiVersions",
    "images",
    "replicas",
    "patches",
    "components",
];
const MAPS: [&str; 3] = ["valuesObject", "commonLabels", "commonAnnotations"];
const FLAG_PREFIXES: [&str; 4] = ["ignore", "skip", "label", "recurse"];

/// The source that renders as this one does. One with no or another plugin stays as it is.
pub fn native_source(source: &Node) -> Result<Node, Problem> {
    if source.text_at("plugin.name") != Some(NAME) {
        return Ok(source.clone());
    }
    let blocks = blocks(source.items_at("plugin.parameters"))?;
    Ok(blocks
        .into_iter()
        .fold(source.with("plugin", None), |source, (key, block)| source.with(key, Some(block))))
}

/// The block among `parameters`, with its key.
fn blocks(parameters: &[Node]) -> Result<Option<(&'static str, Node)>, Problem> {
    let mut found = None;
    for (name, keys) in BLOCKS {
        for parameter in parameters.iter().filter(|it| it.text_at("name") == Some(name)) {
            let Some(block) = block(name, keys, parameter)? else { continue };
            if let Some((other, _)) = found.replace((name, block)) {
                return Err(Problem::new(format!(
                    "the parameters `{other}` and `{name}` are both given"
                ))
                .help("A source is of one type: keep one of them."));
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
    for entry in block.entries().iter().filter(|it| !it.node.is_null()) {
        let key = &*entry.key;
        if !keys.contains(&key) {
            return Err(Problem::unknown(&format!("`{name}` option"), key, keys.iter().copied()));
        }
        let (fits, shape) = match &entry.node.value {
            value if LISTS.contains(&key) => (matches!(value, yaml::Value::List(_)), "a list"),
            _ if MAPS.contains(&key) => (entry.node.is_map(), "a map"),
            value if FLAG_PREFIXES.iter().any(|it| key.starts_with(it)) => {
                (matches!(value, yaml::Value::Bool(_)), "true or false")
            }
            _ => (entry.node.text().is_some(), "a string"),
        };
        if !fits {
            return Err(invalid(&format!("needs {shape} for `{key}`")));
        }
    }
    Ok(Some(block))
}

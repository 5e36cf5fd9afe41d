//! Between YAML trees and the values of a template.

use gotmpl::Value;

use crate::common::yaml::{self, Node};

const DEEPEST: usize = 64;

/// Both controllers decode from JSON, so every number is a float.
pub fn from_node(node: &Node) -> Value {
    match &node.value {
        yaml::Value::Null => Value::Nil,
        yaml::Value::Bool(flag) => Value::Bool(*flag),
        yaml::Value::Int(number) => Value::Float(*number as f64),
        yaml::Value::Float(number) => Value::Float(*number),
        yaml::Value::Text(text) => Value::String(text.clone()),
        yaml::Value::List(items) => Value::List(items.iter().map(from_node).collect()),
        yaml::Value::Map(entries) => {
            let entries = entries.iter().map(|it| (it.key.clone(), from_node(&it.node)));
            Value::Map(std::sync::Arc::new(entries.collect()))
        }
    }
}

/// Roughly, in bytes. `None` if it is nested too deeply.
pub fn size(value: &Value, depth: usize) -> Option<usize> {
    let inner = |value| size(value, depth + 1);
    let own: usize = match value {
        _ if depth > DEEPEST => return None,
        Value::String(text) => text.len(),
        Value::List(items) => items.iter().map(inner).sum::<Option<_>>()?,
        Value::Map(map) => {
            map.iter().map(|(key, own)| Some(key.len() + inner(own)?)).sum::<Option<_>>()?
        }
        _ => 0,
    };
    Some(own + 8)
}

pub fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e18 => {
            (*number as i64).into()
        }
        Value::Float(number) => (*number).into(),
        Value::String(text) => (**text).into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(map) => map.iter().map(|(key, own)| (key.to_string(), to_json(own))).collect(),
        _ => serde_json::Value::Null,
    }
}

/// In block style, with no line break at the end.
pub fn to_yaml(value: &Value) -> String {
    let indented = |value| to_yaml(value).replace('\n', "\n  ");
    let lines: Vec<String> = match value {
        Value::String(text) => return scalar(text),
        Value::List(items) if !items.is_empty() => {
            items.iter().map(|item| format!("- {}", indented(item))).collect()
        }
        Value::Map(map) if !map.is_empty() => (map.iter())
            .map(|(key, own)| match own {
                Value::List(it) if !it.is_empty() => format!("{}:\n{}", scalar(key), to_yaml(own)),
                Value::Map(it) if !it.is_empty() => {
                    format!("{}:\n  {}", scalar(key), indented(own))
                }
                _ => format!("{}: {}", scalar(key), to_yaml(own)),
            })
            .collect(),
        other => return to_json(other).to_string(),
    };
    lines.join("\n")
}

fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && matches!(yaml::resolve(text), yaml::Value::Text(_));
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

/// Whether `output` spells out a number of `values` that Go prints as `2e+06`.
pub fn misprints(values: &Node, output: &str) -> bool {
    let own = values.int().filter(|number| number.unsigned_abs() >= 1_000_000);
    own.is_some_and(|number| output.contains(&number.to_string()))
        || values.children().any(|inner| misprints(inner, output))
}

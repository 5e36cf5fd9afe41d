//! The tree. Cloning a node is cheap, and an alias shares the node that it names.

use std::fmt;
use std::sync::Arc;

use crate::path::RepoPath;
use crate::place::{Place, TextFile};

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    /// A scalar's own text. For a collection or an empty value under a key, that key.
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Arc<str>),
    List(Arc<[Node]>),
    /// Sorted by key, with no key twice.
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Arc<str>,
    pub key_place: Place,
    pub node: Node,
}

impl Value {
    /// A map of `entries`; of two with one key, the later wins.
    pub fn map(mut entries: Vec<Entry>) -> Self {
        entries.reverse();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|a, b| a.key == b.key);
        Self::Map(entries.into())
    }
}

impl Node {
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        let entries = self.entries();
        entries.get(entries.binary_search_by(|entry| (*entry.key).cmp(key)).ok()?)
    }

    /// The value under `key`. Null counts as absent, as it does for the API server.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|entry| &entry.node).filter(|node| !node.is_null())
    }

    /// The value at a dotted path such as `spec.template.spec`.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('.').try_fold(self, Self::get)
    }

    pub fn text_at(&self, path: &str) -> Option<&str> {
        self.at(path)?.text()
    }

    pub fn items_at(&self, path: &str) -> &[Self] {
        self.at(path).map_or(&[], Self::items)
    }

    pub fn is_true_at(&self, path: &str) -> bool {
        self.at(path).is_some_and(|node| node.value == Value::Bool(true))
    }

    /// Another value in the same place.
    pub fn with_value(&self, value: Value) -> Self {
        Self { value, place: self.place.clone() }
    }

    /// An empty map that is written nowhere.
    pub fn synthetic(near: &RepoPath) -> Self {
        Self {
            value: Value::map(vec![]),
            place: Place::new(&TextFile::rendered(near.clone(), String::new()), 0..0),
        }
    }

    pub fn with_text(&self, text: &str) -> Self {
        self.with_value(Value::Text(text.into()))
    }

    pub fn with_items(&self, items: impl IntoIterator<Item = Self>) -> Self {
        self.with_value(Value::List(items.into_iter().collect()))
    }

    /// A map of just these keys.
    pub fn only(&self, keys: &[&str]) -> Self {
        self.with_value(Value::Map(
            self.entries().iter().filter(|it| keys.contains(&&*it.key)).cloned().collect(),
        ))
    }

    /// Maps merge, and anything else in `other` replaces what is here.
    pub fn overlaid_with(&self, other: &Self) -> Self {
        if !self.is_map() || !other.is_map() {
            return other.clone();
        }
        let merged = other.entries().iter().map(|entry| match self.get(&entry.key) {
            Some(own) => Entry { node: own.overlaid_with(&entry.node), ..entry.clone() },
            None => entry.clone(),
        });
        self.with_value(Value::map(self.entries().iter().cloned().chain(merged).collect()))
    }

    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Bool(value) => (*value).into(),
            Value::Int(value) => serde_json::Number::from_i128(*value)
                .map_or_else(|| value.to_string().into(), Into::into),
            Value::Float(value) => (*value).into(),
            Value::Text(text) => (**text).into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => {
                entries.iter().map(|it| (it.key.to_string(), it.node.to_json())).collect()
            }
        }
    }

    /// This map with `key` set to `node`, or taken out.
    pub fn with(&self, key: &str, node: Option<Self>) -> Self {
        let mut entries: Vec<Entry> =
            self.entries().iter().filter(|it| *it.key != *key).cloned().collect();
        entries.extend(node.map(|node| Entry {
            key: key.into(),
            key_place: node.place.clone(),
            node,
        }));
        self.with_value(Value::map(entries))
    }

    /// This map with the field at a dotted path set, and the maps on the way made.
    pub fn with_at(&self, path: &str, node: Self) -> Self {
        let Some((key, rest)) = path.split_once('.') else { return self.with(path, Some(node)) };
        let inner = self.get(key).cloned().unwrap_or_else(|| node.only(&[]));
        self.with(key, Some(inner.with_at(rest, node)))
    }

    pub fn is_null(&self) -> bool {
        self.value == Value::Null
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn int(&self) -> Option<i128> {
        match self.value {
            Value::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// Whether this is text that another tool replaces before it is applied.
    pub fn is_placeholder(&self) -> bool {
        self.text().is_some_and(super::scalar::is_placeholder)
    }
}

/// Nodes are equal by value, wherever they are written.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.node == other.node
    }
}

/// One line of flow YAML, for people.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Value::Null => f.write_str("null"),
            Value::Bool(value) => value.fmt(f),
            Value::Int(value) => value.fmt(f),
            Value::Float(value) => value.fmt(f),
            Value::Text(text) if text.is_empty() => f.write_str("\"\""),
            Value::Text(text) => f.write_str(text),
            Value::List(items) => {
                let items: Vec<String> = items.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
            Value::Map(entries) => {
                let entries: Vec<String> =
                    entries.iter().map(|entry| format!("{}: {}", entry.key, entry.node)).collect();
                write!(f, "{{{}}}", entries.join(", "))
            }
        }
    }
}

//! The tree. Cloning a node is cheap, and an alias shares the node that it names.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use crate::common::path::RepoPath;
use crate::common::span::{Span, TextFile};

/// A YAML value, with the place at which it is written.
#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    /// A scalar's own text. For a collection or an empty value under a key, that key.
    pub span: Span,
}

/// A YAML scalar, list or map, typed as kubectl types it.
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

/// One key of a YAML map, with its value.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Arc<str>,
    pub key_span: Span,
    pub node: Node,
}

impl Value {
    /// A map of `entries`; of two with one key, the later wins.
    pub fn map(mut entries: Vec<Entry>) -> Self {
        if !entries.is_sorted_by(|a, b| a.key < b.key) {
            entries.reverse();
            entries.sort_by(|a, b| a.key.cmp(&b.key));
            entries.dedup_by(|a, b| a.key == b.key);
        }
        Self::Map(entries.into())
    }

    /// The text of a string, number or flag, for use as data.
    pub fn scalar(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text) => Some(Cow::Borrowed(text)),
            Self::Bool(value) => Some(value.to_string().into()),
            Self::Int(value) => Some(value.to_string().into()),
            Self::Float(value) => Some(value.to_string().into()),
            Self::Null | Self::List(_) | Self::Map(_) => None,
        }
    }

    /// Whether the string, or any key or string within the collection, passes `test`.
    pub fn has_text(&self, test: &impl Fn(&str) -> bool) -> bool {
        match self {
            Self::Text(text) => test(text),
            Self::List(items) => items.iter().any(|item| item.value.has_text(test)),
            Self::Map(entries) => {
                entries.iter().any(|entry| test(&entry.key) || entry.node.value.has_text(test))
            }
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Float(_) => false,
        }
    }

    /// One line of flow YAML, for people. It is not `Display`, so that it cannot pass for data.
    pub fn display(&self) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| match self {
            Self::Null => f.write_str("null"),
            Self::Text(text) if text.is_empty() => f.write_str("\"\""),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Node::display).format(", ")),
            Self::Map(entries) => {
                let shown = |entry: &Entry| format!("{}: {}", entry.key, entry.node.display());
                write!(f, "{{{}}}", entries.iter().map(shown).format(", "))
            }
            scalar => f.write_str(&scalar.scalar().unwrap_or_default()),
        })
    }
}

impl Node {
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        // Most keys differ in length, so in a small map a scan compares fewer bytes.
        const SMALL: usize = 16;
        match self.entries() {
            few if few.len() <= SMALL => few.iter().find(|entry| *entry.key == *key),
            many => many.get(many.binary_search_by(|entry| (*entry.key).cmp(key)).ok()?),
        }
    }

    /// The value under `key`. Null counts as absent, as it does for the API server.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|entry| &entry.node).filter(|node| !node.is_null())
    }

    /// The value at a dotted path such as `spec.template.spec`.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split(['.']).try_fold(self, Self::get)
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
        Self { value, span: self.span.clone() }
    }

    /// An empty map that is written nowhere.
    pub fn synthetic(near: &RepoPath) -> Self {
        let file = TextFile::rendered(near.clone(), String::new());
        Self { value: Value::map(vec![]), span: Span::new(&file, 0..0) }
    }

    pub fn with_text(&self, text: &str) -> Self {
        self.with_value(Value::Text(text.into()))
    }

    pub fn with_items(&self, items: impl IntoIterator<Item = Self>) -> Self {
        self.with_value(Value::List(items.into_iter().collect()))
    }

    /// The same tree, with each string passed through `change`.
    pub fn with_texts(&self, change: &impl Fn(&str) -> String) -> Self {
        let entry = |entry: &Entry| Entry { node: entry.node.with_texts(change), ..entry.clone() };
        match &self.value {
            Value::Text(text) => self.with_text(&change(text)),
            Value::List(items) => self.with_items(items.iter().map(|it| it.with_texts(change))),
            Value::Map(entries) => self.with_value(Value::Map(entries.iter().map(entry).collect())),
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_) => self.clone(),
        }
    }

    /// A map of just these keys.
    pub fn only(&self, keys: &[&str]) -> Self {
        let kept = self.entries().iter().filter(|it| keys.contains(&&*it.key));
        self.with_value(Value::Map(kept.cloned().collect()))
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
        let kept = self.entries().iter().filter(|it| other.entry(&it.key).is_none());
        self.with_value(Value::map(kept.cloned().chain(merged).collect()))
    }

    /// Other content in the same place.
    pub fn with_json(&self, json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        let entry = |(key, inner): (&String, &Json)| Entry {
            key: key.as_str().into(),
            key_span: self.span.clone(),
            node: self.with_json(inner),
        };
        self.with_value(match json {
            Json::Null => Value::Null,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => number
                .as_i128()
                .map_or_else(|| Value::Float(number.as_f64().unwrap_or_default()), Value::Int),
            Json::String(text) => Value::Text(text.as_str().into()),
            Json::Array(items) => Value::List(items.iter().map(|it| self.with_json(it)).collect()),
            Json::Object(map) => Value::map(map.iter().map(entry).collect()),
        })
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
        if node.is_none() && self.is_map() && self.entry(key).is_none() {
            return self.clone();
        }
        let entries = self.entries();
        let (before, rest) = entries.split_at(entries.partition_point(|it| *it.key < *key));
        let after = rest.split_first().filter(|(it, _)| *it.key == *key).map_or(rest, |it| it.1);
        let new = node.map(|node| Entry { key: key.into(), key_span: node.span.clone(), node });
        let all = before.iter().cloned().chain(new).chain(after.iter().cloned());
        self.with_value(Value::Map(all.collect()))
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

    /// The text of a string, number or flag, for use as data.
    pub fn scalar(&self) -> Option<Cow<'_, str>> {
        self.value.scalar()
    }

    /// The text of the scalar at a dotted path. The empty string counts as absent, as it does in Go.
    pub fn filled_at(&self, path: &str) -> Option<String> {
        Some(self.at(path)?.scalar()?.into_owned()).filter(|text| !text.is_empty())
    }

    pub fn display(&self) -> impl fmt::Display + '_ {
        self.value.display()
    }

    /// Whether any key or string within holds `word`.
    pub fn mentions(&self, word: &str) -> bool {
        self.value.has_text(&|text| text.contains(word))
    }

    /// What tells this item of a list from the others.
    pub fn item_name(&self) -> Option<&str> {
        self.text_at("name").or(self.text_at("metadata.name"))
    }

    /// The values of a map, or the items of a list.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.entries().iter().map(|entry| &entry.node).chain(self.items())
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

    /// The items of a list. Any other value, and an empty list, stands for itself.
    pub fn items_or_self(&self) -> &[Self] {
        if self.items().is_empty() { std::slice::from_ref(self) } else { self.items() }
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// Whether this is text that another tool replaces before it is applied.
    pub fn is_placeholder(&self) -> bool {
        self.text().is_some_and(is_placeholder)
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

/// Whether `text` is for another tool to fill in: `${SIZE}`, `{{ size }}`, `<size>`, SOPS.
pub fn is_placeholder(text: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    // `${pvc.name}` is no variable: CSI drivers take it literally.
    let has_variable = text.split('$').skip(1).any(|rest| {
        let name = rest.trim_start_matches(['{', '(']);
        name.starts_with(|c: char| is_word(c) && !c.is_ascii_digit())
            && !name.trim_start_matches(is_word).starts_with('.')
    });
    let is_wrapped = |(open, close)| text.starts_with(open) && text.ends_with(close);
    has_variable
        || text.contains("{{")
        || [("<", ">"), ("__", "__"), ("#{", "}"), ("ENC[", "]")].into_iter().any(is_wrapped)
}

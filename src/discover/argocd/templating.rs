//! Fills the templates of an ApplicationSet, each string on its own, as Argo CD does.

use std::sync::Arc;

use crate::common::yaml::{Entry, Node, Value};
use crate::render::gotemplate::{self, Data, Dialect, Error};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `{{key}}`, over parameters that are flattened.
    Plain,
    Go(Dialect),
}

impl Syntax {
    pub fn of(spec: &Node) -> Self {
        let mut options = spec.items_at("goTemplateOptions").iter().filter_map(Node::text);
        let is_strict = options.any(|option| option == "missingkey=error");
        match spec.is_true_at("goTemplate") {
            true => Self::Go(Dialect::ApplicationSet { is_strict }),
            false => Self::Plain,
        }
    }

    /// Parameters in the form that this syntax reads.
    pub fn shaped(self, parameters: Node) -> Node {
        let is_nested = parameters.children().any(|it| it.scalar().is_none());
        if self == Self::Plain && is_nested { flattened(&parameters) } else { parameters }
    }

    pub fn fill(self, template: &Node, parameters: &Node, data: Data) -> Result<Node, Error> {
        if !template.mentions("{{") {
            return Ok(template.clone());
        }
        let text = |text: &str| match self {
            Self::Plain => Ok(fill_plain(text, parameters)),
            Self::Go(dialect) => gotemplate::evaluate(text, dialect, parameters, data),
        };
        let inner = |node| self.fill(node, parameters, data);
        Ok(template.with_value(match &template.value {
            Value::Text(own) => Value::Text(text(own)?.into()),
            Value::List(items) => Value::List(items.iter().map(inner).collect::<Result<_, _>>()?),
            Value::Map(entries) => {
                let filled = entries.iter().map(|entry| {
                    let key = match entry.key.contains("{{") {
                        true => text(&entry.key)?.into(),
                        false => Arc::clone(&entry.key),
                    };
                    Ok(Entry { key, key_span: entry.key_span.clone(), node: inner(&entry.node)? })
                });
                Value::map(filled.collect::<Result<_, Error>>()?)
            }
            scalar => scalar.clone(),
        }))
    }
}

/// A key with no value stays as it is written.
fn fill_plain(text: &str, parameters: &Node) -> String {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, (key, after))) =
        rest.split_once("{{").and_then(|(before, it)| Some((before, it.split_once("}}")?)))
    {
        let value = parameters.get(key.trim()).and_then(Node::scalar);
        filled += before;
        filled += &value.unwrap_or_else(|| format!("{{{{{key}}}}}").into());
        rest = after;
    }
    filled + rest
}

/// With keys such as `cluster.name`, `path`, `path.basename` and `path[1]`.
pub fn flattened(parameters: &Node) -> Node {
    fn add(key: &str, node: &Node, all: &mut Vec<Entry>) {
        let beneath =
            |own: &str| if key.is_empty() { own.to_owned() } else { format!("{key}.{own}") };
        node.entries().iter().for_each(|entry| add(&beneath(&entry.key), &entry.node, all));
        for (position, item) in node.items().iter().enumerate() {
            add(&beneath(&position.to_string()), item, all);
        }
        if let Some((path, segments)) = node.get("path").zip(node.get("segments")) {
            add(key, path, all);
            for (position, segment) in segments.items().iter().enumerate() {
                add(&format!("{key}[{position}]"), segment, all);
            }
        }
        if node.scalar().is_some() {
            all.push(Entry { key: key.into(), key_span: node.span.clone(), node: node.clone() });
        }
    }
    let mut all = Vec::new();
    add("", parameters, &mut all);
    parameters.with_value(Value::map(all))
}

/// A `templatePatch`. Maps merge, null deletes, and of an Application's lists only the finalizers
/// merge.
pub fn patched(application: &Node, patch: &Node) -> Node {
    patch.entries().iter().fold(application.clone(), |merged, Entry { key, node, .. }| {
        let own = application.get(key);
        let value = match (own, &node.value) {
            (_, Value::Null) => None,
            (_, Value::Map(_)) => Some(patched(own.unwrap_or(&node.only(&[])), node)),
            (Some(own), Value::List(added)) if &**key == "finalizers" => {
                Some(node.with_items(own.items().iter().chain(added.iter()).cloned()))
            }
            _ => Some(node.clone()),
        };
        merged.with(key, value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::node;

    #[test]
    fn a_plain_template_keeps_what_has_no_value() {
        let parameters = node("{env: Prod_EU, path: {path: a/b, basename: b, segments: [a, b]}}");
        let text = "{{ env }} {{path}} {{path.basename}} {{path[0]}} {{other}}";
        assert_eq!(fill_plain(text, &flattened(&parameters)), "Prod_EU a/b b a {{other}}");
    }

    #[test]
    fn a_patch_merges_maps_and_finalizers() {
        let own = node("{finalizers: [a], spec: {sources: [a], gone: 1, kept: 1}}");
        let patch = node("{finalizers: [b], spec: {sources: [b], gone: null}}");
        let wanted = node("{finalizers: [a, b], spec: {sources: [b], kept: 1}}");
        assert_eq!(patched(&own, &patch), wanted);
    }
}

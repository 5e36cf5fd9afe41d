//! A tree as the API server holds it: decoded into Go types, defaulted, with exact quantities.
//!
//! Generated API structs would not do: they drop unknown fields and places, and compare
//! quantities as strings.

use std::sync::Arc;

use super::quantity::{Quantity, QuantityError};
use crate::common::yaml::{
    Difference, Edit, Entry, FieldPath, Node, Segment, Value, differing_paths,
};
use crate::common::{Problem, nearest};

pub type Fields = &'static [(&'static str, Shape)];

/// The Go type of a field, as far as it decides which spellings are equal.
#[derive(Clone, Copy)]
pub enum Shape {
    /// `""` is the same as absent.
    Text,
    /// A pointer to a string: `""` is a value of its own.
    OptionalText,
    /// One of these, the first being the default.
    Choice(&'static [&'static str]),
    /// Free text with a default.
    Defaulted(&'static str),
    /// An `int32` that is not negative.
    Count,
    Flag,
    Quantity,
    /// Empty is the same as absent.
    Struct(Fields),
    /// A pointer to a struct: `{}` is a value of its own.
    OptionalStruct(Fields),
    Map(&'static Shape),
    List(&'static Shape),
    /// Not modelled: compared as written, less nulls and empty values.
    Any,
    /// Discarded, or of no concern here.
    Skipped,
}

/// Something in a manifest that the API server refuses, whatever is live.
#[derive(Clone, Debug, PartialEq)]
pub struct ValidationError {
    pub edit: Edit,
    pub reason: String,
    /// Whether the manifest decodes, and only its value is not allowed.
    pub is_decodable: bool,
}

impl ValidationError {
    pub fn new(field: impl Into<FieldPath>, node: &Node, reason: impl Into<String>) -> Self {
        let edit = Edit::new(field, None, Some(node));
        Self { edit, reason: reason.into(), is_decodable: false }
    }

    /// The error of the field at a dotted path, if that is written.
    pub fn at(root: &Node, field: &str, reason: impl Into<String>) -> Option<Self> {
        Some(Self::new(field, root.at(field)?, reason))
    }

    pub fn decodable(self) -> Self {
        Self { is_decodable: true, ..self }
    }
}

/// A tree both as written and as the server holds it.
#[derive(Clone, Debug)]
pub struct Decoded {
    pub field: FieldPath,
    pub written: Node,
    stored: Option<Node>,
    pub validation_errors: Vec<ValidationError>,
}

impl Decoded {
    /// Fails on a quantity that does not parse. `field` is the name of `node` in messages.
    pub fn new(field: impl Into<FieldPath>, node: &Node, shape: Shape) -> Result<Self, Problem> {
        let field = field.into();
        let (path, validation_errors) = Default::default();
        let mut decoder = Decoder { prefix: &field, root: node, path, validation_errors };
        let stored = decoder.decode(node, shape)?;
        let validation_errors = decoder.validation_errors;
        Ok(Self { field, written: node.clone(), stored, validation_errors })
    }

    pub fn stored_at(&self, dotted: &str) -> Option<&Node> {
        self.stored.as_ref()?.at(dotted)
    }

    /// What the server sees as different in `new`, in the words that the user wrote.
    pub fn differences(&self, new: &Self) -> Vec<Difference> {
        (differing_paths(self.stored.as_ref(), new.stored.as_ref()).into_iter())
            .map(|path| Difference::along(path, &new.field, &self.written, &new.written))
            .collect()
    }
}

/// The quantity that a string or number spells. `None` for a placeholder such as `${SIZE}`.
pub fn quantity(node: &Node) -> Result<Option<Quantity>, Problem> {
    if node.is_placeholder() {
        return Ok(None);
    }
    let text = node.display();
    node.scalar().unwrap_or_default().parse().map(Some).map_err(|error| {
        let help = match (error, node.text().and_then(Quantity::suggestion)) {
            (QuantityError::TooLarge, _) => "Write a smaller one.".to_owned(),
            (_, Some(meant)) => {
                format!("Did you mean `{meant}`? Units are Ki, Mi, Gi, Ti or k, M, G, T.")
            }
            (_, None) => "Write a number with a unit, such as `10Gi` or `500M`.".to_owned(),
        };
        Problem::new(format!("`{text}` is not a Kubernetes quantity")).help(help).at(&node.span)
    })
}

/// The count at a dotted path, such as `spec.replicas`.
pub fn count_at(root: &Node, dotted: &str) -> Result<Option<u64>, Problem> {
    root.at(dotted).map(|node| count_of(&dotted.into(), node)).transpose()
}

/// A count, or a percentage of `total` that `round` turns from hundredths into a count.
pub fn scaled(node: &Node, total: u64, round: fn(u64) -> u64) -> Option<u64> {
    match node.text() {
        Some(text) => Some(round(total.saturating_mul(text.strip_suffix('%')?.parse().ok()?))),
        None => node.int()?.try_into().ok(),
    }
}

pub fn count_of(field: &FieldPath, node: &Node) -> Result<u64, Problem> {
    as_count(node).ok_or_else(|| {
        Problem::new(format!(
            "`{field}` must be a whole number from 0 to {}, not `{}`",
            i32::MAX,
            node.display()
        ))
        .help("Write a number, without quotes.")
        .at(&node.span)
    })
}

fn as_count(node: &Node) -> Option<u64> {
    i32::try_from(node.int()?).ok()?.try_into().ok()
}

struct Decoder<'a> {
    prefix: &'a FieldPath,
    root: &'a Node,
    path: FieldPath,
    validation_errors: Vec<ValidationError>,
}

impl Decoder<'_> {
    /// `None` for what is the same as absent.
    fn decode(&mut self, node: &Node, shape: Shape) -> Result<Option<Node>, Problem> {
        let written = Some(node.value.clone());
        let value = match (shape, &node.value) {
            (Shape::Skipped, _) | (_, Value::Null) => None,
            _ if node.is_placeholder() => written,
            (Shape::OptionalText, Value::Text(_)) | (Shape::Flag, Value::Bool(_)) => written,
            (_, Value::Text(text)) if shape.is_absent(text) => None,
            (Shape::Text | Shape::Defaulted(_), Value::Text(_)) => written,
            (Shape::Choice(choices), Value::Text(text)) => {
                if !choices.contains(&&**text) {
                    let error = self.error(node, format!("must be one of {}", choices.join(", ")));
                    self.validation_errors.push(error.decodable());
                }
                written
            }
            (Shape::Count, _) if as_count(node).is_some() => written,
            (Shape::Quantity, _) => quantity(node)?.map(|it| Value::Text(it.canonical().into())),
            (Shape::Struct(fields), Value::Map(_)) => filled(self.fields(node, fields)?),
            (Shape::OptionalStruct(fields), Value::Map(_)) => {
                Some(Value::Map(self.fields(node, fields)?.into()))
            }
            (Shape::Map(shape), Value::Map(_)) => filled(self.map(node, *shape)?),
            (Shape::List(shape), Value::List(_)) => self.list(node, *shape)?,
            (Shape::Any, Value::Map(entries)) => {
                let decoded = entries.iter().map(|entry| self.entry(entry, Shape::Any).transpose());
                filled(decoded.flatten().collect::<Result<_, _>>()?)
            }
            (Shape::Any, Value::List(_)) => self.list(node, Shape::Any)?,
            (Shape::Any, _) => written,
            _ => {
                let error = self.error(node, format!("must be {}", shape.expectation()));
                let is_negative =
                    matches!(shape, Shape::Count) && node.int().is_some_and(|it| it < 0);
                self.validation_errors.push(if is_negative { error.decodable() } else { error });
                written
            }
        };
        Ok(value.map(|value| Node { value, span: node.span.clone() }))
    }

    fn entry(&mut self, entry: &Entry, shape: Shape) -> Result<Option<Entry>, Problem> {
        self.path.0.push(Segment::Key(Arc::clone(&entry.key)));
        let node = self.decode(&entry.node, shape)?;
        self.path.0.pop();
        Ok(node.map(|node| Entry { node, ..entry.clone() }))
    }

    fn fields(&mut self, node: &Node, fields: Fields) -> Result<Vec<Entry>, Problem> {
        let mut kept = Vec::new();
        for entry in node.entries() {
            match fields.iter().find(|(name, _)| **name == *entry.key) {
                Some((_, shape)) => kept.extend(self.entry(entry, *shape)?),
                None if entry.node.is_null() => {}
                None => self.unknown_field(entry, fields),
            }
        }
        Ok(kept)
    }

    /// In a map, a key with an empty value is still a key.
    fn map(&mut self, node: &Node, shape: Shape) -> Result<Vec<Entry>, Problem> {
        let decode = |entry: &Entry| {
            let empty = || Entry { node: entry.node.with_value(Value::Null), ..entry.clone() };
            Ok(self.entry(entry, shape)?.unwrap_or_else(empty))
        };
        node.entries().iter().map(decode).collect()
    }

    fn list(&mut self, node: &Node, shape: Shape) -> Result<Option<Value>, Problem> {
        let mut items = Vec::new();
        for (index, item) in node.items().iter().enumerate() {
            self.path.0.push(Segment::Index(index));
            items.push(self.decode(item, shape)?.unwrap_or_else(|| item.with_value(Value::Null)));
            self.path.0.pop();
        }
        Ok((!items.is_empty()).then(|| Value::List(items.into())))
    }

    fn unknown_field(&mut self, entry: &Entry, fields: Fields) {
        let names: Vec<&str> = fields.iter().map(|(name, _)| *name).collect();
        let hint = nearest(&entry.key, &names).map(|name| format!(" (did you mean `{name}`?)"));
        let at_key = Node { span: entry.key_span.clone(), ..entry.node.clone() };
        self.path.0.push(Segment::Key(Arc::clone(&entry.key)));
        let error = self.error(&at_key, format!("is an unknown field{}", hint.unwrap_or_default()));
        self.validation_errors.push(error);
        self.path.0.pop();
    }

    fn error(&self, node: &Node, reason: String) -> ValidationError {
        let field = self.prefix.join(&self.path.by_name(self.root));
        let name = self.path.last_key().map_or_else(|| field.to_string(), str::to_owned);
        ValidationError::new(field, node, format!("`{name}` {reason}"))
    }
}

fn filled(entries: Vec<Entry>) -> Option<Value> {
    (!entries.is_empty()).then(|| Value::Map(entries.into()))
}

impl Shape {
    /// Whether the server takes `text` as if the field were left out.
    fn is_absent(self, text: &str) -> bool {
        match self {
            Self::Text | Self::Any => text.is_empty(),
            Self::Defaulted(default) | Self::Choice(&[default, ..]) => {
                ["", default].contains(&text)
            }
            _ => false,
        }
    }

    fn expectation(self) -> &'static str {
        match self {
            Self::Count => "a whole number that is not negative",
            Self::Flag => "true or false, without quotes",
            Self::Struct(_) | Self::OptionalStruct(_) | Self::Map(_) => "a map",
            Self::List(_) => "a list",
            _ => "a string (put it in quotes)",
        }
    }
}

pub const TEXT_MAP: Shape = Shape::Map(&Shape::Text);

pub const LABEL_SELECTOR: Shape = Shape::OptionalStruct(&[
    ("matchLabels", TEXT_MAP),
    (
        "matchExpressions",
        Shape::List(&Shape::Struct(&[
            ("key", Shape::Text),
            ("operator", Shape::Text),
            ("values", Shape::List(&Shape::Text)),
        ])),
    ),
]);

pub const OBJECT_META: Shape = Shape::Struct(&[
    ("name", Shape::Text),
    ("namespace", Shape::Text),
    ("labels", TEXT_MAP),
    ("annotations", TEXT_MAP),
    ("finalizers", Shape::List(&Shape::Text)),
    ("generateName", Shape::Text),
    ("creationTimestamp", Shape::Text),
    ("deletionTimestamp", Shape::Text),
    ("deletionGracePeriodSeconds", Shape::Any),
    ("generation", Shape::Any),
    ("managedFields", Shape::Any),
    ("ownerReferences", Shape::Any),
    ("resourceVersion", Shape::Text),
    ("selfLink", Shape::Text),
    ("uid", Shape::Text),
]);

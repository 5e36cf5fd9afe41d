//! One thing that the user changed, with both values and where each is written.

use std::borrow::Cow;
use std::fmt;

use super::field_path::FieldPath;
use super::node::{Node, Value, is_placeholder};
use crate::common::redact::redacted;
use crate::common::span::Span;

/// One value before and after the change, as in `storage: 10Gi → 20Gi`.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit<Subject = FieldPath> {
    pub subject: Subject,
    pub old: Option<Written>,
    pub new: Option<Written>,
}

/// A value as the user wrote it.
#[derive(Clone, Debug)]
pub struct Written {
    pub value: WrittenValue,
    pub span: Span,
}

/// One side of an edit: a value, the name of a thing, or the order of a list.
#[derive(Clone, Debug, PartialEq)]
pub enum WrittenValue {
    Value(Value),
    /// An object or a list item, told by its name alone.
    Name(String),
    /// The names of a list's items, in order.
    Order(Vec<String>),
}

impl Written {
    pub fn name(name: &str, span: &Span) -> Self {
        Self { value: WrittenValue::Name(name.to_owned()), span: span.clone() }
    }

    pub fn order<'a>(names: impl IntoIterator<Item = &'a str>, span: &Span) -> Self {
        let names = names.into_iter().map(str::to_owned).collect();
        Self { value: WrittenValue::Order(names), span: span.clone() }
    }

    pub fn is(&self, value: &Value) -> bool {
        matches!(&self.value, WrittenValue::Value(own) if own == value)
    }

    /// The text of a string, number or flag.
    pub fn scalar(&self) -> Option<Cow<'_, str>> {
        match &self.value {
            WrittenValue::Value(value) => value.scalar(),
            WrittenValue::Name(name) => Some(name.into()),
            WrittenValue::Order(_) => None,
        }
    }

    /// Whether the value, or a key or text within it, passes `test`.
    pub fn has_text(&self, test: impl Fn(&str) -> bool) -> bool {
        match &self.value {
            WrittenValue::Value(value) => value.has_text(&test),
            WrittenValue::Name(name) => test(name),
            WrittenValue::Order(names) => names.iter().any(|name| test(name)),
        }
    }
}

impl From<&Node> for Written {
    fn from(node: &Node) -> Self {
        Self { value: WrittenValue::Value(node.value.clone()), span: node.span.clone() }
    }
}

/// Equal by value, wherever they are written.
impl PartialEq for Written {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Edit {
    pub fn new(field: impl Into<FieldPath>, old: Option<&Node>, new: Option<&Node>) -> Self {
        Self::of(field.into(), old, new)
    }

    /// The edit of the field at a dotted path, if it was edited.
    pub fn at(field: &str, old: &Node, new: &Node) -> Option<Self> {
        let (old, new) = (old.at(field), new.at(field));
        (old != new).then(|| Self::new(field, old, new))
    }

    /// The same edit, named from further up.
    pub fn beneath(self, prefix: &FieldPath) -> Self {
        Self { subject: prefix.join(&self.subject), ..self }
    }
}

impl<Subject> Edit<Subject> {
    pub fn of(subject: Subject, old: Option<&Node>, new: Option<&Node>) -> Self {
        Self { subject, old: old.map(Into::into), new: new.map(Into::into) }
    }

    pub fn written(&self) -> impl Iterator<Item = &Written> {
        self.old.iter().chain(&self.new)
    }

    pub fn has_placeholder(&self) -> bool {
        self.written().any(|written| written.has_text(is_placeholder))
    }

    /// The old and the new value, for people.
    pub fn shown(&self) -> [Option<String>; 2] {
        [&self.old, &self.new].map(|written| written.as_ref().map(Written::to_string))
    }
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            WrittenValue::Value(value) => value.display().fmt(f),
            WrittenValue::Name(name) => f.write_str(name),
            WrittenValue::Order(names) => write!(f, "[{}]", names.join(", ")),
        }
    }
}

impl<Subject: fmt::Display> fmt::Display for Edit<Subject> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 100;
        let short = |value: String| match value.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}…", value.get(..end).unwrap_or(&value)),
            None => value,
        };
        let subject = &self.subject;
        match self.shown().map(|value| value.as_deref().map(redacted)) {
            [Some(old), Some(new)] if old == new => write!(f, "{subject}: {}", short(new)),
            [Some(old), Some(new)] => write!(f, "{subject}: {} → {}", short(old), short(new)),
            [Some(old), None] => write!(f, "{subject}: {} → (removed)", short(old)),
            [None, Some(new)] => write!(f, "{subject}: (none) → {}", short(new)),
            [None, None] => subject.fmt(f),
        }
    }
}

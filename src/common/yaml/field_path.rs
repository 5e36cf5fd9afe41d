//! The way from a node down to one of its fields.

use std::fmt;
use std::sync::Arc;

use super::node::{Node, Value};

/// One step of a field path: a key, or an item by its position or its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Key(Arc<str>),
    /// A key that is always written in brackets, such as that of a label.
    Quoted(Arc<str>),
    Index(usize),
    /// The list item of this name.
    Named(Arc<str>),
    /// The item of this name, in a list at any depth.
    Nested(Arc<str>),
}

/// The way to a field, such as `spec.volumeClaimTemplates[data].spec`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldPath(pub Vec<Segment>);

/// From a dotted path such as `spec.replicas`. The empty text is the root.
impl From<&str> for FieldPath {
    fn from(dotted: &str) -> Self {
        Self::default().at(dotted)
    }
}

impl From<&Self> for FieldPath {
    fn from(path: &Self) -> Self {
        path.clone()
    }
}

impl FieldPath {
    pub fn with(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    /// Continues along a dotted path.
    pub fn at(&self, dotted: &str) -> Self {
        let keys = dotted.split_terminator('.').map(|key| Segment::Key(key.into()));
        Self(self.0.iter().cloned().chain(keys).collect())
    }

    /// Continues to the list item of this name.
    pub fn item(&self, name: &str) -> Self {
        self.with(Segment::Named(name.into()))
    }

    pub fn join(&self, rest: &Self) -> Self {
        Self([&self.0[..], &rest.0].concat())
    }

    pub fn parent(&self) -> Self {
        Self(self.0.split_last().map_or(vec![], |(_, rest)| rest.to_vec()))
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }

    pub fn strip_prefix(&self, prefix: &Self) -> Option<Self> {
        self.0.strip_prefix(&prefix.0[..]).map(|rest| Self(rest.to_vec()))
    }

    /// Whether the path starts with a dotted one, in which `*` stands for any one segment.
    pub fn is_under(&self, dotted: &str) -> bool {
        let mut segments = self.0.iter();
        dotted.split('.').all(|wanted| {
            segments.next().is_some_and(|own| wanted == "*" || own.key() == Some(wanted))
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(Segment::key)
    }

    pub fn last_key(&self) -> Option<&str> {
        self.0.last()?.key()
    }

    pub fn follow<'a>(&self, root: &'a Node) -> Option<&'a Node> {
        self.0.iter().try_fold(root, |node, segment| segment.follow(node))
    }

    /// `root` with the node at this path replaced or taken out.
    pub fn replace(&self, root: &Node, node: Option<Node>) -> Node {
        let Some((segment, rest)) = self.0.split_first() else {
            return node.unwrap_or_else(|| root.with_value(Value::Null));
        };
        let old = segment.follow(root);
        let inner = match old {
            _ if rest.is_empty() => node,
            Some(child) => Some(Self(rest.to_vec()).replace(child, node)),
            None => return root.clone(),
        };
        match (segment.key(), old) {
            (Some(key), _) if root.is_map() => root.with(key, inner),
            (None, Some(old)) => root.with_items(root.items().iter().filter_map(|item| {
                if std::ptr::eq(item, old) { inner.clone() } else { Some(item.clone()) }
            })),
            _ => root.clone(),
        }
    }

    /// The same path, with each list item that has a name in `root` going by that name.
    pub fn by_name(&self, root: &Node) -> Self {
        let mut node = Some(root);
        let named = |segment: &Segment| {
            node = node.and_then(|parent| segment.follow(parent));
            match (segment, node.and_then(Node::item_name)) {
                (Segment::Index(_), Some(name)) => Segment::Named(name.into()),
                _ => segment.clone(),
            }
        };
        Self(self.0.iter().map(named).collect())
    }
}

impl Segment {
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Key(key) | Self::Quoted(key) => Some(key),
            Self::Index(_) | Self::Named(_) | Self::Nested(_) => None,
        }
    }

    /// The key, or the item's name.
    pub fn word(&self) -> Option<&str> {
        match self {
            Self::Key(word) | Self::Quoted(word) | Self::Named(word) | Self::Nested(word) => {
                Some(word)
            }
            Self::Index(_) => None,
        }
    }

    pub fn follow<'a>(&self, node: &'a Node) -> Option<&'a Node> {
        let item = |name: &str| node.items().iter().find(|item| item.item_name() == Some(name));
        match self {
            Self::Key(key) | Self::Quoted(key) => node.entry(key).map(|entry| &entry.node),
            Self::Index(index) => node.items().get(*index),
            Self::Named(name) => item(name),
            Self::Nested(name) => {
                item(name).or_else(|| node.children().find_map(|child| self.follow(child)))
            }
        }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, segment)| match segment {
            Segment::Key(key) if !key.contains(['.', '/']) => {
                write!(f, "{}{key}", if position == 0 { "" } else { "." })
            }
            Segment::Key(key) | Segment::Quoted(key) => write!(f, "[\"{key}\"]"),
            Segment::Index(index) => write!(f, "[{index}]"),
            Segment::Named(name) => write!(f, "[{name}]"),
            Segment::Nested(name) => write!(f, ": {name}"),
        })
    }
}

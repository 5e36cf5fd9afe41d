//! Differences between two trees, each with its field, both values and both places.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::object::Object;
use crate::place::Place;
use crate::yaml::{Node, Value};

/// Maps whose keys are separate settings, so that adding the map is told key by key.
const OPEN_MAPS: [&str; 7] =
    ["metadata", "labels", "annotations", "spec", "resources", "requests", "limits"];

/// A value as the user wrote it.
#[derive(Clone, Debug)]
pub struct Written {
    pub value: String,
    pub place: Place,
}

impl From<&Node> for Written {
    fn from(node: &Node) -> Self {
        Self { value: node.to_string(), place: node.place.clone() }
    }
}

/// What the user changed: the cause of a finding.
#[derive(Clone, Debug)]
pub struct Edit {
    pub field: String,
    pub old: Option<Written>,
    pub new: Option<Written>,
}

impl Edit {
    pub fn new(field: impl Into<String>, old: Option<&Node>, new: Option<&Node>) -> Self {
        Self { field: field.into(), old: old.map(Into::into), new: new.map(Into::into) }
    }

    /// The edit of the field at a dotted path, if it was edited.
    pub fn at(field: &str, old: &Node, new: &Node) -> Option<Self> {
        let (old, new) = (old.at(field), new.at(field));
        (old != new).then(|| Self::new(field, old, new))
    }

    pub fn removal(object: &Object) -> Self {
        Self { field: object.kind.clone(), old: Some(Self::name_of(object)), new: None }
    }

    pub fn addition(object: &Object) -> Self {
        Self { field: object.kind.clone(), old: None, new: Some(Self::name_of(object)) }
    }

    fn name_of(object: &Object) -> Written {
        Written { value: object.name.clone(), place: object.place().clone() }
    }

    pub fn has_placeholder(&self) -> bool {
        self.old.iter().chain(&self.new).any(|it| crate::yaml::is_placeholder(&it.value))
    }

    pub fn values(&self) -> (Option<&str>, Option<&str>) {
        (self.old.as_ref().map(|it| &*it.value), self.new.as_ref().map(|it| &*it.value))
    }
}

impl PartialEq for Edit {
    fn eq(&self, other: &Self) -> bool {
        self.field == other.field && self.values() == other.values()
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 100;
        let short = |value: &str| match value.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}…", value.get(..end).unwrap_or(value)),
            None => value.to_owned(),
        };
        let field = &self.field;
        match self.values() {
            (Some(old), Some(new)) if old == new => write!(f, "{field}: {}", short(new)),
            (Some(old), Some(new)) => write!(f, "{field}: {} → {}", short(old), short(new)),
            (Some(old), None) => write!(f, "{field}: {} → (removed)", short(old)),
            (None, Some(new)) => write!(f, "{field}: (none) → {}", short(new)),
            (None, None) => f.write_str(field),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(Arc<str>),
    Index(usize),
    /// The list item of this name.
    Named(Arc<str>),
}

/// A way down from some node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route(pub Vec<Step>);

impl Route {
    /// Whether the route starts with a dotted path, in which `*` stands for any one step.
    pub fn is_under(&self, path: &str) -> bool {
        let mut steps = self.0.iter();
        path.split('.').all(|wanted| match steps.next() {
            Some(Step::Key(key)) => wanted == "*" || **key == *wanted,
            Some(_) => wanted == "*",
            None => false,
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Key(key) => Some(&**key),
            _ => None,
        })
    }

    pub fn last_key(&self) -> Option<&str> {
        match self.0.last()? {
            Step::Key(key) => Some(key),
            _ => None,
        }
    }

    pub fn follow<'a>(&self, root: &'a Node) -> Option<&'a Node> {
        self.0.iter().try_fold(root, |node, step| step.follow(node))
    }

    /// `root` with the node at this route replaced or taken out.
    pub fn replace(&self, root: &Node, node: Option<Node>) -> Node {
        let Some((step, rest)) = self.0.split_first() else {
            return node.unwrap_or_else(|| root.with_value(Value::Null));
        };
        let inner = match step.follow(root) {
            Some(child) if !rest.is_empty() => Some(Self(rest.to_vec()).replace(child, node)),
            None if !rest.is_empty() => return root.clone(),
            _ => node,
        };
        match step {
            Step::Key(key) if root.is_map() => root.with(key, inner),
            Step::Key(_) => root.clone(),
            _ => {
                let Some(old) = step.follow(root) else { return root.clone() };
                root.with_items(root.items().iter().filter_map(|it| {
                    if std::ptr::eq(it, old) { inner.clone() } else { Some(it.clone()) }
                }))
            }
        }
    }

    /// The field's name for people: list items go by their own name where they have one.
    pub fn describe(&self, prefix: &str, root: &Node) -> String {
        let mut field = prefix.to_owned();
        let mut node = Some(root);
        for step in &self.0 {
            node = node.and_then(|node| step.follow(node));
            let name = node.and_then(item_name);
            field = match (step, name) {
                (Step::Key(key), _) if key.contains(['.', '/']) => format!("{field}[\"{key}\"]"),
                (Step::Key(key), _) if field.is_empty() => key.to_string(),
                (Step::Key(key), _) => format!("{field}.{key}"),
                (Step::Named(name), _) => format!("{field}[{name}]"),
                (Step::Index(_), Some(name)) => format!("{field}[{name}]"),
                (Step::Index(index), None) => format!("{field}[{index}]"),
            };
        }
        field
    }
}

impl Step {
    fn follow<'a>(&self, node: &'a Node) -> Option<&'a Node> {
        match self {
            Self::Key(key) => node.entry(key).map(|entry| &entry.node),
            Self::Index(index) => node.items().get(*index),
            Self::Named(name) => node.items().iter().find(|it| item_name(it) == Some(name)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub route: Route,
    pub edit: Edit,
}

impl Difference {
    /// The values that `old` and `new` hold at `route`.
    pub fn along(route: Route, prefix: &str, old: &Node, new: &Node) -> Self {
        let (before, after) = (route.follow(old), route.follow(new));
        let field = route.describe(prefix, if after.is_some() { new } else { old });
        Self { edit: Edit::new(field, before, after), route }
    }

    /// Every difference, as written.
    pub fn between(prefix: &str, old: &Node, new: &Node) -> Vec<Self> {
        let routes = differing_routes(Some(old), Some(new)).into_iter();
        routes.map(|route| Self::along(route, prefix, old, new)).collect()
    }
}

pub fn edits(differences: impl IntoIterator<Item = Difference>) -> Vec<Edit> {
    differences.into_iter().map(|difference| difference.edit).collect()
}

/// The deepest routes at which two trees differ.
pub fn differing_routes(old: Option<&Node>, new: Option<&Node>) -> Vec<Route> {
    let mut found = Vec::new();
    descend(old, new, &mut Route::default(), &mut found);
    found
}

fn descend(old: Option<&Node>, new: Option<&Node>, route: &mut Route, found: &mut Vec<Route>) {
    if old == new {
        return;
    }
    let is_open = route.0.is_empty() || route.last_key().is_some_and(|it| OPEN_MAPS.contains(&it));
    let steps: Vec<Step> = match (old.map(|it| &it.value), new.map(|it| &it.value)) {
        (Some(Value::Map(a)), Some(Value::Map(b))) => {
            let mut keys: Vec<_> = a.iter().chain(b.iter()).map(|entry| &entry.key).collect();
            keys.sort();
            keys.dedup();
            keys.into_iter().cloned().map(Step::Key).collect()
        }
        (Some(Value::Map(only)), None) | (None, Some(Value::Map(only))) if is_open => {
            only.iter().map(|entry| Step::Key(Arc::clone(&entry.key))).collect()
        }
        (Some(Value::List(a)), Some(Value::List(b)))
            if a.len() == b.len() && a.iter().chain(b.iter()).all(Node::is_map) =>
        {
            (0..a.len()).map(Step::Index).collect()
        }
        (Some(Value::List(a)), Some(Value::List(b))) => named_steps(a, b).unwrap_or_default(),
        _ => vec![],
    };
    if steps.is_empty() {
        found.push(route.clone());
    }
    for step in steps {
        let (old, new) = (old.and_then(|it| step.follow(it)), new.and_then(|it| step.follow(it)));
        route.0.push(step);
        descend(old, new, route, found);
        route.0.pop();
    }
}

fn item_name(item: &Node) -> Option<&str> {
    item.text_at("name").or(item.text_at("metadata.name"))
}

/// For two lists in which every item has a name of its own, a step to each name.
fn named_steps(a: &[Node], b: &[Node]) -> Option<Vec<Step>> {
    let [a, b] = [a, b].map(|list| {
        let names = list.iter().map(item_name).collect::<Option<BTreeSet<_>>>()?;
        (names.len() == list.len()).then_some(names)
    });
    Some(a?.union(&b?).map(|name| Step::Named((*name).into())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::node;

    #[test]
    fn fields_are_named_as_people_would() {
        let old = node("{containers: [{name: app, image: a}], modes: [x]}");
        let new = node("{containers: [{name: app, image: b}], labels: {helm.sh/chart: c}}");
        let found = edits(Difference::between("spec", &old, &new));
        assert_eq!(
            found.iter().map(Edit::to_string).collect::<Vec<_>>(),
            [
                "spec.containers[app].image: a → b",
                r#"spec.labels["helm.sh/chart"]: (none) → c"#,
                "spec.modes: [x] → (removed)",
            ],
        );
    }
}

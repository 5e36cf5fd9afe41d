//! Differences between two trees, each with its field, both values and both places.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::edit::Edit;
use super::field_path::{FieldPath, Segment};
use super::node::{Node, Value};

/// Maps whose keys are separate settings, so that adding the map is told key by key.
const OPEN_MAPS: [&str; 7] =
    ["metadata", "labels", "annotations", "spec", "resources", "requests", "limits"];

/// A field whose value differs between two documents.
#[derive(Clone, Debug)]
pub struct Difference {
    /// From the compared nodes, with list items by their position.
    pub path: FieldPath,
    pub edit: Edit,
}

impl Difference {
    /// The values that `old` and `new` hold at `path`. `prefix` is where the two are themselves.
    pub fn along(path: FieldPath, prefix: &FieldPath, old: &Node, new: &Node) -> Self {
        let (before, after) = (path.follow(old), path.follow(new));
        let field = prefix.join(&path.by_name(if after.is_some() { new } else { old }));
        Self { edit: Edit::new(field, before, after), path }
    }

    /// Every difference, as written.
    pub fn between(prefix: impl Into<FieldPath>, old: &Node, new: &Node) -> Vec<Self> {
        let (prefix, paths) = (prefix.into(), differing_paths(Some(old), Some(new)));
        paths.into_iter().map(|path| Self::along(path, &prefix, old, new)).collect()
    }
}

pub fn edits(differences: impl IntoIterator<Item = Difference>) -> Vec<Edit> {
    differences.into_iter().map(|difference| difference.edit).collect()
}

/// The deepest paths at which two trees differ.
pub fn differing_paths(old: Option<&Node>, new: Option<&Node>) -> Vec<FieldPath> {
    let mut found = Vec::new();
    descend(old, new, &mut FieldPath::default(), &mut found);
    found
}

fn descend(
    old: Option<&Node>,
    new: Option<&Node>,
    path: &mut FieldPath,
    found: &mut Vec<FieldPath>,
) {
    if old == new {
        return;
    }
    let is_open = path.0.is_empty() || path.last_key().is_some_and(|it| OPEN_MAPS.contains(&it));
    let segments: Vec<Segment> = match (old.map(|it| &it.value), new.map(|it| &it.value)) {
        (Some(Value::Map(a)), Some(Value::Map(b))) => {
            let keys = a.iter().merge_by(b.iter(), |a, b| a.key <= b.key).map(|entry| &entry.key);
            keys.dedup().cloned().map(Segment::Key).collect()
        }
        (Some(Value::Map(only)), None) | (None, Some(Value::Map(only))) if is_open => {
            only.iter().map(|entry| Segment::Key(Arc::clone(&entry.key))).collect()
        }
        (Some(Value::List(a)), Some(Value::List(b)))
            if a.len() == b.len() && a.iter().chain(b.iter()).all(Node::is_map) =>
        {
            (0..a.len()).map(Segment::Index).collect()
        }
        (Some(Value::List(a)), Some(Value::List(b))) => named_segments(a, b).unwrap_or_default(),
        _ => vec![],
    };
    if segments.is_empty() {
        found.push(path.clone());
    }
    for segment in segments {
        let (old, new) =
            (old.and_then(|it| segment.follow(it)), new.and_then(|it| segment.follow(it)));
        path.0.push(segment);
        descend(old, new, path, found);
        path.0.pop();
    }
}

/// For two lists in which every item has a name of its own, a step to each name.
fn named_segments(a: &[Node], b: &[Node]) -> Option<Vec<Segment>> {
    let [a, b] = [a, b].map(|list| {
        let names = list.iter().map(Node::item_name).collect::<Option<BTreeSet<_>>>()?;
        (names.len() == list.len()).then_some(names)
    });
    Some(a?.union(&b?).map(|name| Segment::Named((*name).into())).collect())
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

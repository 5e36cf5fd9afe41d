//! Which of the values that look like storage were edited.

use std::collections::BTreeMap;

use super::fields::{Setting, StorageFields};
use crate::k8s::schema;
use crate::yaml::{Edit, FieldPath, Node, Value};

impl StorageFields {
    /// The edits of storage, then those of a count, switch or name above storage that was there
    /// before. A list item that is renamed shows as its fields being removed and added.
    pub fn edits(&self, new: &Self) -> Vec<Edit> {
        let [before, after] = [self, new].map(|all| all.fields.iter().map(|(_, setting)| setting));
        let mut edits = edits_between(before, after);
        // A feature that is spelled out as off was most likely off before.
        edits.retain(|edit| {
            edit.old.is_some() || edit.written().all(|it| !it.is(&Value::Bool(false)))
        });

        let is_above_storage = |count: &&Setting| {
            let parent = count.path.parent();
            let is_about_holder = matches!(parent.last_key(), Some("metadata" | "destination"));
            let holder = if is_about_holder { parent.parent() } else { parent };
            self.own().any(|storage| storage.path.starts_with(&holder))
        };
        let [before, after] = [self, new].map(|all| all.counts.iter().filter(is_above_storage));
        let switches_on =
            |edit: &Edit| edit.new.as_ref().is_some_and(|it| it.is(&Value::Bool(true)));
        edits.extend(edits_between(before, after).into_iter().filter(|edit| !switches_on(edit)));
        edits
    }
}

/// Items with no name share a path. Of those, the equal ones cancel, and the rest pair in order.
pub fn edits_between<'a>(
    old: impl Iterator<Item = &'a Setting>,
    new: impl Iterator<Item = &'a Setting>,
) -> Vec<Edit> {
    let mut by_path: BTreeMap<&FieldPath, [Vec<&Node>; 2]> = BTreeMap::new();
    old.for_each(|setting| by_path.entry(&setting.path).or_default()[0].push(&setting.node));
    for Setting { path, node } in new {
        let [before, after] = by_path.entry(path).or_default();
        match before.iter().position(|old| is_same(old, node)) {
            Some(position) => drop(before.remove(position)),
            None => after.push(node),
        }
    }
    let edits = by_path.into_iter().flat_map(|(path, [before, after])| {
        (0..before.len().max(after.len())).map(move |index| {
            Edit::new(path, before.get(index).copied(), after.get(index).copied())
        })
    });
    edits.collect()
}

fn is_same(old: &Node, new: &Node) -> bool {
    let amount = |node| schema::quantity(node).ok().flatten();
    old == new || amount(old).is_some_and(|own| Some(own) == amount(new))
}

/// Whether a chart goes to another major version. Of a range, the first number counts.
pub fn is_major_step(version: &Edit) -> bool {
    let [old, new] = version.shown().map(|text| {
        let text = text?;
        let mut numbers = text.split(|letter: char| !letter.is_ascii_digit());
        numbers.find_map(|number| number.parse::<u64>().ok())
    });
    old.zip(new).is_some_and(|(old, new)| old != new)
}

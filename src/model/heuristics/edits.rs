//! Which of the values that look like storage were edited.

use std::collections::BTreeMap;

use super::fields::StorageFields;
use super::lines::Setting;
use super::names::Role;
use crate::common::yaml::{Edit, FieldPath, Node, Value};
use crate::model::k8s::schema;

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
        // Stored fingerprints need this: they hash the edits above alone, wherever there are any.
        if edits.is_empty() { self.indirect_edits(new) } else { edits }
    }

    /// The switches that are spelled out as off. In a chart's values, the default may be on.
    pub fn switched_off(&self, new: &Self) -> Vec<Edit> {
        let [before, after] = [self, new].map(|all| {
            all.fields.iter().filter(|(role, _)| *role == Role::Switch).map(|(_, setting)| setting)
        });
        edits_between(before, after)
    }

    /// The edits of details, and the members that leave a list beside which storage is set.
    fn indirect_edits(&self, new: &Self) -> Vec<Edit> {
        let is_beside_storage = |member: &&Setting| {
            self.own().any(|it| {
                it.path.starts_with(&member.path.parent()) && !it.path.starts_with(&member.path)
            })
        };
        let [before, after] = [self, new].map(|all| all.members.iter().filter(is_beside_storage));
        let mut edits = edits_between(before, after);
        edits.retain(|edit| edit.old.is_some());
        let details = edits_between(self.details.iter(), new.details.iter());
        edits.extend(details.into_iter().filter(|edit| !stops_deleting(edit)));
        edits
    }
}

/// A policy that stops deleting is harmless, except in a StorageClass, where it is immutable.
fn stops_deleting(edit: &Edit) -> bool {
    match edit.shown() {
        [_, Some(new)] => new == "Retain" && !edit.subject.keys().any(|key| key.contains("lass")),
        [old, None] => old.is_some_and(|old| old == "Delete"),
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

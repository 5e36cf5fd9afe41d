//! The storage in a resource that its profile does not describe. No profile has every claim of its
//! kinds, and one may have a slip in a path.

use super::changes::Changed;
use super::layout::Layout;
use crate::common::yaml::{Edit, Entry, FieldPath, Node, Value};
use crate::input::config::{Condition, PathMatch, ProfilePath, RetentionRule, SetShape};
use crate::model::k8s::Object;
use crate::predict::controllers::unknown;

/// The first edit of such storage that no row watches either.
pub fn edit(old: &Layout<'_>, new: &Layout<'_>, changes: &[Changed<'_>]) -> Option<Edit> {
    let is_described = |field: &FieldPath| {
        let mut described = changes.iter().flat_map(|change| &change.causes).map(|it| &it.subject);
        // A claim that is on one side only is still described on the other.
        let mut members = [old, new].into_iter().flat_map(Layout::members);
        described.any(|other| other.starts_with(field) || field.starts_with(other))
            || members.any(|member| member.reads(field))
    };
    let edits = |form| unknown::storage_edits(&rest(old, form), &rest(new, form)).into_iter();
    // A size is known by the class beside it, even if the profile reads that class.
    let is_of_a_value = |edit: &Edit| edit.written().any(|value| value.scalar().is_some());
    let mut all = edits(ReadField::Removed).chain(edits(ReadField::Blanked).filter(is_of_a_value));
    let is_judged = |edit: &Edit| {
        changes.iter().flat_map(|change| &change.causes).any(|cause| is_same_place(cause, edit))
    };
    all.find(|edit| !is_described(&edit.subject) && !is_judged(edit))
}

fn is_same_place(one: &Edit, other: &Edit) -> bool {
    one.written().map(|it| &it.span.range).eq(other.written().map(|it| &it.span.range))
}

pub fn has_storage(layout: &Layout<'_>) -> bool {
    unknown::has_storage(&rest(layout, ReadField::Removed))
}

/// What becomes of a field that the profile reads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ReadField {
    Removed,
    /// Its key stays.
    Blanked,
}

/// The resource without the fields that its claims are read from.
fn rest(layout: &Layout<'_>, form: ReadField) -> Object {
    let settings = settings(layout);
    let parts: Vec<&Node> =
        layout.members().flat_map(|member| &member.parts).chain(&settings).collect();
    let object = layout.context.object;
    let root = without(&object.root, &parts, form).unwrap_or_else(|| object.root.only(&[]));
    Object { root, ..object.clone() }
}

/// The counts and switches that the profile reads, and the claims that those have turned off.
fn settings(Layout { profile, context, .. }: &Layout<'_>) -> Vec<Node> {
    if !profile.has_example {
        return vec![];
    }
    let root = &context.object.root;
    let nodes = |path: &ProfilePath, here: &PathMatch| {
        path.select(root, here).into_iter().filter_map(|it| it.node)
    };
    let is_own = |set: &&SetShape| set.kinds.iter().any(|kind| context.object.is(kind));
    let (mut switches, mut claims) = (Vec::new(), Vec::new());
    for set in profile.sets.iter().filter(is_own) {
        for here in set.at.select(root, &PathMatch::root(root)) {
            let rows = profile.rows.iter().flat_map(|row| row.all.iter().chain(&row.any));
            let tested = rows.chain(&set.conditions).flat_map(Condition::fields);
            let rules = [&set.when_removed].into_iter().chain(&set.when_scaled);
            let policies = rules
                .flat_map(RetentionRule::alternatives)
                .filter_map(|it| Some(&it.field.as_ref()?.0));
            let paths = set.count.iter().chain(&set.enabled).chain(tested).chain(policies);
            switches.extend(paths.flat_map(|it| nodes(it, &here)));
            for claim in &set.claims {
                for here in claim.at.select(root, &here) {
                    let tested = claim.conditions.iter().flat_map(Condition::fields);
                    switches.extend(tested.flat_map(|it| nodes(it, &here)));
                    claims.extend(claim.parts.iter().flat_map(|it| nodes(&it.1, &here)));
                }
            }
        }
    }
    switches.retain(|it| it.scalar().is_some());
    [switches, claims].concat()
}

/// `None` if nothing is left of it.
fn without(node: &Node, parts: &[&Node], form: ReadField) -> Option<Node> {
    if parts.iter().any(|part| part.span.range == node.span.range && *part == node) {
        return (form == ReadField::Blanked).then(|| node.with_value(Value::Null));
    }
    let left = match &node.value {
        Value::Map(entries) => {
            let entry =
                |old: &Entry| Some(Entry { node: without(&old.node, parts, form)?, ..old.clone() });
            node.with_value(Value::Map(entries.iter().filter_map(entry).collect()))
        }
        Value::List(items) => {
            node.with_items(items.iter().filter_map(|it| without(it, parts, form)))
        }
        _ => return Some(node.clone()),
    };
    let is_empty = left.children().next().is_none();
    (!is_empty).then_some(left)
}

//! The storage in a resource that its profile does not describe. No profile has every claim of its
//! kinds, and one may have a slip in a path.

use super::changes::Changed;
use super::layout::Layout;
use crate::controllers::unknown;
use crate::k8s::Object;
use crate::yaml::{Edit, Entry, FieldPath, Node, Value};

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
    let parts: Vec<&Node> = layout.members().flat_map(|member| &member.parts).collect();
    let object = layout.context.object;
    let root = without(&object.root, &parts, form).unwrap_or_else(|| object.root.only(&[]));
    Object { root, ..object.clone() }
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

//! Whether an edit of a file came out of a render. If it did, the controllers have seen it.

use std::collections::BTreeMap;

use crate::common::yaml::{Edit, Node, Written, WrittenValue};
use crate::common::{Side, Sides};
use crate::compare::assemble::AffectedDeployments;
use crate::compare::index::Deployment;
use crate::model::heuristics::StorageFields;
use crate::model::k8s::{Object, schema};

/// How the storage differs between the renders of base and head.
pub struct RenderedEdits {
    /// Each old and new value.
    values: Vec<Sides<Option<String>>>,
    /// Whether anything at all differs.
    pub has_changes: bool,
}

impl RenderedEdits {
    pub fn of(
        reached: &AffectedDeployments,
        is_wanted: impl Fn(&Deployment, &Object) -> bool,
    ) -> Self {
        let mut objects: BTreeMap<_, Sides<Option<&Object>>> = BTreeMap::new();
        for side in Side::BOTH {
            for deployment in side.of(&reached.deployments).iter() {
                // What a deployer is given is not yet what it makes of it.
                let is_result = |object: &&Object| {
                    is_wanted(deployment, object) && !reached.coverage.is_planned_from(object)
                };
                for object in deployment.objects.iter().filter(is_result) {
                    let sides = objects.entry((&deployment.id, object.identity())).or_default();
                    *side.of_mut(sides) = Some(object);
                }
            }
        }
        objects.retain(|_, [old, new]| old.map(|it| &it.root) != new.map(|it| &it.root));
        let edits = objects.values().flat_map(|sides| {
            let [old, new] = sides.map(|it| it.map(StorageFields::of_object).unwrap_or_default());
            old.edits(&new)
        });
        Self { values: edits.map(|edit| edit.shown()).collect(), has_changes: !objects.is_empty() }
    }

    /// A size or a class comes out as it is written. A switch or a count may become anything.
    pub fn shows(&self, edit: &Edit) -> bool {
        let is_class = edit.subject.last_key().is_some_and(|key| key.contains("lass"));
        let [old, new] = [&edit.old, &edit.new].map(|written| literal(written.as_ref()?, is_class));
        self.values.iter().any(|[before, after]| match (&old, &new) {
            (None, None) => true,
            (None, _) => *after == new,
            (_, None) => *before == old,
            // An object that is renamed too shows as a removal.
            _ => *before == old && (*after == new || after.is_none()),
        })
    }
}

fn literal(written: &Written, is_class: bool) -> Option<String> {
    let WrittenValue::Value(value) = &written.value else { return None };
    let node = Node { value: value.clone(), span: written.span.clone() };
    let is_literal = is_class || matches!(schema::quantity(&node), Ok(Some(_)));
    if is_literal && !node.is_placeholder() { node.text().map(str::to_owned) } else { None }
}

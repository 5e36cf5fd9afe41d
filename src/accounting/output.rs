//! Whether an edit of a file came out of a render. If it did, the controllers have seen it.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::Deployment;
use crate::common::Side;
use crate::compare::Reached;
use crate::k8s::{Object, schema};
use crate::signs::StorageFields;
use crate::yaml::{Edit, Node, WrittenValue};

/// How the storage differs between the renders of base and head.
pub struct RenderedEdits {
    /// The old and new values.
    values: BTreeSet<String>,
    /// Whether anything at all differs.
    pub has_changes: bool,
}

impl RenderedEdits {
    pub fn of(reached: &Reached, is_wanted: impl Fn(&Deployment, &Object) -> bool) -> Self {
        let mut objects: BTreeMap<_, [Option<&Object>; 2]> = BTreeMap::new();
        for side in Side::BOTH {
            for deployment in side.of(&reached.deployments) {
                // What a deployer is given is not yet what it makes of it.
                let results = deployment.objects.iter().filter(|it| {
                    is_wanted(deployment, it) && !reached.coverage.is_planned_from(it)
                });
                for object in results {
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
        let values = edits.flat_map(|edit| edit.shown()).flatten().collect();
        Self { values, has_changes: !objects.is_empty() }
    }

    /// A size or a class comes out as it is written. A switch or a count may become anything.
    pub fn shows(&self, edit: &Edit) -> bool {
        let Some(written) = edit.new.as_ref().or(edit.old.as_ref()) else { return true };
        let WrittenValue::Value(value) = &written.value else { return true };
        let node = Node { value: value.clone(), span: written.span.clone() };
        let is_class = edit.subject.last_key().is_some_and(|key| key.contains("lass"));
        let is_literal = is_class || matches!(schema::quantity(&node), Ok(Some(_)));
        match node.text().filter(|_| is_literal && !node.is_placeholder()) {
            Some(text) => self.values.contains(text),
            None => !self.values.is_empty(),
        }
    }
}

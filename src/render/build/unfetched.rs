//! A chart that is not fetched leaves a gap, and a stand-in object that holds its values, so that a
//! change of its storage values can still be told.

use super::{Gap, Job, fetch};
use crate::object::{Kind, Object};
use crate::render::plan::{RemoteChart, Values};
use crate::render::tree::Tree;
use crate::yaml::{Node, Value};

pub const FETCH_HELP: &str = "Run with `--fetch` to check it.";

impl Job<'_> {
    /// The chart's files, or `None` if it is left out.
    pub(super) fn fetch_chart(
        &mut self,
        chart: &RemoteChart,
        release: &str,
        values: impl FnOnce() -> Node,
    ) -> Result<Option<fetch::Files>, super::Failure> {
        let programs = self.tree.inputs.programs;
        let is_fetchable = fetch::is_fetchable(chart);
        if programs.may_fetch && is_fetchable {
            return fetch::chart(programs, chart).map(Some);
        }
        let RemoteChart { name, version, .. } = chart;
        self.leave_out(Gap {
            subject: name.clone(),
            reason: format!(
                "the chart {} is not in the repository",
                format!("{name} {version}").trim()
            ),
            help: if is_fetchable {
                FETCH_HELP
            } else {
                "Its address is not an HTTP or OCI repository that can be found here: vendor the \
                 chart."
            },
            may_hold_objects: true,
        });
        let blank = Node::synthetic(&self.plan.path);
        let metadata = blank.with("name", Some(blank.with_text(release)));
        let root = blank.with("metadata", Some(metadata)).with("values", Some(values()));
        let Kind { group, name: kind } = Kind::UNFETCHED_RELEASE;
        self.built.objects.push(Object::new(&format!("{group}/v3"), kind, release, root));
        Ok(None)
    }
}

/// Layers of values, merged as Helm merges them.
pub fn merged(tree: &Tree<'_>, blank: Node, layers: &[Values]) -> Node {
    let nodes = layers.iter().filter_map(|layer| match layer {
        Values::File(file) => tree.document(file)?.ok(),
        Values::Inline(node) => Some(node.clone()),
        Values::Set { key, value, .. } => {
            Some(key.rsplit('.').fold(value.clone(), |inner, key| {
                value.with_value(Value::Null).with(key, Some(inner))
            }))
        }
        Values::Broken(_) | Values::InChart(_) | Values::SetFile { .. } => None,
    });
    nodes.filter(Node::is_map).fold(blank, |low, high| low.overlaid_with(&high))
}

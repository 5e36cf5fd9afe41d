//! A chart that is not fetched leaves a gap, and a stand-in object that holds its values, so that a
//! change of its storage values can still be reported.

use super::chart::{OciSelector, RemoteChart};
use super::fetch;
use super::source::{Release, Values};
use crate::common::Problem;
use crate::common::yaml::{self, Node, Value};
use crate::input::revision::Revision;
use crate::model::k8s::Object;
use crate::render::cache::Files;
use crate::render::failure::{Failure, GapKind};
use crate::render::in_progress::{Remote, Render};
use crate::render::process::Fetchable;

const FILTER_HELP: &str = "Helm gets only the highest version of a range, and that fails the \
                           `semverFilter`. Narrow the range, or pin a tag.";

impl Render<'_> {
    /// The chart's files, or `None` if it is left out.
    pub fn fetch_chart(
        &mut self,
        chart: &RemoteChart,
        release: Release<'_>,
    ) -> Result<Option<Files>, Failure> {
        let toolchain = self.context.toolchain;
        let RemoteChart { name, version, selector, .. } = chart;
        let mut remote = Remote {
            subject: name.clone(),
            key: chart.key(),
            name: match selector {
                Some(OciSelector::Digest(digest)) => format!("{name}@{digest}"),
                Some(OciSelector::Filter(filter)) => {
                    format!("{name} {version} matching `{filter}`")
                }
                Some(OciSelector::Tag) | None => format!("{name} {version}").trim().to_owned(),
            },
            kind: GapKind::Chart,
            obstacle: fetch::obstacle(chart),
        };
        let fetched = match remote.obstacle {
            Some(_) => Ok(None),
            None => toolchain.fetch(chart),
        };
        if matches!(&fetched, Ok(Some(files)) if fetch::fails_filter(chart, files)) {
            remote.obstacle = Some(FILTER_HELP);
        }
        if let Some(files) = self.download(remote, || fetched)? {
            return Ok(Some(files));
        }
        let blank = Node::synthetic(self.path);
        let known = blank
            .with("values", Some((release.values)()))
            .with("chart", (!chart.repository.is_empty()).then(|| blank.with_text(name)))
            .with("version", Some(blank.with_text(version)))
            .with("namespace", release.namespace.map(|name| blank.with_text(name)));
        self.output.objects.to_mut().push(Object::unfetched_release(release.name, &known));
        Ok(None)
    }
}

/// Layers of values, merged as Helm merges them.
pub fn merged_values(revision: &Revision, blank: Node, layers: &[Values]) -> Node {
    let parsed = |documents: Vec<Result<Node, Problem>>| documents.into_iter().flatten().collect();
    let nodes = layers.iter().flat_map(|layer| match layer {
        Values::File(file) if revision.holds(file, "\n---") => {
            revision.text(file).map(|text| parsed(yaml::documents(&text))).unwrap_or_default()
        }
        Values::File(file) => parsed(Vec::from_iter(revision.document(file))),
        Values::Inline(node) => vec![node.clone()],
        Values::Written(text) => parsed(yaml::embedded(text)),
        Values::Set { key, value, .. } => {
            vec![key.rsplit('.').fold(value.clone(), |inner, key| {
                value.with_value(Value::Null).with(key, Some(inner))
            })]
        }
        Values::Broken(_) | Values::InChart(_) | Values::SetFile { .. } => vec![],
    });
    nodes.filter(Node::is_map).fold(blank, |low, high| low.overlaid_with(&high))
}

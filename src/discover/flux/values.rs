//! The values of a HelmRelease.

use super::references::{is_readable, referred, stand_in};
use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::discover::context::DeployerContext;
use crate::model::k8s::Object;
use crate::render::helm::Values;

const QUOTES: [char; 2] = ['"', '\''];

/// `valuesFrom` in order, then the inline values, then the entries with a `targetPath`.
pub fn values(
    object: &Object,
    spec: &Node,
    context: &DeployerContext<'_>,
    consulted: &mut Vec<RepoPath>,
) -> Vec<Values> {
    let (mut layers, mut targeted) = (Vec::new(), Vec::new());
    for reference in spec.items_at("valuesFrom") {
        let source = referred(object, reference, context).filter(is_readable);
        consulted.extend(source.as_ref().map(|it| it.span().path().clone()));
        let data = source.and_then(|it| it.root.get("data").cloned());
        let data = data.or_else(|| stand_in(object, reference, context));
        let key = reference.text_at("valuesKey").unwrap_or("values.yaml");
        let Some(value) = data.as_ref().and_then(|it| it.get(key)) else { continue };
        match reference.filled_at("targetPath") {
            Some(key) => targeted.push(single(key, value, reference.is_true_at("literal"))),
            None => layers.extend(Values::embedded(value)),
        }
    }
    layers.extend(spec.get("values").cloned().map(Values::Inline));
    [layers, targeted].concat()
}

/// Flux reads it as `helm --set` does, but for a value in quotes or a literal one.
fn single(key: String, value: &Node, is_literal: bool) -> Values {
    let text = value.text().unwrap_or_default();
    let is_quoted = QUOTES.iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
    let value = match (is_literal, is_quoted) {
        (true, _) => value.with_text(&text.replace('\\', "\\\\").replace('{', "\\{")),
        (false, true) => value.with_text(text.trim_matches(QUOTES)),
        (false, false) => value.clone(),
    };
    Values::Set { key, value, is_text: is_literal || is_quoted }
}

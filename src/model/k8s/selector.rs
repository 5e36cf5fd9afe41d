//! Label selectors.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use kube_core::{ParseExpressionError, Selector, SelectorExt};

use crate::common::yaml::{Node, is_placeholder};

/// Whether `selector` matches the labels whose values `label` gives.
pub fn selects(
    selector: &Node,
    label: impl Fn(&str) -> Option<String>,
) -> Result<bool, ParseExpressionError> {
    let text = |node: Option<&Node>| node.and_then(Node::scalar).unwrap_or_default().into_owned();
    let pairs = selector.get("matchLabels").map_or(&[][..], Node::entries).iter();
    let pairs: BTreeMap<String, String> =
        pairs.map(|pair| (pair.key.to_string(), text(Some(&pair.node)))).collect();
    let requirement = |written: &Node| LabelSelectorRequirement {
        key: text(written.get("key")),
        operator: text(written.get("operator")),
        values: Some(written.items_at("values").iter().map(Some).map(text).collect()),
    };
    let requirements: Vec<_> =
        selector.items_at("matchExpressions").iter().map(requirement).collect();
    let keys = pairs.keys().chain(requirements.iter().map(|requirement| &requirement.key));
    let labels = keys.filter_map(|key| Some((key.clone(), label(key)?))).collect();
    let selector =
        LabelSelector { match_labels: Some(pairs), match_expressions: Some(requirements) };
    Ok(Selector::try_from(selector)?.matches(&labels))
}

/// Whether the API server takes `text` as the value of a label. A placeholder counts as one.
pub fn is_label_value(text: &str) -> bool {
    const LONGEST: usize = 63;
    const SIGNS: [char; 3] = ['-', '_', '.'];
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || SIGNS.contains(&it));
    is_placeholder(text) || (is_plain && text.len() <= LONGEST && text.trim_matches(SIGNS) == text)
}

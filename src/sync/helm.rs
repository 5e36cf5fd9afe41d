//! Helm's own annotation against deletion, which other tools honour in part.

use super::apply_mode::SyncOption;
use crate::model::k8s::Object;
use crate::model::outcome::OptionKey;

pub const RESOURCE_POLICY: &str = "helm.sh/resource-policy";

pub fn keep_option(live: &Object) -> Option<SyncOption> {
    let node = live.annotation(RESOURCE_POLICY)?;
    let (title, key) = (format!("`{RESOURCE_POLICY}: keep`"), RESOURCE_POLICY.to_owned());
    (node.text()?.trim() == "keep")
        .then(|| SyncOption::new(title, OptionKey::Annotation(key), node))
}

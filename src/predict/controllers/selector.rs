//! The pod selector of a workload, which cannot change.

use crate::common::yaml::{Edit, diff};
use crate::model::k8s::{Decoded, LABEL_SELECTOR, Object};

pub fn selector_edits(old: &Object, new: &Object) -> Vec<Edit> {
    let selector = |object: &Object| {
        Decoded::new("spec.selector", object.root.at("spec.selector")?, LABEL_SELECTOR).ok()
    };
    match (selector(old), selector(new)) {
        (Some(old), Some(new)) => diff::edits(old.differences(&new)),
        (Some(_), None) => Vec::from_iter(Edit::at("spec.selector", &old.root, &new.root)),
        // The beta APIs filled in a missing selector from the pod labels.
        (None, Some(_))
            if old.root.at("spec.template.metadata.labels")
                != new.root.at("spec.selector.matchLabels") =>
        {
            Vec::from_iter(Edit::at("spec.selector", &old.root, &new.root))
        }
        (None, _) => vec![],
    }
}

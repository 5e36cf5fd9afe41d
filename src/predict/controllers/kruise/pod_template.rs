//! Which changes of a pod template Kruise can make in place.

use super::api::{deleting_claims, denied};
use crate::common::yaml::{Difference, Edit, Node};
use crate::model::k8s::{Object, PullDefault, reduced, schema};
use crate::model::outcome::Prediction;

const RESOURCES: [&str; 2] = ["cpu", "memory"];

/// The edits of a pod template, by what they take.
#[derive(Default)]
pub struct PodEdits {
    /// Container images, and the pods' labels and annotations.
    pub in_place: Vec<Edit>,
    /// An existing cpu or memory amount, with the QoS class unchanged.
    pub resizes: Vec<Edit>,
    pub others: Vec<Edit>,
}

#[derive(PartialEq)]
enum Quality {
    BestEffort,
    Burstable,
    Guaranteed,
}

impl PodEdits {
    pub fn between(old: &Object, new: &Object) -> Self {
        let [old, new] = [old, new]
            .map(|it| reduced("template", it.root.at("spec.template")?, PullDefault::Always));
        let (Some(old), Some(new)) = (old, new) else { return Self::default() };
        let mut edits = Self::default();
        for Difference { path, edit } in Difference::between("spec.template", &old, &new) {
            let is_replaced = edit.old.is_some() && edit.new.is_some();
            let is_amount = path.is_under("spec.containers.*.resources.*.*")
                && path.last_key().is_some_and(|key| RESOURCES.contains(&key));
            if path.is_under("metadata")
                || (is_replaced && path.is_under("spec.containers.*.image"))
            {
                edits.in_place.push(edit);
            } else if is_replaced && is_amount && quality(&old) == quality(&new) {
                edits.resizes.push(edit);
            } else {
                edits.others.push(edit);
            }
        }
        edits
    }

    /// The edits that need a new pod.
    pub fn needing_new_pods(&self, can_resize: bool) -> Vec<Edit> {
        if can_resize { self.others.clone() } else { [&self.others[..], &self.resizes].concat() }
    }

    pub fn all(&self) -> Vec<Edit> {
        [&self.others[..], &self.resizes, &self.in_place].concat()
    }

    /// What the webhook says to these edits under InPlaceOnly.
    pub fn refusal_when_in_place_only(&self, object: &Object) -> Option<Prediction> {
        let edits = self.needing_new_pods(false);
        (!edits.is_empty()).then(|| {
            denied(object, "under InPlaceOnly, nothing in the pod spec but an image may change")
                .causes(edits)
                .help("Revert this.")
                .help(deleting_claims("InPlaceIfPossible accepts it by replacing the pods."))
        })
    }
}

fn quality(template: &Node) -> Quality {
    let containers =
        ["spec.containers", "spec.initContainers"].into_iter().flat_map(|it| template.items_at(it));
    let bounds = |container: &Node, resource| {
        ["requests", "limits"].map(|bound| {
            schema::quantity(container.get("resources")?.get(bound)?.get(resource)?).ok()?
        })
    };
    let amounts: Vec<_> = containers.flat_map(|it| RESOURCES.map(|own| bounds(it, own))).collect();
    if amounts.iter().flatten().all(Option::is_none) {
        Quality::BestEffort
    } else if amounts.iter().all(|[request, limit]| limit.is_some() && request.or(*limit) == *limit)
    {
        Quality::Guaranteed
    } else {
        Quality::Burstable
    }
}

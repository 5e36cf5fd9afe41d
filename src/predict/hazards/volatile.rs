//! A claim template that holds a value which moves.

use std::sync::Arc;

use crate::common::yaml::{Edit, Entry, Node, Segment};
use crate::model::k8s::Kind;
use crate::model::outcome::Prediction;
use crate::model::rules::Rule;
use crate::model::storage::OwnedPvcs;
use crate::predict::controllers::ModelledObject;
use crate::render::RANDOM;

/// Labels that move with every release.
const VERSION_KEYS: [&str; 5] = [
    "helm.sh/chart",
    "chart",
    "app.kubernetes.io/version",
    "version",
    "app.kubernetes.io/revision",
];

/// In an existing StatefulSet the same edit is refused at once, so only new ones are looked at.
pub fn volatile_template(head: &ModelledObject<'_>) -> Option<Prediction> {
    if !head.object.is(Kind::STATEFUL_SET) || head.deployment.has_known_templates {
        return None;
    }
    let is_volatile = |entry: &&Entry| {
        let has_digit =
            entry.node.value.scalar().unwrap_or_default().contains(|c: char| c.is_ascii_digit());
        // kubectl drops a null label on creation, but sends it with every later apply.
        entry.node.is_null()
            || entry.node.text() == Some(RANDOM)
            || (VERSION_KEYS.contains(&&*entry.key) && has_digit)
    };
    let mut causes = Vec::new();
    for OwnedPvcs { claim, .. } in &head.model.volumes {
        for map in ["metadata.labels", "metadata.annotations"] {
            let entries = claim.decoded.written.at(map).map_or(&[][..], Node::entries);
            causes.extend(entries.iter().filter(is_volatile).map(|entry| {
                let field =
                    claim.decoded.field.at(map).with(Segment::Quoted(Arc::clone(&entry.key)));
                Edit::new(field, None, Some(&entry.node))
            }));
        }
    }
    let headline = format!(
        "Later updates of {} will be refused: its claim template holds a value that does not stay \
         the same",
        head.object,
    );
    (!causes.is_empty()).then(|| {
        Prediction::hazard(Rule::VolatileClaimTemplate, headline).causes(causes).help(
            "Take it out before the first sync: afterwards, removing it is refused too. Keep \
             to labels that never change, such as those of the selector.",
        )
    })
}

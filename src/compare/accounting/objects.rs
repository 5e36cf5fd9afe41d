//! Objects whose storage another object gets: ConfigMaps, and those of deployers. They are
//! accounted for when a deployment was planned from them.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::output::RenderedEdits;
use super::unjudged::Unjudged;
use crate::common::{Problem, Side, Sides, Unchecked};
use crate::compare::assemble::Reached;
use crate::compare::index::{Deployed, Deployment, Pair};
use crate::compare::lifecycle::Lifecycle;
use crate::model::heuristics::StorageFields;
use crate::model::k8s::{Kind, Object};
use crate::model::outcome::Cause;
use crate::sync::hands_storage_on;

pub fn unread_by_deployers(pairs: &[Pair<Deployed<'_>>], reached: &Reached) -> Vec<Unjudged> {
    let is_unread = |pair: &&Pair<Deployed<'_>>| {
        let object = pair.latest().object;
        hands_storage_on(object)
            && pair.is_changed()
            && !pair.sides().any(|side| reached.coverage.is_planned_from(side.object))
    };
    let mut by_name: BTreeMap<_, Sides<Option<Deployed<'_>>>> = BTreeMap::new();
    for pair in pairs.iter().filter(is_unread) {
        let Deployed { deployment, object } = *pair.latest();
        let key = (&deployment.id, object.kind(), &object.namespace, unhashed(&object.name));
        let sides = by_name.entry(key).or_default();
        for (side, deployed) in Side::BOTH.into_iter().zip([pair.base(), pair.head()]) {
            let slot = side.of_mut(sides);
            *slot = slot.or(deployed.copied());
        }
    }
    by_name.into_values().filter_map(|[base, head]| unjudged(base?, head, reached)).collect()
}

fn unjudged(base: Deployed<'_>, head: Option<Deployed<'_>>, reached: &Reached) -> Option<Unjudged> {
    let before = StorageFields::of_object(base.object);
    let causes: Vec<Cause> = match head {
        Some(head) => {
            let edits = before.edits(&StorageFields::of_object(head.object));
            // Kustomize can copy a value from a ConfigMap into a claim, which is then judged.
            let rendered = LazyCell::new(|| {
                RenderedEdits::of(reached, |own, object| {
                    own.id == head.deployment.id && !hands_storage_on(object)
                })
            });
            edits.into_iter().filter(|edit| !rendered.shows(edit)).map(Cause::from).collect()
        }
        None if matches!(base.deployment.lifecycle, Lifecycle::Abandoned(_)) => vec![],
        None => Vec::from_iter(before.has_own().then(|| Cause::removal(base.object))),
    };
    let Deployed { deployment, object } = head.unwrap_or(base);
    (!causes.is_empty()).then(|| Unjudged {
        deployment: Deployment { objects: Default::default(), ..deployment.clone() },
        object: object.clone(),
        causes,
        why: Unchecked::unknowable(object.span().path(), why(object).at(object.span())),
    })
}

fn why(object: &Object) -> Problem {
    if object.is(Kind::CONFIG_MAP) {
        let name = unhashed(&object.name);
        Problem::new(format!("it is not known which program reads the ConfigMap {name}"))
            .help("Look up what that program does to existing PVCs when this setting changes.")
    } else {
        Problem::new(format!("what {object} deploys is not rendered here"))
            .help("Run vctlint on the repository that holds it and its source.")
    }
}

/// The name without the hash that Kustomize gives a generated ConfigMap.
fn unhashed(name: &str) -> &str {
    let is_hash = |suffix: &str| {
        suffix.len() == 10 && suffix.chars().all(|letter| "2456789bcdfghkmt".contains(letter))
    };
    name.rsplit_once('-').filter(|(_, suffix)| is_hash(suffix)).map_or(name, |(stem, _)| stem)
}

//! KEP-4650, updatable claim templates. It is in no release: this follows the draft of June 2026.

use super::versions::{CLAIM_UPDATES, KUBERNETES};
use crate::predict::classes::Class;
use crate::predict::controller::Scene;
use crate::predict::outcome::{Intent, Outcome};
use crate::predict::reception::{Receivers, Reception};
use crate::predict::stateful::StatefulSpec;
use crate::problem::Problem;
use crate::storage::claim::{Aspect, ClaimEdit};
use crate::storage::schema::Flaw;
use crate::storage::templates::TemplateChange;

const STRATEGY: &str = "spec.volumeClaimUpdateStrategy";
const IN_PLACE: &str = "InPlace";
const STRATEGIES: [&str; 2] = ["OnClaimDelete", IN_PLACE];
const FIELDS_OF_OLDER_DRAFTS: [&str; 2] =
    ["spec.volumeClaimUpdatePolicy", "spec.updateStrategy.rollingUpdate.volumeClaimSyncStrategy"];

fn is_on(scene: &Scene<'_>) -> bool {
    scene.platform.is_on(&KUBERNETES, &CLAIM_UPDATES)
}

pub fn flaws(scene: &Scene<'_>) -> Vec<Flaw> {
    let root = &scene.object.root;
    let gate = if is_on(scene) {
        String::new()
    } else {
        format!(", and needs the feature gate {}, which is in no release", CLAIM_UPDATES.name)
    };
    let outdated = |field: &str| {
        let reason = format!(
            "`{field}` is written as in an older draft of KEP-4650; it is now \
             `volumeClaimUpdateStrategy: {{type: {}}}`{gate}",
            STRATEGIES.join(" or "),
        );
        Some(Flaw::new(field, root.at(field)?, reason))
    };
    let strategy = root.at(STRATEGY).and_then(|node| {
        let is_current =
            node.is_map() && node.text_at("type").is_none_or(|it| STRATEGIES.contains(&it));
        let value = node.get("type").unwrap_or(node).to_string();
        if !is_current && node.is_map() && !value.starts_with("OnDelete") {
            return Some(Flaw::new(
                STRATEGY,
                node,
                format!("its type must be {}{gate}", STRATEGIES.join(" or ")),
            ));
        }
        if !is_current {
            return outdated(STRATEGY);
        }
        (!is_on(scene)).then(|| {
            Flaw::new(
                STRATEGY,
                node,
                format!("`volumeClaimUpdateStrategy` is an unknown field{gate}"),
            )
        })
    });
    FIELDS_OF_OLDER_DRAFTS.into_iter().filter_map(outdated).chain(strategy).collect()
}

/// The changes that the gate lets through, and those that are still refused.
pub fn split<'a>(
    head: &Scene<'_>,
    changes: Vec<TemplateChange<'a>>,
) -> (Vec<TemplateChange<'a>>, Vec<TemplateChange<'a>>) {
    if !is_on(head) {
        return (vec![], changes);
    }
    let is_mutable =
        |it: &ClaimEdit| matches!(it.aspect, Aspect::Grown | Aspect::AttributesClass | Aspect::Tag);
    let (mut accepted, mut refused) = (Vec::new(), Vec::new());
    for change in changes {
        match change {
            TemplateChange::Edited { old, new, mut edits } if !edits.iter().all(is_mutable) => {
                edits.retain(|edit| !is_mutable(edit));
                refused.push(TemplateChange::Edited { old, new, edits });
            }
            TemplateChange::Edited { .. } | TemplateChange::Reordered(_) => accepted.push(change),
            _ => refused.push(change),
        }
    }
    (accepted, refused)
}

pub fn judge(
    head: &Scene<'_>,
    old_set: &StatefulSpec<'_>,
    new_set: &StatefulSpec<'_>,
    accepted: &[TemplateChange<'_>],
) -> Outcome {
    let (object, root) = (head.object, &head.object.root);
    let is_in_place = root.text_at("spec.volumeClaimUpdateStrategy.type") == Some(IN_PLACE);
    let is_on_delete = root.text_at("spec.updateStrategy.type") == Some("OnDelete");
    let has_partition =
        root.at("spec.updateStrategy.rollingUpdate.partition").and_then(|it| it.int()) > Some(0);
    let undefined = |what: &str| {
        let problem = Problem::new(format!("KEP-4650 does not say what {what}, as in {object}"));
        Outcome::without_verdict(
            problem.help("Try it on the build that you run.").at(object.place()),
        )
    };
    let mut outcome = Outcome::default();
    for change in accepted {
        let TemplateChange::Edited { old, new, edits } = change else {
            return undefined("reordering claim templates does");
        };
        if is_in_place && has_partition {
            return undefined("a partition does to claim updates");
        }
        let claims = old_set.claims_of(old, &old_set.ordinals.shared_with(&new_set.ordinals));
        let receivers = Receivers { object, new, claims };
        outcome.predictions.extend(receivers.predict(edits, |edit| {
            Some(match edit.aspect {
                aspect if !is_in_place => Reception::ignored(
                    Intent::Unintended,
                    "under OnClaimDelete, only PVCs that are made later get it",
                    format!(
                        "With `volumeClaimUpdateStrategy: {{type: InPlace}}` they are patched. {}",
                        receivers.by_hand(aspect)
                    ),
                ),
                _ if is_on_delete => Reception::on_delete_updates(),
                Aspect::Grown => Reception::grown_or_stalled(&Class::of(old, head)),
                _ => Reception::applied(None),
            })
        }));
    }
    outcome
}

//! How the deployer changes a controller's verdict: it may force, skip or not prune.

mod conduct;
mod replace;

use std::collections::HashMap;

use self::conduct::{Mark, Write};
use super::controller::Subject;
use super::outcome::{Intent, Outcome, Prediction, Refusal};
use super::refusal::refused;
use super::removal::Removal;
use crate::deployment::Deployed;
use crate::object::{Kind, Object};
use crate::rules::Rule;
use crate::storage::edit::{Difference, Edit, edits};
use crate::storage::model::{Fate, Origin, Retention};
use crate::storage::pairing::Pair;

/// Marks an object that every sync of its deployment replaces, whatever changed.
pub const ANY_CHANGE_WORDS: [&str; 1] = ["Force=true"];

/// For each deployment, a changed object that starts a sync.
pub struct Syncs<'a>(HashMap<&'a str, &'a Object>);

impl<'a> Syncs<'a> {
    pub fn new(pairs: &[Pair<Deployed<'a>>]) -> Self {
        let changed = pairs.iter().rev().filter(|pair| pair.is_changed()).map(Pair::latest);
        Self(changed.map(|it| (it.deployment.name.as_str(), it.object)).collect())
    }
}

/// The mark that makes the deployer delete and create this object, now or after a refusal.
pub fn forcing_mark(subject: &Subject<'_>) -> Option<Mark> {
    match conduct::write(subject, subject) {
        Write::ForceWhenRefused(mark) | Write::AlwaysReplace(mark) => Some(mark),
        _ => None,
    }
}

pub fn adjust_update(
    base: &Subject<'_>,
    head: &Subject<'_>,
    outcome: Outcome,
    syncs: &Syncs<'_>,
) -> Outcome {
    let is_changed = base.object.root != head.object.root;
    let causes: Vec<Edit> = outcome
        .predictions
        .iter()
        .chain(&outcome.releases)
        .flat_map(|it| it.causes.clone())
        .collect();
    let is_refused_for = |refusal| outcome.refusals().any(|it| it == refusal);
    match conduct::write(base, head) {
        Write::Apply => outcome,
        Write::Skip(mark) => skipped(head, &mark, outcome),
        _ if is_refused_for(Refusal::Malformed) => outcome,
        Write::ForceWhenRefused(mark) if is_refused_for(Refusal::Immutable) => {
            replace::forced(base, head, &mark, causes).unwrap_or(outcome)
        }
        Write::ForceWhenRefused(_) => outcome,
        Write::AlwaysReplace(mark) => {
            let Some(trigger) = syncs.0.get(&*head.deployment.name) else { return outcome };
            let causes =
                if causes.is_empty() { changes_or(base, head, trigger, &mark) } else { causes };
            replace::forced(base, head, &mark, causes).unwrap_or(outcome)
        }
        Write::Put(mark)
            if is_changed && outcome.is_applied() && clears_volume_name(head.object) =>
        {
            let reason =
                format!("{} sends it whole, which would clear its `volumeName`", mark.title);
            Outcome::of([refused(head.object, Refusal::Immutable, &reason)
                .causes(causes)
                .causes([mark.edit])
                .claims(base.model.claims())
                .help("Do not sync a PVC with `Replace=true`, or write out its `volumeName` and class.")])
        }
        Write::Put(_) => outcome,
    }
}

fn clears_volume_name(object: &Object) -> bool {
    object.is(Kind::CLAIM) && object.root.at("spec.volumeName").is_none()
}

/// What sets off a replace that no storage change is behind.
fn changes_or(base: &Subject<'_>, head: &Subject<'_>, trigger: &Object, mark: &Mark) -> Vec<Edit> {
    const MOST_SHOWN: usize = 3;
    let own = Difference::between("", &base.object.root, &head.object.root);
    if own.is_empty() {
        // The other object may be a Secret, so only its name is told.
        vec![Edit {
            field: format!("{trigger} changes, and {}", mark.edit.field),
            ..mark.edit.clone()
        }]
    } else {
        edits(own.into_iter().take(MOST_SHOWN))
    }
}

fn skipped(head: &Subject<'_>, mark: &Mark, outcome: Outcome) -> Outcome {
    let withheld =
        outcome.predictions.into_iter().chain(outcome.releases).filter(|it| !it.effects.is_empty());
    let ignored = withheld.map(|prediction| {
        let headline = format!(
            "This change will never be sent: {} keeps {} as it is",
            mark.title, head.object
        );
        Prediction::ignored(Intent::Unintended, headline)
            .causes(prediction.causes)
            .claims(prediction.claims)
            .help(
                "Make the change on the live object too, or revert it so that git tells the truth.",
            )
    });
    Outcome { is_withheld: true, ..Outcome::of(ignored) }
}

pub fn adjust_removal(removal: &Removal<'_>, outcome: Outcome) -> Outcome {
    let Subject { scene, model } = removal.base;
    let Some(mark) = conduct::prune_stopper(removal.base) else {
        return outcome.assuming("the deployer prunes what leaves git");
    };
    // An unpruned workload goes on using its PVCs. An unpruned PVC may be left with no user.
    let kept = Retention { written: Some(mark.node.clone()), ..Retention::always(Fate::Kept) };
    let declared = model.volumes.iter().filter(|volume| volume.origin == Origin::Declared);
    let mut adjusted = Outcome::releasing(declared.map(|volume| {
        let release = removal.release(volume, &kept);
        Prediction {
            headline: format!("{}, but {} keeps it", release.headline, mark.title),
            ..release
        }
    }));
    let spared: Vec<_> = outcome.releases.into_iter().flat_map(|release| release.claims).collect();
    if adjusted.releases.is_empty() && !spared.is_empty() {
        let headline = format!(
            "{} will stay in the cluster with its PVCs: {} keeps it",
            scene.object, mark.title
        );
        let mut note =
            Prediction::new(Rule::LeftUnpruned, headline).causes(removal.causes()).claims(spared);
        if removal.starts_empty {
            note = note.help("Its replacement starts beside it, on empty volumes.");
        }
        adjusted.predictions.push(note.help("Nothing manages it any more. Check what becomes of its PVCs before you delete it by hand."));
    }
    Outcome { is_withheld: true, ..adjusted }
        .assuming(&format!("its deployer is the one that reads {}", mark.title))
}

//! How the deployer changes a controller's verdict: it may force, skip, reinstall or not prune.

mod conduct;
mod ignoring;
mod jq;
mod pruning;
mod replace;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use pruning::adjust_removal;

use self::conduct::Write;
use self::replace::Replace;
use super::controller::Subject;
use super::outcome::{Intent, Outcome, Prediction, Refusal};
use super::refusal::refused;
use crate::deployer::{Ending, Mark, Tool};
use crate::deployment::Deployed;
use crate::edit::{Difference, Edit, edits};
use crate::object::{Kind, Object};
use crate::platform::{Product, Version};
use crate::storage::pairing::Pair;

/// Marks an object that every sync of its deployment replaces, whatever changed.
pub const ANY_CHANGE_WORDS: [&str; 1] = ["Force=true"];

pub static ARGO_CD: Product =
    Product { name: "argo-cd", title: "Argo CD", newest: Version::newest_of(3, 5), gates: &[] };

/// What each deployment's sync as a whole does.
pub struct Syncs<'a> {
    /// A changed object that starts the sync.
    triggers: HashMap<&'a str, Pair<Deployed<'a>>>,
    /// What a refusal in the sync is about.
    refusals: HashMap<String, Vec<Edit>>,
    emptied: HashSet<&'a str>,
}

impl<'a> Syncs<'a> {
    pub fn new(pairs: &[Pair<Deployed<'a>>]) -> Self {
        let name = |it: &Deployed<'a>| it.deployment.name.as_str();
        let changed = pairs.iter().rev().filter(|pair| pair.is_changed());
        let filled: HashSet<&str> = pairs.iter().filter_map(Pair::head).map(name).collect();
        Self {
            triggers: changed.map(|it| (name(it.latest()), *it)).collect(),
            refusals: HashMap::new(),
            emptied: pairs
                .iter()
                .filter_map(Pair::base)
                .map(name)
                .filter(|it| !filled.contains(it))
                .collect(),
        }
    }

    pub fn note(&mut self, head: &Subject<'_>, outcome: &Outcome) {
        if outcome.refusals().next().is_some() {
            self.refusals.entry(head.deployment.name.clone()).or_insert_with(|| causes(outcome));
        }
    }
}

/// The mark that makes the deployer delete and create this object, now or after a refusal.
pub fn forcing_mark(subject: &Subject<'_>) -> Option<Mark> {
    match conduct::write(subject, subject) {
        Write::ForceWhenRefused(mark) | Write::AlwaysReplace(mark) => Some(mark),
        _ => subject.deployment.deployer.uninstall.clone(),
    }
}

fn causes(outcome: &Outcome) -> Vec<Edit> {
    outcome.predictions.iter().chain(&outcome.releases).flat_map(|it| it.causes.clone()).collect()
}

pub fn adjust_update(
    base: &Subject<'_>,
    head: &Subject<'_>,
    outcome: Outcome,
    syncs: &Syncs<'_>,
) -> Outcome {
    let write = conduct::write(base, head);
    if let Some(reinstall) =
        reinstall(base, head, syncs).filter(|_| !matches!(write, Write::Skip(Intent::Deferred, _)))
    {
        return reinstall.judge(base, head).unwrap_or(outcome);
    }
    let outcome = ignoring::adjust(base, head, outcome);
    let deployer = &head.deployment.deployer;
    let is_changed = base.object.root != head.object.root;
    let is_refused_for = |refusal| outcome.refusals().any(|it| it == refusal);
    match write {
        Write::Skip(Intent::Deferred, reason) => {
            withhold(Intent::Deferred, "is not sent yet", &reason, outcome)
        }
        Write::Skip(intent, reason) => withhold(intent, "will never be sent", &reason, outcome),
        _ if is_refused_for(Refusal::Malformed) => outcome,
        Write::ForceWhenRefused(mark) if is_refused_for(Refusal::Immutable) => {
            Replace::forced(head, &mark, causes(&outcome), &outcome)
                .judge(base, head)
                .unwrap_or(outcome)
        }
        Write::AlwaysReplace(_)
            if !is_changed && deployer.argo_option("ApplyOutOfSyncOnly=true").is_some() =>
        {
            outcome
        }
        Write::AlwaysReplace(mark) => {
            let Some(trigger) = syncs.triggers.get(&*head.deployment.name) else { return outcome };
            let own = Some(causes(&outcome)).filter(|it| !it.is_empty());
            let causes =
                own.unwrap_or_else(|| changes_or(base, head, trigger.latest().object, &mark));
            let mut outcome =
                Replace::forced(head, &mark, causes, &outcome).judge(base, head).unwrap_or(outcome);
            outcome.all_mut().for_each(|it| it.occasion = occasion(trigger));
            outcome
        }
        Write::Put(mark)
            if is_changed && outcome.is_applied() && clears_volume_name(head.object) =>
        {
            let reason =
                format!("{} sends it whole, which would clear its `volumeName`", mark.title);
            Outcome::of([refused(head.object, Refusal::Immutable, &reason)
                .causes(causes(&outcome))
                .causes([mark.edit()])
                .claims(base.model.claims())
                .help(
                    "Do not sync a PVC with `Replace=true`, or write out its `volumeName` and \
                     class.",
                )])
        }
        _ if deployer.tool == Tool::Flux && outcome.refusals().next().is_some() => {
            let blocks = "While it is refused, Flux applies nothing else in this stage of the \
                          Kustomization either.";
            Outcome::of(
                outcome
                    .predictions
                    .into_iter()
                    .map(|it| Prediction { help: format!("{blocks}\n{}", it.help), ..it }),
            )
        }
        _ => outcome,
    }
}

/// The object is in both revisions, but its owner deletes it on the way from one to the other.
fn reinstall(base: &Subject<'_>, head: &Subject<'_>, syncs: &Syncs<'_>) -> Option<Replace> {
    let object = head.object;
    if base.deployment.deployer.spares_from_cascade(base.object).is_some() {
        return None;
    }
    if let Ending::Deleted { story, cause } = &base.deployment.ending {
        return Some(Replace {
            story: format!("{story}, so {object} is deleted and made again"),
            causes: vec![cause.clone()],
            steps: vec![],
            assumptions: vec![],
            way_out: "Keep the old name, or first sync a change that stops the old owner from \
                      deleting: no finalizer, `prune: false`, or a keep mark on the object."
                .to_owned(),
        });
    }
    let mark = head.deployment.deployer.uninstall.as_ref()?;
    Some(Replace {
        story: format!(
            "{} deletes the whole release with {object}, and installs it again",
            mark.title
        ),
        causes: syncs.refusals.get(&head.deployment.name)?.clone(),
        steps: vec![],
        assumptions: vec![],
        way_out: "Set the remediation strategy to `rollback`, then make the refused change the \
                  safe way."
            .to_owned(),
    })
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
        vec![Edit { field: format!("{trigger} changes, and {}", mark.key), ..mark.edit() }]
    } else {
        edits(own.into_iter().take(MOST_SHOWN))
    }
}

/// The edits that start a sync. A Secret's are left out, as nothing may be derived from them.
fn occasion(trigger: &Pair<Deployed<'_>>) -> Vec<String> {
    match trigger {
        Pair::Kept { base, head } if head.object.kind != "Secret" => {
            let edits = edits(Difference::between("", &base.object.root, &head.object.root));
            edits.iter().map(|it| serde_json::json!([it.field, it.values()]).to_string()).collect()
        }
        _ => vec![],
    }
}

/// What an outcome becomes when the change does not get through.
pub fn withhold(intent: Intent, when: &str, reason: &str, outcome: Outcome) -> Outcome {
    let help = match intent {
        Intent::Unintended => {
            "Make the change on the live object too, or revert it so that git tells the truth."
        }
        Intent::Deferred => "Review it now: the change that lets it through may not show it.",
    };
    let mut by_story = BTreeMap::new();
    for release in outcome.releases.into_iter().filter(|it| it.deletes() && !it.claims.is_empty()) {
        let merged = by_story
            .remove(&release.headline)
            .into_iter()
            .chain([release])
            .reduce(Prediction::merge);
        by_story.extend(merged.map(|it| (it.headline.clone(), it)));
    }
    let releases = by_story.into_values().map(super::ledger::told);
    let withheld =
        outcome.predictions.into_iter().chain(releases).filter(|it| !it.effects.is_empty());
    let ignored = withheld.map(|prediction| {
        Prediction::ignored(intent, format!("This change {when}: {reason}"))
            .causes(prediction.causes)
            .claims(prediction.claims)
            .help(help)
            .help(format!("Otherwise: {}.", prediction.headline))
    });
    Outcome { is_withheld: true, ..Outcome::of(ignored) }
}

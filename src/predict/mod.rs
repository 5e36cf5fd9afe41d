//! The fourth stage: what the sync does. Each controller gives its verdict on a plain apply, the
//! deployer adjusts it, and the ledger follows the PVCs from one object to the next.

mod adoption;
mod classes;
mod clickhouse;
mod controller;
mod deployer;
mod hazards;
mod kruise;
mod kubernetes;
mod ledger;
mod operators;
mod outcome;
mod pods;
mod reception;
mod refusal;
mod registry;
mod removal;
mod stateful;
pub mod steps;
mod unfetched;
mod unknown;

use std::collections::BTreeMap;

pub use deployer::ANY_CHANGE_WORDS;
pub use outcome::{Deletion, Effect, Intent, Orphaning, Prediction, Restart};
pub use registry::{is_built_in, kinds, products, storage_words};

use self::controller::{Scene, Subject};
use self::ledger::Ledger;
use self::outcome::Outcome;
use crate::deployment::{Deployed, Surroundings};
use crate::edit::Edit;
use crate::place::Side;
use crate::platform::Platform;
use crate::problem::{Problem, Unchecked};
use crate::rules::Rule;
use crate::storage::pairing::Pair;

/// All that is predicted for one object.
pub struct Forecast<'a> {
    pub pair: Pair<Deployed<'a>>,
    /// At most one for each rule.
    pub predictions: Vec<Prediction>,
    pub unchecked: Vec<Unchecked>,
    /// Whether the object has anything to do with storage, and was judged.
    pub is_checked: bool,
}

pub fn predict<'a>(
    pairs: &[Pair<Deployed<'a>>],
    platform_of: &dyn Fn(Deployed<'_>) -> Platform,
    surroundings: &dyn Surroundings,
) -> Vec<Forecast<'a>> {
    let mut forecasts = Vec::new();
    let mut modelled = Vec::new();
    let mut subjects = Vec::new();
    for pair in pairs {
        match model(pair, &platform_of(*pair.latest()), surroundings) {
            Ok(subject) => {
                modelled.push(*pair);
                subjects.push(subject);
            }
            Err(unchecked) if pair.is_changed() => forecasts.push(Forecast {
                pair: *pair,
                predictions: vec![],
                unchecked: vec![unchecked],
                is_checked: false,
            }),
            Err(_) => {}
        }
    }
    let outcomes = judge(&subjects, deployer::Syncs::new(pairs));
    let judged = modelled.into_iter().zip(&subjects).zip(outcomes);
    forecasts.extend(judged.map(|((pair, subjects), outcome)| forecast(pair, subjects, outcome)));
    let predictions = || forecasts.iter().flat_map(|it| &it.predictions);
    let prepared = predictions().filter(|it| steps::has_preparation(&it.steps)).count();
    for prediction in forecasts.iter_mut().flat_map(|it| &mut it.predictions) {
        let own = usize::from(steps::has_preparation(&prediction.steps));
        steps::wait_for_others(&mut prediction.steps, prepared - own);
    }
    forecasts
}

fn model<'a>(
    pair: &Pair<Deployed<'a>>,
    platform: &Platform,
    surroundings: &'a dyn Surroundings,
) -> Result<Pair<Subject<'a>>, Unchecked> {
    let subject = |Deployed { deployment, object }: Deployed<'a>, side: Side| {
        let scene = Scene { object, deployment, side, platform: platform.clone(), surroundings };
        let model = registry::controller_of(&scene).model(&scene).map_err(|problem| {
            let path = object.place().path();
            if problem
                .place
                .as_ref()
                .is_some_and(|it| crate::yaml::is_placeholder(it.split_line().1))
            {
                return Unchecked::unknowable(path, placeholder(&problem.message, problem.place));
            }
            match side {
                Side::Base => Unchecked::broken_in_base(path, &problem),
                Side::Head => Unchecked::fatal(path, problem),
            }
        })?;
        Ok(Subject { scene, model })
    };
    Ok(match *pair {
        Pair::Added(head) => Pair::Added(subject(head, Side::Head)?),
        Pair::Removed(base) => Pair::Removed(subject(base, Side::Base)?),
        Pair::Kept { base, head } => {
            Pair::Kept { base: subject(base, Side::Base)?, head: subject(head, Side::Head)? }
        }
    })
}

fn judge(subjects: &[Pair<Subject<'_>>], mut syncs: deployer::Syncs<'_>) -> Vec<Outcome> {
    let ledger = Ledger::new(subjects);
    let mut outcomes: Vec<Outcome> = subjects.iter().map(|_| Outcome::default()).collect();
    // One refusal can change how the rest of a deployment is synced, so all updates come first.
    for (pair, outcome) in subjects.iter().zip(&mut outcomes) {
        if let Pair::Kept { base, head } = pair {
            *outcome = registry::controller_of(head)
                .update(base, head)
                .unwrap_or_else(Outcome::without_verdict);
            syncs.note(head, outcome);
        }
    }
    for (pair, outcome) in subjects.iter().zip(&mut outcomes) {
        match pair {
            Pair::Kept { base, head } => {
                *outcome = deployer::adjust_update(base, head, std::mem::take(outcome), &syncs)
            }
            Pair::Removed(base) => {
                let removal = ledger.removal(pair, base);
                *outcome = deployer::adjust_removal(&removal, registry::remove(&removal), &syncs);
            }
            Pair::Added(_) => {}
        }
    }

    // New objects come last: which PVCs they find depends on what the others delete.
    for (index, pair) in subjects.iter().enumerate() {
        if let Pair::Added(head) = pair {
            let existing = ledger.existing(index, &outcomes);
            let created = registry::controller_of(head).create(head, &existing);
            if let Some(outcome) = outcomes.get_mut(index) {
                *outcome = created.unwrap_or_else(Outcome::without_verdict);
            }
        }
    }
    for (pair, outcome) in subjects.iter().zip(&mut outcomes) {
        if let Some(head) = pair.head().filter(|_| outcome.is_applied()) {
            // A policy that does not get through sets no trap.
            let ignored: Vec<Edit> = outcome
                .predictions
                .iter()
                .filter(|it| it.rule == Rule::ChangeIgnored)
                .flat_map(|it| it.causes.clone())
                .collect();
            let is_ignored =
                |cause: &Edit| ignored.iter().any(|it| cause.field.starts_with(&it.field));
            outcome.predictions.extend(
                hazards::judge(pair.base(), head)
                    .into_iter()
                    .filter(|it| !it.causes.iter().any(is_ignored)),
            );
        }
    }
    ledger.settle(&mut outcomes);
    outcomes
}

fn forecast<'a>(
    pair: Pair<Deployed<'a>>,
    subjects: &Pair<Subject<'_>>,
    outcome: Outcome,
) -> Forecast<'a> {
    let mut unknown = outcome.unknown;
    let mut by_rule = BTreeMap::new();
    for prediction in outcome.predictions {
        if let Some(node) = &prediction.placeholder {
            unknown.push(placeholder(&node.to_string(), Some(node.place.clone())));
            continue;
        }
        match prediction.causes.first() {
            Some(first) if prediction.causes.iter().all(Edit::has_placeholder) => {
                let place = first.new.as_ref().map(|new| new.place.clone());
                unknown.push(placeholder(&first.to_string(), place));
            }
            _ => {
                let merged = match by_rule.remove(&prediction.rule) {
                    Some(earlier) => Prediction::merge(earlier, prediction),
                    None => prediction,
                };
                by_rule.insert(merged.rule, merged);
            }
        }
    }
    for prediction in by_rule.values_mut() {
        steps::around_deployer(&mut prediction.steps, pair.latest().deployment);
    }
    let path = pair.latest().object.place().path();
    Forecast {
        pair,
        predictions: by_rule.into_values().collect(),
        is_checked: unknown.is_empty() && subjects.sides().any(registry::concerns_storage),
        unchecked: (unknown.into_iter().map(|it| Unchecked::unknowable(path, it)))
            .chain(outcome.failures.into_iter().map(|it| Unchecked::fatal(path, it)))
            .collect(),
    }
}

fn placeholder(what: &str, place: Option<crate::place::Place>) -> Problem {
    let problem = Problem::new(format!("the verdict depends on a placeholder: {what}"))
        .help("Fill in the values and compare the results with `vctlint diff OLD NEW`.");
    Problem { place, ..problem }
}

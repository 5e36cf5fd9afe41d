//! The Altinity clickhouse-operator. It has no webhook: a change is accepted, and the operator
//! then purges every PVC that no host mounts. docs/clickhouse.md holds the decision tables.

mod departures;
mod installation;
mod layout;
mod merge;
mod reconcile;
mod schema;
mod shared;
mod versions;

pub use shared::SharedTemplates;
pub use versions::OPERATOR;

use self::installation::Installation;
use super::adoption::{self, Existing};
use super::controller::{Controller, Scene, Subject};
use super::outcome::{Intent, Outcome, Prediction};
use super::refusal::malformed;
use super::removal::{self, Removal};
use crate::edit::Edit;
use crate::object::Kind;
use crate::problem::Problem;
use crate::rules::Rule;
use crate::storage::model::Model;
use crate::words::listed;

const INSTALLATION: Kind = Kind::new("clickhouse.altinity.com", "ClickHouseInstallation");
const TEMPLATE: Kind = Kind::new("clickhouse.altinity.com", "ClickHouseInstallationTemplate");
const KEEPER: Kind = Kind::new("clickhouse-keeper.altinity.com", "ClickHouseKeeperInstallation");

/// ClickHouse and Keeper installations.
pub struct Installations;

impl Controller for Installations {
    fn kinds(&self) -> &[Kind] {
        &[INSTALLATION, KEEPER]
    }

    fn model(&self, scene: &Scene<'_>) -> Result<Model, Problem> {
        Ok(Installation::read(scene)?.model())
    }

    fn update(&self, base: &Subject<'_>, head: &Subject<'_>) -> Result<Outcome, Problem> {
        if base.object.root == head.object.root {
            return Ok(Outcome::default());
        }
        let outcome = match malformed(
            head.object,
            &schema::flaws(base.object),
            &schema::flaws(head.object),
        ) {
            Some(refusal) => Outcome::of([refusal]),
            None => {
                let (old, new) = (Installation::read(base)?, Installation::read(head)?);
                let mut outcome = reconcile::judge(&old, &new);
                if !departures::naming_edits(&old, &new).is_empty() {
                    outcome.unknown.extend(unseen_storage(base));
                }
                if old.is_suspended() && !new.is_suspended() && head.model.has_storage() {
                    outcome.predictions.push(resumed(base, head));
                }
                if new.is_suspended() {
                    let reason = format!("Nothing will happen while {} is suspended", head.object);
                    outcome.predictions.extend(reconcile::newly_retained(&old, &new));
                    postponed(
                        outcome,
                        Intent::Deferred,
                        &reason,
                        "Review this now: the change that resumes it will not show it.",
                    )
                } else {
                    outcome
                }
            }
        };
        Ok(outcome.assuming(&assumption(head)))
    }

    fn create(&self, head: &Subject<'_>, existing: &[Existing<'_>]) -> Result<Outcome, Problem> {
        let refusal = malformed(head.object, [], &schema::flaws(head.object))
            .filter(|_| head.model.has_storage());
        Ok(refusal
            .map_or_else(|| adoption::judge(head, existing), |it| Outcome::of([it]))
            .assuming(&assumption(head)))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        let base = removal.base;
        let hangs = base.object.is(INSTALLATION)
            && base.model.has_storage()
            && Installation::read(base).is_ok_and(|it| it.is_suspended());
        let outcome = if hangs {
            let headline = format!(
                "The deletion of {} will hang on its finalizer, because it is suspended",
                base.object
            );
            let stalled = Prediction::stalled(Intent::Unintended, headline)
                .causes(removal.causes())
                .claims(base.model.claims())
                .help(
                    "Resume it in an earlier sync. Its PVCs are then deleted with it, unless \
                     `reclaimPolicy` is Retain.",
                );
            Outcome { is_withheld: true, ..Outcome::of([stalled]) }
        } else {
            Outcome { unknown: Vec::from_iter(unseen_storage(base)), ..removal::judge(removal) }
        };
        outcome.assuming(&assumption(base))
    }
}

/// The operator skips a template that it cannot find, but the cluster may well have it.
fn unseen_storage(base: &Subject<'_>) -> Option<Problem> {
    let missing = merge::missing_templates(base);
    (!missing.is_empty() && !base.model.has_storage()).then(|| {
        let message = format!(
            "{} may get its PVCs from the template {}, which is not in the repository",
            base.object,
            listed(missing)
        );
        Problem::new(message)
            .help("Check with a copy of the template beside it.")
            .at(base.object.place())
    })
}

fn resumed(base: &Subject<'_>, head: &Subject<'_>) -> Prediction {
    Prediction::new(
        Rule::DependsOnCluster,
        format!(
            "{} is resumed, which applies every change made while it was suspended",
            head.object
        ),
    )
    .causes(Edit::at("spec.suspend", &base.object.root, &head.object.root))
    .help(
        "To see them, run vctlint with `--base` set to the last revision before it was suspended.",
    )
}

fn assumption(scene: &Scene<'_>) -> String {
    let operator =
        format!("{} with its shipped configuration", scene.platform.describe(&OPERATOR, &[]));
    let shared = merge::shared_templates(scene).into_iter().filter(merge::bears_on_storage);
    match listed(shared.map(|it| format!("{} ({})", it.name, it.place().path()))) {
        names if names.is_empty() => operator,
        names => format!("{operator}, merging in {names}"),
    }
}

/// An outcome that waits for a later reconcile: for now it is all ignored.
fn postponed(outcome: Outcome, intent: Intent, reason: &str, help: &str) -> Outcome {
    const MOST_TOLD: usize = 3;
    let releases = outcome.releases.into_iter().map(super::ledger::told);
    let pending = releases.chain(outcome.predictions).filter(|it| !it.effects.is_empty());
    let pending: Vec<Prediction> = pending.collect();
    let mut then: Vec<&str> = pending.iter().take(MOST_TOLD).map(|it| &*it.headline).collect();
    then.extend((pending.len() > MOST_TOLD).then_some("And more of the kind"));
    let headline = format!("{reason}. Then: {}", then.join(". "));
    let warning = pending
        .iter()
        .find(|it| it.deletes())
        .map(|it| format!("Do not let it through as it is. {}", it.help));
    let help = warning.as_deref().unwrap_or(help);
    let ignored = pending.into_iter().reduce(Prediction::merge).map(|later| {
        Prediction::ignored(intent, headline)
            .causes(later.causes)
            .claims(later.claims)
            .assuming(later.assumptions)
            .help(help)
    });
    Outcome { is_withheld: true, unknown: outcome.unknown, ..Outcome::of(ignored) }
}

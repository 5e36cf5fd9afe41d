//! ClickHouse and Keeper installations.

use super::installation::Installation;
use super::versions::{INSTALLATION, KEEPER};
use super::{departures, merge, reconcile, schema};
use crate::common::yaml::Edit;
use crate::common::{Problem, listed};
use crate::model::k8s::Kind;
use crate::model::outcome::{Intent, Outcome, Prediction, Withholding};
use crate::model::remedy::{Precondition, Step};
use crate::model::rules::Rule;
use crate::model::storage::Model;
use crate::predict::controllers::adoption::{self, FoundPvcs};
use crate::predict::controllers::context::{ModelledObject, ObjectContext};
use crate::predict::controllers::controller::Controller;
use crate::predict::controllers::deletion;
use crate::predict::controllers::refusal::malformed;
use crate::predict::controllers::removal::Removal;

/// The controller of ClickHouse's installations and Keepers.
pub struct Installations;

impl Controller for Installations {
    fn kinds(&self) -> Vec<Kind> {
        vec![INSTALLATION, KEEPER]
    }

    fn model(&self, context: &ObjectContext<'_>) -> Result<Model, Problem> {
        Ok(Installation::read(context)?.model())
    }

    fn update(
        &self,
        base: &ModelledObject<'_>,
        head: &ModelledObject<'_>,
    ) -> Result<Outcome, Problem> {
        if base.object.root == head.object.root {
            return Ok(Outcome::default());
        }
        let outcome = match malformed(
            head.object,
            &schema::validation_errors(base.object),
            &schema::validation_errors(head.object),
        ) {
            Some(refusal) => Outcome::of([refusal]),
            None => {
                let (old, new) = (Installation::read(base)?, Installation::read(head)?);
                let mut outcome = reconcile::run(&old, &new);
                if !departures::naming_edits(&old, &new).is_empty() {
                    unseen_storage(base).into_iter().for_each(|problem| head.not_checked(problem));
                }
                if old.is_suspended() && !new.is_suspended() && head.model.has_storage() {
                    outcome.predictions.push(resumed(base, head));
                }
                if new.is_suspended() {
                    outcome.predictions.extend(reconcile::newly_retained(&old, &new));
                    outcome.withheld(&Withholding::Suspended(head.object.full_name()))
                } else {
                    outcome
                }
            }
        };
        Ok(outcome.assuming(merge::assumption(head)))
    }

    fn create(
        &self,
        head: &ModelledObject<'_>,
        existing: &[FoundPvcs<'_>],
    ) -> Result<Outcome, Problem> {
        let refusal = if head.model.has_storage() {
            malformed(head.object, [], &schema::validation_errors(head.object))
        } else {
            None
        };
        Ok(refusal
            .map_or_else(|| adoption::take_over(head, existing), |it| Outcome::of([it]))
            .assuming(merge::assumption(head)))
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
                .pvcs(base.model.pvcs())
                .help(
                    Step::edit(
                        "Resume it in an earlier sync. Its PVCs are then deleted with it, unless \
                         `reclaimPolicy` is Retain.",
                    )
                    .destroying(Precondition::data_is_not_needed()),
                );
            Outcome { is_withheld: true, ..Outcome::of([stalled]) }
        } else {
            unseen_storage(base).into_iter().for_each(|problem| base.not_checked(problem));
            let mut outcome = deletion::delete(removal);
            for (release, volume) in outcome.released.iter_mut().zip(&base.model.volumes) {
                if release.deletes() && departures::has_misplaced_policy(&volume.claim) {
                    release.remedy.advice.insert(0, departures::MISPLACED.into());
                }
            }
            outcome
        };
        outcome.assuming(merge::assumption(base))
    }
}

/// The operator skips a template that it cannot find, but the cluster may well have it.
fn unseen_storage(base: &ModelledObject<'_>) -> Option<Problem> {
    let missing = merge::missing_templates(base);
    (!missing.is_empty() && !base.model.has_storage()).then(|| {
        let message = format!(
            "{} may get its PVCs from the template {}, which is not in the repository",
            base.object,
            listed(missing)
        );
        Problem::new(message)
            .help("Check with a copy of the template beside it.")
            .at(base.object.span())
    })
}

fn resumed(base: &ModelledObject<'_>, head: &ModelledObject<'_>) -> Prediction {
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

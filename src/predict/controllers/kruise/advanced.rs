//! The Advanced StatefulSet. Unlike apps/v1, it accepts edits of its claim templates.

use std::ops::Range;

use super::advanced_claims::ClaimUpdate;
use super::api::{self, ADVANCED_STATEFUL_SET, denied};
use super::pod_template::PodEdits;
use super::versions::{
    AUTO_DELETE, AUTO_RESIZE, KRUISE, RESERVED_RANGES, START_ORDINAL, STATEFULSET_RECREATE,
};
use crate::common::yaml::Node;
use crate::common::{Problem, Sides};
use crate::model::k8s::{Kind, TargetState, ValidationError};
use crate::model::outcome::{Assumption, Outcome, Prediction};
use crate::model::remedy::Step;
use crate::model::storage::{Model, Ordinals};
use crate::predict::controllers::adoption::{self, FoundPvcs};
use crate::predict::controllers::context::{ModelledObject, ObjectContext};
use crate::predict::controllers::controller::Controller;
use crate::predict::controllers::pods::{self, RolloutMode};
use crate::predict::controllers::refusal::{field_names, malformed};
use crate::predict::controllers::removal::Removal;
use crate::predict::controllers::stateful::{self, StatefulSpec, Support};
use crate::predict::controllers::{deletion, retaining};

const RESERVED: &str = "spec.reserveOrdinals";
const ORDINALS: &str = "spec.ordinals";
const CLAIM_STRATEGY: &str = "spec.volumeClaimUpdateStrategy";
const ONLY_IN_V1BETA1: [&str; 4] =
    [RESERVED, ORDINALS, CLAIM_STRATEGY, "spec.persistentVolumeClaimRetentionPolicy"];

/// The controller of OpenKruise's StatefulSets.
pub struct AdvancedStatefulSets;

impl Controller for AdvancedStatefulSets {
    fn kinds(&self) -> Vec<Kind> {
        vec![ADVANCED_STATEFUL_SET]
    }

    fn model(&self, context: &ObjectContext<'_>) -> Result<Model, Problem> {
        read(context)?.model()
    }

    fn update(
        &self,
        base: &ModelledObject<'_>,
        head: &ModelledObject<'_>,
    ) -> Result<Outcome, Problem> {
        let (old, new) = (read(base)?, read(head)?);
        let update = ClaimUpdate::new(base, head, &old, &new);
        let refusal =
            malformed(head.object, &validation_errors(base, &old), &validation_errors(head, &new))
                .or_else(|| refusal([base, head], [&old, &new]))
                .or_else(|| update.refusal());
        let outcome = match refusal {
            Some(refusal) => Outcome::of([refusal]),
            None => {
                let is_manual = update.is_paused() || update.is_on_delete();
                let mut outcome = pods::update(
                    base,
                    head,
                    if is_manual { RolloutMode::Manual } else { RolloutMode::Automatic },
                );
                outcome.extend(update.reconcile());
                outcome.released.extend(old.scale_down(&new));
                outcome.predictions.extend(stateful::unused_edits(
                    base,
                    head,
                    &KRUISE,
                    &START_ORDINAL,
                ));
                outcome
            }
        };
        Ok(outcome.assuming(assumption(head)))
    }

    fn create(
        &self,
        head: &ModelledObject<'_>,
        existing: &[FoundPvcs<'_>],
    ) -> Result<Outcome, Problem> {
        let refusal = malformed(head.object, [], &validation_errors(head, &read(head)?));
        let outcome =
            refusal.map_or_else(|| adoption::take_over(head, existing), |it| Outcome::of([it]));
        Ok(outcome.assuming(assumption(head)))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        let base = removal.base;
        let gate = Assumption::Gate {
            name: AUTO_DELETE.name,
            is_on: base.config.is_on(&KRUISE, &AUTO_DELETE),
        };
        deletion::delete(removal).assuming(api::assumption(base)).assuming(gate)
    }
}

fn assumption(context: &ObjectContext<'_>) -> TargetState {
    let unreleased = Some(&STATEFULSET_RECREATE).filter(|gate| context.config.is_on(&KRUISE, gate));
    context
        .config
        .state(&KRUISE, &Vec::from_iter([&AUTO_RESIZE, &AUTO_DELETE].into_iter().chain(unreleased)))
}

pub fn read<'a>(context: &ObjectContext<'a>) -> Result<StatefulSpec<'a>, Problem> {
    let support = Support {
        retention: context.config.is_on(&KRUISE, &AUTO_DELETE),
        start_ordinal: context.config.is_on(&KRUISE, &START_ORDINAL),
    };
    let mut spec = StatefulSpec::read(context.object, support)?;
    // The live ordinals are the first `replicas` numbers from the start that are not reserved.
    let reserved: Ordinals =
        context.object.root.items_at(RESERVED).iter().filter_map(reserved_range).collect();
    let (start, replicas) = (spec.ordinals.iter().next().unwrap_or(0), spec.ordinals.count());
    spec.ordinals = Ordinals::counting_from(start, replicas + reserved.count())
        .without(&reserved)
        .first(replicas);
    Ok(spec)
}

/// `3`, or `"1-2"` with both ends included.
fn reserved_range(item: &Node) -> Option<Range<u64>> {
    let text = item.scalar()?;
    let (first, last) = text.split_once('-').unwrap_or((&text, &text));
    let [first, last] = [first, last].map(|it| it.trim().parse::<u32>().ok().map(u64::from));
    Some(first?..last? + 1).filter(|range| !range.is_empty())
}

fn validation_errors(context: &ObjectContext<'_>, spec: &StatefulSpec<'_>) -> Vec<ValidationError> {
    let (root, version) = (&context.object.root, context.config.version(&KRUISE));
    let unknown = |field: &str, span: &str| {
        Some(ValidationError::new(
            field,
            root.at(field)?,
            format!("`{field}` is an unknown field in {span}"),
        ))
    };
    let mut validation_errors: Vec<ValidationError> = spec
        .templates
        .validation_errors()
        .cloned()
        .chain(stateful::policy_errors(context.object))
        .collect();
    if context.object.version() == "v1alpha1" {
        validation_errors.extend(ONLY_IN_V1BETA1.iter().filter_map(|field| {
            unknown(field, "v1alpha1, and needs `apiVersion: apps.kruise.io/v1beta1`")
        }));
        return validation_errors;
    }
    for (field, gate) in [(ORDINALS, &START_ORDINAL), (CLAIM_STRATEGY, &AUTO_RESIZE)] {
        validation_errors.extend(
            unknown(field, &format!("Kruise {version}")).filter(|_| gate.stage(version).is_none()),
        );
    }
    for item in root.items_at(RESERVED) {
        if reserved_range(item).is_none() {
            validation_errors.push(ValidationError::new(
                RESERVED,
                item,
                format!("`{}` is neither an ordinal nor a range such as 1-3", item.display()),
            ));
        } else if item.int().is_none() && version < RESERVED_RANGES {
            validation_errors.push(ValidationError::new(
                RESERVED,
                item,
                "before Kruise 1.8, `reserveOrdinals` takes only numbers",
            ));
        }
    }
    validation_errors
}

fn refusal(
    [base, head]: Sides<&ModelledObject<'_>>,
    [old, new]: Sides<&StatefulSpec<'_>>,
) -> Option<Prediction> {
    let object = head.object;
    let edits = stateful::identity_edits(base.object, object);
    if !edits.is_empty() {
        let reason =
            format!("its {} cannot change, so none of this update is applied", field_names(&edits));
        let refusal = denied(object, &reason).causes(edits);
        let scale_down = Step::edit("Move the change of replicas or ordinals to a later commit.");
        let mut steps = Vec::from_iter(old.scale_down(new).map(|_| scale_down));
        steps.extend([retaining::delete_set_alone(base, head), Step::sync().restarting()]);
        return Some(refusal.procedure("Revert this, or:", steps));
    }
    let policy = object.root.text_at("spec.updateStrategy.rollingUpdate.podUpdatePolicy");
    (policy == Some("InPlaceOnly"))
        .then(|| PodEdits::between(base.object, object).refusal_when_in_place_only(object))?
}

//! The Advanced StatefulSet. Unlike apps/v1, it accepts edits of its claim templates.

use std::ops::Range;

use super::advanced_claims::ClaimUpdate;
use super::pod_template::PodEdits;
use super::versions::{
    AUTO_DELETE, AUTO_RESIZE, KRUISE, RESERVED_RANGES, START_ORDINAL, STATEFULSET_RECREATE,
};
use super::{GROUP, denied, protection};
use crate::object::Kind;
use crate::predict::adoption::{self, Existing};
use crate::predict::controller::{Controller, Scene, Subject};
use crate::predict::outcome::{Outcome, Prediction};
use crate::predict::pods::{self, Rollout};
use crate::predict::refusal::{field_names, malformed};
use crate::predict::removal::{self, Removal};
use crate::predict::stateful::{self, StatefulSpec, Support};
use crate::problem::Problem;
use crate::storage::model::Model;
use crate::storage::ordinals::Ordinals;
use crate::storage::schema::Flaw;
use crate::yaml::Node;

pub const KIND: Kind = Kind::new(GROUP, "StatefulSet");

const RESERVED: &str = "spec.reserveOrdinals";
const ORDINALS: &str = "spec.ordinals";
const CLAIM_STRATEGY: &str = "spec.volumeClaimUpdateStrategy";
const ONLY_IN_V1BETA1: [&str; 4] =
    [RESERVED, ORDINALS, CLAIM_STRATEGY, "spec.persistentVolumeClaimRetentionPolicy"];

pub struct AdvancedStatefulSets;

impl Controller for AdvancedStatefulSets {
    fn kinds(&self) -> &[Kind] {
        &[KIND]
    }

    fn model(&self, scene: &Scene<'_>) -> Result<Model, Problem> {
        read(scene)?.model()
    }

    fn update(&self, base: &Subject<'_>, head: &Subject<'_>) -> Result<Outcome, Problem> {
        let (old, new) = (read(base)?, read(head)?);
        let claims = ClaimUpdate::new(base, head, &old, &new);
        let refusal = malformed(head.object, &flaws(base, &old), &flaws(head, &new))
            .or_else(|| refusal(base, head))
            .or_else(|| claims.refusal());
        let outcome = match refusal {
            Some(refusal) => Outcome::of([refusal]),
            None => {
                let is_manual = claims.is_paused() || claims.is_on_delete();
                let mut outcome = pods::judge(
                    base,
                    head,
                    if is_manual { Rollout::Manual } else { Rollout::Automatic },
                );
                outcome.extend(claims.judge());
                outcome.releases.extend(old.scale_down(&new));
                outcome.predictions.extend(stateful::displaced_volumes(base, head));
                outcome.predictions.extend(stateful::unused_start_ordinal(
                    base,
                    head,
                    &KRUISE,
                    &START_ORDINAL,
                ));
                outcome
            }
        };
        Ok(outcome.assuming(&assumption(head)))
    }

    fn create(&self, head: &Subject<'_>, existing: &[Existing<'_>]) -> Result<Outcome, Problem> {
        let refusal = malformed(head.object, [], &flaws(head, &read(head)?));
        let outcome =
            refusal.map_or_else(|| adoption::judge(head, existing), |it| Outcome::of([it]));
        Ok(outcome.assuming(&assumption(head)))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        let base = removal.base;
        let gate = format!(
            "{} {}",
            AUTO_DELETE.name,
            if base.platform.is_on(&KRUISE, &AUTO_DELETE) { "on" } else { "off" }
        );
        removal::judge(removal).assuming(&protection::assumption(base)).assuming(&gate)
    }
}

fn assumption(scene: &Scene<'_>) -> String {
    let unreleased = Some(&STATEFULSET_RECREATE).filter(|gate| scene.platform.is_on(&KRUISE, gate));
    scene.platform.describe(
        &KRUISE,
        &Vec::from_iter([&AUTO_RESIZE, &AUTO_DELETE].into_iter().chain(unreleased)),
    )
}

pub fn read<'a>(scene: &Scene<'a>) -> Result<StatefulSpec<'a>, Problem> {
    let support = Support {
        retention: scene.platform.is_on(&KRUISE, &AUTO_DELETE),
        start_ordinal: scene.platform.is_on(&KRUISE, &START_ORDINAL),
    };
    let mut spec = StatefulSpec::read(scene.object, support)?;
    // The live ordinals are the first `replicas` numbers from the start that are not reserved.
    let reserved: Ordinals =
        scene.object.root.items_at(RESERVED).iter().filter_map(reserved_range).collect();
    let (start, replicas) = (spec.ordinals.iter().next().unwrap_or(0), spec.ordinals.count());
    spec.ordinals = Ordinals::counting_from(start, replicas + reserved.count())
        .without(&reserved)
        .first(replicas);
    Ok(spec)
}

/// `3`, or `"1-2"` with both ends included.
fn reserved_range(item: &Node) -> Option<Range<u64>> {
    let text = item.to_string();
    let (first, last) = text.split_once('-').unwrap_or((&text, &text));
    let [first, last] = [first, last].map(|it| it.trim().parse::<u32>().ok().map(u64::from));
    Some(first?..last? + 1).filter(|range| !range.is_empty())
}

fn flaws(scene: &Scene<'_>, spec: &StatefulSpec<'_>) -> Vec<Flaw> {
    let (root, version) = (&scene.object.root, scene.platform.version(&KRUISE));
    let unknown = |field: &str, place: &str| {
        Some(Flaw::new(field, root.at(field)?, format!("`{field}` is an unknown field in {place}")))
    };
    let mut flaws: Vec<Flaw> =
        spec.templates.flaws().cloned().chain(stateful::policy_flaws(scene.object)).collect();
    if scene.object.version() == "v1alpha1" {
        flaws.extend(ONLY_IN_V1BETA1.iter().filter_map(|field| unknown(field, "v1alpha1")));
        return flaws;
    }
    for (field, gate) in [(ORDINALS, &START_ORDINAL), (CLAIM_STRATEGY, &AUTO_RESIZE)] {
        flaws.extend(
            unknown(field, &format!("Kruise {version}")).filter(|_| gate.stage(version).is_none()),
        );
    }
    for item in root.items_at(RESERVED) {
        if reserved_range(item).is_none() {
            flaws.push(Flaw::new(
                RESERVED,
                item,
                format!("`{item}` is neither an ordinal nor a range such as 1-3"),
            ));
        } else if item.int().is_none() && version < RESERVED_RANGES {
            flaws.push(Flaw::new(
                RESERVED,
                item,
                "before Kruise 1.8, `reserveOrdinals` takes only numbers",
            ));
        }
    }
    flaws
}

fn refusal(base: &Subject<'_>, head: &Subject<'_>) -> Option<Prediction> {
    let object = head.object;
    let edits = stateful::identity_edits(base.object, object);
    if !edits.is_empty() {
        let reason =
            format!("its {} cannot change, so none of this update is applied", field_names(&edits));
        return Some(denied(object, &reason).causes(edits).help(
            "Revert this, or delete the set with `--cascade=orphan`, which keeps its PVCs, and \
             sync with the same `replicas`.",
        ));
    }
    let policy = object.root.text_at("spec.updateStrategy.rollingUpdate.podUpdatePolicy");
    (policy == Some("InPlaceOnly"))
        .then(|| PodEdits::between(base.object, object).refusal_when_in_place_only(object))?
}

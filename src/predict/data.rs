//! What the verdicts on PVCs mean for the volumes behind them.

use super::controllers::{ModelledObject, ObjectContext, Reclaim, cascade, volumes};
use super::entry::{Entry, meet};
use crate::common::yaml::Edit;
use crate::common::{Side, extend_unique, listed};
use crate::compare::Lifecycle;
use crate::compare::index::{Neighbour, Pair};
use crate::model::k8s::{Kind, Object};
use crate::model::outcome::{
    Assumption, Cause, Deletion, Effect, Fact, Intent, Outcome, Prediction, Statement,
};
use crate::model::rules::Rule;
use crate::model::storage::{Model, OwnedPvcs, PvcNames, PvcSpec, RetentionPolicy};

const MOST_NAMED: usize = 3;

/// Must run after the tracker, which settles which PVCs are deleted.
pub fn add_consequences(objects: &[Entry<'_>], outcomes: &mut [Outcome]) {
    let named: Vec<_> =
        objects.iter().filter(|it| it.base().and_then(named_volume).is_some()).collect();
    let mut reported: Vec<Cause> = Vec::new();
    for (pair, outcome) in objects.iter().zip(outcomes.iter_mut()) {
        for prediction in &mut outcome.predictions {
            if let Some(base) = pair.base()
                && prediction.deletes()
            {
                raise_total_loss(pair, prediction);
                reported.extend(add_fate_of_data(base, prediction));
            }
            if let (Pair::Kept { base, head }, Rule::ClaimsResized) = (pair, prediction.rule) {
                lower_idle_growth(base, head, prediction);
            }
        }
        let is_recreated =
            outcome.predictions.iter().any(|it| it.deletes() && it.rule == Rule::ForcedReplace);
        if outcome.is_applied() && (pair.base().is_none() || is_recreated) {
            outcome.predictions.extend(stays_pending(pair, &named));
        }
    }
    let is_said = |it: &Prediction| {
        let at = |cause: &Cause| {
            cause.new.as_ref().map(|new| (new.span.path().clone(), new.span.range.start))
        };
        it.rule == Rule::ProtectionLost
            && it.causes.iter().any(|own| reported.iter().any(|other| at(other) == at(own)))
    };
    outcomes.iter_mut().for_each(|outcome| outcome.predictions.retain(|it| !is_said(it)));
}

/// A scale-down is meant to delete some PVCs, but not all.
fn raise_total_loss(pair: &Entry<'_>, prediction: &mut Prediction) {
    if prediction.rule == Rule::ScaledDown && pair.latest().model.pvcs().is_empty() {
        let expected = prediction.effects.iter_mut().filter(|it| matches!(it, Effect::Deleted(_)));
        expected.for_each(|effect| *effect = Effect::Deleted(Deletion::Loss));
    }
}

/// Returns the edits of volumes that make the deletion cost the data.
fn add_fate_of_data(base: &ModelledObject<'_>, prediction: &mut Prediction) -> Vec<Cause> {
    let mut reclaims: Vec<Option<Reclaim>> = Vec::new();
    let mut add = |context: &ObjectContext<'_>, model: &Model| {
        for volume in &model.volumes {
            let gone = prediction.pvcs.iter().filter_map(|it| it.names.shared_with(&volume.names));
            for names in gone {
                let known = Reclaim::of(context, &OwnedPvcs { names, ..volume.clone() });
                reclaims.extend(known.is_empty().then_some(None));
                reclaims.extend(known.into_iter().map(Some));
            }
        }
    };
    add(base, &base.model);
    for inner in cascade::contents(base).known.iter().map(Neighbour::deployed) {
        base.model_of(inner, Side::Base).iter().for_each(|model| add(&base.of(inner), model));
    }
    let known = || reclaims.iter().flatten();
    for (policy, verb) in
        [(RetentionPolicy::Deleted, "is deleted too"), (RetentionPolicy::Kept, "survives")]
    {
        let mut own: Vec<_> =
            known().filter(|it| it.policy == policy).map(Reclaim::reason).collect();
        let data = if own.len() == reclaims.len() { "The data" } else { "Some of the data" };
        own.dedup();
        if own.len() > MOST_NAMED {
            let more = own.split_off(MOST_NAMED).len();
            own.push(format!("the same goes for {more} more"));
        }
        if !own.is_empty() {
            prediction.reason.push(Statement::Text(format!("{data} {verb}, as {}", listed(own))));
        }
    }
    let by_class = known().any(|it| it.decided_by.is(Kind::STORAGE_CLASS));
    extend_unique(&mut prediction.assumptions, by_class.then_some(Assumption::VolumeIsAsItsClass));
    let is_live = base.live.is_some() && known().any(|it| it.decided_by.is(Kind::VOLUME));
    extend_unique(&mut prediction.assumptions, is_live.then(|| Fact::Volumes.into()));
    let costly = known().filter(|it| it.policy == RetentionPolicy::Deleted);
    let edits: Vec<Cause> = costly.filter_map(|it| Some(it.edit.clone()?.into())).collect();
    extend_unique(&mut prediction.causes, edits.clone());
    edits
}

/// A class may allow growth that nothing carries out.
fn lower_idle_growth(
    base: &ModelledObject<'_>,
    head: &ModelledObject<'_>,
    prediction: &mut Prediction,
) {
    let is_grown = |old: &&OwnedPvcs| {
        let mut same = head.model.volumes.iter().filter(|it| it.names.overlaps(&old.names));
        same.any(|new| new.claim.size > old.claim.size)
    };
    let grown = base.model.volumes.iter().filter(is_grown);
    let classes: Vec<_> = grown.map(|it| volumes::class_without_resizer(head, &it.claim)).collect();
    let Some(class) = classes.iter().flatten().next() else { return };
    let provisioner = class.root.text_at("provisioner").unwrap_or_default();
    let idle = Prediction::ignored(
        Intent::Negligible,
        format!(
            "The new size of {} is accepted, but the capacity will not change: {provisioner}, the \
             provisioner of {class}, has no resizer",
            head.object
        ),
    )
    .help(
        "Such volumes are seldom held to their size. If this one is, copy the data to a new PVC.",
    );
    if classes.iter().all(Option::is_some) {
        let Prediction { rule, effects, reason, remedy, .. } = idle;
        *prediction = Prediction { rule, effects, reason, remedy, ..prediction.clone() };
    } else {
        *prediction = prediction.clone().merge(idle);
    }
}

fn named_volume<'a>(modelled: &'a ModelledObject<'_>) -> Option<(&'a str, &'a PvcSpec)> {
    if !modelled.object.is(Kind::PVC) {
        return None;
    }
    let claim = &modelled.model.volumes.first()?.claim;
    Some((volumes::volume_name(claim)?, claim))
}

/// A volume remembers the UID of its first PVC, and binds to no other.
fn stays_pending(pair: &Entry<'_>, named: &[&Entry<'_>]) -> Option<Prediction> {
    let head = pair.head()?;
    let (name, claim) = named_volume(head)?;
    let names = PvcNames::one(&head.object.name);
    let [old, new] = Side::BOTH.map(|side| volumes::volume_of(head, side, &names, claim));
    let holder = named.iter().filter(|other| meet(pair, other)).filter_map(|it| it.base());
    let mut holders =
        holder.filter(|it| named_volume(it).is_some_and(|it| it.0 == name)).peekable();
    // A volume that is deleted with its owner is made again, and is free.
    if holders.peek().is_some_and(|it| matches!(it.deployment.lifecycle, Lifecycle::Deleted { .. }))
        && old.is_some()
    {
        return None;
    }
    let earlier = match head.live.and_then(|it| it.volumes.get(name)) {
        Some(live) => live.claim.as_ref().filter(|it| it.uid.is_some())?.name.clone(),
        None => holders
            .next()
            .map(|it| it.object.name.clone())
            .or_else(|| reserved_for_other(old.as_ref()?, head))?,
    };
    let uid = new.as_ref().and_then(|it| it.root.at("spec.claimRef")?.entry("uid"));
    if uid.is_some_and(|it| it.node.text().is_none_or(str::is_empty)) {
        return None;
    }
    let object = head.object;
    let sentence = format!(
        "{object} will stay Pending: PersistentVolume {name} was bound to the earlier PVC \
         {earlier}, and takes no other by itself"
    );
    Some(
        Prediction::stalled(Intent::Unintended, sentence)
            .causes([Edit::new("spec.volumeName", None, object.root.at("spec.volumeName"))])
            .pvcs(head.model.pvcs())
            .help(
                "Keep the old PVC. Or make sure that the volume is retained, and once the old PVC \
                 is gone, point the live volume's `spec.claimRef` at the new PVC, with no `uid`. \
                 If it is only cleared, any PVC may take the volume.",
            ),
    )
}

/// The PVC that base's volume is reserved for, if that is another one and base has it.
fn reserved_for_other(volume: &Object, head: &ModelledObject<'_>) -> Option<String> {
    let name = volume.root.filled_at("spec.claimRef.name").filter(|it| *it != head.object.name)?;
    head.cluster(Side::Base).pvc(&name).known().map(|_| name)
}

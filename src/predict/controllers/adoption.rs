//! A new workload whose PVC names are already taken uses those PVCs as they are.

use super::context::ModelledObject;
use super::refusal::malformed;
use crate::model::k8s::{Object, ValidationError};
use crate::model::outcome::{Cause, Intent, Outcome, Prediction};
use crate::model::rules::Rule;
use crate::model::storage::{OwnedPvcs, PvcEdit, PvcField, PvcGroup, PvcNames, pvc_spec};

/// PVCs that a new object finds under names that it wants.
pub struct FoundPvcs<'a> {
    pub wanted: &'a OwnedPvcs,
    pub volume: &'a OwnedPvcs,
    pub owner: &'a Object,
    pub names: PvcNames,
    /// The owner is a workload too, and goes on using them.
    pub are_rivals: bool,
}

/// What a new object does, unless its `errors` get it refused.
pub fn create(
    head: &ModelledObject<'_>,
    errors: &[ValidationError],
    existing: &[FoundPvcs<'_>],
) -> Outcome {
    match malformed(head.object, [], errors) {
        Some(refusal) => Outcome::of([refusal]),
        None => Outcome::of(existing.iter().filter_map(|existing| adopt(head.object, existing))),
    }
}

fn adopt(object: &Object, existing: &FoundPvcs<'_>) -> Option<Prediction> {
    let FoundPvcs { wanted, volume, owner, names, are_rivals } = existing;
    let missed: Vec<PvcEdit> = (volume.claim.edits(&wanted.claim).into_iter())
        .filter(|it| it.field.is_spec() && it.edit.new.is_some())
        // With no class named, the PVC may well have the one that is now spelled out.
        .filter(|it| it.field != PvcField::Class || it.edit.old.is_some())
        .collect();
    let prediction = if *are_rivals && wanted.claim.name.is_empty() {
        let headline = format!("{object} names a PVC that {owner} made, and may still own");
        Prediction::new(Rule::DependsOnCluster, headline).causes([Cause::addition(object)]).help(
            "Check the `ownerReferences` of the live objects: the PVC goes when its owner does.",
        )
    } else if *are_rivals {
        let headline = format!(
            "{object} will get no PVCs of its own: its template `{}` yields the same PVC names as \
             {owner}",
            wanted.claim.name,
        );
        Prediction::ignored(Intent::Unintended, headline).causes([Cause::addition(object)]).help(
            "Rename the workload or its claim template, so that `<template>-<name>` is unique.",
        )
    } else if missed.is_empty() {
        return None;
    } else {
        let headline = format!(
            "The {} in the claim template will not reach the PVCs: {object} takes over those of \
             {owner} as they are",
            pvc_spec::nouns(&missed),
        );
        Prediction::ignored(Intent::Unintended, headline).help(
            "Write the template to match the PVCs. To grow them, patch each PVC; any other change \
             needs a new PVC and a copy of the data.",
        )
    };
    let pvcs = PvcGroup { names: names.clone(), size: volume.claim.size };
    Some(prediction.causes(pvc_spec::causes(&missed)).pvcs([pvcs]))
}

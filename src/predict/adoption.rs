//! A new workload whose PVC names are already taken uses those PVCs as they are.

use super::controller::Subject;
use super::outcome::{Intent, Outcome, Prediction};
use crate::edit::Edit;
use crate::object::Object;
use crate::storage::claim::{self, Aspect, ClaimEdit};
use crate::storage::model::Volume;
use crate::storage::names::{Claims, Names};

/// PVCs that a new object finds under names that it wants.
pub struct Existing<'a> {
    pub wanted: &'a Volume,
    pub volume: &'a Volume,
    pub owner: &'a Object,
    pub names: Names,
    /// The owner is a workload too, and goes on using them.
    pub are_rivals: bool,
}

pub fn judge(head: &Subject<'_>, existing: &[Existing<'_>]) -> Outcome {
    Outcome::of(existing.iter().filter_map(|existing| adopt(head.object, existing)))
}

fn adopt(object: &Object, existing: &Existing<'_>) -> Option<Prediction> {
    let Existing { wanted, volume, owner, names, are_rivals } = existing;
    let missed: Vec<ClaimEdit> = (volume.claim.edits(&wanted.claim).into_iter())
        .filter(|it| it.aspect.is_spec() && it.edit.new.is_some())
        // With no class named, the PVC may well have the one that is now spelled out.
        .filter(|it| it.aspect != Aspect::Class || it.edit.old.is_some())
        .collect();
    let prediction = if *are_rivals {
        let headline = format!(
            "{object} will get no PVCs of its own: its template `{}` yields the same PVC names as \
             {owner}",
            wanted.claim.name,
        );
        Prediction::ignored(Intent::Unintended, headline).causes([Edit::addition(object)]).help(
            "Rename the workload or its claim template, so that `<template>-<name>` is unique.",
        )
    } else if missed.is_empty() {
        return None;
    } else {
        let headline = format!(
            "The {} in the claim template will not reach the PVCs: {object} takes over those of \
             {owner} as they are",
            claim::nouns(&missed),
        );
        Prediction::ignored(Intent::Unintended, headline).help(
            "Write the template to match the PVCs. To grow them, patch each PVC; any other change \
             needs a new PVC and a copy of the data.",
        )
    };
    let claims = Claims { names: names.clone(), size: volume.claim.size };
    Some(prediction.causes(claim::causes(&missed)).claims([claims]))
}

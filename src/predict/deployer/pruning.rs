//! Whether an object that leaves git is really deleted.

use super::{ARGO_CD, Syncs};
use crate::deployer::{Ending, Tool};
use crate::object::Kind;
use crate::place::Side;
use crate::platform::Version;
use crate::predict::controller::Subject;
use crate::predict::outcome::{Deletion, Effect, Orphaning, Outcome, Prediction};
use crate::predict::removal::Removal;
use crate::rules::Rule;
use crate::storage::model::{Fate, Origin, Retention};

const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
const TRACKS_BY_ANNOTATION: Version = Version::new(3, 0, 0);

pub fn adjust_removal(removal: &Removal<'_>, mut outcome: Outcome, syncs: &Syncs<'_>) -> Outcome {
    let Subject { scene, .. } = removal.base;
    let (deployment, object) = (scene.deployment, scene.object);
    let next = scene.surroundings.reached(Side::Head).iter().find(|it| it.name == deployment.name);
    let deployer = next.map_or(&deployment.deployer, |it| &it.deployer);
    let is_emptied = deployer.tool == Tool::Argo
        && !deployer.argo.allows_empty
        && next.is_some_and(|it| it.objects.is_empty())
        && syncs.emptied.contains(&*deployment.name);
    let spared = match &deployment.ending {
        Ending::Abandoned(reason) => Some(reason.clone()),
        Ending::Deleted { .. } => deployment.deployer.spares_from_cascade(object),
        Ending::Synced => {
            (deployer.hold.clone()).or_else(|| deployer.spares_from_prune(object)).or_else(|| {
                is_emptied.then(|| {
                    "Argo CD does not prune everything by itself without `allowEmpty`".to_owned()
                })
            })
        }
    };
    if let Some(reason) = spared {
        return left_running(removal, outcome, &reason);
    }
    track_by_label(removal.base, &mut outcome);
    if let Ending::Deleted { story, cause } = &deployment.ending {
        for prediction in outcome.all_mut() {
            prediction.headline = format!("{}. The cause: {story}", prediction.headline);
            prediction.causes.insert(0, cause.clone());
            if deployer.tool == Tool::Argo {
                prediction.help.insert_str(
                    0,
                    "When the Application itself goes, `Prune=false` does not protect: \
                     `Delete=false` does.\n",
                );
            }
        }
    }
    match deployer.tool {
        Tool::Unknown => outcome.assuming("the deployer prunes what leaves git"),
        _ => outcome,
    }
}

/// An unpruned workload goes on using its PVCs. An unpruned PVC may be left with no user.
fn left_running(removal: &Removal<'_>, outcome: Outcome, reason: &str) -> Outcome {
    let Subject { scene, model } = removal.base;
    let kept =
        Retention { written: Some(scene.object.root.only(&[])), ..Retention::always(Fate::Kept) };
    let declared = model.volumes.iter().filter(|volume| volume.origin == Origin::Declared);
    let mut adjusted = Outcome::releasing(declared.map(|volume| {
        let release = removal.release(volume, &kept);
        Prediction { headline: format!("{}, but {reason}", release.headline), ..release }
    }));
    let owned = outcome
        .releases
        .into_iter()
        .filter(|_| !model.volumes.is_empty() || scene.object.is(Kind::NAMESPACE));
    let spared: Vec<_> = owned.flat_map(|release| release.claims).collect();
    if adjusted.releases.is_empty() && !spared.is_empty() {
        let headline = format!("{} will stay in the cluster with its PVCs: {reason}", scene.object);
        let mut note =
            Prediction::new(Rule::LeftUnpruned, headline).causes(removal.causes()).claims(spared);
        if removal.starts_empty {
            note = note.help("Its replacement starts beside it, on empty volumes.");
        }
        adjusted.predictions.push(
            note.help("Check what becomes of its PVCs before you prune or delete it by hand."),
        );
    }
    Outcome { is_withheld: true, ..adjusted }
}

/// PVCs inherit the selector's labels. Under label tracking, that makes them Argo CD's to prune
/// once their StatefulSet is gone.
fn track_by_label(base: &Subject<'_>, outcome: &mut Outcome) {
    let crate::deployer::Deployer { argo, tool, owner, .. } = &base.deployment.deployer;
    let label =
        base.object.root.at("spec.selector.matchLabels").and_then(|it| it.get(INSTANCE_LABEL));
    if *tool != Tool::Argo || label.and_then(|it| it.text()) != Some(owner) {
        return;
    }
    let is_old = base.platform.version(&ARGO_CD) < TRACKS_BY_ANNOTATION;
    for release in
        outcome.releases.iter_mut().filter(|it| !it.deletes() && !base.model.volumes.is_empty())
    {
        if argo.tracks_by_label.unwrap_or(is_old) {
            let starts_empty = release.effects.contains(&Effect::Orphaned(Orphaning::Replaced));
            // The steps for PVCs that stay would let Argo CD prune them on the way.
            release.steps.clear();
            (release.rule, release.effects) =
                (Rule::ClaimsDeleted, vec![Effect::Deleted(Deletion::Loss)]);
            release.headline += if starts_empty { "; and" } else { ", and" };
            release.headline += " Argo CD tracks by label, so it prunes them in spite of Retain";
            release.help = "First switch `application.resourceTrackingMethod` to `annotation`, or \
                            mark each PVC `Prune=false,Delete=false`."
                .to_owned();
        } else if argo.tracks_by_label.is_none() {
            release.assumptions.push(
                "Argo CD tracks by annotation; tracking by label would prune these PVCs".to_owned(),
            );
        }
    }
}

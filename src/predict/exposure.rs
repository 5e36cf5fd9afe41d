//! What would delete an object's PVCs, and which setting stops it. It is asked of one revision.

use super::controllers::{ModelledObject, Registry};
use crate::model::storage::{OwnedPvcs, Retention, RetentionPolicy};
use crate::sync::Tracked;
use crate::sync::{DeletedBy, DeletionGuard, Deployer};

/// What would become of PVCs if their object were removed, lost its owner or were scaled down.
pub struct Exposure {
    /// The object leaves git.
    pub on_removal: PvcFate,
    /// Its Application, Kustomization or release is deleted. `None` if none is known.
    pub on_owner_removal: Option<PvcFate>,
    /// `None` where there is no count to lower.
    pub on_scale_down: Option<PvcFate>,
}

/// What becomes of PVCs, by what decides it.
#[derive(Clone)]
pub enum PvcFate {
    /// The object goes, and this keeps or deletes its PVCs.
    Retention(Retention),
    /// The deployer leaves the object.
    Guarded(DeletionGuard),
    /// A webhook refuses the deletion.
    Refused,
    /// Argo CD takes the PVCs for its own, whatever their retention.
    PrunedByLabel,
}

impl PvcFate {
    pub fn policy(&self) -> RetentionPolicy {
        match self {
            Self::Retention(retention) => retention.policy,
            Self::Guarded(_) | Self::Refused => RetentionPolicy::Kept,
            Self::PrunedByLabel => RetentionPolicy::Deleted,
        }
    }
}

impl Exposure {
    /// `volume` is `None` for an object that takes others along, as a Namespace does.
    pub fn of(
        registry: &Registry<'_>,
        modelled: &ModelledObject<'_>,
        deployer: &Deployer,
        volume: Option<&OwnedPvcs>,
    ) -> Self {
        let object = modelled.object;
        let retention =
            volume.map_or(Retention::always(RetentionPolicy::Deleted), |it| it.on_removal.clone());
        let fate = |by| {
            let is_labelled = volume.is_some_and(|it| {
                deployer.tracks_pvcs(object, it, by, &modelled.config) == Tracked::Yes
            });
            let orphans = deployer.orphans_pvcs_of(object, by);
            let guard = deployer.guard(object, by).or(orphans.map(DeletionGuard::Setting));
            match (retention.policy, guard) {
                (RetentionPolicy::Kept, _) if !is_labelled => PvcFate::Retention(retention.clone()),
                (_, Some(guard)) => PvcFate::Guarded(guard),
                _ if registry.deletion_refusal(modelled).is_some() => PvcFate::Refused,
                (RetentionPolicy::Kept, None) => PvcFate::PrunedByLabel,
                (RetentionPolicy::Deleted, None) => PvcFate::Retention(retention.clone()),
            }
        };
        Self {
            on_removal: fate(DeletedBy::Prune),
            on_owner_removal: (!matches!(deployer, Deployer::Unknown { .. }))
                .then(|| fate(DeletedBy::Cascade)),
            on_scale_down: volume.and_then(|it| it.on_scale_down.clone()).map(PvcFate::Retention),
        }
    }

    pub fn on(&self, by: DeletedBy) -> Option<&PvcFate> {
        match by {
            DeletedBy::Prune => Some(&self.on_removal),
            DeletedBy::Cascade => self.on_owner_removal.as_ref(),
        }
    }
}

//! What an object means for storage, in the same terms for every kind.

use super::pod::Pods;
use super::pvc_names::{PvcGroup, PvcNames};
use super::pvc_spec::PvcSpec;
use super::retention::Retention;

/// The PVCs and pods of an object, in the same terms for every kind.
#[derive(Clone, Default)]
pub struct Model {
    /// The PVCs that exist because of this object.
    pub volumes: Vec<OwnedPvcs>,
    pub pods: Option<Pods>,
}

impl Model {
    /// The names of the PVCs that this object's pods use.
    pub fn used(&self) -> impl Iterator<Item = PvcNames> {
        let generated = self.volumes.iter().filter(|volume| volume.origin == Origin::Generated);
        generated.map(|volume| volume.names.clone()).chain(self.mounted())
    }

    /// The names of the PVCs that its pods mount by name.
    pub fn mounted(&self) -> impl Iterator<Item = PvcNames> {
        self.pods.iter().flat_map(Pods::mounts).map(|mount| PvcNames::one(mount.claim))
    }

    pub fn has_storage(&self) -> bool {
        !self.volumes.is_empty()
            || self.mounted().next().is_some()
            || self.pods.as_ref().is_some_and(|pods| !pods.ephemeral.is_empty())
    }

    pub fn pvcs(&self) -> Vec<PvcGroup> {
        self.volumes.iter().filter_map(OwnedPvcs::pvcs).collect()
    }

    /// The PVCs made from the template of this name.
    pub fn pvcs_of(&self, template: &str) -> Vec<PvcGroup> {
        let own = self.volumes.iter().filter(|volume| volume.claim.name == template);
        own.filter_map(OwnedPvcs::pvcs).collect()
    }
}

/// PVCs that share one spec.
#[derive(Clone)]
pub struct OwnedPvcs {
    pub names: PvcNames,
    pub claim: PvcSpec,
    pub origin: Origin,
    /// What happens to them when the object is deleted.
    pub on_removal: Retention,
    /// What becomes of the PVCs when the count is lowered. `None` where no policy says.
    pub on_scale_down: Option<Retention>,
    pub ties: Ties,
}

/// How live PVCs are tied to their object. That decides whether Argo CD takes them for its own.
#[derive(Clone, Copy, Default)]
pub struct Ties {
    /// Whether the controller copies the object's own labels to them.
    pub copies_labels: bool,
    /// Whether they have no owner reference, and no template of an `apps` StatefulSet names them.
    pub is_ownerless: bool,
}

impl OwnedPvcs {
    /// PVCs that a controller makes from `claim`, with no scale-down policy and no ties.
    pub fn generated(names: PvcNames, claim: PvcSpec, on_removal: Retention) -> Self {
        let (origin, ties) = (Origin::Generated, Ties::default());
        Self { names, claim, origin, on_removal, on_scale_down: None, ties }
    }

    /// `None` at zero replicas.
    pub fn pvcs(&self) -> Option<PvcGroup> {
        (self.names.count() > 0)
            .then(|| PvcGroup { names: self.names.clone(), size: self.claim.size })
    }
}

/// Whether a PVC has a manifest of its own, or is made from a claim template.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A PersistentVolumeClaim manifest.
    Declared,
    /// Made by a controller from a template.
    Generated,
}

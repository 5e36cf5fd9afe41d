//! What an object means for storage, in the same terms for every kind.

use super::claim::Claim;
use super::names::{Claims, Names};
use super::pod::Pods;
use crate::yaml::Node;

#[derive(Default)]
pub struct Model {
    /// The PVCs that exist because of this object.
    pub volumes: Vec<Volume>,
    pub pods: Option<Pods>,
}

impl Model {
    /// The names of the PVCs that this object's pods use.
    pub fn used(&self) -> impl Iterator<Item = Names> {
        let generated = self.volumes.iter().filter(|volume| volume.origin == Origin::Generated);
        generated.map(|volume| volume.names.clone()).chain(self.mounted())
    }

    /// The names of the PVCs that its pods mount by name.
    pub fn mounted(&self) -> impl Iterator<Item = Names> {
        self.pods.iter().flat_map(Pods::mounts).map(|mount| Names::one(mount.claim))
    }

    pub fn has_storage(&self) -> bool {
        !self.volumes.is_empty()
            || self.mounted().next().is_some()
            || self.pods.as_ref().is_some_and(|pods| !pods.ephemeral.is_empty())
    }

    pub fn claims(&self) -> Vec<Claims> {
        self.volumes.iter().filter_map(Volume::claims).collect()
    }

    /// The PVCs made from the template of this name.
    pub fn claims_of(&self, template: &str) -> Vec<Claims> {
        let own = self.volumes.iter().filter(|volume| volume.claim.name == template);
        own.filter_map(Volume::claims).collect()
    }
}

/// PVCs that share one spec.
#[derive(Clone)]
pub struct Volume {
    pub names: Names,
    pub claim: Claim,
    pub origin: Origin,
    /// What happens to them when the object is deleted.
    pub on_removal: Retention,
}

impl Volume {
    /// `None` at zero replicas.
    pub fn claims(&self) -> Option<Claims> {
        (self.names.count() > 0)
            .then(|| Claims { names: self.names.clone(), size: self.claim.size })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A PersistentVolumeClaim manifest.
    Declared,
    /// Made by a controller from a template.
    Generated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Deleted,
}

/// What happens to PVCs that are let go, and the field that decides it.
#[derive(Clone)]
pub struct Retention {
    pub fate: Fate,
    /// `None` where no field has a say.
    pub switch: Option<Switch>,
    pub written: Option<Node>,
}

/// A retention field, with its two values.
#[derive(Clone, Copy)]
pub struct Switch {
    pub field: &'static str,
    pub keep: &'static str,
    pub delete: &'static str,
    /// How to see on a PVC that it will be kept.
    pub proof: &'static str,
}

impl Retention {
    pub fn always(fate: Fate) -> Self {
        Self { fate, switch: None, written: None }
    }

    pub fn read(switch: Switch, written: Option<&Node>, default: Fate) -> Self {
        let fate = match written.map(Node::to_string) {
            Some(value) if value == switch.delete => Fate::Deleted,
            Some(value) if value == switch.keep => Fate::Kept,
            _ => default,
        };
        Self { fate, switch: Some(switch), written: written.cloned() }
    }

    /// The deciding setting in words: `whenScaled is Delete`.
    pub fn reason(&self) -> Option<String> {
        let switch = self.switch?;
        let name = switch.field.rsplit('.').next()?;
        let value = if self.fate == Fate::Kept { switch.keep } else { switch.delete };
        Some(format!(
            "{name} {} {value}",
            if self.written.is_some() { "is" } else { "defaults to" }
        ))
    }
}

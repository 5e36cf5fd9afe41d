//! What the user says of the cluster: versions, feature gates and storage classes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::BTreeSet;

use super::target::{FeatureGate, Stage, Target, Version};

/// A StorageClass that lives outside the repository.
#[derive(Clone, Copy, Debug)]
pub struct OutsideClass {
    pub expands: bool,
    pub is_default: bool,
}

/// What the settings say that a cluster runs: versions, feature gates, classes and APIs.
#[derive(Clone, Debug, Default)]
pub struct ClusterConfig {
    /// By the target's name.
    pub versions: BTreeMap<Cow<'static, str>, Version>,
    /// By the names of the target and the gate.
    pub gates: BTreeMap<(Cow<'static, str>, &'static str), bool>,
    pub classes: BTreeMap<String, OutsideClass>,
    /// The APIs that it serves besides the built-in ones, for the charts that ask.
    pub api_versions: BTreeSet<String>,
}

/// A target's version, with the gates that a verdict depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct TargetState {
    pub title: Cow<'static, str>,
    pub version: Version,
    /// The gates that can be set in this version, and whether each is on.
    pub gates: Vec<(&'static str, bool)>,
    /// The gates that the user set, and that this version does not have.
    pub missing_gates: Vec<&'static str>,
}

impl ClusterConfig {
    /// Lays `other` over this one.
    pub fn extend(&mut self, other: &Self) {
        if other.classes.values().any(|class| class.is_default) {
            self.classes.values_mut().for_each(|class| class.is_default = false);
        }
        self.versions.extend(other.versions.clone());
        self.gates.extend(other.gates.clone());
        self.classes.extend(other.classes.clone());
        self.api_versions.extend(other.api_versions.clone());
    }

    pub fn version(&self, target: &Target) -> Version {
        self.chosen_version(target).unwrap_or(target.newest)
    }

    /// The version, if the user named one.
    pub fn chosen_version(&self, target: &Target) -> Option<Version> {
        self.versions.get(&target.name).copied()
    }

    pub fn is_on(&self, target: &Target, gate: &FeatureGate) -> bool {
        let chosen = self.gates.get(&(target.name.clone(), gate.name)).copied();
        match gate.stage(self.version(target)) {
            None => false,
            Some(Stage::Locked) => true,
            Some(default) => chosen.unwrap_or(default == Stage::On),
        }
    }

    pub fn state(&self, target: &Target, gates: &[&FeatureGate]) -> TargetState {
        let version = self.version(target);
        let can_be_set =
            gates.iter().filter(|gate| matches!(gate.stage(version), Some(Stage::On | Stage::Off)));
        let missing = gates.iter().filter(|gate| {
            gate.stage(version).is_none()
                && self.gates.contains_key(&(target.name.clone(), gate.name))
        });
        TargetState {
            title: target.title.clone(),
            version,
            gates: can_be_set.map(|gate| (gate.name, self.is_on(target, gate))).collect(),
            missing_gates: missing.map(|gate| gate.name).collect(),
        }
    }
}

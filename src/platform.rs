//! What the user says of the cluster: versions, feature gates and storage classes.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    major: u32,
    minor: u32,
    patch: Patch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Patch {
    Exact(u32),
    Newest,
}

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch: Patch::Exact(patch) }
    }

    pub const fn newest_of(major: u32, minor: u32) -> Self {
        Self { major, minor, patch: Patch::Newest }
    }
}

impl FromStr for Version {
    type Err = ();

    /// Takes versions as clusters print them too: `v1.30.3-eks-a737599`.
    fn from_str(text: &str) -> Result<Self, ()> {
        let numbers = text.strip_prefix('v').unwrap_or(text).split(['-', '+']).next().ok_or(())?;
        let numbers: Result<Vec<u32>, _> = numbers.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major, minor]) => Ok(Self::newest_of(major, minor)),
            Ok(&[major, minor, patch]) => Ok(Self::new(major, minor, patch)),
            _ => Err(()),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.patch {
            Patch::Exact(patch) => write!(f, "{}.{}.{patch}", self.major, self.minor),
            Patch::Newest => write!(f, "{}.{}", self.major, self.minor),
        }
    }
}

/// Something that `--target` can name.
pub struct Product {
    pub name: &'static str,
    pub title: &'static str,
    pub newest: Version,
    pub gates: &'static [&'static Gate],
}

pub struct Gate {
    pub name: &'static str,
    /// Each stage with its first release, oldest first. Empty if no release has the gate.
    pub stages: &'static [(Version, Stage)],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Off,
    On,
    /// Stable: it can no longer be switched off.
    Locked,
}

impl Gate {
    /// `None` before the gate's first release.
    pub fn stage(&self, version: Version) -> Option<Stage> {
        if self.stages.is_empty() {
            // Naming an unreleased gate means a build that carries it.
            return Some(Stage::Off);
        }
        self.stages.iter().rfind(|(since, _)| *since <= version).map(|(_, stage)| *stage)
    }
}

/// A StorageClass that lives outside the repository.
#[derive(Clone, Copy, Debug)]
pub struct OutsideClass {
    pub expands: bool,
    pub is_default: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Platform {
    /// By product name.
    pub versions: BTreeMap<&'static str, Version>,
    /// By product name and gate name.
    pub gates: BTreeMap<(&'static str, &'static str), bool>,
    pub classes: BTreeMap<String, OutsideClass>,
    /// The operators that the user describes.
    pub profiles: Vec<&'static crate::profile::Profile>,
}

impl Platform {
    /// Lays `other` over this one.
    pub fn extend(&mut self, other: &Self) {
        if other.classes.values().any(|class| class.is_default) {
            self.classes.values_mut().for_each(|class| class.is_default = false);
        }
        self.versions.extend(&other.versions);
        self.gates.extend(&other.gates);
        self.classes.extend(other.classes.clone());
    }

    pub fn version(&self, product: &Product) -> Version {
        self.chosen_version(product).unwrap_or(product.newest)
    }

    /// The version, if the user named one.
    pub fn chosen_version(&self, product: &Product) -> Option<Version> {
        self.versions.get(product.name).copied()
    }

    pub fn is_on(&self, product: &Product, gate: &Gate) -> bool {
        let chosen = self.gates.get(&(product.name, gate.name)).copied();
        match gate.stage(self.version(product)) {
            None => false,
            Some(Stage::Locked) => true,
            Some(default) => chosen.unwrap_or(default == Stage::On),
        }
    }

    /// The assumption that a verdict rests on: the version, and each of `gates` that can be set.
    pub fn describe(&self, product: &Product, gates: &[&Gate]) -> String {
        let version = self.version(product);
        let states: Vec<String> = (gates.iter())
            .filter(|gate| matches!(gate.stage(version), Some(Stage::On | Stage::Off)))
            .map(|gate| {
                format!("{} {}", gate.name, if self.is_on(product, gate) { "on" } else { "off" })
            })
            .collect();
        let with = if states.is_empty() { "" } else { " with " };
        let is_wanted = |gate: &&&Gate| self.gates.contains_key(&(product.name, gate.name));
        let absent = gates.iter().filter(is_wanted).filter(|gate| gate.stage(version).is_none());
        let absent: String = absent
            .map(|gate| format!(" ({} {version} has no {})", product.title, gate.name))
            .collect();
        format!("{} {version}{with}{}{absent}", product.title, crate::words::listed(states))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minor_version_means_its_newest_patch() {
        let version = |text: &str| text.parse::<Version>();
        assert!(version("0.25").unwrap() > version("0.25.5").unwrap());
        assert!(version("0.25").unwrap() < version("0.26.0").unwrap());
        assert_eq!(version("v1.30.3-eks-a737599"), Ok(Version::new(1, 30, 3)));
        assert_eq!(version("30"), Err(()));
    }
}

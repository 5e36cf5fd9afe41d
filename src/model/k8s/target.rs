//! The software that a cluster runs, with its versions and feature gates.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

/// A version of Kubernetes or of an operator, such as 1.34.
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
#[derive(Clone)]
pub struct Target {
    pub name: Cow<'static, str>,
    pub title: Cow<'static, str>,
    pub newest: Version,
    pub gates: &'static [&'static FeatureGate],
}

/// A feature gate, with its stage in each version.
pub struct FeatureGate {
    pub name: &'static str,
    /// Each stage with its first release, oldest first. Empty if no release has the gate.
    pub stages: &'static [(Version, Stage)],
}

/// Whether a feature gate is on by default, and whether it can be switched off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Off,
    On,
    /// Stable: it can no longer be switched off.
    Locked,
}

impl FeatureGate {
    /// `None` before the gate's first release.
    pub fn stage(&self, version: Version) -> Option<Stage> {
        if self.stages.is_empty() {
            // Naming an unreleased gate means a build that carries it.
            return Some(Stage::Off);
        }
        self.stages.iter().rfind(|(since, _)| *since <= version).map(|(_, stage)| *stage)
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

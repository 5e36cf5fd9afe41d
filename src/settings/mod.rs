//! `vctlint.toml`, and the flags that win over it.

mod accept;
mod file;
mod patterns;
mod targets;

use std::collections::BTreeMap;

pub use self::accept::record_acceptance;
use self::patterns::Patterns;

use crate::fingerprint::Fingerprint;
use crate::path::RepoPath;
use crate::platform::Platform;
use crate::problem::Problem;
use crate::profile::Profile;
use crate::rules::Rule;
use crate::severity::Level;

pub const FILE_NAME: &str = "vctlint.toml";

#[derive(Default)]
pub struct Settings {
    pub default_branch: Option<String>,
    pub deployments: Vec<Declared>,
    /// Each accepted finding, with the reason.
    pub accepted: BTreeMap<Fingerprint, String>,
    pub profiles: Vec<&'static Profile>,
    /// The files that they are read from, named from the settings file's folder.
    pub profile_files: Vec<RepoPath>,
    exclude: Patterns,
    /// The whole repository's first, then each `[[override]]`. Later ones win.
    layers: Vec<Layer>,
    flags: Platform,
}

/// A deployment that nothing in the repository names.
pub struct Declared {
    pub name: String,
    pub path: RepoPath,
    pub cluster: Option<String>,
    pub namespace: Option<String>,
    pub release: Option<String>,
    pub values: Vec<RepoPath>,
}

struct Layer {
    /// `None` for everywhere.
    paths: Option<Patterns>,
    platform: Platform,
    levels: BTreeMap<Rule, Level>,
}

impl Settings {
    pub fn with_flags(
        self,
        targets: &[(String, String)],
        gates: &[(String, String)],
    ) -> Result<Self, Problem> {
        Ok(Self { flags: targets::platform_from_flags(targets, gates, &self.profiles)?, ..self })
    }

    pub fn is_excluded(&self, path: &RepoPath) -> bool {
        self.exclude.matches(path)
    }

    pub fn platform(&self, path: &RepoPath) -> Platform {
        let mut platform = Platform { profiles: self.profiles.clone(), ..Platform::default() };
        self.layers_at(path).for_each(|layer| platform.extend(&layer.platform));
        platform.extend(&self.flags);
        platform
    }

    pub fn level(&self, rule: Rule, path: &RepoPath) -> Option<Level> {
        self.layers_at(path).filter_map(|layer| layer.levels.get(&rule)).last().copied()
    }

    fn layers_at(&self, path: &RepoPath) -> impl Iterator<Item = &Layer> {
        self.layers.iter().filter(|layer| layer.paths.as_ref().is_none_or(|it| it.matches(path)))
    }
}

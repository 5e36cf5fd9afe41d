//! Operators as data. docs/profiles.md describes the format; `predict::operators` applies it.

mod condition;
mod path;
mod pattern;
mod read;
mod table;

use std::sync::LazyLock;

pub use condition::{Comparison, Condition, Quirk, Subject, Test};
pub use path::{Path, Spot};
pub use pattern::{Pattern, Piece};
pub use read::read;
pub use table::page;

use crate::object::Kind;
use crate::path::RepoPath;
use crate::place::{Side, TextFile};
use crate::platform::Product;
use crate::storage::model::{Fate, Switch};

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../rules/operators/", $name, ".toml")))),*]
    };
}

const EMBEDDED: [(&str, &str); 10] = embedded![
    "cloudnative-pg",
    "crunchy-pgo",
    "dragonfly-operator",
    "eck",
    "mariadb-operator",
    "prometheus-operator",
    "rabbitmq-cluster-operator",
    "strimzi",
    "victoriametrics-operator",
    "zalando-postgres-operator",
];

/// A test sees to it that each of them can be read.
pub fn shipped() -> &'static [&'static Profile] {
    static SHIPPED: LazyLock<Vec<&Profile>> = LazyLock::new(|| {
        let files =
            EMBEDDED.map(|(name, text)| TextFile::new(RepoPath::new(name), text.to_owned()));
        files.iter().flat_map(read).collect()
    });
    &SHIPPED
}

/// Profiles last as long as the program, like the built-in controllers beside which they stand.
pub struct Profile {
    pub product: Product,
    pub repository: Option<String>,
    pub kinds: Vec<Kind>,
    /// While one of these holds, the operator does nothing.
    pub paused: Vec<Condition>,
    pub remedy: Option<Pattern>,
    pub sets: Vec<SetShape>,
    /// The first that fits a change decides.
    pub rows: Vec<Row>,
}

/// Replicas that have the same claims: a StatefulSet, a node set, a pool.
pub struct SetShape {
    pub kinds: Vec<Kind>,
    pub at: Path,
    pub name: Option<String>,
    pub conditions: Vec<Condition>,
    /// The first that is set counts.
    pub count: Vec<Path>,
    pub default_count: u64,
    pub shards: Option<Path>,
    pub when_removed: Policy,
    pub when_scaled: Option<Policy>,
    pub claims: Vec<ClaimShape>,
    pub source: Option<String>,
}

pub struct ClaimShape {
    pub at: Path,
    pub name: Option<Pattern>,
    pub conditions: Vec<Condition>,
    /// Where each part of a PVC is written, by its field in a PVC. Later ones win.
    pub parts: Vec<(&'static str, Path)>,
    pub default_size: Option<String>,
    pub when_removed: Option<Policy>,
    pub pvc: Pattern,
}

/// What becomes of PVCs that are let go.
pub struct Policy {
    pub default: Fate,
    pub switch: Option<(Path, Switch)>,
    /// The switch counts only while these hold.
    pub conditions: Vec<Condition>,
    /// The revision that decides a scale-down.
    pub side: Side,
}

pub struct Row {
    pub on: Vec<Change>,
    pub watch: Vec<Path>,
    /// Empty for all.
    pub kinds: Vec<Kind>,
    pub all: Vec<Condition>,
    pub any: Vec<Condition>,
    pub effects: Vec<Verdict>,
    pub blocks: Option<Scope>,
    pub why: Option<String>,
    pub remedy: Option<Pattern>,
    pub source: Option<String>,
}

macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type { $($variant,)* }

        impl $type {
            pub const NAMES: &[(&str, Self)] = &[$(($name, Self::$variant),)*];
        }
    };
}
use named;

named! {
    Change {
        Grow = "grow",
        Shrink = "shrink",
        Class = "class",
        AccessModes = "access-modes",
        AttributesClass = "attributes-class",
        Metadata = "metadata",
        Limit = "limit",
        Other = "other",
        Respelled = "respelled",
        ClaimAdded = "claim-added",
        ClaimRemoved = "claim-removed",
        ClaimsReordered = "claims-reordered",
        ScaleDown = "scale-down",
        SetRemoved = "set-removed",
        Removed = "removed",
    }
}

named! {
    Verdict {
        Rejected = "rejected",
        Stalled = "stalled",
        Ignored = "ignored",
        Deferred = "deferred",
        Recreated = "recreated",
        Resized = "resized",
        Orphaned = "orphaned",
        Deleted = "deleted",
        Migrated = "migrated",
        Policy = "policy",
        Unknown = "unknown",
    }
}

named! {
    /// What else a change takes down with it.
    Scope {
        Claim = "claim",
        Set = "set",
        Resource = "resource",
    }
}

impl Change {
    /// What happens when no row fits.
    pub fn default_effects(self) -> &'static [Verdict] {
        match self {
            Self::Respelled | Self::ClaimAdded | Self::ClaimsReordered => &[],
            Self::ScaleDown | Self::SetRemoved | Self::Removed => &[Verdict::Policy],
            _ => &[Verdict::Unknown],
        }
    }
}

impl std::fmt::Debug for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.product.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_profile_can_be_read_and_cites_its_sources() {
        for (name, text) in EMBEDDED {
            let profile = read(&TextFile::new(RepoPath::new(name), text.to_owned())).unwrap();
            assert_eq!(profile.product.name, name);
            let sources = profile
                .rows
                .iter()
                .map(|it| &it.source)
                .chain(profile.sets.iter().map(|it| &it.source));
            assert!(sources.chain([&profile.repository]).all(Option::is_some), "{name}");
        }
        assert_eq!(std::fs::read_dir("rules/operators").unwrap().count(), EMBEDDED.len());
    }
}

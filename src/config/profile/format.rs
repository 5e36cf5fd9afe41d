//! What a profile holds.

use super::condition::Condition;
use super::path::ProfilePath;
use super::pattern::Pattern;
use super::steps::StepPattern;
use crate::common::Side;
use crate::k8s::{Kind, Target};
use crate::storage::{RetentionField, RetentionPolicy};

pub struct Profile {
    pub target: Target,
    pub repository: Option<String>,
    pub kinds: Vec<Kind>,
    /// While one of these holds, the operator does nothing.
    pub paused: Vec<Condition>,
    pub remedy: Vec<StepPattern>,
    pub sets: Vec<SetShape>,
    /// The first that fits a change decides.
    pub rows: Vec<Row>,
}

/// Replicas that have the same claims: a StatefulSet, a node set, a pool.
pub struct SetShape {
    pub kinds: Vec<Kind>,
    pub at: ProfilePath,
    pub name: Option<String>,
    pub conditions: Vec<Condition>,
    /// The first that is set counts.
    pub count: Vec<ProfilePath>,
    pub default_count: u64,
    pub shards: Option<ProfilePath>,
    pub when_removed: RetentionRule,
    pub when_scaled: Option<RetentionRule>,
    pub claims: Vec<ClaimShape>,
    pub source: Option<String>,
}

pub struct ClaimShape {
    pub at: ProfilePath,
    pub name: Option<Pattern>,
    pub conditions: Vec<Condition>,
    /// Where each part of a PVC is written, by its field in a PVC. Later ones win.
    pub parts: Vec<(&'static str, ProfilePath)>,
    pub default_size: Option<String>,
    pub when_removed: Option<RetentionRule>,
    pub pvc: Pattern,
}

/// What becomes of PVCs that are let go.
pub struct RetentionRule {
    pub default: RetentionPolicy,
    pub field: Option<(ProfilePath, RetentionField)>,
    /// The retention field counts only while these hold.
    pub conditions: Vec<Condition>,
    /// The revision that decides a scale-down.
    pub side: Side,
}

pub struct Row {
    pub on: Vec<ChangeKind>,
    pub watch: Vec<ProfilePath>,
    /// Empty for all.
    pub kinds: Vec<Kind>,
    pub all: Vec<Condition>,
    pub any: Vec<Condition>,
    pub effects: Vec<RowEffect>,
    pub blocks: Option<BlockScope>,
    pub why: Option<String>,
    pub remedy: Vec<StepPattern>,
    pub source: Option<String>,
}

super::named::named! {
    ChangeKind {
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

super::named::named! {
    RowEffect {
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

super::named::named! {
    /// What else a change takes down with it.
    BlockScope {
        Claim = "claim",
        Set = "set",
        Resource = "resource",
    }
}

impl ChangeKind {
    /// What happens when no row fits.
    pub fn default_effects(self) -> &'static [RowEffect] {
        match self {
            Self::Respelled | Self::ClaimAdded | Self::ClaimsReordered => &[],
            Self::ScaleDown | Self::SetRemoved | Self::Removed => &[RowEffect::Policy],
            _ => &[RowEffect::Unknown],
        }
    }
}

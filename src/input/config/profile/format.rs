//! What a profile holds.

use strum::{AsRefStr, VariantArray};

use super::condition::Condition;
use super::path::ProfilePath;
use super::pattern::Pattern;
use super::steps::StepPattern;
use crate::common::{Problem, Side, Span};
use crate::model::k8s::{Kind, Target};
use crate::model::storage::{RetentionField, RetentionPolicy};

/// What one operator does to PVCs, as a file in `rules/operators` describes it.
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
    /// The conditions and rows that can never hold. They are flagged where the profile is used,
    /// since a stored profile must still load.
    pub faults: Vec<Problem>,
    /// Whether its paths were checked against an example, which rules out a misspelled one.
    pub has_example: bool,
}

/// Replicas that have the same claims: a StatefulSet, a node set, a pool.
pub struct SetShape {
    pub kinds: Vec<Kind>,
    pub at: ProfilePath,
    pub name: Option<String>,
    /// The key of the one set that there is when `at` matches nothing.
    pub default_name: Option<String>,
    pub conditions: Vec<Condition>,
    /// The first that is set counts.
    pub count: Vec<ProfilePath>,
    pub default_count: u64,
    /// A field that must be true for it to exist.
    pub enabled: Option<ProfilePath>,
    /// A field that the count is raised to.
    pub least_count: Option<ProfilePath>,
    /// Whether the count is a total, dealt out over the sets in their order.
    pub is_spread: bool,
    /// The replicas below this ordinal have no PVC of this set.
    pub first_ordinal: u64,
    pub copies: Option<SetCopies>,
    pub when_removed: RetentionRule,
    pub when_scaled: Option<RetentionRule>,
    pub claims: Vec<ClaimShape>,
    pub source: Option<String>,
}

/// A field that says how many times a set is there.
pub struct SetCopies {
    pub kind: CopyKind,
    pub count: ProfilePath,
}

/// There is always one shard, but there may be no group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum CopyKind {
    Shards,
    Groups,
}

/// Where a profile finds a claim in a resource, and how its PVCs are named.
pub struct ClaimShape {
    pub at: ProfilePath,
    pub name: Option<Pattern>,
    /// The name of a list item that has none.
    pub default_name: Option<String>,
    /// A field of the set that says how many times the claim is there.
    pub copies: Option<ProfilePath>,
    /// Fields of the set, one of which names the claim or its PVC while it is in use.
    pub mounted_by: Vec<ProfilePath>,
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
    /// In a list, each of these means the same as the retention field's `delete`.
    pub deleting_items: Vec<String>,
    /// What decides while the conditions do not hold.
    pub otherwise: Option<Box<RetentionRule>>,
}

/// One rule of a profile: a kind of change, its conditions and its effects.
pub struct Row {
    pub span: Span,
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

/// A change that a row can be about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum ChangeKind {
    Grow,
    Shrink,
    Class,
    AccessModes,
    AttributesClass,
    Metadata,
    Limit,
    Other,
    Respelled,
    ClaimAdded,
    ClaimRemoved,
    ClaimsReordered,
    Unmounted,
    ScaleDown,
    SetAdded,
    SetsReordered,
    SetRemoved,
    Removed,
}

/// What a row says that the operator does with a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum RowEffect {
    Rejected,
    Stalled,
    Ignored,
    Reverted,
    Deferred,
    Recreated,
    Resized,
    Orphaned,
    Deleted,
    Migrated,
    Hidden,
    Policy,
    Unknown,
}

/// What else a change takes down with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum BlockScope {
    Claim,
    Set,
    Resource,
}

impl SetShape {
    pub fn can_be_called(&self, name: &str) -> bool {
        self.at.has_items() || self.name.as_deref() == Some(name)
    }
}

impl ClaimShape {
    pub fn can_be_called(&self, name: &str) -> bool {
        let is_named_by_user = self.at.has_items()
            || self.parts.iter().any(|(field, _)| ["", "metadata"].contains(field));
        let is_own = |own: &Pattern| {
            own.fill(|_| String::new()) == name || own.fill(|_| "*".into()).contains('*')
        };
        is_named_by_user || self.name.as_ref().is_some_and(is_own)
    }
}

impl RetentionRule {
    /// This rule, and those that stand in for it.
    pub fn alternatives(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |rule| rule.otherwise.as_deref())
    }
}

impl ChangeKind {
    /// What happens when no row fits.
    pub fn default_effects(self) -> &'static [RowEffect] {
        match self {
            Self::Respelled
            | Self::ClaimAdded
            | Self::ClaimsReordered
            | Self::SetAdded
            | Self::SetsReordered => &[],
            Self::Unmounted => &[RowEffect::Hidden],
            Self::ScaleDown | Self::SetRemoved | Self::Removed => &[RowEffect::Policy],
            _ => &[RowEffect::Unknown],
        }
    }
}

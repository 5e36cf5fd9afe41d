//! Operators as data. docs/profiles.md describes the format; `controllers::profiles` applies it.

mod condition;
mod example;
mod format;
mod impossible;
mod path;
mod pattern;
mod read;
mod read_conditions;
mod steps;

pub use self::condition::{
    Condition, Joint, Measure, Operand, Predicate, Related, Term, Test, compare,
};
pub use self::format::{
    BlockScope, ChangeKind, ClaimShape, CopyKind, Profile, RetentionRule, Row, RowEffect, SetShape,
};
pub use self::path::{PathMatch, ProfilePath};
pub use self::pattern::Piece;
pub use self::read::{read_profile, shipped_profiles};
pub use self::steps::{StepPattern, StepRequirement};

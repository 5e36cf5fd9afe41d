//! What the user configures: `vctlint.toml`, the flags that win over it, and operator profiles.

mod accept;
mod file;
mod fingerprint;
mod outside;
mod patterns;
mod profile;
mod settings;
mod targets;
mod toml_file;

pub use self::accept::record_acceptance;
pub use self::fingerprint::Fingerprint;
pub use self::outside::Outside;
pub use self::patterns::Patterns;
pub use self::profile::condition::{
    Condition, Joint, Measure, Operand, Predicate, Related, Term, Test, compare,
};
pub use self::profile::format::{
    BlockScope, ChangeKind, ClaimShape, CopyKind, Profile, RetentionRule, Row, RowEffect, SetShape,
};
pub use self::profile::path::{PathMatch, ProfilePath};
pub use self::profile::pattern::Piece;
pub use self::profile::shipped::shipped_profiles;
pub use self::profile::steps::{StepPattern, StepRequirement};
pub use self::settings::{DeclaredDeployer, DeclaredDeployment, SETTINGS_FILE, Settings};
pub use self::targets::BuiltIn;

//! Operators as data. docs/profiles.md describes the format; `controllers::profiles` applies it.

pub mod condition;
pub mod format;
mod named;
pub mod path;
pub mod pattern;
mod read;
pub mod shipped;
pub mod steps;

pub use self::format::Profile;
pub use self::read::read_profile;
pub use self::shipped::shipped_profiles;

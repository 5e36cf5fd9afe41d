//! Kustomizations.

mod build;
mod charts;
mod expression;
mod fetch;
mod inflation;
pub mod kustomization;
mod salvage;
mod source;
mod staging;
mod substitute;

pub use self::build::post_render;
pub use self::charts::Inflation;
pub use self::kustomization::{PLUGIN_LISTS, RESOURCE_LISTS, field, list, with};
pub use self::source::{KustomizeSource, add_kustomization};
pub use self::substitute::Variables;

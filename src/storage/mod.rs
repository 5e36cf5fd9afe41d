//! The third stage: one model of storage for every kind, and base paired with head.

pub mod claim;
pub mod defaults;
pub mod model;
pub mod names;
pub mod ordinals;
pub mod pairing;
pub mod pod;
pub mod schema;
pub mod templates;

//! Reads what a check is given: revisions from git, the settings, and snapshots of clusters.

pub mod config;
pub mod git;
pub mod live;
pub mod revision;

//! What vctlint knows before it reads any repository: Kubernetes objects, their PVCs, and the
//! terms in which a verdict and its remedy are given.

pub mod heuristics;
pub mod k8s;
pub mod outcome;
pub mod remedy;
pub mod rules;
pub mod storage;

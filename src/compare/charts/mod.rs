//! Proposes values under which a release of a chart may break its users. Reading templates only
//! proposes: a verdict always comes from real renders.
//!
//! `evaluate` runs the templates with unknown values, `fields` keeps the lines that land in frozen
//! fields, `solve` finds values that make a line appear, and `propose` merges those into few sets.

mod edited;
mod evaluate;
mod fields;
mod functions;
mod probe;
pub mod propose;
pub mod published;
mod slice;
mod solve;
mod term;

//! Which users of a published chart a finding is about.

use crate::render::helm::ValueSet;

#[derive(Clone, PartialEq)]
pub struct Audience {
    /// The fewest that trigger it. None for the defaults, or for a values file of the chart.
    pub values: ValueSet,
    pub trigger: Trigger,
    /// Whether the change takes the chart to a version that SemVer allows to break.
    pub is_major: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// The defaults, or a values file of the chart.
    Written,
    /// What it takes to have storage on.
    Switches,
    OptionalKeys,
    /// A frozen field held the chart's version before, and nothing else differs.
    Version,
}

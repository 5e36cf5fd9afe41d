//! What waits for a promotion. A pinned deployment gets a second plan, made as if it followed the
//! change, so that an edit of its folder is judged now.

use std::collections::BTreeSet;

use crate::common::RepoPath;
use crate::input::git::Pin;

/// Whether a deployment stands for what a pin will deploy once it moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Promotion {
    /// It is deployed as soon as the change is merged.
    #[default]
    NotNeeded,
    OfOwnPin,
    /// Its owner is among the files that a pin holds back.
    OfParent,
}

/// The pin that holds a plan back.
#[derive(Clone, PartialEq)]
pub struct PendingPromotion {
    pub pin: Pin,
    /// The owner that has the pin, as it is named in a message.
    pub owner: String,
    /// Whether what is deployed now could not be read.
    pub is_missing: bool,
    /// The files that it does not hold back, since another source of the owner has them.
    pub followed: BTreeSet<RepoPath>,
}

/// How the pins of this repository are taken.
#[derive(Clone, Copy, Default)]
pub enum Promoted<'a> {
    #[default]
    Nothing,
    /// Within a parent that has this pin. The parent already has a plan for its promotion.
    ByParent(&'a Pin),
    /// Within the plan of this pin's promotion, where the pin counts as following the change.
    Pin(&'a Pin),
    All,
}

impl Promoted<'_> {
    pub fn follows(self, pin: &Pin) -> bool {
        matches!(self, Self::All) || matches!(self, Self::Pin(own) if own == pin)
    }
}

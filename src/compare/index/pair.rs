//! One thing in base and in head.

use super::deployment::Deployed;

/// One object or deployment, on the sides that have it.
#[derive(Clone, Copy)]
pub enum Pair<T> {
    Added(T),
    Removed(T),
    Kept { base: T, head: T },
}

impl<T> Pair<T> {
    pub fn base(&self) -> Option<&T> {
        match self {
            Self::Removed(base) | Self::Kept { base, .. } => Some(base),
            Self::Added(_) => None,
        }
    }

    pub fn head(&self) -> Option<&T> {
        match self {
            Self::Added(head) | Self::Kept { head, .. } => Some(head),
            Self::Removed(_) => None,
        }
    }

    /// Head if there is one, else base.
    pub fn latest(&self) -> &T {
        match self {
            Self::Added(it) | Self::Removed(it) | Self::Kept { head: it, .. } => it,
        }
    }

    /// Base if there is one, else head.
    pub fn earliest(&self) -> &T {
        self.base().unwrap_or(self.latest())
    }

    pub fn sides(&self) -> impl Iterator<Item = &T> {
        self.base().into_iter().chain(self.head())
    }
}

impl Pair<Deployed<'_>> {
    pub fn is_changed(&self) -> bool {
        !matches!(self, Self::Kept { base, head } if base.object.root == head.object.root)
    }
}

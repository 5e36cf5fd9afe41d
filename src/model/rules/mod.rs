//! The rules, and their texts from `rules/`: the one source for `explain` and the reference.

mod severity;

use std::fmt;

use serde::{Serialize, Serializer};

pub use self::severity::{Level, Severity};
use crate::common::Problem;

macro_rules! rules {
    ($($variant:ident = $name:literal,)*) => {
        /// A rule's name is part of the interface: it is never changed or removed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $($variant,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Markdown: a title, a summary line, then fixed sections.
            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => include_str!(concat!("../../../rules/", $name, ".md")),)*
                }
            }
        }
    };
}

rules! {
    UpdateRejected = "update-rejected",
    RolloutStalled = "rollout-stalled",
    ChangeIgnored = "change-ignored",
    PodsRecreated = "pods-recreated",
    ForcedReplace = "forced-replace",
    ClaimsDeleted = "claims-deleted",
    ClaimsOrphaned = "claims-orphaned",
    ScaledDown = "scaled-down",
    ClaimsResized = "claims-resized",
    LeftUnpruned = "left-unpruned",
    DeletePolicyAdded = "delete-policy-added",
    VolatileClaimTemplate = "volatile-claim-template",
    UnfetchedStorageChange = "unfetched-storage-change",
    DependsOnCluster = "depends-on-cluster",
    StorageChangeUnchecked = "storage-change-unchecked",
    ProtectionLost = "protection-lost",
    DataHidden = "data-hidden",
    RolloutMayHang = "rollout-may-hang",
}

impl Rule {
    pub fn named(name: &str) -> Result<Self, Problem> {
        let known = Self::ALL.iter().copied().find(|rule| rule.name() == name);
        known.ok_or_else(|| Problem::unknown("rule", name, Self::ALL.iter().map(|it| it.name())))
    }

    /// Whether it says that a storage edit got no verdict.
    pub fn is_unjudged(self) -> bool {
        matches!(self, Self::UnfetchedStorageChange | Self::StorageChangeUnchecked)
    }

    pub fn summary(self) -> &'static str {
        self.text().lines().nth(2).unwrap_or_default()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

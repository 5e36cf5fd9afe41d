//! How a deployer writes one object, and the options that decide it.

use crate::common::yaml::Node;
use crate::model::outcome::{Cause, OptionKey, Subject};

/// How a deployer writes an object that exists, with the option that decides it.
pub enum ApplyMode {
    Apply,
    /// The whole object is sent, with no merge.
    Put(SyncOption),
    /// Deleted and created if the update is refused as invalid.
    ForceWhenRefused(SyncOption),
    /// Deleted and created on every sync.
    AlwaysReplace(SyncOption),
    /// kubectl cannot force a server-side apply, so the sync fails.
    Impossible(SyncOption),
    /// Never sent once the object exists.
    Skip(SyncOption),
}

/// A setting that changes what the deployer does.
#[derive(Clone, PartialEq)]
pub struct SyncOption {
    /// For messages: "Argo CD's `Force=true`".
    pub title: String,
    pub key: OptionKey,
    pub node: Node,
}

impl SyncOption {
    pub fn new(title: impl Into<String>, key: OptionKey, node: &Node) -> Self {
        Self { title: title.into(), key, node: node.clone() }
    }

    /// The option at `field` of an owner, if that is `true`.
    pub fn switched_on(owner: &Node, field: &'static str, title: &str) -> Option<Self> {
        let node = owner.at(field)?;
        owner.is_true_at(field).then(|| Self::new(title, OptionKey::Field(field), node))
    }

    pub fn cause(&self) -> Cause {
        Cause::of(Subject::SyncOption(self.key.clone()), Some(&self.node), Some(&self.node))
    }
}

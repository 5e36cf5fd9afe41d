//! An owner that its parent deletes and makes again at each sync, being a hook or under force.

use super::apply_mode::{ApplyMode, SyncOption};
use super::deployer::Deployer;
use super::hook::Hook;
use super::tool::Tool;
use crate::common::yaml::Node;
use crate::model::k8s::Object;

/// Why each sync of a parent deletes an owner and makes it again.
#[derive(Clone, PartialEq)]
pub struct Replacement {
    pub option: SyncOption,
    kind: Trigger,
    /// All that the parent deploys. It syncs when any of that changes.
    siblings: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq)]
enum Trigger {
    /// The mark counts on the live object too.
    Force,
    Hook,
    /// A hook that deletes nothing, but that Helm prunes as it leaves the release.
    BecomingHook,
}

impl Replacement {
    pub fn of(parent: &Deployer, owner: &Object, siblings: &[Object]) -> Option<Self> {
        let (option, kind) = match (Hook::of(parent, owner), parent.apply_mode(owner, owner)) {
            (Some(hook), _) if hook.runs_at_update && hook.deletes() => {
                (hook.option, Trigger::Hook)
            }
            (Some(hook), _) if hook.tool == Tool::Helm => (hook.option, Trigger::BecomingHook),
            (None, ApplyMode::AlwaysReplace(option)) => (option, Trigger::Force),
            _ => return None,
        };
        Some(Self { option, kind, siblings: siblings.iter().map(|it| it.root.clone()).collect() })
    }

    /// The one that deletes the live owner in the sync from `live` to `next`.
    pub fn between<'a>(live: Option<&'a Self>, next: Option<&'a Self>) -> Option<&'a Self> {
        let acts = |it: &&Self| it.kind != Trigger::BecomingHook || live.is_none();
        let lasting = live.filter(|it| it.kind == Trigger::Force);
        if live != next { next.filter(acts).or(lasting) } else { None }
    }

    pub fn is_forced(&self) -> bool {
        self.kind == Trigger::Force
    }
}

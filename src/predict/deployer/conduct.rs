//! How the deployer writes one object.

use crate::deployer::{Ending, Mark};
use crate::predict::controller::Scene;
use crate::predict::outcome::Intent;

pub enum Write {
    Apply,
    /// The whole object is sent, with no merge.
    Put(Mark),
    /// Deleted and created if the update is refused as invalid.
    ForceWhenRefused(Mark),
    /// Deleted and created on every sync.
    AlwaysReplace(Mark),
    /// Not sent, for this reason.
    Skip(Intent, String),
}

/// Marks count on the live object too, so removing one takes effect only after this sync.
pub fn write(base: &Scene<'_>, head: &Scene<'_>) -> Write {
    let (live, target, deployer) = (base.object, head.object, &head.deployment.deployer);
    let argo =
        |option| deployer.argo_mark(target, option).or_else(|| deployer.argo_mark(live, option));
    let flux = |key, value| {
        deployer.flux_mark(target, key, value).or_else(|| deployer.flux_mark(live, key, value))
    };
    if let Some(reason) =
        deployer.hold.clone().filter(|_| matches!(base.deployment.ending, Ending::Synced))
    {
        return Write::Skip(Intent::Deferred, reason);
    }
    let skip = (deployer.flux_mark(target, "ssa", "IfNotPresent"))
        .or_else(|| flux("ssa", "Ignore"))
        .or_else(|| flux("reconcile", "disabled"));
    if let Some(mark) = skip {
        return Write::Skip(Intent::Unintended, format!("{} keeps {target} as it is", mark.title));
    }
    let is_server_side = deployer.applies_server_side(target);
    // `Force=true` is never read from the Application.
    match (
        argo("Force=true"),
        argo("Replace=true").or_else(|| deployer.argo_option("Replace=true")),
    ) {
        (Some(force), Some(_)) => Write::AlwaysReplace(Mark {
            title: "Argo CD's `Force=true,Replace=true`".into(),
            ..force
        }),
        (None, Some(replace)) => Write::Put(replace),
        // kubectl cannot force a server-side apply.
        (Some(force), None) if !is_server_side => Write::ForceWhenRefused(force),
        _ => flux("force", "enabled")
            .or_else(|| deployer.force.clone())
            .map_or(Write::Apply, Write::ForceWhenRefused),
    }
}

//! How Argo CD applies and prunes the objects of an Application.

use std::borrow::Cow;

use crate::common::yaml::Node;
use crate::model::k8s::{Kind, Object, Target, Version};
use crate::model::outcome::OptionKey;
use crate::render::ARGO_HOOK;
use crate::sync::apply_mode::{ApplyMode, SyncOption};
use crate::sync::guard::DeletionGuard;

pub const ARGO_MARKS: &str = "argocd.argoproj.io/";
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

pub const FORCE: &str = "Force=true";
pub const REPLACE: &str = "Replace=true";
pub const RESPECT_IGNORED: &str = "RespectIgnoreDifferences=true";
pub const APPLY_OUT_OF_SYNC_ONLY: &str = "ApplyOutOfSyncOnly=true";
pub const FAIL_ON_SHARED: &str = "FailOnSharedResource=true";

pub static ARGO_CD: Target = Target {
    name: Cow::Borrowed("argo-cd"),
    title: Cow::Borrowed("Argo CD"),
    newest: Version::newest_of(3, 5),
    gates: &[],
};

/// The default sets nothing, so that only an object's own marks count.
#[derive(Clone, Default, PartialEq)]
pub struct ApplicationSync {
    pub name: String,
    /// `None` when it is synced by hand.
    pub automation: Option<Automation>,
    pub cascades: bool,
    pub options: Vec<Node>,
    /// Entries of `ignoreDifferences`, those of argocd-cm included.
    pub ignore_rules: Vec<Node>,
    /// `None` when argocd-cm does not say.
    pub tracking: Option<Tracking>,
    /// The key of the tracking label, if argocd-cm has its own.
    pub instance_label: Option<String>,
}

/// The `syncPolicy.automated` of an Application.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Automation {
    pub prunes: bool,
    pub heals: bool,
    pub allows_empty: bool,
}

impl ApplicationSync {
    /// An option in the Application's `syncOptions`.
    pub fn option(&self, option: &str) -> Option<SyncOption> {
        let node = self.options.iter().find(|node| node.text() == Some(option))?;
        let key = OptionKey::Field("spec.syncPolicy.syncOptions");
        Some(SyncOption::new(format!("Argo CD's `{option}`"), key, node))
    }

    /// `None` for a plain apply.
    pub fn apply_mode(&self, live: &Object, wanted: &Object) -> Option<ApplyMode> {
        let marked = |option| own_option(wanted, option).or_else(|| own_option(live, option));
        if let Some(skip) = skip_option(wanted) {
            return Some(ApplyMode::Skip(skip));
        }
        // Deleting one would take too much along, so Argo CD updates these in place.
        if wanted.is(Kind::NAMESPACE) || wanted.is(Kind::DEFINITION) {
            return None;
        }
        // `Force=true` is never read from the Application.
        match (marked(FORCE), marked(REPLACE).or_else(|| self.option(REPLACE))) {
            (Some(force), Some(_)) => {
                let title = "Argo CD's `Force=true,Replace=true`".into();
                Some(ApplyMode::AlwaysReplace(SyncOption { title, ..force }))
            }
            (None, Some(replace)) => Some(ApplyMode::Put(replace)),
            // kubectl cannot force a server-side apply.
            (Some(force), None) if !self.applies_server_side(wanted) => {
                Some(ApplyMode::ForceWhenRefused(force))
            }
            _ => None,
        }
    }

    pub fn applies_server_side(&self, object: &Object) -> bool {
        let has = |option| own_option(object, option).is_some();
        has("ServerSideApply=true")
            || (self.option("ServerSideApply=true").is_some() && !has("ServerSideApply=false"))
    }

    pub fn spares_from_prune(&self, live: &Object) -> Option<DeletionGuard> {
        let setting = match self.automation {
            Some(Automation { prunes: true, .. }) => None,
            Some(_) => Some("its Application does not prune by itself"),
            None => Some("its Application is synced by hand, which prunes only on request"),
        };
        self.prune_refusal(live).map(DeletionGuard::Mark).or(setting.map(DeletionGuard::Setting))
    }

    /// Why nothing is pruned once the Application has no object left.
    pub fn spares_all_from_prune(&self) -> Option<DeletionGuard> {
        let why = "Argo CD does not prune everything by itself without `allowEmpty`";
        self.automation
            .is_none_or(|automation| !automation.allows_empty)
            .then_some(DeletionGuard::Setting(why))
    }

    pub fn prune_refusal(&self, live: &Object) -> Option<SyncOption> {
        self.refusal(live, "Prune")
    }

    pub fn delete_refusal(&self, live: &Object) -> Option<SyncOption> {
        self.refusal(live, "Delete")
    }

    /// The object's own option wins over the Application's.
    fn refusal(&self, live: &Object, action: &str) -> Option<SyncOption> {
        let own = |value: &str| own_option(live, &format!("{action}={value}"));
        let is_overridden = own("true").or_else(|| own("confirm")).is_some();
        own("false").or_else(|| self.option(&format!("{action}=false")).filter(|_| !is_overridden))
    }
}

/// An option in the object's own `sync-options`.
fn own_option(object: &Object, option: &str) -> Option<SyncOption> {
    let node = object.annotation(SYNC_OPTIONS)?;
    let is_set = node.text()?.split(',').any(|written| written.trim() == option);
    let key = OptionKey::Annotation(SYNC_OPTIONS.to_owned());
    is_set.then(|| SyncOption::new(format!("Argo CD's `{option}`"), key, node))
}

/// How Argo CD recognises the objects of an Application.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracking {
    Label,
    Annotation,
}

/// Argo CD's `hook: Skip`, under which it never applies the object.
pub fn skip_option(object: &Object) -> Option<SyncOption> {
    let node = object.annotation(ARGO_HOOK)?;
    if !values(object, ARGO_HOOK).eq(["Skip"]) {
        return None;
    }

    let key = OptionKey::Annotation(ARGO_HOOK.to_owned());
    Some(SyncOption::new("Argo CD's `hook: Skip`", key, node))
}

pub fn values<'a>(object: &'a Object, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    object.annotation(key).and_then(|it| it.text()).unwrap_or_default().split(',').map(str::trim)
}

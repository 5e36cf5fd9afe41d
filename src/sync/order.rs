//! A merge is many syncs. Each deployer learns of a commit by itself, waits for no parent, and
//! prunes what it no longer has. Only Flux's `dependsOn` puts two of them in order.

use super::deployer::Deployer;
use super::flux::KUSTOMIZATION;
use crate::model::k8s::Object;

/// The settings under which a deployer syncs the files of head.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SyncSettings {
    /// Those of base, as its parent has not updated it yet.
    Live,
    Merged,
}

impl Deployer {
    /// Whether it syncs the files of a new commit as soon as it sees them.
    pub fn follows_commits(&self) -> bool {
        match self {
            Self::Application(_) | Self::Kustomization(_) => self.syncs_by_itself(),
            Self::HelmRelease(_) => self.suspension().is_none(),
            Self::ResourceSet(_) | Self::Helm | Self::Unknown { .. } => false,
        }
    }

    /// Itself once it has seen the files of head, where `merged` is what head makes of it. Flux builds
    /// a chart's new version before a release has its new values.
    pub fn with_files_of(&self, merged: &Self) -> Self {
        let mut own = self.clone();
        if let (Self::HelmRelease(own), Some(merged)) = (&mut own, merged.helm_release()) {
            own.awaited_chart_version.clone_from(&merged.awaited_chart_version);
        }
        own
    }

    /// Whether one refused object keeps it from pruning.
    pub fn stops_at_refusal(&self) -> bool {
        matches!(self, Self::Kustomization(_) | Self::HelmRelease(_))
    }
}

/// The names of the owners that `owner` may wait for.
pub fn dependency_names(owner: &Object) -> impl Iterator<Item = &str> {
    owner.root.items_at("spec.dependsOn").iter().filter_map(|it| it.text_at("name"))
}

/// Whether `owner` starts on a commit only once `other` has applied it. A Kustomization with another
/// source need only be ready, which it still is from the commit before.
pub fn waits_for(owner: &Object, other: &Object) -> bool {
    let is_in = |namespace: Option<&str>, wanted: Option<&str>| {
        namespace.zip(wanted).is_none_or(|(own, theirs)| own == theirs)
    };
    let [own, theirs] = [owner, other].map(|it| {
        let field = |key| it.root.at("spec.sourceRef").and_then(|source| source.text_at(key));
        ([field("kind"), field("name")], field("namespace").or(it.namespace.as_deref()))
    });
    let is_named = owner.root.items_at("spec.dependsOn").iter().any(|it| {
        let namespace = it.text_at("namespace").or(owner.namespace.as_deref());
        it.text_at("name") == Some(&other.name) && is_in(namespace, other.namespace.as_deref())
    });
    owner.is(KUSTOMIZATION)
        && other.is(KUSTOMIZATION)
        && is_named
        && own.0 == theirs.0
        && is_in(own.1, theirs.1)
}

//! What tells one deployment, owner or cluster from another, in any revision.

use super::promotion::Promotion;
use crate::common::RepoPath;
use crate::model::k8s::Object;
use crate::sync::DeploymentKind;

/// What makes two plans one deployment, in any revision. Reports have names of their own.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeploymentId {
    /// The outermost deployment that this one descends from.
    pub root: String,
    pub kind: DeploymentKind,
    pub namespace: Option<String>,
    /// The owner's name. With no owner, the path or the name from the settings.
    pub name: String,
    /// What tells it from an earlier one of the same name.
    pub variant: Option<RepoPath>,
    pub promotion: Promotion,
}

/// What makes two manifests one owner in a cluster.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct OwnerId {
    kind: String,
    namespace: Option<String>,
    name: String,
}

/// A cluster, as the repository calls it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClusterName {
    Name(String),
    Address(String),
}

impl ClusterName {
    /// The cluster that Argo CD itself runs in.
    pub fn in_cluster() -> Self {
        Self::Name("in-cluster".to_owned())
    }

    pub fn of(text: &str) -> Self {
        if text.contains("://") {
            Self::Address(text.to_owned())
        } else {
            Self::Name(text.to_owned())
        }
    }

    pub fn text(&self) -> &str {
        let (Self::Name(text) | Self::Address(text)) = self;
        text
    }

    /// Flux has no name for its own cluster, so that may be the one that Argo CD runs in.
    pub fn may_be_named_by_other_tool(&self, other: &Self, ids: [&DeploymentId; 2]) -> bool {
        let [own, theirs] = ids.map(|id| id.kind.tool());
        self != other
            && [self, other].contains(&&Self::in_cluster())
            && own.zip(theirs).is_some_and(|(own, theirs)| own != theirs)
    }

    /// Git does not show which address a name stands for, so the two may be one cluster.
    pub fn may_respell(&self, other: &Self) -> bool {
        match (self, other) {
            (name @ Self::Name(_), Self::Address(_)) | (Self::Address(_), name @ Self::Name(_)) => {
                *name != Self::in_cluster()
            }
            _ => false,
        }
    }
}

impl OwnerId {
    pub fn of(owner: &Object) -> Self {
        let (kind, name) = (owner.kind().to_owned(), owner.name.clone());
        Self { kind, namespace: owner.namespace.clone(), name }
    }
}

impl DeploymentId {
    /// The id of what is deployed now, where this one stands for a promotion.
    pub fn deployed(&self) -> Self {
        Self { promotion: Promotion::NotNeeded, ..self.clone() }
    }

    pub fn awaits_promotion(&self) -> bool {
        self.promotion != Promotion::NotNeeded
    }

    pub fn standalone(name: String) -> Self {
        Self { root: name.clone(), name, ..Self::default() }
    }
}

//! How a deployment is made, before anything is rendered. Equal plans with unchanged files render
//! the same, which is how most of a repository is skipped.

use std::sync::Arc;

use super::argocd::Generation;
use super::chart_users::Audience;
use super::promotion::{Hold, Promotion};
use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::input::revision::{InputFiles, Revision};
use crate::model::k8s::Object;
use crate::model::outcome::{Assumption, ReleasePart};
use crate::render::helm::ValuesFile;
use crate::render::kustomize::Variables;
use crate::render::{Gap, RenderSource, Source, SourceFiles};
use crate::sync::{Deployer, Replacement};

/// What makes two plans one deployment, in any revision. Reports have names of their own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeploymentId {
    /// The outermost deployment that this one descends from.
    pub root: String,
    pub kind: DeploymentKind,
    pub namespace: Option<String>,
    /// That of the owner. With none, the path or the name from the settings.
    pub name: String,
    /// What tells it from an earlier one of the same name.
    pub variant: Option<RepoPath>,
    pub promotion: Promotion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DeploymentKind {
    Standalone,
    Application,
    /// Those Applications of a set that could not be generated.
    ApplicationSet,
    Kustomization,
    HelmRelease,
    ResourceSet,
}

/// What makes two manifests one owner in a cluster.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct OwnerId {
    kind: String,
    namespace: Option<String>,
    name: String,
}

/// An owner above a deployment. When it becomes another, what is beneath it may be deleted.
#[derive(Clone, PartialEq)]
pub struct Ancestor {
    owner: OwnerId,
    release: Vec<(ReleasePart, Node)>,
    replacement: Option<Replacement>,
}

/// A cluster, as the repository calls it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClusterName {
    Name(String),
    Address(String),
}

#[derive(Clone)]
pub struct Plan {
    pub id: DeploymentId,
    /// Its main source, or else where its owner is written.
    pub path: RepoPath,
    pub sources: Vec<Source>,
    /// For objects that name none.
    pub namespace: Option<Node>,
    pub cluster: Option<ClusterName>,
    pub deployer: Deployer,
    /// The Application, Kustomization or HelmRelease; or the ApplicationSet behind an Application.
    pub owner: Option<Object>,
    pub origin: PlanOrigin,
    /// For an Application of a set.
    pub generation: Option<Arc<Generation>>,
    /// The deployment that holds its owner.
    pub parent: Option<DeploymentId>,
    /// From the outermost in.
    pub ancestors: Vec<Ancestor>,
    /// Whether another owner of its name, which would deploy something else, gives way to it.
    pub displaces_namesake: bool,
    /// Why each sync of its parent deletes its owner.
    pub replacement: Option<Replacement>,
    /// For a GitRepository's artifact, that source's `spec.ignore`, which may be empty.
    pub source_ignore: Option<String>,
    /// Files that gave it variables or values.
    pub consulted: Vec<RepoPath>,
    /// Files that may go into it, in a way that is not evaluated.
    pub watched: Vec<RepoPath>,
    /// The sources, ConfigMaps and Secrets that its owner refers to. What a Secret holds is not
    /// read.
    pub referred: Vec<Object>,
    pub caveats: Vec<Caveat>,
    /// What each of its findings rests on.
    pub assumptions: Vec<Assumption>,
    /// The pin whose promotion it stands for.
    pub hold: Option<Hold>,
    /// Whether no deployment holds its owner, or that of its outermost ancestor.
    pub is_hand_applied: bool,
    /// For a release of a published chart, whose it is.
    pub audience: Option<Arc<Audience>>,
}

/// A field or input of the owner that is not understood.
#[derive(Clone, PartialEq)]
pub struct Caveat {
    pub gap: Gap,
    pub written: Node,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlanOrigin {
    /// Its owner or folder is written in git.
    Written,
    /// The settings declare it.
    Declared,
    /// Its owner generates it, and may delete it once it is no longer generated.
    Generated { is_pruned: bool },
    /// It stands for the Applications of a set whose generator or template fails here.
    FailedSet,
    /// A values file beside a chart stands for it.
    ValuesFile(ValuesFile),
    /// The search for a published chart's values found it.
    Searched,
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
    /// That of what is deployed now, where this one stands for a promotion.
    pub fn deployed(&self) -> Self {
        Self { promotion: Promotion::NotNeeded, ..self.clone() }
    }

    pub fn is_held(&self) -> bool {
        self.promotion != Promotion::NotNeeded
    }
    pub fn standalone(name: String) -> Self {
        Self {
            root: name.clone(),
            kind: DeploymentKind::Standalone,
            namespace: None,
            name,
            variant: None,
            promotion: Promotion::NotNeeded,
        }
    }
}

impl Plan {
    /// A deployment that no deployer in the repository names.
    pub fn standalone(name: String, source: RenderSource) -> Self {
        let path = source.path().cloned().unwrap_or_default();
        let deployer = if source.helm().is_some() { Deployer::Helm } else { Deployer::default() };
        Self { deployer, ..Self::new(DeploymentId::standalone(name), path, vec![source.into()]) }
    }

    pub fn owned(
        owner: &Object,
        root: &str,
        kind: DeploymentKind,
        sources: Vec<Source>,
        deployer: Deployer,
    ) -> Self {
        let (namespace, name) = (owner.namespace.clone(), owner.name.clone());
        let id =
            DeploymentId { kind, namespace, name, ..DeploymentId::standalone(root.to_owned()) };
        let path = sources.iter().find_map(Source::folder);
        let path = path.unwrap_or_else(|| owner.span().path().clone());
        Self { deployer, owner: Some(owner.clone()), ..Self::new(id, path, sources) }
    }

    fn new(id: DeploymentId, path: RepoPath, sources: Vec<Source>) -> Self {
        let (namespace, cluster, deployer, owner, parent, consulted, watched, referred) =
            Default::default();
        let origin = PlanOrigin::Written;
        Self {
            id,
            path,
            sources,
            namespace,
            cluster,
            deployer,
            owner,
            origin,
            generation: None,
            parent,
            consulted,
            watched,
            referred,
            ancestors: vec![],
            displaces_namesake: false,
            replacement: None,
            source_ignore: None,
            caveats: vec![],
            assumptions: vec![],
            hold: None,
            is_hand_applied: false,
            audience: None,
        }
    }

    pub fn renderers(&self) -> impl Iterator<Item = &RenderSource> {
        self.sources.iter().map(|source| &source.renderer)
    }

    /// Those that read the revision's own files, where they lie.
    pub fn followed_renderers(&self) -> impl Iterator<Item = &RenderSource> {
        let followed = self.sources.iter().filter(|source| source.files == SourceFiles::Followed);
        followed.map(|source| &source.renderer)
    }

    /// The folders of the revision that it deploys.
    pub fn folders(&self) -> impl Iterator<Item = &RepoPath> {
        self.followed_renderers().filter_map(RenderSource::path)
    }

    pub fn has_tree(&self) -> bool {
        self.sources.iter().any(|source| source.files.tree().is_some())
    }

    /// Flux's `postBuild`.
    pub fn variables(&self) -> Option<&Variables> {
        self.renderers().find_map(|renderer| match renderer {
            RenderSource::Kustomize(own) => own.variables.as_ref(),
            _ => None,
        })
    }

    pub fn inputs(&self, revision: &Revision) -> InputFiles {
        let mut inputs = InputFiles::default();
        self.sources.iter().for_each(|source| source.add_inputs(revision, &mut inputs));
        inputs.add_unread(self.watched.iter().cloned());
        inputs
    }

    /// Whether it is a plain folder that no deployer names.
    pub fn is_plain_folder(&self) -> bool {
        self.owner.is_none() && self.renderers().all(|it| matches!(it, RenderSource::Directory(_)))
    }

    /// Whether it is a chart that nothing in the repository installs.
    pub fn is_bare_chart(&self) -> bool {
        self.owner.is_none()
            && self.origin != PlanOrigin::Declared
            && self.renderers().all(|it| it.helm().is_some())
    }

    pub fn renders_like(&self, other: &Self) -> bool {
        self.sources == other.sources
            && self.namespace == other.namespace
            && self.deployer.common_metadata() == other.deployer.common_metadata()
    }

    /// A namespace that is not written may be any.
    pub fn has_owner_of(&self, other: &Self) -> bool {
        self.owner.as_ref().zip(other.owner.as_ref()).is_none_or(|(own, theirs)| {
            let namespaces = own.namespace.as_ref().zip(theirs.namespace.as_ref());
            (own.kind(), &own.name) == (theirs.kind(), &theirs.name)
                && namespaces.is_none_or(|(own, theirs)| own == theirs)
        })
    }

    /// Whether its owner and all above it are the same objects as those of `other`.
    pub fn is_owned_like(&self, other: &Self) -> bool {
        self.has_owner_of(other)
            && self.replacement == other.replacement
            && self.ancestors == other.ancestors
    }

    /// The ancestors of the deployments whose owners it holds.
    pub fn lineage(&self) -> Vec<Ancestor> {
        let release =
            self.deployer.helm_release().map(|it| it.identity.clone()).unwrap_or_default();
        let replacement = self.replacement.clone();
        let own =
            self.owner.as_ref().map(|it| Ancestor { owner: OwnerId::of(it), release, replacement });
        self.ancestors.iter().cloned().chain(own).collect()
    }

    /// Whether nothing that is known of the two tells them apart.
    pub fn is_like(&self, other: &Self) -> bool {
        self.syncs_like(other) && self.is_owned_like(other) && self.caveats == other.caveats
    }

    pub fn syncs_like(&self, other: &Self) -> bool {
        self.renders_like(other) && self.cluster == other.cluster && self.deployer == other.deployer
    }
}

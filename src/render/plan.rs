//! How a deployment is made, before anything is rendered. Equal plans with unchanged files render
//! the same, which is how most of a repository is skipped.

use std::collections::BTreeMap;

use crate::deployer::{Deployer, Tool};
use crate::object::Object;
use crate::path::RepoPath;
use crate::yaml::Node;

/// The release name of a chart that nothing in the repository installs.
pub const DEFAULT_RELEASE: &str = "release";
/// The cluster that Argo CD itself runs in.
pub const IN_CLUSTER: &str = "in-cluster";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlanId {
    /// The outermost deployment that this one descends from.
    pub root: String,
    pub tool: Tool,
    pub namespace: String,
    pub name: String,
}

#[derive(Clone)]
pub struct Plan {
    pub id: PlanId,
    /// Its main source, or else where its owner is written.
    pub path: RepoPath,
    pub recipes: Vec<Recipe>,
    /// For objects that name none.
    pub namespace: Option<Node>,
    pub cluster: Option<String>,
    pub deployer: Deployer,
    /// The Application, Kustomization or HelmRelease; or the ApplicationSet behind an Application.
    pub owner: Option<Object>,
    pub parent: Option<PlanId>,
    /// Whether whatever generates the owner also deletes it. `None` for an owner written in git.
    pub generator_deletes: Option<bool>,
    /// Files that gave it variables or values.
    pub consulted: Vec<RepoPath>,
    /// Files that may go into it, in a way that is not evaluated.
    pub watched: Vec<RepoPath>,
    /// Secrets that give it variables or values. What they hold is not read.
    pub secrets: Vec<Object>,
}

#[derive(Clone, PartialEq)]
pub enum Recipe {
    Folder(FolderRecipe),
    Kustomize(KustomizeRecipe),
    Helm(HelmRecipe),
    /// Something that is not rendered. A change of `source`, or beneath `path`, reaches it.
    Opaque {
        reason: String,
        help: &'static str,
        source: Node,
        path: Option<RepoPath>,
    },
}

#[derive(Clone, Default, PartialEq)]
pub struct FolderRecipe {
    pub path: RepoPath,
    pub recurse: bool,
    pub include: Option<String>,
    pub exclude: Option<String>,
}

#[derive(Clone, Default, PartialEq)]
pub struct KustomizeRecipe {
    pub path: RepoPath,
    /// Fields of the kustomization that the deployer sets. Lists are appended to, maps merged.
    pub edits: Vec<(&'static str, Node)>,
    /// Flux's `postBuild`. `None` marks a value that only the cluster knows.
    pub variables: Option<BTreeMap<String, Option<String>>>,
}

#[derive(Clone, PartialEq)]
pub struct HelmRecipe {
    pub chart: ChartSource,
    pub release: String,
    pub namespace: Option<String>,
    /// From low to high.
    pub values: Vec<Values>,
    /// Flux's `valuesFiles` take the place of the chart's own values.
    pub replaces_defaults: bool,
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    /// Flux's post-renderers, each a kustomization's `patches` and `images`.
    pub post_renderers: Vec<Node>,
}

#[derive(Clone, PartialEq)]
pub enum ChartSource {
    Local(RepoPath),
    Remote(RemoteChart),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RemoteChart {
    pub repository: String,
    pub name: String,
    pub version: String,
}

#[derive(Clone, PartialEq)]
pub enum Values {
    File(RepoPath),
    /// A file of a remote chart.
    InChart(String),
    Inline(Node),
    /// Inline YAML that does not parse.
    Broken(String),
    Set {
        key: String,
        value: Node,
        is_text: bool,
    },
    SetFile {
        key: String,
        file: RepoPath,
    },
}

impl Values {
    /// Values that are written as YAML in a string.
    pub fn embedded(text: &Node) -> Option<Self> {
        let document = crate::yaml::embedded(text).into_iter().next()?;
        Some(document.map_or_else(|problem| Self::Broken(problem.message), Self::Inline))
    }
}

impl HelmRecipe {
    pub fn new(chart: ChartSource, release: &str) -> Self {
        let (namespace, values, kube_version, api_versions, post_renderers) = Default::default();
        let release = release.to_owned();
        Self {
            chart,
            release,
            namespace,
            values,
            replaces_defaults: false,
            kube_version,
            api_versions,
            post_renderers,
        }
    }
}

impl Recipe {
    /// The folder of this repository that it deploys.
    pub fn path(&self) -> Option<&RepoPath> {
        match self {
            Self::Folder(FolderRecipe { path, .. })
            | Self::Kustomize(KustomizeRecipe { path, .. })
            | Self::Helm(HelmRecipe { chart: ChartSource::Local(path), .. }) => Some(path),
            Self::Opaque { path, .. } => path.as_ref(),
            Self::Helm(_) => None,
        }
    }
}

impl Plan {
    /// A deployment that no deployer in the repository names.
    pub fn unowned(name: String, recipe: Recipe) -> Self {
        let id = PlanId { root: name.clone(), tool: Tool::Unknown, namespace: String::new(), name };
        Self::new(id, recipe.path().cloned().unwrap_or_default(), vec![recipe])
    }

    pub fn owned(owner: &Object, root: &str, recipes: Vec<Recipe>, deployer: Deployer) -> Self {
        let namespace = owner.namespace.clone().unwrap_or_default();
        let id = PlanId {
            root: root.to_owned(),
            tool: deployer.tool,
            namespace,
            name: owner.name.clone(),
        };
        let path = recipes.iter().find_map(Recipe::path).unwrap_or(owner.place().path()).clone();
        let deployer = Deployer {
            owner: owner.name.clone(),
            owner_namespace: owner.namespace.clone(),
            ..deployer
        };
        Self { deployer, owner: Some(owner.clone()), ..Self::new(id, path, recipes) }
    }

    fn new(id: PlanId, path: RepoPath, recipes: Vec<Recipe>) -> Self {
        let (namespace, cluster, deployer, owner, parent, generator_deletes, consulted) =
            Default::default();
        Self {
            id,
            path,
            recipes,
            namespace,
            cluster,
            deployer,
            owner,
            parent,
            generator_deletes,
            consulted,
            watched: vec![],
            secrets: vec![],
        }
    }

    pub fn renders_like(&self, other: &Self) -> bool {
        self.recipes == other.recipes && self.namespace == other.namespace
    }

    pub fn syncs_like(&self, other: &Self) -> bool {
        self.renders_like(other) && self.cluster == other.cluster && self.deployer == other.deployer
    }
}

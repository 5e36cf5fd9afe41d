//! A set of objects that are synced together.

use std::collections::{BTreeSet, HashMap};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use crate::common::{PathScope, RepoPath, Span};
use crate::discover::{ChangedFile, ClusterName, DeploymentId, Scenario};
use crate::input::git::Pin;
use crate::input::revision::Unread;
use crate::model::k8s::{Kind, Object, Objects};
use crate::model::outcome::{Assumption, Cause};
use crate::model::remedy::Step;
use crate::render::helm::UnreadValue;
use crate::sync::{Deployer, Owner};

/// Objects that one sync applies: a folder, an overlay, a release, or what a deployer names.
#[derive(Clone, Default)]
pub struct Deployment {
    pub id: DeploymentId,
    /// For reports and fingerprints, so its form never changes.
    pub name: String,
    pub path: RepoPath,
    /// `None` when nothing in the repository says where it goes.
    pub cluster: Option<ClusterName>,
    /// Its root, if `in-cluster` means another cluster under another root that has its owner too.
    pub instance: Option<String>,
    pub deployer: Deployer,
    pub owner: Option<Owner>,
    pub scenario: Scenario,
    pub lifecycle: Lifecycle,
    /// What its plan, and the plans above it, take to be true.
    pub assumptions: Vec<Assumption>,
    /// What base has it or a parent pinned to.
    pub pin: Option<Pin>,
    /// The edit of a pin, its own or a parent's, that gives it other files.
    pub moved_pin: Option<Cause>,
    /// In base, the rename or move that ends it or gives it other objects.
    pub moved: Option<Move>,
    /// Of a plain folder, only those that can matter to storage.
    pub objects: Objects,
    /// The Jobs and Pods that are hooks, which are not among `objects`.
    pub hook_jobs: Vec<Object>,
    /// The templates in which a `lookup` may hide a Job that deletes a workload.
    pub hidden_jobs: BTreeSet<String>,
    pub unread: Vec<Unread>,
    /// The sizes and classes among its values of which its chart gives no sign.
    pub unread_values: Vec<UnreadValue>,
    /// The changed files that went into it, nearest first.
    pub changes: Vec<ChangedFile>,
    /// Whether it is made from a chart whose templates the change leaves alone.
    pub has_known_templates: bool,
    /// Whether it is a chart with values that are only for its tests, or descends from one.
    pub is_test: bool,
    /// Whether it is of a state between base and head, in which an object may be gone that git has.
    pub is_interim: bool,
    /// Whether a `PATH` argument asks about all of it.
    pub is_named: bool,
}

/// What becomes of a whole deployment: it syncs, is deleted with its owner, or is left behind.
#[derive(Clone, Default)]
pub enum Lifecycle {
    /// It is synced to head, or has no owner and is taken to be pruned.
    #[default]
    Synced,
    /// Its owner deletes all its objects, even those that another owner then creates again.
    Deleted { reason: String, cause: Box<Cause>, protection: Option<Step> },
    /// Its objects keep running, for this reason.
    Abandoned(String),
}

/// The edit that renames or moves a deployment, such as a new `path` in its Application.
#[derive(Clone)]
pub struct Move {
    /// The edit of a set's template that renames an Application. Its line holds neither name.
    pub template: Option<Cause>,
    pub causes: Vec<Cause>,
    /// The changed files that may spell it out.
    pub files: Vec<ChangedFile>,
    /// The line that stands for a folder which moved, or the pattern that leaves a file out.
    pub folder: Option<Span>,
    /// Whether a second owner of the same name does it.
    pub takes_name: bool,
}

/// How two deployments lie to each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proximity {
    /// They are one deployment, in either revision.
    Same,
    SameCluster,
    /// The repository does not say where one of them goes.
    Undetermined,
    OtherCluster,
}

impl Deployment {
    pub fn folder(path: &RepoPath) -> Self {
        let (id, name) = (DeploymentId::standalone(path.to_string()), path.to_string());
        Self { id, name, path: path.clone(), ..Self::default() }
    }

    pub fn proximity(&self, other: &Self) -> Proximity {
        match self.cluster.as_ref().zip(other.cluster.as_ref()) {
            Some((own, theirs))
                if own.may_be_named_by_other_tool(theirs, [&self.id, &other.id]) =>
            {
                Proximity::Undetermined
            }
            Some((own, theirs)) if own != theirs => Proximity::OtherCluster,
            _ if self
                .instance
                .as_ref()
                .zip(other.instance.as_ref())
                .is_some_and(|(own, theirs)| own != theirs) =>
            {
                Proximity::OtherCluster
            }
            // What waits for a promotion is not in the cluster beside what it will replace.
            _ if self.id.awaits_promotion() != other.id.awaits_promotion() => {
                Proximity::OtherCluster
            }
            _ if self.scenario.is_deployed() != other.scenario.is_deployed() => {
                Proximity::OtherCluster
            }
            _ if self.id == other.id => Proximity::Same,
            Some(_) => Proximity::SameCluster,
            None => Proximity::Undetermined,
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.proximity(other) == Proximity::Same
    }

    pub fn may_share_cluster(&self, other: &Self) -> bool {
        self.proximity(other) != Proximity::OtherCluster
    }

    /// The name of its cluster, told from that of any other.
    pub fn cluster_title(&self) -> Option<String> {
        let root = self.instance.as_ref().map(|root| format!(" of {root}")).unwrap_or_default();
        self.cluster.as_ref().map(|it| format!("{}{root}", it.text()))
    }

    /// Its owner, to be named in a remedy.
    pub fn owner_title(&self) -> String {
        self.owner.as_ref().map_or_else(|| "its owner".to_owned(), |it| it.object.to_string())
    }

    pub fn has_objects_of(&self, other: &Self) -> bool {
        self.objects.iter().map(|it| &it.root).eq(other.objects.iter().map(|it| &it.root))
    }

    /// Whether it has its own copy of `object`.
    pub fn holds(&self, object: &Object) -> bool {
        self.objects.named(&object.name).any(|own| own.identity() == object.identity())
    }
}

/// An object in its deployment.
#[derive(Clone, Copy)]
pub struct Deployed<'a> {
    pub deployment: &'a Deployment,
    pub object: &'a Object,
}

impl Deployed<'_> {
    /// The path that per-path settings and `PATH` arguments are matched against.
    pub fn path(&self) -> &RepoPath {
        self.object.root.span.path()
    }

    /// Whether it, its whole deployment, or for rendered output a changed file of it, is in `scope`.
    pub fn is_within(&self, scope: &PathScope) -> bool {
        let is_rendered = self.object.root.span.file.is_rendered;
        let mut edited = self.deployment.changes.iter().filter(|it| it.relation.is_direct());
        scope.overlaps(self.path())
            || self.deployment.is_named
            || (is_rendered && edited.any(|it| scope.overlaps(&it.path)))
    }
}

/// The deployments of one side, indexed by id and by the kinds that they hold.
#[derive(Default)]
pub struct Deployments {
    all: Vec<Arc<Deployment>>,
    by_id: OnceLock<HashMap<DeploymentId, Vec<Arc<Deployment>>>>,
    by_kind: OnceLock<HashMap<String, Vec<Arc<Deployment>>>>,
}

impl Deployments {
    pub fn with_id(&self, id: &DeploymentId) -> &[Arc<Deployment>] {
        let index = || self.all.iter().cloned().into_group_map_by(|it| it.id.clone());
        self.by_id.get_or_init(index).get(id).map_or(&[], Vec::as_slice)
    }

    /// At least those that have an object of this kind.
    pub fn with_kind(&self, kind: &Kind) -> &[Arc<Deployment>] {
        let index = || {
            let held = self.all.iter().flat_map(|deployment| {
                let kinds = deployment.objects.iter().map(Object::kind).unique();
                kinds.map(|kind| (kind.to_owned(), Arc::clone(deployment)))
            });
            held.into_group_map()
        };
        self.by_kind.get_or_init(index).get(&*kind.name).map_or(&[], Vec::as_slice)
    }
}

impl FromIterator<Deployment> for Deployments {
    fn from_iter<I: IntoIterator<Item = Deployment>>(all: I) -> Self {
        Self { all: all.into_iter().map(Arc::new).collect(), ..Self::default() }
    }
}

impl Deref for Deployments {
    type Target = [Arc<Deployment>];

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

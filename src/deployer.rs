//! Who syncs a deployment, and the settings and marks that change what a sync does.

use crate::edit::Edit;
use crate::object::Object;
use crate::yaml::Node;

const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const FLUX_PREFIX: &str = "kustomize.toolkit.fluxcd.io";
const HELM_POLICY: &str = "helm.sh/resource-policy";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tool {
    /// No deployer is in the repository, so a mark on an object says who applies it.
    #[default]
    Unknown,
    Argo,
    Flux,
    /// Flux's helm-controller.
    Helm,
}

#[derive(Clone, Default, PartialEq)]
pub struct Deployer {
    pub tool: Tool,
    /// The name of the Application, Kustomization or HelmRelease.
    pub owner: String,
    pub owner_namespace: Option<String>,
    /// Why objects that leave git are not pruned.
    pub no_prune: Option<String>,
    /// Why nothing is applied for now.
    pub hold: Option<String>,
    /// Answers a refused update by deleting and creating the object.
    pub force: Option<Mark>,
    /// Answers any refused update by uninstalling the whole release.
    pub uninstall: Option<Mark>,
    /// Whether deleting the owner deletes its objects.
    pub cascades: bool,
    /// What identifies a Helm release. When it changes, the old one is uninstalled.
    pub release: Vec<(&'static str, Node)>,
    pub argo: ArgoSettings,
}

#[derive(Clone, Default, PartialEq)]
pub struct ArgoSettings {
    pub is_automated: bool,
    pub heals: bool,
    pub sync_options: Vec<Node>,
    pub allows_empty: bool,
    /// Entries of `ignoreDifferences`, those of argocd-cm included.
    pub ignore_rules: Vec<Node>,
    /// `None` when argocd-cm does not say.
    pub tracks_by_label: Option<bool>,
}

/// What becomes of a base deployment as a whole.
#[derive(Clone, Default)]
pub enum Ending {
    /// It is synced to head, or has no owner and is taken to be pruned.
    #[default]
    Synced,
    /// Its owner deletes all its objects, even those that another owner then creates again.
    Deleted { story: String, cause: Edit },
    /// Its objects keep running, for this reason.
    Abandoned(String),
}

/// A setting that changes what the deployer does.
#[derive(Clone, PartialEq)]
pub struct Mark {
    /// For messages: "Argo CD's `Force=true`".
    pub title: String,
    pub key: String,
    pub node: Node,
}

impl Mark {
    pub fn new(title: impl Into<String>, key: &str, node: &Node) -> Self {
        Self { title: title.into(), key: key.to_owned(), node: node.clone() }
    }

    pub fn edit(&self) -> Edit {
        Edit::new(&self.key, Some(&self.node), Some(&self.node))
    }
}

impl Deployer {
    fn may_be(&self, tool: Tool) -> bool {
        self.tool == tool || self.tool == Tool::Unknown
    }

    /// An option in the object's own `sync-options`.
    pub fn argo_mark(&self, object: &Object, option: &str) -> Option<Mark> {
        let node = object.annotation(ARGO_OPTIONS).filter(|_| self.may_be(Tool::Argo))?;
        let is_set = node.text()?.split(',').any(|it| it.trim() == option);
        is_set.then(|| Mark::new(format!("Argo CD's `{option}`"), ARGO_OPTIONS, node))
    }

    /// An option in the Application's `syncOptions`.
    pub fn argo_option(&self, option: &str) -> Option<Mark> {
        let node = self.argo.sync_options.iter().find(|it| it.text() == Some(option))?;
        Some(Mark::new(format!("Argo CD's `{option}`"), "spec.syncPolicy.syncOptions", node))
    }

    pub fn applies_server_side(&self, object: &Object) -> bool {
        let has = |option| self.argo_mark(object, option).is_some();
        self.tool == Tool::Flux
            || has("ServerSideApply=true")
            || (self.argo_option("ServerSideApply=true").is_some() && !has("ServerSideApply=false"))
    }

    pub fn flux_mark(&self, object: &Object, key: &str, value: &str) -> Option<Mark> {
        let full_key = format!("{FLUX_PREFIX}/{key}");
        let mut written = object.annotation(&full_key).into_iter().chain(object.label(&full_key));
        let node =
            written.find(|node| node.text().is_some_and(|it| it.eq_ignore_ascii_case(value)))?;
        self.may_be(Tool::Flux)
            .then(|| Mark::new(format!("Flux's `{key}: {value}`"), &full_key, node))
    }

    /// Why a live object that leaves git is not pruned.
    pub fn spares_from_prune(&self, live: &Object) -> Option<String> {
        // Argo CD and Flux's Kustomizations prune in spite of Helm's mark.
        let tags = ["metadata.annotations", "metadata.labels"]
            .into_iter()
            .filter_map(|it| live.root.at(it));
        let mut keys = tags.flat_map(Node::entries).map(|entry| &entry.key);
        let has_other_marks =
            keys.any(|key| key.starts_with("argocd.argoproj.io/") || key.starts_with(FLUX_PREFIX));
        let is_helms = self.tool == Tool::Helm || (self.tool == Tool::Unknown && !has_other_marks);
        let mark = self
            .argo_refusal(live, "Prune")
            .or_else(|| self.flux_refusal(live))
            .or_else(|| helm_keep(live).filter(|_| is_helms));
        mark.map(|it| format!("{} keeps it", it.title)).or_else(|| self.no_prune.clone())
    }

    /// Why a live object outlasts the deletion of its owner.
    pub fn spares_from_cascade(&self, live: &Object) -> Option<String> {
        let mark = (self.argo_refusal(live, "Delete").or_else(|| self.flux_refusal(live)))
            .or_else(|| helm_keep(live).filter(|_| self.tool != Tool::Flux));
        mark.map(|it| format!("{} keeps it", it.title))
    }

    /// `Prune=false` or `Delete=false`. The object's own option wins over the Application's.
    fn argo_refusal(&self, live: &Object, action: &str) -> Option<Mark> {
        let refusal = format!("{action}=false");
        let is_overridden = ["true", "confirm"]
            .iter()
            .any(|it| self.argo_mark(live, &format!("{action}={it}")).is_some());
        self.argo_mark(live, &refusal)
            .or_else(|| self.argo_option(&refusal).filter(|_| !is_overridden))
    }

    fn flux_refusal(&self, live: &Object) -> Option<Mark> {
        let marks = [("prune", "disabled"), ("reconcile", "disabled"), ("ssa", "Ignore")];
        marks.into_iter().find_map(|(key, value)| self.flux_mark(live, key, value))
    }
}

fn helm_keep(live: &Object) -> Option<Mark> {
    let node =
        live.annotation(HELM_POLICY).filter(|it| it.text().map(str::trim) == Some("keep"))?;
    Some(Mark::new(format!("`{HELM_POLICY}: keep`"), HELM_POLICY, node))
}

//! Deployers' own objects, turned into plans.

mod application;
mod application_set;
mod flux;
mod helm_release;
pub mod plugin;
mod templating;

use std::collections::BTreeSet;

pub use helm_release::unreleased_chart;

use super::plan::{Plan, Recipe};
use super::tree::Tree;
use crate::object::{Kind, Object};
use crate::path::RepoPath;
use crate::yaml::Node;

const ARGO: &str = "argoproj.io";
const APPLICATION: Kind = Kind::new(ARGO, "Application");
const APPLICATION_SET: Kind = Kind::new(ARGO, "ApplicationSet");
const KUSTOMIZATION: Kind = Kind::new("kustomize.toolkit.fluxcd.io", "Kustomization");
const HELM_RELEASE: Kind = Kind::new("helm.toolkit.fluxcd.io", "HelmRelease");

/// Words of which a file with a deployer in it holds one.
pub const WORDS: [&str; 3] =
    ["argoproj.io/v1alpha1", "kustomize.toolkit.fluxcd.io/v", "helm.toolkit.fluxcd.io/v"];

pub struct Context<'a> {
    pub tree: &'a Tree<'a>,
    pub root: &'a str,
    /// The objects that were rendered with the deployer, then with each of its owners.
    pub nearby: Vec<&'a [Object]>,
}

pub fn plans(object: &Object, context: &Context<'_>) -> Vec<Plan> {
    match object {
        _ if object.is(APPLICATION) => Vec::from_iter(application::plan(object, context)),
        _ if object.is(APPLICATION_SET) => application_set::plans(object, context),
        _ if object.is(KUSTOMIZATION) => Vec::from_iter(flux::plan(object, context)),
        _ if object.is(HELM_RELEASE) => Vec::from_iter(helm_release::plan(object, context)),
        _ => vec![],
    }
}

/// The plans of a deployer that is not in the repository.
pub fn plans_alone(object: &Object, tree: &Tree<'_>) -> Vec<Plan> {
    plans(object, &Context { tree, root: "", nearby: vec![] })
}

/// The files that may hold a deployer which the change can reach without touching that file: one
/// that names a path of this repository, or a HelmRelease that refers to a changed object.
pub fn files(tree: &Tree<'_>, both: &[Tree<'_>; 2]) -> BTreeSet<RepoPath> {
    const REFERRED_TO: [&str; 4] = ["ConfigMap", "OCIRepository", "HelmRepository", "HelmChart"];
    let [argo, flux, releases] = WORDS.map(|word| tree.files_with(word));
    let mut names = BTreeSet::new();
    for file in tree
        .inputs
        .sources
        .changed
        .iter()
        .filter(|it| !releases.is_empty() && super::manifest::has_manifest_name(it))
    {
        for tree in both.iter().filter(|tree| REFERRED_TO.iter().any(|kind| tree.holds(file, kind)))
        {
            names.extend(
                tree.objects(file)
                    .iter()
                    .filter(|it| REFERRED_TO.contains(&&*it.kind))
                    .map(|it| format!("name: {}", it.name)),
            );
        }
    }
    let releases = releases.iter().filter(|it| {
        tree.holds(it, "GitRepository") || names.iter().any(|name| tree.holds(it, name))
    });
    argo.iter()
        .filter(|it| tree.holds(it, APPLICATION.name))
        .chain(flux.iter())
        .chain(releases)
        .cloned()
        .collect()
}

impl Context<'_> {
    /// An object that `from` refers to: one rendered with it, else the nearest written one.
    fn find(
        &self,
        from: &Object,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Option<Object> {
        let namespace = namespace.or(from.namespace.as_deref());
        let is_it = |it: &&Object| {
            it.kind == kind
                && it.name == name
                && it.namespace.as_deref().zip(namespace).is_none_or(|(own, wanted)| own == wanted)
        };
        let rendered = self.nearby.iter().find_map(|objects| objects.iter().find(is_it)).cloned();
        if matches!(self.tree.inputs.focus, super::Focus::Application(_)) {
            return rendered;
        }
        rendered.or_else(|| {
            let root = RepoPath::new(self.root);
            let nearness = |it: &&Object| {
                (it.place().path().nearness(&root), it.place().path().nearness(from.place().path()))
            };
            self.tree.objects_with(kind, name).iter().filter(is_it).max_by_key(nearness).cloned()
        })
    }

    /// Where a source is, given its address and revision.
    fn locate(&self, url: Option<&str>, revision: Option<&str>, path: &str) -> Location {
        let identity = self.tree.inputs.sources.identity();
        let folder = RepoPath::default().join(path.trim_start_matches('/'));
        let exists = folder.as_ref().is_some_and(|it| self.tree.inputs.sources.exists(it));
        let is_own = url.and_then(|url| identity.has_remote(url)).unwrap_or(exists);
        match (folder.filter(|_| is_own), revision.filter(|it| !identity.is_deployed_branch(it))) {
            (None, _) => Location::Elsewhere,
            (Some(folder), Some(revision)) => Location::Pinned(folder, revision.to_owned()),
            (Some(folder), None) => Location::Here(folder),
        }
    }
}

enum Location {
    Here(RepoPath),
    /// In this repository, at a tag, a commit or another branch.
    Pinned(RepoPath, String),
    Elsewhere,
}

impl Location {
    /// The folder, or the recipe that says why there is none.
    fn folder(self, source: &Node) -> Result<RepoPath, Box<Recipe>> {
        let source = source.clone();
        Err(Box::new(match self {
            Self::Here(folder) => return Ok(folder),
            Self::Pinned(folder, revision) => Recipe::Opaque {
                reason: format!(
                    "its source is pinned to `{revision}`, not to the branch that is checked"
                ),
                help: "When the pin moves, check the two revisions with `--base` and `--head`.",
                source,
                path: Some(folder),
            },
            Self::Elsewhere => Recipe::Opaque {
                reason: "its source is in another repository".to_owned(),
                help: "Run vctlint there. If it is this one, add its address as a git remote.",
                source,
                path: None,
            },
        }))
    }
}

/// A deployer's settings for Kustomize, with `ignoreMissingComponents` applied.
fn without_missing_components(tree: &Tree<'_>, folder: &RepoPath, settings: &Node) -> Node {
    let exists = |it: &&Node| {
        let path = it.text().and_then(|it| folder.join(it));
        !settings.is_true_at("ignoreMissingComponents")
            || path.is_some_and(|it| tree.kustomizations.contains(&it))
    };
    let components = settings.get("components");
    settings.with(
        "components",
        components.map(|it| it.with_items(it.items().iter().filter(exists).cloned())),
    )
}

/// The Secrets among the objects that `references` name.
fn secrets(object: &Object, references: &[Node], context: &Context<'_>) -> Vec<Object> {
    let secrets = references.iter().filter(|it| it.text_at("kind") == Some("Secret"));
    secrets.filter_map(|it| flux::referred(object, it, context)).collect()
}

fn filled<'a>(node: &'a Node, path: &str) -> Option<&'a str> {
    node.text_at(path).filter(|it| !it.is_empty())
}

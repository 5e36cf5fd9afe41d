//! The deployments that no deployer names: kustomizations, charts and folders of manifests.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::chart::{self, DependencySource};
use super::graph::{Reach, is_variant};
use super::kustomization::{self, PLUGIN_LISTS, RESOURCE_LISTS, list};
use super::manifest::has_manifest_name;
use super::plan::{
    ChartSource, DEFAULT_RELEASE, FolderRecipe, HelmRecipe, KustomizeRecipe, Plan, Recipe, Values,
};
use super::tree::Tree;
use crate::path::RepoPath;
use crate::settings::Declared;
use crate::yaml::Node;

/// The paths that deployers name, on either side. These are deployed only as they say.
#[derive(Default)]
pub struct Claims {
    folders: BTreeSet<RepoPath>,
    /// Folders that are deployed with all that is beneath them.
    trees: BTreeSet<RepoPath>,
}

impl Claims {
    pub fn add(&mut self, tree: &Tree<'_>, plan: &Plan) {
        for recipe in &plan.recipes {
            let Some(path) = recipe.path() else { continue };
            self.folders.insert(path.clone());
            match recipe {
                Recipe::Folder(folder) if folder.recurse => drop(self.trees.insert(path.clone())),
                Recipe::Kustomize(own)
                    if !own.edits.is_empty() || !tree.kustomizations.contains(path) =>
                {
                    self.folders.extend(Reach::of(tree, [recipe]).kustomizations);
                }
                _ => {}
            }
        }
    }

    pub fn covers(&self, plan: &Plan) -> bool {
        let is_plain = matches!(plan.recipes.as_slice(), [Recipe::Folder(_)]);
        let holds = |folder: &RepoPath| {
            self.trees.contains(folder)
                || (is_plain && !folder.is_root() && self.folders.contains(folder))
        };
        self.folders.contains(&plan.path)
            || (!self.folders.is_empty() && plan.path.ancestors().any(|it| holds(&it)))
    }
}

/// The folders and files that some kustomization or chart includes.
pub fn included(tree: &Tree<'_>) -> BTreeSet<RepoPath> {
    let by_kustomization = tree.kustomizations.par_iter().flat_map_iter(|it| named_by(tree, it));
    let by_chart = tree.charts.par_iter().flat_map_iter(|folder| {
        chart::dependencies(tree, folder).into_iter().filter_map(|dependency| {
            match dependency.source {
                DependencySource::Local(path) => Some(path),
                _ => None,
            }
        })
    });
    by_kustomization.chain(by_chart).collect()
}

fn named_by(tree: &Tree<'_>, folder: &RepoPath) -> Vec<RepoPath> {
    let Some(Ok(root)) = tree.kustomization(folder) else { return vec![] };
    let items = RESOURCE_LISTS.into_iter().chain(PLUGIN_LISTS).flat_map(|key| list(&root, key));
    let paths = items
        .chain(kustomization::file_references(&root))
        .filter_map(|it| folder.join(kustomization::path_of(it)));
    let charts = list(&root, "helmCharts")
        .iter()
        .filter_map(|it| kustomization::local_chart(tree.snapshot, folder, &root, it));
    paths.chain(charts).collect()
}

/// Whether a kustomization includes itself, through any number of others.
pub fn is_in_cycle(tree: &Tree<'_>, folder: &RepoPath) -> bool {
    tree.kustomizations.contains(folder)
        && (Reach::of(tree, [&detect(tree, folder)]).kustomizations.iter())
            .any(|it| named_by(tree, it).contains(folder))
}

/// Whether a kustomization that was a deployment still is one, now that something includes it.
/// It is not when it only gets its first overlay.
pub fn stays(base: &Tree<'_>, head: &Tree<'_>, folder: &RepoPath) -> bool {
    let is_overlay = || named_by(base, folder).iter().any(|it| base.kustomizations.contains(it));
    let joins_another = || base.kustomizations.iter().any(|it| named_by(head, it).contains(folder));
    base.kustomizations.contains(folder) && (is_overlay() || joins_another())
}

/// `included` holds what is no deployment of its own. Only the plain folders of `files` count.
pub fn plans<'p>(
    tree: &Tree<'_>,
    included: &BTreeSet<RepoPath>,
    files: impl Iterator<Item = &'p RepoPath>,
) -> Vec<Plan> {
    let kustomizations = tree.kustomizations.iter().filter(|folder| {
        let is_component = || {
            matches!(tree.kustomization(folder), Some(Ok(it)) if kustomization::is_component(&it))
        };
        let is_in_templates = tree.is_in_chart(folder) && !tree.charts.contains(*folder);
        !included.contains(*folder) && !is_in_templates && !is_component()
    });
    let mut plans: Vec<Plan> = kustomizations
        .map(|folder| Plan::unowned(folder.to_string(), detect(tree, folder)))
        .collect();

    for folder in &tree.charts {
        let is_library = chart::document(tree, folder, chart::FILE_NAME)
            .is_some_and(|it| it.text_at("type") == Some("library"));
        let is_subchart = !folder.is_root()
            && folder.parent().file_name() == "charts"
            && tree.is_in_chart(&folder.parent());
        if !is_library
            && !is_subchart
            && !included.contains(folder)
            && !tree.kustomizations.contains(folder)
        {
            let variants = tree
                .snapshot
                .beneath(folder)
                .filter(|(path, _)| path.below(folder).is_some_and(is_variant));
            plans.extend(
                [None]
                    .into_iter()
                    .chain(variants.map(|it| Some(it.0)))
                    .map(|values| release(folder, values)),
            );
        }
    }

    let plain = files.filter(|path| {
        has_manifest_name(path) && !included.contains(*path) && !tree.is_rendered(path)
    });
    let folders: BTreeSet<RepoPath> = plain.map(RepoPath::parent).collect();
    plans.extend(folders.into_iter().map(|path| {
        Plan::unowned(path.to_string(), Recipe::Folder(FolderRecipe { path, ..Default::default() }))
    }));
    plans.retain(|plan| !tree.inputs.is_excluded(&plan.path));
    plans
}

fn release(folder: &RepoPath, values: Option<&RepoPath>) -> Plan {
    let recipe = HelmRecipe {
        values: Vec::from_iter(values.cloned().map(Values::File)),
        ..HelmRecipe::new(ChartSource::Local(folder.clone()), DEFAULT_RELEASE)
    };
    Plan::unowned(values.unwrap_or(folder).to_string(), Recipe::Helm(recipe))
}

/// A kustomization beats a chart, which beats plain manifests.
fn detect(tree: &Tree<'_>, folder: &RepoPath) -> Recipe {
    let path = folder.clone();
    if tree.kustomizations.contains(folder) {
        Recipe::Kustomize(KustomizeRecipe { path, ..Default::default() })
    } else if tree.charts.contains(folder) {
        Recipe::Helm(HelmRecipe::new(ChartSource::Local(path), DEFAULT_RELEASE))
    } else {
        Recipe::Folder(FolderRecipe { path, recurse: true, ..Default::default() })
    }
}

/// A deployment from the settings, if its path is there on this side.
pub fn declared(tree: &Tree<'_>, declared: &Declared) -> Option<Plan> {
    let mut recipe = detect(tree, &declared.path);
    if let Recipe::Helm(helm) = &mut recipe {
        helm.release = declared.release.clone().unwrap_or_else(|| declared.name.clone());
        helm.namespace.clone_from(&declared.namespace);
        // A values file that this change adds is not there in base.
        let files = declared
            .values
            .iter()
            .filter(|it| tree.side == crate::place::Side::Head || tree.snapshot.get(it).is_some());
        helm.values = files.cloned().map(Values::File).collect();
    }
    tree.snapshot.is_folder(&declared.path).then(|| Plan {
        namespace: declared
            .namespace
            .as_deref()
            .map(|it| Node::synthetic(&declared.path).with_text(it)),
        cluster: declared.cluster.clone(),
        ..Plan::unowned(declared.name.clone(), recipe)
    })
}

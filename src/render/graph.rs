//! The dependency graph: which files go into a plan.

use std::collections::BTreeSet;

use globset::Glob;

use super::chart::{self, DependencySource};
use super::kustomization::{self, PLUGIN_LISTS, RESOURCE_LISTS, is_inline, is_remote, list};
use super::manifest::has_manifest_name;
use super::plan::{ChartSource, FolderRecipe, KustomizeRecipe, Recipe, Values};
use super::tree::Tree;
use crate::path::RepoPath;
use crate::yaml::{Node, Value};

#[derive(Default)]
pub struct Reach {
    /// Every file that is read, and every path that is named but missing.
    pub files: BTreeSet<RepoPath>,
    /// Those that are applied as they are.
    pub manifests: BTreeSet<RepoPath>,
    pub kustomizations: BTreeSet<RepoPath>,
    pub charts: BTreeSet<RepoPath>,
    /// Whether part of it is in another place, so that its files do not show what it holds.
    pub is_open: bool,
}

impl Reach {
    pub fn of<'r>(tree: &Tree<'_>, recipes: impl IntoIterator<Item = &'r Recipe>) -> Self {
        let mut reach = Self::default();
        for recipe in recipes {
            match recipe {
                Recipe::Folder(folder) => {
                    reach.manifests.extend(folder_files(tree, folder));
                    reach.files.extend(reach.manifests.iter().cloned());
                }
                Recipe::Kustomize(recipe) => {
                    reach.files.extend(kustomization::file_in(tree.snapshot, &recipe.path));
                    if let Some(Ok(root)) = edited_kustomization(tree, recipe) {
                        reach.kustomizations.insert(recipe.path.clone());
                        reach.add_references(tree, &recipe.path, &root);
                    }
                }
                Recipe::Helm(recipe) => {
                    match &recipe.chart {
                        ChartSource::Local(folder) => reach.add_chart(tree, folder),
                        ChartSource::Remote(_) => reach.is_open = true,
                    }
                    reach.files.extend(recipe.values.iter().filter_map(|values| match values {
                        Values::File(file) | Values::SetFile { file, .. } => Some(file.clone()),
                        _ => None,
                    }));
                }
                Recipe::Opaque { path, .. } => {
                    reach.is_open = true;
                    if let Some(path) = path {
                        reach.files.extend(tree.snapshot.beneath(path).map(|it| it.0.clone()));
                        reach.add_kustomization(tree, path);
                    }
                }
            }
        }
        reach
    }

    fn add_kustomization(&mut self, tree: &Tree<'_>, folder: &RepoPath) {
        // The limit keeps a long chain of bases from exhausting the stack.
        const MAX_KUSTOMIZATIONS: usize = 20_000;
        let mut pending = vec![folder.clone()];
        while let Some(folder) =
            pending.pop().filter(|_| self.kustomizations.len() < MAX_KUSTOMIZATIONS)
        {
            let Some(file) = kustomization::file_in(tree.snapshot, &folder) else { continue };
            if self.kustomizations.insert(folder.clone()) {
                self.files.insert(file);
                if let Some(Ok(root)) = tree.kustomization(&folder) {
                    pending.extend(self.add_own_references(tree, &folder, &root));
                }
            }
        }
    }

    fn add_references(&mut self, tree: &Tree<'_>, folder: &RepoPath, root: &Node) {
        for included in self.add_own_references(tree, folder, root) {
            self.add_kustomization(tree, &included);
        }
    }

    /// Adds the files that one kustomization names, and returns the kustomizations it includes.
    fn add_own_references(
        &mut self,
        tree: &Tree<'_>,
        folder: &RepoPath,
        root: &Node,
    ) -> Vec<RepoPath> {
        let mut included = Vec::new();
        let mut configurations = vec![root.clone()];
        for key in RESOURCE_LISTS.into_iter().chain(PLUGIN_LISTS) {
            for item in list(root, key) {
                let reference = item.text().unwrap_or_default();
                let path = folder.join(reference);
                match path.filter(|it| !is_remote(reference) || tree.snapshot.get(it).is_some()) {
                    _ if is_inline(reference) => {
                        configurations.extend(kustomization::inline_documents(item))
                    }
                    None => self.is_open = true,
                    Some(path) if tree.kustomizations.contains(&path) => included.push(path),
                    Some(path) => {
                        if PLUGIN_LISTS.contains(&key) {
                            let objects = tree.objects(&path);
                            self.is_open |= objects.iter().any(|it| {
                                it.api_version != "builtin" && !is_secret_generator(&it.root)
                            });
                            configurations.extend(objects.iter().map(|it| it.root.clone()));
                        }
                        self.files.extend(
                            kustomization::FILE_NAMES
                                .iter()
                                .filter(|_| tree.snapshot.get(&path).is_none())
                                .filter_map(|it| path.join(it)),
                        );
                        self.files.insert(path);
                    }
                }
            }
        }
        let references = configurations.iter().flat_map(kustomization::file_references);
        self.files.extend(references.filter_map(|it| folder.join(kustomization::path_of(it))));
        for entry in list(root, "helmCharts") {
            match kustomization::local_chart(tree.snapshot, folder, root, entry) {
                Some(chart) => self.add_chart(tree, &chart),
                None => self.is_open = true,
            }
        }
        included
    }

    fn add_chart(&mut self, tree: &Tree<'_>, folder: &RepoPath) {
        let mut pending = vec![folder.clone()];
        while let Some(folder) = pending.pop() {
            if !self.charts.insert(folder.clone()) {
                continue;
            }
            for (path, _) in tree
                .snapshot
                .beneath(&folder)
                .filter(|(path, _)| !is_beside_the_chart(tree, &folder, path))
            {
                self.is_open |= path.has_extension(&["tgz"]);
                pending.extend((path.file_name() == chart::FILE_NAME).then(|| path.parent()));
                self.files.insert(path.clone());
            }
            for dependency in chart::dependencies(tree, &folder) {
                match dependency.source {
                    DependencySource::Local(other) => pending.push(other),
                    DependencySource::Remote(_) => self.is_open = true,
                    DependencySource::Vendored => {}
                }
            }
        }
    }
}

/// ksops and its like make only Secrets.
pub fn is_secret_generator(configuration: &Node) -> bool {
    configuration
        .text_at("kind")
        .is_some_and(|kind| ["sops", "secret"].iter().any(|it| kind.to_lowercase().contains(it)))
}

/// Another release's values, or a README: in the chart's folder, but no part of what it renders.
fn is_beside_the_chart(tree: &Tree<'_>, chart: &RepoPath, path: &RepoPath) -> bool {
    let relative = path.below(chart).unwrap_or_default();
    let is_unrelated =
        is_variant(relative) || relative == "README.md" || relative.starts_with("tests/");
    is_unrelated && chart.join("templates").is_none_or(|it| !tree.reads_chart_files(&it))
}

/// Whether a file, named from the chart's folder, holds the values of one more release.
pub fn is_variant(relative: &str) -> bool {
    let Some(stem) = relative.strip_suffix(".yaml").or(relative.strip_suffix(".yml")) else {
        return false;
    };
    match stem.split_once('/') {
        None => stem.starts_with("values-"),
        Some((folder, name)) => folder == "ci" && name.ends_with("-values") && !name.contains('/'),
    }
}

/// The manifests of a plain folder. In Argo CD's globs, `*` crosses folders.
pub fn folder_files(tree: &Tree<'_>, recipe: &FolderRecipe) -> Vec<RepoPath> {
    let matcher = |glob: &Option<String>| {
        // There, `**` is no more than `*`: the slash in `**/a` must be in the path.
        let parts: Vec<&str> = glob.as_deref()?.split('*').collect();
        let last = parts.len() - 1;
        let kept =
            parts.iter().enumerate().filter(|(at, it)| !it.is_empty() || *at == 0 || *at == last);
        Some(Glob::new(&kept.map(|it| *it.1).collect::<Vec<_>>().join("*")).ok()?.compile_matcher())
    };
    let (include, exclude) = (matcher(&recipe.include), matcher(&recipe.exclude));
    let is_wanted = |path: &RepoPath| {
        let relative = path.below(&recipe.path).unwrap_or_default();
        (recipe.recurse || !relative.contains('/'))
            && has_manifest_name(path)
            && include.as_ref().is_none_or(|it| it.is_match(relative))
            && exclude.as_ref().is_none_or(|it| !it.is_match(relative))
            && !tree.inputs.is_excluded(path)
    };
    tree.snapshot
        .beneath(&recipe.path)
        .map(|it| it.0)
        .filter(|path| is_wanted(path))
        .cloned()
        .collect()
}

/// The outermost kustomization with the deployer's edits. Where Flux finds none, it makes one.
pub fn edited_kustomization(
    tree: &Tree<'_>,
    recipe: &KustomizeRecipe,
) -> Option<Result<Node, crate::problem::Problem>> {
    let root = tree
        .kustomization(&recipe.path)
        .or_else(|| generated_kustomization(tree, &recipe.path).map(Ok))?;
    Some(root.map(|root| {
        recipe.edits.iter().fold(root, |root, (key, node)| {
            let merged = match (kustomization::field(&root, key), &node.value) {
                (Some(own), Value::List(added)) => {
                    // An image or a count takes the place of the one of its name.
                    let is_replaced = |old: &&Node| {
                        ["images", "replicas"].contains(key)
                            && added.iter().any(|it| it.get("name") == old.get("name"))
                    };
                    own.with_items(
                        own.items()
                            .iter()
                            .filter(|it| !is_replaced(it))
                            .chain(added.iter())
                            .cloned(),
                    )
                }
                (Some(own), Value::Map(added)) => {
                    own.with_value(Value::map([own.entries(), added].concat()))
                }
                _ => node.clone(),
            };
            kustomization::with(&root, key, Some(merged))
        })
    }))
}

/// All manifests, recursively; a folder with a kustomization of its own is taken whole.
fn generated_kustomization(tree: &Tree<'_>, folder: &RepoPath) -> Option<Node> {
    let mut resources = BTreeSet::new();
    for (path, _) in tree.snapshot.beneath(folder) {
        let included = path
            .ancestors()
            .filter(|it| it.is_within(folder) && tree.kustomizations.contains(it))
            .last();
        let is_manifest = path.has_extension(&["yaml", "yml"])
            && path.file_name() != ".sops.yaml"
            && tree.holds(path, "apiVersion");
        resources.extend(included.or_else(|| is_manifest.then(|| path.clone())));
    }
    let root = Node::synthetic(folder);
    let items = resources
        .iter()
        .filter_map(|it| it.below(folder))
        .map(|it| root.with_text(&format!("./{it}")));
    tree.snapshot.is_folder(folder).then(|| root.with("resources", Some(root.with_items(items))))
}

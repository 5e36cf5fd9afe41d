//! What Argo CD would render for a source: all of it, or nothing. Unlike a render for a check, no
//! part may be left out, since Argo CD prunes what is missing.

use std::collections::BTreeSet;
use std::path::Path;

use globset::Glob;

use super::graph::{Reach, folder_files};
use super::plan::{FolderRecipe, Recipe};
use super::tree::Tree;
use super::{Inputs, build, owners};
use crate::object::Object;
use crate::path::RepoPath;
use crate::problem::Problem;
use crate::yaml;

const EXTENSIONS: [&str; 3] = [".yaml", ".yml", ".json"];

pub struct Exact {
    pub manifests: String,
    /// The folders and files that went into them.
    pub inputs: BTreeSet<RepoPath>,
}

/// Renders head, which lies on disk at `root`.
pub fn render_exactly(
    inputs: Inputs<'_>,
    root: &Path,
    application: &Object,
    kustomize_options: &[String],
) -> Result<Exact, Problem> {
    let tree = Tree::head(inputs)?;
    let plans = owners::plans_alone(application, &tree);
    let plan = plans
        .first()
        .filter(|it| !it.recipes.is_empty())
        .ok_or_else(|| Problem::new("the Application has no source"))?;
    let reach = Reach::of(&tree, &plan.recipes);
    let mut source =
        application.root.at("spec.source").cloned().unwrap_or_else(|| application.root.only(&[]));
    for overrides in plan.consulted.iter().filter_map(|it| tree.document(it)) {
        source = source.overlaid_with(&overrides?);
    }
    owners::plugin::check_source(&source)?;
    let settings = source.get("helm");
    let mut manifests = String::new();
    for recipe in &plan.recipes {
        manifests += "---\n";
        manifests += &match recipe {
            Recipe::Opaque { reason, .. } => {
                return Err(Problem::new(format!(
                    "the source cannot be rendered in full: {reason}"
                ))
                .help("Deploy it without this plugin."));
            }
            Recipe::Folder(folder) => directory(&tree, root, folder)?,
            Recipe::Helm(helm) => {
                build::helm_exactly(&tree, plan, helm, settings).map_err(|it| it.problem)?
            }
            Recipe::Kustomize(kustomize) => build::kustomize_exactly(
                &tree,
                kustomize,
                &reach,
                source.items_at("kustomize.images"),
                kustomize_options,
            )
            .map_err(|it| it.problem)?,
        };
    }
    let Reach { files, kustomizations, charts, .. } = reach;
    let folders: BTreeSet<RepoPath> =
        kustomizations.into_iter().chain(charts).chain([plan.path.clone()]).collect();
    let targets: Vec<RepoPath> =
        files.iter().filter_map(|it| Some(tree.snapshot.get(it)?.path.clone())).collect();
    let loose = files
        .into_iter()
        .chain(targets)
        .filter(|it| !it.ancestors().any(|it| folders.contains(&it)));
    Ok(Exact { manifests, inputs: loose.chain(folders.iter().cloned()).collect() })
}

fn directory(tree: &Tree<'_>, root: &Path, recipe: &FolderRecipe) -> Result<String, Problem> {
    for glob in recipe.include.iter().chain(&recipe.exclude) {
        Glob::new(glob).map_err(|error| {
            Problem::new(error.to_string()).help("Correct the `directory` parameter.")
        })?;
    }
    // Argo CD follows a link to a file, but not one to a folder.
    let is_in_link = |path: &RepoPath| {
        let mut folders = path.parent().ancestors().take_while(|it| *it != recipe.path);
        folders.any(|it| root.join(it.as_str()).is_symlink())
    };
    let mut documents = Vec::new();
    for path in folder_files(tree, recipe) {
        if EXTENSIONS.iter().any(|it| path.as_str().ends_with(it))
            && !is_in_link(&path)
            && !tree.holds(&path, build::SKIP_FILE)
        {
            documents.extend(file(tree, &path)?);
        }
    }
    Ok(documents.join("\n---\n") + "\n")
}

/// A file's text as written, so that Argo CD reads its scalars its own way. `None` for YAML that
/// is no manifest.
fn file(tree: &Tree<'_>, path: &RepoPath) -> Result<Option<String>, Problem> {
    let file = yaml::decode(path, tree.bytes(path).unwrap_or(Ok(b""))?)?;
    let documents = yaml::documents(&file);
    let is_object =
        |it: &Result<yaml::Node, Problem>| it.as_ref().is_ok_and(|it| it.text_at("kind").is_some());
    let looks_like_one =
        ["apiVersion:", "kind:", "metadata:"].iter().all(|it| file.text.contains(it));
    let is_json = path.has_extension(&["json"]);
    if !is_json && !looks_like_one && !documents.iter().any(is_object) {
        return Ok(None);
    }
    if let Some(other) = documents.iter().find(|it| !is_object(it)) {
        return Err(match other {
            Ok(node) => Problem::new("a document has no `kind`")
                .help("Correct it, or `exclude` the file.")
                .at(&node.place),
            Err(problem) => problem.clone(),
        });
    }
    if !is_json {
        return Ok(Some(file.text.strip_suffix('\n').unwrap_or(&file.text).to_owned()));
    }
    // Not all of JSON's escapes are YAML's.
    let object: serde_json::Value = serde_json::from_str(&file.text).map_err(|error| {
        Problem::new(format!("{path} is not one JSON object: {error}"))
            .help("Correct it, or `exclude` the file.")
    })?;
    Ok(Some(object.to_string()))
}

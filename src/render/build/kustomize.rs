//! `kustomize build`, on a copy of just the files that go into it.

use std::collections::BTreeSet;

use super::process::Workspace;
use super::staging::Staging;
use super::{Failure, Job, helm, missing_path};
use crate::render::graph::{Reach, edited_kustomization};
use crate::render::kustomization;
use crate::render::plan::{KustomizeRecipe, Recipe};
use crate::render::tree::Tree;
use crate::render::volatile;
use crate::yaml::Node;

pub fn render(
    job: &mut Job<'_>,
    recipe: &KustomizeRecipe,
    workspace: &Workspace,
) -> Result<String, Failure> {
    let tree = job.tree;
    let outermost =
        edited_kustomization(tree, recipe).ok_or_else(|| missing_path(&recipe.path))??;
    if outermost.get("resources").is_some_and(|it| it.items().is_empty())
        && !tree.kustomizations.contains(&recipe.path)
    {
        return Ok(String::new());
    }
    let reach = Reach::of(tree, [&Recipe::Kustomize(recipe.clone())]);
    for file in &reach.files {
        if let Some(bytes) = tree.bytes(file) {
            let bytes = bytes?;
            job.may_vary |= !reach.charts.is_empty() && volatile::may_vary(bytes);
            workspace.write(&format!("repo/{file}"), bytes)?;
        }
    }
    let mut staging = Staging::new(job, workspace, &reach);
    staging.stage_all(&recipe.path, outermost)?;
    let uses_helm = staging.uses_helm;
    run(job, workspace, &format!("./repo/{}", recipe.path), uses_helm)
}

/// The whole output. Kustomize itself fetches what is remote, and refuses plugins unless
/// `options` allow them.
pub fn render_exactly(
    tree: &Tree<'_>,
    recipe: &KustomizeRecipe,
    reach: &Reach,
    images: &[Node],
    options: &[String],
) -> Result<String, Failure> {
    let (workspace, programs) = (Workspace::new()?, tree.inputs.programs);
    let beside = reach
        .kustomizations
        .iter()
        .chain(&reach.charts)
        .flat_map(|it| tree.snapshot.beneath(it))
        .map(|it| it.0);
    for file in beside.chain(&reach.files).collect::<BTreeSet<_>>() {
        match tree.bytes(file) {
            Some(Ok(bytes)) => drop(workspace.write(&format!("repo/{file}"), bytes)?),
            Some(Err(problem)) if reach.files.contains(file) => return Err(problem.into()),
            _ => {}
        }
    }
    let file = kustomization::file_in(tree.snapshot, &recipe.path)
        .ok_or_else(|| missing_path(&recipe.path.join("kustomization.yaml").unwrap_or_default()))?;
    let mut recipe = recipe.clone();
    recipe.edits.retain(|it| it.0 != "images");
    if let Some(edited) = edited_kustomization(tree, &recipe).filter(|_| !recipe.edits.is_empty()) {
        workspace.write(&format!("repo/{file}"), edited?.to_json().to_string().as_bytes())?;
    }
    let (program, verb) = programs.kustomize()?;
    if !images.is_empty() {
        let mut edit = workspace.command(&program);
        edit.current_dir(workspace.path(&format!("repo/{}", recipe.path)));
        edit.args(["edit", "set", "image", "--"]).args(images.iter().map(Node::to_string));
        workspace.run(edit, programs.time_limit)?;
    }
    let mut command = workspace.networked_command(&program);
    command.arg(verb).arg(format!("./repo/{}", recipe.path)).args(options);
    workspace.run(command, programs.time_limit)
}

/// Applies one of Flux's post-renderers to a chart's output.
pub fn post_render(job: &Job<'_>, objects: &str, edits: &Node) -> Result<String, Failure> {
    let inline = edits.items_at("patches").iter().map(|it| it.with("path", None));
    let kustomization = Node::synthetic(&job.plan.path)
        .with("resources", Some(edits.with_items([edits.with_text("objects.yaml")])))
        .with("patches", Some(edits.with_items(inline.map(|it| it.only(&["patch", "target"])))))
        .with("images", edits.get("images").cloned());
    let workspace = Workspace::new()?;
    workspace.write("repo/objects.yaml", objects.as_bytes())?;
    workspace.write("repo/kustomization.yaml", kustomization.to_json().to_string().as_bytes())?;
    run(job, &workspace, "./repo", false)
}

fn run(
    job: &Job<'_>,
    workspace: &Workspace,
    folder: &str,
    uses_helm: bool,
) -> Result<String, Failure> {
    let programs = job.tree.inputs.programs;
    let (program, verb) = programs.kustomize()?;
    let mut command = workspace.command(&program);
    // Flux builds this way. Staging has made sure that no reference leads out of the copy.
    command
        .args([verb, folder, "--load-restrictor=LoadRestrictionsNone"])
        .env("TZ", helm::time_zone(job));
    if uses_helm {
        command.args(["--enable-helm", "--helm-command"]).arg(programs.helm()?);
    }
    job.output(workspace, command)
}

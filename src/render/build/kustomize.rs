//! `kustomize build`, on a copy of just the files that go into it.

use super::process::Workspace;
use super::staging::Staging;
use super::{Failure, Job, helm, missing_path};
use crate::render::graph::{Reach, edited_kustomization};
use crate::render::plan::{KustomizeRecipe, Recipe};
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
            workspace.write(&format!("repo/{file}"), bytes?)?;
        }
    }
    let mut staging = Staging::new(job, workspace, &reach);
    staging.stage_all(&recipe.path, outermost)?;
    let uses_helm = staging.uses_helm;
    run(job, workspace, &format!("./repo/{}", recipe.path), uses_helm)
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
    workspace.run(command, programs.time_limit)
}

//! What Argo CD would render for a source: all of it, or nothing. Argo CD prunes what is missing,
//! so Helm and Kustomize get the whole checkout and Argo CD's own commands.

use std::collections::BTreeSet;
use std::path::Path;

use super::repo_server::{PluginRender, RepoServer};
use super::{helm_commands, kustomize_commands};
use crate::common::{Problem, RepoPath};
use crate::discover::argocd::{Application, application_plan, check_one_type, plugin, renderer_of};
use crate::discover::{DeployerContext, Plan};
use crate::input::revision::{InputFiles, Revision};
use crate::model::k8s::Object;
use crate::render::{Checkout, RenderSource, Renderer};

pub struct Generated {
    pub manifests: String,
    /// The folders and files that went into them.
    pub inputs: BTreeSet<RepoPath>,
    /// The `.argocd-source` files that set the plugin's parameters.
    pub parameter_files: Vec<RepoPath>,
}

/// Renders `object`, whose source is `folder`, from a revision that lies on disk at `root`.
pub fn generate_manifests(
    server: &RepoServer<'_>,
    revision: &Revision,
    root: &Path,
    folder: &RepoPath,
    object: &Object,
) -> Result<Generated, Problem> {
    let context = DeployerContext::outside(revision);
    let no_source = || Problem::new("the Application has no source");
    let application = &Application::new(object, &context).ok_or_else(no_source)?;
    let written = application.written.first().ok_or_else(no_source)?;
    let plan = application_plan::plan(object, &context).ok_or_else(no_source)?;
    let files = application.override_files(folder);
    let mut parameter_files = Vec::new();
    for file in &files {
        let Some(Ok(overrides)) = revision.document(file) else { continue };
        check_one_type(&overrides.with("plugin", Some(overrides.with_text(plugin::NAME))))?;
        parameter_files.extend(overrides.at("plugin.parameters").map(|_| file.clone()));
    }
    let source = &application.merged_source(written, &files)?;
    let run = |commands: fn(&PluginRender<'_>) -> _| {
        let checkout = Checkout::copy_of(root, server.toolchain.time_limit)?;
        commands(&PluginRender { server, application, source, folder, checkout })
    };
    let manifests = match renderer_of(source, revision, folder) {
        Renderer::Helm => run(helm_commands::template).map_err(|failure| failure.problem)?,
        Renderer::Kustomize => run(kustomize_commands::build).map_err(|failure| failure.problem)?,
        Renderer::Directory => plain_manifests(revision, &plan)?,
    };
    let inputs = input_paths(revision, &plan);
    Ok(Generated { manifests: format!("---\n{manifests}"), inputs, parameter_files })
}

fn plain_manifests(revision: &Revision, plan: &Plan) -> Result<String, Problem> {
    let texts = plan.sources.iter().map(|source| match &source.renderer {
        RenderSource::Directory(directory) => directory.as_written(revision),
        _ => {
            let reason = source.gap().map(|gap| gap.reason).unwrap_or_default();
            Err(Problem::new(format!("the source cannot be rendered in full: {reason}"))
                .help("Deploy it without this plugin."))
        }
    });
    texts.collect()
}

fn input_paths(revision: &Revision, plan: &Plan) -> BTreeSet<RepoPath> {
    let InputFiles { files, kustomizations, charts, .. } = plan.inputs(revision);
    let folders: BTreeSet<RepoPath> =
        kustomizations.into_iter().chain(charts).chain([plan.path.clone()]).collect();
    let link_targets = files.iter().filter_map(|file| Some(&revision.tree.get(file)?.path));
    let is_loose = |file: &&RepoPath| !file.ancestors().any(|folder| folders.contains(&folder));
    files.iter().chain(link_targets).filter(is_loose).chain(&folders).cloned().collect()
}

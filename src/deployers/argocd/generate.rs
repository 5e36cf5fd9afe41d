//! What Argo CD would render for a source: all of it, or nothing. Unlike a render for a check, no
//! part may be left out, since Argo CD prunes what is missing.

use std::collections::BTreeSet;
use std::path::Path;

use super::{application, plugin};
use crate::common::{Problem, RepoPath};
use crate::deployers::context::DeployerContext;
use crate::deployers::plan::Plan;
use crate::k8s::Object;
use crate::render::{InputFiles, Job, Pass, RenderContext, RenderSource, build_exactly};
use crate::revision::Revision;
use crate::yaml::Node;

pub struct Generated {
    pub manifests: String,
    /// The folders and files that went into them.
    pub inputs: BTreeSet<RepoPath>,
}

/// Renders `application` from a revision that lies on disk at `root`.
pub fn generate_manifests(
    context: RenderContext<'_>,
    revision: &Revision,
    root: &Path,
    application: &Object,
    kustomize_options: &[String],
) -> Result<Generated, Problem> {
    let plan = application::plan(application, &DeployerContext::outside(revision));
    let plan = plan.filter(|plan| !plan.sources.is_empty());
    let plan = plan.ok_or_else(|| Problem::new("the Application has no source"))?;
    let mut written =
        application.root.at("spec.source").cloned().unwrap_or_else(|| application.root.only(&[]));
    for overrides in plan.consulted.iter().filter_map(|file| revision.document(file)) {
        written = written.overlaid_with(&overrides?);
    }
    plugin::check_source(&written)?;
    let mut manifests = String::new();
    for source in &plan.sources {
        let rendered = match &source.renderer {
            RenderSource::Directory(directory) => Ok(directory.render_exactly(revision, root)?),
            RenderSource::Helm(helm) => {
                let pass = Pass::Exact(helm_flags(&written));
                helm.render_exactly(Job::new(context, revision, &plan.path, pass))
            }
            RenderSource::Kustomize(kustomize) => {
                let images = written.items_at("kustomize.images");
                build_exactly(revision, context.programs, kustomize, images, kustomize_options)
            }
            RenderSource::Unsupported { .. } | RenderSource::Undetected { .. } => {
                let reason = source.gap().map(|gap| gap.reason).unwrap_or_default();
                let problem =
                    Problem::new(format!("the source cannot be rendered in full: {reason}"));
                return Err(problem.help("Deploy it without this plugin."));
            }
        };
        manifests += "---\n";
        manifests += &rendered.map_err(|failure| failure.problem)?;
    }
    Ok(Generated { manifests, inputs: input_paths(revision, &plan) })
}

/// Unlike a check, Argo CD takes a chart's CRDs, and has its values validated.
fn helm_flags(source: &Node) -> Vec<&'static str> {
    let flags = [
        ("--include-crds", !source.is_true_at("helm.skipCrds")),
        ("--skip-tests", source.is_true_at("helm.skipTests")),
        ("--skip-schema-validation", source.is_true_at("helm.skipSchemaValidation")),
    ];
    flags.into_iter().filter_map(|(flag, is_on)| is_on.then_some(flag)).collect()
}

fn input_paths(revision: &Revision, plan: &Plan) -> BTreeSet<RepoPath> {
    let InputFiles { files, kustomizations, charts, .. } = plan.inputs(revision);
    let folders: BTreeSet<RepoPath> =
        kustomizations.into_iter().chain(charts).chain([plan.path.clone()]).collect();
    let link_targets = files.iter().filter_map(|file| Some(&revision.snapshot.get(file)?.path));
    let is_loose = |file: &&RepoPath| !file.ancestors().any(|folder| folders.contains(&folder));
    files.iter().chain(link_targets).filter(is_loose).chain(&folders).cloned().collect()
}

//! `helm template`, on a copy of the chart with its dependencies put in place.

use std::collections::BTreeSet;

use super::process::Workspace;
use super::{Failure, Job, kustomize, missing_path, unfetched};
use crate::path::RepoPath;
use crate::problem::Problem;
use crate::render::chart::{self, DependencySource};
use crate::render::graph::Reach;
use crate::render::plan::{ChartSource, HelmRecipe, Recipe, Values};
use crate::render::volatile;
use crate::yaml::Node;

const MAX_DEPENDENCY_DEPTH: usize = 16;
/// Fourteen hours from UTC, so that a repeat shows what depends on the clock.
const OTHER_TIME_ZONE: &str = "Etc/GMT-14";

pub fn render(
    job: &mut Job<'_>,
    recipe: &HelmRecipe,
    workspace: &Workspace,
) -> Result<String, Failure> {
    let (tree, programs) = (job.tree, job.tree.inputs.programs);
    check_values(job, recipe)?;
    let blank = Node::synthetic(&job.plan.path);
    let values = || unfetched::merged(tree, blank.clone(), &recipe.values);
    if !stage(job, workspace, &recipe.chart, "chart", &recipe.release, &values)? {
        return Ok(String::new());
    }
    if recipe.replaces_defaults {
        workspace.write("chart/values.yaml", b"")?;
    }

    let mut command = workspace.command(&programs.helm()?);
    command.arg("template").args(recipe.namespace.as_ref().map(|it| format!("--namespace={it}")));
    let version =
        recipe.kube_version.clone().or_else(|| tree.inputs.kubernetes_version(&job.plan.path));
    command.args(version.map(|it| format!("--kube-version={it}")));
    command.args(recipe.api_versions.iter().map(|it| format!("--api-versions={it}")));
    for (index, layer) in recipe.values.iter().enumerate() {
        job.may_vary |= match layer {
            Values::File(file) | Values::SetFile { file, .. } => {
                matches!(tree.bytes(file), Some(Ok(it)) if volatile::may_vary(it))
            }
            Values::Inline(value) | Values::Set { value, .. } => {
                volatile::may_vary(value.to_string().as_bytes())
            }
            Values::InChart(_) | Values::Broken(_) => false,
        };
        let name = format!("values-{index}.yaml");
        let copy = |file: &RepoPath| {
            let name = format!("repo/{file}");
            workspace
                .write(&name, tree.bytes(file).ok_or_else(|| missing_path(file))??)
                .map(|it| it.display().to_string())
        };
        command.arg(match layer {
            Values::File(file) => format!("--values={}", copy(file)?),
            Values::InChart(file) => format!(
                "--values=chart/{}",
                RepoPath::default().join(file).ok_or_else(|| outside(file))?
            ),
            Values::Inline(node) => format!(
                "--values={}",
                workspace.write(&name, node.to_json().to_string().as_bytes())?.display()
            ),
            Values::Set { key, value, is_text } => {
                format!("--set{}={key}={}", if *is_text { "-string" } else { "" }, set_value(value))
            }
            Values::Broken(_) => continue,
            Values::SetFile { key, .. } if key.contains(['=', ',']) => return Err(outside(key)),
            Values::SetFile { key, file } => format!("--set-file={key}={}", copy(file)?),
        });
    }
    // An archive may hold a schema that refers to the network, and cannot be stripped of it.
    command.args(job.exact.iter().flatten());
    if job.exact.is_none() && has_archive(workspace) && skips_schemas(job, workspace)? {
        command.arg("--skip-schema-validation");
    }
    command.args(["--", &recipe.release, "./chart"]).env("TZ", time_zone(job));
    let output = job.output(workspace, command)?;
    recipe
        .post_renderers
        .iter()
        .try_fold(output, |output, edits| kustomize::post_render(job, &output, edits))
}

/// Refuses the values that Helm would, where Helm does not get to see them.
fn check_values(job: &Job<'_>, recipe: &HelmRecipe) -> Result<(), Failure> {
    for layer in &recipe.values {
        match layer {
            Values::Broken(reason) => {
                let problem = Problem::new(format!("its inline values are {reason}"));
                return Err(problem.help("Check their indentation, quotes and brackets.").into());
            }
            Values::File(file) if matches!(recipe.chart, ChartSource::Remote(_)) => {
                job.tree.document(file).ok_or_else(|| missing_path(file))??;
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn time_zone(job: &Job<'_>) -> &'static str {
    if job.is_repeat { OTHER_TIME_ZONE } else { "UTC" }
}

pub fn outside(reference: &str) -> Failure {
    Problem::new(format!("`{reference}` leads out of the repository"))
        .help("Refer to a file inside it.")
        .into()
}

/// Argo CD escapes commas, except in a list such as `{a,b}`.
fn set_value(value: &Node) -> String {
    let text = value.text().map_or_else(|| value.to_string(), str::to_owned);
    if text.starts_with('{') && text.ends_with('}') {
        text
    } else {
        text.replace("\\,", ",").replace(',', "\\,")
    }
}

fn has_archive(workspace: &Workspace) -> bool {
    let files = walkdir::WalkDir::new(workspace.path("chart")).into_iter().flatten();
    files.into_iter().any(|it| it.path().extension().is_some_and(|it| it == "tgz"))
}

fn skips_schemas(job: &Job<'_>, workspace: &Workspace) -> Result<bool, Failure> {
    let programs = job.tree.inputs.programs;
    let mut command = workspace.command(&programs.helm()?);
    command.args(["template", "--help"]);
    let ask = || {
        workspace
            .run(command, programs.time_limit)
            .is_ok_and(|help| help.contains("--skip-schema-validation"))
    };
    Ok(*programs.skips_schemas.get_or_init(ask))
}

/// Puts a chart into the folder `to`. False if it is left out. `values` gives the user's values.
pub fn stage(
    job: &mut Job<'_>,
    workspace: &Workspace,
    chart: &ChartSource,
    to: &str,
    release: &str,
    values: &dyn Fn() -> Node,
) -> Result<bool, Failure> {
    match chart {
        ChartSource::Local(folder) => {
            stage_local(job, workspace, folder, to, release, values).map(|()| true)
        }
        ChartSource::Remote(remote) => {
            let Some(files) = job.fetch_chart(remote, release, values)? else { return Ok(false) };
            files
                .iter()
                .try_for_each(|(name, bytes)| put(job, workspace, &format!("{to}/{name}"), bytes))
                .map(|()| true)
        }
    }
}

fn put(job: &mut Job<'_>, workspace: &Workspace, name: &str, bytes: &[u8]) -> Result<(), Failure> {
    // Helm would follow a schema's references over the network.
    if name.ends_with("/values.schema.json") && job.exact.is_none() {
        return Ok(());
    }
    job.may_vary |= name.ends_with(".tgz") || volatile::may_vary(bytes);
    workspace.write(name, bytes).map(drop)
}

fn stage_local(
    job: &mut Job<'_>,
    workspace: &Workspace,
    folder: &RepoPath,
    to: &str,
    release: &str,
    values: &dyn Fn() -> Node,
) -> Result<(), Failure> {
    let tree = job.tree;
    if !tree.charts.contains(folder) {
        return Err(missing_path(&folder.join(chart::FILE_NAME).unwrap_or_default()));
    }
    if to.matches("/charts/").count() > MAX_DEPENDENCY_DEPTH {
        return Err(Problem::new(format!("the dependencies of `{folder}` go in a circle"))
            .help("Remove one of the `file://` dependencies.")
            .into());
    }
    let files = Reach::of(
        tree,
        [&Recipe::Helm(HelmRecipe::new(ChartSource::Local(folder.clone()), release))],
    )
    .files;
    let subcharts: BTreeSet<&RepoPath> = tree
        .charts
        .iter()
        .filter(|it| !it.is_root() && Some(it.parent()) == folder.join("charts"))
        .collect();
    for file in files.iter().filter(|file| !subcharts.iter().any(|it| file.is_within(it))) {
        if let Some((relative, bytes)) = file.below(folder).zip(tree.bytes(file)) {
            put(job, workspace, &format!("{to}/{relative}"), bytes?)?;
        }
    }
    let values_of = |key: &str| {
        let defaults = chart::document(tree, folder, "values.yaml").filter(Node::is_map);
        let all = defaults.map_or_else(values, |defaults| defaults.overlaid_with(&values()));
        let own = all.get(key).cloned().unwrap_or_else(|| Node::synthetic(folder));
        own.with("global", all.get("global").cloned())
    };
    for subchart in subcharts {
        let name = subchart.file_name();
        stage_local(
            job,
            workspace,
            subchart,
            &format!("{to}/charts/{name}"),
            &format!("{release}/{name}"),
            &|| values_of(name),
        )?;
    }

    let dependencies = chart::dependencies(tree, folder);
    let mut kept = Vec::new();
    for dependency in &dependencies {
        let key = dependency.entry.text_at("alias").unwrap_or(&dependency.name);
        let source = match &dependency.source {
            DependencySource::Vendored => None,
            DependencySource::Local(path) => Some(ChartSource::Local(path.clone())),
            DependencySource::Remote(remote) => Some(ChartSource::Remote(remote.clone())),
        };
        // Two aliases may want two versions of one chart.
        let version = dependency.entry.get("version").map(Node::to_string).unwrap_or_default();
        let unique = format!("{}-{version}", dependency.name);
        let target =
            format!("{to}/charts/{}", unique.replace(|it: char| !it.is_alphanumeric(), "-"));
        let staged = source.map(|it| {
            stage(job, workspace, &it, &target, &format!("{release}/{key}"), &|| values_of(key))
        });
        if staged.transpose()?.unwrap_or(true) {
            kept.push(dependency.entry.clone());
        }
    }
    let listing = chart::dependency_file(tree, folder);
    if let Some(root) =
        chart::document(tree, folder, listing).filter(|_| kept.len() < dependencies.len())
    {
        // As written: `appVersion: 1.10` must not become 1.1.
        let as_text = |root: Node, key: &str| {
            root.with(
                key,
                root.get(key).map(|it| it.with_text(it.text().unwrap_or(it.place.split_line().1))),
            )
        };
        let root = ["version", "appVersion"]
            .into_iter()
            .fold(root.with("dependencies", Some(root.with_items(kept))), as_text);
        workspace.write(&format!("{to}/{listing}"), root.to_json().to_string().as_bytes())?;
    }
    Ok(())
}

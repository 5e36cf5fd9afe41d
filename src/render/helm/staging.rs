//! Puts a chart, with its dependencies, where Helm can render it without the network.

use std::collections::BTreeSet;

use super::chart::{self, DependencySource};
use super::source::{ChartSource, Release, add_chart};
use crate::common::{Problem, RepoPath};
use crate::render::failure::Failure;
use crate::render::inputs::InputFiles;
use crate::render::job::Job;
use crate::render::process::Workspace;
use crate::render::volatile::Variation;
use crate::revision::CHART_FILE;
use crate::yaml::Node;

const MAX_DEPENDENCY_DEPTH: usize = 16;

/// Puts a chart into the folder `to`. False if it is left out.
pub fn stage_chart(
    job: &mut Job<'_>,
    workspace: &Workspace,
    chart: &ChartSource,
    to: &str,
    release: Release<'_>,
) -> Result<bool, Failure> {
    match chart {
        ChartSource::Local(folder) => {
            stage_local(job, workspace, folder, to, release).map(|()| true)
        }
        ChartSource::Remote(remote) => {
            let Some(files) = job.fetch_chart(remote, release)? else { return Ok(false) };
            files
                .iter()
                .try_for_each(|(name, bytes)| put(job, workspace, &format!("{to}/{name}"), bytes))
                .map(|()| true)
        }
    }
}

fn put(job: &mut Job<'_>, workspace: &Workspace, name: &str, bytes: &[u8]) -> Result<(), Failure> {
    // Helm would follow a schema's references over the network.
    if name.ends_with("/values.schema.json") && !job.is_exact() {
        return Ok(());
    }
    // An archive's templates cannot be seen.
    if name.ends_with(".tgz") {
        job.variation = job.variation.max(Variation::AtOnce);
    } else {
        job.note_template(bytes);
    }
    job.questions.add(name, bytes);
    workspace.write(name, bytes).map(drop)
}

fn stage_local(
    job: &mut Job<'_>,
    workspace: &Workspace,
    folder: &RepoPath,
    to: &str,
    release: Release<'_>,
) -> Result<(), Failure> {
    let revision = job.revision;
    if !revision.charts.contains(folder) {
        return Err(Failure::missing_path(&folder.join(CHART_FILE).unwrap_or_default()));
    }
    if to.matches("/charts/").count() > MAX_DEPENDENCY_DEPTH {
        return Err(Problem::new(format!("the dependencies of `{folder}` go in a circle"))
            .help("Remove one of the `file://` dependencies.")
            .into());
    }
    let mut inputs = InputFiles::default();
    add_chart(revision, folder, &mut inputs);
    let files = inputs.files;
    let subcharts: BTreeSet<&RepoPath> = revision
        .charts
        .iter()
        .filter(|it| !it.is_root() && Some(it.parent()) == folder.join("charts"))
        .collect();
    for file in files.iter().filter(|file| !subcharts.iter().any(|it| file.is_within(it))) {
        if let Some((relative, bytes)) = file.below(folder).zip(revision.bytes(file)) {
            put(job, workspace, &format!("{to}/{relative}"), bytes?)?;
        }
    }
    let values_of = |key: &str| {
        let defaults = chart::document(revision, folder, "values.yaml").filter(Node::is_map);
        let all = defaults
            .map_or_else(release.values, |defaults| defaults.overlaid_with(&(release.values)()));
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
            Release {
                name: &format!("{}/{name}", release.name),
                values: &|| values_of(name),
                ..release
            },
        )?;
    }

    let dependencies = chart::dependencies(revision, folder);
    let mut kept = Vec::new();
    for dependency in &dependencies {
        let key = dependency.entry.text_at("alias").unwrap_or(&dependency.name);
        let source = match &dependency.source {
            DependencySource::Vendored => None,
            DependencySource::Local(path) => Some(ChartSource::Local(path.clone())),
            DependencySource::Remote(remote) => Some(ChartSource::Remote(remote.clone())),
        };
        // Two aliases may want two versions of one chart.
        let version = dependency.entry.filled_at("version").unwrap_or_default();
        let unique = format!("{}-{version}", dependency.name);
        let target =
            format!("{to}/charts/{}", unique.replace(|it: char| !it.is_alphanumeric(), "-"));
        let staged = source.map(|chart| {
            stage_chart(
                job,
                workspace,
                &chart,
                &target,
                Release {
                    name: &format!("{}/{key}", release.name),
                    values: &|| values_of(key),
                    ..release
                },
            )
        });
        if staged.transpose()?.unwrap_or(true) {
            kept.push(dependency.entry.clone());
        }
    }
    let listing = chart::dependency_file(revision, folder);
    if let Some(root) =
        chart::document(revision, folder, listing).filter(|_| kept.len() < dependencies.len())
    {
        // As written: `appVersion: 1.10` must not become 1.1.
        let as_text = |root: Node, key: &str| {
            root.with(
                key,
                root.get(key).map(|it| it.with_text(it.text().unwrap_or(it.span.split_line().1))),
            )
        };
        let root = ["version", "appVersion"]
            .into_iter()
            .fold(root.with("dependencies", Some(root.with_items(kept))), as_text);
        workspace.write(&format!("{to}/{listing}"), root.to_json().to_string().as_bytes())?;
    }
    Ok(())
}

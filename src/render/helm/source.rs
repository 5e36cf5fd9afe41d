//! A chart with its values, and the files that go into it.

use super::chart::{self, DependencySource, RemoteChart};
use crate::common::RepoPath;
use crate::render::inputs::InputFiles;
use crate::revision::{CHART_FILE, Revision};
use crate::yaml::{self, Node};

/// The release name of a chart that nothing in the repository installs.
pub const DEFAULT_RELEASE: &str = "release";

#[derive(Clone, PartialEq)]
pub struct HelmSource {
    pub chart: ChartSource,
    pub release: String,
    pub namespace: Option<String>,
    /// From low to high.
    pub values: Vec<Values>,
    /// Flux's `valuesFiles` take the place of the chart's own values.
    pub replaces_defaults: bool,
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    /// Flux's post-renderers, each a kustomization's `patches` and `images`.
    pub post_renderers: Vec<Node>,
}

#[derive(Clone, PartialEq)]
pub enum ChartSource {
    Local(RepoPath),
    Remote(RemoteChart),
}

#[derive(Clone, PartialEq)]
pub enum Values {
    File(RepoPath),
    /// A file of a remote chart.
    InChart(String),
    Inline(Node),
    /// Inline YAML that does not parse.
    Broken(String),
    Set {
        key: String,
        value: Node,
        is_text: bool,
    },
    SetFile {
        key: String,
        file: RepoPath,
    },
}

impl Values {
    /// Values that are written as YAML in a string.
    pub fn embedded(text: &Node) -> Option<Self> {
        let document = yaml::embedded(text).into_iter().next()?;
        Some(document.map_or_else(|problem| Self::Broken(problem.message), Self::Inline))
    }
}

impl HelmSource {
    pub fn new(chart: ChartSource, release: &str) -> Self {
        let (namespace, values, kube_version, api_versions, post_renderers) = Default::default();
        let release = release.to_owned();
        Self {
            chart,
            release,
            namespace,
            values,
            replaces_defaults: false,
            kube_version,
            api_versions,
            post_renderers,
        }
    }

    pub fn add_inputs(&self, revision: &Revision, inputs: &mut InputFiles) {
        match &self.chart {
            ChartSource::Local(folder) => add_chart(revision, folder, inputs),
            ChartSource::Remote(_) => inputs.is_open = true,
        }
        inputs.files.extend(self.values.iter().filter_map(|values| match values {
            Values::File(file) | Values::SetFile { file, .. } => Some(file.clone()),
            _ => None,
        }));
    }
}

pub fn add_chart(revision: &Revision, folder: &RepoPath, inputs: &mut InputFiles) {
    let mut pending = vec![folder.clone()];
    while let Some(folder) = pending.pop() {
        if !inputs.charts.insert(folder.clone()) {
            continue;
        }
        for (path, _) in revision
            .snapshot
            .beneath(&folder)
            .filter(|(path, _)| !is_beside_the_chart(revision, &folder, path))
        {
            inputs.is_open |= path.has_extension(&["tgz"]);
            pending.extend((path.file_name() == CHART_FILE).then(|| path.parent()));
            inputs.files.insert(path.clone());
        }
        for dependency in chart::dependencies(revision, &folder) {
            match dependency.source {
                DependencySource::Local(other) => pending.push(other),
                DependencySource::Remote(_) => inputs.is_open = true,
                DependencySource::Vendored => {}
            }
        }
    }
}

/// Another release's values, or a README: in the chart's folder, but no part of what it renders.
fn is_beside_the_chart(revision: &Revision, chart: &RepoPath, path: &RepoPath) -> bool {
    let relative = path.below(chart).unwrap_or_default();
    let is_unrelated = ValueSet::of(relative).is_some()
        || relative == "README.md"
        || relative.starts_with("tests/");
    is_unrelated
        && chart.join("templates").is_none_or(|it| !revision.folder_may_hold(&it, ".Files"))
}

/// A file in a chart's folder that holds the values of one more release.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueSet {
    /// `values-*.yaml`.
    Environment,
    /// `ci/*-values.yaml`, which only tests the chart.
    Test,
}

impl ValueSet {
    /// `relative` names the file from the chart's folder.
    pub fn of(relative: &str) -> Option<Self> {
        let stem = relative.strip_suffix(".yaml").or(relative.strip_suffix(".yml"))?;
        match stem.split_once('/') {
            None => stem.starts_with("values-").then_some(Self::Environment),
            Some(("ci", name)) if name.ends_with("-values") && !name.contains('/') => {
                Some(Self::Test)
            }
            Some(_) => None,
        }
    }
}

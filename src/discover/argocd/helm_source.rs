//! The `helm` block of an Argo CD source.

use super::application::Application;
use super::value_files::{ValueFile, is_glob};
use crate::common::yaml::{Node, Value};
use crate::render::helm::{ChartSource, DependencyBuild, HelmSource, Values};
use crate::render::{Capabilities, RenderSource};

const WITHOUT_IT: &str = "The release is checked without it.";

impl Application<'_> {
    /// The release, then a stand-in for each file that is out of reach.
    pub fn helm(&self, source: &Node, chart: ChartSource) -> Vec<RenderSource> {
        let mut helm = self.release(source, chart);
        let (mut files, mut left_out) = (Vec::new(), Vec::new());
        let mut leave_out = |reason: String, written: &Node| {
            left_out.push(RenderSource::unsupported(reason, WITHOUT_IT, written, None));
        };
        for (file, entry) in self.value_files(source, &helm.chart) {
            let place = match file {
                ValueFile::Here(path) => {
                    files.push(Values::File(path));
                    continue;
                }
                ValueFile::InChart(path) if !is_glob(&path) => {
                    files.push(Values::InChart(path));
                    continue;
                }
                ValueFile::Beside(place, path) => match self.values_beside(place, &path) {
                    None if !source.is_true_at("helm.ignoreMissingValueFiles") => {
                        "missing from its source"
                    }
                    found => {
                        files.extend(found.into_iter().flatten());
                        continue;
                    }
                },
                ValueFile::InChart(_) => "a glob in a remote chart",
                ValueFile::Url(_) | ValueFile::Elsewhere => "in another source",
                ValueFile::Outside => "outside the repository",
            };
            leave_out(format!("the values file `{}` is {place}", entry.display()), entry);
        }
        helm.values.splice(..0, files);
        for (key, file, entry) in self.file_parameters(source, &helm.chart) {
            match file {
                ValueFile::Here(file) => helm.values.push(Values::SetFile { key, file }),
                _ => leave_out(format!("the file of its parameter `{key}` is out of reach"), entry),
            }
        }
        [RenderSource::Helm(helm)].into_iter().chain(left_out).collect()
    }

    /// The release with the values that are written in the source itself, and no files.
    pub fn release(&self, source: &Node, chart: ChartSource) -> HelmSource {
        let block = source.get("helm").cloned().unwrap_or_else(|| source.with_value(Value::Null));
        let release = block.filled_at("releaseName").unwrap_or_else(|| self.object.name.clone());
        let inline = block.get("valuesObject").cloned().map(Values::Inline);
        let inline = inline.or_else(|| block.get("values").map(Values::written));
        let parameters = block.items_at("parameters").iter().map(|parameter| {
            let written =
                parameter.get("value").cloned().unwrap_or_else(|| parameter.with_text(""));
            let expanded = written.text().map(|text| written.with_text(&self.expand(text, source)));
            Values::Set {
                key: key_of(parameter),
                value: expanded.unwrap_or(written),
                is_text: parameter.is_true_at("forceString"),
            }
        });
        let Capabilities { kube_version, api_versions } = self.capabilities(&block);
        HelmSource {
            namespace: block.filled_at("namespace").or(self.namespace.map(str::to_owned)),
            values: inline.into_iter().chain(parameters).collect(),
            kube_version,
            api_versions,
            sees_cluster: false,
            includes_crds: !block.is_true_at("skipCrds"),
            dependency_build: DependencyBuild::Helm,
            ..HelmSource::new(chart, &release)
        }
    }

    /// The key and the file of each, and its entry.
    pub fn file_parameters<'a>(
        &self,
        source: &'a Node,
        chart: &ChartSource,
    ) -> Vec<(String, ValueFile, &'a Node)> {
        let read = |parameter: &'a Node| {
            let path = parameter.text_at("path").unwrap_or_default();
            (key_of(parameter), self.value_file(path, source, chart), parameter)
        };
        source.items_at("helm.fileParameters").iter().map(read).collect()
    }
}

fn key_of(parameter: &Node) -> String {
    parameter.text_at("name").unwrap_or_default().to_owned()
}

//! The `helm` block of an Argo CD source.

use std::borrow::Cow;

use globset::GlobBuilder;

use super::application::Application;
use crate::common::RepoPath;
use crate::render::{ChartSource, HelmSource, RenderSource, Values};
use crate::yaml::{Node, Value};

const WITHOUT_IT: &str = "The release is checked without it.";

impl Application<'_> {
    /// The release, then a stand-in for each values file that is out of reach.
    pub fn helm(&self, source: &Node, chart: ChartSource) -> Vec<RenderSource> {
        let block = source.get("helm").cloned().unwrap_or_else(|| source.with_value(Value::Null));
        let release = block.filled_at("releaseName").unwrap_or_else(|| self.object.name.clone());
        let mut helm = HelmSource::new(chart, &release);
        helm.namespace = block.filled_at("namespace").or(self.namespace.map(str::to_owned));
        helm.sees_cluster = false;
        helm.kube_version = block.filled_at("kubeVersion");
        let api_versions = block.items_at("apiVersions").iter().filter_map(Node::scalar);
        helm.api_versions = api_versions.map(Cow::into_owned).collect();
        let is_missing = |file: &RepoPath| self.context.revision.snapshot.get(file).is_none();
        let is_ignored = |values: &Values| {
            block.is_true_at("ignoreMissingValueFiles")
                && matches!(values, Values::File(file) if is_missing(file))
        };
        let mut left_out = Vec::new();
        for file in block.items_at("valueFiles") {
            let reference = self.expand(file.text().unwrap_or_default(), source);
            match self.value_files(&reference, &helm.chart) {
                Some(files) => helm.values.extend(files.into_iter().filter(|it| !is_ignored(it))),
                None => {
                    let reason =
                        format!("the values file `{}` is in another source", file.display());
                    left_out.push(RenderSource::unsupported(reason, WITHOUT_IT, file, None));
                }
            }
        }
        let inline = block.get("valuesObject").cloned().map(Values::Inline);
        helm.values.extend(inline.or_else(|| Values::embedded(block.get("values")?)));
        let key = |parameter: &Node| parameter.text_at("name").unwrap_or_default().to_owned();
        for parameter in block.items_at("parameters") {
            let written =
                parameter.get("value").cloned().unwrap_or_else(|| parameter.with_text(""));
            let expanded = written.text().map(|text| written.with_text(&self.expand(text, source)));
            let is_text = parameter.is_true_at("forceString");
            helm.values.push(Values::Set {
                key: key(parameter),
                value: expanded.unwrap_or(written),
                is_text,
            });
        }
        for parameter in block.items_at("fileParameters") {
            let files =
                self.value_files(parameter.text_at("path").unwrap_or_default(), &helm.chart);
            match files.into_iter().flatten().next() {
                Some(Values::File(file)) => {
                    helm.values.push(Values::SetFile { key: key(parameter), file })
                }
                _ => {
                    let reason =
                        format!("the file of its parameter `{}` is out of reach", key(parameter));
                    left_out.push(RenderSource::unsupported(reason, WITHOUT_IT, parameter, None));
                }
            }
        }
        [RenderSource::Helm(helm)].into_iter().chain(left_out).collect()
    }

    /// `None` for a file that is out of reach.
    fn value_files(&self, reference: &str, chart: &ChartSource) -> Option<Vec<Values>> {
        let path = match (reference.strip_prefix('$').and_then(|it| it.split_once('/')), chart) {
            _ if reference.contains("://") => return None,
            (Some((name, path)), _) => {
                let source = self.written.iter().find(|it| it.text_at("ref") == Some(name))?;
                self.locate(source, "").here()?.join(path)?
            }
            (None, ChartSource::Remote(_)) => {
                return Some(vec![Values::InChart(reference.to_owned())]);
            }
            (None, ChartSource::Local(folder)) => match reference.strip_prefix('/') {
                Some(from_root) => RepoPath::default().join(from_root)?,
                None => folder.join(reference)?,
            },
        };
        if !path.as_str().contains(['*', '?', '[']) {
            return Some(vec![Values::File(path)]);
        }
        let glob =
            GlobBuilder::new(path.as_str()).literal_separator(true).build().ok()?.compile_matcher();
        let files = self.context.revision.paths().filter(|file| glob.is_match(file.as_str()));
        Some(files.cloned().map(Values::File).collect())
    }

    /// The variables whose value is the same at every commit.
    fn expand(&self, text: &str, source: &Node) -> String {
        let variables = [
            ("ARGOCD_APP_NAMESPACE", self.namespace),
            ("ARGOCD_APP_NAME", Some(&*self.object.name)),
            ("ARGOCD_APP_PROJECT_NAME", self.object.root.text_at("spec.project")),
            ("ARGOCD_APP_SOURCE_PATH", source.text_at("path")),
            ("ARGOCD_APP_SOURCE_REPO_URL", source.text_at("repoURL")),
            ("ARGOCD_APP_SOURCE_TARGET_REVISION", source.text_at("targetRevision")),
        ];
        variables.iter().fold(text.to_owned(), |text, (name, value)| {
            let value = value.unwrap_or_default();
            text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
        })
    }
}

//! The sources of an Argo CD Application.

use super::plugin::{self, renderer_of};
use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::discover::context::DeployerContext;
use crate::discover::location::SourcePath;
use crate::input::revision::Revision;
use crate::model::k8s::Object;
use crate::render::helm::{ChartSource, RemoteChart};
use crate::render::{DirectorySource, RenderSource, Renderer, Source};

pub fn destination_namespace(spec: &Node) -> Option<&Node> {
    spec.at("destination.namespace").filter(|name| name.text() != Some(""))
}

/// An Argo CD Application that is being read into sources.
pub struct Application<'a> {
    pub object: &'a Object,
    pub context: &'a DeployerContext<'a>,
    /// Its sources.
    pub written: &'a [Node],
    pub namespace: Option<&'a str>,
    /// The revision in which the paths of the source at hand are looked up.
    pub files: &'a Revision,
}

impl<'a> Application<'a> {
    pub fn new(object: &'a Object, context: &'a DeployerContext<'a>) -> Option<Self> {
        let spec = object.root.get("spec")?;
        let written = match spec.items_at("sources") {
            _ if spec.get("sourceHydrator").is_some() => {
                std::slice::from_ref(spec.at("sourceHydrator.drySource")?)
            }
            [] => std::slice::from_ref(spec.get("source")?),
            several => several,
        };
        let namespace = destination_namespace(spec).and_then(Node::text);
        Some(Self { object, context, written, namespace, files: context.revision })
    }

    pub fn locate(&self, source: &Node, path: &str) -> SourcePath {
        self.context.locate(source.text_at("repoURL"), source.filled_at("targetRevision"), path)
    }

    pub fn sources(
        &self,
        written: &Node,
        value_files: &mut Vec<RepoPath>,
        possible_inputs: &mut Vec<RepoPath>,
    ) -> Vec<Source> {
        let source = match plugin::native_source(written) {
            Ok(source) => source,
            Err(problem) => {
                return vec![
                    RenderSource::unsupported(
                        problem.message,
                        "Correct the plugin's parameters.",
                        written,
                        None,
                    )
                    .into(),
                ];
            }
        };
        let path = source.filled_at("path").or(source.get("ref").is_none().then(|| ".".to_owned()));
        let remote = remote_chart(&source);
        let location = match (&remote, path) {
            (Some(chart), _) => self.context.locate_chart(chart),
            (None, Some(path)) => Some(self.locate(&source, &path)),
            (None, None) => {
                let location = self.locate(&source, "");
                let is_apart = !location.is_followed();
                return Vec::from_iter(is_apart.then(|| location.source(RenderSource::ValuesOnly)));
            }
        };
        let Some(location) = location else {
            let renderers = remote.map(|chart| self.helm(&source, ChartSource::Remote(chart)));
            return renderers.into_iter().flatten().map(Source::from).collect();
        };
        let Some((files, folder)) = location.open(self.context) else {
            possible_inputs.extend(self.followed_value_files(&source));
            return vec![location.undetected(source)];
        };
        let application = Application { files, ..*self };
        let overrides = application.override_files(&folder);
        let renderers = application.local(written, folder, &overrides);
        if location.is_followed() {
            value_files.extend(overrides);
        } else {
            value_files.extend(self.followed_value_files(&source));
        }
        renderers.into_iter().map(|it| location.source(it)).collect()
    }

    fn local(&self, written: &Node, folder: RepoPath, overrides: &[RepoPath]) -> Vec<RenderSource> {
        let source = match self.merged_source(written, overrides) {
            Ok(source) => source,
            Err(problem) => {
                let help = "Correct the source, or the `.argocd-source` files of its folder.";
                return vec![RenderSource::unsupported(
                    problem.message,
                    help,
                    written,
                    Some(folder),
                )];
            }
        };
        let mut renderers = match renderer_of(&source, self.files, &folder) {
            Renderer::Kustomize => vec![self.kustomize(&source, folder)],
            Renderer::Helm => self.helm(&source, ChartSource::Local(folder)),
            Renderer::Directory => self.directory(&source, folder),
        };
        renderers.extend(source.get("plugin").map(|plugin| {
            let name = plugin.text_at("name").unwrap_or("unnamed");
            let reason = format!("its plugin `{name}` is not run; the source is read as it stands");
            let help = "If the plugin changes storage, compare its output with `vctlint diff`.";
            RenderSource::unsupported(reason, help, plugin, None)
        }));
        renderers
    }

    fn directory(&self, source: &Node, path: RepoPath) -> Vec<RenderSource> {
        let recurse = source.is_true_at("directory.recurse");
        let mut files = self.files.snapshot.beneath(&path).map(|(file, _)| file);
        let has_jsonnet =
            files.any(|it| it.has_extension(&["jsonnet"]) && (recurse || it.parent() == path));
        let jsonnet = has_jsonnet.then(|| {
            let help = "Declare a `[[deployment]]` with a `command` that runs jsonnet in \
                        vctlint.toml, and run with `--allow-commands`.";
            RenderSource::unsupported(
                "its jsonnet files are not evaluated".into(),
                help,
                source,
                Some(path.clone()),
            )
        });
        let [include, exclude] =
            ["directory.include", "directory.exclude"].map(|key| source.filled_at(key));
        let directory = DirectorySource { path, recurse, include, exclude, is_argo_cd: true };
        [RenderSource::Directory(directory)].into_iter().chain(jsonnet).collect()
    }
}

fn remote_chart(source: &Node) -> Option<RemoteChart> {
    let url = source.text_at("repoURL").unwrap_or_default();
    let (repository, name) = match source.filled_at("chart") {
        Some(name) => (url, name),
        None => url
            .rsplit_once('/')
            .filter(|_| url.starts_with("oci://"))
            .map(|(rest, name)| (rest, name.to_owned()))?,
    };
    let scheme = if repository.contains("://") { "" } else { "oci://" };
    let version = source.filled_at("targetRevision").unwrap_or_default();
    Some(RemoteChart { repository: format!("{scheme}{repository}"), name, version, selector: None })
}

//! The sources of an Argo CD Application.

use super::plugin::{self, renderer_of, without_default_blocks};
use crate::common::yaml::Node;
use crate::common::{Problem, RepoPath};
use crate::discover::context::DeployerContext;
use crate::discover::fields::filled;
use crate::discover::location::SourcePath;
use crate::discover::plan::References;
use crate::input::revision::Revision;
use crate::model::k8s::Object;
use crate::render::helm::{ChartSource, RemoteChart};
use crate::render::{DirectorySource, RenderSource, Renderer, Source};

const TYPES: [&str; 4] = ["kustomize", "helm", "directory", "plugin"];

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
        let namespace = filled(spec, "destination.namespace").and_then(Node::text);
        Some(Self { object, context, written, namespace, files: context.revision })
    }

    pub fn locate(&self, source: &Node, path: &str) -> SourcePath {
        self.context.locate(source.text_at("repoURL"), source.filled_at("targetRevision"), path)
    }

    /// What one entry of its sources deploys. The files behind that are added to `references`.
    pub fn sources(&self, written: &Node, references: &mut References) -> Vec<Source> {
        let source = match plugin::native_source(written) {
            Ok(source) => source,
            Err(problem) => {
                let help = "Correct the plugin's parameters.";
                return vec![
                    RenderSource::unsupported(problem.message, help, written, None).into(),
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
            references.possible_inputs.extend(self.followed_value_files(&source));
            return vec![location.undetected(source)];
        };
        let application = Application { files, ..*self };
        let overrides = application.override_files(&folder);
        let renderers = application.local(written, folder, &overrides);
        let files =
            if location.is_followed() { overrides } else { self.followed_value_files(&source) };
        references.value_files.extend(files);
        renderers.into_iter().map(|it| location.source(it)).collect()
    }

    /// A folder's `.argocd-source` files, in the order of their merging. They need not exist.
    pub fn override_files(&self, folder: &RepoPath) -> Vec<RepoPath> {
        let file = |name: String| folder.join(&format!(".argocd-source-{name}.yaml"));
        // A file with the namespace in its name shows that the Application is outside Argo CD's.
        let qualified = self.qualified_name().and_then(file);
        let own = qualified.filter(|it| self.files.tree.get(it).is_some());
        let own = own.or_else(|| file(self.instance_name()));
        folder.join(".argocd-source.yaml").into_iter().chain(own).collect()
    }

    /// The source as it is rendered, with the parameters of vctlint's plugin as its block. `files`
    /// are its `override_files`.
    pub fn merged_source(&self, written: &Node, files: &[RepoPath]) -> Result<Node, Problem> {
        // Argo CD tidies `source`, but leaves the items of `sources` as they are.
        let is_tidied = self.object.root.items_at("spec.sources").is_empty();
        let mut source = if is_tidied { without_default_blocks(written) } else { written.clone() };
        for file in files {
            let Some(overrides) = self.files.document(file) else { continue };
            let overrides = overrides.map_err(|problem| {
                Problem::new(format!("`{file}` is {}", problem.message)).help("Correct it.")
            })?;
            source = source.overlaid_with(&overrides.only(&TYPES));
        }
        // The plugin's own Application has its parameters as a block, so a file's replace that.
        if self.environment().is_some()
            && let Some(own) = source.get("plugin")
        {
            source = match own.get("parameters") {
                Some(_) => {
                    let named = own.with("name", Some(own.with_text(plugin::NAME)));
                    source.only(&["path"]).with("plugin", Some(named))
                }
                None => source.with("plugin", None),
            };
        }
        check_one_type(&source)?;
        plugin::native_source(&source)
    }

    fn local(&self, written: &Node, folder: RepoPath, overrides: &[RepoPath]) -> Vec<RenderSource> {
        let source = match self.merged_source(written, overrides) {
            Ok(source) => source,
            Err(Problem { message, .. }) => {
                let help = "Correct the source, or the `.argocd-source` files of its folder.";
                return vec![RenderSource::unsupported(message, help, written, Some(folder))];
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
        let mut files = self.files.tree.beneath(&path).map(|(file, _)| file);
        let has_jsonnet =
            files.any(|it| it.has_extension(&["jsonnet"]) && (recurse || it.parent() == path));
        let jsonnet = has_jsonnet.then(|| {
            let help = "Declare a `[[deployment]]` with a `command` that runs jsonnet in \
                        vctlint.toml, and run with `--allow-commands`.";
            let reason = "its jsonnet files are not evaluated".to_owned();
            RenderSource::unsupported(reason, help, source, Some(path.clone()))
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
        // Such an address is the chart's own, and Argo CD does not read `chart` beside it.
        _ if url.starts_with("oci://") => url.rsplit_once('/').map(|(at, it)| (at, it.into()))?,
        Some(name) => (url, name),
        None => return None,
    };
    let scheme = if repository.contains("://") { "" } else { "oci://" };
    let version = source.filled_at("targetRevision").unwrap_or_default();
    Some(RemoteChart { repository: format!("{scheme}{repository}"), name, version, selector: None })
}

pub fn check_one_type(source: &Node) -> Result<(), Problem> {
    let mut types = TYPES.iter().filter(|key| source.get(key).is_some());
    let Some((first, second)) = types.next().zip(types.next()) else { return Ok(()) };
    Err(Problem::new(format!("Argo CD refuses a source with both `{first}` and `{second}`"))
        .help("Keep one of them, in the Application and its `.argocd-source` files."))
}

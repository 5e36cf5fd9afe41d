//! An Argo CD Application.

use super::overrides::renderer_of;
use super::{fields, plugin};
use crate::common::RepoPath;
use crate::common::yaml::{self, Node, Value};
use crate::discover::context::DeployerContext;
use crate::discover::location::SourcePath;
use crate::discover::plan::{ClusterName, DeploymentKind, Plan};
use crate::input::revision::Revision;
use crate::model::k8s::Object;
use crate::render::helm::{ChartSource, RemoteChart};
use crate::render::{DirectorySource, RenderSource, Renderer, Source};
use crate::sync::Deployer;
use crate::sync::argocd::{ApplicationSync, Automation, FINALIZER, TRACKING_METHOD, Tracking};

const IGNORE_KEY: &str = "resource.customizations.ignoreDifferences.";

pub fn plan(object: &Object, context: &DeployerContext<'_>) -> Option<Plan> {
    let spec = object.root.get("spec")?;
    let application = Application::new(object, context)?;
    let (written, namespace) = (application.written, destination_namespace(spec));
    let (mut consulted, mut watched) = (Vec::new(), Vec::new());
    let sources =
        written.iter().flat_map(|source| application.sources(source, &mut consulted, &mut watched));
    let sources = sources.collect();
    let cluster = match spec.filled_at("destination.server").or(spec.filled_at("destination.name"))
    {
        Some(server) if !server.contains("://kubernetes.default.svc") => {
            ClusterName::of(server.trim_end_matches('/'))
        }
        _ => ClusterName::in_cluster(),
    };
    let deployer = Deployer::Application(sync_settings(object, spec, context));
    Some(Plan {
        namespace: namespace.cloned(),
        cluster: Some(cluster),
        consulted,
        watched,
        caveats: fields::caveats(object),
        ..Plan::owned(object, context.root, DeploymentKind::Application, sources, deployer)
    })
}

fn destination_namespace(spec: &Node) -> Option<&Node> {
    spec.at("destination.namespace").filter(|name| name.text() != Some(""))
}

fn sync_settings(object: &Object, spec: &Node, context: &DeployerContext<'_>) -> ApplicationSync {
    let is_enabled = |automated: &&Node| {
        automated.get("enabled").is_none_or(|flag| flag.value != Value::Bool(false))
    };
    let automation =
        spec.at("syncPolicy.automated").filter(is_enabled).map(|automated| Automation {
            prunes: automated.is_true_at("prune"),
            heals: automated.is_true_at("selfHeal"),
            allows_empty: automated.is_true_at("allowEmpty"),
        });
    let settings = context.find(object, "ConfigMap", None, "argocd-cm");
    let data = settings.as_ref().and_then(|settings| settings.root.get("data"));
    let shared_rules = data.map_or(&[][..], Node::entries).iter().filter_map(|entry| {
        let (group, kind) = match entry.key.strip_prefix(IGNORE_KEY)? {
            "all" => ("*", "*"),
            target => target.split_once('_').unwrap_or(("", target)),
        };
        let rule = yaml::embedded(&entry.node).into_iter().next()?.ok()?;
        Some(
            rule.with("group", Some(rule.with_text(group)))
                .with("kind", Some(rule.with_text(kind))),
        )
    });
    let mut finalizers = object.root.items_at("metadata.finalizers").iter().filter_map(Node::text);
    let setting = |key| data?.get(key)?.text().filter(|it| !it.is_empty());
    ApplicationSync {
        name: object.name.clone(),
        automation,
        cascades: finalizers.any(|name| name.starts_with(FINALIZER)),
        options: spec.items_at("syncPolicy.syncOptions").to_vec(),
        ignore_rules: spec
            .items_at("ignoreDifferences")
            .iter()
            .cloned()
            .chain(shared_rules)
            .collect(),
        tracking: setting(TRACKING_METHOD)
            .map(|method| if method == "label" { Tracking::Label } else { Tracking::Annotation }),
        instance_label: setting("application.instanceLabelKey").map(str::to_owned),
    }
}

pub struct Application<'a> {
    pub object: &'a Object,
    pub context: &'a DeployerContext<'a>,
    /// Its sources.
    pub written: &'a [Node],
    pub namespace: Option<&'a str>,
    /// Those that the paths of the source at hand name.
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

    fn sources(
        &self,
        written: &Node,
        consulted: &mut Vec<RepoPath>,
        watched: &mut Vec<RepoPath>,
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
            watched.extend(self.followed_value_files(&source));
            return vec![location.undetected(source)];
        };
        let application = Application { files, ..*self };
        let overrides = application.override_files(&folder);
        let renderers = application.local(written, folder, &overrides);
        if location.is_followed() {
            consulted.extend(overrides);
        } else {
            consulted.extend(self.followed_value_files(&source));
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

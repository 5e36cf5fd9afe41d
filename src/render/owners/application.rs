//! An Argo CD Application.

use globset::GlobBuilder;

use super::{Context, Location, filled};
use crate::deployer::{ArgoSettings, Deployer, Tool};
use crate::object::Object;
use crate::path::RepoPath;
use crate::render::plan::{
    ChartSource, FolderRecipe, HelmRecipe, IN_CLUSTER, KustomizeRecipe, Plan, Recipe, RemoteChart,
    Values,
};
use crate::yaml::{self, Node, Value};

pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
const IGNORE_KEY: &str = "resource.customizations.ignoreDifferences.";

pub fn plan(object: &Object, context: &Context<'_>) -> Option<Plan> {
    let spec = object.root.get("spec")?;
    let sources = match spec.items_at("sources") {
        [] => std::slice::from_ref(spec.get("source")?),
        several => several,
    };
    let namespace = spec.at("destination.namespace").filter(|it| it.text() != Some(""));
    let application =
        Application { object, context, sources, namespace: namespace.and_then(Node::text) };
    let mut consulted = Vec::new();
    let recipes =
        sources.iter().flat_map(|source| application.recipes(source, &mut consulted)).collect();
    let cluster = match filled(spec, "destination.server").or(filled(spec, "destination.name")) {
        Some(server) if !server.contains("://kubernetes.default.svc") => {
            server.trim_end_matches('/')
        }
        _ => IN_CLUSTER,
    };
    Some(Plan {
        namespace: namespace.cloned(),
        cluster: Some(cluster.to_owned()),
        consulted,
        ..Plan::owned(object, context.root, recipes, deployer(object, spec, context))
    })
}

fn deployer(object: &Object, spec: &Node, context: &Context<'_>) -> Deployer {
    let automated = spec
        .at("syncPolicy.automated")
        .filter(|it| it.get("enabled").is_none_or(|it| it.value != Value::Bool(false)));
    let no_prune = match automated {
        Some(automated) if automated.is_true_at("prune") => None,
        Some(_) => Some("its Application does not prune by itself".to_owned()),
        None => Some("its Application is synced by hand, which prunes only on request".to_owned()),
    };
    let settings = context.find(object, "ConfigMap", None, "argocd-cm");
    let data = settings.as_ref().and_then(|it| it.root.get("data"));
    let shared_rules = data.map_or(&[][..], Node::entries).iter().filter_map(|entry| {
        let rule = yaml::embedded(&entry.node).into_iter().next()?.ok()?;
        let (group, kind) = match entry.key.strip_prefix(IGNORE_KEY)? {
            "all" => ("*", "*"),
            target => target.split_once('_').unwrap_or(("", target)),
        };
        Some(
            rule.with("group", Some(rule.with_text(group)))
                .with("kind", Some(rule.with_text(kind))),
        )
    });
    Deployer {
        tool: Tool::Argo,
        no_prune,
        cascades: object
            .root
            .items_at("metadata.finalizers")
            .iter()
            .any(|it| it.text().is_some_and(|it| it.starts_with(FINALIZER))),
        argo: ArgoSettings {
            is_automated: automated.is_some(),
            heals: spec.is_true_at("syncPolicy.automated.selfHeal"),
            sync_options: spec.items_at("syncPolicy.syncOptions").to_vec(),
            allows_empty: spec.is_true_at("syncPolicy.automated.allowEmpty"),
            ignore_rules: spec
                .items_at("ignoreDifferences")
                .iter()
                .cloned()
                .chain(shared_rules)
                .collect(),
            tracks_by_label: data
                .and_then(|it| it.get("application.resourceTrackingMethod"))
                .map(|it| it.text() == Some("label")),
        },
        ..Deployer::default()
    }
}

struct Application<'a> {
    object: &'a Object,
    context: &'a Context<'a>,
    sources: &'a [Node],
    namespace: Option<&'a str>,
}

impl Application<'_> {
    fn locate(&self, source: &Node, path: &str) -> Location {
        let revision = source
            .get("targetRevision")
            .map(|it| it.text().map_or_else(|| it.to_string(), str::to_owned));
        self.context.locate(source.text_at("repoURL"), revision.as_deref(), path)
    }

    fn recipes(&self, source: &Node, consulted: &mut Vec<RepoPath>) -> Vec<Recipe> {
        let source = &match super::plugin::native_source(source) {
            Ok(source) => source,
            Err(problem) => {
                return vec![Recipe::Opaque {
                    reason: problem.message,
                    help: "Correct the plugin's parameters.",
                    source: source.clone(),
                    path: None,
                }];
            }
        };
        let url = source.text_at("repoURL").unwrap_or_default();
        let oci = url.rsplit_once('/').filter(|_| url.starts_with("oci://"));
        if let Some((repository, name)) = filled(source, "chart").map(|name| (url, name)).or(oci) {
            let scheme = if repository.contains("://") { "" } else { "oci://" };
            let version = source.get("targetRevision").map(Node::to_string).unwrap_or_default();
            let chart = RemoteChart {
                repository: format!("{scheme}{repository}"),
                name: name.to_owned(),
                version,
            };
            return self.helm(source, ChartSource::Remote(chart));
        }
        let Some(path) = filled(source, "path").or(source.get("ref").is_none().then_some("."))
        else {
            return vec![];
        };
        let folder = match self.locate(source, path).folder(source) {
            Ok(folder) => folder,
            Err(opaque) => return vec![*opaque],
        };
        let tree = self.context.tree;
        let mut source = source.clone();
        for name in
            [".argocd-source.yaml".to_owned(), format!(".argocd-source-{}.yaml", self.object.name)]
        {
            let Some(file) = folder.join(&name) else { continue };
            match tree.document(&file) {
                Some(Ok(overrides)) => {
                    source = source.overlaid_with(&overrides.only(&[
                        "helm",
                        "kustomize",
                        "directory",
                        "plugin",
                    ]))
                }
                Some(Err(problem)) => {
                    return vec![Recipe::Opaque {
                        reason: format!("`{file}` is {}", problem.message),
                        help: "Correct it.",
                        source,
                        path: Some(folder),
                    }];
                }
                None => {}
            }
            consulted.push(file);
        }
        let has = |key| source.get(key).is_some_and(|it| !it.entries().is_empty());
        let detects = !has("directory") && !has("helm") && !has("kustomize");
        let mut recipes = if has("kustomize") || (detects && tree.kustomizations.contains(&folder))
        {
            let settings = source
                .get("kustomize")
                .map(|it| super::without_missing_components(tree, &folder, it));
            vec![Recipe::Kustomize(kustomize(folder, settings.as_ref()))]
        } else if has("helm") || (detects && tree.charts.contains(&folder)) {
            self.helm(&source, ChartSource::Local(folder))
        } else {
            self.directory(&source, folder)
        };
        recipes.extend(source.get("plugin").map(|plugin| Recipe::Opaque {
            reason: format!(
                "its plugin `{}` is not run; the source is read as it stands",
                plugin.text_at("name").unwrap_or("unnamed")
            ),
            help: "If the plugin changes storage, compare its output with `vctlint diff`.",
            source: plugin.clone(),
            path: None,
        }));
        recipes
    }

    fn directory(&self, source: &Node, path: RepoPath) -> Vec<Recipe> {
        let glob = |key| filled(source, key).map(str::to_owned);
        let recurse = source.is_true_at("directory.recurse");
        let mut files = self.context.tree.snapshot.beneath(&path).map(|it| it.0);
        let has_jsonnet =
            files.any(|it| it.has_extension(&["jsonnet"]) && (recurse || it.parent() == path));
        let jsonnet = has_jsonnet.then(|| Recipe::Opaque {
            reason: "its jsonnet files are not evaluated".to_owned(),
            help: "Evaluate both revisions and compare them with `vctlint diff`.",
            source: source.clone(),
            path: Some(path.clone()),
        });
        let folder = FolderRecipe {
            path,
            recurse,
            include: glob("directory.include"),
            exclude: glob("directory.exclude"),
        };
        [Recipe::Folder(folder)].into_iter().chain(jsonnet).collect()
    }

    fn helm(&self, source: &Node, chart: ChartSource) -> Vec<Recipe> {
        let settings =
            source.get("helm").cloned().unwrap_or_else(|| source.with_value(Value::Null));
        let mut recipe =
            HelmRecipe::new(chart, filled(&settings, "releaseName").unwrap_or(&self.object.name));
        recipe.namespace = filled(&settings, "namespace").or(self.namespace).map(str::to_owned);
        recipe.kube_version = settings.get("kubeVersion").map(Node::to_string);
        recipe.api_versions =
            settings.items_at("apiVersions").iter().map(Node::to_string).collect();
        let is_missing = |file: &RepoPath| self.context.tree.snapshot.get(file).is_none();
        let is_ignored = |values: &Values| {
            settings.is_true_at("ignoreMissingValueFiles")
                && matches!(values, Values::File(it) if is_missing(it))
        };
        let mut left_out = Vec::new();
        for file in settings.items_at("valueFiles") {
            let reference = self.expand(file.text().unwrap_or_default(), source);
            match self.value_files(&reference, &recipe.chart) {
                Some(files) => recipe.values.extend(files.into_iter().filter(|it| !is_ignored(it))),
                None => left_out.push(Recipe::Opaque {
                    reason: format!("the values file `{file}` is in another source"),
                    help: "The release is checked without it.",
                    source: file.clone(),
                    path: None,
                }),
            }
        }
        let inline = settings.get("valuesObject").cloned().map(Values::Inline);
        recipe.values.extend(inline.or_else(|| Values::embedded(settings.get("values")?)));
        for parameter in settings.items_at("parameters") {
            let key = parameter.text_at("name").unwrap_or_default().to_owned();
            let written =
                parameter.get("value").cloned().unwrap_or_else(|| parameter.with_text(""));
            let value = written
                .text()
                .map_or_else(|| written.clone(), |it| written.with_text(&self.expand(it, source)));
            recipe.values.push(Values::Set {
                key,
                value,
                is_text: parameter.is_true_at("forceString"),
            });
        }
        for parameter in settings.items_at("fileParameters") {
            let files =
                self.value_files(parameter.text_at("path").unwrap_or_default(), &recipe.chart);
            if let Some(Values::File(file)) = files.into_iter().flatten().next() {
                recipe.values.push(Values::SetFile {
                    key: parameter.text_at("name").unwrap_or_default().to_owned(),
                    file,
                });
            }
        }
        [Recipe::Helm(recipe)].into_iter().chain(left_out).collect()
    }

    /// `None` for a file that is out of reach.
    fn value_files(&self, reference: &str, chart: &ChartSource) -> Option<Vec<Values>> {
        let path = match (reference.strip_prefix('$').and_then(|it| it.split_once('/')), chart) {
            _ if reference.contains("://") => return None,
            (Some((name, path)), _) => {
                let source = self.sources.iter().find(|it| it.text_at("ref") == Some(name))?;
                self.locate(source, "").folder(source).ok()?.join(path)?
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
        let files = self
            .context
            .tree
            .snapshot
            .beneath(&RepoPath::default())
            .filter(|it| glob.is_match(it.0.as_str()));
        Some(files.map(|it| Values::File(it.0.clone())).collect())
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

/// Argo CD edits the kustomization in place.
fn kustomize(path: RepoPath, settings: Option<&Node>) -> KustomizeRecipe {
    let Some(settings) = settings else { return KustomizeRecipe { path, ..Default::default() } };
    let same =
        ["namePrefix", "nameSuffix", "namespace", "patches", "components", "commonAnnotations"];
    let mut edits: Vec<_> = same
        .into_iter()
        .filter_map(|key| {
            Some((key, settings.get(key).filter(|it| it.text() != Some(""))?.clone()))
        })
        .collect();
    let blank = settings.only(&[]);
    if let Some(labels) = settings.get("commonLabels") {
        let flag = |value| Some(blank.with_value(Value::Bool(value)));
        let entry = blank
            .with("pairs", Some(labels.clone()))
            .with("includeSelectors", flag(!settings.is_true_at("labelWithoutSelector")))
            .with("includeTemplates", flag(settings.is_true_at("labelIncludeTemplates")));
        edits.push(("labels", blank.with_items([entry])));
    }
    if let Some(replicas) = settings.get("replicas") {
        let as_number = |it: &Node| {
            it.with(
                "count",
                it.get("count").map(|count| {
                    count
                        .to_string()
                        .parse()
                        .map_or(count.clone(), |it| count.with_value(Value::Int(it)))
                }),
            )
        };
        edits.push(("replicas", replicas.with_items(replicas.items().iter().map(as_number))));
    }
    if let Some(images) = settings.get("images") {
        edits.push(("images", images.with_items(images.items().iter().filter_map(image))));
    }
    KustomizeRecipe { path, edits, variables: None }
}

/// `[old=]new[:tag|@digest]` as an entry of `images`.
fn image(node: &Node) -> Option<Node> {
    let text = node.text()?;
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (name, key, version) =
        match (new.split_once('@'), new.rsplit_once(':').filter(|it| !it.1.contains('/'))) {
            (Some((name, digest)), _) => (name, "digest", Some(digest)),
            (None, Some((name, tag))) => (name, "newTag", Some(tag)),
            (None, None) => (new, "newTag", None),
        };
    let entry = node
        .only(&[])
        .with("name", Some(node.with_text(old.unwrap_or(name))))
        .with("newName", Some(node.with_text(name)));
    Some(entry.with(key, version.map(|it| node.with_text(it))))
}

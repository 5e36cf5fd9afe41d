//! What Argo CD asks the plugin to render, as it tells it through the environment.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::parameters::Parameters;
use crate::cli::environment::variable;
use crate::common::{Problem, RepoPath, TextFile};
use crate::deployers::argocd::plugin;
use crate::deployers::renderer_of;
use crate::k8s::Object;
use crate::render::Renderer;
use crate::revision::Revision;
use crate::yaml::{self, Node};

const LONGEST_RELEASE_NAME: usize = 53;

pub struct Request {
    /// The top of the repository's copy.
    pub root: PathBuf,
    /// What lies there.
    pub revision: Revision,
    pub path: RepoPath,
    pub name: String,
    /// `None` for an Application in Argo CD's own namespace.
    pub namespace: Option<String>,
    pub parameters: Parameters,
    /// A source with no plugin that renders the same.
    pub source: Node,
    /// An Application with that source. Its sync options are not known, so it prunes.
    pub application: Object,
}

impl Request {
    pub fn read() -> Result<Self, Problem> {
        let instance = variable("ARGOCD_APP_NAME").ok_or_else(|| {
            Problem::new("ARGOCD_APP_NAME is not set")
                .help("Argo CD runs this command, as a config management plugin.")
        })?;
        let (namespace, name) = instance
            .split_once('_')
            .map_or((None, &*instance), |(namespace, name)| (Some(namespace), name));
        let written = variable("ARGOCD_APP_SOURCE_PATH").unwrap_or_default();
        let here = std::env::current_dir()
            .map_err(|error| Problem::new(format!("cannot tell the current folder: {error}")))?;
        let path = RepoPath::default()
            .join(written.trim_start_matches('/'))
            .filter(|it| here.ends_with(it.as_str()));
        let root = path.as_ref().and_then(|it| here.ancestors().nth(it.parts().count()));
        // With `--plugin-use-manifest-generate-paths`, only a part of the repository is sent.
        let (root, path) = root.zip(path.clone()).unwrap_or((&here, RepoPath::default()));

        let text = variable("ARGOCD_APP_PARAMETERS").unwrap_or_else(|| "null".into());
        let given: Option<Vec<Value>> = serde_json::from_str(&text).map_err(|error| {
            Problem::new(format!("ARGOCD_APP_PARAMETERS is no JSON list: {error}"))
        })?;
        let given = node(&json!({ "all": given }))?;
        let source = json!({
            "path": path,
            "plugin": { "name": plugin::NAME, "parameters": given.get("all").map(Node::to_json) },
        });
        let revision = Revision::of_folder(root)?;
        let source = native(&source, name, &revision, &path)?;
        let application = json!({
            "metadata": { "name": name },
            "spec": {
                "project": variable("ARGOCD_APP_PROJECT_NAME"),
                "destination": { "namespace": variable("ARGOCD_APP_NAMESPACE") },
                "syncPolicy": { "automated": { "prune": true, "allowEmpty": true } },
            },
        });
        Ok(Self {
            root: root.to_owned(),
            revision,
            path,
            name: name.to_owned(),
            namespace: namespace.map(str::to_owned),
            parameters: Parameters::read(given.items_at("all"))?,
            application: application_with(&application, source.clone())?,
            source,
        })
    }
}

/// `application` with `source` as its only one.
pub fn application_with(application: &Value, source: Node) -> Result<Object, Problem> {
    let root = node(application)?.only(&["metadata", "spec"]);
    let root = root.with(
        "spec",
        root.get("spec").map(|it| it.with("sources", None).with("source", Some(source))),
    );
    Ok(Object::new(
        "argoproj.io/v1alpha1",
        "Application",
        root.text_at("metadata.name").unwrap_or_default(),
        root.clone(),
    ))
}

/// A source of the Application `name` as one in this copy, with no plugin and no variables.
pub fn native(
    source: &Value,
    name: &str,
    revision: &Revision,
    folder: &RepoPath,
) -> Result<Node, Problem> {
    let mut source =
        plugin::native_source(&node(source)?)?.only(&["path", "helm", "kustomize", "directory"]);
    if renderer_of(&source, revision, folder) == Renderer::Helm {
        let name = format!("{name:.LONGEST_RELEASE_NAME$}");
        let versions = variable("KUBE_API_VERSIONS").unwrap_or_default();
        let defaults = node(&json!({
            "releaseName": name.trim_end_matches('-'),
            "kubeVersion": variable("KUBE_VERSION").as_deref().map(|it| it.trim_end_matches('+')),
            "apiVersions": versions.split(',').filter(|it| !it.is_empty()).collect::<Vec<_>>(),
        }))?;
        source = source.with(
            "helm",
            Some(source.get("helm").map_or(defaults.clone(), |it| defaults.overlaid_with(it))),
        );
    }
    let is_reference = |file: &&str| file.starts_with('$') && expanded(file).starts_with('/');
    if let Some(file) =
        source.items_at("helm.valueFiles").iter().filter_map(Node::text).find(is_reference)
    {
        return Err(Problem::new(format!("the values file `{file}` is in another source"))
            .help("Argo CD does not send other sources to a plugin. Name the file by its path."));
    }
    let mut source = source.to_json();
    for pointer in [
        "/helm/valueFiles",
        "/helm/parameters",
        "/helm/fileParameters",
        "/kustomize/images",
        "/kustomize/commonLabels",
    ] {
        source.pointer_mut(pointer).into_iter().for_each(substitute);
    }
    node(&source)
}

fn node(value: &Value) -> Result<Node, Problem> {
    let file = TextFile::rendered(RepoPath::default(), value.to_string());
    let first = yaml::documents(&file)
        .into_iter()
        .next()
        .unwrap_or_else(|| Err(Problem::new("a source is empty")));
    first.map_err(|it| Problem { span: None, ..it })
}

fn substitute(value: &mut Value) {
    match value {
        Value::String(text) => *text = expanded(text),
        Value::Array(items) => items.iter_mut().for_each(substitute),
        Value::Object(map) => map.values_mut().for_each(substitute),
        _ => {}
    }
}

/// As Argo CD does it: `$$` is `$`, and a name that is not of its build environment is empty. The
/// sidecar's other variables stay private.
fn expanded(text: &str) -> String {
    let value = |name: &str| {
        variable(name)
            .filter(|_| ["ARGOCD_APP_", "KUBE_"].iter().any(|it| name.starts_with(it)))
            .unwrap_or_default()
    };
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        let following =
            after.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '_');
        let (replacement, following) = match (
            after.strip_prefix('{').and_then(|it| it.split_once('}')),
            after.strip_suffix(following),
        ) {
            (Some((name, following)), _) => (value(name), following),
            (None, Some(name)) if !name.is_empty() => (value(name), following),
            _ => ("$".to_owned(), after.strip_prefix('$').unwrap_or(after)),
        };
        done.extend([before, &replacement]);
        rest = following;
    }
    done + rest
}

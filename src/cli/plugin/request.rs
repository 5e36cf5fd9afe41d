//! What Argo CD asks the plugin to render, as it tells it through the environment.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::parameters::Parameters;
use crate::cli::environment::variable;
use crate::common::yaml::{self, Node};
use crate::common::{Problem, RepoPath};
use crate::discover::argocd::{
    KUBE_API_VERSIONS, KUBE_VERSION, VARIABLES, build_environment, plugin,
};
use crate::input::revision::Revision;
use crate::model::k8s::Object;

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
        let source = native(&source)?;
        let application = json!({
            "metadata": { "name": name },
            "spec": {
                "project": variable("ARGOCD_APP_PROJECT_NAME"),
                "destination": { "namespace": variable("ARGOCD_APP_NAMESPACE") },
            },
        });
        Ok(Self {
            root: root.to_owned(),
            revision,
            path,
            name: name.to_owned(),
            namespace: namespace.map(str::to_owned),
            parameters: Parameters::read(given.items_at("all"))?,
            application: application_with(&application, source.clone(), vec![])?,
            source,
        })
    }
}

/// `application` with `source`, which is one of `all` if there are several, and with what Argo CD
/// told the plugin. The sidecar's other variables stay private.
pub fn application_with(
    application: &Value,
    source: Node,
    all: Vec<Node>,
) -> Result<Object, Problem> {
    let names = VARIABLES.into_iter().chain([KUBE_VERSION, KUBE_API_VERSIONS]);
    let environment = node(&names.map(|name| (name, variable(name))).collect())?;
    let mut root = node(application)?.only(&["metadata", "spec"]);
    // Whoever syncs by hand chooses to prune only after the render.
    let automated = root.at("spec.syncPolicy.automated");
    if automated
        .is_none_or(|it| it.is_null() || it.filled_at("enabled").is_some_and(|it| it == "false"))
    {
        let pruning = node(&json!({ "prune": true, "allowEmpty": true }))?;
        root = root.with_at("spec.syncPolicy.automated", pruning);
    }
    let root = root.with(build_environment::KEY, Some(environment));
    let all = (all.len() > 1).then(|| source.with_items(all));
    let spec = root.get("spec").map(|it| it.with("sources", all).with("source", Some(source)));
    let name = root.text_at("metadata.name").unwrap_or_default();
    Ok(Object::new("argoproj.io/v1alpha1", "Application", name, root.with("spec", spec)))
}

pub fn with_namespace(application: &Object, namespace: &str) -> Object {
    let root = &application.root;
    let root = root.with_at("spec.destination.namespace", root.with_text(namespace));
    Object { root, ..application.clone() }
}

/// A source as one in this copy, with no plugin.
pub fn native(source: &Value) -> Result<Node, Problem> {
    let source = plugin::native_source(&node(source)?)?;
    node(&source.only(&["path", "ref", "helm", "kustomize", "directory"]).to_json())
}

fn node(value: &Value) -> Result<Node, Problem> {
    let first = yaml::in_text(&value.to_string()).into_iter().next();
    first
        .ok_or_else(|| Problem::new("a source is empty"))?
        .map_err(|it| Problem { span: None, ..it })
}

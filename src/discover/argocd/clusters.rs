//! The clusters that an Argo CD knows. Of a Secret, only the name, address and project are read.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::discover::context::DeployerContext;
use crate::discover::identity::ClusterName;
use crate::input::revision::Revision;
use crate::model::k8s::{Kind, Object};
use crate::render::gotemplate::{UNKNOWN, normalized};

pub const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
const LOCAL_SERVER: &str = "https://kubernetes.default.svc";
/// It repeats the whole Secret.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub type Texts = BTreeMap<String, String>;

#[derive(Clone, Default)]
pub struct Cluster {
    pub name: String,
    pub server: String,
    pub project: String,
    pub labels: Texts,
    pub annotations: Texts,
    /// Where its Secret is written.
    pub file: Option<RepoPath>,
}

pub fn is_secret(object: &Object) -> bool {
    object.is(Kind::SECRET) && object.label(SECRET_TYPE).and_then(Node::text) == Some("cluster")
}

/// The files that may hold a cluster's Secret, or a template of one.
pub fn secret_files(revision: &Revision) -> Vec<RepoPath> {
    let files = revision.files_with(&[SECRET_TYPE]);
    let may_hold = |file: &&RepoPath| {
        revision.holds(file, "cluster")
            && (revision.holds(file, "Secret") || revision.holds(file, "secretGenerator"))
    };
    files.iter().filter(may_hold).cloned().collect()
}

/// Whether `object` is the Secret of this destination.
pub fn registers(object: &Object, destination: &ClusterName) -> bool {
    is_secret(object) && {
        let Cluster { name, server, .. } = Cluster::of_secret(object);
        [&name, server.trim_end_matches('/')].map(ClusterName::of).contains(destination)
    }
}

/// The clusters in git and in the settings, one for each name.
pub fn in_view(set: &Object, context: &DeployerContext<'_>) -> Vec<Cluster> {
    let revision = context.revision;
    let nearby = context.nearby.iter().flatten().flat_map(|it| it.of_kind_name(&Kind::SECRET.name));
    let mut secrets: Vec<Object> =
        context.generated.iter().chain(nearby).filter(|it| is_secret(it)).cloned().collect();
    if secrets.is_empty() {
        // Nothing is rendered for a set that is applied by hand.
        let is_by_hand = context.root == set.span().path().as_str();
        let counts = |it: &&Object| is_by_hand || !revision.is_rendered(it.span().path());
        let written = revision.objects_with(&Kind::SECRET.name, SECRET_TYPE);
        secrets.extend(written.iter().filter(|it| is_secret(it)).filter(counts).cloned());
    }
    // A set is in Argo CD's own namespace, unless that has been told to watch others.
    if set.namespace.is_some() && secrets.iter().any(|it| it.namespace == set.namespace) {
        secrets.retain(|it| it.namespace.is_none() || it.namespace == set.namespace);
    }
    let declared = revision.outside.clusters.iter().map(|own| Cluster {
        name: own.name.clone(),
        server: own.server.clone().unwrap_or_else(|| match &*own.name {
            "in-cluster" => LOCAL_SERVER.to_owned(),
            name => format!("https://{}", normalized(name)),
        }),
        project: own.project.clone().unwrap_or_default(),
        labels: own.labels.clone(),
        annotations: own.annotations.clone(),
        file: None,
    });
    let all = declared.chain(secrets.iter().map(Cluster::of_secret));
    let by_name: BTreeMap<_, _> = all.map(|it| (it.name.clone(), it)).collect();
    by_name.into_values().collect()
}

impl Cluster {
    /// The one that Argo CD runs in, where that has no Secret.
    pub fn local() -> Self {
        Self { name: "in-cluster".to_owned(), server: LOCAL_SERVER.to_owned(), ..Self::default() }
    }

    pub fn is_local(&self) -> bool {
        self.server == LOCAL_SERVER
    }

    pub fn label(&self, key: &str) -> Option<String> {
        self.labels.get(key).cloned().or_else(|| (key == SECRET_TYPE).then(|| "cluster".into()))
    }

    /// `blank` is an empty map.
    pub fn parameters(&self, blank: &Node) -> Node {
        let text = |text: &str| Some(blank.with_text(text));
        let map = |texts: &Texts| (!texts.is_empty()).then(|| blank.with_json(&json!(texts)));
        let metadata =
            blank.with("labels", map(&self.labels)).with("annotations", map(&self.annotations));
        (blank.with("name", text(&self.name)))
            .with("nameNormalized", text(&normalized(&self.name)))
            .with("server", text(&self.server))
            .with("project", text(&self.project))
            .with("metadata", Some(metadata))
    }

    fn of_secret(secret: &Object) -> Self {
        let root = &secret.root;
        let readable = |text: String| match text.starts_with("ENC[") {
            true => format!("{UNKNOWN}{}", secret.name),
            false => text,
        };
        let field = |key: &str| {
            let decoded = || {
                let text = root.get("data")?.filled_at(key)?;
                let bytes = BASE64_STANDARD.decode(text.trim());
                let plain = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
                Some(plain.unwrap_or_else(|| format!("{UNKNOWN}{}", secret.name)))
            };
            let written = root.get("stringData").and_then(|data| data.filled_at(key));
            written.or_else(decoded).map(readable).unwrap_or_default()
        };
        let texts = |path: &str| {
            let entries = root.at(path).map_or(&[][..], Node::entries).iter();
            (entries.filter(|entry| &*entry.key != LAST_APPLIED))
                .filter_map(|it| Some((it.key.to_string(), readable(it.node.scalar()?.into()))))
                .collect()
        };
        Self {
            name: field("name"),
            server: without_login(&field("server")),
            project: field("project"),
            labels: texts("metadata.labels"),
            annotations: texts("metadata.annotations"),
            file: Some(secret.span().path().clone()),
        }
    }
}

fn without_login(url: &str) -> String {
    let url = url.split('?').next().unwrap_or_default();
    match url.split_once("://").zip(url.rsplit_once('@')) {
        Some(((scheme, _), (_, host))) => format!("{scheme}://{host}"),
        None => url.to_owned(),
    }
}

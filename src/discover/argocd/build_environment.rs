//! What Argo CD knows when it renders a source: its variables, and the cluster's capabilities.

use std::borrow::Cow;

use super::application::Application;
use crate::common::yaml::Node;
use crate::render::Capabilities;

/// Under this key, the plugin's own Application holds the environment that Argo CD gave it.
pub const KEY: &str = "buildEnvironment";
/// The only variables that a source can use.
pub const VARIABLES: [&str; 9] = [
    "ARGOCD_APP_NAME",
    "ARGOCD_APP_NAMESPACE",
    "ARGOCD_APP_PROJECT_NAME",
    "ARGOCD_APP_REVISION",
    "ARGOCD_APP_REVISION_SHORT",
    "ARGOCD_APP_REVISION_SHORT_8",
    "ARGOCD_APP_SOURCE_PATH",
    "ARGOCD_APP_SOURCE_REPO_URL",
    "ARGOCD_APP_SOURCE_TARGET_REVISION",
];
pub const KUBE_VERSION: &str = "KUBE_VERSION";
pub const KUBE_API_VERSIONS: &str = "KUBE_API_VERSIONS";

impl Application<'_> {
    /// `None` for an Application that is written in the repository.
    pub fn environment(&self) -> Option<&Node> {
        if self.context.nearby.is_none() { self.object.root.get(KEY) } else { None }
    }

    /// `NAMESPACE_NAME`, which is its name to Argo CD if it is outside Argo CD's own namespace.
    pub fn qualified_name(&self) -> Option<String> {
        Some(format!("{}_{}", self.object.namespace.as_ref()?, self.object.name))
    }

    /// In a repository, only `argocd-cm` shows which namespace is Argo CD's.
    pub fn instance_name(&self) -> String {
        let is_elsewhere = || {
            let maps = self.context.revision.objects_with("ConfigMap", "argocd-cm");
            let mut own = maps.iter().filter(|it| it.name == "argocd-cm").peekable();
            own.peek().is_some()
                && own.all(|it| it.namespace.is_some() && it.namespace != self.object.namespace)
        };
        let name = match self.environment() {
            Some(environment) => environment.filled_at("ARGOCD_APP_NAME"),
            None if self.object.namespace.is_some() && is_elsewhere() => self.qualified_name(),
            None => None,
        };
        name.unwrap_or_else(|| self.object.name.clone())
    }

    /// `text` with its variables replaced. Without the environment, those that name the commit
    /// stay as they are written, and so are the same on both sides.
    pub fn expand(&self, text: &str, source: &Node) -> String {
        expanded(text, |name| {
            let value = match (self.environment(), name) {
                _ if !VARIABLES.contains(&name) => None,
                (_, "ARGOCD_APP_NAME") => Some(self.instance_name()),
                (Some(environment), _) => environment.filled_at(name),
                (None, "ARGOCD_APP_NAMESPACE") => self.namespace.map(str::to_owned),
                (None, "ARGOCD_APP_PROJECT_NAME") => self.object.root.filled_at("spec.project"),
                (None, "ARGOCD_APP_SOURCE_PATH") => source.filled_at("path"),
                (None, "ARGOCD_APP_SOURCE_REPO_URL") => source.filled_at("repoURL"),
                (None, "ARGOCD_APP_SOURCE_TARGET_REVISION") => source.filled_at("targetRevision"),
                (None, _) => return None,
            };
            Some(value.unwrap_or_default())
        })
    }

    /// The capabilities that a `helm` or `kustomize` block sets, or else the cluster's.
    pub fn capabilities(&self, block: &Node) -> Capabilities {
        let of_cluster = |name| self.environment()?.filled_at(name);
        let version = block.filled_at("kubeVersion").or_else(|| of_cluster(KUBE_VERSION));
        let api_versions = match block.items_at("apiVersions") {
            [] => of_cluster(KUBE_API_VERSIONS)
                .map(|list| list.split(',').map(str::to_owned).collect())
                .unwrap_or_default(),
            own => own.iter().filter_map(Node::scalar).map(Cow::into_owned).collect(),
        };
        Capabilities { kube_version: version.as_deref().map(without_suffix), api_versions }
    }
}

/// `1.30.4` of `v1.30.4-eks-1`. What is no version stays, for Helm to refuse.
fn without_suffix(version: &str) -> String {
    let bare = version.trim().trim_start_matches('v');
    let numbers = bare.split(|it: char| !it.is_ascii_digit() && it != '.').next();
    let numbers = numbers.map(|it| it.trim_end_matches('.')).filter(|it| it.contains('.'));
    numbers.unwrap_or(version).to_owned()
}

/// By the rules of Go's `os.Expand`, and with `$$` for `$`. A variable with no `value` stays.
fn expanded(text: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let is_special = |it: char| it.is_ascii_digit() || "*#$@!?-".contains(it);
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        let (name, following) = match after.strip_prefix('{') {
            Some(inner) => inner.split_once('}').unwrap_or(("", inner)),
            None if after.starts_with(is_special) => after.split_at(1),
            None => after.split_at(after.find(|it| !is_in_name(it)).unwrap_or(after.len())),
        };
        let written = rest.get(before.len()..rest.len() - following.len()).unwrap_or_default();
        let replacement =
            if name == "$" || written == "$" { Some("$".into()) } else { value(name) };
        done.extend([before, replacement.as_deref().unwrap_or(written)]);
        rest = following;
    }
    done + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_read_as_go_reads_them() {
        let value = |name: &str| match name {
            "A" => Some("a".to_owned()),
            "LATER" => None,
            _ => Some(String::new()),
        };
        for (text, result) in [
            ("$A-${A}b-$Ab", "a-ab-"),
            ("$$A $$$A", "$A $a"),
            ("$2a$10$é $ $", "a0$é $ $"),
            ("${}x${A", "xA"),
            ("$LATER/${LATER}", "$LATER/${LATER}"),
        ] {
            assert_eq!(expanded(text, value), result, "{text}");
        }
    }
}

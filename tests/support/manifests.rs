//! Small deployers and charts to compose repositories from.

use super::{ORIGIN, Repo, statefulset};

/// `source` holds more of its source, in flow style.
pub fn application(name: &str, path: &str, source: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\n\
         metadata: {{name: {name}, namespace: argocd}}\nspec:\n  project: default\n  \
         destination: {{server: 'https://kubernetes.default.svc', namespace: shop}}\n  \
         syncPolicy: {{automated: {{prune: true}}}}\n  \
         source: {{repoURL: '{ORIGIN}', targetRevision: HEAD, path: '{path}', {source}}}\n"
    )
}

/// `generator` is one in flow style, and `path` may use its parameters.
pub fn application_set(name: &str, generator: &str, path: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\n\
         metadata: {{name: {name}, namespace: argocd}}\nspec:\n  generators: [{generator}]\n  \
         template:\n    metadata: {{name: {name}}}\n    spec:\n      \
         destination: {{name: in-cluster, namespace: shop}}\n      \
         source: {{repoURL: '{ORIGIN}', path: '{path}'}}\n"
    )
}

pub fn flux_kustomization(name: &str, path: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
         metadata: {{name: {name}, namespace: flux-system}}\nspec:\n  prune: true\n  \
         path: ./{path}\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n"
    )
}

/// Of the chart in a folder of this repository.
pub fn helm_release(name: &str, chart: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n\
         metadata: {{name: {name}, namespace: shop}}\nspec:\n  chart:\n    spec:\n      \
         chart: ./{chart}\n      reconcileStrategy: Revision\n      \
         sourceRef: {{kind: GitRepository, name: flux-system}}\n"
    )
}

/// Of a chart that is not in the repository.
pub fn remote_release(name: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n\
         metadata: {{name: {name}, namespace: shop}}\nspec:\n  chart:\n    spec:\n      \
         chart: postgresql\n      version: 1.0.0\n      \
         sourceRef: {{kind: HelmRepository, name: charts}}\n"
    )
}

pub fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: shop}}\n")
}

/// `statefulset()` with another size.
pub fn sized(size: &str) -> String {
    statefulset().replace("100Gi", size)
}

impl Repo {
    /// One commit that holds `files`, with the remote that the deployers here name.
    pub fn deployed(files: &[(&str, &str)]) -> Self {
        let repo = Self::with(files);
        repo.git(&["remote", "add", "origin", ORIGIN]);
        repo
    }

    pub fn link(&self, path: &str, target: &str) -> &Self {
        let link = self.path().join(path);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, link).unwrap();
        self
    }
}

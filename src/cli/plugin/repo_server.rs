//! What the plugin's commands know of the repo server, and of the source that they render.

use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::discover::argocd::Application;
use crate::render::{Checkout, Toolchain};

/// What Argo CD's repo server is set up with.
pub struct RepoServer<'a> {
    pub toolchain: &'a Toolchain,
    /// `kustomize.buildOptions`.
    pub kustomize_options: &'a str,
    /// `helm.valuesFileSchemes`.
    pub values_file_schemes: &'a str,
}

/// One source that is being rendered.
pub struct PluginRender<'a> {
    pub server: &'a RepoServer<'a>,
    pub application: &'a Application<'a>,
    pub source: &'a Node,
    pub folder: &'a RepoPath,
    pub checkout: Checkout,
}

//! Reads Argo CD's objects into plans.

mod application;
pub mod application_plan;
mod application_set;
pub mod build_environment;
pub mod clusters;
pub mod fields;
mod generators;
mod git_generator;
mod helm_source;
mod kustomize_source;
mod open_sources;
pub mod plugin;
pub mod sets;
mod settings;
mod templating;
mod unseen;
mod value_files;

pub use self::application::{Application, check_one_type};
pub use self::build_environment::{KUBE_API_VERSIONS, KUBE_VERSION, VARIABLES};
pub use self::plugin::renderer_of;
pub use self::unseen::Generation;
pub use self::value_files::ValueFile;
use super::context::DeployerContext;
use super::plan::Plan;
use crate::common::RepoPath;
use crate::input::revision::Revision;
use crate::model::k8s::Object;
use crate::sync::argocd::{API, APPLICATION, APPLICATION_SET};

pub fn plans(object: &Object, context: &DeployerContext<'_>) -> Vec<Plan> {
    match object {
        _ if object.is(APPLICATION) => Vec::from_iter(application_plan::plan(object, context)),
        _ if object.is(APPLICATION_SET) => application_set::plans(object, context),
        _ => vec![],
    }
}

/// The address and the path of each source of an Application.
pub fn written_sources(object: &Object) -> impl Iterator<Item = (&str, &str)> {
    let root = object.is(APPLICATION).then_some(&object.root).into_iter();
    let sources =
        root.flat_map(|it| it.items_at("spec.sources").iter().chain(it.at("spec.source")));
    sources.filter_map(|it| it.text_at("repoURL").zip(it.text_at("path")))
}

pub fn may_read_other_files(revision: &Revision, file: &RepoPath) -> bool {
    // Some CRDs give it as an example.
    let names_api =
        |line: &str| line.contains(API) && !line.trim_start().starts_with("description:");
    revision.holds(file, API)
        && revision.holds(file, &APPLICATION.name)
        && revision
            .passes(file, |text| String::from_utf8_lossy(text).split(['\n', '\r']).any(names_api))
}

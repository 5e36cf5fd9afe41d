//! Argo CD: what its objects deploy, and how it syncs.

pub mod application;
mod application_set;
pub mod build_environment;
pub mod clusters;
pub(super) mod fields;
pub mod generate;
pub mod generation;
mod generators;
mod git_generator;
mod helm_commands;
mod helm_source;
mod ignore_differences;
mod jq;
mod kustomize_commands;
mod kustomize_source;
mod open_sources;
mod overrides;
mod pause;
pub mod plugin;
pub mod sync;
mod templating;
pub mod tracking;
mod unseen;
mod value_files;

pub use self::fields::{APPLICATION, APPLICATION_SET};
pub use self::sync::{ARGO_MARKS, ApplicationSync};
use super::context::DeployerContext;
use super::plan::Plan;
use crate::common::RepoPath;
use crate::k8s::{Kind, Object};
use crate::revision::Revision;

pub const API: &str = "argoproj.io/v1alpha1";

pub const KINDS: [Kind; 2] = [APPLICATION, APPLICATION_SET];

pub fn plans(object: &Object, context: &DeployerContext<'_>) -> Vec<Plan> {
    match object {
        _ if object.is(APPLICATION) => Vec::from_iter(application::plan(object, context)),
        _ if object.is(APPLICATION_SET) => application_set::plans(object, context),
        _ => vec![],
    }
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

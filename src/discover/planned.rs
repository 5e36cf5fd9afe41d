//! A plan in its revision: what it reads, and what it rendered.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::common::RepoPath;
use crate::deployers::Plan;
use crate::render::{
    self, Failure, InputFiles, RenderContext, RenderOutput, RenderRequest, RenderSource, Values,
};
use crate::revision::{KeywordFilter, Revision};

pub struct PlannedDeployment {
    pub plan: Plan,
    pub inputs: InputFiles,
    pub state: RenderState,
}

#[derive(Clone)]
pub enum RenderState {
    /// Nothing has needed its objects.
    Skipped,
    Rendered(Arc<RenderOutput>),
    Failed(Failure),
}

impl PlannedDeployment {
    pub fn new(revision: &Revision, plan: Plan) -> Self {
        Self { inputs: plan.inputs(revision), plan, state: RenderState::Skipped }
    }

    /// `workload_files` are plain manifests whose workloads count even with no storage.
    pub fn render(
        &self,
        context: RenderContext<'_>,
        revision: &Revision,
        workload_files: &BTreeSet<RepoPath>,
    ) -> RenderState {
        let request = RenderRequest {
            path: &self.plan.path,
            sources: &self.plan.sources,
            namespace: self.plan.namespace.as_ref(),
            has_deployer: self.plan.owner.is_some(),
            workload_files,
        };
        match render::render(context, revision, &request, &self.inputs) {
            Ok(output) => RenderState::Rendered(Arc::new(output)),
            Err(failure) => RenderState::Failed(failure),
        }
    }

    pub fn output(&self) -> Option<&RenderOutput> {
        if let RenderState::Rendered(output) = &self.state { Some(output) } else { None }
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let RenderState::Failed(failure) = &self.state { Some(failure) } else { None }
    }

    pub fn reads_any(&self, files: &BTreeSet<RepoPath>) -> bool {
        !self.inputs.files.is_disjoint(files)
    }

    /// Whether its files, of those that `counts`, could put storage or a deployer into its output.
    pub fn may_hold_storage(
        &self,
        revision: &Revision,
        keywords: &KeywordFilter,
        counts: impl Fn(&RepoPath) -> bool,
    ) -> bool {
        let blobs = self.inputs.files.iter().filter_map(|file| revision.snapshot.get(file));
        let is_loaded = revision.snapshot.load(blobs).is_ok();
        let matters = |file: &RepoPath| match revision.bytes(file) {
            None => false,
            Some(Err(_)) => true,
            Some(Ok(bytes)) => {
                keywords.reacts_to_any_change(bytes)
                    || (counts(file) && keywords.mentions_storage(bytes))
            }
        };
        self.inputs.is_open
            || !is_loaded
            || self.plan.renderers().any(may_add_storage)
            || self.inputs.files.iter().any(matters)
    }
}

/// The deployer's own patches and values can add storage that no file of the source shows.
fn may_add_storage(source: &RenderSource) -> bool {
    match source {
        RenderSource::Kustomize(own) => {
            own.edits.iter().any(|(_, node)| node.mentions("olumeClaim"))
        }
        RenderSource::Helm(own) => own.values.iter().any(|it| !matches!(it, Values::File(_))),
        _ => false,
    }
}

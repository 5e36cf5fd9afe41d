//! Which deployments a lookup may leave unrendered. That a word is in none of a deployment's files
//! rules it out only if nothing can compute that word: no chart, variable, replacement or command.

use std::collections::BTreeSet;

use super::index::SearchKey;
use crate::common::yaml::Node;
use crate::common::{RepoPath, shortcuts};
use crate::discover::{Plan, PlanOrigin, PlannedDeployment};
use crate::input::revision::Revision;
use crate::render::RenderSource;
use crate::render::helm::ChartSource;

/// One lookup in one revision.
pub struct Lookup<'a> {
    revision: &'a Revision,
    key: &'a SearchKey,
    /// The files that hold its word.
    pub files: BTreeSet<RepoPath>,
}

impl<'a> Lookup<'a> {
    pub fn new(revision: &'a Revision, key: &'a SearchKey) -> Self {
        let word = key.word.as_ref().or(key.namespace.as_ref());
        Self { revision, key, files: word.map(|it| revision.files_naming(it)).unwrap_or_default() }
    }

    /// Whether the word is written in the deployment's files, or in what its deployer adds.
    pub fn is_spelled_by(&self, planned: &PlannedDeployment) -> bool {
        let word = self.key.word.as_ref().or(self.key.namespace.as_ref());
        word.is_none_or(|it| planned.reads_any(&self.files) || plan_mentions(&planned.plan, it))
    }

    pub fn may_be_computed_by(&self, planned: &PlannedDeployment) -> bool {
        // Where nothing says that two deployments share a cluster, each is taken for its own. Only
        // the loss of a whole Namespace is worth rendering those too.
        let is_placed = planned.plan.owner.is_some() || planned.plan.origin == PlanOrigin::Declared;
        let is_wanted = is_placed || (self.key.kind.is_none() && self.key.word.is_none());
        is_wanted
            && (!shortcuts::are_on() || (self.computes(planned) && !self.is_confined(planned)))
    }

    fn computes(&self, planned: &PlannedDeployment) -> bool {
        let holds = |word| planned.inputs.files.iter().any(|file| self.revision.holds(file, word));
        planned.plan.renderers().any(|renderer| match renderer {
            RenderSource::Helm(_) | RenderSource::Command(_) => true,
            RenderSource::Kustomize(own) => {
                !planned.inputs.charts.is_empty()
                    || ["replacements", "vars:", "helmCharts"].into_iter().any(holds)
                    || (own.variables.is_some() && holds("${"))
            }
            _ => false,
        })
    }

    /// Whether all of its objects are known to go to another namespace.
    fn is_confined(&self, planned: &PlannedDeployment) -> bool {
        let (Some(wanted), plan) = (&self.key.namespace, &planned.plan) else { return false };
        let is_other = |node: &Node| !node.is_placeholder() && node.text() != Some(wanted);
        let mut files = planned.inputs.files.iter();
        // A HelmRelease among those objects can still install its chart anywhere.
        if files.any(|file| self.revision.holds(file, "targetNamespace")) {
            return false;
        }
        plan.renderers().all(|renderer| match renderer {
            RenderSource::Kustomize(own) => {
                own.edits.iter().any(|(field, node)| *field == "namespace" && is_other(node))
            }
            // A remote chart is not downloaded just to see whether it leaves its release's namespace.
            RenderSource::Helm(own) => {
                matches!(own.chart, ChartSource::Remote(_))
                    && plan.namespace.as_ref().is_some_and(is_other)
                    && !plan_mentions(plan, wanted)
            }
            RenderSource::ValuesOnly => true,
            _ => false,
        })
    }
}

/// A set's template holds only the parameter, so what is filled in has to be looked at too.
fn plan_mentions(plan: &Plan, word: &str) -> bool {
    let is_in_source = |renderer: &RenderSource| match renderer {
        RenderSource::Kustomize(own) => own.edits.iter().any(|(_, node)| node.mentions(word)),
        RenderSource::Objects(all) => all.iter().any(|node| node.mentions(word)),
        _ => false,
    };
    plan.owner.as_ref().is_some_and(|it| it.root.mentions(word))
        || plan.namespace.as_ref().is_some_and(|it| it.mentions(word))
        || plan.renderers().any(is_in_source)
}

//! The plans that each parent's objects gave, so that a later round need not make them again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::context::DeployerContext;
use super::identity::DeploymentId;
use super::plan::Plan;
use super::promotion::Promoted;
use crate::common::shortcuts;
use crate::model::k8s::{Object, Objects};
use crate::render::kustomize::Variables;

/// For one revision, and only until another pin or repository is opened.
#[derive(Default)]
pub struct Expansions(Mutex<HashMap<DeploymentId, Arc<Expansion>>>);

/// The plans, with the context that they were made in.
struct Expansion {
    nearby: Vec<Objects>,
    generated: Vec<Object>,
    variables: Option<Variables>,
    plans: Vec<Plan>,
}

impl Expansions {
    /// What `expand` gives. It may depend only on `context`, on the kind of `parent`, and on
    /// whether that rendered, which shows in the context's objects.
    pub(super) fn get(
        &self,
        parent: &DeploymentId,
        context: &DeployerContext<'_>,
        expand: impl FnOnce() -> Vec<Plan>,
    ) -> Vec<Plan> {
        if !shortcuts::are_on() || !matches!(context.promoted, Promoted::Nothing) {
            return expand();
        }
        let all = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all().get(parent).cloned();
        if let Some(known) = known.filter(|it| it.is_of(context)) {
            return known.plans.clone();
        }
        let plans = expand();
        if !plans.is_empty() {
            let expansion = Expansion {
                nearby: context.nearby.iter().flatten().copied().cloned().collect(),
                generated: [context.in_cluster, context.generated].concat(),
                variables: context.variables.cloned(),
                plans: plans.clone(),
            };
            all().insert(parent.clone(), Arc::new(expansion));
        }
        plans
    }
}

impl Expansion {
    fn is_of(&self, context: &DeployerContext<'_>) -> bool {
        // Every field is named, so that a new one is not overlooked. `root` is part of the key.
        let DeployerContext {
            nearby,
            in_cluster,
            generated,
            variables,
            revision: _,
            root: _,
            promoted: _,
        } = context;
        // The same render, not just an equal one: a plan points into its text. This holds on to
        // its own objects, so no others can have their address.
        let generated = || in_cluster.iter().chain(*generated);
        let address = |objects: &Objects| objects.as_ptr_range();
        let file = |object: &Object| Arc::as_ptr(&object.span().file);
        self.nearby.iter().map(address).eq(nearby.iter().flatten().copied().map(address))
            && self.generated.iter().map(file).eq(generated().map(file))
            && self.generated.iter().map(|it| &it.root).eq(generated().map(|it| &it.root))
            && self.variables.as_ref() == *variables
    }
}

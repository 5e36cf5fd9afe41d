//! Renders both versions of a chart with the same values, within a budget.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use serde_json::Value;

use crate::common::yaml::Node;
use crate::common::{Problem, RepoPath, Side, Sides, Unchecked};
use crate::discover::{
    ClusterName, Plan, PlanOrigin, PlannedDeployment, RenderState, RevisionDiff,
};
use crate::render::helm::{ChartSource, DEFAULT_RELEASE, HelmSource, ValueSet, Values};
use crate::render::{RenderOutput, RenderSource};

pub const MOST_RENDERS: usize = 128;

#[derive(Clone)]
pub enum Trial {
    Rendered(Sides<Arc<RenderOutput>>),
    /// Nobody runs values that the old version refuses.
    RefusedByBase(Problem),
    /// With what the old version gives.
    RefusedByHead(Problem, Arc<RenderOutput>),
    OverBudget,
}

pub struct Trials<'a> {
    change: &'a RevisionDiff<'a>,
    chart: &'a RepoPath,
    defaults: &'a Value,
    done: Mutex<BTreeMap<String, Trial>>,
    renders: AtomicUsize,
    start: Instant,
}

/// `file` holds the values as Helm gets them.
pub fn release(chart: &RepoPath, values: &ValueSet, file: &str) -> Plan {
    let folder = if chart.is_root() { "the chart" } else { chart.as_str() };
    let name = format!("{folder} with {}", values.assignments().join(","));
    let source = HelmSource {
        values: vec![Values::written(&Node::synthetic(chart).with_text(file))],
        takes_stand_ins: true,
        ..HelmSource::new(ChartSource::Local(chart.clone()), DEFAULT_RELEASE)
    };
    // Each is another user's, so no object moves from one to another.
    let cluster = Some(ClusterName::Name(name.clone()));
    let plan = Plan::standalone(name, RenderSource::Helm(source));
    Plan { cluster, origin: PlanOrigin::Searched, ..plan }
}

impl<'a> Trials<'a> {
    pub fn new(change: &'a RevisionDiff<'a>, chart: &'a RepoPath, defaults: &'a Value) -> Self {
        let (done, renders) = Default::default();
        Self { change, chart, defaults, done, renders, start: Instant::now() }
    }

    pub fn file(&self, values: &ValueSet) -> String {
        values.to_json(self.defaults).to_string()
    }

    /// Takes a pair of renders that was made earlier.
    pub fn remember(&self, values: &ValueSet, trial: Trial) {
        self.done.lock().unwrap_or_else(PoisonError::into_inner).insert(self.file(values), trial);
    }

    pub fn of(&self, values: &ValueSet) -> Trial {
        let file = self.file(values);
        if let Some(known) = self.done.lock().unwrap_or_else(PoisonError::into_inner).get(&file) {
            return known.clone();
        }
        if self.renders.fetch_add(2, Ordering::Relaxed) >= MOST_RENDERS
            || self.start.elapsed() > self.change.context.toolchain.time_limit
        {
            return Trial::OverBudget;
        }
        let plan = release(self.chart, values, &file);
        let render = |side| {
            let planned = PlannedDeployment::new(self.change.revision(side), plan.clone());
            self.change.render(side, &planned)
        };
        let (old, new) = rayon::join(|| render(Side::Base), || render(Side::Head));
        let trial = Trial::of([&old, &new]).unwrap_or(Trial::OverBudget);
        self.remember(values, trial.clone());
        trial
    }
}

impl Trial {
    /// `None` if a side was not rendered.
    pub fn of(states: Sides<&RenderState>) -> Option<Self> {
        match states {
            [RenderState::Failed(it), _] => Some(Self::RefusedByBase(it.problem.clone())),
            [RenderState::Rendered(old), RenderState::Failed(it)] => {
                Some(Self::RefusedByHead(it.problem.clone(), Arc::clone(old)))
            }
            [RenderState::Rendered(old), RenderState::Rendered(new)] => {
                Some(Self::Rendered([old, new].map(Arc::clone)))
            }
            _ => None,
        }
    }

    pub fn of_base(&self) -> Option<&RenderOutput> {
        match self {
            Self::Rendered([old, _]) | Self::RefusedByHead(_, old) => Some(old),
            Self::RefusedByBase(_) | Self::OverBudget => None,
        }
    }

    pub fn outputs(&self) -> Option<Sides<&RenderOutput>> {
        let Self::Rendered([old, new]) = self else { return None };
        Some([old, new])
    }
}

/// What the search did not get to see.
pub struct Unsearched {
    pub why: Unchecked,
    /// A storage template that changed, and that no values rendered.
    pub template: Option<RepoPath>,
}

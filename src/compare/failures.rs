//! A reached deployment that does not render: whose fault that is, and whether it matters.

use super::change::Change;
use super::deployment_pairs::{DeploymentPair, DeploymentPairs};
use crate::common::{Problem, RepoPath, Unchecked, UncheckedLog};
use crate::discover::PlannedDeployment;
use crate::render::{FailureKind, RenderSource};

pub fn note(
    change: &Change<'_>,
    pairs: &DeploymentPairs,
    pair: DeploymentPair<'_>,
    unchecked: &UncheckedLog,
) {
    let failed = pair.present().filter_map(|(_, it)| Some((&it.plan, it.failure()?))).next_back();
    let Some((plan, failure)) = failed else { return };
    let [base_failed, head_failed] =
        pair.sides.map(|it| it.and_then(PlannedDeployment::failure).is_some());
    let holds_storage = pair.present().any(|(side, it)| change.may_hold_storage(side, it));
    let message = format!("{} does not render: {}", pair.name, failure.problem.message);
    let problem = Problem { message, ..failure.problem.clone() };
    let has_no_values =
        |source: &RenderSource| source.helm().is_some_and(|helm| helm.values.is_empty());
    let is_default_values = plan.owner.is_none() && plan.renderers().all(has_no_values);
    let is_old_news = base_failed || (is_default_values && matches!(pair.sides, [None, _]));
    let path = &plan.path;
    unchecked.add(match failure.kind {
        FailureKind::Environment if holds_storage => Unchecked::fatal(path, problem),
        FailureKind::Broken if head_failed && !is_old_news => Unchecked::fatal(path, problem),
        _ if !holds_storage || (is_default_values && has_working_values(pairs, path)) => return,
        FailureKind::Broken if base_failed => {
            Unchecked::broken_in_base(path, &Problem { span: None, ..problem })
        }
        _ => Unchecked::unknowable(path, problem),
    });
}

fn has_working_values(pairs: &DeploymentPairs, chart: &RepoPath) -> bool {
    let works =
        |planned: &PlannedDeployment| planned.plan.path == *chart && planned.output().is_some();
    pairs.iter().any(|pair| pair.present().all(|(_, planned)| works(planned)))
}

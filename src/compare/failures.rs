//! A reached deployment that does not render: whose fault that is, and whether it matters.

use super::deployment_pairs::{DeploymentPair, DeploymentPairs};
use crate::common::{Problem, RepoPath, Unchecked, UncheckedKind};
use crate::discover::{Change, PlannedDeployment};
use crate::render::{FailureKind, RenderSource, SourceFiles};

const NEEDS_VALUES: &str = "If the chart needs values, add a file `ci/NAME-values.yaml` to it, or \
                            declare a `[[deployment]]` with them in vctlint.toml.";

/// `None` for a chart's defaults, which fail where the values that it is deployed with do not.
pub fn why(
    change: &Change<'_>,
    pairs: &DeploymentPairs,
    pair: DeploymentPair<'_>,
) -> Option<Unchecked> {
    let (plan, failure) =
        pair.present().filter_map(|(_, it)| Some((&it.plan, it.failure()?))).next_back()?;
    let [base_failed, head_failed] =
        pair.sides.map(|it| it.and_then(PlannedDeployment::failure).is_some());
    let is_missing = plan.sources.iter().any(|it| matches!(it.files, SourceFiles::Missing(_)));
    let lead = if is_missing { "" } else { "it does not render: " };
    let message = format!("{lead}{}", failure.problem.message);
    let problem = Problem { message, ..failure.problem.clone() };
    let has_no_values =
        |source: &RenderSource| source.helm().is_some_and(|helm| helm.values.is_empty());
    let is_default_values = plan.owner.is_none() && plan.renderers().all(has_no_values);
    let is_old_news = base_failed || (is_default_values && matches!(pair.sides, [None, _]));
    let is_command = plan.renderers().any(|it| matches!(it, RenderSource::Command(_)));
    let path = &plan.path;
    let item = match failure.kind {
        FailureKind::Environment if holds_storage(change, pair) => Unchecked::fatal(path, problem),
        FailureKind::Broken if head_failed && !is_old_news => Unchecked::fatal(path, problem),
        _ if is_default_values && has_working_values(pairs, path) => return None,
        FailureKind::Broken if head_failed && is_default_values && plan.is_bare_chart() => {
            Unchecked::unknowable(path, Problem { span: None, ..problem }.help(NEEDS_VALUES))
        }
        // A command that never worked is set up wrongly, and no older base mends that.
        FailureKind::Broken if head_failed && is_command => Unchecked::unknowable(path, problem),
        FailureKind::Broken if base_failed => {
            Unchecked::broken_in_base(path, &Problem { span: None, ..failure.problem.clone() })
        }
        _ => Unchecked::unknowable(path, problem),
    };
    Some(Unchecked { deployments: vec![pair.name.to_owned()], ..item })
}

pub fn is_worth_listing(change: &Change<'_>, pair: DeploymentPair<'_>, why: &Unchecked) -> bool {
    why.kind == UncheckedKind::Fatal || holds_storage(change, pair)
}

fn holds_storage(change: &Change<'_>, pair: DeploymentPair<'_>) -> bool {
    pair.present().any(|(side, planned)| change.may_hold_storage(side, planned))
}

fn has_working_values(pairs: &DeploymentPairs, chart: &RepoPath) -> bool {
    let works =
        |planned: &PlannedDeployment| planned.plan.path == *chart && planned.output().is_some();
    pairs.iter().any(|pair| pair.present().all(|(_, planned)| works(planned)))
}

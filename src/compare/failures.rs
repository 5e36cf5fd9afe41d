//! Deployments that do not render and files that do not parse: whose fault that is, and whether
//! it matters.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::deployment_pairs::DeploymentPairs;
use crate::common::{Problem, RepoPath, Unchecked, UncheckedLog, shortcuts};
use crate::discover::{DeploymentId, DeploymentPair, PlannedDeployment, RevisionDiff};
use crate::input::git::Blob;
use crate::input::revision::{Manifest, has_manifest_name, prefilter};
use crate::render::{FailureKind, RenderSource, SourceFiles};

const NEEDS_VALUES: &str = "If the chart needs values, add a file `ci/NAME-values.yaml` to it, or \
                            declare a `[[deployment]]` with them in vctlint.toml.";

/// Why a pair did not render. `None` if only a chart's defaults fail, and other values render it.
pub fn why(
    diff: &RevisionDiff<'_>,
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
    // A bootstrap chart gets its values from outside git, so its defaults make no real deployers.
    let outermost = DeploymentId::standalone(plan.id.root.clone());
    let has_defaults =
        |it: &PlannedDeployment| it.plan.is_bare_chart() && it.plan.renderers().all(has_no_values);
    let is_from_defaults =
        base_failed && plan.owner.is_some() && pairs.plans.both(&outermost).any(has_defaults);
    let is_old_news = base_failed || (is_default_values && matches!(pair.sides, [None, _]));
    let is_command = plan.renderers().any(|it| matches!(it, RenderSource::Command(_)));
    let path = &plan.path;
    let item = match failure.kind {
        FailureKind::Environment if holds_storage(diff, pair) => Unchecked::fatal(path, problem),
        FailureKind::Broken if head_failed && !is_old_news => Unchecked::fatal(path, problem),
        _ if (is_default_values || is_from_defaults) && has_working_values(pairs, path) => {
            return None;
        }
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

pub fn holds_storage(diff: &RevisionDiff<'_>, pair: DeploymentPair<'_>) -> bool {
    pair.present().any(|(side, planned)| diff.may_hold_storage(side, planned))
}

fn has_working_values(pairs: &DeploymentPairs, chart: &RepoPath) -> bool {
    let works =
        |planned: &PlannedDeployment| planned.plan.path == *chart && planned.output().is_some();
    pairs.iter().any(|pair| pair.present().all(|(_, planned)| works(planned)))
}

/// Parses the changed ones among `deployed`, to catch what the change broke.
pub fn note_broken(
    diff: &RevisionDiff<'_>,
    deployed: BTreeSet<&RepoPath>,
    unchecked: &UncheckedLog,
) {
    let keywords = diff.context.keywords;
    let changed =
        deployed.into_par_iter().filter(|it| diff.files.contains(*it) && has_manifest_name(it));
    changed.for_each(|path| {
        let [old, new] = diff.revisions.each_ref().map(|revision| revision.tree.get(path));
        let [old_bytes, new_bytes] = [old, new].map(|blob| blob.map(|it| it.bytes().ok()));
        let holds_storage = old.into_iter().chain(new).any(|it| keywords.shows_storage(it));
        if let (Some(Some(old)), Some(Some(new))) = (old_bytes, new_bytes)
            && !holds_storage
            && shortcuts::are_on()
            && prefilter::is_only_reworded(old, new)
        {
            return;
        }
        // Not through the cache: most of these are never looked at again.
        let parse = |blob: &Arc<Blob>| Manifest::read(blob, &keywords.kinds);
        let new = new.map(parse);
        let is_broken = new.as_ref().is_some_and(|it| !it.problems.is_empty());
        let old = if holds_storage || is_broken { old.map(parse) } else { None };
        for item in review(old.as_ref(), new.as_ref(), holds_storage) {
            unchecked.add(item);
        }
    });
}

/// Decides whose fault a file's problems are, and whether they concern anyone.
fn review(base: Option<&Manifest>, head: Option<&Manifest>, holds_storage: bool) -> Vec<Unchecked> {
    if let Some(unreadable) = head.filter(|head| !head.is_readable) {
        let is_new = base.is_none_or(|base| base.is_readable);
        let report = if is_new { Unchecked::fatal } else { Unchecked::unknowable };
        let problems = unreadable.problems.iter();
        return problems.map(|it| report(&unreadable.file.path, it.clone())).collect();
    }
    let sound_base = base.filter(|base| base.problems.is_empty() && !base.objects.is_empty());
    if let Some(broken) = base.filter(|base| !base.problems.is_empty()) {
        let was_manifest = broken.looks_like_one() && broken.template_marks() == 0;
        let concerns = holds_storage && (was_manifest || !broken.is_readable);
        let first = if concerns { broken.problems.first() } else { None };
        return Vec::from_iter(first.map(|it| Unchecked::broken_in_base(&broken.file.path, it)));
    }
    let Some(head) = head.filter(|head| !head.problems.is_empty()) else { return vec![] };

    if head.template_marks() > sound_base.map_or(0, Manifest::template_marks) {
        let problem = Problem::new("the manifest became a template, so its objects are unknown")
            .help("Render it and compare the results with `vctlint diff OLD NEW`.");
        let lost_sight = sound_base.is_some() && holds_storage;
        return Vec::from_iter(lost_sight.then(|| Unchecked::unknowable(&head.file.path, problem)));
    }
    let is_manifest = sound_base.is_some() || head.looks_like_one();
    let problems = if is_manifest { &head.problems[..] } else { &[] };
    problems.iter().map(|problem| Unchecked::fatal(&head.file.path, problem.clone())).collect()
}

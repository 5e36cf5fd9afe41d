//! From rendered plans to the deployments that the change reaches, each with its changed files.

use std::collections::{BTreeMap, BTreeSet};

use super::bumps::Bumps;
use super::coverage::Coverage;
use super::deployment_pairs::DeploymentPairs;
use super::index::{Deployment, Deployments};
use super::moves::Moves;
use super::{failures, gaps, lifecycle, masking, pins};
use crate::common::{RepoPath, Side, Sides, Unchecked, UncheckedKind, UncheckedLog, shortcuts};
use crate::discover::{
    ChangedFile, DeploymentPair, PlannedDeployment, Plans, Relation, RenderState, RevisionDiff,
    Scenario, UnmodelledField,
};
use crate::input::revision::Unread;
use crate::model::k8s::Object;
use crate::model::outcome::Assumption;
use crate::render::{FailureKind, Gap, GapKind, RenderOutput, StandIn};

/// The deployments that a change reaches, as they were rendered on each side.
#[derive(Default)]
pub struct AffectedDeployments {
    pub deployments: Sides<Deployments>,
    /// On each side, whether one of them did not render.
    pub has_failed: Sides<bool>,
    /// Whether a program that one with storage needs is missing, or failed by no fault of its own.
    pub lacks_program: bool,
    pub coverage: Coverage,
    pub bumps: Bumps,
    /// How many with no storage were left out of the sample that shows whether they still build.
    pub unbuilt: usize,
    /// What the search for a published chart's values did not get to see.
    pub unsearched: Vec<Unchecked>,
}

/// What could not be rendered or read goes into `unchecked`.
pub fn reached(
    diff: &RevisionDiff<'_>,
    pairs: &DeploymentPairs,
    unchecked: &UncheckedLog,
) -> AffectedDeployments {
    let mut deployments: Sides<Vec<Deployment>> = Default::default();
    let mut reached = AffectedDeployments::default();
    let (mut unparsed, mut unparsed_of_named) = (BTreeSet::new(), BTreeSet::new());
    // What is asked about may have its faults outside the paths, which `unchecked` would drop.
    let of_named = UncheckedLog::default();
    reached.coverage.add_plans(diff, &pairs.plans);
    let moves = Moves::new(diff, pairs);
    for pair in pairs.iter() {
        if pins::is_never_promoted(&pairs.plans, pair) {
            continue;
        }
        gaps::note_unknown_past(diff, pair, unchecked);
        let is_reached = |id| pairs.plans.0.get(id).is_none_or(|sides| diff.reaches(sides));
        if !pair.any(|planned| is_reached(&planned.plan.id)) {
            // Its gaps and failures are not this change's.
            let is_live =
                |it: &PlannedDeployment| it.output().is_some() && !it.plan.id.awaits_promotion();
            if !shortcuts::are_on() && pair.present().all(|(_, it)| is_live(it)) {
                append(&mut deployments, both_sides(diff, pairs, pair));
            }
            continue;
        }
        let is_named = diff.is_named(&pairs.plans, pair.sides);
        let (unchecked, unparsed) =
            if is_named { (&of_named, &mut unparsed_of_named) } else { (unchecked, &mut unparsed) };
        if is_named || pair.any(|it| diff.scope.overlaps(&it.plan.path)) {
            reached.bumps.add(pair, || pairs.changed_inputs(diff, pair));
        }
        let mut add_unrendered = |why| {
            let changes = pairs.changed_inputs(diff, pair);
            reached.coverage.add_gap(diff, pair, &changes, None, why);
        };
        if is_hidden_by_failure(&pairs.plans, pair) || has_broken_owner(diff, &pairs.plans, pair) {
            let reason = "the deployment that holds its deployer does not render".to_owned();
            let path =
                pair.present().map(|(_, it)| it.plan.path.clone()).next().unwrap_or_default();
            add_unrendered(gaps::unknowable(pair, &path, reason, "Make that deployment render."));
            continue;
        }
        unparsed.extend(unparsed_files(pair));
        if pair.any(|planned| planned.failure().is_some()) {
            for (side, planned) in pair.present() {
                *side.of_mut(&mut reached.has_failed) |= planned.failure().is_some();
            }
            let Some(mut why) = failures::why(diff, pairs, pair) else { continue };
            if pair.any(|it| it.plan.id.awaits_promotion() || !pairs.is_deployed(&it.plan.id)) {
                why.kind = why.kind.max(UncheckedKind::Unknowable);
            }
            let mut kinds = pair.present().filter_map(|(_, it)| Some(it.failure()?.kind));
            reached.lacks_program |=
                why.kind == UncheckedKind::Fatal && kinds.any(|it| it == FailureKind::Environment);
            if why.kind == UncheckedKind::Fatal || failures::holds_storage(diff, pair) {
                let changes = pairs.changed_inputs(diff, pair);
                let is_named_edit =
                    changes.iter().any(|it| it.relation.is_direct() && diff.scope.holds(&it.path));
                let log = if is_named_edit { &of_named } else { unchecked };
                log.add(why.clone());
            }
            add_unrendered(why);
        } else if pair.any(|it| matches!(it.state, RenderState::NotSampled)) {
            reached.unbuilt += 1;
        } else {
            let mut sides = both_sides(diff, pairs, pair);
            if let ([Some(base), _], [Some(old), _]) = (&mut sides, pair.sides) {
                base.moved = moves.of(old, base);
            }
            gaps::note_left_out(diff, pair, &sides, &mut reached.coverage, unchecked);
            gaps::note_stand_ins(diff, pair, unchecked);
            gaps::note_unseen_input(diff, &pairs.plans, pair, unchecked);
            append(&mut deployments, sides);
        }
    }

    failures::note_broken(diff, unparsed, unchecked);
    failures::note_broken(diff, unparsed_of_named, &of_named);
    unchecked.append(of_named);
    share_changes(&mut deployments);
    AffectedDeployments { deployments: deployments.map(Deployments::from_iter), ..reached }
}

fn append(all: &mut Sides<Vec<Deployment>>, more: Sides<Option<Deployment>>) {
    all.iter_mut().zip(more).for_each(|(list, deployment)| list.extend(deployment));
}

/// A deployer that is on one side only may just be missing from a parent that did not render.
fn is_hidden_by_failure(plans: &Plans, pair: DeploymentPair<'_>) -> bool {
    let (side, own) = match pair.sides {
        [Some(base), None] => (Side::Base, base),
        [None, Some(head)] => (Side::Head, head),
        _ => return false,
    };
    let ancestors = plans.lineage(side, own).into_iter().skip(1);
    // A parent that base does not have hides nothing of base.
    let compared = ancestors.filter(|it| plans.get(Side::Base, &it.plan.id).is_some());
    compared.flat_map(|it| plans.both(&it.plan.id)).any(|it| it.failure().is_some())
}

/// A deployer only seems removed if its own document, or that of one above it, no longer parses.
fn has_broken_owner(diff: &RevisionDiff<'_>, plans: &Plans, pair: DeploymentPair<'_>) -> bool {
    let [Some(base), None] = pair.sides else { return false };
    let is_broken = |owner: &Object| {
        let file = owner.span().path();
        let head = diff.files.contains(file).then(|| diff.revision(Side::Head).manifest(file));
        head.flatten().is_some_and(|it| it.may_hide(owner))
    };
    plans.lineage(Side::Base, base).iter().flat_map(|it| &it.plan.owner).any(is_broken)
}

/// The files of a deployment that no render has vouched for. A renderer reports on its own.
fn unparsed_files(pair: DeploymentPair<'_>) -> impl Iterator<Item = &RepoPath> {
    let is_sound = move |file: &RepoPath| {
        let has_it = |output: &RenderOutput| output.sound_files.binary_search(file).is_ok();
        let outputs = pair.sides.map(|it| it.and_then(PlannedDeployment::output));
        shortcuts::are_on() && outputs.into_iter().all(|it| it.is_some_and(has_it))
    };
    let files = pair.present().flat_map(|(_, PlannedDeployment { inputs, state, .. })| {
        let has_run = match state {
            RenderState::Skipped | RenderState::NotSampled => false,
            RenderState::Rendered(_) => true,
            RenderState::Failed(failure) => failure.kind != FailureKind::Environment,
        };
        if has_run || !inputs.charts.is_empty() { &inputs.manifests } else { &inputs.files }
    });
    files.filter(move |file| !is_sound(file))
}

/// The deployment on each side that was rendered.
pub fn both_sides(
    diff: &RevisionDiff<'_>,
    pairs: &DeploymentPairs,
    pair: DeploymentPair<'_>,
) -> Sides<Option<Deployment>> {
    let rendered = pair.sides.map(|planned| planned.and_then(|it| Some((it, it.output()?))));
    let sides = rendered.map(|side| side.map(|(planned, _)| planned));
    let changes = pairs.changed_inputs(diff, DeploymentPair { sides, ..pair });
    let is_named = diff.is_named(&pairs.plans, pair.sides);
    let deployment = |(planned, output): (&PlannedDeployment, &RenderOutput)| {
        let bare = pairs.deployment(&planned.plan);
        Deployment {
            objects: output.objects.clone(),
            hook_jobs: output.hook_jobs.clone(),
            hidden_jobs: output.hidden_jobs.clone(),
            unread: output.unread.clone(),
            unread_values: output.unread_values.clone(),
            changes: changes.clone(),
            scenario: match (bare.scenario, pins::hold(diff, &pairs.plans, pair)) {
                (Scenario::Live, Some(pending)) => Scenario::Promotion(pending),
                (scenario, _) => scenario,
            },
            pin: pins::nearest(&pairs.plans, pair),
            moved_pin: pins::moved(&pairs.plans, pair),
            is_named,
            ..bare
        }
    };
    let mut both = rendered.map(|side| side.map(deployment));
    let volatile: Vec<_> =
        rendered.iter().flatten().flat_map(|(_, output)| output.volatile.clone()).collect();
    masking::mask(&mut both, &volatile);
    masking::settle_version_suffix(&mut both);
    let [mut base, mut head] = both;
    if let (Some(base), [Some((old, output)), _]) = (&mut base, rendered) {
        let assumed =
            |it: &StandIn| Assumption::StandsIn(it.folder.clone(), it.wanted.name.clone());
        base.assumptions.extend(output.stand_ins.iter().map(assumed));
        base.lifecycle = lifecycle::of(pairs, &pairs.plans.lineage(Side::Base, old));
        base.assumptions.extend(lifecycle::assumption(pairs, &old.plan));
    }
    if let (Some(head), [_, Some(new)]) = (&mut head, sides) {
        let (charts, known) = (&new.inputs.charts, &diff.revision(Side::Base).charts);
        let is_template = |file: &ChangedFile| file.path.parts().any(|part| part == "templates");
        head.has_known_templates =
            !charts.is_empty() && charts.is_subset(known) && !changes.iter().any(is_template);
    }
    if let (Some(head), [Some((old, before)), Some((new, after))]) = (&mut head, rendered) {
        // What seems to be gone may have moved into a part that is not rendered.
        let is_new = |gap: &Gap| before.gaps.iter().all(|known| known.subject != gap.subject);
        let is_new_input = |caveat: &UnmodelledField| {
            caveat.gap.kind == GapKind::Input
                && old.plan.references.unmodelled_fields.iter().all(|it| it.gap != caveat.gap)
        };
        if after.gaps.iter().any(|gap| gap.kind.may_hold_objects() && is_new(gap))
            || new.plan.references.unmodelled_fields.iter().any(is_new_input)
        {
            head.unread.push(Unread::Unknown(new.plan.path.clone()));
        }
        // The plans hold the chart's version, so with equal plans that has not moved.
        if let Some(owner) = &new.plan.owner
            && old.plan.deployer == new.plan.deployer
            && old.plan.cluster == new.plan.cluster
            && old.plan.renderers().eq(new.plan.renderers())
        {
            head.deployer.await_chart_version(owner);
        }
    }
    [base, head]
}

/// A deployment can end with none of its own files changed. The cause is then in another's.
fn share_changes([base, head]: &mut Sides<Vec<Deployment>>) {
    let all = std::cell::LazyCell::new(|| {
        let files = head.iter().flat_map(|deployment| &deployment.changes);
        files.map(|file| (&file.path, file)).collect::<BTreeMap<_, _>>()
    });
    let unrelated =
        |file: &&ChangedFile| ChangedFile { relation: Relation::Unrelated, ..(*file).clone() };
    for deployment in base.iter_mut().filter(|it| it.changes.is_empty()) {
        deployment.changes = all.values().map(unrelated).collect();
    }
}

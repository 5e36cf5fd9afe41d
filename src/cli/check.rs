//! The way through the stages, from two trees to findings.

use crate::common::{PathScope, Problem, RepoPath, Sides, Unchecked, UncheckedLog};
use crate::compare::accounting::{EditedPlace, UncheckedEdit, unjudged_edits};
use crate::compare::index::{Deployed, Deployment, Pair};
use crate::compare::{AffectedDeployments, BumpCount, Comparison, K3S_GROUP, pair_objects};
use crate::discover::argocd::clusters;
use crate::discover::{DEPLOYER_WORDS, DeploymentId, Plan, Plans, Selection};
use crate::input::config::Settings;
use crate::input::git::{Blob, FileTreePair};
use crate::input::live::LiveClusters;
use crate::input::revision::KeywordFilter;
use crate::model::k8s::ObjectName;
use crate::model::rules::Rule;
use crate::predict::controllers::Registry;
use crate::predict::{ObjectPredictions, Predictor};
use crate::render::{RenderContext, Toolchain};
use crate::report::findings::{Experiment, Findings, Observed, apply_policy};
use crate::report::inventory::{self, Clusters, Inventory};
use crate::sync::ANY_CHANGE_WORDS;

/// What is checked.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    Revisions { trees: &'a FileTreePair, selection: Selection<'a>, scope: &'a PathScope },
    Files { old: &'a Blob, new: &'a Blob },
}

/// What one check found, before a format is chosen.
pub struct Checked {
    pub findings: Findings,
    pub unchecked: Vec<Unchecked>,
    pub objects: usize,
    pub unbuilt: usize,
    pub bumps: Vec<BumpCount>,
    /// On each side, whether a deployment that the change reaches did not render.
    pub has_failed: Sides<bool>,
    /// Whether a render with storage failed by no fault of the manifests.
    pub lacks_program: bool,
    /// For the plugin, the Argo CD Applications of head that were rendered.
    pub applications: Vec<Deployment>,
    /// The names of all those that deploy the selected folder.
    pub applications_of_folder: Vec<String>,
    /// The deployments that were rendered, if a finding has a fix.
    pub plans: Plans,
    published_releases: Vec<Plan>,
    removed: Vec<(DeploymentId, ObjectName)>,
}

pub fn check(
    input: Input<'_>,
    settings: &Settings,
    toolchain: &Toolchain,
    live: &LiveClusters,
) -> Result<Checked, Problem> {
    let registry = Registry::new(&settings.profiles);
    let keywords = keyword_filter(&registry)?;
    let scope = match input {
        Input::Revisions { scope, .. } => scope.clone(),
        Input::Files { .. } => PathScope::default(),
    };
    let unchecked = UncheckedLog::within(scope.clone());

    let comparison = match input {
        Input::Revisions { trees, selection, scope } => {
            let context = render_context(settings, toolchain, &keywords, live);
            Comparison::of_revisions(trees, context, selection, scope, &unchecked)?
        }
        Input::Files { old, new } => Comparison::of_files(old, new, &keywords.kinds, &unchecked),
    };
    let objects = pair_objects(&comparison.reached.deployments);
    objects.note_out_of_sight(&keywords, &unchecked);

    // Narrowing comes after pairing, so that an object that moves out of scope is not "removed".
    // All objects of a chosen Application count, wherever they were written.
    let is_selected =
        matches!(input, Input::Revisions { selection: Selection::Application(_), .. });
    let is_wanted = |pair: &Pair<Deployed<'_>>| {
        is_selected || pair.sides().any(|object| object.is_within(&scope))
    };
    let snapshots = &comparison.choose(live, &objects.pairs, &unchecked)?;
    let predictor = Predictor { registry: &registry, settings, search: &comparison, snapshots };
    let states = comparison.interim_states(&objects.pairs);
    let upgrades = comparison.lossy_upgrades();
    let mut predictions = predictor.predict(&objects.pairs, is_wanted, &unchecked);
    for upgrade in upgrades.iter().filter(|it| it.is_within(&scope)) {
        predictor.add_upgrade(&mut predictions, upgrade, &unchecked);
    }
    predictor.add_interim(&mut predictions, &states, is_wanted, &unchecked);
    let is_warned = |it: &&ObjectPredictions<'_>| {
        it.predictions.iter().any(|it| it.rule == Rule::UnfetchedStorageChange)
    };
    let warned =
        predictions.iter().filter(is_warned).map(|it| &it.pair.latest().deployment.id).collect();
    let mut unjudged = unjudged_edits(&comparison, &objects.pairs, &warned, &unchecked);
    unjudged.retain(|it| match &it.place {
        EditedPlace::File(..) if it.bumped.is_some() => true,
        EditedPlace::File(file, _) => is_selected || scope.overlaps(&file.path),
        _ => true,
    });
    predictions.extend(
        unjudged
            .iter()
            .filter_map(UncheckedEdit::object_predictions)
            .filter(|it| is_wanted(&it.pair)),
    );

    if let Input::Revisions { trees, .. } = input {
        trees.repository.confirm()?;
    }
    let removed = objects.pairs.iter().filter(|it| it.head().is_none()).map(Pair::latest);
    let removed = removed.map(|it| (it.deployment.id.clone(), it.object.full_name())).collect();
    let objects = predictions.iter().filter(|object| object.is_checked).count();
    let mut findings = apply_policy(predictions, &unjudged, settings, &unchecked);
    if let Input::Revisions { trees, selection, scope } = input
        && matches!(selection, Selection::All | Selection::Folder(_))
        && !trees.repository.is_standalone
    {
        let standalone = || standalone_findings(trees, selection, scope, settings, toolchain);
        findings.accept_as_standalone(settings, standalone)?;
    }
    if let Input::Revisions { trees, .. } = input
        && !trees.repository.is_standalone
    {
        findings.withdraw_spent(settings, trees, |id, file| comparison.is_input(id, file));
    }
    // The plugin finds for itself what is live.
    if let Input::Revisions { trees, selection: selection @ Selection::All, .. } = input
        && !trees.repository.is_standalone
    {
        findings.excuse_reverts(settings, trees, &|trees, scope, settings| {
            let input = Input::Revisions { trees, selection, scope };
            Ok(check(input, settings, toolchain, &LiveClusters::None)?.findings)
        });
    }

    let AffectedDeployments { deployments: [_, head], has_failed, lacks_program, unbuilt, .. } =
        &comparison.reached;
    let (rendered, applications_of_folder) = match input {
        Input::Revisions { selection: Selection::Folder(folder), .. } => {
            (Some(head), comparison.applications_of(folder))
        }
        _ => (is_selected.then_some(head), vec![]),
    };
    let applications = rendered.into_iter().flat_map(|all| all.iter());
    let applications = applications.filter(|it| it.deployer.application_name().is_some());
    let has_fix = findings.reported.iter().any(|it| !it.fixes().is_empty());
    let checked = Checked {
        plans: if has_fix { comparison.rendered_plans() } else { Plans::default() },
        findings,
        unchecked: unchecked.into_sorted(),
        objects,
        unbuilt: *unbuilt,
        bumps: comparison.reached.bumps.counts(),
        has_failed: *has_failed,
        lacks_program: *lacks_program,
        applications: applications.map(|it| Deployment::clone(it)).collect(),
        applications_of_folder,
        published_releases: comparison.published_releases(),
        removed,
    };
    comparison.discard();
    Ok(checked)
}

/// The check for a report, in which no line is a guess if an experiment can tell.
pub fn check_and_blame(
    input: Input<'_>,
    settings: &Settings,
    toolchain: &Toolchain,
    live: &LiveClusters,
) -> Result<Checked, Problem> {
    let mut checked = check(input, settings, toolchain, live)?;
    let Input::Revisions { trees, scope, .. } = input else { return Ok(checked) };
    // With no base, every line is new, and each experiment would read the whole repository again.
    if trees.base.beneath(&RepoPath::default()).next().is_none() {
        return Ok(checked);
    }
    checked.findings.find_causes(|Experiment { files, deployments }| {
        let selection =
            Selection::Only { ids: &deployments, releases: &checked.published_releases };
        let input = Input::Revisions { trees: &trees.with_texts(files), selection, scope };
        let Checked { findings, unchecked, has_failed, removed, .. } =
            check(input, settings, toolchain, live).ok()?;
        let unchecked = unchecked.into_iter().map(|it| (it.path, it.kind)).collect();
        Some(Observed { findings, removed, has_failed: has_failed.contains(&true), unchecked })
    });
    Ok(checked)
}

/// `revisions` has an empty base, so that all of head is new.
pub fn take_inventory(
    revisions: &FileTreePair,
    scope: &PathScope,
    settings: &Settings,
    toolchain: &Toolchain,
    live: &LiveClusters,
) -> Result<Inventory, Problem> {
    let (registry, unchecked) =
        (Registry::new(&settings.profiles), UncheckedLog::within(scope.clone()));
    let keywords = keyword_filter(&registry)?;
    let context = render_context(settings, toolchain, &keywords, &LiveClusters::None);
    let comparison =
        Comparison::of_revisions(revisions, context, Selection::All, scope, &unchecked)?;
    let mut pairs = pair_objects(&comparison.reached.deployments).pairs;
    // What no deployment reads goes into the log.
    unjudged_edits(&comparison, &pairs, &Default::default(), &unchecked);
    pairs.retain(|it| {
        !it.latest().deployment.is_test && !it.latest().deployment.id.awaits_promotion()
    });
    inventory::drop_copies(&mut pairs);

    let in_git = &comparison.choose(&LiveClusters::None, &pairs, &unchecked)?;
    let predictor =
        Predictor { registry: &registry, settings, search: &comparison, snapshots: in_git };
    let predictions = predictor.predict(&pairs, |it| it.latest().is_within(scope), &unchecked);
    let mut findings = apply_policy(predictions, &[], settings, &unchecked);
    let standalone = || standalone_findings(revisions, Selection::All, scope, settings, toolchain);
    findings.accept_as_standalone(settings, standalone)?;
    let mut hazards = findings.reported;
    hazards.retain(|it| !it.rule.is_unjudged() && it.is_deployed);

    let snapshots = &comparison.choose(live, &pairs, &unchecked)?;
    let predictor = Predictor { snapshots, ..predictor };
    let overlays = predictor.overlays(&pairs);
    let objects = predictor.model_all(&overlays, &unchecked);
    let clusters = Clusters::of(&comparison.planned(), scope);
    let inventory = inventory::take(&registry, clusters, &objects, scope, live, &unchecked);
    revisions.repository.confirm()?;
    drop(objects);
    let is_incomplete = comparison.reached.lacks_program;
    let ([_, deployments], mut unseen) = (&comparison.reached.deployments, unchecked.into_sorted());
    inventory::place_at_owners(&mut unseen, deployments);
    Ok(Inventory { hazards, unseen, is_incomplete, ..inventory })
}

/// The findings with each folder checked on its own, as if no deployer deployed it.
fn standalone_findings(
    trees: &FileTreePair,
    selection: Selection<'_>,
    scope: &PathScope,
    settings: &Settings,
    toolchain: &Toolchain,
) -> Result<Findings, Problem> {
    let input = Input::Revisions { trees: &trees.standalone(), selection, scope };
    Ok(check(input, settings, toolchain, &LiveClusters::None)?.findings)
}

pub fn render_context<'a>(
    settings: &'a Settings,
    toolchain: &'a Toolchain,
    keywords: &'a KeywordFilter,
    live: &LiveClusters,
) -> RenderContext<'a> {
    RenderContext { settings, toolchain, keywords, withheld: &[], sees_drift: !live.is_empty() }
}

pub fn keyword_filter(registry: &Registry<'_>) -> Result<KeywordFilter, Problem> {
    let words =
        [registry.storage_words(), DEPLOYER_WORDS.to_vec(), vec![clusters::SECRET_TYPE, K3S_GROUP]]
            .concat();
    KeywordFilter::new(registry.kinds(), &words, &ANY_CHANGE_WORDS)
}

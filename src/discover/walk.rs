//! Discovers both revisions in step, from the outermost deployments in. Only what holds a deployer
//! or is reached by the change is rendered.

use std::collections::BTreeSet;

use rayon::iter::Either;
use rayon::prelude::*;

use super::argocd::sets;
use super::context::DeployerContext;
use super::deployed_paths::DeployedPaths;
use super::deployers::plans_of;
use super::diff::{RevisionDiff, Selection};
use super::generated::ValueSources;
use super::hand_applied::HandApplied;
use super::identity::DeploymentId;
use super::owned::child_plans;
use super::plan::{Ownership, Plan, PlanOrigin};
use super::planned::{PlannedDeployment, RenderState};
use super::plans::{MAX_NESTING, Plans};
use super::progress::Progress;
use super::trees::Trees;
use super::{downloads, flux, namesakes, outermost};
use crate::common::{RepoPath, Side, Sides, drop_in_background, shortcuts};
use crate::input::git::Blob;
use crate::model::k8s::{Kind, Object};

/// A deployment with no storage in it is built only to see whether the change broke it. When a
/// change reaches more of them than this, a sample is built, and the changed files are parsed.
const MOST_BUILT_WITHOUT_STORAGE: usize = 24;
const SAMPLE_WITHOUT_STORAGE: usize = 4;

/// Each round finds at least one more deployer. What lies beyond them is left unaccounted for.
const MOST_ROUNDS: usize = 64;
/// The longest chain of ConfigMaps, each made with the values of the last, that is followed.
const MOST_LATE_ROUNDS: usize = 6;

type PlanSides = Sides<Option<PlannedDeployment>>;

/// What a render is wanted for.
enum Need {
    Objects,
    /// Only to see whether the change broke it.
    Soundness,
}

struct Walk<'a> {
    diff: &'a RevisionDiff<'a>,
    selection: Selection<'a>,
    deployer_files: Sides<BTreeSet<RepoPath>>,
    progress: Progress,
}

/// All that discovery has found in both revisions.
#[derive(Default)]
pub struct Discovered {
    pub plans: Plans,
    /// The paths that are deployed only as a deployer or the settings say.
    pub deployed: DeployedPaths,
    /// The paths that any deployer's manifest names, whether or not that deployer was planned.
    pub named: DeployedPaths,
    /// On each side, the files that may hold a deployer. `None` unless all deployments were sought.
    pub deployer_files: Option<Sides<BTreeSet<RepoPath>>>,
}

/// Why discovery starts again from the outermost plans.
enum NextRound {
    /// A rendered deployer names a folder that was taken for standalone.
    FolderIsClaimed,
    /// A deployer's file turned out to be applied by hand, or not to be.
    HandAppliedChanged,
    /// An ApplicationSet was read before the Secrets of its clusters were rendered.
    LateClusterSecrets,
    /// A deployer was read before a ConfigMap that it refers to was rendered.
    LateConfigMaps,
    /// A deployer that names a folder yields no deployment. These paths stay taken.
    FolderIsGivenBack(DeployedPaths),
}

/// Outside the paths that were asked about, deployments are rendered only if an object may have
/// moved between them and the inside.
pub fn plan_and_render(diff: &mut RevisionDiff<'_>, selection: Selection<'_>) -> Discovered {
    let has_base = diff.revision(Side::Base).paths().next().is_some();
    diff.is_narrowed = matches!(selection, Selection::All)
        && !diff.scope.0.is_empty()
        && has_base
        && shortcuts::are_on();
    let found = walk(diff, selection);
    // A generator gives these a new name with each edit, and nothing is lost when they move.
    let may_move = |it: &&Object| !it.is(Kind::CONFIG_MAP) && !it.is(Kind::SECRET);
    let has_other_objects = |sides: &&PlanSides| {
        let [old, new] = sides.each_ref().map(|side| {
            let objects = side.iter().flat_map(|it| it.objects()).filter(may_move);
            BTreeSet::from_iter(objects.map(Object::identity))
        });
        old != new
    };
    let mut moving = found.plans.0.values().filter(has_other_objects);
    if !(diff.is_narrowed && moving.any(|it| diff.is_asked_about(&found.plans, it))) {
        return found;
    }
    diff.is_narrowed = false;
    walk(diff, selection)
}

fn walk(diff: &RevisionDiff<'_>, selection: Selection<'_>) -> Discovered {
    let mut walk =
        Walk { diff, selection, deployer_files: Default::default(), progress: Progress::new() };
    if let Selection::Application(application) = selection {
        let plans_on = |side: Side| {
            plans_of(side.of(application), &DeployerContext::outside(diff.revision(side)))
        };
        let mut plans = Plans::default();
        walk.add_level(&mut plans, Side::BOTH.map(plans_on), &Plans::default());
        return Discovered { plans, ..Discovered::default() };
    }
    walk.deployer_files = outermost::deployer_files(diff);
    let mut found = walk.discover(Plans::default());
    if !matches!(selection, Selection::Folder(_)) {
        let mut trees = Trees::new(diff);
        while trees.open_needed(&found.plans, &walk.deployer_files) {
            found = walk.discover(found.plans);
        }
        trees.keep();
        found.deployer_files = Some(walk.deployer_files);
    }
    found
}

impl Walk<'_> {
    /// Each round starts from the outermost plans, and may show that those were not the right ones.
    fn discover(&self, earlier: Plans) -> Discovered {
        let mut named = DeployedPaths::default();
        let mut roots = Side::BOTH.map(|side| {
            outermost::roots(self.diff, side, side.of(&self.deployer_files), &mut named)
        });
        let mut deployed = named.clone();
        let possible = outermost::standalone_plans(self.diff, &self.deployer_files);
        let leading = self.holding_deployers(&possible);
        let mut hand_applied = HandApplied::new(self.diff, &self.deployer_files);
        let (mut plans, mut has_given_back) = (earlier, false);
        for round in 0..MOST_ROUNDS {
            outermost::keep_repointed_roots(self.diff, &self.deployer_files, &mut roots);
            let free = |deployed: &DeployedPaths, is_leading: bool| {
                let is_it =
                    |it: &&Plan| leading.contains(&it.id) == is_leading && !deployed.covers(it);
                possible.each_ref().map(|all| all.iter().filter(is_it).collect::<Vec<_>>())
            };
            let first = free(&deployed, true);
            let start = Side::BOTH.map(|side| {
                let owned = side.of(&roots).iter().chain(hand_applied.plans(side));
                owned.chain(side.of(&first).iter().copied()).cloned().collect()
            });
            let earlier = std::mem::take(&mut plans);
            self.descend(&mut plans, start, &earlier);

            // The other standalone plans come second, since a deployer may turn out to name them.
            self.add_deployed(&plans, &mut deployed);
            let rest = free(&deployed, false);
            let start = rest.each_ref().map(|all| all.iter().copied().cloned().collect());
            self.descend(&mut plans, start, &earlier);
            drop_in_background(earlier);
            self.add_deployed(&plans, &mut deployed);

            let started = [first, rest].into_iter().flatten().flatten();
            let claimed: Vec<&Plan> = started.filter(|it| deployed.covers(it)).collect();
            let next = if !claimed.is_empty() {
                NextRound::FolderIsClaimed
            } else if hand_applied.adjust(self.diff, &plans) {
                NextRound::HandAppliedChanged
            } else if round == 0 && sets::has_late_secrets(&plans) {
                NextRound::LateClusterSecrets
            } else if round < MOST_LATE_ROUNDS && self.has_late_config_maps(&plans) {
                NextRound::LateConfigMaps
            } else if !has_given_back
                && let Some(kept) = self.give_back(&plans, &possible, &deployed)
            {
                NextRound::FolderIsGivenBack(kept)
            } else {
                break;
            };
            match next {
                NextRound::FolderIsClaimed => add_roots(&mut roots, &plans, &claimed),
                NextRound::FolderIsGivenBack(kept) => (deployed, has_given_back) = (kept, true),
                // The next round finds what it lacked among the renders of this one.
                NextRound::HandAppliedChanged
                | NextRound::LateClusterSecrets
                | NextRound::LateConfigMaps => {}
            }
        }
        Discovered { plans, deployed, named, deployer_files: None }
    }

    /// The paths that `plans` really deploy, if that leaves one of the `standalone` plans free.
    fn give_back(
        &self,
        plans: &Plans,
        standalone: &Sides<Vec<Plan>>,
        deployed: &DeployedPaths,
    ) -> Option<DeployedPaths> {
        let mut yielded = DeployedPaths::default();
        self.add_deployed(plans, &mut yielded);
        let is_free = |plan: &Plan| deployed.covers(plan) && !yielded.covers(plan);
        standalone.iter().flatten().any(is_free).then_some(yielded)
    }

    fn has_late_config_maps(&self, plans: &Plans) -> bool {
        Side::BOTH.into_iter().any(|side| {
            let generators =
                ValueSources::among(plans.all(side), [].iter(), side.of(&self.deployer_files));
            plans.all(side).any(|planned| generators.came_late_for(planned))
        })
    }

    /// The standalone `plans` whose files may hold a deployer.
    fn holding_deployers(&self, plans: &Sides<Vec<Plan>>) -> BTreeSet<DeploymentId> {
        let on = |side: Side| {
            let (revision, files) = (self.diff.revision(side), side.of(&self.deployer_files));
            let holds_one = move |plan: &&Plan| {
                !files.is_empty() && !plan.inputs(revision).files.is_disjoint(files)
            };
            side.of(plans).par_iter().filter(holds_one).map(|plan| plan.id.clone())
        };
        on(Side::Base).chain(on(Side::Head)).collect()
    }

    /// Adds the paths that deployers and the settings name. A chart that does not render with its
    /// deployer's values is left to its other values files.
    fn add_deployed(&self, plans: &Plans, deployed: &mut DeployedPaths) {
        for sides in plans.0.values() {
            let is_in_vain =
                present(sides).all(|(side, it)| it.cannot_render_chart(self.diff.revision(side)));
            for (side, PlannedDeployment { plan, .. }) in present(sides) {
                if plan.origin == PlanOrigin::Declared || (plan.owner.is_some() && !is_in_vain) {
                    deployed.add(self.diff.revision(side), plan);
                }
            }
        }
    }

    /// What `earlier` has rendered is not rendered again.
    fn descend(&self, plans: &mut Plans, mut level: Sides<Vec<Plan>>, earlier: &Plans) {
        for _ in 0..MAX_NESTING {
            let rendered = self.add_level(plans, level, earlier);
            level = Side::BOTH.map(|side| {
                let parents = rendered.par_iter().filter_map(|id| plans.get(side, id));
                let revision = self.diff.revision(side);
                let files = side.of(&self.deployer_files);
                let generators = ValueSources::among(plans.all(side), earlier.all(side), files);
                let children = |it| child_plans(revision, &plans.lineage(side, it), &generators);
                parents.flat_map_iter(children).collect()
            });
            if level.iter().all(Vec::is_empty) {
                break;
            }
        }
    }

    /// Adds the plans that are new, renders those that are needed, and returns their ids.
    fn add_level(
        &self,
        plans: &mut Plans,
        mut level: Sides<Vec<Plan>>,
        earlier: &Plans,
    ) -> Vec<DeploymentId> {
        sets::settle(self.diff, &mut level);
        namesakes::settle_takeovers(plans, &mut level);
        namesakes::tell_apart(plans, &mut level);
        flux::preserve_values(&mut level);
        let mut new = BTreeSet::new();
        for (side, own) in Side::BOTH.into_iter().zip(level) {
            let planned = |plan| PlannedDeployment::new(self.diff.revision(side), plan);
            for planned in own.into_par_iter().map(planned).collect::<Vec<_>>() {
                let slot = side.of_mut(plans.0.entry(planned.plan.id.clone()).or_default());
                if slot.is_none() {
                    new.insert(planned.plan.id.clone());
                    *slot = Some(planned);
                }
            }
        }
        let wanted = self.select(plans, new);
        self.progress.expect(wanted.len());
        let render = |id| Some((id, self.render(plans.0.get(id)?, earlier)));
        for (id, states) in wanted.par_iter().filter_map(render).collect::<Vec<_>>() {
            for (slot, state) in plans.0.get_mut(id).into_iter().flatten().zip(states) {
                if let Some(planned) = slot {
                    planned.state = state;
                }
            }
        }
        downloads::even_out(self.diff, plans, &wanted);
        wanted
    }

    fn select(&self, plans: &mut Plans, ids: BTreeSet<DeploymentId>) -> Vec<DeploymentId> {
        let needs =
            ids.into_par_iter().filter_map(|id| Some((self.need(plans, plans.0.get(&id)?)?, id)));
        let (mut wanted, storage_free): (Vec<_>, Vec<_>) =
            needs.partition_map(|(need, id)| match need {
                Need::Objects => Either::Left(id),
                Need::Soundness => Either::Right(id),
            });
        let is_sampled = storage_free.len() > MOST_BUILT_WITHOUT_STORAGE
            && !self.diff.context.toolchain.builds_all;
        let stride =
            if is_sampled { storage_free.len().div_ceil(SAMPLE_WITHOUT_STORAGE) } else { 1 };
        for (rank, id) in storage_free.into_iter().enumerate() {
            if rank % stride == 0 {
                wanted.push(id);
            } else {
                let sides = plans.0.get_mut(&id).into_iter().flatten().flatten();
                sides.for_each(|planned| planned.state = RenderState::NotSampled);
            }
        }
        wanted
    }

    fn need(&self, plans: &Plans, sides: &PlanSides) -> Option<Need> {
        let holds_deployers = present(sides).any(|(side, it)| {
            it.has_deployers_in_tree
                || it.reads_any(side.of(&self.deployer_files))
                || it.plan.id.kind.has_templates()
        });
        if let (Selection::Only { ids, .. }, [Some(own), Some(_)]) = (self.selection, sides)
            && !holds_deployers
            && !ids.contains(&own.plan.id)
        {
            return None;
        }
        if holds_deployers || !shortcuts::are_on() {
            return Some(Need::Objects);
        }
        let is_selected = match self.selection {
            Selection::Folder(folder) => present(sides).any(|(_, it)| {
                it.plan.path == *folder || it.plan.folders().any(|own| own == folder)
            }),
            Selection::All | Selection::Application(_) | Selection::Only { .. } => true,
        };
        if !is_selected || !self.diff.reaches(sides) {
            return None;
        }
        let is_unwanted =
            matches!(self.selection, Selection::All) && !self.diff.is_asked_about(plans, sides);
        if is_unwanted && self.diff.is_narrowed {
            return None;
        }
        // A deployer that names a folder which is not there fails, whatever the folder held.
        let head = &self.diff.revision(Side::Head).tree;
        let is_lost = |it: &PlannedDeployment| it.plan.folders().any(|path| !head.is_folder(path));
        if self.may_matter(sides) || Side::Head.of(sides).as_ref().is_some_and(is_lost) {
            return Some(Need::Objects);
        }
        let may_break = present(sides).any(|(_, it)| !it.inputs.is_plain());
        (may_break && !is_unwanted).then_some(Need::Soundness)
    }

    fn may_matter(&self, sides: &PlanSides) -> bool {
        let RevisionDiff { files: changed, context, revisions: [base, _], .. } = self.diff;
        let has_same_plan = matches!(sides, [Some(old), Some(new)] if old.plan.is_like(&new.plan));
        present(sides).any(|(side, planned)| {
            let (revision, inputs) = (self.diff.revision(side), &planned.inputs);
            // Plain manifests do not act on each other, so only the changed ones count.
            let is_plain = has_same_plan
                && inputs.is_plain()
                && !inputs.has_external_inputs
                && !context.sees_drift;
            let counts = |file: &RepoPath| !is_plain || changed.contains(file);
            let has_storage = |file: &RepoPath, blob: &Blob| {
                counts(file) && context.keywords.may_hold_storage(blob)
            };
            let may_lose_definition = |file| counts(file) && revision.may_define_kinds(file);
            // A new workload may take the place of one that had storage.
            let mut added = inputs.manifests.iter().filter(|file| base.tree.get(file).is_none());
            planned.may_hold_storage(revision, context.keywords, has_storage)
                || added.any(|file| revision.has_pods(file))
                || (side == Side::Base && inputs.files.iter().any(may_lose_definition))
        })
    }

    fn render(&self, sides: &PlanSides, earlier: &Plans) -> Sides<RenderState> {
        let render = |side: Side| {
            let Some(planned) = side.of(sides) else { return RenderState::Skipped };
            let before = earlier.get(side, &planned.plan.id);
            let before = before.filter(|before| before.plan.renders_like(&planned.plan));
            let mut known = [planned].into_iter().chain(before).map(|it| &it.state);
            let known = known
                .find(|state| !matches!(state, RenderState::Skipped | RenderState::NotSampled));
            known.cloned().unwrap_or_else(|| self.diff.render(side, planned))
        };
        let states = if self.diff.reaches(sides) || !shortcuts::are_on() {
            rayon::join(|| render(Side::Base), || render(Side::Head)).into()
        } else {
            let state = render(Side::Head);
            [state.clone(), state]
        };
        self.progress.advance();
        states
    }
}

fn present(sides: &PlanSides) -> impl Iterator<Item = (Side, &PlannedDeployment)> {
    Side::BOTH.into_iter().filter_map(|side| Some((side, side.of(sides).as_ref()?)))
}

/// A deployer that deploys the `claimed` folder which holds it becomes a root in that one's place.
fn add_roots(roots: &mut Sides<Vec<Plan>>, plans: &Plans, claimed: &[&Plan]) {
    for side in Side::BOTH {
        let new =
            plans.all(side).filter(|it| claimed.iter().any(|root| deploys_its_root(it, root)));
        let as_root = |PlannedDeployment { plan, .. }: &PlannedDeployment| Plan {
            ownership: Ownership { parent: None, ancestors: vec![], ..plan.ownership.clone() },
            ..plan.clone()
        };
        side.of_mut(roots).extend(new.map(as_root));
    }
}

/// Whether `child` deploys the very folder that it descends from.
fn deploys_its_root(child: &PlannedDeployment, root: &Plan) -> bool {
    child.plan.ownership.parent.is_some()
        && child.plan.id.root == root.id.root
        && (child.inputs.kustomizations.contains(&root.path)
            || child.plan.folders().any(|folder| *folder == root.path))
}

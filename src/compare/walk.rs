//! Discovers both revisions in step, from the outermost deployments in. Only what holds a deployer
//! or is reached by the change is rendered.

use std::collections::BTreeSet;
use std::iter::repeat;

use rayon::prelude::*;

use super::change::{Change, Selection};
use super::hand_applied::HandApplied;
use super::plans::{MAX_NESTING, Plans};
use super::progress::Progress;
use super::{downloads, namesakes, outermost, releases, sets, trees};
use crate::common::{RepoPath, Side, Sides, drop_in_background, shortcuts};
use crate::deployers::{DeployerContext, DeploymentId, DeploymentKind, Plan, PlanOrigin, plans_of};
use crate::discover::{
    DeployedPaths, Expansions, Generators, PlannedDeployment, RenderState, child_plans,
};
use crate::render::FailureKind;
use crate::source::Blob;

/// A deployment with no storage in it is built only to see whether the change broke it. When a
/// change reaches more of them than this, a sample is built, and the changed files are parsed.
const MOST_BUILT_WITHOUT_STORAGE: usize = 24;
const SAMPLE_WITHOUT_STORAGE: usize = 4;

/// Each round finds at least one more deployer. What lies beyond them is left unaccounted for.
const MOST_ROUNDS: usize = 64;

type PlanSides = Sides<Option<PlannedDeployment>>;

/// What a render is wanted for.
#[derive(PartialEq)]
enum Need {
    Objects,
    /// Only to see whether the change broke it.
    Soundness,
}

struct Walk<'a> {
    change: &'a Change<'a>,
    selection: Selection<'a>,
    deployer_files: Sides<BTreeSet<RepoPath>>,
    progress: Progress,
}

pub fn plan_and_render(change: &Change<'_>, selection: Selection<'_>) -> (Plans, DeployedPaths) {
    let mut walk =
        Walk { change, selection, deployer_files: Default::default(), progress: Progress::new() };
    if let Selection::Application(application) = selection {
        let plans_on = |side: Side| {
            plans_of(side.of(application), &DeployerContext::outside(change.revision(side)))
        };
        let mut plans = Plans::default();
        walk.add_level(&mut plans, Side::BOTH.map(plans_on), &Plans::default());
        return (plans, DeployedPaths::default());
    }
    walk.deployer_files = outermost::deployer_files(change);
    let found = walk.discover(Plans::default());
    if !matches!(selection, Selection::All) {
        return found;
    }
    trees::open_needed(change, &walk.deployer_files, found, |earlier| walk.discover(earlier))
}

impl Walk<'_> {
    /// Each round starts from the outermost plans, and may show that those were not the right ones.
    fn discover(&self, earlier: Plans) -> (Plans, DeployedPaths) {
        let mut deployed = DeployedPaths::default();
        let mut roots = Side::BOTH.map(|side| {
            outermost::roots(self.change, side, side.of(&self.deployer_files), &mut deployed)
        });
        let possible = outermost::standalone_plans(self.change, &self.deployer_files);
        let leading = self.holding_deployers(&possible);
        let mut hand_applied = HandApplied::new(self.change, &self.deployer_files);
        let (mut plans, mut has_given_back) = (earlier, false);
        let expansions: Sides<Expansions> = Default::default();
        for round in 0..MOST_ROUNDS {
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
            self.descend(&mut plans, start, &earlier, &expansions);

            // The others wait, since the deployers may name their paths.
            self.add_deployed(&plans, &mut deployed);
            let rest = free(&deployed, false);
            let start = rest.each_ref().map(|all| all.iter().copied().cloned().collect());
            self.descend(&mut plans, start, &earlier, &expansions);
            drop_in_background(earlier);

            // A rendered deployer can name a path that was taken for standalone.
            self.add_deployed(&plans, &mut deployed);
            let taken: Vec<&Plan> = [first, rest]
                .into_iter()
                .flatten()
                .flatten()
                .filter(|it| deployed.covers(it))
                .collect();
            for side in Side::BOTH {
                let new = plans
                    .all(side)
                    .filter(|child| taken.iter().any(|root| deploys_its_root(child, root)));
                side.of_mut(&mut roots).extend(new.map(|it| Plan {
                    parent: None,
                    ancestors: vec![],
                    ..it.plan.clone()
                }));
            }
            // A set may have been read before the Secrets of its clusters were rendered.
            let is_early = round == 0 && sets::has_late_secrets(&plans);
            if !taken.is_empty() || hand_applied.adjust(self.change, &plans) || is_early {
                continue;
            }

            // Only a deployer that yields a deployment takes a path.
            let mut yielded = DeployedPaths::default();
            self.add_deployed(&plans, &mut yielded);
            let is_free = |plan: &Plan| deployed.covers(plan) && !yielded.covers(plan);
            if has_given_back || !possible.iter().flatten().any(is_free) {
                break;
            }
            (deployed, has_given_back) = (yielded, true);
        }
        drop_in_background(expansions);
        (plans, deployed)
    }

    /// Those of the standalone `plans` whose files may hold a deployer.
    fn holding_deployers(&self, plans: &Sides<Vec<Plan>>) -> BTreeSet<DeploymentId> {
        let on = |side: Side| {
            let (revision, files) = (self.change.revision(side), side.of(&self.deployer_files));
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
        let takes_path = |planned: &&PlannedDeployment| {
            let is_broken = planned.failure().is_some_and(|it| it.kind == FailureKind::Broken)
                && planned.plan.renderers().any(|it| it.helm().is_some());
            (planned.plan.owner.is_some() && !is_broken)
                || planned.plan.origin == PlanOrigin::Declared
        };
        for side in Side::BOTH {
            let own = plans.all(side).filter(takes_path);
            own.for_each(|planned| deployed.add(self.change.revision(side), &planned.plan));
        }
    }

    /// What `earlier` has rendered is not rendered again.
    fn descend(
        &self,
        plans: &mut Plans,
        mut level: Sides<Vec<Plan>>,
        earlier: &Plans,
        expansions: &Sides<Expansions>,
    ) {
        for _ in 0..MAX_NESTING {
            let rendered = self.add_level(plans, level, earlier);
            level = Side::BOTH.map(|side| {
                let parents = rendered.par_iter().filter_map(|id| plans.get(side, id));
                let revision = self.change.revision(side);
                let generators = Generators::among(plans.all(side), side.of(&self.deployer_files))
                    .with_clusters(plans.all(side), earlier.all(side));
                parents
                    .flat_map_iter(|it| {
                        child_plans(
                            revision,
                            &plans.lineage(side, it),
                            &generators,
                            side.of(expansions),
                        )
                    })
                    .collect()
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
        sets::settle(self.change, &mut level);
        namesakes::settle_takeovers(plans, &mut level);
        namesakes::tell_apart(plans, &mut level);
        releases::preserve_values(&mut level);
        let mut new = BTreeSet::new();
        for (side, own) in Side::BOTH.into_iter().zip(level) {
            let planned = |plan| PlannedDeployment::new(self.change.revision(side), plan);
            for planned in own.into_par_iter().map(planned).collect::<Vec<_>>() {
                let slot = side.of_mut(plans.0.entry(planned.plan.id.clone()).or_default());
                if slot.is_none() {
                    new.insert(planned.plan.id.clone());
                    *slot = Some(planned);
                }
            }
        }
        let wanted = self.select(plans, new);
        let groups = sets::rendering_alike(plans, &wanted);
        self.progress.expect(groups.len());
        let render = |ids: &Vec<_>| Some(self.render(plans.0.get(*ids.first()?)?, earlier));
        let states: Vec<_> = groups.par_iter().filter_map(render).collect();
        let each = groups.iter().zip(&states).flat_map(|(ids, it)| ids.iter().zip(repeat(it)));
        for (id, states) in each {
            for (slot, state) in plans.0.get_mut(*id).into_iter().flatten().zip(states) {
                if let Some(planned) = slot {
                    planned.state = state.clone();
                }
            }
        }
        downloads::even_out(self.change, plans, &wanted);
        wanted
    }

    fn select(&self, plans: &mut Plans, ids: BTreeSet<DeploymentId>) -> Vec<DeploymentId> {
        let needs = ids.into_par_iter().filter_map(|id| Some((self.need(plans.0.get(&id)?)?, id)));
        let (wanted, storage_free): (Vec<_>, Vec<_>) =
            needs.partition(|(need, _)| *need == Need::Objects);
        let stride = match storage_free.len() {
            many if many > MOST_BUILT_WITHOUT_STORAGE
                && !self.change.context.programs.builds_all =>
            {
                many.div_ceil(SAMPLE_WITHOUT_STORAGE)
            }
            _ => 1,
        };
        let mut wanted: Vec<DeploymentId> = wanted.into_iter().map(|(_, id)| id).collect();
        for (rank, (_, id)) in storage_free.into_iter().enumerate() {
            if rank % stride == 0 {
                wanted.push(id);
            } else {
                let sides = plans.0.get_mut(&id).into_iter().flatten().flatten();
                sides.for_each(|planned| planned.state = RenderState::NotSampled);
            }
        }
        wanted
    }

    fn need(&self, sides: &PlanSides) -> Option<Need> {
        let holds_deployers = present(sides).any(|(side, it)| {
            it.has_deployers_in_tree
                || it.reads_any(side.of(&self.deployer_files))
                || it.plan.id.kind == DeploymentKind::ResourceSet
        });
        if holds_deployers || !shortcuts::are_on() {
            return Some(Need::Objects);
        }
        let is_selected = match self.selection {
            Selection::Folder(folder) => present(sides).any(|(_, it)| it.plan.path == *folder),
            Selection::All | Selection::Application(_) => true,
        };
        let is_unwanted = present(sides)
            .all(|(_, it)| it.plan.is_bare_chart() && !self.change.is_chart_wanted(&it.plan.path));
        if !is_selected || is_unwanted || !self.change.reaches(sides) {
            return None;
        }
        // A deployer that names a folder which is not there fails, whatever the folder held.
        let head = &self.change.revision(Side::Head).snapshot;
        let is_lost = |it: &PlannedDeployment| it.plan.folders().any(|path| !head.is_folder(path));
        if self.may_matter(sides) || Side::Head.of(sides).as_ref().is_some_and(is_lost) {
            return Some(Need::Objects);
        }
        present(sides).any(|(_, it)| !it.inputs.is_plain()).then_some(Need::Soundness)
    }

    fn may_matter(&self, sides: &PlanSides) -> bool {
        let Change { files: changed, context, revisions: [base, _], .. } = self.change;

        let has_same_plan = matches!(sides, [Some(old), Some(new)] if old.plan.is_like(&new.plan));
        present(sides).any(|(side, planned)| {
            let (revision, inputs) = (self.change.revision(side), &planned.inputs);
            // Plain manifests do not act on each other, so only the changed ones count.
            let is_plain =
                has_same_plan && inputs.is_plain() && !inputs.is_open && !context.sees_drift;
            let counts = |file: &RepoPath, blob: &Blob| {
                (!is_plain || changed.contains(file)) && context.keywords.may_matter(blob)
            };
            let may_lose_definition = |file: &RepoPath| {
                (!is_plain || changed.contains(file)) && revision.may_define_kinds(file)
            };
            // A new workload may take the place of one that had storage.
            let mut added =
                inputs.manifests.iter().filter(|file| base.snapshot.get(file).is_none());
            planned.may_hold_storage(revision, context.keywords, counts)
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
            known.cloned().unwrap_or_else(|| self.change.render(side, planned))
        };
        let states = if self.change.reaches(sides) || !shortcuts::are_on() {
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

/// Whether `child` deploys the very folder that it descends from.
fn deploys_its_root(child: &PlannedDeployment, root: &Plan) -> bool {
    child.plan.parent.is_some()
        && child.plan.id.root == root.id.root
        && (child.inputs.kustomizations.contains(&root.path)
            || child.plan.folders().any(|folder| *folder == root.path))
}

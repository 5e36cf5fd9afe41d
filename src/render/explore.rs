//! Finds every deployment by rendering from the outermost ones in, since a deployer may exist only
//! as another's output. Both sides go in step, and only what holds a deployer or is reached by the
//! change is rendered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::Focus;
use super::build::{self, Built, Failure, Progress};
use super::graph::Reach;
use super::owners::{self, Context};
use super::plan::{Plan, PlanId, Recipe};
use super::tree::Tree;
use super::unowned::{self, Claims};
use crate::object::Object;
use crate::path::RepoPath;
use crate::place::{Side, Sides};
use crate::shortcuts;

/// A deployment with no storage in it is built only to see whether the change broke it. When a
/// change reaches more of them than this, a sample is built, and the changed files are parsed.
const MOST_BUILT_WITHOUT_STORAGE: usize = 24;
const SAMPLE_WITHOUT_STORAGE: usize = 4;
const MAX_NESTING: usize = 16;

pub type Output = Arc<Result<Built, Failure>>;

/// A plan on one side.
pub struct Site {
    pub plan: Plan,
    pub reach: Reach,
    pub output: Option<Output>,
}

pub type Table = BTreeMap<PlanId, Sides<Option<Site>>>;

/// What a render is wanted for.
#[derive(PartialEq)]
enum Need {
    Objects,
    /// Only to see whether the change broke it.
    Soundness,
}

pub struct Explorer<'a> {
    trees: &'a Sides<Tree<'a>>,
    /// The files that may hold a deployer that names a path of this repository.
    owner_files: Sides<BTreeSet<RepoPath>>,
    progress: Progress,
}

pub fn explore<'a>(trees: &'a Sides<Tree<'a>>) -> (Table, Claims) {
    if let Focus::Application(application) = Side::Head.of(trees).inputs.focus {
        let explorer =
            Explorer { trees, owner_files: Default::default(), progress: Progress::new() };
        let roots = Side::BOTH.map(|it| owners::plans_alone(it.of(application), it.of(trees)));
        return (explorer.descend(&roots, &Default::default(), &Table::new()), Claims::default());
    }
    let explorer = Explorer {
        trees,
        owner_files: trees.each_ref().map(|it| owners::files(it, trees)),
        progress: Progress::new(),
    };
    let mut claims = Claims::default();
    let mut roots = Side::BOTH.map(|side| explorer.roots(side, &mut claims));
    let mut unowned = explorer.unowned();
    let mut earlier = Table::new();
    loop {
        unowned.iter_mut().for_each(|plans| plans.retain(|plan| !claims.covers(plan)));
        let table = explorer.descend(&roots, &unowned, &earlier);
        // A rendered deployer can name a path that was taken for unowned. Then start again.
        for side in Side::BOTH {
            for site in sites(&table, side).filter(|it| it.plan.parent.is_some()) {
                claims.add(side.of(trees), &site.plan);
            }
        }
        let claimed: Vec<&Plan> = unowned.iter().flatten().filter(|it| claims.covers(it)).collect();
        if claimed.is_empty() {
            return (table, claims);
        }
        for side in Side::BOTH {
            let new = sites(&table, side).filter(|it| claimed.iter().any(|root| it.deploys(root)));
            side.of_mut(&mut roots).extend(new.map(|it| Plan { parent: None, ..it.plan.clone() }));
        }
        earlier = table;
    }
}

impl Site {
    /// Whether this deploys the very folder that it descends from.
    fn deploys(&self, root: &Plan) -> bool {
        self.plan.parent.is_some()
            && self.plan.id.root == root.id.root
            && (self.reach.kustomizations.contains(&root.path)
                || self.plan.recipes.iter().any(|it| it.path() == Some(&root.path)))
    }
}

/// The plans of the deployers as they are written, each with its file.
fn written_owners(tree: &Tree<'_>, files: &BTreeSet<RepoPath>) -> Vec<(RepoPath, Plan)> {
    let plans = |file: &RepoPath| {
        let objects = tree.objects(file);
        let context = Context { tree, root: "", nearby: vec![&objects] };
        objects
            .iter()
            .flat_map(|it| owners::plans(it, &context))
            .map(|plan| (file.clone(), plan))
            .collect::<Vec<_>>()
    };
    files.iter().filter(|file| !tree.is_in_chart(file)).flat_map(plans).collect()
}

impl Explorer<'_> {
    /// The declared deployments, and the deployers that deploy their own file: a cluster starts at
    /// each of those.
    fn roots(&self, side: Side, claims: &mut Claims) -> Vec<Plan> {
        let tree = side.of(self.trees);
        let declared = tree.inputs.settings.deployments.iter();
        let mut roots: Vec<Plan> = declared.filter_map(|it| unowned::declared(tree, it)).collect();
        roots.iter().for_each(|plan| claims.add(tree, plan));
        for (file, mut plan) in written_owners(tree, side.of(&self.owner_files)) {
            claims.add(tree, &plan);
            if plan.recipes.iter().filter_map(Recipe::path).any(|it| file.is_within(it))
                && Reach::of(tree, &plan.recipes).files.contains(&file)
            {
                plan.id.root = plan.path.to_string();
                roots.push(plan);
            }
        }
        roots
    }

    fn unowned(&self) -> Sides<Vec<Plan>> {
        let [in_base, mut in_either] = self.trees.each_ref().map(unowned::included);
        // A deployment that the change pulls into a cycle is broken, not gone. Nor does one end
        // because another starts to build on it.
        let head = Side::Head.of(self.trees);
        let base = Side::Base.of(self.trees);
        in_either.retain(|it| {
            in_base.contains(it)
                || !(unowned::is_in_cycle(head, it) || unowned::stays(base, head, it))
        });
        // What a kustomization drops from its list is removed, not a new deployment of its own.
        in_either.extend(in_base.iter().cloned());
        let included = [in_base, in_either];
        let plans = |side: Side| {
            let tree = side.of(self.trees);
            let files = tree.inputs.sources.changed.iter().chain(self.owner_files.iter().flatten());
            let others = tree
                .snapshot
                .beneath(&RepoPath::default())
                .map(|it| it.0)
                .filter(|_| !shortcuts::are_on());
            unowned::plans(tree, side.of(&included), files.chain(others))
        };
        rayon::join(|| plans(Side::Base), || plans(Side::Head)).into()
    }

    fn descend(
        &self,
        roots: &Sides<Vec<Plan>>,
        unowned: &Sides<Vec<Plan>>,
        earlier: &Table,
    ) -> Table {
        let mut table = Table::new();
        let mut arriving: Sides<Vec<Plan>> = roots.clone();
        arriving.iter_mut().zip(unowned).for_each(|(all, more)| all.extend_from_slice(more));
        for _ in 0..MAX_NESTING {
            let ids = self.enter(&mut table, std::mem::take(&mut arriving));
            let wanted = self.select(&table, ids);
            self.progress.expect(wanted.len());
            let outputs: Vec<_> = wanted
                .par_iter()
                .filter_map(|id| Some(self.render(table.get(id)?, earlier.get(id))))
                .collect();
            for (id, outputs) in wanted.iter().zip(outputs) {
                for (site, output) in table.get_mut(id).into_iter().flatten().zip(outputs) {
                    site.iter_mut().for_each(|site| site.output.clone_from(&output));
                }
            }
            for (tree, arriving) in self.trees.iter().zip(&mut arriving) {
                arriving.extend(wanted.iter().flat_map(|id| children(tree, &table, id)));
            }
            if arriving.iter().all(Vec::is_empty) {
                break;
            }
        }
        table
    }

    /// Adds the plans that are new, and returns their ids.
    fn enter(&self, table: &mut Table, arriving: Sides<Vec<Plan>>) -> BTreeSet<PlanId> {
        let mut ids = BTreeSet::new();
        for (tree, plans) in self.trees.iter().zip(arriving) {
            let sites: Vec<Site> = plans
                .into_par_iter()
                .map(|plan| {
                    let mut reach = Reach::of(tree, &plan.recipes);
                    reach.files.extend(plan.watched.iter().cloned());
                    Site { reach, plan, output: None }
                })
                .collect();
            for site in sites {
                let slot = tree.side.of_mut(table.entry(site.plan.id.clone()).or_default());
                if slot.is_none() {
                    ids.insert(site.plan.id.clone());
                    *slot = Some(site);
                }
            }
        }
        ids
    }

    fn select(&self, table: &Table, ids: BTreeSet<PlanId>) -> Vec<PlanId> {
        let needs = ids.into_par_iter().filter_map(|id| Some((self.need(table.get(&id)?)?, id)));
        let (mut wanted, storage_free): (Vec<_>, Vec<_>) =
            needs.partition(|(need, _)| *need == Need::Objects);
        let stride = match storage_free.len() {
            0..=MOST_BUILT_WITHOUT_STORAGE => 1,
            many => many.div_ceil(SAMPLE_WITHOUT_STORAGE),
        };
        wanted.extend(storage_free.into_iter().step_by(stride));
        wanted.into_iter().map(|(_, id)| id).collect()
    }

    fn need(&self, sides: &Sides<Option<Site>>) -> Option<Need> {
        let holds_owners = sides.iter().zip(&self.owner_files).any(|(site, files)| {
            site.as_ref().is_some_and(|it| !it.reach.files.is_disjoint(files))
        });
        if holds_owners || !shortcuts::are_on() {
            return Some(Need::Objects);
        }
        if !is_reached(sides, self.trees) || !self.is_in_focus(sides) {
            return None;
        }
        // A deployer that names a folder which is not there fails, whatever the folder held.
        let is_lost = |it: &Site| {
            let mut paths = it.plan.recipes.iter().filter_map(Recipe::path);
            paths.any(|it| !Side::Head.of(self.trees).snapshot.is_folder(it))
        };
        if self.may_matter(sides) || Side::Head.of(sides).as_ref().is_some_and(is_lost) {
            return Some(Need::Objects);
        }
        let has_renderer = |it: &Site| it.reach.manifests.len() < it.reach.files.len();
        sides.iter().flatten().any(has_renderer).then_some(Need::Soundness)
    }

    fn is_in_focus(&self, sides: &Sides<Option<Site>>) -> bool {
        let Focus::Folder(folder) = Side::Head.of(self.trees).inputs.focus else { return true };
        sides.iter().flatten().any(|it| it.plan.path == *folder)
    }

    fn may_matter(&self, sides: &Sides<Option<Site>>) -> bool {
        let has_same_plan =
            matches!(sides, [Some(old), Some(new)] if old.plan.syncs_like(&new.plan));
        self.trees.iter().zip(sides).any(|(tree, site)| {
            site.as_ref().is_some_and(|site| {
                // Plain manifests do not act on each other, so only the changed ones count.
                let is_plain = has_same_plan
                    && site.reach.manifests.len() == site.reach.files.len()
                    && !site.reach.is_open;
                let changed = &tree.inputs.sources.changed;
                // A new workload may take the place of one that had storage.
                let base = Side::Base.of(self.trees).snapshot;
                let mut added = site.reach.manifests.iter().filter(|it| base.get(it).is_none());
                holds_storage(tree, site, |file| !is_plain || changed.contains(file))
                    || added.any(|it| tree.has_pods(it))
            })
        })
    }

    fn render(
        &self,
        sides: &Sides<Option<Site>>,
        earlier: Option<&Sides<Option<Site>>>,
    ) -> Sides<Option<Output>> {
        let known = |side: Side, site: &Site| {
            let before =
                [Some(sides), earlier].into_iter().flatten().filter_map(|it| side.of(it).as_ref());
            before.filter(|it| it.plan.renders_like(&site.plan)).find_map(|it| it.output.clone())
        };
        let [base_tree, head_tree] = self.trees;
        let render = |tree: &Tree<'_>, site: &Option<Site>| {
            site.as_ref().map(|site| {
                known(tree.side, site)
                    .unwrap_or_else(|| Arc::new(build::build(tree, &site.plan, &site.reach)))
            })
        };
        let [base, head] = sides;
        let outputs = if is_reached(sides, self.trees) || !shortcuts::are_on() {
            rayon::join(|| render(base_tree, base), || render(head_tree, head)).into()
        } else {
            let output = render(head_tree, head);
            [output.clone(), output]
        };
        self.progress.advance();
        outputs
    }
}

/// Whether a site's files, of those that `counts`, could put storage or a deployer into its output.
pub fn holds_storage(tree: &Tree<'_>, site: &Site, counts: impl Fn(&RepoPath) -> bool) -> bool {
    let vocabulary = tree.inputs.vocabulary;
    let is_loaded =
        tree.snapshot.load(site.reach.files.iter().filter_map(|it| tree.snapshot.get(it))).is_ok();
    let matters = |file: &RepoPath| {
        tree.bytes(file).is_some_and(|bytes| {
            bytes.ok().is_none_or(|it| {
                vocabulary.reacts_to_any_change(it)
                    || (counts(file) && vocabulary.mentions_storage(it))
            })
        })
    };
    site.reach.is_open
        || !is_loaded
        || site.plan.recipes.iter().any(has_own_storage_words)
        || site.reach.files.iter().any(matters)
}

/// The deployer's own patches and values can add storage that no file of the source shows.
fn has_own_storage_words(recipe: &Recipe) -> bool {
    match recipe {
        Recipe::Kustomize(recipe) => {
            recipe.edits.iter().any(|(_, node)| node.to_string().contains("olumeClaim"))
        }
        Recipe::Helm(recipe) => {
            recipe.values.iter().any(|it| !matches!(it, super::plan::Values::File(_)))
        }
        _ => false,
    }
}

pub fn is_reached(sides: &Sides<Option<Site>>, trees: &Sides<Tree<'_>>) -> bool {
    let [Some(base), Some(head)] = sides else { return true };
    let [tree, _] = trees;
    let changed = &tree.inputs.sources.changed;
    !base.plan.syncs_like(&head.plan)
        || [base, head].iter().any(|it| !it.reach.files.is_disjoint(changed))
}

pub fn site<'t>(table: &'t Table, id: &PlanId, side: Side) -> Option<&'t Site> {
    side.of(table.get(id)?).as_ref()
}

pub fn sites(table: &Table, side: Side) -> impl Iterator<Item = &Site> {
    table.values().filter_map(move |sides| side.of(sides).as_ref())
}

/// A site, then the one that deploys its owner, and so on.
pub fn lineage<'t>(
    table: &'t Table,
    start: &'t Site,
    side: Side,
) -> impl Iterator<Item = &'t Site> {
    std::iter::successors(Some(start), move |it| site(table, it.plan.parent.as_ref()?, side))
        .take(MAX_NESTING)
}

/// The plans of the deployers in a site's output, or in its files if it does not render.
fn children(tree: &Tree<'_>, table: &Table, id: &PlanId) -> Vec<Plan> {
    let side = tree.side;
    let is_discovering = !matches!(tree.inputs.focus, Focus::Application(_));
    let Some(parent) = site(table, id, side).filter(|_| is_discovering) else { return vec![] };
    let written: Vec<Object> = match parent.output.as_deref() {
        Some(Err(_)) => {
            let files = parent.reach.files.iter().filter(|it| {
                !tree.is_in_chart(it)
                    && (tree.holds(it, "argoproj.io") || tree.holds(it, "fluxcd.io"))
            });
            files.flat_map(|it| tree.objects(it).to_vec()).collect()
        }
        _ => vec![],
    };
    let outputs = lineage(table, parent, side).map(|it| match it.output.as_deref() {
        Some(Ok(built)) => &built.objects[..],
        _ => &written[..],
    });
    let context = Context { tree, root: &id.root, nearby: outputs.collect() };
    let own = context.nearby.first().copied().unwrap_or_default();
    let plans = own.iter().flat_map(|object| owners::plans(object, &context));
    let plans = plans.filter(|plan| !tree.inputs.is_excluded(&plan.path));
    plans
        .map(|plan| Plan {
            parent: Some(id.clone()),
            cluster: plan.cluster.or_else(|| parent.plan.cluster.clone()),
            ..plan
        })
        .collect()
}

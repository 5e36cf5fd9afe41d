//! Base against head: which deployment of base is which of head, and the same for their objects.
//! `deployment_pairs` matches the plans that discovery found, and `assemble` makes deployments of them.

pub mod accounting;
mod assemble;
mod bumps;
mod changed_inputs;
pub mod charts;
mod coverage;
mod deployment_pairs;
mod failures;
mod gaps;
pub mod index;
mod installs;
mod instances;
mod interim;
mod lifecycle;
mod likeness;
mod masking;
mod moves;
mod object_pairs;
mod pins;
mod possible_holders;
mod search;
mod sync_order;
mod undeployed;
mod upgrades;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use self::assemble::AffectedDeployments;
pub use self::bumps::{BumpCount, K3S_GROUP};
use self::charts::published;
use self::deployment_pairs::DeploymentPairs;
pub use self::index::Lifecycle;
use self::index::{
    Deployed, Deployment, DeploymentSearch, Deployments, Install, Pair, PossibleHolder, SearchKey,
    SnapshotChoice, check_names,
};
pub use self::interim::{Interim, InterimSearch, ObjectMove};
pub use self::object_pairs::pair_objects;
use self::search::RepositorySearch;
pub use self::upgrades::Upgrade;
use crate::common::{
    Memo, PathScope, Problem, RepoPath, Side, Unchecked, UncheckedLog, drop_in_background, yaml,
};
use crate::discover::{
    DeploymentId, Discovered, Plan, PlannedDeployment, Plans, RevisionDiff, Selection,
    upstream_urls, walk,
};
use crate::input::git::{Blob, FileTreePair, STDIN_NAME};
use crate::input::live::LiveClusters;
use crate::input::revision::{Manifest, Unread};
use crate::model::k8s::{Kind, OPERATORS};
use crate::render::RenderContext;

/// The deployments that the change reaches, with the rest of the repository at hand.
#[derive(Default)]
pub struct Comparison<'a> {
    pub reached: AffectedDeployments,
    rest: Option<RepositorySearch<'a>>,
    /// False for one Application, beside which nothing is discovered.
    is_searchable: bool,
    /// By the side, the target and the deployment that asks.
    installs: Memo<(Side, String, DeploymentId), Arc<[Install]>>,
}

impl<'a> Comparison<'a> {
    pub fn of_revisions(
        trees: &'a FileTreePair,
        context: RenderContext<'a>,
        selection: Selection<'a>,
        scope: &'a PathScope,
        unchecked: &UncheckedLog,
    ) -> Result<Self, Problem> {
        let is_discovering = !matches!(selection, Selection::Application(_));
        if is_discovering && trees.changed_count() == 0 {
            return Ok(Self::default());
        }
        let mut diff = RevisionDiff::new(trees, context, scope);
        if is_discovering {
            diff.load_for_search()?;
            trees.repository.infer_urls(|| {
                let urls: BTreeSet<_> = diff.revisions.iter().flat_map(upstream_urls).collect();
                Vec::from_iter(urls)
            });
        }
        let Discovered { mut plans, deployed, named, deployer_files } =
            walk::plan_and_render(&mut diff, selection);
        let unsearched = match selection {
            Selection::All => published::add_releases(&diff, &mut plans),
            Selection::Only { ids, releases } => {
                let wanted = releases.iter().filter(|it| ids.contains(&it.id));
                wanted.for_each(|it| published::add_known(&diff, &mut plans, it));
                vec![]
            }
            Selection::Folder(_) | Selection::Application(_) => vec![],
        };
        let mut pairs = DeploymentPairs::new(plans);
        undeployed::mark(&diff, &mut pairs, deployer_files.as_ref(), &named);
        unchecked.excuse(undeployed::paths(&pairs));
        let mut reached = assemble::reached(&diff, &pairs, unchecked);
        reached.coverage.is_whole_repository = matches!(selection, Selection::All);
        reached.unsearched = unsearched;
        let rest = Some(RepositorySearch::new(diff, pairs, deployed));
        Ok(Self { reached, rest, is_searchable: is_discovering, installs: Memo::default() })
    }

    /// Which of `snapshots` is of which deployment's cluster.
    pub fn choose<'s>(
        &self,
        snapshots: &'s LiveClusters,
        pairs: &[Pair<Deployed<'_>>],
        unchecked: &UncheckedLog,
    ) -> Result<SnapshotChoice<'s>, Problem> {
        let rest = if !snapshots.is_empty() { self.searchable() } else { None };
        let planned = || rest.iter().flat_map(|it| it.whereabouts());
        let clusters = planned().filter_map(|it| it.1).collect();
        if let Some(rest) = rest {
            let is_folder = |name: &str| {
                let folder = RepoPath::default().join(name);
                folder
                    .is_some_and(|it| rest.diff.revisions.iter().any(|own| own.tree.is_folder(&it)))
            };
            let is_standalone = |name: &str| planned().any(|it| it == (name, None));
            check_names(snapshots, &clusters, |name| is_standalone(name) || is_folder(name))?;
        }
        Ok(SnapshotChoice::new(snapshots, &clusters, pairs, self, unchecked))
    }

    /// The states between base and head in which a sync may do what no later one can undo.
    pub fn interim_states(&self, objects: &[Pair<Deployed<'_>>]) -> Vec<Interim> {
        self.searchable()
            .map(|it| interim::states(&it.diff, &it.pairs, objects))
            .unwrap_or_default()
    }

    pub fn lossy_upgrades(&self) -> Vec<Upgrade> {
        self.searchable().map(|it| upgrades::find(self, it)).unwrap_or_default()
    }

    /// The names of the Applications of head that deploy `folder`, rendered or not.
    pub fn applications_of(&self, folder: &RepoPath) -> Vec<String> {
        let plans = self.rest.iter().flat_map(|it| it.pairs.plans.all(Side::Head));
        let own = plans.filter(|it| it.plan.folders().any(|own| own == folder));
        own.filter_map(|it| it.plan.deployer.application_name()).map(str::to_owned).collect()
    }

    /// Each deployment of head, rendered or not, without its objects.
    pub fn planned(&self) -> Vec<Deployment> {
        let Some(RepositorySearch { diff, pairs, .. }) = &self.rest else { return vec![] };
        let deployment = |own: &PlannedDeployment| Deployment {
            is_named: diff.is_named(&pairs.plans, [None, Some(own)]),
            ..pairs.deployment(&own.plan)
        };
        pairs.plans.all(Side::Head).map(deployment).collect()
    }

    /// The releases of published charts, each with the users that it stands for.
    pub fn published_releases(&self) -> Vec<Plan> {
        let plans = self.rest.iter().flat_map(|it| it.pairs.plans.all(Side::Head));
        plans.map(|it| &it.plan).filter(|it| it.scenario.chart_users().is_some()).cloned().collect()
    }

    /// Whether a file goes into a deployment of base or into one above it.
    pub fn is_input(&self, id: &DeploymentId, file: &RepoPath) -> bool {
        let Some(plans) = self.rest.as_ref().map(|it| &it.pairs.plans) else { return false };
        let Some(own) = plans.get(Side::Base, id) else { return false };
        own.plan.owner.iter().any(|it| it.span().path() == file)
            || plans.lineage(Side::Base, own).iter().any(|it| {
                it.inputs.files.contains(file) || it.plan.references.value_files.contains(file)
            })
    }

    pub fn rendered_plans(&self) -> Plans {
        let all = self.rest.iter().flat_map(|it| &it.pairs.plans.0);
        let rendered =
            all.filter(|(_, sides)| sides.iter().flatten().any(|it| it.output().is_some()));
        Plans(rendered.map(|(id, sides)| (id.clone(), sides.clone())).collect())
    }

    fn searchable(&self) -> Option<&RepositorySearch<'a>> {
        if self.is_searchable { self.rest.as_ref() } else { None }
    }

    /// Two files that the user named, as one deployment. Both are read as manifests.
    pub fn of_files(old: &Blob, new: &Blob, kinds: &[Kind], unchecked: &UncheckedLog) -> Self {
        let [base, head] = [old, new].map(|blob| Manifest::read(blob, kinds));
        for problem in base.problems.iter().chain(&head.problems) {
            unchecked.add(Unchecked::fatal(&new.path, problem.clone()));
        }
        for (side, is_head) in [(&base, false), (&head, true)] {
            if side.objects.is_empty() && side.problems.is_empty() {
                let problem = Problem::new("it holds no Kubernetes object")
                    .help("If it is a renderer's output, check that the renderer succeeded.");
                if !yaml::documents(&side.file).is_empty() {
                    unchecked.add(Unchecked::fatal(&side.file.path, problem));
                } else if is_head || old.path.as_str() == STDIN_NAME {
                    unchecked.add(Unchecked::unknowable(&side.file.path, problem));
                }
            }
        }
        let deployments = [base, head].map(|Manifest { objects, problems, .. }| {
            // The two are one file, whatever their names: any object may be in the broken part.
            let anything = || Unread::Unknown(new.path.clone());
            let unread = Vec::from_iter((!problems.is_empty()).then(anything));
            let objects = objects.into();
            [Deployment { objects, unread, ..Deployment::folder(&new.path) }].into_iter().collect()
        });
        Self {
            reached: AffectedDeployments { deployments, ..Default::default() },
            ..Self::default()
        }
    }

    /// Frees it without making the report wait.
    pub fn discard(self) {
        drop_in_background((self.reached, self.rest.map(RepositorySearch::into_owned)));
    }
}

impl DeploymentSearch for Comparison<'_> {
    fn reached(&self, side: Side) -> &Deployments {
        side.of(&self.reached.deployments)
    }

    fn candidates(&self, side: Side, key: &SearchKey) -> Arc<[PossibleHolder]> {
        self.searchable().map(|rest| rest.candidates(side, key)).unwrap_or_default()
    }

    fn remote_releases(
        &self,
        side: Side,
        parent: &PossibleHolder,
        key: &SearchKey,
    ) -> Vec<PossibleHolder> {
        self.searchable().map(|rest| rest.remote_releases(side, parent, key)).unwrap_or_default()
    }

    fn render(&self, side: Side, candidates: Vec<PossibleHolder>) -> Vec<PossibleHolder> {
        match self.searchable() {
            Some(rest) => rest.render(side, candidates),
            None => candidates,
        }
    }

    fn installs(&self, side: Side, target: &str, own: &Deployment) -> Arc<[Install]> {
        let Some(operator) = OPERATORS.get(target) else { return Arc::default() };
        self.installs.get(&(side, target.to_owned(), own.id.clone()), || match self.searchable() {
            Some(rest) => installs::find(rest, side, operator, own).into(),
            None => self.reached(side).iter().flat_map(|it| Install::among(it, operator)).collect(),
        })
    }
}

//! Which deployment of base is which of head. They are matched by their owner's name, else by
//! their path, so that one stays itself when its owner moves or another tool takes it over.

use std::collections::{BTreeMap, BTreeSet};

use super::index::Deployment;
use super::instances::{Instances, have_other_destinations};
use super::lifecycle::{Lifecycle, Transition};
use crate::common::{RepoPath, Side, Sides};
use crate::discover::{
    ClusterName, DeploymentId, DeploymentKind, DeploymentPair, Plan, PlanOrigin, PlannedDeployment,
    Plans, Promotion, Scenario, sets,
};
use crate::model::k8s::Object;
use crate::model::outcome::Assumption;
use crate::render::helm::ValuesFile;
use crate::sync::{Deployer, Owner, Tool};

pub struct DeploymentPairs {
    pub plans: Plans,
    /// An outermost folder that was renamed is still the same cluster: its old and its new name.
    renamed_root: Option<(String, String)>,
    /// Names that several owners have on one side.
    ambiguous: BTreeSet<String>,
    /// Such names among the owners that a deployment holds. They go into fingerprints, and so
    /// must not depend on a namesake that is applied by hand.
    ambiguous_if_held: BTreeSet<String>,
    hand_applied_roots: BTreeSet<String>,
    /// The names that deployments of several kinds have on one side.
    of_several_kinds: BTreeSet<String>,
    by_key: BTreeMap<PairKey, Sides<Option<DeploymentId>>>,
    /// The deployments that no cluster runs, on either side.
    undeployed: BTreeSet<PairKey>,
    /// The tool of all the repository's deployers, if they have one.
    only_tool: Option<Tool>,
    instances: Instances,
}

/// The name, and the kind unless another tool may take the deployment over under that name.
type PairKey = (String, Option<DeploymentKind>);

impl DeploymentPairs {
    pub fn new(plans: Plans, undeployed: &Sides<BTreeSet<DeploymentId>>) -> Self {
        let [old, new] = Side::BOTH.map(|side| {
            let owned = plans
                .all(side)
                .filter(|it| it.plan.owner.is_some() && !it.plan.ownership.is_hand_applied);
            owned.map(|it| &*it.plan.id.root).collect::<BTreeSet<_>>()
        });
        let renamed_root = match (&*Vec::from_iter(&old - &new), &*Vec::from_iter(&new - &old)) {
            ([old], [new]) => Some(((*old).to_owned(), (*new).to_owned())),
            _ => None,
        };
        let repeated = |counts: fn(&Plan) -> bool| {
            let on = |side| {
                let mut seen = BTreeSet::new();
                let names = plans
                    .all(side)
                    .filter(move |it| counts(&it.plan))
                    .map(|it| short_name(&it.plan.id));
                names.filter(move |name| !seen.insert(name.clone()))
            };
            Side::BOTH.into_iter().flat_map(on).collect()
        };
        let (ambiguous, ambiguous_if_held) =
            (repeated(|_| true), repeated(|plan| !plan.ownership.is_hand_applied));
        let all = Side::BOTH.into_iter().flat_map(|side| plans.all(side));
        let hand_applied_roots = all
            .filter(|it| it.plan.ownership.is_hand_applied)
            .map(|it| it.plan.id.root.clone())
            .collect();
        let mut pairs = Self {
            instances: Instances::new(&plans),
            undeployed: BTreeSet::new(),
            only_tool: only_tool(&plans),
            plans,
            renamed_root,
            ambiguous,
            ambiguous_if_held,
            hand_applied_roots,
            of_several_kinds: BTreeSet::new(),
            by_key: BTreeMap::new(),
        };
        for side in Side::BOTH {
            let mut kinds = BTreeMap::new();
            for PlannedDeployment { plan: Plan { id, .. }, .. } in pairs.plans.all(side) {
                if kinds.insert(pairs.name(id), id.kind).is_some_and(|other| other != id.kind) {
                    pairs.of_several_kinds.insert(pairs.name(id));
                }
            }
        }
        for side in Side::BOTH {
            for PlannedDeployment { plan, .. } in pairs.plans.all(side) {
                let key = pairs.key(&plan.id);
                *side.of_mut(pairs.by_key.entry(key).or_default()) = Some(plan.id.clone());
            }
        }
        pairs.set_undeployed(undeployed);
        pairs
    }

    /// A deployer that the change parks is removed, though its manifest is still there.
    fn set_undeployed(&mut self, [in_base, in_head]: &Sides<BTreeSet<DeploymentId>>) {
        let mut removed = Vec::new();
        for (key, [base, head]) in &self.by_key {
            let base = base.as_ref().filter(|id| !in_base.contains(id));
            // A plain folder is planned on both sides, even where it has no files.
            let live = base
                .and_then(|id| self.plans.get(Side::Base, id))
                .filter(|it| it.plan.owner.is_some() || !it.inputs.files.is_empty());
            let head = head.as_ref().and_then(|id| self.plans.get(Side::Head, id));
            let is_parked = |own: &PlannedDeployment| {
                in_head.contains(&own.plan.id)
                    || self
                        .plans
                        .lineage(Side::Head, own)
                        .iter()
                        .any(|it| self.leaves_parent(&it.plan))
            };
            match (live, head) {
                (None, Some(head)) if is_parked(head) => self.undeployed.extend([key.clone()]),
                (None, None) if base.is_none() => self.undeployed.extend([key.clone()]),
                (Some(live), Some(head))
                    if live.plan.ownership.parent.is_some() && is_parked(head) =>
                {
                    removed.push((key.clone(), head.plan.id.clone()));
                }
                _ => {}
            }
        }
        for (key, id) in removed {
            self.by_key.entry(key).and_modify(|[_, head]| *head = None);
            self.plans.0.entry(id).and_modify(|[_, head]| *head = None);
        }
    }

    /// Whether a deployer that stays has applied its owner so far, and now none does.
    fn leaves_parent(&self, head: &Plan) -> bool {
        let is_loose = match &head.ownership.parent {
            Some(parent) => parent.kind == DeploymentKind::Standalone,
            None => head.ownership.is_hand_applied,
        };
        let holder = || {
            let parent = self.paired(Side::Base, &head.id)?.plan.ownership.parent.as_ref()?;
            self.successor(&self.plans.get(Side::Base, parent)?.plan)
        };
        // In a loop of deployers, the holder is one of its own descendants.
        is_loose
            && holder().is_some_and(|it| it.plan.owner.is_some() && it.plan.id.root != head.id.root)
    }

    pub fn is_deployed(&self, id: &DeploymentId) -> bool {
        self.undeployed.is_empty() || !self.undeployed.contains(&self.key(id))
    }

    /// The files and folders that go only into deployments which no cluster runs.
    pub fn undeployed_paths(&self) -> BTreeSet<RepoPath> {
        let all = self.plans.0.values().flatten().flatten();
        let (live, parked): (Vec<_>, Vec<_>) = all.partition(|it| self.is_deployed(&it.plan.id));
        let own = parked.iter().flat_map(|it| it.inputs.files.iter().chain([&it.plan.path]));
        let mut paths: BTreeSet<&RepoPath> = own.collect();
        if !paths.is_empty() {
            let shared = live.iter().flat_map(|it| it.inputs.files.iter().chain([&it.plan.path]));
            for path in shared {
                paths.remove(path);
            }
        }
        paths.into_iter().cloned().collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = DeploymentPair<'_>> {
        self.by_key.iter().map(|((name, _), ids)| {
            let sides = Side::BOTH.map(|side| self.plans.get(side, side.of(ids).as_ref()?));
            DeploymentPair { name, sides }
        })
    }

    /// A plan as a deployment with no objects. Both sides of a pair get one id.
    pub fn deployment(&self, plan: &Plan) -> Deployment {
        let root = DeploymentId::standalone(plan.id.root.clone());
        let mut outermost = self.plans.both(&plan.id).chain(self.plans.both(&root));
        Deployment {
            id: self.successor(plan).map_or(plan, |head| &head.plan).id.clone(),
            name: self.name(&plan.id),
            cluster: self.cluster(plan),
            deployer: match plan.deployer {
                Deployer::Unknown { .. } => Deployer::Unknown { only_tool: self.only_tool },
                _ => plan.deployer.clone(),
            },

            scenario: match &plan.scenario {
                _ if !self.is_deployed(&plan.id) => Scenario::NotDeployed,
                // That depends on both sides, so `assemble` adds it.
                Scenario::Promotion(_) => Scenario::Live,
                own => own.clone(),
            },
            is_test: outermost.any(|it| it.plan.origin == PlanOrigin::ValuesFile(ValuesFile::Test)),
            assumptions: plan.assumptions.iter().cloned().chain(assumptions(plan)).collect(),

            owner: plan.owner.clone().map(|object| {
                let mut parents = plan.ownership.parent.iter().flat_map(|id| self.plans.both(id));
                Owner { object, is_reapplied: parents.any(|it| it.plan.deployer.syncs_by_itself()) }
            }),
            ..Deployment::folder(&plan.path)
        }
    }

    /// The plan of the deployment with this id on one side.
    pub fn planned(&self, side: Side, id: &DeploymentId) -> Option<&PlannedDeployment> {
        self.plans.get(side, id).or_else(|| self.paired(side, id))
    }

    /// One side of the pair that the plan with this id is in.
    fn paired(&self, side: Side, id: &DeploymentId) -> Option<&PlannedDeployment> {
        self.plans.get(side, side.of(self.by_key.get(&self.key(id))?).as_ref()?)
    }

    pub fn lifecycle(&self, base: &PlannedDeployment) -> Lifecycle {
        let lineage = self.plans.lineage(Side::Base, base).into_iter();
        let transitions = lineage.map(|planned @ PlannedDeployment { plan: live, .. }| {
            let next = self.successor(live).map(|head| &head.plan);
            Transition {
                live,
                next,
                changes_cluster: next.is_some_and(|it| self.cluster(live) != self.cluster(it)),
                changes_instance: next.is_some_and(|next| {
                    self.changes_root(&live.id, &next.id)
                        || have_other_destinations(&self.plans, live, next)
                }),
                owner_remains: live.owner.as_ref().is_some_and(|it| self.still_has(live, it)),
                renames_itself: self.renames_itself(planned),
                may_remain: next.is_none().then(|| sets::may_remain(&self.plans, live)).flatten(),
                loses_cluster: next.is_none() && sets::loses_cluster(&self.plans, live),
            }
        });
        Lifecycle::of(&transitions.collect::<Vec<_>>())
    }

    /// Whether it moves between outermost deployments that belong to two clusters.
    fn changes_root(&self, live: &DeploymentId, next: &DeploymentId) -> bool {
        self.instances.are_apart(self.root(live), &next.root)
    }

    /// A set that generates nothing has no plan, so its parent's output counts too.
    fn still_has(&self, live: &Plan, owner: &Object) -> bool {
        let parent =
            live.ownership.parent.as_ref().and_then(|id| self.planned(Side::Head, id)?.output());
        self.instances.still_has(owner, self.root(&live.id))
            || parent
                .is_some_and(|it| it.objects.iter().any(|own| own.identity() == owner.identity()))
    }

    /// A root's own sync applies its new name, and prunes the old one.
    fn renames_itself(&self, base: &PlannedDeployment) -> bool {
        let is_root = |plan: &Plan| {
            plan.owner.is_some()
                && plan.ownership.parent.is_none()
                && !plan.ownership.is_hand_applied
        };
        let is_renamed = |head: &PlannedDeployment| {
            is_root(&head.plan)
                && head.plan.path == base.plan.path
                && self.plans.get(Side::Base, &head.plan.id).is_none()
        };
        is_root(&base.plan) && self.plans.all(Side::Head).any(is_renamed)
    }

    pub fn successor(&self, plan: &Plan) -> Option<&PlannedDeployment> {
        self.paired(Side::Head, &plan.id)
    }

    pub fn cluster(&self, plan: &Plan) -> Option<ClusterName> {
        let Some(own) = &plan.cluster else {
            // A file that is applied by hand says nothing of the cluster, wherever it moves.
            let is_by_hand =
                |head: &&Plan| plan.ownership.is_hand_applied || head.ownership.is_hand_applied;
            let latest =
                self.successor(plan).map(|head| &head.plan).filter(is_by_hand).unwrap_or(plan);
            return plan
                .owner
                .as_ref()
                .map(|_| ClusterName::Name(self.root(&latest.id).to_owned()));
        };
        let live = self.paired(Side::Base, &plan.id).map(|it| &it.plan.id);
        if *own == ClusterName::in_cluster()
            && live.is_some_and(|it| *it != plan.id && self.changes_root(it, &plan.id))
        {
            return Some(ClusterName::Name(plan.id.root.clone()));
        }
        let in_head = self.successor(plan).and_then(|head| head.plan.cluster.as_ref());
        Some(in_head.filter(|new| own.may_respell(new)).unwrap_or(own).clone())
    }

    fn root<'a>(&'a self, id: &'a DeploymentId) -> &'a str {
        self.renamed_root
            .as_ref()
            .filter(|(old, _)| *old == id.root)
            .map_or(&id.root, |(_, new)| new)
    }

    fn key(&self, id: &DeploymentId) -> PairKey {
        let name = self.name(id);
        let needs_kind =
            id.kind == DeploymentKind::HelmRelease || self.of_several_kinds.contains(&name);
        (name, needs_kind.then_some(id.kind))
    }

    /// The `deployment` of a report. Fingerprints hold it, so its form never changes.
    fn name(&self, id: &DeploymentId) -> String {
        let name = short_name(id);
        let ambiguous = if self.hand_applied_roots.contains(&id.root) {
            &self.ambiguous
        } else {
            &self.ambiguous_if_held
        };
        match (id.kind, &id.namespace) {
            (DeploymentKind::Standalone, _) => name,
            _ if !ambiguous.contains(&name) => name,
            (DeploymentKind::HelmRelease, _) | (_, None) => format!("{name} in {}", self.root(id)),
            (_, Some(namespace)) => format!("{namespace}/{name} in {}", self.root(id)),
        }
    }
}

fn only_tool(plans: &Plans) -> Option<Tool> {
    let all = plans.0.values().flatten().flatten().filter(|it| it.plan.folders().next().is_some());
    let mut tools = all.filter_map(|it| match it.plan.id.kind {
        DeploymentKind::Standalone => None,
        DeploymentKind::Application | DeploymentKind::ApplicationSet => Some(Tool::ArgoCd),
        DeploymentKind::Kustomization
        | DeploymentKind::HelmRelease
        | DeploymentKind::ResourceSet => Some(Tool::Flux),
    });
    let first = tools.next()?;
    tools.all(|it| it == first).then_some(first)
}

fn short_name(
    DeploymentId { kind, namespace, name, variant, promotion, .. }: &DeploymentId,
) -> String {
    let name = variant.as_ref().map_or(name.clone(), |path| format!("{name} ({path})"));
    let name = match promotion {
        Promotion::NotNeeded => name,
        Promotion::OfOwnPin => format!("{name} once promoted"),
        Promotion::OfParent => format!("{name} once its parent is promoted"),
    };
    match kind {
        DeploymentKind::HelmRelease => {
            format!("{}/{name}", namespace.as_deref().unwrap_or("default"))
        }
        DeploymentKind::ApplicationSet => format!("ApplicationSet {name}"),
        DeploymentKind::ResourceSet => format!("ResourceSet {name}"),
        _ => name,
    }
}

pub fn assumptions(plan: &Plan) -> impl Iterator<Item = Assumption> {
    plan.sources.iter().filter_map(|source| {
        let tag = source.files.tree()?.found.clone()?;
        Some(Assumption::PinIs { pin: source.pin()?.to_string(), tag })
    })
}

//! A deployment that ends because its owner or folder is renamed or moved: which edit did that.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::deployment_pairs::DeploymentPairs;
use super::index::{Deployment, Lifecycle, Move};
use crate::common::yaml::{Node, Written};
use crate::common::{RepoPath, Side, Span};
use crate::discover::{
    ChangedFile, DeploymentId, Plan, PlanOrigin, PlannedDeployment, RevisionDiff,
};
use crate::input::revision::{CHART_FILE, has_manifest_name};
use crate::model::outcome::{Cause, OwnerPart, Subject};
use crate::render::RenderSource;
use crate::render::helm::ChartSource;
use crate::sync::DeploymentKind;

/// What a deployment keeps through a rename or a move.
#[derive(PartialEq, Eq, Hash)]
enum Sign<'a> {
    Folder(&'a RepoPath),
    Chart(&'a str),
    Content(&'a [u8]),
}

type NewPlans<'a> = HashMap<(DeploymentKind, Sign<'a>), Vec<&'a PlannedDeployment>>;

pub struct Moves<'a> {
    diff: &'a RevisionDiff<'a>,
    pairs: &'a DeploymentPairs,
    new: OnceCell<NewPlans<'a>>,
}

impl<'a> Moves<'a> {
    pub fn new(diff: &'a RevisionDiff<'a>, pairs: &'a DeploymentPairs) -> Self {
        Self { diff, pairs, new: OnceCell::new() }
    }

    /// The deployments that only head has, by each of their signs.
    fn index_new(&self) -> NewPlans<'a> {
        let new =
            self.pairs.iter().filter_map(|it| if let [None, new] = it.sides { new } else { None });
        let keyed = |planned: &'a PlannedDeployment| {
            let signs = signs(self.diff, Side::Head, planned).into_iter();
            signs.map(move |sign| ((planned.plan.id.kind, sign), planned))
        };
        new.flat_map(keyed).into_group_map()
    }

    /// `deployment` is that of `base`, with its lifecycle.
    pub fn of(&self, base: &'a PlannedDeployment, deployment: &Deployment) -> Option<Move> {
        let changes = &deployment.changes;
        match deployment.lifecycle {
            Lifecycle::Abandoned(_) => None,
            Lifecycle::Synced if let Some(ignored) = self.newly_ignored(base) => Some(ignored),
            // Where its own files change too, those say better why an object is gone.
            Lifecycle::Synced if base.reads_any(self.diff.files) => None,
            Lifecycle::Synced => self.between(base, self.pairs.successor(&base.plan)?, changes),
            Lifecycle::Deleted { .. } => {
                self.pairs.plans.lineage(Side::Base, base).into_iter().rev().find_map(|old| {
                    let paired = self.pairs.successor(&old.plan);
                    let new = paired.or_else(|| self.renamed(old))?;
                    let is_kept = paired.is_some() && old.plan.has_owner_of(&new.plan);
                    if !is_kept { self.between(old, new, changes) } else { None }
                })
            }
        }
    }

    /// A file with storage, or with a Namespace, that Flux leaves out from now on.
    fn newly_ignored(&self, base: &PlannedDeployment) -> Option<Move> {
        let (new, head) = (self.pairs.successor(&base.plan)?, self.diff.revision(Side::Head));
        let matters = |file: &&RepoPath| self.diff.shows_storage(Side::Head, file);
        let file = new.inputs.ignored.difference(&base.inputs.ignored).find(matters)?;
        let name = Written::name(file.as_str(), &Node::synthetic(file).span);
        let subject = Subject::Owner { kind: "Flux".to_owned(), part: OwnerPart::IgnoredFile };
        Some(Move {
            causes: vec![Cause { subject, old: None, new: Some(name) }],
            files: vec![],
            template: None,
            folder: head.source_ignore(new.plan.references.source_ignore.as_ref()?).place_of(file),
            takes_name: false,
        })
    }

    /// The new deployment that has the most in common with `old`.
    fn renamed(&self, old: &'a PlannedDeployment) -> Option<&'a PlannedDeployment> {
        // Past this many, a sign such as a common kustomization tells nothing.
        const MOST_ALIKE: usize = 3;
        let mut votes: BTreeMap<&DeploymentId, (usize, &PlannedDeployment)> = BTreeMap::new();
        for sign in signs(self.diff, Side::Base, old) {
            let new = self.new.get_or_init(|| self.index_new());
            let mut alike = new.get(&(old.plan.id.kind, sign)).cloned().unwrap_or_default();
            // A set deploys one folder to many clusters.
            if alike.len() > MOST_ALIKE && old.plan.generation.is_some() {
                alike.retain(|new| new.plan.cluster == old.plan.cluster);
            }
            if alike.len() > MOST_ALIKE {
                continue;
            }
            for new in alike {
                votes.entry(&new.plan.id).or_insert((0, new)).0 += 1;
            }
        }
        votes.into_values().max_by_key(|(count, _)| *count).map(|(_, new)| new)
    }

    fn between(
        &self,
        PlannedDeployment { plan: old, .. }: &PlannedDeployment,
        new: &PlannedDeployment,
        changes: &[ChangedFile],
    ) -> Option<Move> {
        let kind = old.owner.as_ref()?.kind();
        let nowhere = Node::synthetic(&old.path).span;
        let edit = |kind: &str, part, of: &dyn Fn(&Plan) -> Option<String>| {
            let (before, after) = of(old).zip(of(&new.plan)).filter(|(a, b)| a != b)?;
            let [old, new] = [before, after].map(|it| Some(Written::name(&it, &nowhere)));
            Some(Cause { subject: Subject::Owner { kind: kind.to_owned(), part }, old, new })
        };
        let generated = |plan: &Plan| {
            matches!(plan.origin, PlanOrigin::Generated { .. }).then(|| plan.id.name.clone())
        };
        let folder = edit(kind, OwnerPart::Path, &|it| Some(it.folders().next()?.to_string()));
        let has_moved = folder.is_some();
        let causes = [
            edit(kind, OwnerPart::Name, &|plan| Some(plan.owner.as_ref()?.name.clone())),
            edit(kind, OwnerPart::Namespace, &|plan| plan.owner.as_ref()?.namespace.clone()),
            edit("Application", OwnerPart::Name, &generated),
            folder,
        ];
        let causes: Vec<Cause> = causes.into_iter().flatten().collect();
        // Every line of a moved file is new and may hold the new name by chance, so such a file
        // counts only if it may hold the owner.
        let may_name_it = |file: &&ChangedFile| {
            let is_content = [&old.path, &new.plan.path].iter().any(|it| file.path.is_within(it));
            !(has_moved && is_content) || file.new.iter().any(|it| it.text.contains(kind))
        };
        let [before, after] =
            [old, &new.plan].map(|it| it.owner.as_ref()?.root.at("spec.template.metadata.name"));
        let subject = Subject::Owner { kind: kind.to_owned(), part: OwnerPart::Name };
        (!causes.is_empty()).then(|| Move {
            template: (before != after).then(|| Cause::of(subject, before, after)),
            causes,
            files: changes.iter().filter(may_name_it).cloned().collect(),
            folder: if has_moved { self.first_line(new) } else { None },
            takes_name: new.plan.ownership.displaces_namesake && !old.ownership.displaces_namesake,
        })
    }

    /// A folder has no line, so that of its kustomization, its chart or a manifest stands for it.
    fn first_line(&self, new: &PlannedDeployment) -> Option<Span> {
        let (head, folder) = (self.diff.revision(Side::Head), &new.plan.path);
        let chart = if head.charts.contains(folder) { folder.join(CHART_FILE) } else { None };
        let is_manifest = |file: &&RepoPath| {
            file.is_within(folder) && has_manifest_name(file) && !head.holds(file, "Secret")
        };
        let manifest = || new.inputs.files.iter().find(is_manifest).cloned();
        let file = head.text(&head.kustomization_file(folder).or(chart).or_else(manifest)?)?;
        Some(Span::new(&file, 0..file.text.lines().next()?.len()))
    }
}

fn signs<'a>(
    diff: &'a RevisionDiff<'_>,
    side: Side,
    planned: &'a PlannedDeployment,
) -> Vec<Sign<'a>> {
    let (plan, revision) = (&planned.plan, diff.revision(side));
    let charts = plan.renderers().filter_map(RenderSource::helm).filter_map(|it| match &it.chart {
        ChartSource::Remote(remote) => Some(Sign::Chart(&remote.name)),
        ChartSource::Local(_) => None,
    });
    let changed = planned.inputs.files.intersection(diff.files);
    let contents = changed.filter_map(|file| revision.bytes(file)?.ok()).map(Sign::Content);
    plan.folders().map(Sign::Folder).chain(charts).chain(contents).collect()
}

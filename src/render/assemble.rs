//! From rendered plans to deployments: names them, says what becomes of those that head lacks, and
//! lists what could not be rendered.

use std::collections::{BTreeMap, BTreeSet};

use super::build::{Built, Failure, FailureKind};
use super::explore::{Sides, Site, Table, is_reached, lineage, site};
use super::plan::{Plan, PlanId, Recipe};
use super::tree::Tree;
use super::{Rendered, review, volatile};
use crate::deployer::{Ending, Tool};
use crate::deployment::{ChangedFile, Deployment};
use crate::path::RepoPath;
use crate::place::TextFile;
use crate::problem::{Problem, Unchecked};
use crate::storage::edit::Edit;
use crate::yaml;

const BASE: usize = 0;
const HEAD: usize = 1;

/// The deployments that share a gap: by path, whether they are removed, reason and help.
type Gaps = BTreeMap<(RepoPath, bool, String, &'static str), Vec<String>>;

pub struct Assembler<'a> {
    trees: &'a Sides<Tree<'a>>,
    table: &'a Table,
    /// An outermost folder that was renamed is still the same cluster.
    renamed_root: Option<(&'a str, &'a str)>,
    /// Names that several owners have on one side.
    ambiguous: BTreeSet<String>,
    by_name: BTreeMap<String, Sides<Option<&'a Site>>>,
}

impl<'a> Assembler<'a> {
    pub fn new(trees: &'a Sides<Tree<'a>>, table: &'a Table) -> Self {
        let sites = |side: usize| table.values().filter_map(move |sides| sides.get(side)?.as_ref());
        let [old, new] = [BASE, HEAD].map(|side| {
            sites(side)
                .filter(|it| it.plan.owner.is_some())
                .map(|it| &*it.plan.id.root)
                .collect::<BTreeSet<_>>()
        });
        let (gone, come): (Vec<_>, Vec<_>) =
            (old.difference(&new).collect(), new.difference(&old).collect());
        let renamed_root = match (gone.as_slice(), come.as_slice()) {
            ([old], [new]) => Some((**old, **new)),
            _ => None,
        };
        let mut ambiguous = BTreeSet::new();
        for side in [BASE, HEAD] {
            let mut seen = BTreeSet::new();
            ambiguous.extend(
                sites(side)
                    .map(|it| short_name(&it.plan.id))
                    .filter(|name| !seen.insert(name.clone())),
            );
        }
        let mut own = Self { trees, table, renamed_root, ambiguous, by_name: BTreeMap::new() };
        for side in [BASE, HEAD] {
            for site in sites(side) {
                let name = own.name(&site.plan.id);
                own.by_name
                    .entry(name)
                    .or_default()
                    .get_mut(side)
                    .into_iter()
                    .for_each(|it| *it = Some(site));
            }
        }
        own
    }

    fn root(&self, id: &'a PlanId) -> &'a str {
        self.renamed_root.filter(|(old, _)| *old == id.root).map_or(&id.root, |(_, new)| new)
    }

    fn name(&self, id: &'a PlanId) -> String {
        match short_name(id) {
            name if id.tool == Tool::Unknown || !self.ambiguous.contains(&name) => name,
            name if id.namespace.is_empty() || id.tool == Tool::Helm => {
                format!("{name} in {}", self.root(id))
            }
            name => format!("{}/{name} in {}", id.namespace, self.root(id)),
        }
    }

    fn cluster(&self, plan: &'a Plan) -> Option<String> {
        plan.cluster.clone().or_else(|| plan.owner.as_ref().map(|_| self.root(&plan.id).to_owned()))
    }

    /// A deployment with no changes attached.
    pub fn deployment(&self, site: &'a Site, built: &Built) -> Deployment {
        Deployment {
            name: self.name(&site.plan.id),
            cluster: self.cluster(&site.plan),
            deployer: site.plan.deployer.clone(),
            objects: built.objects.clone(),
            unread: built.unread.clone(),
            ..Deployment::folder(&site.plan.path)
        }
    }

    pub fn assemble(&self) -> Rendered {
        let mut rendered = Rendered::default();
        let (mut parsed, mut gaps) = (BTreeSet::new(), Gaps::new());
        for (name, sides) in &self.by_name {
            let sites = || sides.iter().flatten();
            let is_unreached =
                |id| self.table.get(id).is_some_and(|it| !is_reached(it, self.trees));
            if sites().all(|it| is_unreached(&it.plan.id)) || self.is_hidden_by_failure(sides) {
                continue;
            }
            for site in sites() {
                // A renderer reports on its own files; the others are parsed here.
                parsed.extend(if site.output.is_some() || !site.reach.charts.is_empty() {
                    &site.reach.manifests
                } else {
                    &site.reach.files
                });
            }
            match sides.map(|site| site.and_then(|it| Some((it, it.output.as_deref()?.as_ref())))) {
                [_, Some((site, Err(failure)))] | [Some((site, Err(failure))), _] => {
                    rendered.unchecked.extend(self.failure(name, site, failure, sides));
                }
                [base, head] => {
                    let built = |it: Option<(&'a Site, Result<&'a Built, _>)>| {
                        it.and_then(|(site, built)| Some((site, built.ok()?)))
                    };
                    self.add(name, [built(base), built(head)], &mut rendered, &mut gaps);
                }
            }
        }
        rendered.unchecked.extend(gaps.into_iter().map(
            |((path, is_removed, reason, help), names)| {
                let who = match names.as_slice() {
                    [only] => only.clone(),
                    _ => format!(
                        "{} and {} more",
                        names.first().map_or("", String::as_str),
                        names.len() - 1
                    ),
                };
                let joint = if is_removed { ", now removed:" } else { ":" };
                Unchecked::unknowable(
                    &path,
                    Problem::new(format!("{who}{joint} {reason}")).help(help),
                )
            },
        ));
        let [base, head] = self.trees;
        rendered.unchecked.extend(review::changed_files(base, head, parsed));
        rendered
    }

    /// A deployer that is on one side only may just be missing from a parent that did not render.
    fn is_hidden_by_failure(&self, sides: &Sides<Option<&Site>>) -> bool {
        let (own, side) = match *sides {
            [Some(base), None] => (base, BASE),
            [None, Some(head)] => (head, HEAD),
            _ => return false,
        };
        let has_failed = |it: &Site| matches!(it.output.as_deref(), Some(Err(_)));
        lineage(self.table, own, side)
            .skip(1)
            .filter_map(|it| self.table.get(&it.plan.id))
            .flatten()
            .flatten()
            .any(has_failed)
    }

    fn failure(
        &self,
        name: &str,
        site: &Site,
        failure: &Failure,
        sides: &Sides<Option<&Site>>,
    ) -> Option<Unchecked> {
        let [base_failed, head_failed] =
            sides.map(|it| matches!(it.and_then(|it| it.output.as_deref()), Some(Err(_))));
        let [tree, _] = self.trees;
        let [_, head_tree] = self.trees;
        let holds_storage = [tree, head_tree].iter().zip(sides).any(|(tree, it)| {
            it.is_some_and(|it| super::explore::holds_storage(tree, it, |_| true))
        });
        let problem = Problem {
            message: format!("{name} does not render: {}", failure.problem.message),
            ..failure.problem.clone()
        };
        let is_default_values = site.plan.owner.is_none()
            && matches!(&site.plan.recipes[..], [Recipe::Helm(it)] if it.values.is_empty());
        let is_old_news = base_failed || (is_default_values && matches!(sides, [None, _]));
        let path = &site.plan.path;
        Some(match failure.kind {
            FailureKind::Environment if holds_storage => Unchecked::fatal(path, problem),
            FailureKind::Broken if head_failed && !is_old_news => Unchecked::fatal(path, problem),
            _ if !holds_storage || (is_default_values && self.has_working_values(path)) => {
                return None;
            }
            FailureKind::Broken if base_failed => {
                Unchecked::broken_in_base(path, &Problem { place: None, ..problem })
            }
            _ => Unchecked::unknowable(path, problem),
        })
    }

    fn has_working_values(&self, chart: &RepoPath) -> bool {
        self.by_name.values().any(|sides| {
            sides
                .iter()
                .flatten()
                .all(|it| it.plan.path == *chart && matches!(it.output.as_deref(), Some(Ok(_))))
        })
    }

    fn add(
        &self,
        name: &str,
        built: Sides<Option<(&'a Site, &'a Built)>>,
        rendered: &mut Rendered,
        gaps: &mut Gaps,
    ) {
        let changes = self.changes(built.map(|it| it.map(|it| it.0)));
        let [mut base, mut head] = built.map(|it| {
            it.map(|(site, built)| Deployment {
                changes: changes.clone(),
                ..self.deployment(site, built)
            })
        });
        let volatile: Vec<_> =
            built.iter().flatten().flat_map(|(_, built)| built.volatile.clone()).collect();
        volatile::mask(base.as_mut(), head.as_mut(), &volatile);

        if let [Some((old, _)), _] = built {
            base.iter_mut().for_each(|it| it.ending = self.ending(old));
        }
        if let (Some(head), [_, Some((site, _))]) = (&mut head, built) {
            let [base_tree, _] = self.trees;
            head.has_known_templates = !site.reach.charts.is_empty()
                && site.reach.charts.iter().all(|it| base_tree.charts.contains(it))
                && !changes.iter().any(|it| it.path.parts().any(|part| part == "templates"));
        }
        if let (Some(head), [Some((old, before)), Some((new, after))]) = (&mut head, built) {
            // What seems to be gone may have moved into a part that is not rendered.
            if after.gaps.iter().any(|gap| {
                gap.may_hold_objects && before.gaps.iter().all(|it| it.subject != gap.subject)
            }) {
                head.unread.push(TextFile::new(new.plan.path.clone(), String::new()));
            }
            if old.plan.syncs_like(&new.plan) {
                head.deployer.hold = head
                    .deployer
                    .hold
                    .take()
                    .or_else(|| super::owners::unreleased_chart(self.trees, &new.plan));
            }
        }
        let is_dropped = base
            .as_ref()
            .is_some_and(|it| head.is_none() && matches!(it.ending, Ending::Abandoned(_)));
        if let Some((site, built)) = built.into_iter().flatten().last().filter(|_| !is_dropped) {
            let path = changes
                .first()
                .filter(|_| site.plan.recipes.iter().all(|it| it.path().is_none()))
                .map_or(&site.plan.path, |it| &it.path);
            for gap in &built.gaps {
                let key = (path.clone(), head.is_none(), gap.reason.clone(), gap.help);
                gaps.entry(key).or_default().push(name.to_owned());
            }
        }
        rendered.base.extend(base);
        rendered.head.extend(head);
    }

    /// The changed files that went into a deployment: its own, then those of its owners.
    fn changes(&self, sites: Sides<Option<&'a Site>>) -> Vec<ChangedFile> {
        let [tree, _] = self.trees;
        let changed = &tree.inputs.sources.changed;
        let mut distances: BTreeMap<&RepoPath, usize> = BTreeMap::new();
        let mut owner_name = "";
        for (side, own) in sites.into_iter().enumerate().filter_map(|(side, it)| Some((side, it?)))
        {
            owner_name = own.plan.owner.as_ref().map_or("", |it| &it.name);
            for (distance, ancestor) in lineage(self.table, own, side).enumerate() {
                let both = self.table.get(&ancestor.plan.id).into_iter().flatten().flatten();
                for file in both.flat_map(|it| {
                    it.reach
                        .files
                        .intersection(changed)
                        .chain(it.plan.consulted.iter().filter(|it| changed.contains(*it)))
                }) {
                    distances.entry(file).or_insert(distance);
                }
            }
        }
        let mut files: Vec<ChangedFile> = (distances.into_iter())
            .map(|(path, distance)| {
                let [old, new] = self.trees.each_ref().map(|tree| {
                    yaml::decode(&tree.snapshot.get(path)?.path, tree.bytes(path)?.ok()?).ok()
                });
                let names_owner = !owner_name.is_empty()
                    && old.iter().chain(&new).any(|it| it.text.contains(owner_name));
                ChangedFile {
                    path: path.clone(),
                    old,
                    new,
                    distance: 2 * distance - usize::from(names_owner && distance > 0),
                }
            })
            .collect();
        files.sort_by_key(|file| file.distance);
        files
    }

    fn ending(&self, base: &'a Site) -> Ending {
        let plan = &base.plan;
        let Some(owner) = &plan.owner else {
            let is_test = plan.id.name.ends_with("-values.yaml") && self.successor(base).is_none();
            return if is_test {
                Ending::Abandoned("it is only a test of the chart".into())
            } else {
                Ending::Synced
            };
        };
        if let Some(head) = self.successor(base) {
            if self.cluster(plan) != self.cluster(&head.plan) {
                return Ending::Abandoned(format!("{owner} now deploys to another cluster"));
            }
            let mut parts = plan.deployer.release.iter().zip(&head.plan.deployer.release);
            return parts.find(|(old, new)| old != new).map_or(
                Ending::Synced,
                |((what, old), (_, new))| Ending::Deleted {
                    story: format!("the new {what} makes Flux uninstall the release of {owner}"),
                    cause: Edit::new(*what, Some(old), Some(new)),
                },
            );
        }
        match self.why_owner_stays(base) {
            Some(reason) => Ending::Abandoned(reason),
            None if plan.deployer.cascades => {
                let (story, cause) = match plan.generator_deletes {
                    Some(_) => (
                        format!(
                            "{owner} no longer generates {}, which takes its objects along",
                            plan.id.name
                        ),
                        Edit::new("Application", Some(&owner.root.with_text(&plan.id.name)), None),
                    ),
                    None => (
                        format!("{owner} is removed or renamed, which takes its objects along"),
                        Edit::removal(owner),
                    ),
                };
                Ending::Deleted { story, cause }
            }
            None => Ending::Abandoned(format!("removing {owner} does not delete its objects")),
        }
    }

    fn successor(&self, base: &'a Site) -> Option<&'a Site> {
        *self.by_name.get(&self.name(&base.plan.id))?.get(HEAD)?
    }

    /// Why an owner that left git is still in the cluster.
    fn why_owner_stays(&self, base: &'a Site) -> Option<String> {
        let owner = base.plan.owner.as_ref()?;
        let Some(parent) = base.plan.parent.as_ref().and_then(|id| site(self.table, id, BASE))
        else {
            return Some(format!("nothing deletes {owner}"));
        };
        let next = self.successor(parent);
        if let Some(deletes) = base.plan.generator_deletes {
            let outputs = next.and_then(|it| it.output.as_deref()?.as_ref().ok());
            if outputs.is_some_and(|built| {
                built.objects.iter().any(|it| it.identity() == owner.identity())
            }) {
                return (!deletes).then(|| format!("{owner} does not delete Applications"));
            }
        }
        let reason = match self.ending(parent) {
            Ending::Abandoned(reason) => return Some(reason),
            Ending::Deleted { .. } => parent.plan.deployer.spares_from_cascade(owner),
            Ending::Synced => next.unwrap_or(parent).plan.deployer.spares_from_prune(owner),
        };
        reason.map(|reason| format!("{owner} is not deleted, as {reason}"))
    }
}

fn short_name(id: &PlanId) -> String {
    match id.tool {
        Tool::Helm if id.namespace.is_empty() => format!("default/{}", id.name),
        Tool::Helm => format!("{}/{}", id.namespace, id.name),
        _ => id.name.clone(),
    }
}

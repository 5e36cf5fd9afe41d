//! From rendered plans to deployments: attaches the changed files, and lists what
//! could not be rendered.

use std::collections::{BTreeMap, BTreeSet};

use super::build::{Built, Failure, FailureKind};
use super::explore::{Site, Table, holds_storage, is_reached, lineage};
use super::plan::Recipe;
use super::roster::Roster;
use super::tree::Tree;
use super::{Rendered, review, volatile};
use crate::deployer::Ending;
use crate::deployment::{ChangedFile, Deployment};
use crate::object::Object;
use crate::path::RepoPath;
use crate::place::{Side, Sides, TextFile};
use crate::problem::{Problem, Unchecked};
use crate::{shortcuts, yaml};

/// The deployments that share a gap: by path, whether they are removed, reason and help.
type Gaps = BTreeMap<(RepoPath, bool, String, &'static str), Vec<String>>;

pub struct Assembler<'a> {
    trees: &'a Sides<Tree<'a>>,
    table: &'a Table,
    roster: Roster<'a>,
}

impl<'a> Assembler<'a> {
    pub fn new(trees: &'a Sides<Tree<'a>>, table: &'a Table) -> Self {
        Self { trees, table, roster: Roster::new(table) }
    }

    /// A deployment with no changes attached.
    pub fn deployment(&self, site: &'a Site, built: &Built) -> Deployment {
        Deployment {
            name: self.roster.name(&site.plan.id),
            cluster: self.roster.cluster(&site.plan),
            deployer: site.plan.deployer.clone(),
            objects: built.objects.clone(),
            unread: built.unread.clone(),
            ..Deployment::folder(&site.plan.path)
        }
    }

    pub fn assemble(&self) -> Rendered {
        let mut rendered = Rendered::default();
        let (mut parsed, mut gaps) = (BTreeSet::new(), Gaps::new());
        for (name, sides) in &self.roster.by_name {
            let sites = || sides.iter().flatten();
            if let [Some(old), Some(new)] = sides {
                self.note_unknown_past(name, old, new, &mut gaps);
            }
            let is_unreached =
                |id| self.table.get(id).is_some_and(|it| !is_reached(it, self.trees));
            let outputs =
                sides.map(|site| site.and_then(|it| Some((it, it.output.as_deref()?.as_ref()))));
            if sites().all(|it| is_unreached(&it.plan.id)) {
                // Its gaps and failures are not this change's.
                if let [Some((old, Ok(before))), Some((new, Ok(after)))] = outputs
                    && !shortcuts::are_on()
                {
                    self.add(
                        name,
                        [Some((old, before)), Some((new, after))],
                        &mut rendered,
                        &mut Gaps::new(),
                    );
                }
                continue;
            }
            if self.is_hidden_by_failure(sides) {
                continue;
            }
            let is_sound = |file: &RepoPath| {
                let has_it = |it: &(&Site, Result<&Built, _>)| {
                    it.1.is_ok_and(|it| it.sound.binary_search(file).is_ok())
                };
                shortcuts::are_on() && outputs.iter().all(|it| it.as_ref().is_some_and(has_it))
            };
            for site in sites() {
                // A renderer reports on its own files; the others are parsed here.
                let has_run = site.output.as_deref().is_some_and(|it| {
                    !matches!(it, Err(Failure { kind: FailureKind::Environment, .. }))
                });
                let is_rendered = has_run || !site.reach.charts.is_empty();
                let files = if is_rendered { &site.reach.manifests } else { &site.reach.files };
                parsed.extend(files.iter().filter(|it| !is_sound(it)));
            }
            for (has_failed, site) in rendered.has_failed.iter_mut().zip(sides) {
                *has_failed |= site.is_some_and(|it| matches!(it.output.as_deref(), Some(Err(_))));
            }
            match outputs {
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
        if matches!(head.inputs.focus, super::Focus::All) {
            rendered.unchecked.extend(review::unused_values(base, head, self.table));
        }
        share_changes(&mut rendered);
        rendered
    }

    /// Changes to what a deployment gets that no render shows.
    fn note_unknown_past(&self, name: &str, old: &Site, new: &Site, gaps: &mut Gaps) {
        let content = |it: &Object| it.root.only(&["data", "stringData"]);
        let is_changed =
            |it: &&Object| old.plan.secrets.iter().all(|old| content(old) != content(it));
        let secrets = new.plan.secrets.iter().filter(is_changed).map(|secret| {
            let reason = format!("{secret}, which gives it values, changes and is not read");
            (
                secret.place().path(),
                reason,
                "Keep storage values in a ConfigMap, or review this change yourself.",
            )
        });
        let hold = old.plan.deployer.hold.as_ref().filter(|_| new.plan.deployer.hold.is_none());
        let resumed = hold.map(|it| {
            let reason = format!("in base {it}, so what is live may be older");
            (&new.plan.path, reason, "Run again with `--base` set to the commit that suspended it.")
        });
        let unknown: Vec<_> = secrets.chain(resumed).collect();
        if !unknown.is_empty() && holds_storage(Side::Head.of(self.trees), new, |_| true) {
            for (path, reason, help) in unknown {
                gaps.entry((path.clone(), false, reason, help)).or_default().push(name.to_owned());
            }
        }
    }

    /// A deployer that is on one side only may just be missing from a parent that did not render.
    fn is_hidden_by_failure(&self, sides: &Sides<Option<&Site>>) -> bool {
        let (own, side) = match *sides {
            [Some(base), None] => (base, Side::Base),
            [None, Some(head)] => (head, Side::Head),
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
        let holds_storage = self
            .trees
            .iter()
            .zip(sides)
            .any(|(tree, it)| it.is_some_and(|it| holds_storage(tree, it, |_| true)));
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
        self.roster.by_name.values().any(|sides| {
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
            base.iter_mut().for_each(|it| it.ending = self.roster.ending(old));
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
                .filter(|it| it.distance < 2)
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
        for (side, own) in
            Side::BOTH.into_iter().zip(sites).filter_map(|(side, it)| Some((side, it?)))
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
}

/// A deployment can end with none of its own files changed. The cause is then in another's.
fn share_changes(rendered: &mut Rendered) {
    if rendered.base.iter().any(|it| it.changes.is_empty()) {
        let all: BTreeMap<_, _> =
            rendered.head.iter().flat_map(|it| &it.changes).map(|it| (&it.path, it)).collect();
        for deployment in rendered.base.iter_mut().filter(|it| it.changes.is_empty()) {
            deployment.changes =
                all.values().map(|it| ChangedFile { distance: 2, ..(*it).clone() }).collect();
        }
    }
}

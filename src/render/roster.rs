//! Which deployment of base is which of head: their names, their clusters, and what becomes of one
//! that head lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::explore::{Site, Table, site, sites};
use super::plan::{IN_CLUSTER, Plan, PlanId};
use crate::deployer::{Ending, Tool};
use crate::edit::Edit;
use crate::place::{Side, Sides};

pub struct Roster<'a> {
    table: &'a Table,
    /// An outermost folder that was renamed is still the same cluster.
    renamed_root: Option<(&'a str, &'a str)>,
    /// Names that several owners have on one side.
    ambiguous: BTreeSet<String>,
    pub by_name: BTreeMap<String, Sides<Option<&'a Site>>>,
}

impl<'a> Roster<'a> {
    pub fn new(table: &'a Table) -> Self {
        let [old, new] = Side::BOTH.map(|side| {
            let owned = sites(table, side).filter(|it| it.plan.owner.is_some());
            owned.map(|it| &*it.plan.id.root).collect::<BTreeSet<_>>()
        });
        let renamed_root = match (&*Vec::from_iter(&old - &new), &*Vec::from_iter(&new - &old)) {
            ([old], [new]) => Some((*old, *new)),
            _ => None,
        };
        let mut ambiguous = BTreeSet::new();
        for side in Side::BOTH {
            let mut seen = BTreeSet::new();
            let names = sites(table, side).map(|it| short_name(&it.plan.id));
            ambiguous.extend(names.filter(|name| !seen.insert(name.clone())));
        }
        let mut own = Self { table, renamed_root, ambiguous, by_name: BTreeMap::new() };
        for side in Side::BOTH {
            for site in sites(table, side) {
                let name = own.name(&site.plan.id);
                *side.of_mut(own.by_name.entry(name).or_default()) = Some(site);
            }
        }
        own
    }

    fn root(&self, id: &'a PlanId) -> &'a str {
        self.renamed_root.filter(|(old, _)| *old == id.root).map_or(&id.root, |(_, new)| new)
    }

    pub fn name(&self, id: &'a PlanId) -> String {
        match short_name(id) {
            name if id.tool == Tool::Unknown || !self.ambiguous.contains(&name) => name,
            name if id.namespace.is_empty() || id.tool == Tool::Helm => {
                format!("{name} in {}", self.root(id))
            }
            name => format!("{}/{name} in {}", id.namespace, self.root(id)),
        }
    }

    pub fn cluster(&self, plan: &'a Plan) -> Option<String> {
        // Git does not show which address a cluster's name stands for, so a destination that goes
        // from one to the other is taken to be the same.
        let head = self.by_name.get(&self.name(&plan.id)).and_then(|it| Side::Head.of(it).as_ref());
        let clusters = plan.cluster.as_ref().zip(head.and_then(|it| it.plan.cluster.as_ref()));
        let respelled = clusters.filter(|(own, new)| {
            own.contains("://") != new.contains("://") && *own != IN_CLUSTER && *new != IN_CLUSTER
        });
        respelled
            .map(|it| it.1)
            .or(plan.cluster.as_ref())
            .cloned()
            .or_else(|| plan.owner.as_ref().map(|_| self.root(&plan.id).to_owned()))
    }

    pub fn ending(&self, base: &'a Site) -> Ending {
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
        *Side::Head.of(self.by_name.get(&self.name(&base.plan.id))?)
    }

    /// Why an owner that left git is still in the cluster.
    fn why_owner_stays(&self, base: &'a Site) -> Option<String> {
        let owner = base.plan.owner.as_ref()?;
        let Some(parent) =
            base.plan.parent.as_ref().and_then(|id| site(self.table, id, Side::Base))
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

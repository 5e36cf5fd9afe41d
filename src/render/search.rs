//! Searches what the change does not reach, for the few verdicts that depend on it.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::assemble::Assembler;
use super::explore::{Output, Site, Table, holds_storage, sites};
use super::memo::Memo;
use super::plan::{FolderRecipe, Plan, PlanId, Recipe};
use super::tree::Tree;
use super::unowned::Claims;
use super::{Rendered, build};
use crate::deployment::{Deployment, Surroundings};
use crate::object::{Kind, Object};
use crate::path::RepoPath;
use crate::place::{Side, Sides, TextFile};

/// The most deployments that one question may cause to be rendered.
const MOST_RENDERED: usize = 100;

pub struct Repository<'a> {
    pub trees: &'a Sides<Tree<'a>>,
    pub table: &'a Table,
    pub claims: &'a Claims,
    pub assembler: &'a Assembler<'a>,
    /// What was rendered for one question, as the next often needs the same.
    pub outputs: Memo<(Side, &'a PlanId), Output>,
}

pub struct Search<'a> {
    rendered: &'a Rendered,
    /// `None` when two single files are compared, and there is nothing else to search.
    repository: Option<Repository<'a>>,
    by_kind: Memo<(Side, Kind), Arc<[Object]>>,
    by_template: Memo<(Side, Kind), Arc<[Deployment]>>,
    by_word: Memo<(Side, String), Arc<[Deployment]>>,
}

impl<'a> Search<'a> {
    pub fn new(rendered: &'a Rendered, repository: Option<Repository<'a>>) -> Self {
        let (by_kind, by_template, by_word) = Default::default();
        Self { rendered, repository, by_kind, by_template, by_word }
    }
}

impl Surroundings for Search<'_> {
    fn reached(&self, side: Side) -> &[Deployment] {
        self.rendered.side(side)
    }

    fn declared(&self, side: Side, kind: Kind) -> Arc<[Object]> {
        self.by_kind.get(&(side, kind), || {
            let written = self
                .repository
                .iter()
                .flat_map(|it| it.tree(side).objects_with(kind.name, "apiVersion"));
            // A class with no provisioner is a patch of one.
            let is_whole =
                |it: &Object| kind != Kind::STORAGE_CLASS || it.root.get("provisioner").is_some();
            written.filter(|it| it.is(kind) && is_whole(it)).collect()
        })
    }

    fn charted(&self, side: Side, kind: Kind) -> Arc<[Deployment]> {
        self.by_template.get(&(side, kind), || {
            self.repository.iter().flat_map(|it| it.charted(side, kind)).collect()
        })
    }

    fn mentioning(&self, side: Side, word: &str) -> Arc<[Deployment]> {
        self.by_word.get(&(side, word.to_owned()), || {
            self.repository.iter().flat_map(|it| it.mentioning(side, word)).collect()
        })
    }
}

impl<'a> Repository<'a> {
    fn tree(&self, side: Side) -> &'a Tree<'a> {
        side.of(self.trees)
    }

    fn charted(&self, side: Side, kind: Kind) -> Vec<Deployment> {
        let tree = self.tree(side);
        if tree.charts.is_empty() {
            return vec![];
        }
        let files = tree.files_with(&format!("kind: {}", kind.name));
        let templates = files.iter().filter(|it| tree.is_in_chart(it)).cloned().collect();
        self.rendered(side, |site| {
            site.plan.owner.is_some() && !site.reach.files.is_disjoint(&templates)
        })
    }

    fn rendered(&self, side: Side, is_wanted: impl Fn(&Site) -> bool) -> Vec<Deployment> {
        let tree = self.tree(side);
        let wanted: Vec<_> = sites(self.table, side).filter(|it| is_wanted(it)).collect();
        (wanted.par_iter().enumerate())
            .map(|(rank, site)| {
                let build = || Arc::new(build::build(tree, &site.plan, &site.reach));
                let fresh = || {
                    (rank < MOST_RENDERED).then(|| self.outputs.get(&(side, &site.plan.id), build))
                };
                match site.output.clone().or_else(fresh).as_deref() {
                    Some(Ok(built)) => self.assembler.deployment(site, built),
                    _ => {
                        let unread = vec![TextFile::new(site.plan.path.clone(), String::new())];
                        self.assembler
                            .deployment(site, &build::Built { unread, ..Default::default() })
                    }
                }
            })
            .collect()
    }

    fn mentioning(&self, side: Side, word: &str) -> Vec<Deployment> {
        let tree = self.tree(side);
        let files: BTreeSet<RepoPath> = tree.files_with(word).iter().cloned().collect();
        let mut found = self.rendered(side, |site| {
            let is_named =
                site.plan.owner.as_ref().is_some_and(|it| it.root.to_string().contains(word));
            (is_named || !site.reach.files.is_disjoint(&files))
                && holds_storage(tree, site, |_| true)
        });

        let folders: BTreeSet<RepoPath> =
            files.iter().filter(|it| !tree.is_rendered(it)).map(RepoPath::parent).collect();
        for path in folders {
            let plan = Plan::unowned(
                path.to_string(),
                Recipe::Folder(FolderRecipe { path, ..Default::default() }),
            );
            if !self.claims.covers(&plan) && !self.table.contains_key(&plan.id) {
                let own = files.iter().filter(|it| it.parent() == plan.path);
                found.push(Deployment {
                    objects: own.flat_map(|it| tree.objects(it).to_vec()).collect(),
                    ..Deployment::folder(&plan.path)
                });
            }
        }
        found
    }
}

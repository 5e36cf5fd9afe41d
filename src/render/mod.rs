//! The second stage: from two snapshots to the deployments that the change reaches.
//!
//! `owners` and `unowned` make plans, `graph` says which files each one reads, `explore` renders
//! those that are needed with `build`, and `assemble` turns the results into deployments.

mod assemble;
mod build;
mod chart;
mod exact;
mod explore;
mod glance;
mod graph;
mod kustomization;
mod manifest;
mod memo;
mod owners;
mod plan;
mod review;
mod roster;
mod search;
mod streams;
mod tree;
mod unowned;
mod vocabulary;
mod volatile;

pub use build::Programs;
pub use exact::{Exact, render_exactly};
pub use manifest::has_manifest_name;
pub use owners::WORDS as DEPLOYER_WORDS;
pub use owners::plugin;
pub use plan::DEFAULT_RELEASE;
pub use streams::with_streams;
pub use vocabulary::Vocabulary;

use self::assemble::Assembler;
use self::search::Search;
use self::tree::Tree;
use crate::deployment::{Deployment, Surroundings};
use crate::object::Object;
use crate::path::RepoPath;
use crate::place::{Side, Sides};
use crate::problem::{Problem, Unchecked};
use crate::settings::Settings;
use crate::source::Sources;

#[derive(Default)]
pub struct Rendered {
    pub base: Vec<Deployment>,
    pub head: Vec<Deployment>,
    pub unchecked: Vec<Unchecked>,
    /// On each side, whether a deployment that the change reaches did not render.
    pub has_failed: Sides<bool>,
}

impl Rendered {
    fn side(&self, side: Side) -> &[Deployment] {
        match side {
            Side::Base => &self.base,
            Side::Head => &self.head,
        }
    }
}

/// What the renderers work from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub sources: &'a Sources,
    pub vocabulary: &'a Vocabulary,
    pub settings: &'a Settings,
    pub programs: &'a Programs,
    pub focus: Focus<'a>,
}

/// Which deployments are rendered.
#[derive(Clone, Copy)]
pub enum Focus<'a> {
    All,
    /// Those that are made from this folder.
    Folder(&'a RepoPath),
    /// Just this Argo CD Application, as it is on each side. Nothing is discovered.
    Application(&'a Sides<Object>),
}

impl Inputs<'_> {
    fn is_excluded(&self, path: &RepoPath) -> bool {
        self.settings.is_excluded(path)
    }

    fn kubernetes_version(&self, path: &RepoPath) -> Option<String> {
        self.settings.platform(path).versions.get("kubernetes").map(ToString::to_string)
    }
}

/// Renders what the change reaches, and lends it to `judge` with the rest of the repository.
pub fn with_trees<T>(
    inputs: Inputs<'_>,
    judge: impl FnOnce(&Rendered, &dyn Surroundings) -> T,
) -> Result<T, Problem> {
    let mut rendered =
        Rendered { unchecked: review::unreadable_changes(inputs)?, ..Rendered::default() };
    if inputs.sources.changed.is_empty() && !matches!(inputs.focus, Focus::Application(_)) {
        return Ok(judge(&rendered, &Search::new(&rendered, None)));
    }
    let trees = Tree::both(inputs)?;
    let (table, claims) = explore::explore(&trees);
    let assembler = Assembler::new(&trees, &table);
    let unreadable = rendered.unchecked;
    rendered = assembler.assemble();
    rendered.unchecked.extend(unreadable);
    let repository = search::Repository {
        trees: &trees,
        table: &table,
        claims: &claims,
        assembler: &assembler,
        outputs: Default::default(),
    };
    let verdict = judge(&rendered, &Search::new(&rendered, Some(repository)));
    // Freeing every node takes a while, and nothing needs to wait for it.
    let parsed = trees.map(Tree::into_shared);
    rayon::spawn(move || drop((rendered, table, parsed)));
    Ok(verdict)
}

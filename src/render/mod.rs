//! The second stage: from two snapshots to the deployments that the change reaches.

mod manifest;
mod plain;
mod search;
mod vocabulary;

pub use plain::render_streams;
pub use search::Search;
pub use vocabulary::Vocabulary;

use crate::deployment::Deployment;
use crate::path::RepoPath;
use crate::place::Side;
use crate::problem::{Problem, Unchecked};
use crate::source::Sources;

#[derive(Default)]
pub struct Rendered {
    pub base: Vec<Deployment>,
    pub head: Vec<Deployment>,
    pub unchecked: Vec<Unchecked>,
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
    pub is_excluded: &'a (dyn Fn(&RepoPath) -> bool + Sync),
}

pub fn render(inputs: Inputs<'_>) -> Result<Rendered, Problem> {
    let mut rendered = plain::render(inputs)?;
    for path in inputs.sources.changed_submodules.iter().filter(|it| !(inputs.is_excluded)(it)) {
        let problem = Problem::new("the submodule points to another commit, and is not read")
            .help("Run vctlint inside the submodule, with `--base` set to the old commit.");
        rendered.unchecked.push(Unchecked::unknowable(path, problem));
    }
    Ok(rendered)
}

//! The way through the stages, from sources to findings.

use crate::deployment::Deployed;
use crate::path::RepoPath;
use crate::policy::{self, Verdicts};
use crate::predict;
use crate::problem::{Problem, Unchecked};
use crate::render::{self, Inputs, Search, Vocabulary};
use crate::settings::Settings;
use crate::source::{Blob, Sources};
use crate::storage::pairing;

/// What is checked.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// Two trees, narrowed to the deployments at `scope` if it is not empty.
    Trees {
        sources: &'a Sources,
        scope: &'a [RepoPath],
    },
    Files {
        old: &'a Blob,
        new: &'a Blob,
    },
}

pub struct Checked {
    pub verdicts: Verdicts,
    pub unchecked: Vec<Unchecked>,
    pub objects: usize,
}

pub fn check(change: Change<'_>, settings: &Settings) -> Result<Checked, Problem> {
    let vocabulary =
        Vocabulary::new(predict::kinds(), &predict::storage_words(), &predict::ANY_CHANGE_WORDS)?;
    let is_excluded = |path: &RepoPath| settings.is_excluded(path);
    let (rendered, inputs, scope) = match change {
        Change::Trees { sources, scope } => {
            let inputs = Inputs { sources, vocabulary: &vocabulary, is_excluded: &is_excluded };
            (render::render(inputs)?, Some(inputs), scope)
        }
        Change::Files { old, new } => {
            (render::render_streams(old, new, &vocabulary), None, &[][..])
        }
    };

    let pairs = pairing::pair(&rendered.base, &rendered.head);
    let search = Search::new(inputs, &rendered);
    let platform_of = |it: Deployed<'_>| settings.platform(it.path());
    let mut forecasts = predict::predict(&pairs, &platform_of, &search);
    search.finish()?;

    // Narrowing comes after pairing, so that an object that moves out of scope is not "removed".
    let is_in_scope = |path: &RepoPath| {
        scope.is_empty() || scope.iter().any(|it| path.is_within(it) || it.is_within(path))
    };
    forecasts.retain(|forecast| forecast.pair.sides().any(|it| is_in_scope(it.path())));
    let mut unchecked: Vec<Unchecked> =
        rendered.unchecked.iter().filter(|it| is_in_scope(&it.path)).cloned().collect();
    unchecked.extend(forecasts.iter_mut().flat_map(|forecast| forecast.unchecked.drain(..)));
    let order = |it: &Unchecked| {
        (
            it.fault,
            it.path.clone(),
            it.problem.place.as_ref().map(|it| it.span.start),
            it.problem.message.clone(),
        )
    };
    unchecked.sort_by_cached_key(order);
    unchecked.dedup_by_key(|it| order(it));

    let objects = forecasts.iter().filter(|forecast| forecast.is_checked).count();
    Ok(Checked { verdicts: policy::weigh(forecasts, settings), unchecked, objects })
}

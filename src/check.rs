//! The way through the stages, from sources to findings.

use crate::deployer::Tool;
use crate::deployment::{Deployed, Surroundings};
use crate::path::RepoPath;
use crate::place::Sides;
use crate::policy::{self, Verdicts};
use crate::predict;
use crate::problem::{Problem, Unchecked};
use crate::render::{self, Focus, Inputs, Programs, Rendered, Vocabulary};
use crate::settings::Settings;
use crate::source::{Blob, Sources};
use crate::storage::pairing::{self, Paired};

/// What is checked.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// Two trees. What is reported is narrowed to `scope` if it is not empty.
    Trees {
        sources: &'a Sources,
        focus: Focus<'a>,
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
    /// On each side, whether a deployment that the change reaches did not render.
    pub has_failed: Sides<bool>,
    /// The name of each Argo CD Application that was rendered, with that of its deployment.
    pub applications: Vec<(String, String)>,
}

pub fn check(
    change: Change<'_>,
    settings: &Settings,
    programs: &Programs,
) -> Result<Checked, Problem> {
    let vocabulary = vocabulary(settings)?;
    match change {
        Change::Trees { sources, focus, scope } => {
            let inputs = Inputs { sources, vocabulary: &vocabulary, settings, programs, focus };
            render::with_trees(inputs, |rendered, rest| {
                judge(rendered, rest, &vocabulary, settings, scope)
            })
        }
        Change::Files { old, new } => {
            Ok(render::with_streams(old, new, &vocabulary, |rendered, rest| {
                judge(rendered, rest, &vocabulary, settings, &[])
            }))
        }
    }
}

pub fn vocabulary(settings: &Settings) -> Result<Vocabulary, Problem> {
    let words =
        [predict::storage_words(&settings.profiles), render::DEPLOYER_WORDS.to_vec()].concat();
    Vocabulary::new(predict::kinds(&settings.profiles), &words, &predict::ANY_CHANGE_WORDS)
}

fn judge(
    rendered: &Rendered,
    rest: &dyn Surroundings,
    vocabulary: &Vocabulary,
    settings: &Settings,
    scope: &[RepoPath],
) -> Checked {
    let Paired { pairs, out_of_sight } = pairing::pair(&rendered.base, &rendered.head);
    let mut forecasts = predict::predict(&pairs, &|it| settings.platform(it.path()), rest);

    // Narrowing comes after pairing, so that an object that moves out of scope is not "removed".
    let is_in_scope = |path: &RepoPath| {
        scope.is_empty() || scope.iter().any(|it| path.is_within(it) || it.is_within(path))
    };
    let is_wanted = |it: &Deployed<'_>| {
        let edited = it.deployment.changes.iter().filter(|_| it.object.root.place.file.is_rendered);
        is_in_scope(it.path())
            || edited.into_iter().any(|file| file.distance < 2 && is_in_scope(&file.path))
    };
    forecasts.retain(|forecast| forecast.pair.sides().any(is_wanted));
    let mut unchecked: Vec<Unchecked> =
        rendered.unchecked.iter().filter(|it| is_in_scope(&it.path)).cloned().collect();
    for (object, file) in out_of_sight {
        // A part that was left out of a render has no text, and is listed as such.
        let is_listed = file.text.is_empty() || unchecked.iter().any(|it| it.path == file.path);
        let has_storage = || vocabulary.mentions_storage(object.root.to_string().as_bytes());
        if !is_listed && is_in_scope(&file.path) && has_storage() {
            let problem = Problem::new(format!(
                "{object} may have moved into this file, which is not YAML"
            ))
            .help("If it is a template, render it and compare the results with `vctlint diff`.");
            unchecked.push(Unchecked::unknowable(&file.path, problem));
        }
    }
    unchecked.extend(forecasts.iter_mut().flat_map(|forecast| forecast.unchecked.drain(..)));
    unchecked.extend(forecasts.iter().flat_map(|forecast| policy::unknown_rules(&forecast.pair)));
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
    let applications = rendered.head.iter().filter(|it| it.deployer.tool == Tool::Argo);
    Checked {
        verdicts: policy::weigh(forecasts, settings),
        unchecked,
        objects,
        has_failed: rendered.has_failed,
        applications: applications.map(|it| (it.deployer.owner.clone(), it.name.clone())).collect(),
    }
}

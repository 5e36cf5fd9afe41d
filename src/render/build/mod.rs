//! Renders one plan on one side, with the real programs, in a temporary copy.

mod fetch;
mod helm;
mod kustomize;
mod process;
mod programs;
mod progress;
mod recall;
mod staging;
mod substitute;
mod unfetched;

use std::sync::Arc;

pub use kustomize::render_exactly as kustomize_exactly;
pub use programs::Programs;
pub use progress::Progress;

use self::process::Workspace;
use super::glance;
use super::graph::{Reach, folder_files};
use super::manifest::Manifest;
use super::plan::{FolderRecipe, HelmRecipe, Plan, Recipe};
use super::tree::Tree;
use super::volatile::{self, Volatile};
use crate::object::{Kind, Object};
use crate::place::TextFile;
use crate::problem::Problem;
use crate::shortcuts;
use crate::yaml::Node;

pub const SKIP_FILE: &str = "+argocd:skip-file-rendering";
const HOOK_MARKS: [&str; 2] = ["helm.sh/hook", "argocd.argoproj.io/hook"];

#[derive(Default)]
pub struct Built {
    pub objects: Vec<Object>,
    pub unread: Vec<Arc<TextFile>>,
    /// The files of a plain folder that were parsed, and have no problem.
    pub sound: Vec<crate::path::RepoPath>,
    pub gaps: Vec<Gap>,
    pub volatile: Vec<Volatile>,
}

/// A part that is left out of a render.
#[derive(Clone, PartialEq)]
pub struct Gap {
    /// What is missing, without its version.
    pub subject: String,
    pub reason: String,
    pub help: &'static str,
    pub may_hold_objects: bool,
}

#[derive(Clone)]
pub struct Failure {
    pub kind: FailureKind,
    pub problem: Problem,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// The manifests are at fault.
    Broken,
    /// It may be only for want of a part that was left out.
    Incomplete,
    /// A missing program, a full disk, a failed download or an interrupt.
    Environment,
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { kind: FailureKind::Broken, problem }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        let problem = Problem::new(format!("cannot use a temporary folder: {error}"));
        Self {
            kind: FailureKind::Environment,
            problem: problem.help("Free some space, or set TMPDIR."),
        }
    }
}

/// One render in the making.
struct Job<'a> {
    tree: &'a Tree<'a>,
    plan: &'a Plan,
    built: Built,
    /// Whether a template uses a function whose result is not the same twice.
    may_vary: bool,
    is_repeat: bool,
    /// Further arguments for Helm, when nothing may be left out.
    exact: Option<Vec<&'static str>>,
}

pub fn build(tree: &Tree<'_>, plan: &Plan, reach: &Reach) -> Result<Built, Failure> {
    let environment = |problem| Failure { kind: FailureKind::Environment, problem };
    tree.snapshot
        .load(reach.files.iter().filter_map(|it| tree.snapshot.get(it)))
        .map_err(environment)?;
    let (mut built, may_vary) = Job::run(tree, plan, false)?;
    let is_judged = |it: &Object| tree.inputs.vocabulary.kinds.iter().any(|kind| it.is(*kind));
    if (may_vary && built.objects.iter().any(is_judged)) || !shortcuts::are_on() {
        built.volatile = volatile::find(&mut built.objects, &Job::run(tree, plan, true)?.0.objects);
    }
    Ok(built)
}

/// A chart's whole output, with its hooks and CRDs. `settings` is a source's `helm` block.
pub fn helm_exactly(
    tree: &Tree<'_>,
    plan: &Plan,
    recipe: &HelmRecipe,
    settings: Option<&Node>,
) -> Result<String, Failure> {
    let is_set = |key| settings.is_some_and(|it| it.is_true_at(key));
    let flags = [
        ("--include-crds", !is_set("skipCrds")),
        ("--skip-tests", is_set("skipTests")),
        ("--skip-schema-validation", is_set("skipSchemaValidation")),
    ];
    let exact = Some(flags.into_iter().filter(|it| it.1).map(|it| it.0).collect());
    let mut job =
        Job { tree, plan, built: Built::default(), may_vary: false, is_repeat: false, exact };
    let output = helm::render(&mut job, recipe, &Workspace::new()?);
    match job.built.gaps.first() {
        Some(gap) => Err(Problem::new(gap.reason.clone()).help(gap.help).into()),
        None => output,
    }
}

impl<'a> Job<'a> {
    fn run(tree: &'a Tree<'a>, plan: &'a Plan, is_repeat: bool) -> Result<(Built, bool), Failure> {
        let mut job =
            Self { tree, plan, built: Built::default(), may_vary: false, is_repeat, exact: None };
        for recipe in &plan.recipes {
            job.add(recipe).map_err(|failure| job.excused(failure))?;
        }
        let Self { mut built, may_vary, .. } = job;
        built.sound.sort();
        // Hooks come and go with each sync.
        let lasts = |it: &Object| {
            it.is(Kind::CLAIM)
                || it.is(Kind::STATEFUL_SET)
                || HOOK_MARKS.iter().all(|mark| it.annotation(mark).is_none())
        };
        built
            .objects
            .retain(|it| plan.owner.is_none() && !it.root.place.file.is_rendered || lasts(it));
        if let Some(namespace) = &plan.namespace {
            built.objects.iter_mut().for_each(|object| object.default_namespace(namespace));
        }
        Ok((built, may_vary))
    }

    fn add(&mut self, recipe: &Recipe) -> Result<(), Failure> {
        let text = match recipe {
            Recipe::Folder(folder) => return self.read_folder(folder),
            Recipe::Opaque { reason, help, source, .. } => {
                let subject = source.text_at("repoURL").unwrap_or(reason).to_owned();
                self.built.gaps.push(Gap {
                    subject,
                    reason: reason.clone(),
                    help,
                    may_hold_objects: true,
                });
                return Ok(());
            }
            Recipe::Helm(recipe) => helm::render(self, recipe, &Workspace::new()?)?,
            Recipe::Kustomize(recipe) => {
                let text = kustomize::render(self, recipe, &Workspace::new()?)?;
                recipe
                    .variables
                    .as_ref()
                    .map(|variables| substitute::apply(&text, variables))
                    .unwrap_or(text)
            }
        };
        let manifest = Manifest::parse(
            TextFile::rendered(self.plan.path.clone(), text),
            &self.tree.inputs.vocabulary.kinds,
        );
        if let Some(problem) = manifest.problems.into_iter().next() {
            return Err(Problem {
                message: format!("in its output, {}", problem.message),
                place: None,
                ..problem
            }
            .into());
        }
        self.built.objects.extend(manifest.objects);
        Ok(())
    }

    fn read_folder(&mut self, recipe: &FolderRecipe) -> Result<(), Failure> {
        let Tree { inputs, snapshot, .. } = self.tree;
        let is_owned = self.plan.owner.is_some();
        if is_owned && !snapshot.is_folder(&recipe.path) {
            return Err(missing_path(&recipe.path));
        }
        let files = folder_files(self.tree, recipe);
        let files = files.iter().filter(|it| !(is_owned && self.tree.holds(it, SKIP_FILE)));
        let blobs: Vec<_> = files.filter_map(|it| snapshot.get(it)).collect();
        let reads_all = is_owned
            || !shortcuts::are_on()
            || blobs
                .iter()
                .any(|it| it.bytes().is_ok_and(|it| inputs.vocabulary.reacts_to_any_change(it)));
        for blob in blobs.into_iter().filter(|it| {
            // A workload with no storage may still take the place of one that had some.
            let may_succeed =
                || inputs.sources.changed.contains(&it.path) && self.tree.has_pods(&it.path);
            reads_all
                || it.bytes().ok().is_none_or(|it| inputs.vocabulary.mentions_storage(it))
                || may_succeed()
        }) {
            let manifest = Manifest::read(blob, &inputs.vocabulary.kinds);
            self.built.objects.extend(manifest.objects);
            self.built.sound.extend(manifest.problems.is_empty().then(|| blob.path.clone()));
            let may_hide = !manifest.problems.is_empty()
                && !glance::holds_only_definitions(manifest.file.text.as_bytes());
            self.built.unread.extend(may_hide.then_some(manifest.file));
        }
        Ok(())
    }

    fn excused(&self, failure: Failure) -> Failure {
        match self.built.gaps.iter().find(|gap| gap.may_hold_objects) {
            Some(gap) if failure.kind == FailureKind::Broken => Failure {
                kind: FailureKind::Incomplete,
                problem: Problem::new(format!(
                    "{}, and without it: {}",
                    gap.reason, failure.problem.message
                ))
                .help(gap.help),
            },
            _ => failure,
        }
    }

    fn leave_out(&mut self, gap: Gap) {
        crate::words::extend_unique(&mut self.built.gaps, [gap]);
    }
}

fn missing_path(path: &crate::path::RepoPath) -> Failure {
    Problem::new(format!("`{path}` does not exist"))
        .help("Correct the path, or remove what names it.")
        .into()
}

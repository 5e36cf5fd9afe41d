//! One render in the making, and what comes of it.

use super::download::Download;
use super::failure::{Failure, FailureKind};
use super::helm::{RemoteChart, may_read_beside};
use super::process::{Invocation, Programs};
use super::questions::ClusterQuestions;
use super::volatile::{Variation, Volatile};
use crate::common::{Problem, RepoPath, extend_unique, shortcuts};
use crate::input::config::Settings;
use crate::input::revision::{KeywordFilter, Revision, Unread};
use crate::model::k8s::{Object, Objects};

/// What every render of a check works with.
#[derive(Clone, Copy)]
pub struct RenderContext<'a> {
    pub settings: &'a Settings,
    pub programs: &'a Programs,
    pub keywords: &'a KeywordFilter,
    /// The downloads to leave out, each with the outcome to report.
    pub withheld: &'a [Download],
    /// With a snapshot, any edit of a deployment can set off an object that it leaves alone.
    pub sees_drift: bool,
}

#[derive(Default)]
pub struct RenderOutput {
    pub objects: Objects,
    /// The Jobs and Pods that are hooks. They come and go with each sync, and own no PVC that lasts.
    pub hook_jobs: Vec<Object>,
    pub unread: Vec<Unread>,
    /// The files of a plain folder that were parsed, and have no problem. Sorted.
    pub sound_files: Vec<RepoPath>,
    pub gaps: Vec<Gap>,
    pub downloads: Vec<Download>,
    pub volatile: Vec<Volatile>,
    pub stand_ins: Vec<StandIn>,
}

/// A chart of the repository, in the place of a dependency that was not fetched.
#[derive(Clone)]
pub struct StandIn {
    pub wanted: RemoteChart,
    pub folder: RepoPath,
    pub version: String,
}

/// A part that is left out of a render.
#[derive(Clone, PartialEq)]
pub struct Gap {
    /// What is missing, without its version.
    pub subject: String,
    pub reason: String,
    pub help: &'static str,
    pub kind: GapKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GapKind {
    /// A base, a plugin or a whole source, which may hold or change any object.
    Objects,
    /// A chart. A stand-in holds its values.
    Chart,
    /// A generator of nothing but Secrets.
    Secrets,
    /// Values, variables or answers that only the cluster has.
    Input,
    /// A field of the deployer that is not followed.
    Setting,
}

impl GapKind {
    pub fn may_hold_objects(self) -> bool {
        matches!(self, Self::Objects | Self::Chart)
    }

    /// Whether an edit that the render does not show may still take effect.
    pub fn may_hide_edits(self) -> bool {
        self.may_hold_objects() || self == Self::Input
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    First,
    /// The same again, to see which values vary.
    Repeat,
}

pub struct Job<'a> {
    pub context: RenderContext<'a>,
    pub revision: &'a Revision,
    /// The deployment's own.
    pub path: &'a RepoPath,
    pub pass: Pass,
    pub output: RenderOutput,
    pub variation: Variation,
    variation_beside: Variation,
    pub questions: ClusterQuestions,
}

impl<'a> Job<'a> {
    pub fn new(
        context: RenderContext<'a>,
        revision: &'a Revision,
        path: &'a RepoPath,
        pass: Pass,
    ) -> Self {
        Self {
            context,
            revision,
            path,
            pass,
            output: RenderOutput::default(),
            variation: Variation::None,
            variation_beside: Variation::None,
            questions: ClusterQuestions::default(),
        }
    }

    /// Takes note of a template, or of values that `tpl` may expand.
    pub fn note_template(&mut self, text: &[u8]) {
        self.variation = self.variation.max(Variation::of(text));
        self.questions.reads_files |= may_read_beside(text);
    }

    /// The same for a file beside the chart, which counts only if a template may read it.
    pub fn note_file_beside(&mut self, text: &[u8]) {
        self.variation_beside = self.variation_beside.max(Variation::of(text));
    }

    pub fn variation(&self) -> Variation {
        let beside = self.questions.reads_files.then_some(self.variation_beside);
        self.variation.max(beside.unwrap_or(Variation::None))
    }

    /// The repeat is fourteen hours from UTC, so that it shows what depends on the clock.
    pub fn time_zone(&self) -> &'static str {
        if self.pass == Pass::Repeat { "Etc/GMT-14" } else { "UTC" }
    }

    /// What a renderer prints.
    pub fn run(&self, invocation: &Invocation<'_>) -> Result<String, Failure> {
        let Programs { cache, time_limit, .. } = self.context.programs;
        match self.variation() {
            _ if !shortcuts::are_on() => invocation.run(*time_limit),
            Variation::None => cache.load_or_run(invocation, *time_limit),
            Variation::AtOnce | Variation::EachSecond => cache.run_once(invocation, *time_limit),
        }
    }

    pub fn leave_out(&mut self, gap: Gap) {
        extend_unique(&mut self.output.gaps, [gap]);
    }

    /// A render may fail only for want of a part that was left out.
    pub fn excused(&self, failure: Failure) -> Failure {
        match self.output.gaps.iter().find(|gap| gap.kind.may_hold_objects()) {
            Some(gap) if failure.kind == FailureKind::Broken => {
                let message =
                    format!("{}, and without it: {}", gap.reason, failure.problem.message);
                Failure {
                    kind: FailureKind::Incomplete,
                    problem: Problem::new(message).help(gap.help),
                }
            }
            _ => failure,
        }
    }
}

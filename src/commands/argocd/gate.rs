//! Whether one Application may go from one commit to another.

use std::collections::BTreeSet;

use super::request::Request;
use crate::check::{Change, Checked, check};
use crate::commands::compare::report_of;
use crate::object::Object;
use crate::path::RepoPath;
use crate::place::Sides;
use crate::policy::{Accepted, Finding};
use crate::problem::{Fault, Problem};
use crate::render::{DEFAULT_RELEASE, Focus, Programs};
use crate::report::Report;
use crate::settings::{self, Settings};
use crate::severity::Severity;
use crate::source::{Base, Head, Repository, Snapshot, history};

pub enum Ruling {
    /// There is nothing to compare, rightly: a first sync, or what is deployed already.
    Unchanged,
    Passed(Box<Report>),
    Blocked(Box<Report>),
    /// The later commit is at fault for there being no verdict.
    Broken(Problem),
    /// There is no base to compare with.
    Unknown(Problem),
}

pub struct Gate<'a> {
    pub request: &'a Request,
    pub head: String,
    /// The folders and files that head is rendered from.
    pub inputs: &'a BTreeSet<RepoPath>,
    programs: &'a Programs,
    settings: Settings,
}

impl<'a> Gate<'a> {
    /// Fails with the ruling, if there can be no other.
    pub fn new(
        request: &'a Request,
        programs: &'a Programs,
        inputs: &'a BTreeSet<RepoPath>,
    ) -> Result<Self, Ruling> {
        let head = history::head_at(&request.root)
            .and_then(|it| {
                it.ok_or_else(|| {
                    Problem::new("the source came with no git history").help(
                        "Run the repo server without `--plugin-tar-exclude .git/*` and \
                         `--plugin-use-manifest-generate-paths`.",
                    )
                })
            })
            .map_err(Ruling::Unknown)?;
        let repository = Repository::open(&Head::Revision(&head)).map_err(Ruling::Unknown)?;
        let mut settings = read_settings(&repository.head).map_err(Ruling::Broken)?;
        settings.accepted.extend(
            request
                .parameters
                .accepted
                .iter()
                .map(|it| (*it, "a parameter of the plugin".to_owned())),
        );
        Ok(Self { request, head, inputs, programs, settings })
    }

    pub fn judge(
        &self,
        base: &str,
        commit: &str,
        application: &Sides<Object>,
    ) -> Result<Ruling, Problem> {
        let (sources, compared) =
            Repository::open(&Head::Revision(commit))?.compare_with(Base::at(base, base))?;
        let run = |focus, settings: &Settings| {
            check(Change::Trees { sources: &sources, focus, scope: &[] }, settings, self.programs)
        };
        let mut checked = run(Focus::Application(application), &self.settings)?;
        let is_input =
            |path: &RepoPath| self.inputs.iter().any(|it| path.is_within(it) || it.is_within(path));
        checked.unchecked.retain(|it| is_input(&it.path));
        let fatal = checked.unchecked.iter().find(|it| it.fault == Fault::Fatal);
        match (
            checked.has_failed,
            fatal.or(checked.unchecked.first().filter(|_| checked.has_failed.contains(&true))),
        ) {
            // An Application's folder is missing until its first sync.
            ([true, false], _) if !sources.base.is_folder(&self.request.path) => {
                return Ok(Ruling::Unchanged);
            }
            ([true, _], Some(why)) => {
                return Ok(Ruling::Unknown(Problem::new(&why.problem.message)));
            }
            (_, Some(why)) => return Ok(Ruling::Broken(why.problem.clone())),
            ([_, true], None) => {
                return Ok(Ruling::Broken(Problem::new("the commit does not render")));
            }
            _ => {}
        }
        if sources.changed.contains(settings::FILE_NAME) {
            let before = read_settings(&sources.base).unwrap_or_default();
            checked.verdicts.compare_with(run(Focus::Application(application), &before)?.verdicts);
        }
        if checked.verdicts.count(Severity::Error) > 0 {
            // What the commit's own settings let through stays so, when they are tidied later.
            let mut then = read_settings(&sources.head).unwrap_or_default();
            then.accepted.extend(self.settings.accepted.clone());
            if commit != self.head {
                let lenient = run(Focus::Application(application), &then)?;
                checked
                    .verdicts
                    .findings
                    .retain(|it| it.severity < Severity::Error || has_error(&lenient, it));
            }
            let review = run(Focus::Folder(&self.request.path), &then)?;
            let has_same_source = matches!(application, [old, new] if old.root == new.root);
            let passed = checked.verdicts.findings.extract_if(.., |it| {
                it.severity == Severity::Error && self.was_let_through(it, &review, has_same_source)
            });
            let reason = || "the pull request's check let it through".to_owned();
            checked
                .verdicts
                .accepted
                .extend(passed.map(|finding| Accepted { finding, reason: reason() }));
        }
        let is_blocked = checked.verdicts.count(Severity::Error) > 0;
        let report = Box::new(Report {
            changed_files: sources.changed.len(),
            ..report_of(checked, compared)
        });
        Ok(if is_blocked { Ruling::Blocked(report) } else { Ruling::Passed(report) })
    }

    /// Whether a pull request's check of the same change passed this finding. That check may name
    /// the deployment and the object otherwise, and may know the Application's sync options.
    fn was_let_through(&self, finding: &Finding, review: &Checked, has_same_source: bool) -> bool {
        let named = review.applications.iter().filter(|it| it.0 == self.request.name);
        let own: Vec<&String> = named.map(|it| &it.1).collect();
        let is_own = |it: &Finding| {
            if own.is_empty() {
                it.source == self.request.path
            } else {
                own.contains(&&it.deployment)
            }
        };
        let is_accepted = review
            .verdicts
            .accepted
            .iter()
            .any(|it| is_own(&it.finding) && is_like(&it.finding, finding));
        let is_judged = !own.is_empty()
            && has_same_source
            && review.unchecked.iter().all(|it| it.path != self.request.path);
        let is_refused = review.verdicts.findings.iter().any(|it| {
            is_own(it) && it.severity == Severity::Error && (is_judged || is_like(it, finding))
        });
        (is_accepted || is_judged) && !is_refused
    }
}

fn has_error(checked: &Checked, finding: &Finding) -> bool {
    checked
        .verdicts
        .findings
        .iter()
        .any(|it| it.severity == Severity::Error && it.fingerprint == finding.fingerprint)
}

/// The same edit with the same result. A release's name is in its objects' names, so those count
/// only by their ends.
fn is_like(reviewed: &Finding, own: &Finding) -> bool {
    let name = reviewed.object.name.strip_prefix(DEFAULT_RELEASE).unwrap_or(&reviewed.object.name);
    let is_named = reviewed.object.name != name;
    (reviewed.rule, &reviewed.object.kind) == (own.rule, &own.object.kind)
        && if is_named {
            own.object.name.ends_with(name.trim_start_matches('-')) || name.is_empty()
        } else {
            own.object.name == name
        }
        && reviewed.causes.len() == own.causes.len()
        && reviewed.causes.iter().zip(&own.causes).all(|(a, b)| {
            a == b || (is_named && a.field == b.field && a.to_string().contains(DEFAULT_RELEASE))
        })
}

fn read_settings(snapshot: &Snapshot) -> Result<Settings, Problem> {
    Settings::in_snapshot(snapshot, &RepoPath::new(settings::FILE_NAME))
}

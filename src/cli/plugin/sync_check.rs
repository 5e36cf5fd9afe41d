//! Whether one Application may go from one commit to another.

use std::collections::BTreeSet;
use std::time::Duration;

use super::request::Request;
use crate::cli::check::{Checked, Input, check};
use crate::cli::checking::report_of;
use crate::cli::environment::variable;
use crate::common::{PathScope, Problem, RepoPath, Sides, UncheckedKind};
use crate::compare::index::Deployment;
use crate::discover::Selection;
use crate::discover::argocd::KUBE_VERSION;
use crate::input::config::{SETTINGS_FILE, Settings};
use crate::input::git::{Base, Compared, FileTree, FileTreePair, Git, Head, Repository, history};
use crate::input::live::LiveClusters;
use crate::model::k8s::{Object, Version};
use crate::model::outcome::Subject;
use crate::model::rules::Severity;
use crate::predict::controllers::built_in;
use crate::render::Toolchain;
use crate::render::helm::DEFAULT_RELEASE;
use crate::report::findings::{Accepted, Finding, Findings};
use crate::report::formats::Report;

pub enum Decision {
    /// There is nothing to compare, rightly: a first sync, or what is deployed already.
    Unchanged,
    Passed(Box<Report>),
    Blocked(Box<Report>),
    /// There is no verdict, and the commit must not pass without one.
    Broken(Problem),
    /// There is no base to compare with.
    Unknown(Problem),
}

pub struct SyncCheck<'a> {
    pub request: &'a Request,
    pub git: Git,
    pub head: String,
    /// The folders and files that head is rendered from.
    pub inputs: BTreeSet<RepoPath>,
    toolchain: &'a mut Toolchain,
    settings: Settings,
}

impl<'a> SyncCheck<'a> {
    /// Fails with the decision, if there can be no other.
    pub fn new(
        request: &'a Request,
        toolchain: &'a mut Toolchain,
        inputs: BTreeSet<RepoPath>,
    ) -> Result<Self, Decision> {
        let git = Git::at(&request.root);
        let head = history::own_head(&git)
            .and_then(|head| {
                head.ok_or_else(|| {
                    Problem::new("the source came with no git history").help(
                        "Run the repo server without `--plugin-tar-exclude .git/*` and \
                         `--plugin-use-manifest-generate-paths`.",
                    )
                })
            })
            .map_err(Decision::Unknown)?;
        let repository =
            Repository::open(&git, &Head::Revision(&head)).map_err(Decision::Unknown)?;
        let mut settings = read_settings(&repository.head).map_err(Decision::Broken)?;
        for fingerprint in &request.parameters.accepted {
            let reason = "a parameter of the plugin".to_owned();
            settings.accepted.entry(*fingerprint).or_default().push(reason);
        }
        Ok(Self { request, git, head, inputs, toolchain, settings })
    }

    pub fn limit_renders_to(&mut self, time: Duration) {
        self.toolchain.time_limit = self.toolchain.time_limit.min(time);
    }

    /// The texts of head's settings and profiles, under which every commit is checked.
    pub fn settings_files(&self) -> Vec<Option<String>> {
        let own = RepoPath::new(SETTINGS_FILE);
        let files = [&own].into_iter().chain(&self.settings.profile_files);
        files.map(|file| Some(self.request.revision.text(file)?.text.to_string())).collect()
    }

    pub fn compare(
        &self,
        base: &str,
        commit: &str,
        application: &Sides<Object>,
    ) -> Result<Decision, Problem> {
        let (trees, compared) = self.trees(Base::at(base, base), commit)?;
        let selection = Selection::Application(application);
        let mut checked = self.run(&trees, selection, &self.settings)?;
        if let Some(decision) = without_verdict(&trees, &checked, application) {
            return Ok(decision);
        }
        if trees.changed.contains(SETTINGS_FILE) {
            let before = read_settings(&trees.base).unwrap_or_default();
            checked.findings.compare_with(self.run(&trees, selection, &before)?.findings);
        }
        if checked.findings.count(Severity::Error) > 0 {
            self.excuse(&mut checked.findings, &trees, commit, application)?;
        }
        let is_blocked = checked.findings.count(Severity::Error) > 0;
        let report = Box::new(Report {
            changed_files: trees.changed_count(),
            excluded_files: trees.changed.iter().filter(|it| self.settings.is_excluded(it)).count(),
            ..report_of(checked, compared)
        });
        Ok(if is_blocked { Decision::Blocked(report) } else { Decision::Passed(report) })
    }

    /// What the second of two Applications deploys at `commit`, as far as it bears on storage.
    pub fn objects(
        &self,
        commit: &str,
        application: &Sides<Object>,
    ) -> Result<Vec<Object>, Problem> {
        let (trees, _) = self.trees(Base::at(commit, commit), commit)?;
        let checked = self.run(&trees, Selection::Application(application), &self.settings)?;
        Ok(checked.applications.iter().flat_map(|it| &it.objects).cloned().collect())
    }

    /// The names of the Applications in `commit` that deploy the folder. `None` if there may be more.
    pub fn applications_at(&self, commit: &str) -> Option<Vec<String>> {
        let (trees, _) = self.trees(Base::nothing("a search"), commit).ok()?;
        let checked =
            self.run(&trees, Selection::Folder(&self.request.path), &self.settings).ok()?;
        (!checked.has_failed.contains(&true)).then_some(checked.applications_of_folder)
    }

    fn trees(&self, base: Base, commit: &str) -> Result<(FileTreePair, Compared), Problem> {
        Repository::open(&self.git, &Head::Revision(commit))?.compare_with(base)
    }

    fn run(
        &self,
        trees: &FileTreePair,
        selection: Selection<'_>,
        settings: &Settings,
    ) -> Result<Checked, Problem> {
        let scope = &match selection {
            Selection::Application(_) => PathScope(self.inputs.iter().cloned().collect()),
            Selection::All | Selection::Folder(_) | Selection::Only { .. } => PathScope::default(),
        };
        check(
            Input::Revisions { trees, selection, scope },
            settings,
            self.toolchain,
            &LiveClusters::None,
        )
    }

    /// Lets through the errors that the commit's own settings did, although they were tidied
    /// later, and those that the check of its pull request did.
    fn excuse(
        &self,
        findings: &mut Findings,
        trees: &FileTreePair,
        commit: &str,
        application: &Sides<Object>,
    ) -> Result<(), Problem> {
        let mut then = read_settings(&trees.head).unwrap_or_default();
        for (fingerprint, reasons) in &self.settings.accepted {
            let own = then.accepted.entry(*fingerprint).or_default();
            if own.len() < reasons.len() {
                own.clone_from(reasons);
            }
        }
        if commit != self.head {
            let lenient = self.run(trees, Selection::Application(application), &then)?;
            findings.reported.retain(|it| it.severity < Severity::Error || has_error(&lenient, it));
        }
        let [old, new] = application;
        let folder = folder_of(new);
        let review = self.run(trees, Selection::Folder(&folder), &then)?;
        let has_same_source = old.root == new.root;
        let passed = findings.reported.extract_if(.., |finding| {
            finding.severity == Severity::Error
                && self.was_let_through(finding, &review, &folder, has_same_source)
        });
        let reason = || "the pull request's check let it through".to_owned();
        findings.accepted.extend(passed.map(|finding| Accepted {
            finding,
            reason: reason(),
            by: vec![],
        }));
        Ok(())
    }

    /// Whether a pull request's check of the same change passed this finding. That check may name
    /// the deployment and the object otherwise, and may know the Application's sync options.
    fn was_let_through(
        &self,
        finding: &Finding,
        review: &Checked,
        folder: &RepoPath,
        has_same_source: bool,
    ) -> bool {
        let is_named =
            |it: &&Deployment| it.deployer.application_name() == Some(&self.request.name);
        let own: Vec<&Deployment> = review.applications.iter().filter(is_named).collect();
        let is_own = |reviewed: &Finding| {
            if own.is_empty() {
                reviewed.source == *folder
            } else {
                own.iter().any(|it| it.id == reviewed.deployment_id)
            }
        };
        let is_accepted = review
            .findings
            .accepted
            .iter()
            .any(|it| is_own(&it.finding) && is_like(&it.finding, finding));
        // That check lacks the cluster's capabilities, so its silence may mean that it saw no edit.
        let accepted = review.findings.accepted.iter().map(|it| &it.finding);
        let mut seen = review.findings.reported.iter().chain(accepted).filter(|it| is_own(it));
        let is_set_off =
            finding.causes.iter().any(|it| matches!(it.subject, Subject::Trigger { .. }));
        // This source has lost the object, but another of the Application has it.
        let is_removed = finding
            .causes
            .iter()
            .any(|it| matches!(it.subject, Subject::Object { .. }) && it.new.is_none());
        let mut objects = own.iter().flat_map(|it| &it.objects);
        let has_moved = is_removed && objects.any(|it| it.full_name() == finding.object);
        let may_be_pruned = is_removed && own.iter().any(|it| !it.deployer.syncs_by_itself());
        let is_judged = !own.is_empty()
            && (has_moved || !may_be_pruned)
            && (is_set_off
                || has_moved
                || seen.any(|it| {
                    (&it.object.kind, &it.object.name)
                        == (&finding.object.kind, &finding.object.name)
                }))
            && has_same_source
            && review.unchecked.iter().all(|it| it.path != *folder);
        let is_refused = review.findings.reported.iter().any(|reviewed| {
            is_own(reviewed)
                && reviewed.severity == Severity::Error
                && (is_judged || is_like(reviewed, finding))
        });
        (is_accepted || is_judged) && !is_refused
    }
}

/// The decision when a side does not render, or the change broke a manifest.
fn without_verdict(
    trees: &FileTreePair,
    checked: &Checked,
    [old, _]: &Sides<Object>,
) -> Option<Decision> {
    let fatal = checked.unchecked.iter().find(|item| item.kind == UncheckedKind::Fatal);
    let first = if checked.has_failed.contains(&true) { checked.unchecked.first() } else { None };
    Some(match (checked.has_failed, fatal.or(first)) {
        // An Application's folder is missing until its first sync.
        ([true, false], _) if !trees.base.is_folder(&folder_of(old)) => Decision::Unchanged,
        // A base that the machine failed to render may well be running.
        ([true, _], Some(why)) if !checked.lacks_program => {
            Decision::Unknown(Problem::new(why.reason()))
        }
        (_, Some(why)) => {
            Decision::Broken(Problem { message: why.reason(), ..why.problem.clone() })
        }
        ([_, true], None) => Decision::Broken(Problem::new("the commit does not render")),
        _ => return None,
    })
}

fn folder_of(application: &Object) -> RepoPath {
    let path = application.root.text_at("spec.source.path");
    path.and_then(|it| RepoPath::default().join(it)).unwrap_or_default()
}

fn has_error(checked: &Checked, finding: &Finding) -> bool {
    checked
        .findings
        .reported
        .iter()
        .any(|it| it.severity == Severity::Error && it.fingerprint == finding.fingerprint)
}

/// Whether both have one edit and result. A release's name is in its objects' names, so those count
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
            let holds_release =
                a.written().any(|value| value.has_text(|it| it.contains(DEFAULT_RELEASE)));
            a == b || (is_named && a.subject == b.subject && holds_release)
        })
}

/// The version that Argo CD gives for the cluster wins over theirs.
fn read_settings(tree: &FileTree) -> Result<Settings, Problem> {
    let version = variable(KUBE_VERSION).filter(|it| it.parse::<Version>().is_ok());
    let targets = Vec::from_iter(version.map(|it| ("kubernetes".to_owned(), it)));
    let settings = Settings::in_tree(tree, &RepoPath::new(SETTINGS_FILE), &built_in())?;
    settings.with_flags(&built_in(), &targets, &[])
}

//! Finds the base by replaying history: it moves up to each commit that passes against it. So a
//! refusal outlasts any number of commits, and ends with a revert or an acceptance.

use std::time::Instant;

use serde_json::json;

use super::bump::is_bump;

use super::progress::{Progress, ProgressFile};
use super::request::Request;
use super::sync_check::{Decision, SyncCheck};
use crate::cli::environment::variable;
use crate::common::yaml::Value;
use crate::common::{Problem, RepoPath, shortcuts};
use crate::discover::argocd::{KUBE_API_VERSIONS, KUBE_VERSION};
use crate::input::config::SETTINGS_FILE;
use crate::input::git::history::{self, Branch, Link, Move};
use crate::input::revision::{CHART_FILE, KUSTOMIZATION_FILES};
use crate::model::k8s::Object;
use crate::report::formats::Report;

const DEPTH_HELP: &str = "Set the repository's `depth` to 0 in Argo CD, set `since` to a later \
                          commit that was synced, or use the mode last-sync.";

/// A commit that is replayed.
struct Step {
    commit: String,
    kind: StepKind,
}

#[derive(Clone, Copy, PartialEq)]
enum StepKind {
    /// An old commit that only changes tags. A run of these is checked as one.
    Bump,
    /// It edits only the settings, and so may accept what was refused.
    Settings,
    /// It adds an `.argocd-source` file with the plugin's parameters, and edits no manifest.
    Parameters,
    Other,
}

struct Replay<'a, 'b> {
    check: &'a mut SyncCheck<'b>,
    /// The renames of the Application's folder, newest first.
    moves: &'a [Move],
    deadline: Instant,
    progress: Progress,
    decision: Decision,
}

/// A commit from before the Application is never refused, where git shows when that came.
pub fn decide(
    check: &mut SyncCheck<'_>,
    parameter_files: &[RepoPath],
    deadline: Instant,
    warnings: &mut Vec<String>,
) -> Result<Decision, Problem> {
    let git = check.git.clone();
    let names = ["main", "master"].map(str::to_owned).into_iter();
    let names = names.chain(variable("ARGOCD_APP_SOURCE_TARGET_REVISION")).collect();
    let branch = Branch { git: &git, names };
    let base = match anchor(check, &branch)? {
        Ok(base) => base,
        Err(decision) => return Ok(decision),
    };
    // The commits that a replay did not get to may hold a refusal.
    let from = |check: &mut SyncCheck<'_>, base: &str| {
        replay(check, &branch, base, parameter_files, deadline).unwrap_or_else(Decision::Broken)
    };
    let decision = from(check, &base);
    let Decision::Blocked(refusal) = &decision else { return Ok(decision) };
    let Ok(Some(first)) = first_deployed(check, &branch, refusal) else { return Ok(decision) };
    if first == check.head {
        warnings.push("not checked: the Application is new, and so has no base".into());
    }
    Ok(from(check, &first))
}

/// The commit that brought the Application into git, if none deployed the base of `refusal`.
fn first_deployed(
    check: &SyncCheck<'_>,
    branch: &Branch<'_>,
    refusal: &Report,
) -> Result<Option<String>, Problem> {
    let Some(base) = &refusal.compared.base_commit else { return Ok(None) };
    let is_undeployed =
        |commit: &str| check.applications_at(commit).is_some_and(|it| it.is_empty());
    let is_in_git =
        check.applications_at(&check.head).is_some_and(|it| it.contains(&check.request.name));
    // An Application of that time names the folder as it was called then.
    if !is_in_git || branch.move_to(&check.request.path)?.is_some() || !is_undeployed(base) {
        return Ok(None);
    }
    let line = branch.lines(base)?.into_iter().next().unwrap_or_default();
    Ok(line.get(line.partition_point(|it| is_undeployed(&it.commit))).map(|it| it.commit.clone()))
}

/// Head is refused if it is on any way that the branch may have taken.
fn replay(
    check: &mut SyncCheck<'_>,
    branch: &Branch<'_>,
    base: &str,
    parameter_files: &[RepoPath],
    deadline: Instant,
) -> Result<Decision, Problem> {
    let moves = follow_moves(check, branch, base)?;
    let mut first = None;
    for (number, line) in branch.lines(base)?.iter().enumerate() {
        let steps = steps(check, branch, base, line, parameter_files)?;
        let progress = Progress { next: String::new(), base: base.to_owned(), is_refused: false };
        let decision = Decision::Unchanged;
        let mut replay = Replay { check, moves: &moves, deadline, progress, decision };
        replay.run(&steps, &replay.progress_file(number))?;
        if replay.is_stopped() {
            return Ok(replay.decision);
        }
        first.get_or_insert(replay.decision);
    }
    Ok(first.unwrap_or(Decision::Unchanged))
}

/// Finds the renames of the Application's folder, and adds its earlier places to the inputs.
fn follow_moves(
    check: &mut SyncCheck<'_>,
    branch: &Branch<'_>,
    since: &str,
) -> Result<Vec<Move>, Problem> {
    let (mut moves, mut folder) = (Vec::<Move>::new(), check.request.path.clone());
    while let Some(found) = branch.move_to(&folder)?
        && !branch.git.is_ancestor(&found.commit, since)?
        && moves.iter().all(|it| it.from != found.from)
    {
        let is_input = |file: &RepoPath| check.inputs.iter().any(|it| file.is_within(it));
        let moved = found.files.iter().filter(|(_, new)| is_input(new));
        let earlier: Vec<RepoPath> = moved.map(|(old, _)| old.parent()).collect();
        folder = found.from.clone();
        check.inputs.extend(earlier.into_iter().chain([folder.clone()]));
        moves.push(found);
    }
    Ok(moves)
}

impl Replay<'_, '_> {
    fn run(&mut self, steps: &[Step], file: &ProgressFile) -> Result<(), Problem> {
        let mut rest = steps;
        if let Some(stored) = file.read()
            && let Some(position) = steps.iter().position(|it| it.commit == stored.next)
        {
            (self.progress, rest) = (stored, steps.get(position..).unwrap_or_default());
        }
        while let Some(step) = rest.first() {
            let mut count = 1;
            if step.kind != StepKind::Settings || self.progress.is_refused {
                self.progress.next.clone_from(&step.commit);
                file.write(&self.progress);
                count = self.advance(step, rest)?;
            }
            rest = rest.get(count..).unwrap_or_default();
        }
        // What head no longer reads, such as a deleted optional file, is not among the inputs.
        let head = self.check.head.clone();
        if self.progress.base != head && !(self.is_stopped() && self.progress.next == head) {
            match self.compare(&head)? {
                Decision::Passed(report)
                    if report.checked_objects == 0
                        && report.unchecked.is_empty()
                        && !self.is_stopped() => {}
                last => self.adopt(&head, last),
            }
        }
        Ok(())
    }

    /// Checks `step`, which is the first of `rest`, and returns how many steps that covered.
    fn advance(&mut self, step: &Step, rest: &[Step]) -> Result<usize, Problem> {
        // Argo CD has merged the file into the parameters, so those before it are not known.
        if step.kind == StepKind::Parameters && !self.progress.is_refused {
            let problem =
                Problem::new("the parameters before its `.argocd-source` file are unknown");
            let decision = match rest.iter().skip(1).all(|it| it.kind == StepKind::Settings) {
                true => Decision::Unknown(problem.help("Use the mode last-sync.")),
                false => Decision::Unchanged,
            };
            self.adopt(&step.commit, decision);
            return Ok(1);
        }
        // What only resembles an earlier folder inherits its refusal, but is otherwise a first sync.
        let may_be_new = |it: &Move| it.commit == step.commit && !it.is_plain_rename;
        if !self.progress.is_refused && self.moves.iter().any(may_be_new) {
            self.adopt(&step.commit, Decision::Unchanged);
            return Ok(1);
        }
        let bumps = rest.iter().take_while(|it| it.kind == StepKind::Bump);
        if let Some((position @ 1.., last)) = bumps.enumerate().last() {
            let decision = self.compare(&last.commit)?;
            // One by one they may still pass, each with an acceptance of its own.
            let stays_refused =
                self.progress.is_refused && self.check.request.parameters.accepted.is_empty();
            if stays_refused || matches!(decision, Decision::Passed(_) | Decision::Unchanged) {
                self.adopt(&last.commit, decision);
                return Ok(position + 1);
            }
        }
        let decision = self.compare(&step.commit)?;
        self.adopt(&step.commit, decision);
        Ok(1)
    }

    fn adopt(&mut self, commit: &str, decision: Decision) {
        self.decision = match decision {
            Decision::Unknown(problem) if self.progress.is_refused => Decision::Broken(problem),
            other => other,
        };
        self.progress.is_refused |= matches!(self.decision, Decision::Blocked(_));
        if !self.is_stopped() {
            (self.progress.base, self.progress.is_refused) = (commit.to_owned(), false);
        }
    }

    /// A commit that is blocked or does not render was never deployed.
    fn is_stopped(&self) -> bool {
        matches!(self.decision, Decision::Blocked(_) | Decision::Broken(_))
    }

    fn compare(&mut self, commit: &str) -> Result<Decision, Problem> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.check.limit_renders_to(left);
        let application = [self.application_at(&self.progress.base)?, self.application_at(commit)?];
        let decision = self.check.compare(&self.progress.base, commit, &application)?;
        // A render that was stopped for lack of time must not count as one that failed.
        if Instant::now() >= self.deadline {
            return Err(Problem::new(format!(
                "the replay ran out of time at the commit {commit:.8}, and a change from there on \
                 may be refused"
            ))
            .help(
                "Hard-refresh the Application to go on. To make the replay shorter, set `since` \
                 to a commit that was synced, or use the mode last-sync.",
            ));
        }
        Ok(decision)
    }

    fn application_at(&self, commit: &str) -> Result<Object, Problem> {
        let Request { application, path, .. } = self.check.request;
        let mut folder = path;
        for later in self.moves {
            if self.check.git.is_ancestor(&later.commit, commit)? {
                break;
            }
            folder = &later.from;
        }
        let mut root = application.root.clone();
        let node = |value| application.root.with_value(value);
        root = root.with_at("spec.source.path", node(Value::Text(folder.as_str().into())));
        // Old commits lack the values files that the Application has gained since.
        if root.at("spec.source.helm.valueFiles").is_some() {
            root =
                root.with_at("spec.source.helm.ignoreMissingValueFiles", node(Value::Bool(true)));
        }
        Ok(Object { root, ..application.clone() })
    }

    fn progress_file(&self, line: usize) -> ProgressFile {
        let SyncCheck { request, inputs, .. } = &*self.check;
        ProgressFile::of(&json!([
            env!("CARGO_PKG_VERSION"),
            self.progress.base,
            line,
            // The rest of its environment names head, and so is new at each commit.
            request.application.root.only(&["metadata", "spec"]).to_json(),
            variable(KUBE_VERSION),
            variable(KUBE_API_VERSIONS),
            request.parameters.accepted,
            inputs,
            self.check.settings_files(),
        ]))
    }
}

/// The commits of `line` that touch the Application's inputs or the settings.
fn steps(
    check: &SyncCheck<'_>,
    branch: &Branch<'_>,
    since: &str,
    line: &[Link],
    parameter_files: &[RepoPath],
) -> Result<Vec<Step>, Problem> {
    let additions = parameter_files.iter().map(|file| branch.addition_of(file));
    let additions: Vec<Option<String>> = additions.collect::<Result<_, _>>()?;
    let settings = RepoPath::new(SETTINGS_FILE);
    let commits = history::touching(&check.git, line, check.inputs.iter().chain([&settings]))?;
    let first_recent = commits.len().saturating_sub(check.request.parameters.max_replay);
    let mut steps: Vec<Step> = Vec::new();
    for (position, commit) in commits.iter().enumerate() {
        let is_setting = |file: RepoPath| file == settings || parameter_files.contains(&file);
        let kind = if additions.iter().flatten().any(|it| *it == commit.id)
            && commit.files().all(is_setting)
        {
            StepKind::Parameters
        } else if commit.files().all(|file| file == settings) {
            StepKind::Settings
        } else if position < first_recent && shortcuts::are_on() && is_bump(&commit.patch) {
            StepKind::Bump
        } else {
            StepKind::Other
        };
        // It may drop a base or a subchart, whose own commits are then none of the inputs'.
        let lists_inputs = |file: RepoPath| {
            KUSTOMIZATION_FILES.contains(&file.file_name()) || file.file_name() == CHART_FILE
        };
        if let Some(parent) = &commit.parent
            && parent != steps.last().map_or(since, |last| &last.commit)
            && kind == StepKind::Other
            && commit.files().any(lists_inputs)
        {
            steps.push(Step { commit: parent.clone(), kind });
        }
        steps.push(Step { commit: commit.id.clone(), kind });
    }
    Ok(steps)
}

/// The commit that the replay begins at, or the decision if there is nothing to replay.
fn anchor(check: &SyncCheck<'_>, branch: &Branch<'_>) -> Result<Result<String, Decision>, Problem> {
    let (git, since) = (&check.git, &check.request.parameters.since);
    let commit = match since {
        Some(since) => git.commit(since)?,
        None => branch.addition_of(&RepoPath::new(SETTINGS_FILE))?,
    };
    if let Some(commit) = &commit
        && (since.is_some() || !history::is_cut_at(git, commit)?)
    {
        let is_ahead = git.is_ancestor(&check.head, commit)?;
        return Ok(if is_ahead { Err(Decision::Unchanged) } else { Ok(commit.clone()) });
    }
    if history::is_cut_at(git, &check.head)? {
        return Err(Problem::new("the clone holds only one commit").help(DEPTH_HELP));
    }
    // A refused commit would drop out of a shallow clone as others follow it.
    if git.is_shallow()? && (since.is_some() || commit.is_some()) {
        let problem =
            Problem::new("the clone is shallow, and a commit that it lacks may be refused");
        return Ok(Err(Decision::Broken(problem.help(DEPTH_HELP))));
    }
    Err(match since {
        Some(since) => Problem::new(format!("the commit `{since}` is not in the clone"))
            .help("Correct the parameter `since`."),
        None => Problem::new("there is no commit to begin at").help(format!(
            "Commit a {SETTINGS_FILE}, which may be empty, or set the parameter `since`."
        )),
    })
}

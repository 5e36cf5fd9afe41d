//! Chooses how the base is found. What was synced is known better than any replay can guess it.

use std::time::Instant;

use super::live_application::LiveApplication;
use super::parameters::Mode;
use super::sync_check::{Decision, SyncCheck};
use super::{last_sync, replay};
use crate::cli::args::GenerateArgs;
use crate::common::{Problem, RepoPath};
use crate::report::formats::problem_as_text;

pub fn decide(
    check: &mut SyncCheck<'_>,
    args: &GenerateArgs,
    parameter_files: &[RepoPath],
    deadline: Instant,
    warnings: &mut Vec<String>,
) -> Result<Decision, Problem> {
    let (request, account) = (check.request, &args.service_account);
    let read = || LiveApplication::read(request, account);
    let live = match request.parameters.mode {
        Mode::LastSync => return last_sync::decide(check, &read()?, warnings),
        // Under `warn-only` everything is synced, and a warning has to outlast that.
        Mode::Replay if request.parameters.warns_only || !account.is_dir() => Ok(None),
        Mode::Replay => read().map(Some),
    };
    let known = match &live {
        Ok(Some(live)) => since_last_sync(check, live, warnings),
        Ok(None) => Ok(None),
        Err(problem) => Err(problem.clone()),
    };
    match known {
        Ok(Some(decision)) => return Ok(decision),
        Ok(None) => {}
        Err(why) => warnings.push(format!("checked from git alone: {}", problem_as_text(&why))),
    }
    match (replay::decide(check, parameter_files, deadline, warnings)?, live) {
        (Decision::Blocked(_) | Decision::Broken(_), Ok(Some(live))) if live.is_new() => {
            last_sync::decide(check, &live, warnings)
        }
        (decision, _) => Ok(decision),
    }
}

/// `None` if there is no such sync, or the parameter `since` skips the commits that follow it.
fn since_last_sync(
    check: &SyncCheck<'_>,
    live: &LiveApplication<'_>,
    warnings: &mut Vec<String>,
) -> Result<Option<Decision>, Problem> {
    let git = &check.git;
    let Some((synced, _)) = live.last_sync().and_then(|it| live.synced(it)) else {
        return Ok(None);
    };
    if let Some(since) = &check.request.parameters.since
        && let Some(since) = git.commit(since)?
        && git.is_ancestor(&since, &check.head)?
        && !git.is_ancestor(&since, &last_sync::commit_of(check, synced)?)?
    {
        return Ok(None);
    }
    match last_sync::decide(check, live, warnings)? {
        Decision::Unknown(problem) => Err(problem),
        decision => Ok(Some(decision)),
    }
}

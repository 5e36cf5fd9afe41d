//! Finds the base by replaying history: it moves up to each commit that passes against it. So a
//! blocked commit stays blocked after an unrelated one, and a revert unblocks.

use super::gate::{Gate, Ruling};
use crate::path::RepoPath;
use crate::problem::Problem;
use crate::settings;
use crate::source::history;

/// Only the commits that touch the Application's inputs are replayed.
pub fn judge(gate: &Gate<'_>, warnings: &mut Vec<String>) -> Result<Ruling, Problem> {
    let Some(mut base) = anchor(gate, warnings)? else { return Ok(Ruling::Unchanged) };
    let most = gate.request.parameters.max_replay;
    let mut commits = history::touching(&base, gate.inputs, most + 1)?;
    if commits.len() > most {
        base = commits.remove(0);
        warnings.push(format!(
            "the replay is cut: only the last {most} commits of this Application were checked. \
             Move `since` up, or use the mode last-sync."
        ));
    }
    let application = [(); 2].map(|()| gate.request.application.clone());
    let mut ruling = Ruling::Unchanged;
    for commit in commits {
        ruling = gate.judge(&base, &commit, &application)?;
        // A commit that is blocked or does not render was never deployed.
        if !matches!(ruling, Ruling::Blocked(_) | Ruling::Broken(_)) {
            base = commit;
        }
    }
    // What head no longer reads, such as a deleted optional file, is not among the inputs.
    if base != gate.head && !matches!(ruling, Ruling::Blocked(_) | Ruling::Broken(_)) {
        match gate.judge(&base, &gate.head, &application)? {
            Ruling::Passed(report)
                if report.checked_objects == 0 && report.unchecked.is_empty() => {}
            last => ruling = last,
        }
    }
    Ok(ruling)
}

/// `None` when head is older than where the check begins.
fn anchor(gate: &Gate<'_>, warnings: &mut Vec<String>) -> Result<Option<String>, Problem> {
    if let Some(since) = &gate.request.parameters.since {
        let commit = history::commit(since)?.ok_or_else(|| {
            Problem::new(format!("the commit `{since}` is not in the clone"))
                .help("Correct the parameter `since`, or raise the repository's `depth`.")
        })?;
        return Ok((!history::is_ancestor(&gate.head, &commit)?).then_some(commit));
    }
    let commit = history::addition_of(&RepoPath::new(settings::FILE_NAME))?.ok_or_else(|| {
        Problem::new("there is no commit to begin at").help(format!(
            "Commit a {}, which may be empty, or set the parameter `since`.",
            settings::FILE_NAME
        ))
    })?;
    if history::is_cut_at(&commit)? {
        let help = "Raise the repository's `depth` in Argo CD.";
        if commit == gate.head {
            return Err(Problem::new("the clone holds only one commit").help(help));
        }
        warnings.push(format!("the replay is cut: the clone is shallow. {help}"));
    }
    Ok(Some(commit))
}

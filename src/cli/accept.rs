//! `vctlint accept`.

use std::path::{Path, PathBuf};

use super::args::{AcceptArgs, CheckOptions, FailOn};
use super::checking;
use super::output::Output;
use crate::common::{Problem, counted, extend_unique, listed};
use crate::input::config::{Fingerprint, SETTINGS_FILE, record_acceptance};
use crate::input::git::{self, Git};
use crate::predict::controllers::built_in;
use crate::report::findings::Finding;
use crate::report::formats::{Format, Report, problem_as_text};

/// Two fingerprints are all but never this close by chance.
const MOST_SLIPS: usize = 4;
const OTHER_OPTIONS: &str = "If the check ran with `--base`, `--target` or `--fetch`, pass the \
                             same here; for `vctlint diff`, pass `--diff OLD NEW`.";

pub fn accept(args: &AcceptArgs) -> Result<Output, Problem> {
    let (reason, config) = (&args.reason, args.config.as_deref());
    let mut fingerprints = Vec::new();
    for text in &args.fingerprints {
        extend_unique(&mut fingerprints, [Fingerprint::read(text)?]);
    }
    if reason.trim().is_empty() {
        return Err(Problem::new("the reason is empty")
            .help("Say why the change is safe: reviewers read it."));
    }
    let file = config
        .map_or_else(|| own_settings(args), |it| Ok(it.canonicalize().unwrap_or(it.to_owned())))?;
    let new = record_acceptance(&file, &fingerprints, reason.trim(), &built_in())?;
    let name = config.map_or(SETTINGS_FILE.into(), Path::to_string_lossy);
    let stdout = match new.len() {
        0 => format!("Already accepted in {name}.\n"),
        count => format!(
            "Accepted {} in {name}. Commit it with the change.\n",
            counted(count, "fingerprint")
        ),
    };
    // The finding may exist only where the check ran, so a doubt stops nothing.
    let doubts = doubts(&fingerprints, check(args), &name);
    let stderr = doubts.iter().map(|it| format!("warning: {}\n", problem_as_text(it))).collect();
    Ok(Output { stderr, ..Output::of(stdout) })
}

fn check(args: &AcceptArgs) -> Result<Report, Problem> {
    let options = CheckOptions {
        finding: args.finding.clone(),
        config: args.config.clone(),
        format: Format::Human,
        fail_on: FailOn::Never,
        strict: false,
        show_unchecked: false,
        steps: false,
    };
    match args.diff.as_slice() {
        [old, new] => crate::cli::diff::diff([old, new], &args.release, &options),
        _ => checking::repository(&args.revisions, &[], &options),
    }
}

/// What is to be said of the fingerprints, now in `file`, that no finding is known to have.
fn doubts(
    fingerprints: &[Fingerprint],
    checked: Result<Report, Problem>,
    file: &str,
) -> Vec<Problem> {
    let unknown = |fingerprints: &[Fingerprint], reason: &str| {
        let named = listed(fingerprints.iter().map(Fingerprint::to_string));
        Problem::new(format!("could not check whether a finding has {named}: {reason}"))
            .help(OTHER_OPTIONS)
    };
    let report = match checked {
        Ok(report) => report,
        Err(problem) => return vec![unknown(fingerprints, &problem.message)],
    };
    let findings = &report.findings;
    let current: Vec<&Finding> = (findings.reported.iter())
        .chain(findings.accepted.iter().map(|it| &it.finding))
        .chain(findings.softened.iter().map(|it| &it.finding))
        .collect();
    let unmatched =
        fingerprints.iter().filter(|own| current.iter().all(|it| it.fingerprint != **own));
    let doubt = |&fingerprint: &Fingerprint| {
        let (head, base) = (&report.compared.head, &report.compared.base);
        let unmatched =
            Problem::new(format!("{fingerprint} matches no finding of {head} against {base}"));
        match (nearest(fingerprint, &current), report.first_failure()) {
            (Some(Finding { fingerprint, rule, object, deployment, .. }), _) => {
                unmatched.help(format!(
                    "Did you mean {fingerprint}, {rule} of {object} in {deployment}? Then \
                     correct it in {file}."
                ))
            }
            (None, Some(failure)) => unknown(&[fingerprint], &failure),
            (None, None) => {
                unmatched.help(format!("{OTHER_OPTIONS} Otherwise remove it from {file}."))
            }
        }
    };
    unmatched.map(doubt).collect()
}

/// The finding whose fingerprint `typed` is a slip for.
fn nearest<'a>(typed: Fingerprint, findings: &[&'a Finding]) -> Option<&'a Finding> {
    let typed = typed.to_string();
    let slips = |it: &&Finding| strsim::osa_distance(&typed, &it.fingerprint.to_string());
    findings.iter().copied().min_by_key(slips).filter(|it| slips(it) <= MOST_SLIPS)
}

/// The repository's settings file; outside one or with `--diff`, the one that `vctlint diff` reads.
fn own_settings(args: &AcceptArgs) -> Result<PathBuf, Problem> {
    // If git fails here, it fails in the check too, and the warning says why.
    let root = if args.diff.is_empty() { git::work_tree_root(&Git::here()).ok() } else { None };
    let root = root.unwrap_or_else(|| ".".into());
    let file = root.join(SETTINGS_FILE);
    if !file.is_symlink() {
        return Ok(file);
    }
    let is_inside = |real: &PathBuf| {
        root.canonicalize()
            .is_ok_and(|it| real.starts_with(&it) && !real.starts_with(it.join(".git")))
    };
    file.canonicalize().ok().filter(is_inside).ok_or_else(|| {
        Problem::new(format!("`{}` is a link to no file inside the repository", SETTINGS_FILE))
            .help("Replace it with the file itself.")
    })
}

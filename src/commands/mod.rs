//! The commands: each gathers its sources and settings, and returns what to print.

mod argocd;
mod compare;
mod github;
mod http;

use std::io;
use std::path::{Path, PathBuf};

use clap::CommandFactory;

use crate::cli::{ArgocdCommand, CheckOptions, Cli, Command};
use crate::fingerprint::Fingerprint;
use crate::problem::Problem;
use crate::report::{Report, Terminal};
use crate::rules::Rule;
use crate::settings;
use crate::source::{self, Hook};
use crate::words::counted;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Passed = 0,
    Findings = 1,
    CouldNotCheck = 2,
}

#[derive(Default)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub status: Status,
    /// Whether a reader that gets only part of it would act on that part.
    pub must_be_whole: bool,
}

impl Output {
    fn of(stdout: String) -> Self {
        Self { stdout, ..Self::default() }
    }
}

pub fn run(cli: &Cli) -> Result<Output, Problem> {
    let terminal = Terminal::of(&io::stdout(), cli.color);
    let print = |report: &Report, options: &CheckOptions| Output {
        status: status(report, options),
        ..Output::of(
            report.render(options.format, Terminal { shows_all_steps: options.steps, ..terminal }),
        )
    };
    let Some(command) = &cli.command else {
        return Ok(print(&compare::repository(&cli.repository, &cli.options)?, &cli.options));
    };
    Ok(match command {
        Command::Diff { old, new, options } => print(&compare::diff(old, new, options)?, options),
        Command::Rules => Output::of(rules()),
        Command::Operators => Output::of(crate::profile::page()),
        Command::Explain { rule } => Output::of(Rule::named(rule)?.text().to_owned()),
        Command::Accept { fingerprints, reason, config } => {
            Output::of(accept(fingerprints, reason, config.as_deref())?)
        }
        Command::Hook { paths, options } => {
            let hook = Hook::detect();
            let report = compare::with_base(&hook.head(), paths, options, |it, branch| {
                hook.base(it, branch)
            })?;
            let mut output = print(&report, options);
            if matches!(hook, Hook::Manual) && report.changed_files == 0 {
                output.stderr = "Nothing differs from base, so nothing was checked. In CI, use \
                                 `pre-commit run --from-ref BASE --to-ref HEAD`.\n"
                    .to_owned();
            }
            if matches!(hook, Hook::Commit)
                && output.status == Status::Findings
                && Path::new(settings::FILE_NAME).exists()
            {
                output.stderr =
                    format!("An acceptance counts once {} is staged.\n", settings::FILE_NAME);
            }
            output
        }
        Command::Github(args) => github::run(args),
        Command::Argocd(ArgocdCommand::Generate(args)) => argocd::generate(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                *shell,
                &mut Cli::command(),
                env!("CARGO_PKG_NAME"),
                &mut script,
            );
            Output::of(String::from_utf8_lossy(&script).into_owned())
        }
    })
}

fn status(report: &Report, options: &CheckOptions) -> Status {
    if report.is_incomplete() || (options.strict && !report.unchecked.is_empty()) {
        Status::CouldNotCheck
    } else if report.verdicts.findings.iter().any(|it| options.fail_on.is_reached_by(it.severity)) {
        Status::Findings
    } else {
        Status::Passed
    }
}

fn rules() -> String {
    let width = Rule::ALL.iter().map(|rule| rule.name().len()).max().unwrap_or(0);
    Rule::ALL.iter().map(|rule| format!("{rule:width$}  {}\n", rule.summary())).collect()
}

fn accept(fingerprints: &[String], reason: &str, config: Option<&Path>) -> Result<String, Problem> {
    let fingerprints: Vec<_> =
        fingerprints.iter().map(|it| Fingerprint::read(it)).collect::<Result<_, _>>()?;
    if reason.trim().is_empty() {
        return Err(Problem::new("the reason is empty")
            .help("Say why the change is safe: reviewers read it."));
    }
    let file =
        config.map_or_else(own_settings, |it| Ok(it.canonicalize().unwrap_or(it.to_owned())))?;
    let new = settings::record_acceptance(&file, &fingerprints, reason.trim())?;
    let name = config.map_or(settings::FILE_NAME.into(), Path::to_string_lossy);
    Ok(match new.len() {
        0 => format!("Already accepted in {name}.\n"),
        count => format!(
            "Accepted {} in {name}. Commit it with the change.\n",
            counted(count, "fingerprint")
        ),
    })
}

/// The repository's settings file; outside one, the file that `vctlint diff` reads.
fn own_settings() -> Result<PathBuf, Problem> {
    let root = source::work_tree_root().unwrap_or_else(|| ".".into());
    let file = root.join(settings::FILE_NAME);
    if !file.is_symlink() {
        return Ok(file);
    }
    let is_inside = |real: &PathBuf| {
        root.canonicalize()
            .is_ok_and(|it| real.starts_with(&it) && !real.starts_with(it.join(".git")))
    };
    file.canonicalize().ok().filter(is_inside).ok_or_else(|| {
        Problem::new(format!(
            "`{}` is a link to no file inside the repository",
            settings::FILE_NAME
        ))
        .help("Replace it with the file itself.")
    })
}

/// A variable that is set and not empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|it| !it.is_empty())
}

//! The last stage: a report in one of the formats.

mod accepted;
mod excerpt;
mod github;
mod gitlab;
mod human;
mod inventory;
mod json;
mod markdown;
mod markup;
mod operators;
mod phrases;
mod plain;
mod sarif;
mod terminal;
mod unchecked;

use std::collections::{BTreeMap, BTreeSet};

pub use self::github::{AnnotationLevel, annotation};
pub use self::gitlab::problem_as_gitlab;
pub use self::human::render_problem;
pub use self::inventory::{InventoryFormat, render_inventory};
pub use self::markdown::{COMMENT_LIMIT, SUMMARY_LIMIT, problem_as_markdown};
pub use self::operators::operators_page;
pub use self::plain::{caveats, problem_as_text, refusal_text};
pub use self::terminal::Terminal;
use super::findings::{Finding, Findings};
use crate::common::{Unchecked, UncheckedKind, counted, shell_word};
use crate::input::git::Compared;
use crate::model::rules::Severity;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
    Sarif,
    Github,
    Markdown,
    Gitlab,
}

pub struct Report {
    pub compared: Compared,
    pub findings: Findings,
    pub unchecked: Vec<Unchecked>,
    pub changed_files: usize,
    pub checked_objects: usize,
    /// How many reached deployments have no storage and were not built.
    pub unbuilt: usize,
    /// Whether some deployment that the change reaches did not render.
    pub has_failed: bool,
    /// How many of the changed files the settings exclude.
    pub excluded_files: usize,
    /// What `vctlint accept` needs to find the settings file, and these findings again.
    pub accept_flags: Vec<String>,
    pub shows_all_unchecked: bool,
}

/// A finding, then those that repeat it in other deployments.
pub struct Group<'a> {
    first: &'a Finding,
    repeats: Vec<&'a Finding>,
}

impl<'a> Group<'a> {
    fn all(&self) -> impl Iterator<Item = &'a Finding> {
        [self.first].into_iter().chain(self.repeats.iter().copied())
    }
}

impl Report {
    pub fn render(&self, format: Format, terminal: Terminal) -> String {
        match format {
            Format::Human => human::render(self, terminal),
            Format::Json => json::render(self),
            Format::Sarif => sarif::render(self),
            Format::Github => github::render(self),
            Format::Markdown => self.markdown(COMMENT_LIMIT),
            Format::Gitlab => gitlab::render(self),
        }
    }

    /// In at most `limit` bytes.
    pub fn markdown(&self, limit: usize) -> String {
        markdown::render(self, limit)
    }

    pub fn is_incomplete(&self) -> bool {
        self.unchecked.iter().any(|it| it.kind == UncheckedKind::Fatal)
    }

    /// Why it is incomplete, if it is.
    pub fn first_failure(&self) -> Option<String> {
        self.fatal().items.first().map(phrases::placed)
    }

    /// With `parts_remedies`, findings that have commands of their own stay apart.
    fn groups(&self, parts_remedies: bool) -> Vec<Group<'_>> {
        let mut groups: Vec<Group<'_>> = Vec::new();
        // Findings are sorted by place.
        for beside in self.findings.reported.chunk_by(Finding::is_beside) {
            let mut alike: BTreeMap<_, Vec<usize>> = BTreeMap::new();
            let (mut joined, mut members) = (BTreeMap::new(), BTreeSet::new());
            for finding in beside {
                // One edit may have this same result in other deployments, once in each.
                let (result, id) = (finding.result(), &finding.deployment_id);
                let own = alike.entry(result).or_default();
                let next: &mut usize = joined.entry((result, id)).or_default();
                while own.get(*next).is_some_and(|group| members.contains(&(*group, id))) {
                    *next += 1;
                }
                let may_join = finding.remedy.steps.is_empty() || !parts_remedies;
                let position = own.get(*next).copied().filter(|_| may_join).unwrap_or(groups.len());
                members.insert((position, id));
                match groups.get_mut(position) {
                    Some(group) => group.repeats.push(finding),
                    None => {
                        own.push(position);
                        groups.push(Group { first: finding, repeats: vec![] });
                    }
                }
            }
        }
        groups
    }

    /// The command that accepts the warnings and errors among `findings`.
    fn accept_command<'a>(
        &self,
        findings: impl IntoIterator<Item = &'a Finding>,
    ) -> Option<String> {
        let loud = findings.into_iter().filter(|it| it.severity > Severity::Note);
        let fingerprints: String = loud.map(|it| format!(" {}", it.fingerprint)).collect();
        let flags: String =
            self.accept_flags.iter().map(|it| format!(" {}", shell_word(it))).collect();
        (!fingerprints.is_empty())
            .then(|| format!("vctlint accept{fingerprints}{flags} --reason 'planned change'"))
    }

    /// A finding's help, then how to accept it.
    fn advice(&self, finding: &Finding) -> String {
        let accept =
            self.accept_command([finding]).map(|it| format!("\n{}\n  {it}", phrases::ACCEPT));
        format!("{}{}", finding.help(), accept.unwrap_or_default())
    }

    /// What was compared with what, and with what result, so that a pass is visibly a pass.
    fn closing_line(&self) -> String {
        let findings = &self.findings;
        let counts = Severity::WORST_FIRST.into_iter().map(|it| (findings.count(it), it.name()));
        let mut results: Vec<String> =
            counts.filter(|it| it.0 > 0).map(|(count, name)| counted(count, name)).collect();
        results.splice(..0, phrases::unjudged(findings));
        if results.is_empty() {
            results.push("no findings".to_owned());
        }
        for (count, what) in [
            (findings.accepted.len(), "accepted"),
            (findings.ignored, "ignored by annotation"),
            (findings.switched_off, "turned off in the settings"),
            (self.excluded_files, "of the files excluded"),
            (self.unchecked_count(), "not checked"),
            (self.unbuilt, "deployments with no storage not built"),
        ] {
            results.extend((count > 0).then(|| format!("{count} {what}")));
        }
        format!(
            "Compared {} with {}: {} changed, {} checked; {}.",
            self.compared.head,
            self.compared.base,
            counted(self.changed_files, "file"),
            counted(self.checked_objects, "storage object"),
            results.join(", "),
        )
    }
}

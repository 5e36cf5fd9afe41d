//! The last stage: a report in one of the formats.

mod excerpt;
mod human;
mod json;
mod terminal;

pub use terminal::Terminal;

use crate::policy::{Finding, Severity, Softened};
use crate::problem::Unchecked;
use crate::source::Compared;
use crate::words::counted;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
}

pub struct Report {
    pub compared: Compared,
    /// Worst first.
    pub findings: Vec<Finding>,
    pub softened: Vec<Softened>,
    pub unchecked: Vec<Unchecked>,
    pub tally: Tally,
}

#[derive(Clone, Copy, Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub changed_files: usize,
    pub checked_objects: usize,
    pub switched_off: usize,
}

impl Report {
    pub fn render(&self, format: Format, terminal: Terminal) -> String {
        match format {
            Format::Human => human::render(self, terminal),
            Format::Json => json::render(self),
        }
    }

    /// Each finding, with those that repeat it in other deployments.
    fn groups(&self) -> Vec<(&Finding, Vec<&Finding>)> {
        let mut groups: Vec<(&Finding, Vec<&Finding>)> = Vec::new();
        for finding in &self.findings {
            let is_open = |(first, repeats): &&mut (&Finding, Vec<&Finding>)| {
                first.repeats(finding)
                    && repeats.iter().all(|it| it.deployment != finding.deployment)
            };
            match groups.iter_mut().find(is_open) {
                Some((_, repeats)) => repeats.push(finding),
                None => groups.push((finding, vec![])),
            }
        }
        groups
    }

    /// What was compared with what, and with what result, so that a pass is visibly a pass.
    fn closing_line(&self) -> String {
        let Tally { changed_files, checked_objects, switched_off } = self.tally;
        let mut results: Vec<String> = (Severity::WORST_FIRST.into_iter())
            .map(|severity| {
                (severity, self.findings.iter().filter(|it| it.severity == severity).count())
            })
            .filter(|(_, count)| *count > 0)
            .map(|(severity, count)| counted(count, severity.name()))
            .collect();
        if results.is_empty() {
            results.push("no findings".to_owned());
        }
        for (count, what) in
            [(switched_off, "turned off in the settings"), (self.unchecked.len(), "not checked")]
        {
            results.extend((count > 0).then(|| format!("{count} {what}")));
        }
        format!(
            "Compared {} with {}: {} changed, {} checked; {}.",
            self.compared.head,
            self.compared.base,
            counted(changed_files, "file"),
            counted(checked_objects, "storage object"),
            results.join(", "),
        )
    }
}

pub use human::render_problem;

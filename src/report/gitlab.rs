//! GitLab's Code Quality report. It is one list, so what is no finding is an item too.

use serde_json::{Value, json};

use super::markup::inert;
use super::{Report, phrases};
use crate::fingerprint::Fingerprint;
use crate::path::RepoPath;
use crate::place::Place;
use crate::policy::Finding;
use crate::problem::Fault;
use crate::severity::Severity;

pub fn render(report: &Report) -> String {
    let about = |finding: &Finding, check: &str, severity: &str, text: &str| {
        let place = &finding.location.place;
        let fingerprint = Fingerprint::of(&json!([check, finding.fingerprint]));
        item(check, severity, text, fingerprint, place.path(), place.line())
    };
    let findings = report.verdicts.findings.iter().map(|finding| {
        let severity = match finding.severity {
            Severity::Error => "critical",
            Severity::Warning => "major",
            Severity::Note => "info",
        };
        let text =
            format!("In {}: {} {}", finding.deployment, finding.message(), report.advice(finding));
        let place = &finding.location.place;
        item(finding.rule.name(), severity, &text, finding.fingerprint, place.path(), place.line())
    });
    let softened = report
        .verdicts
        .softened
        .iter()
        .map(|it| about(&it.finding, "softened", "major", &phrases::softened(it)));
    let accepted = report
        .verdicts
        .accepted
        .iter()
        .map(|it| about(&it.finding, "accepted", "info", &phrases::accepted(it)));
    let unchecked = report.unchecked.iter().map(|it| {
        let severity = if it.fault == Fault::Fatal { "blocker" } else { "minor" };
        let fingerprint = Fingerprint::of(&json!([it.path, it.problem.message]));
        let line = it.problem.place.as_ref().map_or(1, Place::line);
        item("unchecked", severity, &phrases::unchecked(it), fingerprint, &it.path, line)
    });
    format!("{:#}\n", findings.chain(softened).chain(unchecked).chain(accepted).collect::<Value>())
}

fn item(
    check: &str,
    severity: &str,
    text: &str,
    fingerprint: Fingerprint,
    path: &RepoPath,
    line: usize,
) -> Value {
    json!({
        "description": inert(text),
        "check_name": check,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": { "path": path, "lines": { "begin": line } },
    })
}

//! GitLab's Code Quality report. It is one list, so what is no finding is an item too.

use serde_json::{Value, json};

use super::contents::Report;
use super::markup::inert;
use super::phrases;
use super::plain::problem_as_text;
use crate::common::{Problem, RepoPath, Span, UncheckedKind};
use crate::input::config::Fingerprint;
use crate::model::rules::Severity;
use crate::report::findings::Finding;

pub fn render(report: &Report) -> String {
    let about = |finding: &Finding, check: &str, severity: &str, text: &str| {
        let span = &finding.location.span;
        let fingerprint = Fingerprint::of(&json!([check, finding.fingerprint]));
        item(check, severity, text, fingerprint, span.path(), span.line())
    };
    let findings = report.findings.reported.iter().map(|finding| {
        let severity = match finding.severity {
            Severity::Error => "critical",
            Severity::Warning => "major",
            Severity::Note => "info",
        };
        let text =
            format!("In {}: {} {}", finding.deployment, finding.message(), report.advice(finding));
        let span = &finding.location.span;
        item(finding.rule.name(), severity, &text, finding.fingerprint, span.path(), span.line())
    });
    let softened = report.findings.softened.iter().map(|it| {
        let steps = if it.is_accepted() { it.finding.help() } else { String::new() };
        let text = format!("{} {steps}", phrases::softened(it));
        about(&it.finding, "softened", "major", text.trim_end())
    });
    let accepted = report.findings.accepted_earlier().map(|it| {
        let text = format!("{} {}", phrases::accepted(it), it.finding.help());
        about(&it.finding, "accepted", "info", text.trim_end())
    });
    let shown = [report.fatal(), report.not_checked()];
    let rest = shown.iter().filter_map(|list| list.rest.as_ref()).map(|text| {
        let text = format!("Not checked: {text}");
        item("unchecked", "info", &text, Fingerprint::of(&json!([text])), &RepoPath::default(), 1)
    });
    let unchecked = shown.iter().flat_map(|list| &list.items).map(|gap| {
        let severity = if gap.kind == UncheckedKind::Fatal { "blocker" } else { "minor" };
        let fingerprint = Fingerprint::of(&json!([gap.path, gap.reason()]));
        let line = gap.problem.span.as_ref().map_or(1, Span::line);
        item("unchecked", severity, &phrases::unchecked(gap), fingerprint, &gap.path, line)
    });
    let all: Value =
        findings.chain(softened).chain(unchecked).chain(rest).chain(accepted).collect();
    format!("{all:#}\n")
}

/// A check that left no report.
pub fn problem_as_gitlab(problem: &Problem) -> String {
    let text = format!("The check could not be done: {}", problem_as_text(problem));
    let (root, span) = (RepoPath::default(), problem.span.as_ref());
    let (path, line) = span.map_or((&root, 1), |it| (it.path(), it.line()));
    let fingerprint = Fingerprint::of(&json!([text]));
    format!("{:#}\n", json!([item("unchecked", "blocker", &text, fingerprint, path, line)]))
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

//! SARIF 2.1.0, within what GitHub's code scanning takes.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::contents::Report;
use super::json::summary;
use super::markup::inert;
use super::phrases;
use crate::common::{RepoPath, Side, Span, UncheckedKind};
use crate::model::rules::Rule;
use crate::report::findings::Finding;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Code scanning keeps no more.
const MOST_RESULTS: usize = 5000;
const LONGEST_MESSAGE: usize = 8000;
const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report) -> String {
    let findings = &report.findings.reported;
    let results = findings.iter().take(MOST_RESULTS).map(|it| result(report, it));
    let softened =
        report.findings.softened.iter().map(|it| notification("warning", &phrases::softened(it)));
    let unchecked = report.unchecked.iter().map(|item| {
        let level = if item.kind == UncheckedKind::Fatal { "error" } else { "warning" };
        notification(level, &format!("Not checked: {}", phrases::unchecked(item)))
    });
    let cut = findings.get(MOST_RESULTS..).filter(|it| !it.is_empty()).map(|rest| {
        notification("warning", &format!("The {} least severe findings are left out.", rest.len()))
    });
    let closing = notification("note", &report.closing_line());
    let notifications: Value = softened.chain(unchecked).chain(cut).chain([closing]).collect();
    let document = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": env!("CARGO_PKG_NAME"),
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Rule::ALL.iter().copied().map(rule).collect::<Value>(),
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": !report.is_incomplete(),
                "toolExecutionNotifications": notifications,
            }],
            "results": results.collect::<Value>(),
            "properties": summary(report),
        }],
    });
    format!("{document:#}\n")
}

fn rule(rule: Rule) -> Value {
    json!({
        "id": rule,
        "shortDescription": { "text": rule.summary() },
        "fullDescription": { "text": rule.summary() },
        "help": { "text": rule.text(), "markdown": rule.text() },
    })
}

fn result(report: &Report, finding: &Finding) -> Value {
    let span = &finding.location.span;
    let removed =
        if finding.location.side == Side::Base { " The line is that of base." } else { "" };
    let said = format!("In {}: {}{removed}", finding.deployment, finding.message());
    json!({
        "ruleId": finding.rule,
        "ruleIndex": Rule::ALL.iter().position(|it| *it == finding.rule),
        "level": finding.severity,
        "message": message(&format!("{said}\n{}", report.advice(finding))),
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri(span.path()) },
            "region": region(span),
        }}],
        "partialFingerprints": { "vctlint/v1": finding.fingerprint },
        "properties": { "deployment": finding.deployment, "effects": finding.effects },
    })
}

fn region(span: &Span) -> Value {
    json!({
        "startLine": span.line(),
        "startColumn": span.column(),
        "endLine": span.line(),
        "endColumn": span.end_column(),
    })
}

fn uri(path: &RepoPath) -> String {
    utf8_percent_encode(&path.to_string(), NOT_IN_A_PATH).to_string()
}

fn message(text: &str) -> Value {
    json!({ "text": phrases::shortened(&inert(text), LONGEST_MESSAGE) })
}

fn notification(level: &str, text: &str) -> Value {
    json!({ "level": level, "message": message(text) })
}

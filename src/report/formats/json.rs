//! The report for programs. These types are its contract: fields may be added, but never renamed
//! or removed.

use std::collections::BTreeSet;

use serde::Serialize;

use super::contents::Report;
use crate::common::{RepoPath, Side, Span, Unchecked, UncheckedKind};
use crate::input::config::Fingerprint;
use crate::model::k8s::ObjectName;
use crate::model::outcome::Cause;
use crate::model::remedy::Step;
use crate::model::rules::{Rule, Severity};
use crate::model::storage::PvcGroup;
use crate::report::findings::{Accepted, EffectName, Finding, Location, Softened, Softening};

const FORMAT_VERSION: u32 = 1;
/// A larger group of PVCs is given as one name with `*` for the ordinal.
const MOST_NAMES_IN_A_GROUP: u64 = 1000;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    base: Option<&'a str>,
    findings: Vec<JsonFinding<'a>>,
    unchecked: Vec<JsonUnchecked<'a>>,
    softened: Vec<JsonSoftened<'a>>,
    accepted: Vec<JsonAccepted<'a>>,
    summary: Summary,
}

/// An item of the JSON report's `findings`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JsonFinding<'a> {
    rule: Rule,
    severity: Severity,
    effects: &'a BTreeSet<EffectName>,
    object: &'a ObjectName,
    deployment: &'a str,
    claims: Vec<String>,
    claim_count: u64,
    claim_size: Option<String>,
    location: JsonLocation<'a>,
    message: String,
    changes: Vec<JsonChange>,
    assumptions: Vec<String>,
    facts: Vec<String>,
    help: String,
    steps: &'a [Step],
    advice: &'a [Step],
    fingerprint: Fingerprint,
}

/// A `location` in the JSON report.
#[derive(Serialize)]
pub struct JsonLocation<'a> {
    side: Side,
    path: &'a RepoPath,
    line: usize,
    column: usize,
}

#[derive(Serialize)]
struct JsonChange {
    field: String,
    old: Option<String>,
    new: Option<String>,
}

/// An item of the JSON report's `unchecked`.
#[derive(Serialize)]
pub struct JsonUnchecked<'a> {
    path: &'a RepoPath,
    line: Option<usize>,
    reason: String,
    help: Option<&'a str>,
    fatal: bool,
    background: bool,
}

#[derive(Serialize)]
struct JsonSoftened<'a> {
    finding: JsonFinding<'a>,
    now: Option<Severity>,
    by: SoftenedBy,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum SoftenedBy {
    Settings,
    Acceptance,
    Annotation,
}

#[derive(Serialize)]
struct JsonAccepted<'a> {
    finding: JsonFinding<'a>,
    reason: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    changed_files: usize,
    excluded_files: usize,
    checked_objects: usize,
    switched_off: usize,
    accepted: usize,
    ignored: usize,
    unjudged: usize,
    unbuilt: usize,
}

pub fn render(report: &Report) -> String {
    let findings = &report.findings;
    let document = Document {
        version: FORMAT_VERSION,
        base: report.compared.base_commit.as_deref(),
        findings: findings.reported.iter().map(finding).collect(),
        unchecked: report.unchecked.iter().map(unchecked).collect(),
        softened: findings.softened.iter().map(softened).collect(),
        accepted: findings.accepted.iter().map(accepted).collect(),
        summary: Summary::of(report),
    };
    format!("{:#}\n", serde_json::json!(document))
}

impl<'a> JsonLocation<'a> {
    pub fn new(side: Side, span: &'a Span) -> Self {
        Self { side, path: span.path(), line: span.line(), column: span.column() }
    }
}

pub fn finding(finding: &Finding) -> JsonFinding<'_> {
    let Location { side, span } = &finding.location;
    let change = |cause: &Cause| {
        let [old, new] = cause.shown();
        JsonChange { field: cause.subject.to_string(), old, new }
    };
    JsonFinding {
        rule: finding.rule,
        severity: finding.severity,
        effects: &finding.effects,
        object: &finding.object,
        deployment: &finding.deployment,
        claims: finding.pvcs.iter().flat_map(names).collect(),
        claim_count: PvcGroup::count(&finding.pvcs),
        claim_size: PvcGroup::total_size(&finding.pvcs).map(|size| size.to_string()),
        location: JsonLocation::new(*side, span),
        message: finding.message(),
        changes: finding.causes.iter().map(change).collect(),
        assumptions: finding.assumption_texts(),
        facts: finding.fact_texts(),
        help: finding.help(),
        steps: finding.remedy.to_follow(),
        advice: &finding.remedy.advice,
        fingerprint: finding.fingerprint,
    }
}

pub fn names(PvcGroup { names, .. }: &PvcGroup) -> Vec<String> {
    if names.count() > MOST_NAMES_IN_A_GROUP {
        vec![names.pattern()]
    } else {
        names.iter().collect()
    }
}

pub fn unchecked(item @ Unchecked { path, problem, kind, .. }: &Unchecked) -> JsonUnchecked<'_> {
    JsonUnchecked {
        path,
        line: problem.span.as_ref().map(Span::line),
        reason: item.reason(),
        help: problem.help.as_deref(),
        fatal: *kind == UncheckedKind::Fatal,
        background: *kind == UncheckedKind::Background,
    }
}

fn softened(Softened { finding: hidden, how }: &Softened) -> JsonSoftened<'_> {
    let (by, now) = match how {
        Softening::Lowered(severity) => (SoftenedBy::Settings, Some(*severity)),
        Softening::Hidden => (SoftenedBy::Settings, None),
        Softening::Accepted { .. } => (SoftenedBy::Acceptance, None),
        Softening::Annotated => (SoftenedBy::Annotation, None),
    };
    JsonSoftened { finding: finding(hidden), now, by }
}

fn accepted(accepted: &Accepted) -> JsonAccepted<'_> {
    JsonAccepted { finding: finding(&accepted.finding), reason: &accepted.reason }
}

impl Summary {
    pub fn of(report: &Report) -> Self {
        Self {
            changed_files: report.changed_files,
            excluded_files: report.excluded_files,
            checked_objects: report.checked_objects,
            switched_off: report.findings.switched_off,
            accepted: report.findings.accepted.len(),
            ignored: report.findings.ignored,
            unjudged: report.findings.unjudged,
            unbuilt: report.unbuilt,
        }
    }
}

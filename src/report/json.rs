//! The report for programs. Fields may be added, but never renamed or removed.

use serde_json::{Value, json};

use super::Report;
use crate::policy::{Accepted, Finding, Location, Softened, Softening};
use crate::problem::{Fault, Unchecked};
use crate::storage::names::Claims;

const FORMAT_VERSION: u32 = 1;
/// A larger group of PVCs is given as one name with `*` for the ordinal.
const MOST_NAMES_IN_A_GROUP: u64 = 1000;

pub fn render(report: &Report) -> String {
    let verdicts = &report.verdicts;
    let document = json!({
        "version": FORMAT_VERSION,
        "base": report.compared.base_commit,
        "findings": verdicts.findings.iter().map(finding).collect::<Value>(),
        "unchecked": report.unchecked.iter().map(unchecked).collect::<Value>(),
        "softened": verdicts.softened.iter().map(softened).collect::<Value>(),
        "accepted": verdicts.accepted.iter().map(accepted).collect::<Value>(),
        "summary": summary(report),
    });
    format!("{document:#}\n")
}

fn finding(finding: &Finding) -> Value {
    let Location { side, place } = &finding.location;
    let changes = finding.causes.iter().map(|edit| {
        let (old, new) = edit.values();
        json!({ "field": edit.field, "old": old, "new": new })
    });
    json!({
        "rule": finding.rule,
        "severity": finding.severity,
        "effects": finding.effects,
        "object": finding.object,
        "deployment": finding.deployment,
        "claims": finding.claims.iter().flat_map(names).collect::<Value>(),
        "claimCount": Claims::count(&finding.claims),
        "claimSize": Claims::total_size(&finding.claims).map(|size| size.to_string()),
        "location": {
            "side": side,
            "path": place.path(),
            "line": place.line(),
            "column": place.column(),
        },
        "message": finding.message(),
        "changes": changes.collect::<Value>(),
        "assumptions": finding.assumptions,
        "help": finding.help(),
        "steps": finding.all_steps(),
        "fingerprint": finding.fingerprint,
    })
}

fn names(Claims { names, .. }: &Claims) -> Vec<String> {
    if names.count() > MOST_NAMES_IN_A_GROUP {
        vec![names.pattern()]
    } else {
        names.iter().collect()
    }
}

fn unchecked(Unchecked { path, problem, fault }: &Unchecked) -> Value {
    json!({
        "path": path,
        "line": problem.place.as_ref().map(|place| place.line()),
        "reason": problem.message,
        "help": problem.help,
        "fatal": *fault == Fault::Fatal,
    })
}

fn softened(Softened { finding: hidden, how }: &Softened) -> Value {
    let (by, now) = match how {
        Softening::Lowered(severity) => ("settings", Some(severity)),
        Softening::Hidden => ("settings", None),
        Softening::Accepted { .. } => ("acceptance", None),
        Softening::Annotated => ("annotation", None),
    };
    json!({ "finding": finding(hidden), "now": now, "by": by })
}

fn accepted(accepted: &Accepted) -> Value {
    json!({ "finding": finding(&accepted.finding), "reason": accepted.reason })
}

pub fn summary(report: &Report) -> Value {
    json!({
        "changedFiles": report.changed_files,
        "excludedFiles": report.excluded_files,
        "checkedObjects": report.checked_objects,
        "switchedOff": report.verdicts.switched_off,
        "accepted": report.verdicts.accepted.len(),
        "ignored": report.verdicts.ignored,
    })
}

//! Finds the base in the Application itself: its last successful sync.

use std::fs;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::request::{application_with, native};
use super::sync_check::{Decision, SyncCheck};
use crate::cli::environment::variable;
use crate::cli::http::{Api, Connection};
use crate::common::{Problem, RepoPath};
use crate::model::rules::Severity;
use crate::report::findings::Finding;

const NOT_IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-');

pub fn decide(
    check: &SyncCheck<'_>,
    account: &Path,
    warnings: &mut Vec<String>,
) -> Result<Decision, Problem> {
    let live = fetch(check, account)?;
    let state = |pointer: &str| live.pointer(&format!("/status/operationState{pointer}"));
    let is_dry_run = state("/operation/sync/dryRun").is_some_and(|it| it == true);
    let attempt = if !is_dry_run { state("/syncResult") } else { None };
    let is_whole = state("/phase").is_some_and(|it| it == "Succeeded")
        && items(&live, "/status/operationState/operation/sync/resources").is_empty();
    let keeps_no_history = live.pointer("/spec/revisionHistoryLimit").is_some_and(|it| it == 0);
    // The history holds only full syncs that succeeded, and `revisionHistoryLimit` may empty it.
    let last = items(&live, "/status/history").last().or(if is_whole { attempt } else { None });
    let mut decision = match last {
        Some(last) => since(check, &live, last)?,
        None if keeps_no_history => Decision::Unknown(
            Problem::new(
                "the Application keeps no history, and its last operation is no full sync",
            )
            .help("Set its `revisionHistoryLimit` to 1 or more, or use the mode replay."),
        ),
        // A first sync must pass, even with `strict`. But it may take over objects that are live.
        None => {
            warnings.push("not checked: the Application has no full sync to compare with".into());
            Decision::Unchanged
        }
    };

    // A sync that failed or was selective has still brought some objects to its revision.
    let Some(attempt) = attempt.filter(|result| {
        let differs = |key: &&str| result.get(key) != last.and_then(|it| it.get(key));
        !items(result, "/resources").is_empty()
            && ["revision", "revisions", "source", "sources"].iter().any(differs)
    }) else {
        return Ok(decision);
    };
    let is_ahead = |finding: &Finding| {
        items(attempt, "/resources").iter().any(|resource| {
            let has = |key, value: &str| resource.get(key).and_then(Value::as_str) == Some(value);
            has("status", "Synced")
                && has("kind", &finding.object.kind)
                && has("name", &finding.object.name)
                && finding.object.namespace.as_ref().is_none_or(|it| has("namespace", it))
        })
    };
    let mut ahead = match since(check, &live, attempt)? {
        Decision::Passed(report) | Decision::Blocked(report) => Some(report),
        Decision::Unchanged => None,
        Decision::Broken(_) | Decision::Unknown(_) => return Ok(decision),
    };
    ahead.iter_mut().for_each(|it| it.findings.reported.retain(is_ahead));
    if let Decision::Passed(report) | Decision::Blocked(report) = &mut decision {
        report.findings.reported.retain(|it| !is_ahead(it));
    }
    let report = match (decision, ahead) {
        (Decision::Passed(mut report) | Decision::Blocked(mut report), ahead) => {
            report.findings.reported.extend(ahead.into_iter().flat_map(|it| it.findings.reported));
            report
        }
        (Decision::Unchanged, Some(ahead)) => ahead,
        (Decision::Unknown(_), Some(ahead)) if ahead.findings.count(Severity::Error) > 0 => ahead,
        (other, _) => return Ok(other),
    };
    let is_blocked = report.findings.count(Severity::Error) > 0;
    Ok(if is_blocked { Decision::Blocked(report) } else { Decision::Passed(report) })
}

/// Head against the revision and source of one sync.
fn since(check: &SyncCheck<'_>, live: &Value, sync: &Value) -> Result<Decision, Problem> {
    let request = check.request;
    let several = items(sync, "/sources").iter().zip(items(sync, "/revisions"));
    let is_this_path = |(source, _): &(&Value, &Value)| {
        let path = source.get("path").and_then(Value::as_str);
        path.and_then(|it| RepoPath::default().join(it)).as_ref() == Some(&request.path)
    };

    let found = match items(sync, "/sources") {
        [] => sync.get("source").zip(sync.get("revision")),
        _ => several.into_iter().find(is_this_path),
    };
    // A source that the last sync did not have is synced for the first time.
    let Some((source, Value::String(revision))) = found else { return Ok(Decision::Unchanged) };
    let commit = check.git.commit(revision)?.ok_or_else(|| {
        Problem::new(format!("the commit `{revision}`, which was synced last, is not in the clone"))
            .help("It may have been force-pushed away, or the repository's `depth` is too low.")
    })?;
    let old = application_with(live, native(source)?)?;
    let new = application_with(live, request.source.clone())?;
    if commit == check.head && old.root == new.root {
        return Ok(Decision::Unchanged);
    }
    check.compare(&commit, &check.head, &[old, new])
}

fn items<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn fetch(check: &SyncCheck<'_>, account: &Path) -> Result<Value, Problem> {
    let failed = |reason: String| {
        Problem::new(format!("cannot read the Application: {reason}")).help(
            "The mode last-sync needs a token in the sidecar, and a Role with `get` on \
             applications.",
        )
    };
    let read = |name: &str| {
        fs::read_to_string(account.join(name))
            .map_err(|error| failed(format!("{}: {error}", account.join(name).display())))
    };
    let (token, authority) = (read("token")?, read("ca.crt")?);
    let namespace = check.request.namespace.clone().map_or_else(|| read("namespace"), Ok)?;
    let (host, port) = variable("KUBERNETES_SERVICE_HOST")
        .zip(variable("KUBERNETES_SERVICE_PORT"))
        .ok_or_else(|| failed("KUBERNETES_SERVICE_HOST is not set".into()))?;
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let address = format!("https://{host}:{port}");
    let [namespace, name] =
        [namespace.trim(), &check.request.name].map(|it| utf8_percent_encode(it, NOT_IN_A_NAME));
    let path = format!("/apis/argoproj.io/v1alpha1/namespaces/{namespace}/applications/{name}");
    Api::new(&address, &token, Some(authority.as_bytes()), Connection::Direct)
        .get(&path)
        .map_err(|error| failed(error.to_string()))
}

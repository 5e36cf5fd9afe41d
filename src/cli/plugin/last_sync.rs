//! Finds the base in the Application itself: its last successful sync.

use serde_json::Value;

use super::live_application::{LiveApplication, SyncedSource, items, path_of, text};
use super::request::{application_with, native, with_namespace};
use super::sync_check::{Decision, SyncCheck};
use crate::cli::environment::variable;
use crate::common::Problem;
use crate::discover::argocd::plugin;
use crate::model::k8s::Object;
use crate::model::rules::Severity;
use crate::report::findings::Finding;

pub fn decide(
    check: &SyncCheck<'_>,
    live: &LiveApplication<'_>,
    warnings: &mut Vec<String>,
) -> Result<Decision, Problem> {
    let (last, attempt) = (live.last_sync(), live.attempt());

    let mut decision = match last {
        Some(last) => since(check, live, last)?,
        None if live.keeps_no_history() => Decision::Unknown(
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
            let has = |key, value: &str| text(resource, key) == Some(value);
            has("status", "Synced")
                && has("kind", &finding.object.kind)
                && has("name", &finding.object.name)
                && finding.object.namespace.as_ref().is_none_or(|it| has("namespace", it))
        })
    };
    let mut ahead = match since(check, live, attempt)? {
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

/// Head against the revision and sources of one sync. Objects move between the sources of one
/// repository and revision with no harm, so those are checked together.
fn since(
    check: &SyncCheck<'_>,
    live: &LiveApplication<'_>,
    sync: &Value,
) -> Result<Decision, Problem> {
    // A repository that the last sync did not have is synced for the first time.
    let Some((own, synced)) = live.synced(sync) else { return Ok(Decision::Unchanged) };
    let commit = commit_of(check, own)?;
    let listed: Vec<&Value> = live.listed_sources().collect();
    let rendered = listed.iter().position(|it| live.has_own_path(it));
    let branch =
        rendered.and_then(|at| listed.get(at)).unwrap_or(&own.source).get("targetRevision");
    let is_apart = |source: &Value| {
        let is_it = |other: &Value| path_of(other) == path_of(source);
        let has_other_plugin =
            source.get("plugin").is_some_and(|it| text(it, "name") != Some(plugin::NAME));
        source != own.source
            && !live.has_own_path(source)
            && (has_other_plugin
                || synced.iter().any(|it| is_it(it.source) && it.revision != own.revision)
                || listed.iter().any(|it| is_it(it) && it.get("targetRevision") != branch))
    };
    let sources = |all: &[&Value]| -> Result<Vec<_>, Problem> {
        all.iter().filter(|it| !is_apart(it)).map(|it| native(it)).collect()
    };
    let before = sources(&Vec::from_iter(synced.iter().map(|it| it.source)))?;
    let mut after = sources(&listed)?;
    // The API server renders an edited source before it stores it.
    let source = &check.request.source;
    if !after.contains(source) {
        after.retain(|it| it.get("path") != source.get("path"));
        after.push(source.clone());
    }
    let old = application_with(&live.root, native(own.source)?, before)?;
    let new = application_with(&live.root, source.clone(), after)?;
    let namespace = variable("ARGOCD_APP_NAMESPACE").unwrap_or_default();
    let earlier = earlier_namespace(check, live, &commit, &old, &namespace)?;
    let old = with_namespace(&old, earlier.as_deref().unwrap_or(&namespace));
    let new = with_namespace(&new, &namespace);
    if commit == check.head && old.root == new.root {
        return Ok(Decision::Unchanged);
    }
    check.compare(&commit, &check.head, &[old, new])
}

pub fn commit_of(
    check: &SyncCheck<'_>,
    SyncedSource { revision, .. }: SyncedSource<'_>,
) -> Result<String, Problem> {
    check.git.commit(revision)?.ok_or_else(|| {
        Problem::new(format!("the commit `{revision}`, which was synced last, is not in the clone"))
            .help("It may have been force-pushed away, or the repository's `depth` is too low.")
    })
}

/// The history has no destination. But if an object was synced to another namespace than `current`
/// would put it in, the destination has changed.
fn earlier_namespace(
    check: &SyncCheck<'_>,
    live: &LiveApplication<'_>,
    commit: &str,
    application: &Object,
    current: &str,
) -> Result<Option<String>, Problem> {
    let lists = ["/status/operationState/syncResult/resources", "/status/resources"]
        .map(|pointer| items(&live.root, pointer));
    let mut namespaces = lists.into_iter().flatten().filter_map(|it| text(it, "namespace"));
    let Some(other) = namespaces.find(|it| !it.is_empty() && *it != current) else {
        return Ok(None);
    };
    let objects =
        check.objects(commit, &[other, current].map(|it| with_namespace(application, it)))?;
    let moved_from = |synced: &[Value], object: &Object| {
        let is_it = |it: &&Value| {
            [text(it, "kind"), text(it, "name")] == [object.kind(), &object.name].map(Some)
        };
        let places: Vec<&str> =
            synced.iter().filter(is_it).filter_map(|it| text(it, "namespace")).collect();
        let has_moved = object.is_namespaced() && !places.contains(&object.effective_namespace());
        // A namesake may have been there all along.
        let is_taken = |place: &str| {
            objects.iter().any(|it| it.name == object.name && it.effective_namespace() == place)
        };
        has_moved.then_some(places.into_iter().find(|it| !is_taken(it))?.to_owned())
    };
    Ok(lists.into_iter().find_map(|list| objects.iter().find_map(|it| moved_from(list, it))))
}

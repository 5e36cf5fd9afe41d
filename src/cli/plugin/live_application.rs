//! The Application as the Kubernetes API has it, with what was synced last.

use std::fs;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::http::StatusCode;

use super::request::Request;
use crate::cli::environment::variable;
use crate::cli::http::{Api, Connection};
use crate::common::{Problem, RepoPath};
use crate::input::git::Address;

const NOT_IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-');

pub struct LiveApplication<'a> {
    request: &'a Request,
    /// Null before it exists: `argocd app create` renders the source first.
    pub root: Value,
}

/// One source of a sync, with the revision that it was synced at.
#[derive(Clone, Copy)]
pub struct SyncedSource<'a> {
    pub source: &'a Value,
    pub revision: &'a str,
}

impl<'a> LiveApplication<'a> {
    /// `account` is the folder with the token.
    pub fn read(request: &'a Request, account: &Path) -> Result<Self, Problem> {
        let failed = |reason: String| {
            Problem::new(format!("cannot read the Application: {reason}"))
                .help("Give the sidecar a token, and a Role with `get` on applications.")
        };
        let read = |name: &str| {
            fs::read_to_string(account.join(name))
                .map_err(|error| failed(format!("{}: {error}", account.join(name).display())))
        };
        let (token, authority) = (read("token")?, read("ca.crt")?);
        let namespace = request.namespace.clone().map_or_else(|| read("namespace"), Ok)?;
        let (host, port) = variable("KUBERNETES_SERVICE_HOST")
            .zip(variable("KUBERNETES_SERVICE_PORT"))
            .ok_or_else(|| failed("KUBERNETES_SERVICE_HOST is not set".into()))?;
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let address = format!("https://{host}:{port}");
        let [namespace, name] =
            [namespace.trim(), &request.name].map(|it| utf8_percent_encode(it, NOT_IN_A_NAME));
        let path = format!("/apis/argoproj.io/v1alpha1/namespaces/{namespace}/applications/{name}");
        let api = Api::new(&address, &token, Some(authority.as_bytes()), Connection::Direct);
        match api.get(&path) {
            Ok(root) => Ok(Self { request, root }),
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => {
                Ok(Self { request, root: Value::Null })
            }
            Err(error) => Err(failed(error.to_string())),
        }
    }

    pub fn keeps_no_history(&self) -> bool {
        self.root.pointer("/spec/revisionHistoryLimit").is_some_and(|it| it == 0)
    }

    /// Whether it has had no full sync, and only its last attempt can have applied anything.
    pub fn is_new(&self) -> bool {
        let has_applied = self.attempt().is_some_and(|it| !items(it, "/resources").is_empty());
        let mut objects = items(&self.root, "/status/resources").iter();
        self.last_sync().is_none()
            && !self.keeps_no_history()
            && (has_applied || objects.all(|it| it.get("requiresPruning").is_none()))
    }

    /// The result of its last operation, which may have failed or been selective.
    pub fn attempt(&self) -> Option<&Value> {
        let is_dry_run = self.operation("/operation/sync/dryRun").is_some_and(|it| it == true);
        if is_dry_run { None } else { self.operation("/syncResult") }
    }

    /// The history holds only full syncs that succeeded, and `revisionHistoryLimit` may empty it.
    pub fn last_sync(&self) -> Option<&Value> {
        let is_whole = self.operation("/phase").is_some_and(|it| it == "Succeeded")
            && items(&self.root, "/status/operationState/operation/sync/resources").is_empty();
        items(&self.root, "/status/history").last().or(if is_whole { self.attempt() } else { None })
    }

    /// The sources of `sync` in the repository that is being rendered, and the one among them that
    /// the rendered source comes from. `None` if it had no source there.
    pub fn synced<'s>(&self, sync: &'s Value) -> Option<(SyncedSource<'s>, Vec<SyncedSource<'s>>)> {
        let synced = |(source, revision): (&'s Value, &'s Value)| {
            Some(SyncedSource { source, revision: revision.as_str()? })
        };
        let several = items(sync, "/sources").iter().zip(items(sync, "/revisions"));
        let all: Vec<_> = match items(sync, "/sources") {
            [] => Vec::from_iter(sync.get("source").zip(sync.get("revision")).and_then(synced)),
            _ => several
                .filter(|(source, _)| self.is_in_repository(source))
                .filter_map(synced)
                .collect(),
        };
        let own = all.iter().find(|it| self.has_own_path(it.source));
        let own = own.or_else(|| all.iter().find(|it| it.source.get("path").is_some()));
        Some((*own?, all))
    }

    /// The items of `spec.sources` that are in the repository that is being rendered.
    pub fn listed_sources(&self) -> impl Iterator<Item = &Value> {
        items(&self.root, "/spec/sources").iter().filter(|it| self.is_in_repository(it))
    }

    pub fn has_own_path(&self, source: &Value) -> bool {
        path_of(source).as_ref() == Some(&self.request.path)
    }

    fn is_in_repository(&self, source: &Value) -> bool {
        let own = items(&self.root, "/spec/sources").iter().find(|it| self.has_own_path(it));
        let told = variable("ARGOCD_APP_SOURCE_REPO_URL");
        let url = told.as_deref().or(own.and_then(|it| text(it, "repoURL")));
        let addresses = text(source, "repoURL").zip(url);
        let is_same =
            addresses.is_some_and(|(one, other)| Address::of(one).is(&Address::of(other)));
        (is_same || self.has_own_path(source)) && source.get("chart").is_none()
    }

    fn operation(&self, pointer: &str) -> Option<&Value> {
        self.root.pointer("/status/operationState")?.pointer(pointer)
    }
}

pub fn path_of(source: &Value) -> Option<RepoPath> {
    RepoPath::default().join(text(source, "path")?)
}

pub fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value.get(key)?.as_str()
}

pub fn items<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

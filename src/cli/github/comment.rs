//! One comment on the pull request, updated in place.

use serde_json::{Value, json};
use ureq::http::{Method, StatusCode};

use crate::cli::environment::variable;
use crate::cli::http::{Api, ApiError, Connection, retrying};
use crate::common::Problem;
use crate::input::config::Fingerprint;

const PAGE_SIZE: usize = 100;
const MOST_PAGES: usize = 100;
const PERMISSION: &str = "Give the job `pull-requests: write`, or set `comment: false`. Forks and \
                          Dependabot always get a read-only token. ";
const CONNECTION: &str = "If the server has a private authority, add its certificate to the \
                          system's, or name a readable file in NODE_EXTRA_CA_CERTS. ";

/// A quiet report starts no comment, but replaces an earlier one.
pub fn update(pull_request: u64, key: &str, report: &str, is_quiet: bool) -> Result<(), Problem> {
    let failed = |reason: String, mend: &str| {
        Problem::new(format!("the pull request's comment was not updated: {reason}"))
            .help(format!("{mend}The report is in the job's summary."))
    };
    let required =
        |name: &str| variable(name).ok_or_else(|| failed(format!("{name} is not set"), ""));
    let (address, token) = (required("GITHUB_API_URL")?, required("GITHUB_TOKEN")?);
    let api = Api::new(&address, &token, None, Connection::Proxied);
    let issues = format!("/repos/{}/issues", required("GITHUB_REPOSITORY")?);
    let comments = format!("{issues}/{pull_request}/comments");
    let marker = format!("<!-- vctlint {} -->", Fingerprint::of(&key.into()));
    let body = json!({ "body": format!("{marker}\n{report}") });
    // Each try looks first, since a post that failed with a 5xx may have been stored.
    let sent = retrying(|| match find(&api, &comments, &marker)? {
        Some(id) => api.send(Method::PATCH, &format!("{issues}/comments/{id}"), Some(&body)),
        None if is_quiet => Ok(Value::Null),
        None => api.send(Method::POST, &comments, Some(&body)),
    });
    sent.map(drop).map_err(|error| {
        let mend = match error.status() {
            Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) => {
                PERMISSION
            }
            Some(_) => "",
            None => CONNECTION,
        };
        failed(error.to_string(), mend)
    })
}

/// Anyone can write the marker, so the author counts too.
fn find(api: &Api, comments: &str, marker: &str) -> Result<Option<u64>, ApiError> {
    let get = |path: &str| api.send(Method::GET, path, None);
    // The token of a workflow or an app belongs to no user, and comments as a bot.
    let user = match get("/user") {
        Err(error) if error.status().is_some_and(|it| it.is_client_error()) => None,
        user => user?.get("login").cloned(),
    };
    let is_own = |comment: &&Value| {
        let is_by_us = match &user {
            Some(login) => comment.pointer("/user/login") == Some(login),
            None => comment.pointer("/user/type").is_some_and(|it| it == "Bot"),
        };
        is_by_us
            && comment.get("body").and_then(Value::as_str).is_some_and(|it| it.starts_with(marker))
    };
    for number in 1..=MOST_PAGES {
        let page = get(&format!("{comments}?per_page={PAGE_SIZE}&page={number}"))?;
        let page = page.as_array().map_or(&[][..], Vec::as_slice);
        let found = page.iter().find(is_own);
        if found.is_some() || page.len() < PAGE_SIZE {
            return Ok(found.and_then(|it| it.get("id")?.as_u64()));
        }
    }
    Ok(None)
}

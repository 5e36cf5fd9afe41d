//! One comment on the pull request, updated in place.

use serde_json::{Value, json};
use ureq::http::Method;

use crate::cli::environment::variable;
use crate::cli::http::{Api, Connection};
use crate::common::Problem;
use crate::config::Fingerprint;

const PAGE_SIZE: usize = 100;
const MOST_PAGES: usize = 100;

/// A quiet report starts no comment, but replaces an earlier one.
pub fn update(pull_request: u64, key: &str, report: &str, is_quiet: bool) -> Result<(), Problem> {
    let failed = |reason: String| {
        Problem::new(format!("the pull request's comment was not updated: {reason}")).help(
            "Give the job `pull-requests: write`, or set `comment: false`. Forks and Dependabot \
             always get a read-only token. The report is in the job's summary.",
        )
    };
    let required = |name: &str| variable(name).ok_or_else(|| failed(format!("{name} is not set")));
    let authorities = variable("NODE_EXTRA_CA_CERTS")
        .filter(|_| variable("GITHUB_SERVER_URL").is_some_and(|it| it != "https://github.com"));
    let authorities = authorities.and_then(|it| std::fs::read(it).ok());
    let api = Api::new(
        &required("GITHUB_API_URL")?,
        &required("GITHUB_TOKEN")?,
        authorities.as_deref(),
        Connection::Proxied,
    );
    let issues = format!("/repos/{}/issues", required("GITHUB_REPOSITORY")?);
    let comments = format!("{issues}/{pull_request}/comments");
    let marker = format!("<!-- vctlint {} -->", Fingerprint::of(&key.into()));
    let body = json!({ "body": format!("{marker}\n{report}") });
    let sent = find(&api, &comments, &marker).and_then(|found| match found {
        Some(id) => api.send(Method::PATCH, &format!("{issues}/comments/{id}"), Some(&body)),
        None if is_quiet => Ok(Value::Null),
        None => api.send(Method::POST, &comments, Some(&body)),
    });
    sent.map(drop).map_err(|error| failed(error.to_string()))
}

/// Anyone can write the marker, so the author counts too.
fn find(api: &Api, comments: &str, marker: &str) -> Result<Option<u64>, ureq::Error> {
    // The token of a workflow or an app belongs to no user, and comments as a bot.
    let user = api.get("/user").ok().and_then(|it| it.get("login").cloned());
    let is_own = |comment: &&Value| {
        let is_by_us = match &user {
            Some(login) => comment.pointer("/user/login") == Some(login),
            None => comment.pointer("/user/type").is_some_and(|it| it == "Bot"),
        };
        is_by_us
            && comment.get("body").and_then(Value::as_str).is_some_and(|it| it.starts_with(marker))
    };
    for number in 1..=MOST_PAGES {
        let page = api.get(&format!("{comments}?per_page={PAGE_SIZE}&page={number}"))?;
        let page = page.as_array().map_or(&[][..], Vec::as_slice);
        let found = page.iter().find(is_own);
        if found.is_some() || page.len() < PAGE_SIZE {
            return Ok(found.and_then(|it| it.get("id")?.as_u64()));
        }
    }
    Ok(None)
}

//! What is kept of a download, for whom, and what of it the action uploads.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::action::{push, sha};
use crate::fetch_logins::{self, home_with_repository};
use crate::fetching::{application, serve, serve_to};
use crate::support::git_server::{LOGIN, git_server, public_git_server};
use crate::support::runner::{Job, Runner};
use crate::support::{Repo, Run, holds, statefulset};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: hunter2}";

fn check(repo: &Repo, cache: &Repo, args: &[&str]) -> Run {
    repo.check_with(&[("VCTLINT_CACHE_DIR", cache.path().to_str().unwrap())], args)
}

/// A repository with Secrets beside `db`, and two commits between which that grows.
fn other_repository() -> (Repo, [String; 2]) {
    let other = Repo::with(&[
        ("db/kustomization.yaml", "resources: [../base]"),
        ("db/unlisted.yaml", SECRET),
        ("db/.env", "PASSWORD=hunter2"),
        ("base/kustomization.yaml", "resources: [db.yaml]"),
        ("base/db.yaml", &statefulset()),
        ("plain/db.yaml", &statefulset()),
        ("private/token.yaml", SECRET),
    ]);
    other.edit("base/db.yaml", "100Gi", "200Gi").edit("plain/db.yaml", "100Gi", "200Gi").commit();
    let commits = ["HEAD~1", "HEAD"].map(|it| sha(&other, it));
    (other, commits)
}

fn deployer(url: &str, path: &str, commit: &str) -> String {
    application(&format!("{url}/.git"))
        .replace("chart: db", &format!("path: {path}"))
        .replace("1.0.0", &format!("'{commit}'"))
}

#[test]
fn only_what_is_read_of_another_repository_is_kept_and_for_the_owner_alone() {
    let (other, [old, new]) = other_repository();
    let (server, cache) = (public_git_server(&other), Repo::folder());
    let bump = |path: &str| {
        let repo = Repo::deployed(&[("app.yaml", &deployer(&server.url(), path, &old))]);
        repo.edit("app.yaml", &old, &new);
        repo
    };
    for repo in [bump("db"), bump("plain")] {
        // A file that was left out is never taken for an empty one.
        let offline = check(&repo, &cache, &[]);
        assert!(offline.unchecked()[0].contains("in another repository"), "{offline:#?}");
        check(&repo, &cache, &["--fetch"]).assert_rejected();
        server.requests();
        check(&repo, &cache, &[]).assert_rejected();
        check(&repo, &cache, &["--fetch"]).assert_rejected();
        assert!(server.requests().is_empty());
        assert!(holds(cache.path(), "200Gi") && !holds(cache.path(), "hunter2"));
    }
    for entry in WalkDir::new(cache.path()).min_depth(1).into_iter().flatten() {
        let mode = fs::metadata(entry.path()).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{entry:?}");
    }
}

/// Runs the action on a change from `old` to `new`, and says whether it uploaded a download.
#[track_caller]
fn uploads(file: &str, [old, new]: [String; 2], mirrors: &str, context: &[(&str, &str)]) -> bool {
    let (repo, runner) = (Repo::deployed(&[(file, &old)]), Runner::new());
    repo.write(file, new).commit();
    let (event, inputs) =
        (push("main", &sha(&repo, "HEAD~1")), &[("fetch", "true"), ("mirrors", mirrors)]);
    let job = Job { checkout: &repo, event, inputs, context }.run_on(&runner);
    assert_eq!(job.outputs["errors"], "1", "{:#?}", job.run);
    assert!(runner.cache_keys().is_empty() || !holds(&runner.newest_cache(), "hunter2"));
    !runner.cache_keys().is_empty()
}

fn chart_bump(url: &str) -> [String; 2] {
    [application(url), application(url).replace("1.0.0", "2.0.0")]
}

fn as_user(home: &Repo) -> [(&str, &str); 1] {
    [("HOME", home.path().to_str().unwrap())]
}

#[test]
fn the_action_uploads_no_chart_that_took_a_login() {
    let (public, private) = (serve(), serve_to(Some(fetch_logins::LOGIN)));
    let home = home_with_repository(&private.url(), "open-sesame");
    let auth = fetch_logins::LOGIN.trim_start_matches("Basic ");
    let config = serde_json::json!({ "auths": { private.address(): { "auth": auth } } });
    home.write(".docker/config.json", config.to_string());
    let written = format!("http://reader:open-sesame@{}", private.address());
    for (url, mirror, is_uploaded) in [
        (public.url(), None, true),
        (public.address(), None, true),
        (private.url(), None, false),
        (private.address(), None, false),
        (written.clone(), None, false),
        (public.url(), Some(written), false),
        (private.url(), Some(format!("{}/mirror", public.url())), false),
    ] {
        let mirrors = mirror.map(|to| format!("{url}={to}")).unwrap_or_default();
        let uploaded = uploads("db.yaml", chart_bump(&url), &mirrors, &as_user(&home));
        assert_eq!(uploaded, is_uploaded, "{url} {mirrors}");
    }
}

#[test]
fn the_action_uploads_no_repository_or_base_that_took_a_login() {
    let (other, commits) = other_repository();
    let (public, private) = (public_git_server(&other), git_server(&other));
    let both = |url: &str, context: &[(&str, &str)]| {
        let apps = commits.each_ref().map(|it| deployer(url, "db", it));
        let bases = commits.each_ref().map(|it| format!("resources: ['{url}/.git//db?ref={it}']"));
        [uploads("app.yaml", apps, "", context), uploads("kustomization.yaml", bases, "", context)]
    };
    assert_eq!(both(&public.url(), &[]), [true; 2]);
    let helper = "!f() { echo username=x-access-token; echo password=the-token; }; f";
    let header = format!("AUTHORIZATION: {LOGIN}");
    for (file, content) in [
        (".gitconfig", format!("[credential]\nhelper = \"{helper}\"\n")),
        (".gitconfig", format!("[http]\nextraheader = {header}\n")),
        (".netrc", "machine 127.0.0.1 login x-access-token password the-token\n".to_owned()),
    ] {
        let home = Repo::folder();
        assert_eq!(both(&private.url(), &as_user(home.write(file, content))), [false; 2]);
    }
    let variables = [
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "http.extraheader"),
        ("GIT_CONFIG_VALUE_0", &header),
    ];
    assert_eq!(both(&private.url(), &variables), [false; 2]);
}

#[test]
fn the_action_uploads_nothing_that_came_over_ssh() {
    let (other, commits) = other_repository();
    // In the place of `ssh`, it runs git's command here.
    let tools = Repo::folder();
    tools.script("ssh", "for last; do :; done\nexec sh -c \"$last\"");
    let path = format!("{}:{}", tools.path().display(), std::env::var("PATH").unwrap());
    let url = format!("ssh://git@127.0.0.1{}", other.path().display());
    let apps = commits.map(|it| deployer(&url, "db", &it));
    assert!(!uploads("app.yaml", apps, "", &[("PATH", &path)]));
}

#[test]
fn a_folder_that_an_earlier_release_left_is_neither_read_nor_uploaded() {
    let (server, cache) = (serve(), Repo::folder());
    for version in ["1.0.0", "2.0.0"] {
        let key = Sha256::digest(format!("chart {} db {version}", server.url()));
        let folder: String = key.iter().map(|it| format!("{it:02x}")).collect();
        cache.write(format!("{folder}/Chart.yaml"), "{apiVersion: v2, name: db, version: 1.0.0}");
        cache.write(format!("{folder}/token.yaml"), SECRET);
    }
    let context = [("VCTLINT_CACHE_DIR", cache.path().to_str().unwrap())];
    assert!(uploads("db.yaml", chart_bump(&server.url()), "", &context));
    assert!(fs::exists(cache.path().join("downloads")).unwrap());
}

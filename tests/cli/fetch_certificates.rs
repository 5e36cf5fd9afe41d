//! The plugin's check trusts the authorities that its render does.

use std::fs;

use crate::fetching::serve;
use crate::support::git_server::public_git_server;
use crate::support::plugin::generate;
use crate::support::tls::PrivateServer;
use crate::support::{Repo, statefulset};

/// `content` names version 1.0.0 of something on `server` whose claim template grows in 2.0.0.
fn assert_bump_is_refused(server: &PrivateServer, file: &str, content: &str) {
    let store = Repo::folder();
    store.write("127.0.0.1", fs::read(server.authority()).unwrap());
    let own = format!("{}/gitops.git", server.url);
    let env = [
        ("ARGOCD_TLS_DATA_PATH", store.path().to_str().unwrap()),
        ("ARGOCD_APP_SOURCE_REPO_URL", &own),
    ];
    let repo = Repo::with(&[(file, content), ("vctlint.toml", "")]);
    generate(&repo, "app", &[], &[]).assert_refuses("certificate");
    generate(&repo, "app", &[], &env).assert_deploys();
    repo.edit(file, "1.0.0", "2.0.0").commit();
    generate(&repo, "app", &[], &env).assert_refuses("update-rejected");
}

#[test]
fn for_a_dependency_of_a_chart() {
    let server = PrivateServer::in_front_of(serve());
    let chart = format!(
        "apiVersion: v2\nname: app\nversion: 0.1.0\ndependencies: [{{name: db, version: 1.0.0, \
         repository: '{}'}}]",
        server.url
    );
    assert_bump_is_refused(&server, "app/Chart.yaml", &chart);
}

#[test]
fn for_a_remote_base() {
    let origin = Repo::with(&[
        ("db/kustomization.yaml", "resources: [db.yaml]"),
        ("db/db.yaml", &statefulset()),
    ]);
    origin.git(&["tag", "v1.0.0"]);
    origin.edit("db/db.yaml", "100Gi", "200Gi").commit().git(&["tag", "v2.0.0"]);
    let server = PrivateServer::in_front_of(public_git_server(&origin));
    let overlay = format!("resources: ['{}/.git//db?ref=v1.0.0']", server.url);
    assert_bump_is_refused(&server, "app/kustomization.yaml", &overlay);
}

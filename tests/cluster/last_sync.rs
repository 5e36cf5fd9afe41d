//! The Argo CD plugin's mode `last-sync`, with the Role that the project ships.

use serde_json::{Value, json};

use crate::Test;
use crate::api::{HOST, wait_until};
use crate::plane::Plane;
use crate::support::plugin::generate;
use crate::support::{Repo, Run, claim, project, statefulset, text, write_chart};

const APPLICATIONS: &str = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications";

pub fn tests() -> Vec<Test> {
    vec![Test::new("plugin/last-sync", |plane| {
        let argo = Argo::install(plane);
        the_base_is_the_last_successful_sync(&argo);
        a_failed_sync_has_moved_some_objects(&argo);
        the_applications_own_settings_count(&argo);
        no_history_is_never_silent(&argo);
        no_answer_is_a_warning(&argo);
        a_replay_asks_what_was_synced(&argo);
    })]
}

struct Argo<'a> {
    plane: &'a Plane,
    account: Repo,
}

impl<'a> Argo<'a> {
    fn install(plane: &'a Plane) -> Self {
        let schema = json!({
            "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true },
        });
        let definition = json!({
            "metadata": { "name": "applications.argoproj.io" },
            "spec": {
                "group": "argoproj.io",
                "scope": "Namespaced",
                "names": { "kind": "Application", "plural": "applications" },
                "versions": [{
                    "name": "v1alpha1",
                    "served": true,
                    "storage": true,
                    "schema": schema,
                }],
            },
        });
        plane.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
        plane.create("/api/v1/namespaces", &json!({ "metadata": { "name": "argocd" } }));
        let accounts = "/api/v1/namespaces/argocd/serviceaccounts";
        plane.create(accounts, &json!({ "metadata": { "name": "argocd-repo-server" } }));
        let role = std::fs::read_to_string(project("argocd/role.yaml")).unwrap();
        assert_eq!(plane.kubectl("argocd", &["create", "-f", "-"], &role).status, 0);
        let token =
            plane.create(&format!("{accounts}/argocd-repo-server/token"), &json!({ "spec": {} }));
        plane.wait_until_found(APPLICATIONS);
        let may_read = [
            "auth",
            "can-i",
            "get",
            "applications",
            "--as=system:serviceaccount:argocd:argocd-repo-server",
        ];
        wait_until(|| {
            Some(())
                .filter(|()| plane.kubectl("argocd", &may_read, "").status == 0)
                .ok_or("the Role".into())
        });
        let account = Repo::folder();
        account
            .write("token", text(&token["status"]["token"]))
            .write("ca.crt", plane.certificate())
            .write("namespace", "argocd");
        Self { plane, account }
    }

    fn set(&self, policy: Value, status: Value) -> &Self {
        self.set_spec(json!({ "syncPolicy": policy }), status)
    }

    fn set_spec(&self, mut spec: Value, status: Value) -> &Self {
        self.plane.send("DELETE", &format!("{APPLICATIONS}/shop"), &json!({}));
        spec["destination"] = json!({ "namespace": "shop" });
        let application = json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": { "name": "shop" },
            "spec": spec,
            "status": status,
        });
        self.plane.create(APPLICATIONS, &application);
        self
    }

    fn generate(&self, repo: &Repo, parameters: &[(&str, &str)], env: &[(&str, &str)]) -> Run {
        let port = self.plane.port.to_string();
        let pod = [
            ("KUBERNETES_SERVICE_HOST", HOST),
            ("KUBERNETES_SERVICE_PORT", &port),
            ("VCTLINT_SERVICE_ACCOUNT", self.account.path().to_str().unwrap()),
        ];
        generate(
            repo,
            "shop",
            &[&[("mode", "last-sync")], parameters].concat(),
            &[&pod, env].concat(),
        )
    }
}

fn pruning() -> Value {
    json!({ "automated": { "prune": true } })
}

fn synced(repo: &Repo, revision: &str) -> Value {
    json!({
        "revision": repo.git(&["rev-parse", revision]),
        "source": { "path": "shop", "plugin": { "name": "vctlint" } },
    })
}

fn grown() -> Repo {
    let repo =
        Repo::with(&[("shop/db.yaml", &statefulset()), ("shop/files.yaml", &claim("files"))]);
    repo.edit("shop/db.yaml", "100Gi", "200Gi").commit();
    repo
}

fn the_base_is_the_last_successful_sync(argo: &Argo<'_>) {
    let repo = grown();
    let (old, new) = (synced(&repo, "HEAD~1"), synced(&repo, "HEAD"));
    let after = |status| argo.set(pruning(), status).generate(&repo, &[], &[]);
    after(json!({ "history": [old], "sync": new })).assert_refuses("100Gi → 200Gi");
    after(json!({ "history": [old, new] })).assert_deploys();
    after(json!({
        "history": [{
            "revisions": ["1.0.0", old["revision"]],
            "sources": [{ "chart": "other" }, old["source"]],
        }],
    }))
    .assert_refuses("100Gi → 200Gi");
    // Going back is a change too.
    repo.edit("shop/db.yaml", "200Gi", "100Gi").commit();
    after(json!({ "history": [old, new] })).assert_refuses("200Gi → 100Gi");
}

fn a_failed_sync_has_moved_some_objects(argo: &Argo<'_>) {
    let repo = grown();
    let after = |result: &str| {
        let mut attempt = synced(&repo, "HEAD");
        attempt["resources"] =
            json!([{ "kind": "StatefulSet", "namespace": "shop", "name": "db", "status": result }]);
        let status = json!({
            "history": [synced(&repo, "HEAD~1")],
            "operationState": { "syncResult": attempt },
        });
        argo.set(pruning(), status).generate(&repo, &[], &[])
    };
    after("SyncFailed").assert_refuses("update-rejected");
    after("Synced").assert_deploys();
}

fn the_applications_own_settings_count(argo: &Argo<'_>) {
    let repo = grown();
    let status = json!({ "history": [synced(&repo, "HEAD")] });
    repo.remove("shop/files.yaml").commit();
    argo.set(pruning(), status.clone()).generate(&repo, &[], &[]).assert_refuses("claims-deleted");
    // Whoever syncs by hand may prune.
    argo.set(json!({}), status.clone()).generate(&repo, &[], &[]).assert_refuses("claims-deleted");
    argo.set(json!({ "automated": {} }), status).generate(&repo, &[], &[]).assert_deploys();

    // The same commit, with other parameters.
    let repo = Repo::new();
    write_chart(&repo, "shop", "1.0.0", "100Gi");
    argo.set(pruning(), json!({ "history": [synced(repo.commit(), "HEAD")] }));
    argo.generate(&repo, &[("helm", "values: 'size: 102400Mi'")], &[]).assert_deploys();
    argo.generate(&repo, &[("helm", "values: 'size: 1Ti'")], &[]).assert_refuses("100Gi → 1Ti");
}

fn no_history_is_never_silent(argo: &Argo<'_>) {
    let (repo, strict) = (grown(), [("strict", "true")]);
    argo.set(pruning(), json!({})).generate(&repo, &strict, &[]).assert_warns("no full sync");

    let after = |revision: &str, phase: &str, sync: Value, applied: &str| {
        let mut result = synced(&repo, revision);
        result["resources"] = json!([
            { "kind": applied, "namespace": "shop", "name": "db", "status": "Synced" },
        ]);
        let state = json!({ "phase": phase, "operation": { "sync": sync }, "syncResult": result });
        argo.set_spec(json!({ "revisionHistoryLimit": 0 }), json!({ "operationState": state }))
    };
    let sync = |argo: &Argo<'_>| argo.generate(&repo, &[], &[]);
    sync(after("HEAD~1", "Succeeded", json!({}), "Service")).assert_refuses("100Gi → 200Gi");
    sync(after("HEAD", "Succeeded", json!({}), "Service")).assert_deploys();
    sync(after("HEAD~1", "Failed", json!({}), "StatefulSet")).assert_refuses("100Gi → 200Gi");
    for (phase, options) in [
        ("Failed", json!({})),
        ("Running", json!({})),
        ("Succeeded", json!({ "dryRun": true })),
        ("Succeeded", json!({ "resources": [{ "kind": "Service", "name": "db" }] })),
    ] {
        sync(after("HEAD", phase, options, "Service")).assert_warns("keeps no history");
    }
    argo.set_spec(json!({ "revisionHistoryLimit": 0 }), json!({}));
    argo.generate(&repo, &strict, &[]).assert_refuses("`revisionHistoryLimit`");
}

fn no_answer_is_a_warning(argo: &Argo<'_>) {
    let repo = grown();
    argo.set(
        pruning(),
        json!({ "history": [{ "revision": "1".repeat(40), "source": { "path": "shop" } }] }),
    );
    argo.generate(&repo, &[], &[]).assert_warns("is not in the clone");
    let elsewhere = [("ARGOCD_APP_NAME", "team_shop")];
    argo.generate(&repo, &[], &elsewhere).assert_warns("403");
    argo.generate(&repo, &[("strict", "true")], &elsewhere).assert_refuses("403");
}

fn a_replay_asks_what_was_synced(argo: &Argo<'_>) {
    let repo = Repo::with(&[("vctlint.toml", ""), ("shop/db.yaml", &statefulset())]);
    let first = synced(&repo, "HEAD");
    repo.edit("shop/db.yaml", "100Gi", "200Gi").commit();
    let (grown, replay) = (synced(&repo, "HEAD"), ("mode", "replay"));
    let after = |status, more: &[(&str, &str)]| {
        argo.set(pruning(), status).generate(&repo, &[&[replay], more].concat(), &[])
    };
    after(json!({ "history": [first] }), &[]).assert_refuses("100Gi → 200Gi");
    after(json!({ "history": [first] }), &[("since", text(&grown["revision"]))]).assert_deploys();
    after(json!({ "history": [grown] }), &[]).assert_deploys();

    // A first sync passes, also while it runs and once it has failed.
    let mut attempt = grown.clone();
    attempt["resources"] = json!([{ "kind": "StatefulSet", "name": "db", "status": "Synced" }]);
    for state in [Value::Null, json!({ "phase": "Running" }), json!({ "syncResult": attempt })] {
        after(json!({ "operationState": state }), &[]).assert_warns("no full sync");
    }
    let live = json!([{ "kind": "StatefulSet", "name": "db", "requiresPruning": true }]);
    after(json!({ "resources": live }), &[]).assert_refuses("100Gi → 200Gi");

    // A rollback counts, also to the commit at which a replay would begin.
    repo.edit("shop/db.yaml", "200Gi", "100Gi").commit();
    let since = [("since", text(&first["revision"]))];
    after(json!({ "history": [grown] }), &since).assert_refuses("200Gi → 100Gi");
    let lost = json!({ "revision": "1".repeat(40), "source": { "path": "shop" } });
    after(json!({ "history": [lost] }), &[]).assert_warns("from git alone");
    argo.generate(&repo, &[replay], &[("ARGOCD_APP_NAME", "team_shop")]).assert_warns("403");
}

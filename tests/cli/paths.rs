//! What a `PATH` argument covers, and what it costs.

use crate::support::manifests::{application, config_map, flux_kustomization, helm_release};
use crate::support::{Repo, claim, overlays, program, statefulset, write_chart};

const SERVICE: &str = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n";
const REMOVES_A_KEY: &str =
    "patches: [{target: {kind: ConfigMap}, patch: '- {op: remove, path: /data/a}'}]";

#[test]
fn a_path_costs_the_builds_of_its_own_overlay() {
    let (repo, tools) = (overlays(&["a", "b", "c"]), Repo::folder());
    let (log, kustomize) = (tools.path().join("log"), program("kustomize"));
    let body = format!("echo \"$1\" >>{}\nexec {} \"$@\"", log.display(), kustomize.display());
    let counting = tools.script("kustomize", &body);
    let generator = "configMapGenerator: [{name: settings, literals: [level=1]}]";
    repo.write("base/kustomization.yaml", format!("resources: [db.yaml]\n{generator}\n")).commit();
    repo.edit("base/db.yaml", "100Gi", "200Gi").edit("base/kustomization.yaml", "=1", "=2");
    let cost = |paths: &[&str]| {
        tools.write("log", "");
        let run = repo.check(&[&["--kustomize", &counting], paths].concat());
        (run.findings().len(), tools.read("log").matches("build").count())
    };
    assert_eq!([cost(&[]), cost(&["b"])], [(3, 6), (1, 2)]);
}

#[test]
fn a_path_covers_what_its_applications_deploy() {
    let repo = Repo::deployed(&[
        ("apps/db/app.yaml", &application("db", "db", "")),
        ("apps/files/app.yaml", &application("files", "files", "")),
        ("db/db.yaml", &statefulset()),
        ("files/files.yaml", &claim("files")),
    ]);
    repo.edit("db/db.yaml", "100Gi", "200Gi");
    assert_eq!(repo.check(&["apps/db"]).findings(), ["error update-rejected"]);
    assert!(repo.check(&["apps/files"]).findings().is_empty());
}

#[test]
fn what_moves_out_of_a_path_is_not_removed() {
    let repo = Repo::with(&[
        ("a/kustomization.yaml", "resources: [db.yaml, files.yaml]\n"),
        ("a/db.yaml", &statefulset()),
        ("a/files.yaml", &claim("files")),
        ("b/kustomization.yaml", "resources: [other.yaml]\n"),
        ("b/other.yaml", &claim("other")),
    ]);
    repo.edit("a/kustomization.yaml", ", files.yaml", "").remove("a/files.yaml");
    assert_eq!(repo.check(&["a"]).findings(), ["error claims-deleted"]);
    repo.edit("b/kustomization.yaml", "]", ", files.yaml]").write("b/files.yaml", claim("files"));
    assert_eq!(repo.check(&["a"]).list("findings"), repo.check(&[]).list("findings"));
    assert_eq!(repo.check(&["a"]).status, 0);
}

#[test]
fn a_path_covers_a_release_that_comes_through_kustomize() {
    let repo = Repo::deployed(&[
        ("clusters/prod/apps.yaml", &flux_kustomization("apps", "apps/prod")),
        ("apps/prod/kustomization.yaml", "resources: [../base/db, ../base/db-backup]\n"),
    ]);
    for name in ["db", "db-backup"] {
        let release = helm_release(name, &format!("charts/{name}"));
        repo.write(format!("apps/base/{name}/release.yaml"), release);
        repo.write(format!("apps/base/{name}/kustomization.yaml"), "resources: [release.yaml]\n");
    }
    write_chart(&repo, "charts/db", "1.0.0", "100Gi");
    repo.write("charts/db-backup/Chart.yaml", "apiVersion: v2\nname: backup\nversion: 1.0.0\n");
    repo.commit().edit("charts/db/values.yaml", "100Gi", "200Gi");
    for path in ["apps/base/db/release.yaml", "apps/base", "apps/prod", "clusters/prod"] {
        assert_eq!(repo.check(&[path]).findings(), ["error update-rejected"], "{path}");
    }
    repo.check(&["apps/base/db-backup"]).assert_silent();
}

#[test]
fn a_path_covers_what_is_deleted_with_an_app_of_apps() {
    let cascading = |name| {
        application(name, name, "")
            .replace("argocd}", "argocd, finalizers: [resources-finalizer.argocd.argoproj.io]}")
    };
    let repo = Repo::deployed(&[
        ("boot/root.yaml", &cascading("apps")),
        ("apps/files.yaml", &cascading("files")),
        ("files/files.yaml", &claim("files")),
    ]);
    repo.remove("boot/root.yaml");
    assert_eq!(repo.check(&["boot"]).findings(), ["error claims-deleted"]);
}

#[test]
fn a_path_covers_a_broken_build_whichever_part_it_names() {
    let repo = Repo::deployed(&[
        ("base/kustomization.yaml", "resources: [settings.yaml]\n"),
        ("base/settings.yaml", &(config_map("settings") + "data: {a: one}\n")),
        ("dev/kustomization.yaml", "resources: [../base]\n"),
        ("prod/kustomization.yaml", &format!("resources: [../base]\n{REMOVES_A_KEY}\n")),
        ("apps/dev.yaml", &application("dev", "dev", "")),
        ("apps/prod.yaml", &application("prod", "prod", "")),
    ]);
    repo.edit("base/settings.yaml", "a: one", "b: one");
    let statuses = ["prod", "apps/prod.yaml", "base", "dev", "apps/dev.yaml"]
        .map(|path| repo.check(&[path]).status);
    assert_eq!(statuses, [2, 2, 2, 0, 0]);
}

#[test]
fn a_path_covers_a_broken_manifest_of_its_application() {
    let repo = Repo::deployed(&[
        ("apps/db.yaml", &application("db", "db", "")),
        ("db/db.yaml", &statefulset()),
    ]);
    repo.edit("db/db.yaml", "100Gi", "[100Gi");
    assert_eq!(repo.check(&["apps/db.yaml"]).status, 2);
}

#[test]
fn the_overlay_that_a_path_names_is_built_among_many() {
    let repo = Repo::with(&[
        ("base/kustomization.yaml", "resources: [all.yaml]\n"),
        ("base/all.yaml", &(config_map("settings") + "data: {a: one}\n---\n" + SERVICE)),
    ]);
    for number in 10..40 {
        let patches = if number == 11 { REMOVES_A_KEY } else { "" };
        let overlay = format!("resources: [../base]\n{patches}\n");
        repo.write(format!("{number}/kustomization.yaml"), overlay);
    }
    repo.commit().edit("base/all.yaml", "a: one", "b: one");
    assert_eq!(repo.check(&["11"]).status, 2);
}

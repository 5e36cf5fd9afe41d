//! `vctlint inventory`.

use serde_json::{Value, json};

use crate::support::{ORIGIN, Repo, claim, project, statefulset, text};

fn fixture(name: &str) -> Repo {
    Repo::of_fixture(&project(&format!("fixtures/{name}")))
}

fn inventory(repo: &Repo, args: &[&str]) -> Value {
    let run = repo.run(&[&["inventory", "--format=json"], args].concat());
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.json()
}

/// Of each row, the name and the three columns.
fn rows(inventory: &Value) -> Vec<String> {
    let row = |it: &Value| {
        let columns = ["whenRemoved", "whenOwnerRemoved", "whenScaledDown"];
        let columns = columns.map(|key| it[key].as_str().unwrap_or("-")).join(" ");
        format!("{}: {columns}", text(&it["object"]["name"]))
    };
    inventory["volumes"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn each_column_follows_its_setting_and_names_its_line() {
    let repo = fixture("data/mark-moved-to-application");
    for (head, file) in [("HEAD~1", "shop/claim.yaml"), ("HEAD", "argocd/shop.yaml")] {
        let found = inventory(&repo, &["--head", head]);
        assert_eq!(rows(&found), ["files: kept deleted -"]);
        let reasons = &found["volumes"][0]["reasons"];
        assert_eq!(reasons["whenRemoved"]["location"]["path"], file);
        assert_eq!(reasons["whenOwnerRemoved"]["location"]["line"], 6);
    }
}

#[test]
fn a_namespace_that_goes_with_the_owner_takes_retained_pvcs_along() {
    let repo = fixture("data/namespace-mark-dropped");
    assert_eq!(rows(&inventory(&repo, &["--head=HEAD~1"])), ["db: kept kept deleted"]);
    assert_eq!(rows(&inventory(&repo, &[])), ["db: kept deleted deleted"]);
}

#[test]
fn totals_come_first_and_the_exposed_at_the_top() {
    let repo = Repo::with(&[("a/db.yaml", &statefulset()), ("b/claim.yaml", &claim("files"))]);
    assert_eq!(rows(&inventory(&repo, &[])), ["files: deleted - -", "db: kept - kept"]);
    assert_eq!(rows(&inventory(&repo, &["a"])), ["db: kept - kept"]);
    let table = repo.run(&["inventory"]).stdout;
    assert!(table.starts_with("3 PVCs, ") && table.contains("; 1 ("), "{table}");
    assert!(table.lines().all(|line| line.chars().count() <= 100), "{table}");
    assert!(repo.run(&[]).stdout.contains("vctlint inventory"));
}

#[test]
fn hazards_and_what_cannot_be_seen_are_listed() {
    let versioned =
        statefulset().replace("name: data", "name: data\n        labels: {version: v1}");
    let other = "apiVersion: example.com/v1\nkind: Store\nmetadata: {name: a}\n\
                 spec: {storage: {size: 1Gi, storageClassName: fast}}\n";
    let broken = claim("files") + "  oops: [\n";
    let repo = Repo::with(&[("a/store.yaml", other), ("b/claim.yaml", &broken)]);
    let templates = versioned.split_once("volumeClaimTemplates").unwrap().1;
    let start = statefulset().split_once("volumeClaimTemplates").unwrap().0.to_owned();
    repo.write("c/db.yaml", format!("{start}volumeClaimTemplates{templates}"));
    let found = inventory(&repo, &[]);
    assert_eq!(found["hazards"][0]["rule"], "volatile-claim-template");
    let unseen = found["unchecked"].as_array().unwrap().iter().map(|it| text(&it["path"]));
    assert_eq!(unseen.collect::<Vec<_>>(), ["b/claim.yaml", "a/store.yaml"]);
    assert_eq!(repo.run(&["inventory", "--strict"]).status, 2);
}

#[test]
fn a_missing_renderer_means_that_it_could_not_look() {
    let repo = fixture("data/helm-keep-switched-off");
    assert_eq!(repo.run(&["inventory", "--helm=/nowhere/helm"]).status, 2);
    assert_eq!(rows(&inventory(&repo, &["--head=HEAD~1"])).len(), 1);
}

#[test]
fn a_snapshot_adds_drift_and_orphans() {
    let with_snapshot = |name: &str| {
        let live = project(&format!("fixtures/live/{name}/live.yaml"));
        let args = ["--head=HEAD~1", "--live", live.to_str().unwrap()];
        inventory(&fixture(&format!("live/{name}")), &args)
    };
    let drift = json!({
        "kind": "PersistentVolumeClaim", "name": "files", "field": "size", "git": "10Gi", "live": "50Gi",
    });
    assert_eq!(with_snapshot("claim-grown-past-head")["volumes"][0]["drift"], json!([drift]));
    assert_eq!(rows(&with_snapshot("delete-policy-set-by-hand")), ["db: deleted - kept"]);
    let origins = |name| {
        let orphans = with_snapshot(name)["orphans"].as_array().unwrap().clone();
        orphans.iter().map(|it| text(&it["origin"]).to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(origins("scale-up-reuses-old-claims"), ["scale-down"; 2]);
    assert_eq!(origins("terminating-claim-and-image-bump"), ["terminating"]);
    assert_eq!(origins("released-volume-set-to-delete"), ["released"]);
    assert_eq!(origins("claim-grown-past-head"), [""; 0]);
}

#[test]
fn a_name_stays_text_in_markdown() {
    let repo = Repo::with(&[("a|b/claim.yaml", &claim("'<b>|@x'"))]);
    let markdown = repo.run(&["inventory", "--format=markdown"]).stdout;
    let row = markdown.lines().find(|line| line.contains("PVC ")).unwrap();
    assert!(!markdown.contains("<b>") && !markdown.contains("@x"), "{markdown}");
    assert_eq!(row.matches('|').count(), 9, "{row}");
}

fn application(name: &str, path: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\nspec:\n  \
         source: {{repoURL: '{ORIGIN}', path: {path}}}\n  \
         destination: {{server: 'https://kubernetes.default.svc'}}\n"
    )
}

#[test]
fn storage_beneath_a_parent_that_does_not_render_has_its_rows() {
    let repo = Repo::with(&[
        ("argo/kustomization.yaml", "resources: [self.yaml, files.yaml, missing.yaml]"),
        ("argo/self.yaml", &application("self", "argo")),
        ("argo/files.yaml", &application("files", "files")),
        ("files/claim.yaml", &claim("files")),
    ]);
    assert_eq!(rows(&inventory(&repo, &[])), ["files: kept kept -"]);
}

#[test]
fn a_folder_that_bootstraps_the_same_objects_does_not_count_them_again() {
    let repo = Repo::with(&[
        ("argo/files.yaml", &application("files", "apps/files")),
        ("apps/kustomization.yaml", "resources: [files]"),
        ("apps/files/kustomization.yaml", "resources: [claim.yaml]"),
        ("apps/files/claim.yaml", &claim("files")),
    ]);
    assert_eq!(rows(&inventory(&repo, &[])), ["files: kept kept -"]);
}

#[test]
fn an_absent_set_and_a_live_count_are_drift() {
    for (name, words) in [
        ("set-never-created", "has the state absent"),
        ("scaled-set-reset-by-image-bump", "has the replicas"),
    ] {
        let live =
            format!("--live={}/live.yaml", project(&format!("fixtures/live/{name}")).display());
        let table = fixture(&format!("live/{name}")).run(&["inventory", &live]).stdout;
        assert!(table.split_whitespace().collect::<Vec<_>>().join(" ").contains(words), "{table}");
    }
}

#[test]
fn with_no_workload_in_the_snapshot_no_pvc_is_called_unused() {
    let snapshot = "apiVersion: v1\nkind: PersistentVolumeClaim\n\
                    metadata: {name: old, namespace: apps, uid: a}\nspec: {}\n";
    let (repo, folder) = (Repo::with(&[("a.yaml", &claim("files"))]), Repo::folder());
    let live = format!("--live={}", folder.write("live", snapshot).path().join("live").display());
    let orphan = &inventory(&repo, &[&live])["orphans"][0];
    assert_eq!((text(&orphan["origin"]), &orphan["steps"]), ("use-unknown", &json!([])));
}

#[test]
fn a_keep_mark_that_is_only_live_does_not_stop_an_uninstall() {
    let name = "live/keep-mark-only-on-the-live-claim";
    let live = format!("--live={}/live.yaml", project(&format!("fixtures/{name}")).display());
    let found = inventory(&fixture(name), &["--head=HEAD~1", &live]);
    assert_eq!(rows(&found), ["files: kept deleted -"]);
}

#[test]
fn the_applications_of_a_charts_test_values_are_not_counted() {
    let repo = Repo::deployed(&[
        ("apps/Chart.yaml", "apiVersion: v2\nname: apps\nversion: 1.0.0\n"),
        (
            "apps/templates/shop.yaml",
            &format!("{{{{ if .Values.shop }}}}\n{}{{{{ end }}}}", application("shop", "shop")),
        ),
        ("apps/values-prod.yaml", "shop: true\n"),
        ("apps/ci/prod-values.yaml", "shop: true\n"),
        ("shop/files.yaml", &claim("files")),
    ]);
    assert_eq!(repo.check(&["inventory"]).list("volumes").len(), 1);
}

#[test]
fn a_folder_that_no_deployer_reaches_is_listed_apart() {
    let application = crate::support::manifests::application("db", "db", "");
    let (live, parked) = (crate::support::claim("live"), crate::support::claim("parked"));
    let repo = Repo::deployed(&[
        ("app.yaml", &application),
        ("db/a.yaml", &live),
        ("archive/a.yaml", &parked),
    ]);
    let run = repo.check(&["inventory"]);
    let names =
        |key: &str| Vec::from_iter(run.list(key).iter().map(|it| it["object"]["name"].clone()));
    assert_eq!([names("volumes"), names("undeployed")], [["live"], ["parked"]]);
    assert_eq!(run.json()["totals"]["claims"], 1);
    assert!(
        repo.run(&["inventory"]).stdout.contains("Not deployed, since no deployer reaches them")
    );
}

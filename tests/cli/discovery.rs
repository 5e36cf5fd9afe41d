//! Untidy layouts, each of which must get a verdict.

use crate::support::manifests::*;
use crate::support::{ORIGIN, Repo, Run, claim, statefulset, write_chart};

#[track_caller]
fn assert_growth_is_rejected(repo: &Repo, file: &str) {
    repo.edit(file, "100Gi", "200Gi").check(&[]).assert_rejected();
    repo.git(&["checkout", "-q", "."]);
}

#[test]
fn an_application_beside_the_kustomization_that_it_names() {
    let repo = Repo::deployed(&[
        ("k8s/db.yaml", &statefulset()),
        ("k8s/kustomization.yaml", "resources: [db.yaml]\n"),
        ("k8s/application.yaml", &application("db", "k8s", "")),
    ]);
    assert_growth_is_rejected(&repo, "k8s/db.yaml");
}

#[test]
fn an_application_that_excludes_its_own_file() {
    let own = application("db", "k8s", "directory: {exclude: application.yaml}");
    let repo = Repo::deployed(&[("k8s/db.yaml", &statefulset()), ("k8s/application.yaml", &own)]);
    assert_growth_is_rejected(&repo, "k8s/db.yaml");
}

#[test]
fn an_application_in_the_folder_of_its_chart() {
    let own = application("db", ".", "helm: {valuesObject: {size: 100Gi}}");
    let repo = Repo::deployed(&[("argocd/application.yaml", &own)]);
    write_chart(&repo, ".", "1.0.0", "1Gi");
    assert_growth_is_rejected(repo.commit(), "argocd/application.yaml");
}

#[test]
fn an_application_set_that_its_kustomization_does_not_list() {
    let generator = format!("{{git: {{repoURL: '{ORIGIN}', directories: [{{path: 'apps/*'}}]}}}}");
    let repo = Repo::deployed(&[
        ("argocd/settings.yaml", &config_map("a")),
        ("argocd/kustomization.yaml", "resources: [settings.yaml]\n"),
        ("argocd/sets/apps.yaml", &application_set("apps", &generator, "{{path}}")),
        ("apps/db/db.yaml", &statefulset()),
    ]);
    assert_growth_is_rejected(&repo, "apps/db/db.yaml");
}

#[test]
fn a_root_application_that_includes_a_few_files_of_the_whole_repository() {
    let root = application("root", ".", "directory: {recurse: true, include: 'apps/*.yaml'}");
    let repo = Repo::deployed(&[
        ("bootstrap/root.yaml", &root),
        ("apps/db.yaml", &application("db", "db", "")),
        ("db/db.yaml", &statefulset()),
        ("by-hand/db.yaml", &statefulset()),
    ]);
    assert_growth_is_rejected(&repo, "db/db.yaml");
    let by_hand = repo.edit("by-hand/db.yaml", "100Gi", "200Gi").check(&[]);
    assert_eq!(by_hand.findings(), ["warning update-rejected"]);
}

#[test]
fn two_applications_of_one_name_are_never_taken_for_each_other() {
    let repo = Repo::deployed(&[
        ("envs/prod/db.yaml", &statefulset()),
        ("envs/stage/db.yaml", &sized("100Gi").replace("serviceName: db", "serviceName: other")),
        ("argocd/prod.yaml", &application("db", "envs/prod", "")),
        ("argocd/stage.yaml", &application("db", "envs/stage", "")),
    ]);
    assert_growth_is_rejected(&repo, "envs/prod/db.yaml");
    assert_growth_is_rejected(&repo, "envs/stage/db.yaml");
    assert_eq!(repo.remove("argocd/prod.yaml").check(&[]).findings(), ["note left-unpruned"]);
}

#[test]
fn a_deployer_that_its_parent_drops_is_removed_and_not_applied_by_hand() {
    let repo = Repo::deployed(&[
        ("cluster/kustomization.yaml", "resources: [root.yaml, db.yaml]\n"),
        ("cluster/root.yaml", &flux_kustomization("root", "cluster")),
        ("cluster/db.yaml", &flux_kustomization("db", "db")),
        ("db/claim.yaml", &claim("data")),
    ]);
    repo.edit("cluster/kustomization.yaml", ", db.yaml", "");
    assert_eq!(repo.check(&[]).findings(), ["error claims-deleted"]);
}

#[test]
fn a_path_that_only_a_patched_application_names_is_a_deployment_of_its_own() {
    let patch = "resources: [app.yaml]\npatches:\n  - target: {kind: Application}\n    \
                 patch: '[{op: replace, path: /spec/source/path, value: other}]'\n";
    let repo = Repo::deployed(&[
        ("argocd/app.yaml", &application("db", "db", "")),
        ("argocd/kustomization.yaml", patch),
        ("other/settings.yaml", &config_map("a")),
        ("db/db.yaml", &statefulset()),
    ]);
    assert_growth_is_rejected(&repo, "db/db.yaml");
}

#[test]
fn values_that_a_sibling_generates() {
    let both = [("config", "config"), ("apps", "apps")].map(|(n, p)| flux_kustomization(n, p));
    let generator = "namespace: shop\ngeneratorOptions: {disableNameSuffixHash: true}\n\
                     configMapGenerator: [{name: db-values, files: [values.yaml]}]\n";
    let release =
        helm_release("db", "charts/db") + "  valuesFrom: [{kind: ConfigMap, name: db-values}]\n";
    let repo = Repo::deployed(&[
        ("clusters/prod/all.yaml", &both.join("---\n")),
        ("config/kustomization.yaml", generator),
        ("config/values.yaml", "size: 100Gi\n"),
        ("apps/release.yaml", &release),
    ]);
    write_chart(&repo, "charts/db", "1.0.0", "1Gi");
    let run = repo.commit().edit("config/values.yaml", "100Gi", "200Gi").check(&[]);
    run.assert_rejected();
    assert_eq!(run.list("findings")[0]["location"]["path"], "config/values.yaml");
}

#[test]
fn a_library_that_reads_the_files_of_its_parent() {
    let template = format!(
        "{{{{- define \"lib.db\" }}}}{{{{ $own := .Files.Get \"values-prod.yaml\" | fromYaml }}}}\n\
         {}{{{{- end }}}}\n",
        sized("{{ $own.size }}")
    );
    let repo = Repo::deployed(&[
        ("c/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n"),
        ("c/charts/lib/Chart.yaml", "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n"),
        ("c/charts/lib/templates/_db.tpl", &template),
        ("c/templates/all.yaml", "{{ include \"lib.db\" . }}\n"),
        ("c/values-prod.yaml", "size: 100Gi\n"),
    ]);
    let run = repo.edit("c/values-prod.yaml", "100Gi", "200Gi").check(&[]);
    assert_eq!(run.findings(), ["error update-rejected"; 2]);
}

#[test]
fn a_link_within_a_link() {
    let repo = Repo::deployed(&[
        ("common/db/kustomization.yaml", "resources: [db.yaml]\n"),
        ("common/db/db.yaml", &statefulset()),
        ("prod/kustomization.yaml", "namespace: prod\nresources: [bases/db]\n"),
    ]);
    repo.link("bases/db", "../common/db").link("prod/bases", "../bases").link("bases/all", "..");
    let run = repo.commit().edit("common/db/db.yaml", "100Gi", "200Gi").check(&["prod"]);
    assert!(run.list("findings").iter().any(|it| it["deployment"] == "prod"), "{run:?}");
}

#[test]
fn a_deployer_in_json_with_escapes() {
    let own = format!(
        r#"{{"apiVersion":"argoproj.io\/v1alpha1","kind":"\u0041pplication",
        "metadata":{{"name":"db"}},"spec":{{"source":{{"repoURL":"{ORIGIN}","path":"c",
        "helm":{{"valuesObject":{{"size":"100Gi"}}}}}}}}}}"#
    );
    let repo = Repo::deployed(&[("apps/db.json", &own)]);
    write_chart(&repo, "c", "1.0.0", "1Gi");
    assert_growth_is_rejected(repo.commit(), "apps/db.json");
}

#[test]
fn a_release_that_quotes_the_name_of_its_values() {
    let release =
        remote_release("pg") + "  valuesFrom:\n    - kind: ConfigMap\n      name: \"pg-values\"\n";
    let values =
        config_map("pg-values") + "data:\n  values.yaml: |\n    persistence:\n      size: 8Gi\n";
    let repo = Repo::deployed(&[("apps/release.yaml", &release), ("config/values.yaml", &values)]);
    let run = repo.edit("config/values.yaml", "8Gi", "4Gi").check(&[]);
    assert_eq!(run.findings(), ["warning unfetched-storage-change"]);
}

#[test]
fn argo_cd_reads_no_extension_in_capitals() {
    let repo = Repo::deployed(&[
        ("k8s/claim.yaml", &claim("a")),
        ("k8s/settings.yaml", &config_map("a")),
        ("apps/db.yaml", &application("db", "k8s", "")),
    ]);
    repo.git(&["mv", "k8s/claim.yaml", "k8s/claim.YAML"]);
    assert_eq!(repo.check(&[]).findings(), ["error claims-deleted"]);
}

#[test]
fn a_chart_sees_the_apis_of_the_repository_and_of_the_settings() {
    let repo = Repo::deployed(&[]);
    write_chart(&repo, "c", "1.0.0", "100Gi");
    let template = repo.read("c/templates/db.yaml");
    let guard = r#"{{- if .Capabilities.APIVersions.Has "example.com/v1/Widget" }}"#;
    repo.write("c/templates/db.yaml", format!("{guard}\n{template}{{{{- end }}}}\n")).commit();
    let run = repo.edit("c/values.yaml", "100Gi", "200Gi").check(&[]);
    assert_eq!(run.findings(), ["warning storage-change-unchecked"]);
    assert!(run.stdout.contains("`api-versions`"));

    repo.write("vctlint.toml", "api-versions = ['example.com/v1/Widget']\n");
    repo.check(&[]).assert_rejected();
    let definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
                      metadata: {name: widgets.example.com}\n\
                      spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, \
                      served: true}]}\n";
    repo.remove("vctlint.toml").write("crds/widget.yaml", definition).commit();
    repo.edit("c/values.yaml", "200Gi", "300Gi").check(&[]).assert_rejected();
}

#[test]
fn a_pvc_that_is_named_after_the_second_of_its_render() {
    let repo = Repo::deployed(&[
        ("c/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n"),
        ("c/templates/claim.yaml", &claim("data-{{ now | unixEpoch }}")),
        ("c/templates/settings.yaml", &config_map("a")),
    ]);
    let run = repo.edit("c/templates/settings.yaml", "name: a", "name: b").check(&[]);
    assert_eq!(run.findings(), ["error claims-deleted"]);
}

#[test]
fn what_needs_a_missing_remote_base_does_not_take_the_overlay_down() {
    let needy = "resources: [https://example.com/operator.yaml]\n\
                 replicas: [{name: operator, count: 2}]\n\
                 replacements:\n  - source: {kind: Deployment, name: operator}\n    \
                 targets: [{select: {kind: Service}, fieldPaths: [metadata.name]}]\n";
    let repo = Repo::deployed(&[
        ("prod/kustomization.yaml", "resources: [../operator, db.yaml]\n"),
        ("prod/db.yaml", &statefulset()),
        ("operator/kustomization.yaml", needy),
    ]);
    let run = repo.edit("prod/db.yaml", "100Gi", "200Gi").check(&[]);
    assert_eq!(run.findings(), ["error update-rejected"]);
    assert!(run.unchecked().concat().contains("operator.yaml"), "{run:?}");
}

/// An Application that cascades, for a folder with a PVC, beside `others`.
fn removed_application(remotes: &[&str], url: &str, others: &[(&str, String)]) -> Run {
    let cascading = "namespace: argocd, finalizers: [resources-finalizer.argocd.argoproj.io]";
    let shop = application("shop", "shop", "").replace("namespace: argocd", cascading);
    let repo = Repo::new();
    repo.write("apps/shop.yaml", shop.replace(ORIGIN, url))
        .write("shop/files.yaml", claim("files"));
    for (path, text) in others {
        repo.write(path, text);
    }
    repo.git(&["config", "url.https://git.example.com/.insteadOf", "short:x/"]);
    for (remote, name) in remotes.iter().zip(["origin", "upstream"]) {
        repo.git(&["remote", "add", name, remote]);
    }
    repo.commit().remove("apps/shop.yaml").check(&[])
}

#[test]
fn deployers_are_recognised_under_any_address_of_the_repository() {
    let root = [("apps/root.yaml", application("root", "apps", ""))];
    let fork = "git@git.example.com:me/gitops.git";
    for (remotes, is_assumed) in [
        (&["git@work:platform/gitops.git"][..], false),
        (&["short:x/platform/gitops"], false),
        (&[fork, ORIGIN], false),
        (&[fork], true),
        (&["https://mirror.example.org/platform/gitops"], true),
        (&["https://git.example.com/me/renamed"], true),
        (&["/srv/clone"], true),
        (&[], true),
    ] {
        let run = removed_application(remotes, ORIGIN, &root);
        assert_eq!(run.findings(), ["error claims-deleted"], "{remotes:?}");
        assert_eq!(run.stdout.contains("no remote has its address"), is_assumed, "{remotes:?}");
    }
    let by_hand =
        [("apps/docs.yaml", application("docs", "docs", "")), ("docs/a.md", String::new())];
    assert_eq!(removed_application(&[fork], ORIGIN, &by_hand).findings(), ["error claims-deleted"]);
}

#[test]
fn another_repository_is_not_taken_for_this_one_by_its_folder() {
    let root = ("apps/root.yaml", application("root", "apps", ""));
    let both = [root.clone(), ("apps/own.yaml", application("own", "shop", ""))];
    let other = "https://git.example.com/other/site.git";
    for (remotes, url) in
        [(&[ORIGIN][..], "https://git.example.com/other/gitops.git"), (&[], other)]
    {
        assert_eq!(removed_application(remotes, url, &both).findings(), [""; 0], "{url}");
        // With no deployer of its own, the folder may be what the other address has too.
        let run = removed_application(remotes, url, std::slice::from_ref(&root));
        assert_eq!(run.findings(), ["warning storage-change-unchecked"], "{url}");
    }
}

#[test]
fn a_deployer_that_does_not_render_leaves_its_chart_to_the_values_files() {
    let unset = application("all", "apps", "helm: {valueFiles: [values-.yaml]}");
    let shop = application("shop", "db", "helm: {valuesObject: {size: {{ .Values.size }} }}");
    let repo = Repo::deployed(&[
        ("root.yaml", &unset),
        ("apps/Chart.yaml", "apiVersion: v2\nname: apps\nversion: 1.0.0\n"),
        ("apps/templates/shop.yaml", &shop),
        ("apps/values-prod.yaml", "size: 5Gi\n"),
    ]);
    write_chart(&repo, "db", "1.0.0", "1Gi");
    let run = repo.commit().write("apps/values-prod.yaml", "size: 6Gi\n").check(&[]);
    assert!(run.findings().contains(&"error update-rejected".to_owned()), "{run:#?}");
}

#[test]
fn a_set_that_still_names_a_moved_folder_is_broken_by_the_change() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: local\n  labels: \
                  {argocd.argoproj.io/secret-type: cluster}\nstringData: {name: in-cluster, server: \
                  'https://kubernetes.default.svc'}\n";
    let set = crate::support::manifests::application_set("db", "{clusters: {}}", "db");
    let files =
        [("argocd/local.yaml", secret), ("argocd/set.yaml", &set), ("db/db.yaml", &statefulset())];
    let repo = Repo::deployed(&files);
    repo.git(&["mv", "db", "orders"]);
    let run = repo.check(&[]);
    assert!(run.status == 2 && run.unchecked()[0].contains("`db` does not exist"), "{run:#?}");
}

//! What the Argo CD plugin prints: all that Argo CD would have rendered, or nothing.

use serde_json::Value;

use crate::support::plugin::{generate, installed, of_kind, plainly};
use crate::support::server::{Reply, Server};
use crate::support::{Repo, claim, documents, overlays, project, statefulset, text, write_chart};

fn guarded(repo: Repo) -> Repo {
    repo.write("vctlint.toml", "").commit();
    repo
}

fn output_of(repo: &Repo, script: &str) -> Vec<Value> {
    let run = plainly(repo, script);
    assert_eq!(run.status, 0, "{}", run.stderr);
    documents(&run.stdout)
}

#[test]
fn a_directory_is_read_as_argo_cd_reads_it() {
    let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}}"#;
    let skipped = format!("# +argocd:skip-file-rendering\n{}", claim("skipped"));
    let repo = guarded(Repo::with(&[
        ("app/a.yml", claim("a").trim_end()),
        ("app/b.json", json),
        ("app/c.YAML", &claim("upper")),
        ("app/d.yaml", &skipped),
        ("app/values.yaml", "size: [1\n"),
        ("app/sub/e.yaml", &format!("---\n{}---\n{}", claim("e"), claim("f"))),
        ("app/sub/test.yaml", &claim("test")),
    ]));
    assert_eq!(
        generate(&repo, "app", &[], &[]).objects(),
        ["PersistentVolumeClaim a", "ConfigMap json"]
    );
    let run = generate(
        &repo,
        "app",
        &[("directory", "{recurse: true, exclude: '{*test*,a.*,b.*}'}")],
        &[],
    );
    assert_eq!(run.objects(), ["PersistentVolumeClaim e", "PersistentVolumeClaim f"]);
    let run = generate(&repo, "app", &[("directory", "{recurse: true, exclude: '**/*'}")], &[]);
    assert_eq!(run.objects(), ["PersistentVolumeClaim a", "ConfigMap json"]);
}

#[test]
fn a_chart_keeps_its_hooks_crds_and_dependencies() {
    let repo = Repo::new();
    write_chart(&repo, "db", "1.0.0", "100Gi");
    let facts = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\n  \
                 annotations: {helm.sh/hook: pre-install}\nstringData:\n  facts: '{{ \
                 .Release.Namespace }} {{ .Capabilities.KubeVersion }} {{ \
                 .Capabilities.APIVersions.Has \"example.com/v1\" }} {{ .Values | toJson }}'\n";
    let chart = "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n  \
                 - {name: db, version: 1.0.0, repository: 'file://../db'}\n";
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: \
               {name: a.example.com}\n";
    repo.write("app/Chart.yaml", chart)
        .write("app/templates/hook.yaml", facts)
        .write("app/crds/crd.yaml", crd)
        .write("env/prod.yaml", "db: {size: 1Ti}\n");
    let repo = guarded(repo);
    let helm = "valueFiles: [../env/prod.yaml]\nvalues: 'a: 1'\nparameters:\n  - {name: b, value: \
                'x,$ARGOCD_APP_REVISION$HOME$$'}\n";
    let run = generate(
        &repo,
        "app",
        &[("helm", helm)],
        &[("ARGOCD_APP_REVISION", "abc"), ("HOME", "/private")],
    );
    let native = output_of(
        &repo,
        "helm dependency build app >&2 && helm template shop app -n shop --include-crds \
         --kube-version 1.33.2 -a v1 -a example.com/v1 -f env/prod.yaml --set a=1 --set \
         'b=x\\,abc$'",
    );
    assert_eq!((documents(&run.stdout), native.len()), (native, 3));
}

#[test]
fn a_kustomization_is_edited_as_argo_cd_edits_it() {
    let server = Server::start(|_| Reply::new(200, claim("remote")));
    let repo = overlays(&["prod"]);
    let more = format!(
        "../base\n  - {}/claim.yaml\nnamePrefix: old-\nimages: [{{name: postgres, newName: \
         mirror/postgres}}]\n",
        server.url()
    );
    repo.edit("prod/kustomization.yaml", "../base\n", &more);
    let repo = guarded(repo);
    let settings = "{namePrefix: new-, images: ['postgres=*:18'], commonLabels: {team: a}, \
                    replicas: [{name: db, count: 5}]}";
    let run = generate(&repo, "prod", &[("kustomize", settings)], &[]);
    let edits = "set -f; cd prod; for edit in 'set nameprefix new-' 'set image postgres=*:18' \
                 'add label team:a' 'set replicas db=5'; do kustomize edit $edit; done; kustomize \
                 build";
    assert_eq!(documents(&run.stdout), output_of(&repo, edits));
    assert_eq!(run.objects(), ["PersistentVolumeClaim new-remote", "StatefulSet new-db"]);
}

#[test]
fn whatever_cannot_be_rendered_in_full_is_refused() {
    let server = Server::start(|_| Reply::new(404, ""));
    let chart = |repository: &str| {
        format!(
            "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n  - {{name: db, version: \
             1.0.0, repository: '{repository}'}}\n"
        )
    };
    let plugin = "resources: [db.yaml]\ngenerators:\n  - '{apiVersion: viaduct.ai/v1, kind: \
                  ksops, metadata: {name: a}}'\n";
    for (file, content, says) in [
        ("more.jsonnet", "{}".to_owned(), "jsonnet"),
        (".argocd-source.yaml", "helm: [".into(), "invalid YAML"),
        (".argocd-source.yaml", "kustomize: {version: v4}".into(), "both `kustomize`"),
        ("more.yaml", claim("x") + "  : [", "more.yaml:11"),
        ("more.yaml", claim("x") + "---\nname: no kind\n", "no `kind`"),
        ("more.json", "{\"kind\": \"A\"} {\"kind\": \"B\"}".into(), "not one JSON object"),
        (
            "kustomization.yaml",
            format!("resources: [db.yaml, '{}/gone.yaml']", server.url()),
            "gone.yaml",
        ),
        ("kustomization.yaml", plugin.into(), "plugin"),
        ("Chart.yaml", chart(&server.url()), "not a valid chart repository"),
        ("Chart.yaml", chart("@alias"), "@alias"),
    ] {
        let repo = guarded(Repo::with(&[
            ("app/db.yaml", &statefulset()),
            (&format!("app/{file}"), &content),
        ]));
        generate(&repo, "app", &[("warn-only", "true")], &[]).assert_refuses(says);
    }
}

#[test]
fn a_parameter_that_is_not_honoured_is_refused() {
    let repo = guarded(overlays(&["prod"]));
    for (parameters, says) in [
        (&[("helmm", "{}")][..], "Did you mean `helm`?"),
        (&[("helm", "valuesFiles: [a]")], "Did you mean `valueFiles`?"),
        (&[("helm", "valueFiles: a")], "needs a list"),
        (&[("directory", "recurse: 'true'")], "true or false"),
        (&[("directory", "include: '['")], "glob"),
        (&[("directory", "recurse: true"), ("kustomize", "namePrefix: a")], "both given"),
        (&[("warn-only", "yes")], "true or false"),
        (&[("helm", "valueFiles: [$values/a.yaml]")], "another source"),
        (&[("helm", "parameters: [{name: tag, value: 1.10}]")], "a string for `value`"),
        (&[("helm", "parameters: [tag=1]")], "whole entries"),
    ] {
        generate(&repo, "prod", parameters, &[]).assert_refuses(says);
    }
}

#[test]
fn every_announced_parameter_is_taken_with_its_default() {
    let plugin =
        documents(&std::fs::read_to_string(project("argocd/plugin.yaml")).unwrap()).remove(0);
    let announced = plugin["spec"]["parameters"]["static"].as_array().unwrap().iter();
    let defaults: Vec<_> = announced
        .map(|it| (it["name"].as_str().unwrap(), it["string"].as_str().unwrap_or_default()))
        .collect();
    generate(&guarded(overlays(&["prod"])), "prod", &defaults, &[]).assert_deploys();
}

#[test]
fn the_components_add_the_sidecar_and_its_token() {
    let objects = installed(&["vctlint"]);
    let pod = &of_kind(&objects, "Deployment")["spec"]["template"]["spec"];
    let names = |list: &Value| {
        list.as_array()
            .unwrap()
            .iter()
            .map(|it| it["name"].to_string())
            .collect::<std::collections::BTreeSet<_>>()
    };
    let [server, sidecar] = pod["containers"].as_array().unwrap().as_slice() else { panic!() };
    assert_eq!(server["name"], "argocd-repo-server");
    assert_eq!(names(&sidecar["volumeMounts"]), names(&pod["volumes"]));

    // Git asks the repo server for a login through a socket, which both must see.
    let plugin = shipped("plugin.yaml");
    assert_eq!(plugin["spec"]["provideGitCreds"], true);
    let volume_of = |container: &Value, path: &str| {
        let mut mounts = container["volumeMounts"].as_array().unwrap().iter();
        text(&mounts.find(|it| it["mountPath"] == path).unwrap()["name"]).to_owned()
    };
    assert_eq!(server["env"][0]["name"], "ARGOCD_ASK_PASS_SOCK");
    assert_eq!(server["env"][0], sidecar["env"][0]);
    let socket = text(&server["env"][0]["value"]).rsplit_once('/').unwrap().0;
    assert_eq!(volume_of(server, socket), volume_of(sidecar, socket));
    assert_eq!(volume_of(sidecar, "/app/config/ssh"), "ssh-known-hosts");
    assert_eq!(volume_of(sidecar, "/app/config/tls"), "tls-certs");
}

fn shipped(file: &str) -> Value {
    documents(&std::fs::read_to_string(project("argocd").join(file)).unwrap()).remove(0)
}

#[test]
fn the_values_for_the_chart_add_what_the_components_add() {
    let objects = installed(&["vctlint", "vctlint/last-sync"]);
    let mut pod = of_kind(&objects, "Deployment")["spec"]["template"]["spec"].clone();
    let values = &shipped("values.yaml")["repoServer"];
    pod["containers"][1]["image"] = values["extraContainers"][0]["image"].clone();
    pod["volumes"].as_array_mut().unwrap().retain(|it| text(&it["name"]).starts_with("vctlint"));
    let wanted = serde_json::json!({
        "env": pod["containers"][0]["env"],
        "volumeMounts": pod["containers"][0]["volumeMounts"],
        "extraContainers": [pod["containers"][1]],
        "volumes": pod["volumes"],
        "rbac": of_kind(&objects, "Role")["rules"],
    });
    assert_eq!(*values, wanted);
    let parameters = &shipped("last-sync/values.yaml")["configs"]["params"];
    assert!(parameters.is_object() && *parameters == of_kind(&objects, "ConfigMap")["data"]);
}

/// Helm 3 and 4 render some charts differently, and each Argo CD release has its own.
#[test]
fn the_image_has_the_programs_of_the_argo_cd_release() {
    let dockerfile = std::fs::read_to_string(project("argocd/Dockerfile")).unwrap();
    let last_stage = dockerfile.rsplit("\nFROM ").next().unwrap();
    assert!(last_stage.starts_with("${ARGOCD_IMAGE}\n"));
    let mut copies = last_stage.lines().filter(|line| line.starts_with("COPY "));
    assert!(copies.all(|line| line.ends_with("/vctlint") || line.ends_with("/plugin.yaml")));
}

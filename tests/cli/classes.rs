//! A StorageClass in another deployment than the PVC that grows.

use crate::support::manifests::*;
use crate::support::{Repo, Run, claim};

fn class(expands: bool) -> String {
    format!(
        "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {{name: ssd}}\n\
         provisioner: csi.example.com\nallowVolumeExpansion: {expands}\n"
    )
}

fn grow(infra: &str, files: &[(&str, &str)], args: &[&str]) -> Run {
    let (pvc, own) = (claim("data"), application("db", "db", ""));
    let common = [("db/claim.yaml", &*pvc), ("apps/db.yaml", &own), ("apps/infra.yaml", infra)];
    Repo::deployed(&[&common, files].concat()).edit("db/claim.yaml", "1Gi", "2Gi").check(args)
}

#[test]
fn one_that_cannot_be_rendered_is_taken_as_it_is_written() {
    let (infra, class) = (application("infra", "infra", ""), class(false));
    let files = |listed| [("infra/class.yaml", &*class), ("infra/kustomization.yaml", listed)];
    let sound = files("resources: [class.yaml]\n");
    for run in [
        grow(&infra.replace("HEAD", "v1.0.0"), &sound, &[]),
        grow(&infra, &files("resources: [class.yaml, missing.yaml]\n"), &[]),
        grow(&infra, &sound, &["--kustomize", "/nowhere/kustomize"]),
    ] {
        run.assert_rejected();
        assert!(run.stdout.contains("as it is written in infra/class.yaml"), "{}", run.stdout);
    }
}

#[test]
fn the_patches_for_another_cluster_do_not_count() {
    let infra = application("infra", "staging", "").replace("kubernetes.default.svc", "staging");
    let overlay = "resources: [../infra]\npatches:\n  - target: {kind: StorageClass}\n    \
                   patch: '[{op: replace, path: /allowVolumeExpansion, value: false}]'\n";
    let files = [
        ("infra/class.yaml", &*class(true)),
        ("infra/kustomization.yaml", "resources: [class.yaml]\n"),
        ("staging/kustomization.yaml", overlay),
    ];
    assert_eq!(grow(&infra, &files, &[]).findings(), ["note claims-resized"]);
}

#[test]
fn a_template_may_quote_its_kind() {
    let quoted = class(false).replace("StorageClass", "\"StorageClass\"");
    let chart = "apiVersion: v2\nname: infra\nversion: 1.0.0\n";
    let files = [("infra/Chart.yaml", chart), ("infra/templates/class.yaml", &quoted)];
    grow(&application("infra", "infra", ""), &files, &[]).assert_rejected();
}

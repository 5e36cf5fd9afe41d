//! What users see. Review changed snapshots with `cargo insta review`.

use crate::support::{BINARY, Repo, Run, claim, command, project, statefulset, vctlint};

fn diff_fixture(name: &str, extra: &[&str]) -> String {
    vctlint(&project("fixtures").join(name), &[&["diff", "base", "head"], extra].concat()).stdout
}

fn grown() -> Repo {
    let repo = Repo::with(&[("db.yaml", &statefulset())]);
    repo.edit("db.yaml", "100Gi", "200Gi");
    repo
}

#[test]
fn main_diagnostics() {
    for name in [
        "statefulset/size-grown",
        "statefulset/template-added",
        "statefulset/pod-selector-changed",
        "statefulset/renamed",
        "statefulset/removed-when-deleted-delete",
        "statefulset/scaled-down",
        "statefulset/namespace-removed",
        "statefulset/force-replaced-when-deleted-delete",
        "statefulset/size-in-mebibytes",
        "pvc/grown",
        "pvc/grown-without-expansion",
        "pvc/renamed",
        "cloneset/reported-size-and-image",
        "advanced-statefulset/add-claim-with-mount",
        "sidecarset/reported-image-and-cpu",
        "uniteddeployment/cloneset-size-recreate",
        "clickhouse/grow-default-provisioner",
        "clickhouse/shard-removed",
        "clickhouse/shared-template-grown-alone",
    ] {
        insta::assert_snapshot!(name.replace('/', "-"), diff_fixture(name, &[]));
    }
}

#[test]
fn json_report() {
    insta::assert_snapshot!(diff_fixture("statefulset/size-grown", &["--format", "json"]));
}

#[test]
fn findings_beside_a_broken_manifest() {
    let repo = Repo::with(&[("db.yaml", &statefulset()), ("files.yaml", &claim("files"))]);
    insta::assert_snapshot!(
        repo.edit("db.yaml", "100Gi", "100GB").remove("files.yaml").run(&[]).stdout
    );
}

#[test]
fn diff_reads_files_and_standard_input() {
    let folder = Repo::folder();
    folder.write("old.txt", statefulset());
    let args = ["diff", "old.txt", "-", "--format", "json"];
    let feed = |input: &str| Run::fed(command(BINARY, folder.path()).args(args), input);
    let run = feed(&statefulset().replace("100Gi", "1Ti"));
    run.assert_rejected();
    assert_eq!(run.list("findings")[0]["location"]["path"], "<stdin>");
    assert_eq!(feed("Error: chart not found").status, 2);
    assert_eq!(feed("").unchecked(), ["<stdin>:null: it holds no Kubernetes object"]);
    folder.run(&["diff", "-", "-"]).assert_fails_with(&["only one side"]);
    folder.run(&["diff", "old.txt", "."]).assert_fails_with(&["two files or two folders"]);
}

#[test]
fn colour_follows_the_flag_and_no_color() {
    let repo = grown();
    let is_coloured = |args: &[&str], env: &[(&str, &str)]| {
        Run::of(command(BINARY, repo.path()).args(args).envs(env.to_vec())).stdout.contains('\x1b')
    };
    assert!(!is_coloured(&[], &[]));
    assert!(is_coloured(&["--color", "always"], &[("NO_COLOR", "1")]));
    assert!(is_coloured(&[], &[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[], &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_verdict() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(command(BINARY, grown().path()).stdout(writer));
    assert_eq!((run.status, &*run.stderr), (1, ""));
}

#[test]
fn text_from_manifests_stays_text() {
    let hostile = r#"name: "db\e[2J\n::error::x $(id) ##[error]y""#;
    let repo = Repo::with(&[("db.yaml", &statefulset().replace("name: db", hostile))]);
    let output = repo.edit("db.yaml", "100Gi", "1Ti").run(&["--steps"]).stdout;
    assert!(output.contains("update-rejected") && output.contains("statefulset 'db"), "{output}");
    assert!(!output.contains('\x1b') && !output.contains("##["), "{output}");
    assert!(output.lines().all(|line| !line.trim_start().starts_with("::")), "{output}");
}

#[test]
fn a_fingerprint_survives_a_rebase_but_not_another_change() {
    let fingerprint = |repo: &Repo| repo.check(&[]).list("findings")[0]["fingerprint"].clone();
    let (repo, moved) =
        (grown(), Repo::with(&[("db.yaml", &format!("# moved\n{}", statefulset()))]));
    assert_eq!(fingerprint(&repo), fingerprint(moved.edit("db.yaml", "100Gi", "200Gi")));
    assert_ne!(fingerprint(&repo), fingerprint(moved.edit("db.yaml", "200Gi", "300Gi")));
}

//! `vctlint.toml` and the flags that win over it.

use crate::support::{Repo, claim, statefulset};

const FILE: &str = "vctlint.toml";

/// Two environments whose `revisionHistoryLimit` changes, which only old servers refuse.
fn limit_changed(settings: &str) -> Repo {
    let repo = Repo::with(&[
        (FILE, settings),
        ("old/db.yaml", &statefulset()),
        ("new/db.yaml", &statefulset()),
    ]);
    for path in ["old/db.yaml", "new/db.yaml"] {
        repo.edit(path, "  replicas:", "  revisionHistoryLimit: 3\n  replicas:");
    }
    repo
}

#[test]
fn a_target_can_be_set_for_a_path_and_flags_win() {
    let repo = limit_changed("[[override]]\npaths = ['old/']\ntargets.kubernetes = '1.30'");
    let run = repo.check(&[]);
    run.assert_rejected();
    assert_eq!(run.list("findings")[0]["deployment"], "old");
    repo.check(&["--target", "kubernetes=v1.33.1"]).assert_silent();
}

#[test]
fn paths_can_be_excluded() {
    limit_changed("exclude = ['n*']\ntargets.kubernetes = '1.30'").check(&[]).assert_rejected();
    limit_changed("exclude = ['**/db.yaml']\ntargets.kubernetes = '1.30'")
        .check(&[])
        .assert_silent();
}

#[test]
fn a_rule_has_a_level_and_what_is_off_is_counted() {
    let repo = limit_changed(
        "targets.kubernetes = '1.30'\nrules.update-rejected = 'warning'\n[[override]]\npaths = \
         ['new']\nrules.update-rejected = 'off'",
    );
    let run = repo.check(&[]);
    assert_eq!((run.status, run.findings()), (0, vec!["warning update-rejected".to_owned()]));
    assert!(repo.run(&[]).stdout.contains("1 warning, 1 turned off in the settings"));
    for (threshold, status) in [("error", 0), ("warning", 1), ("note", 1), ("never", 0)] {
        assert_eq!(repo.check(&["--fail-on", threshold]).status, status, "{threshold}");
    }
}

#[test]
fn a_feature_gate_changes_the_verdict() {
    let policy = "  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}\n  replicas:";
    let settings = "targets.kubernetes = '1.25'\nfeature-gates.StatefulSetAutoDeletePVC = true";
    let repo =
        Repo::with(&[(FILE, settings), ("db.yaml", &statefulset().replace("  replicas:", policy))]);
    assert_eq!(repo.remove("db.yaml").check(&[]).findings(), ["error claims-deleted"]);
    let off = repo.check(&["--feature-gate", "kubernetes/StatefulSetAutoDeletePVC=false"]);
    assert_eq!(off.findings(), ["warning claims-orphaned"]);
}

#[test]
fn a_class_outside_the_repository_replaces_the_assumption() {
    let repo = Repo::with(&[("files.yaml", &claim("files"))]);
    let assumed = repo.edit("files.yaml", "1Gi", "2Gi").check(&[]);
    assert_eq!(assumed.findings(), ["note claims-resized"]);
    assert!(
        assumed.stdout.contains("StorageClass ssd, which is not in the repository, can expand")
    );
    repo.write("ci/settings.toml", "[storage-classes.ssd]\nallow-volume-expansion = false");
    repo.check(&["--config", "ci/settings.toml"]).assert_rejected();
}

#[test]
fn a_change_cannot_switch_the_gate_off_unseen() {
    for (settings, now) in
        [("exclude = ['db.yaml']", None), ("rules.update-rejected = 'note'", Some("note"))]
    {
        let repo = Repo::with(&[("db.yaml", &statefulset())]);
        let run = repo.edit("db.yaml", "100Gi", "1Ti").write(FILE, settings).check(&[]);
        let softened = &run.list("softened")[0];
        assert_eq!((run.status, softened["now"].as_str()), (0, now));
        assert_eq!(softened["finding"]["severity"], "error");
        assert!(repo.run(&[]).stdout.contains("itself hides or lowers"));
    }
}

#[test]
fn settings_come_from_head_not_from_the_disk() {
    let repo = limit_changed("targets.kubernetes = '1.30'\nexclude = ['new']");
    repo.commit().write(FILE, "not toml");
    repo.check(&["--base", "HEAD^", "--head", "HEAD"]).assert_rejected();
}

#[test]
fn a_mistake_is_shown_at_its_line_with_the_mend() {
    for (settings, parts) in [
        ("\nexclued = []", ["vctlint.toml:2:1", "Did you mean `exclude`?"]),
        ("[targets]\nkubernets = '1.30'", ["vctlint.toml:2:1", "Did you mean `kubernetes`?"]),
        ("[targets]\nkubernetes = 1.30", ["vctlint.toml:2:14", "Write `\"1.30\"`"]),
        ("[targets]\nkubernetes = 'new'", ["vctlint.toml:2:1", "MAJOR.MINOR"]),
        ("[rules]\nclaim-deleted = 'off'", ["vctlint.toml:2:1", "Did you mean `claims-deleted`?"]),
        ("[rules]\nscaled-down = 'warn'", ["vctlint.toml:2:15", "Did you mean `warning`?"]),
        (
            "feature-gates.VolumeAttributeClass = true",
            ["vctlint.toml:1:15", "`VolumeAttributesClass`?"],
        ),
        ("exclude = ['a[']", ["vctlint.toml:1:12", "invalid path pattern"]),
        ("exclude = 'docs'", ["vctlint.toml:1:11", "must be a list"]),
        ("[[override]]\nrules = {}", ["vctlint.toml:1:1", "no `paths`"]),
        ("[storage-classes.ssd]", ["vctlint.toml:1:18", "allow-volume-expansion"]),
        ("version = 2", ["vctlint.toml:1:11", "Upgrade vctlint"]),
        ("targets:\n  kubernetes: 1.30", ["vctlint.toml:1:", "invalid TOML"]),
    ] {
        Repo::with(&[(FILE, settings)]).check(&[]).assert_fails_with(&parts);
    }
    let repo = Repo::with(&[]);
    repo.check(&["--target", "kubernetis=1.30"]).assert_fails_with(&["Did you mean `kubernetes`?"]);
    repo.check(&["--feature-gate", "VolumeAttributesClass=1"]).assert_fails_with(&["=true"]);
    repo.check(&["--config", "gone.toml"]).assert_fails_with(&["`gone.toml` does not exist"]);
}

#[test]
fn a_mistake_in_a_declared_deployer_is_named() {
    let repo = Repo::with(&[("db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n")]);
    for (keys, words) in [
        ("deployer = 'argocd'", "`argo-cd`, `flux` or `helm`"),
        ("prune = false", "only Argo CD and Flux"),
        ("deployer = 'helm'\nprune = true", "only Argo CD and Flux"),
        ("deployer = 'flux'\nprune = false", "which always prunes"),
    ] {
        repo.write("vctlint.toml", format!("[[deployment]]\npath = 'db'\n{keys}\n"));
        repo.check(&[]).assert_fails_with(&[words]);
    }
}

//! What is compared with what, in every kind of clone.

use std::fs;

use crate::support::{BINARY, Repo, Run, claim, command, files, program, statefulset, vctlint};

const DB: &str = "apps/db/db.yaml";

fn repo() -> Repo {
    Repo::with(&[(DB, &statefulset()), ("other/files.yaml", &claim("files"))])
}

fn grow(repo: &Repo) -> &Repo {
    repo.edit(DB, "100Gi", "200Gi")
}

/// A feature branch, checked out, that grows the template in its second commit.
fn branched() -> Repo {
    let repo = repo();
    repo.git(&["checkout", "-qb", "feature"]);
    grow(repo.commit()).commit();
    repo
}

#[test]
fn work_tree_index_and_revision_are_three_heads() {
    let repo = repo();
    grow(&repo).check(&[]).assert_rejected();
    repo.check(&["--staged"]).assert_silent();
    repo.git(&["add", "."]);
    repo.edit(DB, "200Gi", "100Gi").check(&[]).assert_silent();
    repo.check(&["--staged"]).assert_rejected();
    repo.git(&["commit", "-qm", "grow"]);
    let run = repo.check(&["--base", "HEAD^", "--head", "HEAD"]);
    run.assert_rejected();
    assert_eq!(run.json()["base"], repo.git(&["rev-parse", "HEAD^"]));
}

#[test]
fn untracked_files_count_unless_ignored() {
    let repo = repo();
    repo.remove(DB).write("moved/db.yml", statefulset().replace("100Gi", "200Gi"));
    repo.check(&[]).assert_rejected();
    repo.write(".gitignore", "moved/");
    assert_eq!(repo.check(&[]).findings(), ["warning claims-orphaned"]);
}

#[test]
fn the_merge_base_hides_what_main_did_since() {
    let repo = repo();
    repo.git(&["branch", "feature"]);
    grow(&repo).commit().git(&["checkout", "-q", "feature"]);
    repo.commit().check(&[]).assert_silent();
    repo.check(&["--base", "main"]).assert_silent();
    // Seen from the tip of main, the branch takes the refused growth back.
    let from_tip = repo.check(&["--base", "main", "--no-merge-base"]);
    assert_eq!(from_tip.findings(), ["note update-rejected"]);
}

#[test]
fn the_default_branch_is_the_setting_then_cis_then_origins() {
    let origin = branched();
    origin.git(&["branch", "-m", "main", "trunk"]);
    origin.check(&[]).assert_fails_with(&["default-branch"]);
    origin.git(&["checkout", "-q", "trunk"]);
    let clone = origin.cloned(&["--branch", "feature"]);
    clone.check(&[]).assert_rejected();

    let in_ci = |branch| {
        Run::of(command(BINARY, clone.path()).arg("--format=json").env("GITHUB_BASE_REF", branch))
    };
    in_ci("feature").assert_silent();
    in_ci("gone").assert_fails_with(&["git fetch origin gone:refs/remotes/origin/gone"]);

    origin.git(&["checkout", "-q", "feature"]);
    origin.write("vctlint.toml", "default-branch = 'trunk'").check(&[]).assert_rejected();
    origin.commit();
    clone.git(&["pull", "-q"]);
    in_ci("feature").assert_rejected();
}

#[test]
fn commits_that_are_not_pushed_are_checked() {
    for remote in ["origin", "github"] {
        let origin = repo();
        let clone = origin.cloned(&["--origin", remote]);
        grow(&clone).commit().check(&[]).assert_rejected();
        assert!(clone.run(&[]).stdout.contains(&format!("({remote}/main)")));
        clone.git(&["checkout", "-qb", "feature"]);
        clone.commit().check(&[]).assert_rejected();
        clone.git(&["update-ref", &format!("refs/remotes/{remote}/main"), "main"]);
        clone.check(&[]).assert_silent();
    }
}

#[test]
fn what_the_upstream_of_a_fork_has_is_deployed() {
    let upstream = repo();
    let fork = upstream.cloned(&[]);
    grow(&upstream).commit();
    let clone = upstream.cloned(&["--origin", "upstream"]);
    clone.git(&["remote", "add", "-f", "origin", fork.path().to_str().unwrap()]);
    clone.check(&[]).assert_silent();
}

#[test]
fn a_change_cannot_name_its_own_branch_as_the_default_one() {
    let origin = branched();
    origin.write("vctlint.toml", "default-branch = 'feature'").check(&[]).assert_rejected();
    origin.commit().check(&[]).assert_rejected();
    origin.check_with(&[("GITHUB_BASE_REF", "main")], &[]).assert_rejected();
    origin.git(&["checkout", "-q", "main"]);
    origin.check(&["--head", "feature"]).assert_rejected();

    let clone = origin.cloned(&["--branch", "feature"]);
    clone.commit().check(&[]).assert_rejected();
    clone.git(&["checkout", "-q", "--detach", "origin/feature"]);
    clone.check(&[]).assert_rejected();
    clone.git(&["checkout", "-q", "--detach", "origin/main"]);
    clone.git(&["merge", "-q", "--no-ff", "--no-edit", "origin/feature"]);
    clone.check(&[]).assert_rejected();
    clone.git(&["checkout", "-qb", "stacked"]);
    let in_gitlab = [("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main")];
    clone.commit().check_with(&in_gitlab, &[]).assert_rejected();
    clone.check(&[]).assert_rejected();
    clone.git(&["checkout", "-qb", "another-name", "origin/feature"]);
    clone.check(&[]).assert_rejected();
}

#[test]
fn the_setting_counts_as_it_was_before_the_change() {
    let repo = repo();
    repo.write("vctlint.toml", "default-branch = 'develop'").commit();
    repo.git(&["checkout", "-qb", "develop"]);
    grow(&repo).commit().git(&["checkout", "-qb", "feature"]);
    repo.check(&[]).assert_silent();
    repo.remove("vctlint.toml").edit(DB, "200Gi", "100Gi");
    assert_eq!(repo.check(&[]).findings(), ["note update-rejected"]);
}

#[test]
fn a_repository_with_no_commit_has_an_empty_base() {
    let repo = Repo::new();
    let run = repo.write(DB, statefulset()).check(&[]);
    run.assert_silent();
    assert!(run.json()["base"].is_null());
    assert_eq!(run.json()["summary"]["checkedObjects"], 1);
}

#[test]
fn paths_are_relative_to_the_starting_folder_and_reported_from_the_root() {
    let repo = repo();
    grow(&repo);
    let from_other =
        |args: &[&str]| vctlint(&repo.path().join("other"), &[args, &["--format=json"]].concat());
    assert_eq!(from_other(&[]).list("findings")[0]["location"]["path"], DB);
    from_other(&["."]).assert_silent();
    from_other(&["../apps"]).assert_rejected();
    from_other(&[repo.path().join(DB).to_str().unwrap()]).assert_rejected();
    from_other(&["apps"]).assert_fails_with(&["`apps` is in neither base nor head"]);
}

#[test]
fn an_object_that_moves_out_of_the_named_path_is_not_removed() {
    let repo = repo();
    repo.remove(DB).write("elsewhere/db.yaml", statefulset()).check(&["apps"]).assert_silent();
}

#[test]
fn linked_worktrees_and_bare_repositories_work() {
    let repo = branched();
    let linked = Repo::folder();
    repo.git(&["worktree", "add", "-q", linked.path().to_str().unwrap(), "main"]);
    linked.check(&[]).assert_silent();
    grow(&linked).check(&[]).assert_rejected();
    repo.cloned(&["--bare"]).check(&["--base", "main", "--head", "feature"]).assert_rejected();
}

#[test]
fn a_shallow_clone_says_how_to_get_the_base() {
    let origin = branched();
    let clone = origin.cloned(&["--depth", "1"]);
    clone.check(&["--base", "HEAD~1"]).assert_fails_with(&["shallow", "git fetch --deepen"]);
    clone.check(&["--base", "origin/main"]).assert_fails_with(&["main:refs/remotes/origin/main"]);
    clone.git(&["fetch", "-q", "--depth", "1", "origin", "main:refs/remotes/origin/main"]);
    clone.check(&["--base", "origin/main"]).assert_fails_with(&["git fetch --unshallow"]);
    clone.check(&["--base", "origin/main", "--no-merge-base"]).assert_rejected();
}

#[test]
fn a_clone_of_only_the_feature_branch_does_not_pass_by_comparing_with_itself() {
    let origin = branched();
    origin.git(&["checkout", "-q", "main"]);
    let clone = origin.cloned(&["--single-branch", "--branch", "feature"]);
    clone.check(&[]).assert_fails_with(&["default"]);
}

#[test]
fn a_partial_clone_fetches_what_it_lacks_in_one_request() {
    let origin = Repo::new();
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    for size in ["2Gi", "1Gi"] {
        for name in ["a", "b", "c", "d"] {
            origin.write(format!("{name}.yaml"), claim(name).replace("1Gi", size));
        }
        origin.commit();
    }
    let clone = origin.cloned(&["--filter=blob:none"]);
    let packs = || {
        files(&clone.path().join(".git/objects/pack"))
            .iter()
            .filter(|it| it.0.extension().unwrap() == "pack")
            .count()
    };
    let before = packs();
    assert_eq!(clone.check(&["--base", "HEAD~1"]).findings(), ["error update-rejected"; 4]);
    // Older git cannot be told to hold back its own fetch of each blob.
    let can_hold_back =
        command("git", clone.path()).args(["--no-lazy-fetch", "version"]).output().unwrap();
    assert_eq!(packs() - before, if can_hold_back.status.success() { 1 } else { 4 });
}

#[test]
fn files_outside_a_sparse_checkout_are_neither_removed_nor_unseen() {
    let class =
        "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: ssd}\nprovisioner: x";
    let repo = repo();
    repo.write("infra/class.yaml", class).commit();
    repo.git(&["sparse-checkout", "set", "--sparse-index", "other"]);
    assert!(!repo.path().join(DB).exists());
    repo.check(&[]).assert_silent();
    repo.edit("other/files.yaml", "1Gi", "2Gi").check(&[]).assert_rejected();
}

#[test]
fn a_check_changes_nothing_and_a_touched_file_is_no_change() {
    let repo = repo();
    repo.git(&["config", "core.autocrlf", "true"]);
    repo.edit(DB, "\n", "\r\n");
    let state = || {
        files(repo.path())
            .into_iter()
            .map(|(path, file)| (path, fs::read(file).unwrap()))
            .collect::<Vec<_>>()
    };
    let before = state();
    assert_eq!(repo.check(&[]).json()["summary"]["changedFiles"], 0);
    assert!(before == state());
}

#[test]
fn a_conflict_is_exit_2() {
    let repo = branched();
    repo.git(&["checkout", "-q", "main"]);
    repo.edit(DB, "100Gi", "300Gi").commit();
    assert_eq!(Run::of(command("git", repo.path()).args(["merge", "feature"])).status, 1);
    repo.check(&["--staged"]).assert_fails_with(&["merge conflict"]);
    assert_eq!(repo.check(&[]).status, 2);
}

#[test]
fn outside_git_it_points_to_diff() {
    Repo::folder().check(&[]).assert_fails_with(&["vctlint diff OLD NEW"]);
    repo().check(&["--base=--output=x"]).assert_fails_with(&["is not in this clone"]);
}

#[test]
fn a_moved_submodule_is_listed() {
    let repo = repo();
    let entry = format!("160000,{},vendor", repo.git(&["rev-parse", "HEAD"]));
    repo.git(&["update-index", "--add", "--cacheinfo", &entry]);
    assert!(repo.check(&["--staged"]).unchecked()[0].starts_with("vendor:null: the submodule"));
}

#[cfg(unix)]
#[test]
fn links_are_followed_only_inside_the_repository() {
    use std::os::unix::fs::symlink;

    let repo = Repo::with(&[("common/db.txt", &statefulset()), ("prod/readme", "")]);
    symlink("../common/db.txt", repo.path().join("prod/db.yaml")).unwrap();
    let run = repo.commit().edit("common/db.txt", "100Gi", "200Gi").check(&[]);
    run.assert_rejected();
    assert_eq!(run.list("findings")[0]["location"]["path"], "common/db.txt");
    assert_eq!(run.list("findings")[0]["deployment"], "prod");

    let outside = Repo::folder();
    outside.write("db.yaml", statefulset().replace("100Gi", "777Gi"));
    repo.commit().remove("prod/db.yaml");
    symlink(outside.path().join("db.yaml"), repo.path().join("prod/db.yaml")).unwrap();
    let run = repo.check(&[]);
    assert_eq!((run.status, run.findings()), (2, vec![]));
    assert!(run.unchecked()[0].contains("no file inside the repository"));
}

#[test]
fn git_says_whether_the_base_is_a_branch_that_deployers_follow() {
    let with_revision = |name: &str| {
        let application = format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: db}}\n\
             spec: {{source: {{path: db, targetRevision: {name}}}}}\n"
        );
        let repo = Repo::with(&[("apps/db.yaml", &application), ("db/db.yaml", &statefulset())]);
        repo.edit("db/db.yaml", "100Gi", "200Gi");
        repo
    };
    let repo = with_revision("prod-eu1");
    repo.git(&["branch", "prod-eu1"]);
    repo.check(&["--base", "prod-eu1"]).assert_rejected();
    repo.check(&["--base", "refs/heads/prod-eu1"]).assert_rejected();
    repo.git(&["branch", "-D", "prod-eu1"]);
    repo.git(&["update-ref", "refs/remotes/upstream/prod-eu1", "HEAD"]);
    repo.check(&["--base", "upstream/prod-eu1"]).assert_rejected();

    let repo = with_revision("stable");
    repo.git(&["tag", "stable"]);
    let run = repo.check(&["--base", "stable"]);
    assert_eq!(run.findings(), ["warning update-rejected"]);
    assert!(run.stdout.contains("pinned to `stable`"));
}

#[test]
fn a_file_that_git_stores_encoded_is_read_as_it_is_checked_out_after_a_move() {
    let repo = Repo::new();
    repo.git(&["config", "filter.coded.clean", "base64"]);
    repo.git(&["config", "filter.coded.smudge", "base64 -d"]);
    repo.write(".gitattributes", "*.coded.yaml filter=coded\n");
    repo.write("prod/files.yaml", claim("files").replace("1Gi", "5Gi"));
    repo.write("next/files.coded.yaml", claim("files")).commit();
    repo.git(&["mv", "next/files.coded.yaml", "prod/"]);
    repo.remove("prod/files.yaml").commit();
    repo.check(&["--base", "HEAD~1"]).assert_rejected();
}

#[test]
fn no_git_process_outlives_the_check() {
    let (repo, bin) = (Repo::with(&[("db.yaml", &statefulset())]), Repo::folder());
    let (folder, real) = (bin.path().display(), program("git"));
    // It would stay if only the end of its input were to end it.
    let note = format!("echo $$ >'{folder}/id'; '{}' \"$@\"; exec sleep 30", real.display());
    let open = format!("[ \"$*\" = 'cat-file --batch' ] && {{ {note}; }}");
    bin.script("git", &format!("{open}\nexec '{}' \"$@\"", real.display()));
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    repo.edit("db.yaml", "100Gi", "200Gi").check_with(&[("PATH", &path)], &[]).assert_rejected();
    let probe = ["-c", &format!("kill -0 {}", bin.read("id").trim())];
    assert_ne!(Run::of(command("sh", bin.path()).args(probe)).status, 0);
}

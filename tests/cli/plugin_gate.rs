//! Which commits the Argo CD plugin lets through, when it replays history.

use std::ops::Range;
use std::time::Instant;

use crate::support::manifests::{application, config_map};
use crate::support::plugin::{generate, generate_in};
use crate::support::{
    ORIGIN, Repo, Run, claim, command, overlays, program, statefulset, write_chart,
};

fn guarded() -> Repo {
    Repo::with(&[
        ("vctlint.toml", ""),
        ("shop/db.yaml", &statefulset()),
        ("other/files.yaml", &claim("files")),
    ])
}

fn sync(repo: &Repo) -> Run {
    generate(repo, "shop", &[], &[])
}

fn printed_acceptance(run: &Run) -> Vec<&str> {
    let command = run.stderr.lines().find_map(|it| it.strip_prefix("vctlint accept ")).unwrap();
    command.split(" --reason").next().unwrap().split(' ').collect()
}

#[test]
fn a_block_outlasts_other_commits_and_a_revert_ends_it() {
    let repo = guarded();
    sync(repo.remove("other/files.yaml").commit()).assert_deploys();
    let blocked = sync(repo.edit("shop/db.yaml", "100Gi", "200Gi").commit());
    blocked.assert_refuses("update-rejected");
    insta::assert_snapshot!(blocked.stderr);
    sync(repo.write("README.md", "").commit()).assert_refuses("100Gi → 200Gi");
    sync(repo.edit("shop/db.yaml", "replicas: 2", "replicas: 3").commit())
        .assert_refuses("100Gi → 200Gi");
    sync(repo.edit("shop/db.yaml", "200Gi", "100Gi").commit()).assert_deploys();
}

#[test]
fn a_replay_renders_each_state_once() {
    let (repo, bin) = (overlays(&["prod"]), Repo::folder());
    repo.write("vctlint.toml", "").commit();
    for (old, new) in [("replicas: 2", "replicas: 3"), ("100Gi", "200Gi"), ("200Gi", "300Gi")] {
        repo.edit("base/db.yaml", old, new).commit();
    }
    let (log, real) = (bin.path().join("runs"), program("kustomize"));
    let counting = format!("echo >>{}; exec {} \"$@\"", log.display(), real.display());
    let kustomize = bin.script("kustomize", &counting);
    generate(&repo, "prod", &[], &[("VCTLINT_KUSTOMIZE", &kustomize)])
        .assert_refuses("100Gi → 300Gi");
    // One more is the output itself.
    assert_eq!(bin.read("runs").len(), 4 + 1);
}

#[test]
fn other_kustomizations_cost_no_git_process() {
    let processes = |count: usize| {
        let (repo, logs) = (overlays(&["prod"]), Repo::folder());
        for number in 0..count {
            repo.write(
                format!("other-{number}/kustomization.yaml"),
                format!("namePrefix: p{number}-"),
            );
        }
        repo.write("vctlint.toml", "").commit();
        // Only all kustomizations together tell whether a Component is used.
        repo.write("extra/kustomization.yaml", "kind: Component");
        repo.edit("base/db.yaml", "replicas: 2", "replicas: 3").commit();
        let trace = logs.path().join("trace").display().to_string();
        generate(&repo, "prod", &[], &[("GIT_TRACE", &trace)]).assert_deploys();
        logs.read("trace").matches("cat-file").count()
    };
    assert_eq!(processes(30), processes(3));
}

#[test]
fn the_printed_fingerprint_unblocks_from_git_or_a_parameter() {
    let repo = guarded();
    repo.edit("shop/db.yaml", "100Gi", "200Gi")
        .commit()
        .edit("shop/db.yaml", "200Gi", "300Gi")
        .commit();
    let blocked = sync(&repo);
    let fingerprints = printed_acceptance(&blocked);
    generate(&repo, "shop", &[("accept", fingerprints[0])], &[]).assert_deploys();
    repo.run(&["accept", fingerprints[0], "--reason", "done by hand"]);
    sync(repo.commit()).assert_deploys();
    sync(repo.edit("shop/db.yaml", "300Gi", "400Gi").commit()).assert_refuses("300Gi → 400Gi");
}

#[test]
fn what_a_pull_request_accepted_is_honoured_even_once_it_is_tidied_away() {
    let repo = guarded();
    sync(repo.edit("shop/db.yaml", "100Gi", "200Gi").accept_all(&[]).commit()).assert_deploys();
    sync(repo.write("vctlint.toml", "").commit()).assert_deploys();
    sync(repo.edit("shop/db.yaml", "replicas: 2", "replicas: 3").commit()).assert_deploys();
}

#[test]
fn the_gate_is_not_switched_off_unseen() {
    let grown = || {
        let repo = guarded();
        repo.edit("shop/db.yaml", "100Gi", "200Gi");
        repo
    };
    for settings in ["exclude = ['shop']", "rules.update-rejected = 'off'"] {
        sync(grown().write("vctlint.toml", settings).commit()).assert_warns("now hidden");
    }
    sync(grown().write("vctlint.toml", "exclud = []").commit()).assert_refuses("`exclude`");
    sync(grown().remove("vctlint.toml").commit().write("vctlint.toml", "").commit())
        .assert_refuses("update-rejected");
    generate(grown().commit(), "shop", &[("since", "main")], &[]).assert_refuses("a commit id");
}

#[test]
fn inputs_outside_the_folder_count() {
    let repo = Repo::with(&[("vctlint.toml", ""), ("env/prod.yaml", "size: 1Ti\n")]);
    write_chart(&repo, "shop", "1.0.0", "100Gi");
    let optional = [("helm", "{valueFiles: [../env/prod.yaml], ignoreMissingValueFiles: true}")];
    generate(repo.commit().remove("env/prod.yaml").commit(), "shop", &optional, &[])
        .assert_refuses("1Ti → 100Gi");

    let repo = guarded();
    std::os::unix::fs::symlink("../other/files.yaml", repo.path().join("shop/files.yaml")).unwrap();
    sync(repo.commit().edit("other/files.yaml", "ssd", "hdd").commit()).assert_refuses("ssd → hdd");
}

#[test]
fn an_acceptance_for_a_chart_counts_under_the_real_release_name() {
    let repo = Repo::with(&[("vctlint.toml", "")]);
    write_chart(&repo, "shop", "1.0.0", "100Gi");
    repo.edit(
        "shop/templates/db.yaml",
        "  name: db\n  namespace: shop\n",
        "  name: {{ .Release.Name }}-db\n",
    );
    repo.write("shop/values-staging.yaml", "size: 1Gi\n")
        .write("shop/values-prod.yaml", "size: 1Gi\n")
        .commit();
    let sync = |stage: &str| {
        generate(&repo, "shop", &[("helm", &format!("valueFiles: [values-{stage}.yaml]"))], &[])
    };
    repo.write("shop/values-staging.yaml", "size: 2Gi\n").accept_all(&[]).commit();
    repo.write("shop/values-prod.yaml", "size: 2Gi\n").commit();
    sync("staging").assert_deploys();
    sync("prod").assert_refuses("StatefulSet shop/shop-db");
}

#[test]
fn an_application_in_the_repository_is_read_by_both_checks() {
    let repo = guarded();
    let application = format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: shop}}\nspec:\n  \
         destination: {{namespace: shop}}\n  source:\n    repoURL: {ORIGIN}\n    path: shop\n    \
         plugin:\n      name: vctlint\n      parameters: [{{name: directory, string: 'recurse: \
         true'}}]\n"
    );
    repo.write("apps/shop.yaml", application)
        .write("shop/more/files.yaml", claim("files"))
        .commit();
    let sync = || {
        let clone = repo.cloned(&[]);
        clone.git(&["remote", "set-url", "origin", ORIGIN]);
        generate_in(&clone, "shop", &[("directory", "recurse: true")], &[])
    };
    repo.edit("shop/more/files.yaml", "ssd", "hdd").check(&[]).assert_rejected();
    let reviewed = repo.fingerprints(&[]);
    repo.commit();
    assert_eq!(printed_acceptance(&sync()), reviewed);
    // Whoever syncs it by hand may prune.
    repo.remove("shop/more/files.yaml").commit();
    sync().assert_refuses("claims-deleted");
}

/// With the address that the Applications name as its remote.
fn sync_deployed(repo: &Repo, path: &str) -> Run {
    let clone = repo.commit().cloned(&[]);
    clone.git(&["remote", "set-url", "origin", ORIGIN]);
    generate_in(&clone, path, &[], &[])
}

#[test]
fn what_came_before_the_application_is_not_refused() {
    let repo = guarded();
    repo.edit("shop/db.yaml", "100Gi", "200Gi").commit().write("README.md", "").commit();
    repo.write("apps/shop.yaml", application("shop", "shop", ""));
    sync_deployed(&repo, "shop").assert_warns("is new");
    sync_deployed(repo.write("shop/notes.yaml", config_map("notes")), "shop").assert_deploys();
    sync_deployed(repo.edit("shop/db.yaml", "200Gi", "300Gi"), "shop")
        .assert_refuses("200Gi → 300Gi");

    // A new name makes no new start, as the objects are live.
    let repo = guarded();
    repo.write("apps/shop.yaml", application("store", "shop", "")).commit();
    repo.edit("shop/db.yaml", "100Gi", "200Gi").commit();
    repo.write("apps/shop.yaml", application("shop", "shop", ""));
    sync_deployed(&repo, "shop").assert_refuses("100Gi → 200Gi");
}

#[test]
fn a_claim_may_move_between_the_sources_of_an_application_in_git() {
    let source = |path| format!("{{repoURL: {ORIGIN}, path: {path}, plugin: {{name: vctlint}}}}");
    let application = format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: shop}}\nspec:\n  \
         destination: {{namespace: shop}}\n  syncPolicy: {{automated: {{prune: true}}}}\n  \
         sources: [{}, {}]\n",
        source("shop"),
        source("other")
    );
    let repo = guarded();
    repo.write("apps/shop.yaml", application)
        .write("other/notes.yaml", config_map("notes"))
        .commit();
    repo.git(&["mv", "other/files.yaml", "shop"]);
    sync_deployed(&repo, "other").assert_deploys();
    sync_deployed(repo.remove("shop/files.yaml"), "shop").assert_refuses("claims-deleted");
}

#[test]
fn verdicts_are_for_the_version_of_the_cluster() {
    let repo = guarded();
    repo.write("vctlint.toml", "targets.kubernetes = '1.34'").commit();
    repo.edit("shop/db.yaml", "  replicas: 2", "  replicas: 2\n  revisionHistoryLimit: 3").commit();
    generate(&repo, "shop", &[], &[("KUBE_VERSION", "1.34.1")]).assert_deploys();
    generate(&repo, "shop", &[], &[("KUBE_VERSION", "v1.31.3-eks-1")])
        .assert_refuses("revisionHistoryLimit");
}

#[test]
fn the_replay_begins_at_the_settings_or_at_since() {
    let repo = Repo::with(&[("shop/db.yaml", &statefulset())]);
    let first = repo.git(&["rev-parse", "HEAD"]);
    sync(repo.edit("shop/db.yaml", "100Gi", "200Gi").commit())
        .assert_warns("no commit to begin at");
    generate(&repo, "shop", &[("strict", "true")], &[]).assert_refuses("no commit to begin at");
    sync(repo.write("vctlint.toml", "").commit()).assert_deploys();
    generate(&repo, "shop", &[("since", &first)], &[]).assert_refuses("update-rejected");
    generate(&repo, "shop", &[("since", &first), ("warn-only", "true")], &[])
        .assert_warns("update-rejected");
    generate(&repo, "shop", &[("since", "0123456789")], &[]).assert_warns("not in the clone");
}

#[test]
fn commits_that_do_not_render_are_passed_over() {
    let repo = Repo::with(&[("vctlint.toml", "")]);
    repo.write("shop/kustomization.yaml", "resources: [db.yaml]\n").commit();
    sync(repo.write("shop/db.yaml", statefulset()).commit().write("shop/notes.md", "").commit())
        .assert_deploys();
    repo.edit("shop/kustomization.yaml", "db.yaml", "db.yaml, gone.yaml")
        .edit("shop/db.yaml", "100Gi", "200Gi")
        .commit();
    sync(repo.edit("shop/kustomization.yaml", ", gone.yaml", "").commit())
        .assert_refuses("100Gi → 200Gi");
}

#[test]
fn a_first_sync_passes() {
    let repo = Repo::with(&[("vctlint.toml", "")]);
    repo.write("shop/kustomization.yaml", "resources: [db.yaml]\n")
        .write("shop/db.yaml", statefulset());
    sync(repo.commit()).assert_deploys();
}

/// An overlay with a ConfigMap whose `build` is bumped.
fn with_builds() -> Repo {
    Repo::with(&[
        ("vctlint.toml", ""),
        ("shop/kustomization.yaml", "resources: [settings.yaml]\n"),
        ("shop/settings.yaml", &settings("v0")),
    ])
}

fn settings(build: &str) -> String {
    format!("{}data: {{build: {build}}}\n", config_map("settings"))
}

/// One commit for each of `builds`, in one run of git.
fn commit_builds(repo: &Repo, builds: impl Iterator<Item = String>) -> &Repo {
    let mut stream = format!("reset refs/heads/main\nfrom {}\n", repo.git(&["rev-parse", "HEAD"]));
    for build in builds {
        let text = settings(&build);
        stream += "commit refs/heads/main\ncommitter a <a@example.com> 0 +0000\ndata 0\n";
        stream += &format!("M 644 inline shop/settings.yaml\ndata {}\n{text}\n", text.len());
    }
    assert_eq!(Run::fed(command("git", repo.path()).arg("fast-import"), &stream).status, 0);
    repo.git(&["reset", "-q", "--hard"]);
    repo
}

fn bump(repo: &Repo, builds: Range<u32>) -> &Repo {
    commit_builds(repo, builds.map(|number| format!("v{number}")))
}

fn set_claim<'a>(repo: &'a Repo, claim: Option<&str>) -> &'a Repo {
    let listed = if claim.is_some() { ", files.yaml" } else { "" };
    repo.write("shop/files.yaml", claim.unwrap_or_default());
    repo.write("shop/kustomization.yaml", format!("resources: [settings.yaml{listed}]\n")).commit()
}

#[test]
fn a_refusal_outlasts_a_long_history_which_takes_few_renders() {
    let (repo, bin) = (with_builds(), Repo::folder());
    // The PVC is in neither the first commit nor the last.
    bump(set_claim(bump(&repo, 1..500), Some(&claim("files"))), 500..1000);
    bump(set_claim(&repo, None), 1000..1500);
    let (log, real) = (bin.path().join("runs"), program("kustomize"));
    let counting = format!("echo >>{}; exec {} \"$@\"", log.display(), real.display());
    let env = [("VCTLINT_KUSTOMIZE", &*bin.script("kustomize", &counting))];
    let sync = || generate(&repo, "shop", &[("max-replay", "2")], &env);
    sync().assert_refuses("claims-deleted");
    assert!(bin.read("runs").len() < 15, "{}", bin.read("runs").len());
    bump(set_claim(&repo, Some(&claim("files"))), 1500..2000);
    sync().assert_deploys();
}

#[test]
fn a_base_that_head_no_longer_lists_counts() {
    let repo = with_builds();
    repo.write("base/kustomization.yaml", "resources: [other.yaml]\n");
    repo.write("base/other.yaml", config_map("other"));
    repo.edit("shop/kustomization.yaml", "]", ", ../base]").commit();
    repo.write("base/other.yaml", claim("files")).commit();
    sync(repo.edit("shop/kustomization.yaml", ", ../base]", "]").commit())
        .assert_refuses("claims-deleted");
}

#[test]
fn a_refusal_that_was_merged_outlasts_other_merges() {
    let repo = with_builds();
    set_claim(&repo, Some(&claim("files")));
    for number in 0..4 {
        repo.git(&["checkout", "-qB", "feature"]);
        match number {
            0 => set_claim(&repo, None),
            _ => repo.write("shop/settings.yaml", settings(&format!("v{number}"))).commit(),
        };
        repo.git(&["checkout", "-q", "main"]);
        repo.git(&["merge", "-q", "--no-ff", "-m", "merge", "feature"]);
    }
    generate(&repo, "shop", &[("max-replay", "1")], &[]).assert_refuses("claims-deleted");
}

#[test]
fn a_refusal_outlasts_a_merge_that_takes_it_off_the_first_parents() {
    for is_guarded_from_the_start in [true, false] {
        let repo = Repo::with(&[("shop/settings.yaml", &settings("v0"))]);
        if is_guarded_from_the_start {
            repo.write("vctlint.toml", "").commit();
        }
        repo.git(&["branch", "colleague"]);
        repo.write("vctlint.toml", "").commit().write("shop/files.yaml", claim("files")).commit();
        sync(repo.remove("shop/files.yaml").commit()).assert_refuses("claims-deleted");
        repo.git(&["checkout", "-q", "colleague"]);
        repo.write("README.md", "").commit().git(&["merge", "-q", "--no-edit", "main"]);
        repo.git(&["checkout", "-qB", "main"]);
        sync(&repo).assert_refuses("claims-deleted");
        sync(repo.write("shop/files.yaml", claim("files")).commit()).assert_deploys();
    }
}

#[test]
fn what_came_and_went_within_a_pull_request_was_never_deployed() {
    let repo = guarded();
    repo.git(&["checkout", "-qb", "feature"]);
    repo.write("shop/files.yaml", claim("files")).commit().remove("shop/files.yaml").commit();
    repo.git(&["checkout", "-q", "main"]);
    repo.write("README.md", "").commit().git(&["checkout", "-q", "feature"]);
    repo.git(&["merge", "-q", "--no-edit", "main"]);
    repo.git(&["checkout", "-q", "main"]);
    repo.git(&["merge", "-q", "--no-ff", "--no-edit", "feature"]);
    sync(&repo).assert_deploys();
}

#[test]
fn a_refusal_moves_with_the_folder() {
    let repo = guarded();
    repo.edit("shop/db.yaml", "100Gi", "200Gi").accept_all(&[]).commit();
    repo.write("shop/files.yaml", claim("logs")).commit().remove("shop/files.yaml").commit();
    for (old, new) in [("shop", "store"), ("store", "market")] {
        repo.git(&["mv", old, new]);
        generate(repo.commit(), new, &[], &[]).assert_refuses("claims-deleted");
    }
    repo.write("market/files.yaml", claim("logs")).commit();
    generate(&repo, "market", &[], &[]).assert_deploys();

    repo.git(&["mv", "market", "mall"]);
    generate(repo.remove("mall/files.yaml").commit(), "mall", &[], &[])
        .assert_refuses("claims-deleted");
    // Another Application's folder is no move, although it takes that one's place.
    repo.remove("other/files.yaml").write("web/settings.yaml", settings("v0")).commit();
    generate(&repo, "web", &[], &[]).assert_deploys();
}

#[test]
fn a_refusal_outlasts_a_copy_and_a_move_with_edits() {
    let refused = || {
        let repo = guarded();
        repo.edit("shop/db.yaml", "100Gi", "200Gi").commit();
        repo
    };
    let repo = refused();
    repo.write("store/db.yaml", repo.read("shop/db.yaml")).commit().remove("shop/db.yaml").commit();
    generate(&repo, "store", &[], &[]).assert_refuses("100Gi → 200Gi");

    let repo = refused();
    let edited = repo.read("shop/db.yaml") + &"# A new remark.\n".repeat(20);
    repo.write("store/db.yaml", edited).remove("shop/db.yaml").commit();
    generate(&repo, "store", &[], &[]).assert_refuses("100Gi → 200Gi");
}

#[test]
fn a_folder_that_takes_a_file_from_another_is_new() {
    let repo = guarded();
    repo.write("shop/settings.yaml", settings("v0")).commit();
    repo.remove("shop/settings.yaml").write("web/settings.yaml", settings("v0")).commit();
    generate(&repo, "web", &[], &[]).assert_deploys();
}

#[test]
fn an_acceptance_in_a_commit_of_its_own_counts_once_it_is_tidied_away() {
    let repo = guarded();
    let blocked = sync(repo.edit("shop/db.yaml", "100Gi", "200Gi").commit());
    repo.run(&["accept", printed_acceptance(&blocked)[0], "--reason", "done by hand"]);
    sync(repo.commit().write("vctlint.toml", "").commit()).assert_deploys();
    sync(repo.edit("shop/db.yaml", "200Gi", "300Gi").commit()).assert_refuses("200Gi → 300Gi");
}

#[test]
fn old_bumps_that_were_accepted_one_by_one_stay_accepted() {
    let repo = guarded();
    let labelled = |build| {
        let label = format!("name: data\n        labels: {{build: v{build}}}\n      spec");
        statefulset().replace("name: data\n      spec", &label)
    };
    let mut accepted = String::new();
    for build in 0..3 {
        repo.write("shop/db.yaml", labelled(build)).commit();
        let blocked = generate(&repo, "shop", &[("accept", &accepted)], &[]);
        accepted += &format!(" {}", printed_acceptance(&blocked).join(" "));
    }
    repo.edit("shop/db.yaml", "replicas: 2", "replicas: 3").commit();
    generate(&repo, "shop", &[("accept", &accepted), ("max-replay", "1")], &[]).assert_deploys();
}

#[test]
fn a_replay_that_runs_out_of_time_refuses_and_the_next_goes_on() {
    let (repo, bin) = (with_builds(), Repo::folder());
    set_claim(&repo, Some(&claim("files")));
    commit_builds(&repo, ["one", "two", "slow", "four"].into_iter().map(str::to_owned));
    let script = format!(
        "grep -rh 'build:' . >>{0}/runs; [ -e {0}/slow ] && grep -rq slow . && sleep 600; \
         exec {1} \"$@\"",
        bin.path().display(),
        program("kustomize").display()
    );
    let (kustomize, cache) = (bin.script("kustomize", &script), bin.path().join("cache"));
    let sync = |deadline, parameters: &[(&str, &str)]| {
        let env = [
            ("VCTLINT_KUSTOMIZE", &*kustomize),
            ("VCTLINT_CACHE_DIR", cache.to_str().unwrap()),
            ("VCTLINT_NO_RENDER_CACHE", "1"),
            ("VCTLINT_DEADLINE", deadline),
            // Argo CD gives another at each commit, which must not make the replay begin again.
            ("ARGOCD_APP_REVISION", deadline),
        ];
        generate(&repo, "shop", parameters, &env)
    };
    sync("0", &[("warn-only", "true")]).assert_warns("ran out of time");
    bin.write("slow", "");
    let start = Instant::now();
    sync("8", &[]).assert_refuses("ran out of time");
    assert!(start.elapsed().as_secs() < 30 && bin.read("runs").contains("one"));
    bin.remove("slow").remove("runs");
    sync("45", &[]).assert_deploys();
    assert!(!bin.read("runs").contains("one"), "{}", bin.read("runs"));

    set_claim(&repo, None);
    sync("45", &[]).assert_refuses("claims-deleted");
    bump(&repo, 1..3);
    sync("45", &[]).assert_refuses("claims-deleted");
}

#[test]
fn a_refusal_does_not_drop_out_of_a_shallow_clone() {
    let repo = with_builds();
    let first = set_claim(&repo, Some(&claim("files"))).git(&["rev-parse", "HEAD"]);
    let clone = bump(set_claim(&repo, None), 1..4).cloned(&["--depth=3"]);
    generate_in(&clone, "shop", &[], &[]).assert_refuses("shallow");
    generate_in(&clone, "shop", &[("since", &first)], &[]).assert_refuses("shallow");
    generate_in(&clone, "shop", &[("warn-only", "true")], &[]).assert_warns("shallow");
    let synced = clone.git(&["rev-parse", "HEAD~2"]);
    generate_in(&clone, "shop", &[("since", &synced)], &[]).assert_deploys();
}

#[test]
fn a_missing_history_is_said() {
    let clone = guarded().commit().cloned(&["--depth=1"]);
    generate_in(&clone, "shop", &[], &[]).assert_warns("only one commit");
    std::fs::remove_dir_all(clone.path().join(".git")).unwrap();
    std::fs::create_dir(clone.path().join(".git")).unwrap();
    generate_in(&clone, "shop", &[], &[]).assert_warns("no git history");
}

#[test]
fn a_renderer_that_failed_once_is_asked_again() {
    let (repo, bin) = (overlays(&["prod"]), Repo::folder());
    repo.write("vctlint.toml", "").commit();
    for (old, new) in [(2, 7), (7, 8), (8, 7)] {
        repo.edit("base/db.yaml", &format!("replicas: {old}"), &format!("replicas: {new}"));
        repo.commit();
    }
    // The first of these runs makes the output, and the second is the replay's.
    let (log, real) = (bin.path().join("runs"), program("kustomize"));
    let flaky = format!(
        "if grep -rq 'replicas: 7' .; then echo >>{0}; \
         [ $(wc -l <{0}) -eq 2 ] && kill -9 $$; fi; exec {1} \"$@\"",
        log.display(),
        real.display()
    );
    let run = generate(&repo, "prod", &[], &[("VCTLINT_KUSTOMIZE", &bin.script("k", &flaky))]);
    assert_eq!((run.status, bin.read("runs").len()), (0, 3), "{}", run.stderr);
}

#[test]
fn a_base_that_the_machine_fails_to_render_lets_nothing_through() {
    let (repo, bin) = (overlays(&["prod"]), Repo::folder());
    repo.write("vctlint.toml", "").commit().edit("base/db.yaml", "100Gi", "200Gi").commit();
    let real = program("kustomize");
    let flaky = format!("grep -rq 100Gi . && kill -9 $$; exec {} \"$@\"", real.display());
    let run = generate(&repo, "prod", &[], &[("VCTLINT_KUSTOMIZE", &bin.script("k", &flaky))]);
    run.assert_refuses("was ended by");
}

#[test]
fn a_random_value_from_a_values_file_is_never_printed() {
    let repo =
        Repo::with(&[("vctlint.toml", ""), ("env/prod.yaml", "class: a{{ randNumeric 9 }}\n")]);
    write_chart(&repo, "shop", "1.0.0", "100Gi");
    repo.edit("shop/templates/db.yaml", "ssd", "{{ tpl .Values.class . }}").commit();
    repo.edit("env/prod.yaml", "\n", "\nunused: 1\n").commit();
    generate(&repo, "shop", &[("helm", "valueFiles: [../env/prod.yaml]")], &[]).assert_deploys();
}

#[test]
fn a_refusal_outlasts_new_parameters() {
    let repo = Repo::with(&[("vctlint.toml", "")]);
    write_chart(&repo, "shop", "1.0.0", "100Gi");
    write_chart(repo.commit(), "shop", "1.0.0", "200Gi");
    repo.commit().write("shop/values-prod.yaml", "note: new\n").commit();
    generate(&repo, "shop", &[("helm", "valueFiles: [values-prod.yaml]")], &[])
        .assert_refuses("100Gi → 200Gi");

    let repo = guarded();
    repo.edit("shop/db.yaml", "100Gi", "200Gi");
    repo.write(
        "shop/.argocd-source.yaml",
        "plugin: {parameters: [{name: mode, string: replay}]}\n",
    )
    .commit();
    sync(repo.write("shop/notes.yaml", config_map("notes")).commit())
        .assert_refuses("100Gi → 200Gi");
}

#[test]
fn an_error_stands_unless_the_pull_request_saw_the_same_object() {
    let sync = |repo: &Repo| sync_deployed(repo, "shop");
    let application = application("shop", "shop", "");
    let repo = Repo::deployed(&[("vctlint.toml", ""), ("app.yaml", &application)]);
    write_chart(&repo, "shop", "1.0.0", "100Gi");
    let only_there = r#"{{ if eq .Capabilities.KubeVersion.Version "v1.33.2" }}{{ .Values.size }}{{ else }}1Gi{{ end }}"#;
    repo.edit("shop/templates/db.yaml", "{{ .Values.size }}", only_there).commit();
    repo.edit("shop/values.yaml", "100Gi", "200Gi").check(&[]).assert_silent();
    sync(&repo).assert_refuses("100Gi → 200Gi");

    let unpruned = application.replace("prune: true", "prune: false");
    let files = [("shop/a.yaml", &*claim("a")), ("shop/b.yaml", &*claim("b"))];
    let repo =
        Repo::deployed(&[&files[..], &[("vctlint.toml", ""), ("app.yaml", &unpruned)]].concat());
    sync(repo.remove("shop/a.yaml")).assert_deploys();
}

//! A git that fails is reported in its own words, and never taken for a no.

use crate::support::plugin::generate;
use crate::support::{ORIGIN, Repo, program, statefulset};

const APPLICATION: &str = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: \
                           db}\nspec:\n  source: {repoURL: 'ORIGIN', path: shop}\n";

/// On `feature`, which grows the StatefulSet, in the middle of a merge of `main`.
fn merging() -> Repo {
    let application = APPLICATION.replace("ORIGIN", ORIGIN);
    let repo = Repo::with(&[("shop/db.yaml", &statefulset()), ("app.yaml", &application)]);
    repo.git(&["remote", "add", "origin", ORIGIN]);
    repo.git(&["branch", "feature"]);
    repo.write("notes.md", "").commit().git(&["checkout", "-q", "feature"]);
    repo.edit("shop/db.yaml", "100Gi", "200Gi").commit();
    repo.git(&["merge", "-q", "--no-commit", "main"]);
    repo
}

#[test]
fn whichever_git_command_fails_its_message_is_shown() {
    let (repo, folder) = (merging(), Repo::folder());
    let log = folder.path().join("log");
    folder.script(
        "git",
        &format!(
            "echo \"$*\" >>{}\ncase \"$*\" in \"${{BROKEN:-none}}\"*) \
             echo 'fatal: the disk is gone' >&2; exit 128; esac\nexec {} \"$@\"",
            log.display(),
            program("git").display()
        ),
    );
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    for args in [&[][..], &["--base", "main", "--staged"], &["hook"]] {
        folder.write("log", "");
        repo.check_with(&[("PATH", &path)], args).assert_rejected();
        let log = folder.read("log");
        let commands = std::collections::BTreeSet::from_iter(log.lines());
        assert!(commands.len() > 8, "{log}");
        for broken in commands {
            let run = repo.check_with(&[("PATH", &path), ("BROKEN", broken)], args);
            let said = format!("{}{}", run.stdout, run.stderr).replace('│', "");
            let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
            // With no history to show that it is a revert, the refusal stands.
            let is_history = ["log ", "diff-tree --stdin"].iter().any(|it| broken.contains(it));
            let status = if is_history { 1 } else { 2 };
            assert!(
                run.status == status && said.contains("the disk is gone"),
                "git {broken}: {run:#?}"
            );
        }
    }
}

#[test]
fn a_damaged_head_is_not_a_repository_with_no_commit() {
    let repo = Repo::with(&[("db.yaml", &statefulset())]);
    for damaged in [format!("{}\n", "1".repeat(40)), "garbage\n".to_owned()] {
        repo.write(".git/refs/heads/main", damaged);
        for args in [&[][..], &["--staged"], &["hook"]] {
            repo.check(args).assert_fails_with(&["failed: fatal:"]);
        }
    }
}

#[test]
fn the_plugin_does_not_take_a_refused_clone_for_one_with_no_history() {
    let repo = Repo::with(&[("shop/db.yaml", &statefulset())]);
    let refused = [("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")];
    generate(&repo, "shop", &[("strict", "true")], &refused).assert_refuses("dubious ownership");
}

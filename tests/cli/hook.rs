//! The hook, through the real pre-commit and real git commands.

use std::path::Path;

use crate::support::{Repo, Run, claim, command, path_with_binary, project, statefulset};

/// A clone on main with the hooks installed, and its remote.
struct Guarded {
    repo: Repo,
    home: Repo,
    _others: [Repo; 2],
}

impl Guarded {
    fn new() -> Self {
        let guarded = Self::empty();
        guarded.repo.write("db.yaml", statefulset()).write("files.yaml", claim("files"));
        guarded.passes("git add . && git commit -m first && git push -u origin main");
        guarded
    }

    fn empty() -> Self {
        let definition = std::fs::read_to_string(project(".pre-commit-hooks.yaml")).unwrap();
        let (hooks, remote, repo) =
            (Repo::with(&[(".pre-commit-hooks.yaml", &definition)]), Repo::folder(), Repo::new());
        remote.git(&["init", "-q", "--bare"]);
        repo.git(&["remote", "add", "origin", remote.path().to_str().unwrap()]);
        let (url, rev) = (hooks.path().display(), hooks.git(&["rev-parse", "HEAD"]));
        repo.write(
            ".pre-commit-config.yaml",
            format!("repos:\n  - {{repo: {url}, rev: '{rev}', hooks: [id: vctlint-system]}}\n"),
        );
        let guarded = Self { repo, home: Repo::folder(), _others: [hooks, remote] };
        assert_eq!(
            guarded.run("pre-commit install -t pre-commit -t pre-merge-commit -t pre-push").status,
            0
        );
        guarded
    }

    fn run_in(&self, folder: &Path, script: &str) -> Run {
        let mut shell = command("sh", folder);
        shell.args(["-c", &format!("exec 2>&1; {script}")]).env("PATH", path_with_binary());
        Run::of(shell.env("HOME", self.home.path()))
    }

    fn run(&self, script: &str) -> Run {
        self.run_in(self.repo.path(), script)
    }

    #[track_caller]
    fn passes(&self, script: &str) -> String {
        let run = self.run(script);
        assert!(run.status == 0 && run.stdout.contains("Compared "), "{}", run.stdout);
        run.stdout
    }

    #[track_caller]
    fn is_stopped(&self, script: &str, rule: &str) {
        let run = self.run(script);
        assert!(
            run.status == 1 && run.stdout.contains(&format!("error[{rule}]")),
            "{}",
            run.stdout
        );
    }

    #[track_caller]
    fn unguarded(&self, script: &str) {
        let run = self.run(&format!("export SKIP=vctlint-system; {script}"));
        assert_eq!(run.status, 0, "{}", run.stdout);
    }

    fn grow(&self) -> &Self {
        self.repo.edit("db.yaml", "100Gi", "200Gi");
        self
    }
}

#[test]
fn a_commit_is_what_is_staged() {
    let guarded = Guarded::new();
    guarded
        .grow()
        .repo
        .write("notes.md", "text")
        .write("broken.yaml", claim("x").replace("1Gi", "1GB"));
    guarded.passes("git add notes.md && git commit -m notes");
    guarded.is_stopped("git commit -am grow", "update-rejected");
    guarded.is_stopped("git commit -m grow db.yaml", "update-rejected");
    guarded.is_stopped("git commit -a --amend -m grow", "update-rejected");
    guarded.is_stopped(
        "git checkout db.yaml && git rm files.yaml && git commit -m rm",
        "claims-deleted",
    );
}

#[test]
fn a_linked_worktree_and_a_passing_warning() {
    let (guarded, linked) = (Guarded::new(), Repo::folder());
    guarded.unguarded(&format!("git worktree add -b other {}", linked.path().display()));
    linked.edit("db.yaml", "replicas: 2", "replicas: 1").write("sub/notes.md", "");
    let run = guarded.run_in(&linked.path().join("sub"), "git commit -am fewer");
    assert!(run.status == 0 && run.stdout.contains("warning[scaled-down]"), "{}", run.stdout);
}

#[test]
fn what_a_branch_added_may_be_corrected() {
    let guarded = Guarded::new();
    guarded.repo.write("new.yaml", statefulset().replace("name: db", "name: new"));
    guarded.passes(
        "git checkout -b feature && git add . && git commit -m new && git push origin feature",
    );
    guarded.repo.edit("new.yaml", "100Gi", "1Ti");
    guarded.passes("git commit -am correct && git push origin feature");
    guarded.grow().is_stopped("git commit -am grow", "update-rejected");
}

#[test]
fn what_is_not_pushed_yet_is_not_deployed() {
    let guarded = Guarded::new();
    guarded.repo.write("new.yaml", statefulset().replace("name: db", "name: new"));
    guarded.passes("git add . && git commit -m new");
    guarded.repo.edit("new.yaml", "100Gi", "1Ti");
    guarded.passes("git commit -am correct");
    guarded.grow().unguarded("git commit -am grow");
    guarded.is_stopped("git commit --allow-empty -m next", "update-rejected");
}

#[test]
fn a_branch_that_names_itself_as_the_default_one_is_stopped() {
    let guarded = Guarded::new();
    guarded.grow().repo.write("vctlint.toml", "default-branch = 'grow'");
    guarded.unguarded("git checkout -b grow && git add . && git commit -m grow");
    guarded.is_stopped("git commit --allow-empty -m next", "update-rejected");
    guarded.is_stopped("git checkout main && git push origin grow", "update-rejected");
}

#[test]
fn a_push_is_read_from_git_and_an_acceptance_counts_in_it() {
    let guarded = Guarded::new();
    guarded.grow().unguarded("git checkout -b feature && git commit -am grow && git checkout main");
    guarded.is_stopped("git push origin feature", "update-rejected");
    guarded.is_stopped("git push origin feature:main", "update-rejected");
    guarded.is_stopped("pre-commit run --from-ref main --to-ref feature", "update-rejected");
    guarded.unguarded("git checkout feature");
    guarded.repo.accept_all(&[]);
    assert!(
        guarded
            .passes("git add . && git commit -m accept && git push origin feature:main")
            .contains("1 accepted")
    );
}

#[test]
fn a_merge_does_not_bring_up_reviewed_changes() {
    for conflict in [false, true] {
        let guarded = Guarded::new();
        guarded.repo.edit("db.yaml", "replicas: 2", "replicas: 3").write("a.md", "ours");
        guarded.unguarded(
            "git checkout -b feature && git add . && git commit -m more && git checkout main",
        );
        guarded.grow().repo.write(if conflict { "a.md" } else { "b.md" }, "theirs");
        guarded.unguarded("git add . && git commit -m grow && git push && git checkout feature");
        guarded.passes(if conflict {
            "git merge main; git add . && git commit -m merge"
        } else {
            "git merge -m merge main"
        });
    }
}

#[test]
fn a_merge_into_the_default_branch() {
    let guarded = Guarded::new();
    guarded.grow().repo.write("a.md", "theirs");
    guarded.unguarded(
        "git checkout -b feature && git add . && git commit -m grow && git checkout main",
    );
    guarded.is_stopped("git merge --no-ff -m merge feature", "update-rejected");
    guarded.is_stopped("git commit -m merge", "update-rejected");
    guarded.unguarded("git merge --abort; echo ours >a.md && git add . && git commit -m text");
    guarded.passes("git merge feature; git add . && git commit -m merge");
}

#[test]
fn all_files_says_when_it_compares_nothing() {
    let guarded = Guarded::new();
    assert!(guarded.passes("pre-commit run --all-files").contains("--from-ref"));
    guarded.grow().is_stopped("pre-commit run --all-files", "update-rejected");
}

#[test]
fn the_first_commit_is_checked_against_nothing() {
    let guarded = Guarded::empty();
    guarded.repo.write("db.yaml", statefulset().replace("serviceName", "servicename"));
    guarded.is_stopped("git add . && git commit -m first", "update-rejected");
    guarded.unguarded("git commit -m first");
    guarded.is_stopped("git push origin main", "update-rejected");
}

//! Input past the limits, and machines that fail. Each runs under caps on memory and CPU time.

use std::fs;
use std::process::Stdio;

use crate::support::{
    BINARY, Repo, Run, claim, command, overlays, project, statefulset, write_chart,
};

/// `ulimit -d` counts what is allocated, and not the address space that threads reserve.
const CAPS: &str = "ulimit -d 1000000; ulimit -t 60";

fn capped(repo: &Repo, setup: &str, args: &[&str]) -> Run {
    let script = format!("{CAPS}; {setup} exec \"$0\" --format json \"$@\"");
    Run::of(command("bash", repo.path()).args(["-c", &script, BINARY]).args(args))
}

#[track_caller]
fn assert_stops(run: &Run, words: &str) {
    assert!(
        run.status == 2 && run.unchecked().join("\n").contains(words),
        "{:.2000}",
        format!("{run:#?}")
    );
    assert_eq!(run.findings(), [""; 0]);
}

fn grown_chart() -> Repo {
    let repo = Repo::new();
    write_chart(&repo, "db", "1.0.0", "100Gi");
    repo.commit().edit("db/values.yaml", "100Gi", "1Ti");
    repo
}

#[test]
fn a_manifest_past_a_limit_is_no_pass() {
    let aliases: String = (1..12)
        .map(|it| format!("a{it}: &a{it} [{}]\n", format!("*a{},", it - 1).repeat(9)))
        .collect();
    for (more, says) in [
        (format!("# {}\n", "x".repeat(17 << 20)), "larger than 16 MiB"),
        (format!("status: {}{}\n", "[".repeat(100_000), "]".repeat(100_000)), "invalid YAML"),
        (format!("status:\n{}1\n", "- ".repeat(230)), "deeper than 200"),
        (format!("a0: &a0 x\n{aliases}"), "expands to more than 64 MiB"),
        (format!("status: [{}]\n", "1,".repeat(4_000_000)), "more than 1000000 values"),
    ] {
        let repo = Repo::with(&[("files.yaml", &claim("files"))]);
        assert_stops(&capped(repo.write("files.yaml", claim("files") + &more), "", &[]), says);
    }
}

#[test]
fn two_billion_replicas_cost_nothing() {
    for (fixture, field) in [
        ("statefulset/scaled-down", "replicas"),
        ("statefulset/size-grown", "replicas"),
        ("statefulset/renamed", "replicas"),
        ("advanced-statefulset/auto-resize-partition", "replicas"),
        ("cloneset/reported-size-and-image", "replicas"),
        ("uniteddeployment/cloneset-size-recreate", "replicas"),
        ("operators/eck-scale-down", "count"),
    ] {
        let repo = with_huge(fixture, field, "2000000000");
        let run = capped(&repo, "", &["--base", "HEAD~1"]);
        assert!(run.status < 2 && run.stdout.len() < 20_000, "{fixture}: {run:#?}");
    }
}

#[test]
fn too_many_shards_are_refused() {
    for (fixture, field) in [
        ("clickhouse/shard-removed", "shardsCount"),
        ("operators/prometheus-shards-reduced", "shards"),
    ] {
        let repo = Repo::of_fixture(&project("fixtures").join(fixture));
        assert_stops(&capped(set_all(&repo, field, "2000000000"), "", &[]), "more than");
    }
}

/// Gives `field` one value wherever it is written.
fn set_all<'a>(repo: &'a Repo, field: &str, value: &str) -> &'a Repo {
    for file in repo.git(&["grep", "-l", &format!(" {field}:")]).lines() {
        let line = |line: &str| {
            line.split_once(&format!(" {field}:"))
                .map_or(line.to_owned(), |it| format!("{} {field}: {value}", it.0))
                + "\n"
        };
        repo.write(file, repo.read(file).lines().map(line).collect::<String>());
    }
    repo
}

/// A fixture with a huge count in base, and nearly as many in head.
fn with_huge(fixture: &str, field: &str, value: &str) -> Repo {
    let repo = Repo::of_fixture(&project("fixtures").join(fixture));
    let head = repo.git(&["rev-parse", "HEAD"]);
    repo.git(&["reset", "-q", "--hard", "HEAD~1"]);
    set_all(&repo, field, value).commit().git(&["read-tree", "-u", "--reset", &head]);
    set_all(&repo, field, &value.replace('2', "1")).commit();
    repo
}

#[test]
fn a_jq_path_that_may_not_end_is_not_run() {
    let repo = Repo::of_fixture(&project("fixtures/argocd/jq-path-covers-the-size"));
    let application = repo.read("apps/db.yaml");
    for endless in ["repeat(.spec)".to_owned(), "select(.[ ])|".repeat(12) + ".spec"] {
        repo.write(
            "apps/db.yaml",
            application.replace(".spec.volumeClaimTemplates[]?.spec.resources", &endless),
        );
        assert_stops(&capped(&repo, "", &["--base", "HEAD~1"]), "cannot be evaluated");
    }
}

#[test]
fn a_renderer_that_floods_or_fails_gives_no_verdict() {
    let (repo, bin) = (grown_chart(), Repo::folder());
    for (script, says) in [
        ("exec yes", "printed more than 64 MiB"),
        ("exec yes >&2", "printed more than 64 MiB"),
        ("echo 'write: no space left on device' >&2; exit 1", "no space left"),
        ("echo 'kind: Half'; kill -9 $$", "was ended by"),
    ] {
        assert_stops(&capped(&repo, "", &["--helm", &bin.script("helm", script)]), says);
    }
}

#[test]
fn a_full_temporary_folder_gives_no_verdict_and_leaves_nothing() {
    let (repo, scratch) = (grown_chart(), Repo::folder());
    // A limit on the size of files fails a write just as a full disk does.
    let full = format!("export TMPDIR={}; trap '' XFSZ; ulimit -f 0;", scratch.path().display());
    assert_stops(&capped(&repo, &full, &[]), "cannot use a temporary folder");
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}

#[test]
fn an_interrupt_leaves_no_process_and_no_litter() {
    for signal in ["-INT", "-TERM"] {
        let (repo, bin, scratch) = (grown_chart(), Repo::folder(), Repo::folder());
        // Each renderer, and a child of it, holds this pipe open for as long as it lives.
        let pipe = bin.path().join("alive");
        assert_eq!(Run::of(command("mkfifo", bin.path()).arg(&pipe)).status, 0);
        let helm =
            bin.script("helm", &format!("exec 3>{}; sleep 600 & echo >&3; wait", pipe.display()));
        let mut check = command(BINARY, repo.path());
        let child = check
            .args(["--helm", &helm])
            .env("TMPDIR", scratch.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut alive = fs::File::open(&pipe).unwrap();
        std::io::Read::read_exact(&mut alive, &mut [0]).unwrap();
        assert_eq!(
            Run::of(
                command("sh", bin.path()).args(["-c", &format!("kill {signal} {}", child.id())])
            )
            .status,
            0
        );
        let run = Run::from(child.wait_with_output().unwrap());
        assert_eq!((run.status, &*run.stdout), (130, ""));
        std::io::read_to_string(alive).unwrap();
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
    }
}

#[test]
fn two_runs_at_once_agree_and_leave_nothing() {
    let (repo, scratch) = (overlays(&["dev", "prod"]), Repo::folder());
    repo.write("base/db.yaml", statefulset().replace("100Gi", "1Ti"));
    let run = || repo.check_with(&[("TMPDIR", scratch.path().to_str().unwrap())], &[]);
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(run);
        (run(), other.join().unwrap())
    });
    assert_eq!((first.findings().len(), &first.stdout), (2, &second.stdout));
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}

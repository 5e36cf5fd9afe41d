//! What spares work in a large repository must change no report.

use serde_json::Value;

use crate::support::manifests::application;
use crate::support::{Repo, claim, write_chart};

/// More than it takes for any index to be built.
const MANY: usize = 110;

fn app(name: &str, number: usize) -> String {
    application(&format!("{name}{number}"), &format!("d{number}"), "")
        .replace("argocd}", "argocd, finalizers: [resources-finalizer.argocd.argoproj.io]}")
        .replace("shop", &format!("n{number}"))
}

fn namespace(number: usize) -> String {
    format!("apiVersion: v1\nkind: Namespace\nmetadata: {{name: n{number}}}\n")
}

fn many_applications() -> Repo {
    let repo = Repo::deployed(&[("apps/root.yaml", &application("root", "apps", ""))]);
    for number in 0..MANY {
        repo.write(format!("apps/{number}.yaml"), app("old", number));
        repo.write(format!("apps/namespace-{number}.yaml"), namespace(number));
        repo.write(
            format!("d{number}/files.yaml"),
            claim("files").replace("shop", &format!("n{number}")),
        );
    }
    repo.commit();
    repo
}

#[track_caller]
fn assert_each_is_deleted_with_and_without_shortcuts(repo: &Repo, but: &[&str]) -> Vec<Value> {
    let runs = [repo.check(&[]), repo.check_with(&[("VCTLINT_NO_SHORTCUTS", "1")], &[])];
    let [quick, thorough] = runs.map(|run| {
        let mut findings = run.list("findings");
        for field in but {
            findings.iter_mut().for_each(|it| it[field] = Value::Null);
        }
        findings
    });
    let deletes = |it: &&Value| it["effects"].as_array().unwrap().contains(&"deleted".into());
    assert_eq!(quick.iter().filter(deletes).count(), MANY);
    assert_eq!(quick.len(), thorough.len());
    quick.iter().zip(&thorough).for_each(|(quick, thorough)| assert_eq!(quick, thorough));
    quick
}

#[test]
fn each_of_many_renamed_applications_is_blamed_on_its_own_file() {
    let repo = many_applications();
    (0..MANY).for_each(|it| _ = repo.write(format!("apps/{it}.yaml"), app("new", it)));
    // Without shortcuts each edit is a suspect, and the budget cannot rule out so many.
    for finding in assert_each_is_deleted_with_and_without_shortcuts(&repo, &["probable"]) {
        let number = finding["deployment"].as_str().unwrap().trim_start_matches("new");
        assert_eq!(finding["location"]["path"], format!("apps/{number}.yaml"));
    }
}

#[test]
fn each_of_many_removed_namespaces_finds_what_other_applications_put_into_it() {
    let repo = many_applications();
    (0..MANY).for_each(|it| _ = repo.remove(&format!("apps/namespace-{it}.yaml")));
    assert_each_is_deleted_with_and_without_shortcuts(&repo, &[]);
}

#[test]
fn other_charts_cost_no_git_process_in_a_commit() {
    let processes = |count: usize| {
        let (repo, logs) = (Repo::deployed(&[]), Repo::folder());
        for number in 0..count {
            let chart = format!("chart-{number}");
            write_chart(&repo, &chart, "1.0.0", "100Gi");
            repo.write(
                format!("{chart}/templates/_helpers.tpl"),
                format!("{{{{/* {number} */}}}}"),
            );
            repo.write(format!("{chart}/values-prod.yaml"), "");
            repo.write(format!("{chart}/prod.values"), format!("number: {number}"));
            let owner = application(&chart, &chart, "helm: {valueFiles: [prod.values]}");
            repo.write(format!("apps/{chart}.yaml"), owner.replace("shop", &chart));
        }
        repo.commit().edit("chart-0/values.yaml", "100Gi", "200Gi").commit();
        let trace = logs.path().join("trace").display().to_string();
        let run = repo.check_with(&[("GIT_TRACE", &trace)], &["--base=HEAD~", "--head=HEAD"]);
        assert_eq!(run.status, 1, "{run:#?}");
        logs.read("trace").matches("cat-file").count()
    };
    assert_eq!(processes(60), processes(30));
}

//! `--live`: reading a snapshot, and which deployments it is laid over.

use regex::Regex;
use serde_json::Value;

use crate::support::{Repo, Run, command, documents, project, text};

const GROWN: &str = "fixtures/live/claim-grown-past-head";

fn grown() -> (Repo, String) {
    let snapshot = std::fs::read_to_string(project(GROWN).join("live.yaml")).unwrap();
    (Repo::of_fixture(&project(GROWN)), snapshot)
}

/// `name` is `CLUSTER=`, or empty.
fn check(repo: &Repo, name: &str, snapshot: impl AsRef<[u8]>) -> Run {
    let folder = Repo::folder();
    let file = folder.write("live", snapshot).path().join("live");
    repo.check(&["--base=HEAD~1", &format!("--live={name}{}", file.display())])
}

#[test]
fn a_snapshot_reads_the_same_however_it_was_saved() {
    let (repo, yaml) = grown();
    let list = documents(&yaml).remove(0);
    let items = list["items"].as_array().unwrap();
    let (start, end) = (yaml.find("\n- ").unwrap(), yaml.find("\nkind: List").unwrap());
    let indented = [&yaml[..start], &yaml[start..end].replace('\n', "\n  "), &yaml[end..]].concat();
    let utf16 = format!("\u{feff}{}", yaml.replace('\n', "\r\n"));
    let spellings: [Vec<u8>; 6] = [
        format!("{list:#}").into(),
        items.iter().map(|it| format!("{it}\n")).collect::<String>().into(),
        items.iter().map(|it| format!("---\n{it}\n")).collect::<String>().into(),
        indented.into(),
        format!("\u{feff}# taken today\n{yaml}---\n{yaml}").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let expected = check(&repo, "", &yaml);
    expected.assert_rejected();
    for spelling in spellings {
        assert_eq!(check(&repo, "", spelling).stdout, expected.stdout);
    }
    let mut piped = command(env!("CARGO_BIN_EXE_vctlint"), repo.path());
    let run = Run::fed(piped.args(["--base=HEAD~1", "--format=json", "--live", "-"]), &yaml);
    assert_eq!(run.stdout, expected.stdout);
}

#[test]
fn a_file_that_is_no_whole_snapshot_is_refused_and_never_quoted() {
    let (repo, yaml) = grown();
    let json = documents(&yaml).remove(0).to_string();
    let cut_at_line = &yaml[..yaml.find("- apiVersion: apps/v1").unwrap()];
    for (snapshot, words) in [
        (cut_at_line.to_owned(), "is cut off"),
        (json[..json.len() / 2].to_owned(), "is cut off"),
        (yaml.replace("phase: Bound", "phase: [canary"), "at line"),
        (yaml.replace('\n', "\r"), "carriage return"),
        (yaml.replace("name: files", "nome: files"), "no cluster would print"),
        (yaml.replace("replicas: 1", "replicas: canary"), "holds a Deployment"),
        (repo.read("apps/photos/claim.yaml"), "comes from a cluster"),
        ("canary\n".to_owned(), "comes from a cluster"),
        (String::new(), "comes from a cluster"),
    ] {
        let run = check(&repo, "", snapshot);
        run.assert_fails_with(&[words, "kubectl get"]);
        assert!(!run.stderr.contains("canary"), "{}", run.stderr);
    }
}

#[test]
fn a_live_value_is_in_no_fingerprint() {
    let (repo, yaml) = grown();
    let fingerprint = |size: &str| {
        let run = check(&repo, "", yaml.replace("50Gi", size));
        assert!(run.stdout.contains(size));
        run.list("findings")[0]["fingerprint"].clone()
    };
    assert_eq!(fingerprint("50Gi"), fingerprint("70Gi"));

    let folder = project("fixtures/live/template-grown-claims-done");
    let (repo, live) =
        (Repo::of_fixture(&folder), format!("--live={}/live.yaml", folder.display()));
    assert_eq!(repo.fingerprints(&["--base=HEAD~1"]), repo.fingerprints(&["--base=HEAD~1", &live]));
}

#[test]
fn an_annotation_of_a_live_template_is_compared_and_not_shown() {
    let folder = project("fixtures/live/refused-change-reverted");
    let yaml = std::fs::read_to_string(folder.join("live.yaml")).unwrap();
    let mut list = documents(&yaml).remove(0);
    let set =
        list["items"].as_array_mut().unwrap().iter_mut().find(|it| it["kind"] == "StatefulSet");
    set.unwrap()["spec"]["volumeClaimTemplates"][0]["metadata"]["annotations"]["key"] =
        "canary".into();
    let run = check(&Repo::of_fixture(&folder), "", list.to_string());
    run.assert_rejected();
    assert!(!run.stdout.contains("canary"));
}

#[test]
fn a_snapshot_is_not_laid_over_what_may_be_another_cluster() {
    let (repo, yaml) = grown();
    let grown = repo.read("apps/photos/claim.yaml");
    repo.git(&["reset", "-q", "--hard", "HEAD~1"]);
    repo.write("staging/claim.yaml", repo.read("apps/photos/claim.yaml")).commit();
    repo.write("apps/photos/claim.yaml", grown).commit();

    let unnamed = check(&repo, "", &yaml);
    assert_eq!(unnamed.findings(), ["note claims-resized"]);
    assert!(unnamed.stdout.contains("the snapshot was not used"), "{}", unnamed.stdout);
    assert_eq!(check(&repo, "staging=", &yaml).findings(), ["note claims-resized"]);
    check(&repo, "apps/photos=", &yaml).assert_rejected();
    check(&repo, "apps/fotos=", &yaml).assert_fails_with(&["apps/fotos"]);
}

#[test]
fn of_several_known_clusters_only_the_named_one_gets_it() {
    let (repo, yaml) = grown();
    let grown = repo.read("apps/photos/claim.yaml");
    repo.git(&["reset", "-q", "--hard", "HEAD~1"]);
    let declared = |name| {
        format!("[[deployment]]\nname = '{name}'\ncluster = '{name}'\npath = 'apps/photos'\n")
    };
    repo.write("vctlint.toml", declared("east") + &declared("west")).commit();
    repo.write("apps/photos/claim.yaml", grown).commit();

    assert_eq!(check(&repo, "", &yaml).findings(), ["note claims-resized"; 2]);
    let named = check(&repo, "west=", &yaml);
    assert_eq!(named.findings(), ["error update-rejected", "note claims-resized"]);
    assert_eq!(named.list("findings")[0]["deployment"], "west");
    check(&repo, "wset=", &yaml).assert_fails_with(&["west"]);
}

#[test]
fn drift_is_set_off_by_an_edit_of_any_object_beside_it() {
    let (repo, yaml) = grown();
    repo.git(&["reset", "-q", "--hard", "HEAD~1"]);
    repo.edit("apps/photos/settings.yaml", "metadata:", "metadata:\n  labels: {a: b}").commit();
    check(&repo, "", &yaml).assert_rejected();
}

/// A fixture's repository, and its snapshot with each item edited or left out.
fn edited(fixture: &str, edit: impl Fn(&mut Value) -> bool) -> (Repo, String) {
    let folder = project(&format!("fixtures/live/{fixture}"));
    let mut list = documents(&std::fs::read_to_string(folder.join("live.yaml")).unwrap()).remove(0);
    list["items"].as_array_mut().unwrap().retain_mut(edit);
    (Repo::of_fixture(&folder), list.to_string())
}

#[test]
fn a_deletion_of_what_the_snapshot_lacks_is_not_dropped() {
    let (repo, snapshot) = edited("claim-removed-volume-retained", |it| {
        if it["kind"] == "PersistentVolumeClaim" {
            it["metadata"]["name"] = "other".into();
        }
        true
    });
    let run = check(&repo, "", snapshot);
    assert!(run.stdout.contains("the snapshot does not have it"), "{}", run.stdout);
}

#[test]
fn a_snapshot_with_no_storage_says_so() {
    let (repo, snapshot) = edited("claim-grown-past-head", |it| it["kind"] == "Namespace");
    assert!(check(&repo, "", snapshot).stdout.contains("has no PVC"));
}

#[test]
fn snapshots_of_two_clusters_in_one_file_are_refused() {
    let (repo, yaml) = grown();
    let other = yaml.replace("uid: ", "uid: a");
    check(&repo, "", format!("{yaml}---\n{other}")).assert_fails_with(&["two clusters"]);
    check(&repo, "", r#"{"items": [1]}"#).assert_fails_with(&["is cut off"]);
    let manifest = repo.read("apps/photos/claim.yaml") + "status: {}\n";
    check(&repo, "", manifest).assert_fails_with(&["comes from a cluster"]);
}

#[test]
fn a_terminating_pvc_goes_with_a_workload_that_is_removed() {
    let (repo, snapshot) = edited("terminating-claim-and-image-bump", |_| true);
    let changed = repo.git(&["diff", "--name-only", "HEAD~1"]);
    repo.git(&["reset", "-q", "--hard", "HEAD~1"]);
    repo.remove(changed.trim()).commit();
    assert!(check(&repo, "", snapshot).findings().contains(&"error claims-deleted".to_owned()));
}

#[test]
fn accepting_the_loss_that_git_shows_does_not_accept_a_larger_one() {
    let (repo, snapshot) = edited("scaled-set-reset-by-image-bump", |_| true);
    let changed = repo.git(&["diff", "--name-only", "HEAD~1"]);
    let (file, written) = (changed.trim(), Regex::new("replicas: [0-9]+").unwrap());
    for count in ["replicas: 2", "replicas: 1"] {
        repo.write(file, &*written.replace(&repo.read(file), count)).commit();
    }
    let (in_git, live) = (repo.check(&["--base=HEAD~1"]), check(&repo, "", snapshot));
    let [in_git, live] = [in_git, live].map(|it| it.list("findings").remove(0));
    assert_eq!(in_git["rule"], live["rule"]);
    assert!(in_git["claimCount"].as_u64() < live["claimCount"].as_u64());
    assert_ne!(in_git["fingerprint"], live["fingerprint"]);
}

#[test]
fn what_was_appended_is_read_whole_or_refused() {
    let (repo, yaml) = grown();
    let items = documents(&yaml).remove(0)["items"].as_array().unwrap().clone();
    let (claims, others): (Vec<_>, Vec<_>) =
        items.iter().partition(|it| it["kind"] == "PersistentVolumeClaim");
    let list = |items: &[&Value]| {
        let items: String = items.iter().map(|it| format!("- {it}\n")).collect();
        format!("apiVersion: v1\nitems:\n{items}kind: List\nmetadata: {{}}\n")
    };
    let bare = |object: &Value| -> String {
        let mut fields = Vec::from_iter(object.as_object().unwrap());
        fields.sort_by_key(|it| it.0);
        fields.iter().map(|(key, value)| format!("{key}: {value}\n")).collect()
    };
    let (claim, claims, others) = (bare(claims[0]), list(&claims), list(&others));
    let expected = check(&repo, "", &yaml).stdout;
    for claims in [&claim, &claims] {
        for joined in [format!("{claims}{others}"), format!("{others}\u{feff}{claims}")] {
            assert_eq!(check(&repo, "", joined).stdout, expected);
        }
        let ends = claims.match_indices('\n').map(|it| it.0 + 1);
        let last = claims.find("status: ").or(claims.find("kind: List")).unwrap();
        for cut in ends.take_while(|end| *end <= last).map(|end| &claims[..end]) {
            for joined in [format!("{cut}{others}"), format!("{others}{cut}")] {
                check(&repo, "", joined).assert_fails_with(&["kubectl get"]);
            }
        }
    }
}

#[test]
fn no_error_of_git_alone_goes_without_a_word_whatever_the_snapshot_lacks() {
    let mut erased = 0;
    for fixture in std::fs::read_dir(project("fixtures/live")).unwrap().flatten() {
        let repo = Repo::of_fixture(&fixture.path());
        let in_git = repo.check(&["--base=HEAD~1"]).list("findings");
        let Some(error) = in_git.iter().find(|it| it["severity"] == "error") else { continue };
        let yaml = std::fs::read_to_string(fixture.path().join("live.yaml")).unwrap();
        let mut list = documents(&yaml).remove(0);
        for item in list["items"].as_array_mut().unwrap() {
            if item["metadata"]["name"] == error["object"]["name"] {
                item["metadata"]["name"] = "other".into();
            }
        }
        for snapshot in [yaml, list.to_string()] {
            let live = check(&repo, "", snapshot).list("findings");
            let own = || live.iter().filter(|it| it["object"] == error["object"]);
            if own().all(|it| it["severity"] != "error") {
                erased += 1;
                let headline = text(&error["message"]).split(". ").next().unwrap();
                assert!(own().any(|it| text(&it["message"]).contains(headline)), "{fixture:?}");
            }
        }
    }
    assert!(erased >= 5, "{erased}");
}

#[test]
fn a_kind_that_the_snapshot_lacks_is_listed() {
    for (kind, words) in
        [("StatefulSet", "cover StatefulSet"), ("PersistentVolumeClaim", "cover the PVCs of")]
    {
        let (repo, snapshot) = edited("scaled-set-reset-by-image-bump", |it| it["kind"] != kind);
        let unchecked = check(&repo, "", snapshot).unchecked();
        assert!(unchecked.iter().any(|it| it.contains(words)), "{unchecked:?}");
    }
}

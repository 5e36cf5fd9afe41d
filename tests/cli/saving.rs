//! Files as people really save them. Each gives the verdict and the line of the clean file.

use crate::support::{Repo, Run, documents, overlays, statefulset};

const SIZE_LINE: u64 = 31;

/// A name, a way to save a text, and how many lines that puts before it.
type Form = (&'static str, fn(&str) -> Vec<u8>, u64);

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

const ENCODINGS: [Form; 6] = [
    ("CRLF", |it| it.replace('\n', "\r\n").into(), 0),
    ("BOM", |it| format!("\u{feff}{it}").into(), 0),
    ("UTF-16LE, CRLF", |it| utf16(&it.replace('\n', "\r\n"), u16::to_le_bytes), 0),
    ("UTF-16BE", |it| utf16(it, u16::to_be_bytes), 0),
    ("no final newline", |it| it.trim_end().into(), 0),
    ("other scripts in a comment", |it| format!("# données 数据 🗄\n\n{it}").into(), 2),
];
const STREAMS: [Form; 3] = [
    ("a comment before the first document", |it| format!("# licence\n---\n{it}").into(), 2),
    ("empty documents", |it| format!("---\n---\n# nothing\n--- # here\n{it}...\n---\n").into(), 4),
    ("Latin-1 in a comment", |it| [b"# donn\xe9es\n", it.as_bytes()].concat(), 1),
];

#[track_caller]
fn assert_found_at(run: &Run, path: &str, line: u64, column: u64) {
    run.assert_rejected();
    let location = &run.list("findings")[0]["location"];
    assert_eq!(
        (location["path"].as_str(), location["line"].as_u64(), location["column"].as_u64()),
        (Some(path), Some(line), Some(column))
    );
}

fn grown() -> String {
    statefulset().replace("100Gi", "200Gi")
}

#[test]
fn encodings_and_streams() {
    for (name, save, shift) in ENCODINGS.iter().chain(&STREAMS) {
        println!("{name}");
        let repo = Repo::with(&[("db.yaml", &statefulset())]);
        repo.write("db.yaml", save(&statefulset())).check(&[]).assert_silent();
        assert_found_at(
            &repo.write("db.yaml", save(&grown())).check(&[]),
            "db.yaml",
            SIZE_LINE + shift,
            22,
        );
    }
}

#[test]
fn encodings_behind_kustomize() {
    for (name, save, shift) in ENCODINGS {
        println!("{name}");
        let repo = overlays(&["prod"]);
        let run = repo.write("base/db.yaml", save(&grown())).check(&[]);
        // Where Kustomize itself refuses the file, that is what is said.
        match run.status {
            2 => assert!(
                name.starts_with("UTF-16") && run.unchecked()[0].contains("prod does not render"),
                "{run:#?}"
            ),
            _ => assert_found_at(&run, "base/db.yaml", SIZE_LINE + shift, 22),
        }
    }
}

#[test]
fn file_names() {
    for path in [
        "db.yml",
        "DB.YAML",
        "my apps/d b.yaml",
        "it's \"db\".yaml",
        "база/数据.yaml",
        "-db.yaml",
        ":(top)*.yaml",
        "a\tb\nc.yaml",
    ] {
        let repo = Repo::with(&[(path, &statefulset())]);
        assert_found_at(&repo.write(path, grown()).check(&[]), path, SIZE_LINE, 22);
        assert_found_at(
            &repo.commit().check(&["--base", "HEAD~1", "--head", "HEAD"]),
            path,
            SIZE_LINE,
            22,
        );
    }
}

#[test]
fn json_and_text_before_the_span() {
    let repo = Repo::with(&[("db.yaml", &statefulset())]);
    let mut object = documents(&grown()).remove(0);
    object["metadata"]["annotations"] = serde_json::json!({ "note": "données 数据 🗄" });
    let tabbed = format!("{object:#}").replace("  ", "\t");
    for text in [object.to_string(), tabbed] {
        let (before, _) = text.split_once("\"200Gi").unwrap();
        let (line, column) =
            (before.lines().count(), before.lines().last().unwrap().chars().count() + 1);
        assert_found_at(
            &repo.write("db.yaml", "").write("db.json", &text).check(&[]),
            "db.json",
            line as u64,
            column as u64,
        );
    }
}

#[test]
fn an_export_from_the_cluster() {
    let export = |text: &str| {
        let metadata = "metadata:\n  uid: 6f1c\n  resourceVersion: \"81\"\n  generation: 3\n  \
                        creationTimestamp: \"2026-01-01T00:00:00Z\"\n  managedFields:\n    - \
                        {manager: kubectl, fieldsV1: {\"f:spec\": {\"f:volumeClaimTemplates\": \
                        {}}}}\n";
        let template = "          volumeMode: Filesystem\n".replacen("  ", "", 1)
            + "      status: {phase: Pending}\n      apiVersion: v1\n      kind: \
               PersistentVolumeClaim\n";
        format!(
            "{}{template}  podManagementPolicy: OrderedReady\n  revisionHistoryLimit: 10\nstatus: \
             {{replicas: 2}}\n",
            text.replacen("metadata:\n", metadata, 1)
        )
    };
    let repo = Repo::with(&[("db.yaml", &statefulset())]);
    repo.write("db.yaml", export(&statefulset())).check(&[]).assert_silent();
    assert_found_at(
        &repo.write("db.yaml", export(&grown())).check(&[]),
        "db.yaml",
        SIZE_LINE + 6,
        22,
    );
}

#[test]
fn autocrlf_links_and_submodules() {
    let origin = Repo::with(&[("real/db.txt", &statefulset())]);
    std::os::unix::fs::symlink("real/db.txt", origin.path().join("db.yaml")).unwrap();
    origin.commit().git(&[
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("160000,{},vendor", "1".repeat(40)),
    ]);
    origin.git(&["commit", "-qm", "submodule"]);
    let repo = origin.cloned(&["-c", "core.autocrlf=true"]);
    assert!(repo.read("real/db.txt").contains('\r'));
    repo.check(&[]).assert_silent();
    assert_found_at(
        &repo.edit("real/db.txt", "100Gi", "200Gi").check(&[]),
        "real/db.txt",
        SIZE_LINE,
        22,
    );
    repo.git(&["update-index", "--cacheinfo", &format!("160000,{},vendor", "2".repeat(40))]);
    assert!(repo.check(&[]).unchecked()[0].starts_with("vendor:null: the submodule"));
}

#[test]
fn what_kubectl_refuses_is_named() {
    let unmarked: Vec<u8> = grown().encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, says) in [
        (unmarked, "byte order mark"),
        (grown().replace("  serviceName", "\tserviceName").into(), "tab"),
    ] {
        let run = Repo::with(&[("db.yaml", &statefulset())]).write("db.yaml", bytes).check(&[]);
        assert!(run.status == 2 && run.unchecked()[0].contains(says), "{run:#?}");
    }
}

#[test]
fn a_new_broken_manifest_is_not_taken_for_something_else() {
    let broken = statefulset().replace("replicas: 2", "replicas: [2");
    let alerts =
        "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: |\n    {{ .x }}\n";
    let indented = broken.lines().map(|it| format!("  {it}\n")).collect();
    for text in [
        format!("{broken}{alerts}"),
        indented,
        serde_json::json!(documents(&statefulset())).to_string(),
    ] {
        assert_eq!(Repo::with(&[]).write("db.yaml", &text).check(&[]).status, 2, "{text}");
    }
}

#[test]
fn the_settings_in_each_encoding() {
    for (name, save, shift) in ENCODINGS {
        println!("{name}");
        let repo = Repo::with(&[("db.yaml", &statefulset())]);
        repo.write("vctlint.toml", save("[rules]\nupdate-rejected = 'note'\n")).commit();
        assert_eq!(repo.write("db.yaml", grown()).check(&[]).findings(), ["note update-rejected"]);
        repo.write("vctlint.toml", save("[rules]\nupdate-rejected = 'nope'\n"));
        repo.run(&[]).assert_fails_with(&[&format!("vctlint.toml:{}:19", 2 + shift)]);
    }
}

//! Replays each native fixture that is marked `observed`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::Test;
use crate::effects::{self, Effects, reported};
use crate::plane::{Plane, server_version};
use crate::support::{files, project, text, vctlint};
use crate::tenant::{Apply, Tenant, list, objects};
use crate::world::items;

const FAMILIES: [&str; 3] = ["statefulset", "pvc", "kep-4650"];

pub struct Fixture {
    pub name: String,
    pub folder: PathBuf,
    pub expect: Value,
    /// Whether it is about another release than the server's.
    pub is_for_another_server: bool,
    target: String,
}

pub fn fixtures() -> Vec<Fixture> {
    let version = server_version();
    let all = files(&project("fixtures")).into_iter().filter(|(path, _)| {
        path.ends_with("expect.json") && FAMILIES.iter().any(|it| path.starts_with(it))
    });
    let fixture = |(path, file): (PathBuf, PathBuf)| {
        let expect: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let target = format!("kubernetes={version}");
        let is_for_another_server =
            expect["args"][1].as_str().is_some_and(|it| !target.starts_with(&format!("{it}.")));
        Fixture {
            name: path.parent().unwrap().display().to_string(),
            folder: file.parent().unwrap().to_owned(),
            expect,
            is_for_another_server,
            target,
        }
    };
    all.map(fixture).filter(|it| it.expect["basis"] == "observed").collect()
}

impl Fixture {
    pub fn findings(&self) -> Vec<Value> {
        vctlint(
            &self.folder,
            &["diff", "base", "head", "--format", "json", "--target", &self.target],
        )
        .list("findings")
    }

    pub fn objects(&self, plane: &Plane) -> [Vec<Value>; 2] {
        ["base", "head"].map(|side| objects(plane, &self.folder.join(side)))
    }
}

pub fn tests() -> Vec<Test> {
    let how = if crate::setting("VCTLINT_SERVER_SIDE", 0) == 0 {
        Apply::ClientSide
    } else {
        Apply::ServerSide
    };
    let test = |fixture: Fixture| Test {
        is_ignored: fixture.is_for_another_server,
        ..Test::new(format!("replay/{}", fixture.name), move |plane| check(plane, &fixture, how))
    };
    fixtures().into_iter().map(test).collect()
}

fn check(plane: &Plane, fixture: &Fixture, how: Apply) {
    let seen = replay(plane, fixture, how);
    let named = |key: &str| {
        items(&fixture.expect[key]).iter().map(|it| text(it).to_owned()).collect::<BTreeSet<_>>()
    };
    let effects: BTreeSet<String> = seen.keys().cloned().collect();
    assert!(
        named("require").is_subset(&effects) && named("forbid").is_disjoint(&effects),
        "saw {seen:?}"
    );
    assert!(
        fixture.expect["clean"] != true
            || effects.iter().all(|it| it == "resized" || it == "recreated"),
        "saw {seen:?}"
    );
    let findings = fixture.findings();
    assert_eq!(reported(&findings, "deleted"), seen.get("deleted").cloned().unwrap_or_default());
    assert_eq!(
        findings.iter().any(|it| it["effects"][0] == "rejected"),
        seen.contains_key("rejected")
    );
}

fn replay(plane: &Plane, fixture: &Fixture, how: Apply) -> Effects {
    let [base, head] = fixture.objects(plane);
    let tenant = Tenant::new(plane, &[&base[..], &head].concat());
    let how = if json!(head).to_string().contains("ServerSideApply=true") {
        Apply::ServerSide
    } else {
        how
    };
    // kubectl reads the very files, since how it reads them is part of what is tested.
    let apply = |tree: &Path| {
        if tree.exists() { tenant.apply(how, tree.to_str().unwrap(), "") } else { (vec![], None) }
    };
    let (installed, refusal) = apply(&fixture.folder.join("base"));
    assert_eq!(refusal, None);
    let before = tenant.settled();
    tenant.await_classes(&head);
    let is_forced = |object: &&Value| {
        ["Force=true", "Replace=true"]
            .iter()
            .all(|option| object["metadata"]["annotations"].to_string().contains(option))
    };
    for object in head.iter().filter(is_forced).filter(|it| !base.contains(it)) {
        // Whether the garbage collector or the new set comes first is a race. This is the loss.
        let old = list(std::slice::from_ref(object));
        assert_eq!(plane.kubectl(&tenant.namespace, &["delete", "-f", "-"], &old).status, 0);
        tenant.settled();
    }
    let (wanted, refusal) = apply(&fixture.folder.join("head"));
    if refusal.is_some() {
        return Effects::from([("rejected".to_owned(), BTreeSet::new())]);
    }
    tenant.prune(&installed, &wanted);
    effects::between(&before, &tenant.settled())
}

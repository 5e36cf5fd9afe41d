//! Holds vctlint's verdict against what Argo CD did.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

use serde_json::Value;

use crate::effects::reported;
use crate::installation::ArgoCd;
use crate::merge::{Observed, observe};
use crate::support::{Repo, Run, files, text};
use crate::world::items;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Fixtures,
    Generated,
    /// The merges that a remedy splits a change into.
    MergesOfRemedies,
    /// Remedies with commands.
    Procedures,
}

/// What some order of the syncs does.
#[derive(Debug, PartialEq)]
struct Verdict {
    deleted: BTreeSet<String>,
    /// Of the PVCs that no order deletes.
    resized: BTreeSet<String>,
    is_refused: bool,
}

/// How many changes and orders were played, and how many changes delete, resize, are refused, and
/// have no PVC at stake.
static TALLY: Mutex<BTreeMap<Group, [usize; 6]>> = Mutex::new(BTreeMap::new());

/// `folder` has a `base` and a `head`.
pub fn compare(argo: &ArgoCd, group: Group, folder: &Path) {
    let seen = observe(argo, folder);
    let Observed { deleted, resized, refused, applications, orders, .. } = &seen;
    let happened = Verdict {
        deleted: deleted.clone(),
        resized: resized - deleted,
        is_refused: !refused.is_empty(),
    };
    count(group, &seen);

    let run = check(argo, folder);
    let mut findings = run.list("findings");
    // The rest is about folders that Argo CD does not deploy, or about a later commit.
    findings.retain(|it| {
        let name = text(&it["deployment"]).split(' ').next().and_then(|it| it.rsplit('/').next());
        applications.iter().any(|own| Some(&**own) == name) && it["postponed"] != true
    });
    let said = Verdict {
        deleted: reported(&findings, "deleted"),
        resized: &reported(&findings, "resized") - deleted,
        is_refused: findings.iter().any(|it| items(&it["effects"]).contains(&"rejected".into())),
    };
    // Where it says that it could not check, it may say less than happened, but never more.
    let may_say_less = group == Group::Fixtures && !run.unchecked().is_empty();
    let says_no_more = said.deleted.is_subset(deleted)
        && said.resized.is_subset(resized)
        && said.is_refused <= happened.is_refused;
    if said != happened && !(may_say_less && says_no_more) {
        let messages: Vec<&Value> = findings.iter().map(|it| &it["message"]).collect();
        panic!(
            "vctlint: {said:?}\nArgo CD: {happened:?}\n{messages:#?}\nunchecked: {:?}\n\
             orders: {orders:?}\nrefusals: {refused:?}\nfiles: {}",
            run.unchecked(),
            kept_copy(folder)
        );
    }
}

pub fn check(argo: &ArgoCd, folder: &Path) -> Run {
    Repo::of_fixture(folder).check(&["--base=HEAD~1", &argo.targets[0], &argo.targets[1]])
}

pub fn count(group: Group, Observed { deleted, resized, refused, orders, claims, .. }: &Observed) {
    let counts = [
        1,
        orders.len(),
        deleted.len().min(1),
        resized.len().min(1),
        refused.len().min(1),
        usize::from(*claims == 0 && !orders.is_empty()),
    ];
    let add = |sums: &mut [usize; 6]| sums.iter_mut().zip(counts).for_each(|(sum, it)| *sum += it);
    add(TALLY.lock().unwrap().entry(group).or_default());
}

/// Copies a change to where it outlasts the test, so that `VCTLINT_CASES` can name it.
fn kept_copy(folder: &Path) -> String {
    let copy = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
    for (path, file) in files(folder) {
        let target = copy.join("change").join(path);
        std::fs::create_dir_all(target.parent().unwrap()).unwrap();
        std::fs::copy(file, target).unwrap();
    }
    copy.display().to_string()
}

pub fn print_tally() {
    for (group, [changes, orders, deleted, resized, refused, empty]) in &*TALLY.lock().unwrap() {
        println!(
            "{group:?}: {changes} changes in {orders} orders. {deleted} delete a PVC, {resized} \
             resize one, and {refused} are refused. In {empty}, base has no PVC."
        );
    }
}

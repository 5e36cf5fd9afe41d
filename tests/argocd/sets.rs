//! Seeded ApplicationSets, each given to the real controller and to `vctlint inventory`.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::Test;
use crate::api::wait_until;
use crate::installation::ArgoCd;
use crate::origin::Origin;
use crate::set_generator::{application_set, repository, secrets};
use crate::support::{ORIGIN, seeds, text};
use crate::tenant::list;
use crate::turns::is_set;
use crate::world::{items, name};

const SETS_AT_ONCE: usize = 50;

/// How many sets were compared, how many Applications they gave, and on how many the controller failed.
static TALLY: Mutex<[usize; 3]> = Mutex::new([0; 3]);

pub fn tests() -> Vec<Test> {
    let seeds = seeds("VCTLINT_SETS", 100).collect_vec();
    let test = |seeds: Vec<u64>| Test {
        name: format!("sets/{:03}", seeds[0]),
        body: Box::new(move |argo| {
            compare(argo, &seeds);
            Ok(())
        }),
        is_slow: false,
    };
    seeds.chunks(SETS_AT_ONCE).map(Vec::from).map(test).collect()
}

fn compare(argo: &ArgoCd, seeds: &[u64]) {
    let origin = Origin::new(Path::new(""));
    let sets = seeds.iter().map(|seed| application_set(*seed)).collect_vec();
    origin.commit(repository(seeds).path());
    argo.reset();
    for objects in [&secrets()[..], &sets] {
        let run = argo.kubectl(&["create", "-f=-"], &list(objects).replace(ORIGIN, &origin.url()));
        assert_eq!(run.status, 0, "{}", run.stderr);
    }
    origin.repo.git(&["remote", "add", "origin", &origin.url()]);
    let inventory = origin.repo.check(&["inventory"]);
    let (volumes, unchecked) = (inventory.list("volumes"), inventory.unchecked());
    let live = wait_until(|| {
        let live = argo.deployers();
        let waiting = live.iter().find(|it| is_set(it) && it["status"]["conditions"].is_null());
        waiting.map(Value::to_string).map_or(Ok(live), Err)
    });
    // A set's status is written after its Applications, but they were listed first.
    let applications = argo.deployers().into_iter().filter(|it| !is_set(it)).collect_vec();

    let mut disagreements = vec![];
    for set in live.iter().filter(|it| is_set(it)) {
        let is_own = |it: &str| it.starts_with(&format!("{}-", name(set)));
        let made: BTreeSet<_> =
            applications.iter().filter(|it| is_own(name(it))).map(of_application).collect();
        let said: BTreeSet<_> =
            volumes.iter().filter(|it| is_own(text(&it["deployment"]))).map(of_volume).collect();
        let listed = unchecked.iter().filter(|it| it.contains(name(set))).collect_vec();
        let conditions = items(&set["status"]["conditions"]).iter();
        let errors =
            conditions.filter(|it| it["type"] == "ErrorOccurred" && it["status"] == "True");
        let errors = errors.map(|it| &it["message"]).collect_vec();
        let counts = [1, made.len(), errors.len()];
        TALLY.lock().unwrap().iter_mut().zip(counts).for_each(|(sum, it)| *sum += it);
        // Where the controller fails, vctlint must say so, and may go on with the other generators.
        let agrees = match errors.is_empty() {
            true => made == said && (listed.is_empty() || made.is_empty()),
            false => made.is_subset(&said) && (!listed.is_empty() || is_listed_alone(set, &origin)),
        };
        if !agrees {
            let (missing, extra) = (&made - &said, &said - &made);
            disagreements.push(format!("{}: {}\nmissing: {missing:#?}\nextra: {extra:#?}\nerrors: {errors:?}\nlisted: {listed:?}\n", name(set), set["spec"]));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

/// Of several sets that fail alike, a report names only one.
fn is_listed_alone(set: &Value, origin: &Origin) -> bool {
    origin.commit(repository(&[name(set).trim_start_matches("set").parse().unwrap()]).path());
    origin.repo.check(&["inventory"]).unchecked().iter().any(|it| it.contains(name(set)))
}

/// Its name, cluster, namespace and folder, and whether it prunes and cascades.
fn of_application(application: &Value) -> String {
    let (spec, finalizers) =
        (&application["spec"], application["metadata"]["finalizers"].to_string());
    let server = text(&spec["destination"]["server"])
        .replace("https://kubernetes.default.svc", "in-cluster");
    let prunes = spec["syncPolicy"]["automated"]["prune"] == true;
    let cascades = finalizers.contains("resources-finalizer");
    json!([
        name(application),
        server,
        spec["destination"]["namespace"],
        spec["source"]["path"],
        prunes,
        cascades
    ])
    .to_string()
}

fn of_volume(volume: &Value) -> String {
    let folder = text(&volume["location"]["path"]).trim_end_matches("/claim.yaml");
    let [prunes, cascades] = ["whenRemoved", "whenOwnerRemoved"].map(|it| volume[it] == "deleted");
    json!([
        volume["deployment"],
        volume["cluster"],
        volume["object"]["namespace"],
        folder,
        prunes,
        cascades
    ])
    .to_string()
}

pub fn print_tally() {
    let [sets, applications, failed] = *TALLY.lock().unwrap();
    println!("Sets: {sets} gave {applications} Applications. The controller fails on {failed}.");
}

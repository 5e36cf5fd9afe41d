//! vctlint's `rejected` against the API server's own answer, on generated pairs.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::api::wait_until;
use crate::generator::{Dice, claim, pair};
use crate::plane::{Plane, server_version};
use crate::support::{Repo, text};
use crate::tenant::{Apply, Tenant, list};
use crate::world::name;
use crate::{Test, setting};

const BATCH: u64 = 100;

pub fn tests() -> Vec<Test> {
    let first = setting("VCTLINT_SEED", 0);
    let seeds = first..first + setting("VCTLINT_PAIRS", 600).div_ceil(BATCH);
    seeds
        .map(|seed| {
            Test::new(format!("differential/seed-{seed}"), move |plane| compare(plane, seed))
        })
        .collect()
}

/// What vctlint finds between two lists of objects, for the server's version.
pub fn findings(base: &[Value], head: &[Value]) -> Vec<Value> {
    let folder = Repo::folder();
    folder.write("base.json", list(base)).write("head.json", list(head));
    let run = folder.check(&[
        "diff",
        "base.json",
        "head.json",
        "--target",
        &format!("kubernetes={}", server_version()),
    ]);
    assert_eq!(run.unchecked(), [""; 0]);
    run.list("findings")
}

fn compare(plane: &Plane, seed: u64) {
    let how = if seed.is_multiple_of(2) { Apply::ClientSide } else { Apply::ServerSide };
    let classes = ["elastic", "fixed"].map(|it| format!("{it}-{seed}"));
    let default =
        |is: bool| json!({ "storageclass.kubernetes.io/is-default-class": is.to_string() });
    let class = |index: usize| {
        let metadata = json!({ "name": classes[index], "annotations": default(index == 0) });
        json!({
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": metadata,
            "provisioner": "a.example.com",
            "allowVolumeExpansion": index == 0,
        })
    };
    let mut dice = Dice::new(seed);
    let pairs = (0..BATCH).map(|index| pair(&mut dice, &format!("pair-{seed}-{index}x"), &classes));
    let (base, head): (Vec<Value>, Vec<Value>) =
        [0, 1].map(|it| [class(it), class(it)]).into_iter().chain(pairs).map(Into::into).unzip();

    let tenant = Tenant::new(plane, &base);
    tenant.install(how, &base[..2]);
    // Admission gives a PVC its default class from a cache.
    let probe =
        format!("/api/v1/namespaces/{}/persistentvolumeclaims?dryRun=All", tenant.namespace);
    wait_until(|| {
        match plane.create(&probe, &claim("probe"))["spec"]["storageClassName"] == classes[0] {
            true => Ok(()),
            false => Err("the default class".into()),
        }
    });
    tenant.install(how, &base[2..]);
    tenant.settled();
    // One file each, as kubectl gives up on a whole file that does not validate.
    let files = Repo::folder();
    for object in &head {
        files.write(format!("{}.json", name(object)), object.to_string());
    }
    let run = plane.kubectl(
        &tenant.namespace,
        &how.arguments("name", files.path().to_str().unwrap()),
        "",
    );
    let accepted: BTreeSet<&str> =
        run.stdout.lines().filter_map(|it| it.rsplit('/').next()).collect();
    assert!((10..90).contains(&accepted.len()), "the pairs are one-sided: {}", accepted.len());

    let findings = findings(&base, &head);
    let (mut disagreements, mut open) = (Vec::new(), 0);
    for (old, new) in base.iter().zip(&head) {
        let own: Vec<&Value> =
            findings.iter().filter(|it| it["object"]["name"] == name(new)).collect();
        let is_rejected = own.iter().any(|it| it["effects"][0] == "rejected");
        if is_rejected != accepted.contains(name(new)) {
            continue;
        }
        // A report that says it depends on the cluster has given no verdict.
        if !is_rejected && own.iter().any(|it| it["rule"] == "depends-on-cluster") {
            open += 1;
            continue;
        }
        let lines =
            run.stderr.lines().filter(|it| it.contains(name(new)) && !it.starts_with(['{', 'N']));
        let said: Vec<&str> = own.iter().map(|it| text(&it["message"])).collect();
        disagreements.push(format!(
            "base: {old}\nhead: {new}\nserver: {:.600}\nvctlint: {said:?}",
            lines.collect::<String>()
        ));
    }
    println!(
        "{how:?}: {} accepted, {} refused, {open} left open",
        accepted.len() - 2,
        base.len() - accepted.len()
    );
    assert!(disagreements.is_empty(), "{how:?}\n{}", disagreements.join("\n\n"));
}

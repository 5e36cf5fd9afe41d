//! The very PVCs that the controller manager deletes or leaves behind, against those that vctlint
//! names, for generated changes of scale, name and retention.

use serde_json::{Value, json};

use crate::differential::findings;
use crate::effects::{between, reported};
use crate::generator::{Dice, claim, statefulset};
use crate::plane::Plane;
use crate::tenant::{Apply, Tenant};
use crate::{Test, setting};

const BATCH: u64 = 10;

pub fn tests() -> Vec<Test> {
    let first = setting("VCTLINT_SEED", 0);
    let seeds = first..first + setting("VCTLINT_LIFECYCLES", 40).div_ceil(BATCH);
    seeds
        .map(|seed| Test::new(format!("lifecycle/seed-{seed}"), move |plane| compare(plane, seed)))
        .collect()
}

fn vary(dice: &mut Dice, set: &mut Value, aspect: usize) {
    let spec = &mut set["spec"];
    match aspect {
        0 => spec["replicas"] = dice.below(4).into(),
        1 => spec["ordinals"] = json!({ "start": dice.pick(&[0, 0, 1, 2]) }),
        _ => {
            let mut policy = json!({
                "whenScaled": dice.pick(&["Retain", "Delete", ""]),
                "whenDeleted": dice.pick(&["Retain", "Delete", ""]),
            });
            policy.as_object_mut().unwrap().retain(|_, it| it != "");
            spec["persistentVolumeClaimRetentionPolicy"] = policy;
        }
    }
}

fn change(dice: &mut Dice, name: &str) -> (Value, Option<Value>) {
    let mut base = statefulset(name);
    base["spec"]["podManagementPolicy"] = (*dice.pick(&["OrderedReady", "Parallel"])).into();
    if dice.below(3) == 0 {
        base["spec"]["volumeClaimTemplates"].as_array_mut().unwrap().push(claim("wal"));
    }
    (0..3).for_each(|aspect| vary(dice, &mut base, aspect));
    let mut head = base.clone();
    for _ in 0..=dice.below(3) {
        let aspect = *dice.pick(&[0, 0, 1, 2]);
        vary(dice, &mut head, aspect);
    }
    match dice.below(6) {
        0 => return (base, None),
        1 => head["metadata"]["name"] = format!("{name}-new").into(),
        _ => {}
    }
    (base, Some(head))
}

fn compare(plane: &Plane, seed: u64) {
    let how = if seed.is_multiple_of(2) { Apply::ClientSide } else { Apply::ServerSide };
    let mut dice = Dice::new(seed);
    let (base, head): (Vec<Value>, Vec<Option<Value>>) =
        (0..BATCH).map(|it| change(&mut dice, &format!("db{it}"))).unzip();
    let head: Vec<Value> = head.into_iter().flatten().collect();
    let tenant = Tenant::new(plane, &base);
    let installed = tenant.install(how, &base);
    let before = tenant.settled();
    tenant.prune(&installed, &tenant.install(how, &head));
    let (seen, findings) = (between(&before, &tenant.settled()), findings(&base, &head));
    for effect in ["deleted", "orphaned"] {
        let seen = seen.get(effect).cloned().unwrap_or_default();
        println!("{effect}: {}", seen.len());
        assert_eq!(
            reported(&findings, effect),
            seen,
            "{effect}\nbase: {}\nhead: {}",
            json!(base),
            json!(head)
        );
    }
}

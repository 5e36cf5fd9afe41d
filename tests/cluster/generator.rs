//! Seeded pairs of manifests. Each field has some spellings; head takes others for a few fields,
//! which makes real edits, harmless respellings and mixtures of both.

use serde_json::{Value, json};

/// Stands for a field that is not written.
const ABSENT: &str = "(absent)";

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.u32(..limit as u32) as usize
    }

    pub fn pick<'a, T>(&mut self, options: &'a [T]) -> &'a T {
        &options[self.below(options.len())]
    }
}

/// A JSON pointer, the values that base may have, and those that only head may.
type Field = (String, Value, Value);

fn field(pointer: &str, valid: Value, later: Value) -> Field {
    (pointer.to_owned(), valid, later)
}

pub fn set(object: &mut Value, pointer: &str, value: &Value) {
    let mut parts: Vec<&str> = pointer.split('/').skip(1).collect();
    let last = parts.pop().unwrap();
    if value == ABSENT {
        let parent = object.pointer_mut(&pointer[..pointer.len() - last.len() - 1]);
        return parent
            .and_then(Value::as_object_mut)
            .into_iter()
            .for_each(|it| drop(it.remove(last)));
    }
    let mut node = object;
    for part in parts {
        node = match part.parse::<usize>() {
            Ok(index) => &mut node[index],
            Err(_) => &mut node[part],
        };
    }
    node[last] = value.clone();
}

fn claim_fields(at: &str, classes: &[String; 2]) -> Vec<Field> {
    let selector = json!({ "matchLabels": { "tier": "fast" } });
    let snapshot =
        json!({ "apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "old" });
    let sizes = json!([
        "1Gi",
        "1024Mi",
        1_073_741_824,
        "1073741824",
        "1G",
        "1000M",
        "1e9",
        "1.5Gi",
        "1536Mi",
        "2Gi",
        "1.073741824G",
        "1073741825",
        "1073741824000m"
    ]);
    [
        field("/spec/resources/requests/storage", sizes.clone(), json!([])),
        field("/spec/resources/requests/storage", sizes, json!([])),
        field(
            "/spec/resources/limits",
            json!([ABSENT, ABSENT, {}, { "storage": "4Gi" }, { "storage": "4096Mi" }]),
            json!([null]),
        ),
        field(
            "/spec/accessModes",
            json!([
                ["ReadWriteOnce"],
                ["ReadWriteOnce"],
                ["ReadWriteOnce", "ReadOnlyMany"],
                ["ReadOnlyMany", "ReadWriteOnce"]
            ]),
            json!([["ReadWriteOnce", "ReadWriteOnce"]]),
        ),
        field(
            "/spec/storageClassName",
            json!([classes[0], classes[0], classes[1], "", ABSENT]),
            json!([null]),
        ),
        field("/spec/volumeMode", json!([ABSENT, "Filesystem", "Block"]), json!([null, "block"])),
        field("/spec/volumeAttributesClassName", json!([ABSENT]), json!([null, "", "gold"])),
        field("/spec/selector", json!([ABSENT, ABSENT, ABSENT, {}, selector]), json!([null])),
        field("/spec/dataSource", json!([ABSENT, ABSENT, ABSENT, snapshot]), json!([null])),
        field("/spec/storageClass", json!([ABSENT]), json!(["fast"])),
        field(
            "/metadata/labels",
            json!([ABSENT, {}, { "team": "a" }, { "team": "" }]),
            json!([null, { "team": true }]),
        ),
        field("/metadata/annotations", json!([ABSENT, {}, { "note": "a" }]), json!([null])),
        field("/metadata/creationTimestamp", json!([ABSENT, null]), json!([])),
    ]
    .map(|(pointer, valid, later)| (format!("{at}{pointer}"), valid, later))
    .into()
}

fn statefulset_fields(classes: &[String; 2]) -> Vec<Field> {
    const TEMPLATE: &str = "/spec/volumeClaimTemplates/0";
    let of_template =
        |pointer: &str, valid| field(&format!("{TEMPLATE}{pointer}"), valid, json!([]));
    let by_expression = json!([{ "key": "app", "operator": "Exists" }]);
    let mut fields = claim_fields(TEMPLATE, classes);
    fields.extend([
        of_template("/metadata/name", json!(["data", "data", "logs"])),
        of_template("/metadata/namespace", json!([ABSENT, ABSENT, "", "shop"])),
        of_template("/apiVersion", json!([ABSENT, "v1"])),
        of_template("/kind", json!([ABSENT, "PersistentVolumeClaim"])),
        of_template("/status", json!([ABSENT, {}, { "phase": "Pending" }, { "phase": "Bound" }])),
        of_template("/spec/volumeName", json!([ABSENT, ABSENT, "", "one"])),
        field("/spec/serviceName", json!(["db", "db", "other", "", ABSENT]), json!([null])),
        field(
            "/spec/podManagementPolicy",
            json!([ABSENT, "OrderedReady", "Parallel",]),
            json!([null, "", "parallel"]),
        ),
        field("/spec/selector/matchLabels/tier", json!([ABSENT, "db"]), json!([])),
        field("/spec/selector/matchExpressions", json!([ABSENT, [], by_expression]), json!([null])),
        field("/spec/revisionHistoryLimit", json!([ABSENT, 10, 3]), json!([null])),
        field("/spec/minReadySeconds", json!([ABSENT, 0, 5]), json!([-1, "5"])),
        field("/spec/ordinals", json!([ABSENT, { "start": 0 }, { "start": 2 }]), json!([])),
        field(
            "/spec/updateStrategy",
            json!([
                ABSENT,
                {},
                { "type": "RollingUpdate" },
                { "type": "OnDelete" },
                { "rollingUpdate": { "partition": 1 } },
            ]),
            json!([]),
        ),
        field(
            "/spec/persistentVolumeClaimRetentionPolicy",
            json!([
                ABSENT,
                {},
                { "whenScaled": "Delete" },
                { "whenDeleted": "Retain" },
            ]),
            json!([{ "whenDeleted": "delete" }]),
        ),
        field("/spec/template/spec/containers/0/image", json!(["db:1", "db:2"]), json!([])),
    ]);
    fields
}

fn class_fields() -> Vec<Field> {
    vec![
        field(
            "/provisioner",
            json!(["a.example.com", "a.example.com", "b.example.com"]),
            json!([]),
        ),
        field(
            "/parameters",
            json!([ABSENT, {}, { "type": "ssd" }, { "type": "hdd" }]),
            json!([null, { "iops": 3 }]),
        ),
        field("/reclaimPolicy", json!([ABSENT, "Delete", "Retain"]), json!([null, "Recycle"])),
        field(
            "/volumeBindingMode",
            json!([ABSENT, "Immediate", "WaitForFirstConsumer"]),
            json!([null]),
        ),
        field("/allowVolumeExpansion", json!([ABSENT, true, false]), json!([null, "true"])),
        field("/mountOptions", json!([ABSENT, [], ["discard"]]), json!([null])),
        field("/metadata/labels", json!([ABSENT, { "team": "a" }]), json!([])),
    ]
}

pub fn claim(name: &str) -> Value {
    json!({
        "metadata": { "name": name },
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": { "requests": { "storage": "1Gi" } },
        },
    })
}

/// A StatefulSet with no replicas and one claim template.
pub fn statefulset(name: &str) -> Value {
    let pod = json!({
        "metadata": { "labels": { "app": name, "tier": "db" } },
        "spec": { "containers": [{ "name": "db", "image": name }] },
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": { "name": name },
        "spec": {
            "replicas": 0,
            "serviceName": "db",
            "selector": { "matchLabels": { "app": name } },
            "template": pod,
            "volumeClaimTemplates": [claim("data")],
        },
    })
}

/// Base and head of one object. Only the first of `classes`, the default, can expand.
pub fn pair(dice: &mut Dice, name: &str, classes: &[String; 2]) -> [Value; 2] {
    let (mut base, fields) = match dice.below(10) {
        0 => (
            json!({
                "apiVersion": "storage.k8s.io/v1",
                "kind": "StorageClass",
                "metadata": { "name": name },
            }),
            class_fields(),
        ),
        1..=3 => {
            let mut claim = claim(name);
            (claim["apiVersion"], claim["kind"]) = ("v1".into(), "PersistentVolumeClaim".into());
            let unnamed = field("/spec/volumeName", json!([ABSENT]), json!([null]));
            (claim, [claim_fields("", classes), vec![unnamed]].concat())
        }
        _ => (statefulset(name), statefulset_fields(classes)),
    };
    let options = |list: &Value| list.as_array().unwrap().clone();
    fields
        .iter()
        .for_each(|(pointer, valid, _)| set(&mut base, pointer, dice.pick(&options(valid))));
    let has_templates = base["kind"] == "StatefulSet";
    if has_templates && dice.below(3) == 0 {
        base["spec"]["volumeClaimTemplates"].as_array_mut().unwrap().push(claim("wal"));
    }
    let mut head = base.clone();
    let mut edits = dice.below(3) + 1;
    while edits > 0 || head == base {
        edits = edits.saturating_sub(1);
        let (pointer, valid, later) = dice.pick(&fields);
        set(&mut head, pointer, dice.pick(&[options(valid), options(later)].concat()));
    }
    if let Some(templates) =
        head.pointer_mut("/spec/volumeClaimTemplates").and_then(Value::as_array_mut)
    {
        match dice.below(20) {
            0 => templates.reverse(),
            1 => templates.push(claim("extra")),
            2 => drop(templates.pop()),
            _ => {}
        }
    }
    [base, head]
}

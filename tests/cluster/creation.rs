//! A remedy deletes a StatefulSet only if the server would run head's as a new object.

use serde_json::{Value, json};

use crate::Test;
use crate::plane::Plane;
use crate::support::{Repo, Run, documents, statefulset, text};
use crate::tenant::{Apply, Tenant};
use crate::world::items;

const CLAIM: &str = "/spec/volumeClaimTemplates/0";
const POD: &str = "/spec/template/spec";

/// Each is a field, and a value for it. Head has one of them, beside a claim that grows.
fn edits() -> Vec<(String, Value)> {
    let claim = |field: &str, value| (format!("{CLAIM}/{field}"), value);
    let pod = |field: &str, value| (format!("{POD}/{field}"), value);
    let labels = |value: Value| ("/spec/template/metadata/labels/version".to_owned(), value);
    vec![
        claim("spec/accessModes", json!(null)),
        claim("spec/accessModes", json!([])),
        claim("spec/accessModes", json!(["ReadWriteonce"])),
        claim("spec/accessModes", json!(["ReadWriteOnce", "ReadWriteOncePod"])),
        claim("spec/accessModes", json!(["ReadWriteOnce", "ReadOnlyMany"])),
        claim("spec/resources", json!({})),
        claim("spec/resources/requests/storage", json!("0")),
        claim("spec/storageClassName", json!("Fast_SSD")),
        claim("spec/storageClassName", json!("fast.ssd")),
        claim("spec/dataSource", json!({ "kind": "VolumeSnapshot", "name": "last" })),
        claim("metadata/labels", json!({ "chart": "db-1.0.0+abc" })),
        claim("metadata/labels", json!({ "chart": "db-1.0.0" })),
        ("/spec/selector".into(), json!({ "matchLabels": { "app": "other" } })),
        ("/spec/selector".into(), json!({})),
        ("/spec/selector".into(), json!(null)),
        ("/spec/serviceName".into(), json!("db.shop")),
        ("/spec/serviceName".into(), json!("store")),
        ("/spec/updateStrategy".into(), json!({ "type": "Rolling" })),
        labels(json!("1.0+abc")),
        labels(json!(1)),
        labels(json!("1.0")),
        pod("containers", json!([])),
        pod("containers/0/image", json!(null)),
        pod("containers/0/image", json!("db:2")),
        pod("containers/0/volumeMounts/0/name", json!("other")),
        pod("containers/0/env", json!([{ "name": "PORT", "value": 5432 }])),
        pod("containers/0/env", json!([{ "name": "PORT", "value": "5432" }])),
        pod("restartPolicy", json!("Never")),
    ]
}

pub fn tests() -> Vec<Test> {
    vec![Test::new("remedy/creation", |plane| {
        let tenant = Tenant::new(plane, &[]);
        let mut base = documents(&statefulset()).remove(0);
        base["metadata"]["namespace"] = tenant.namespace.clone().into();
        tenant.install(Apply::ClientSide, std::slice::from_ref(&base));
        let wrong: Vec<String> =
            edits().iter().filter_map(|edit| disagreement(plane, &tenant, &base, edit)).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    })]
}

fn disagreement(
    plane: &Plane,
    tenant: &Tenant<'_>,
    base: &Value,
    (field, value): &(String, Value),
) -> Option<String> {
    let mut head = base.clone();
    *head.pointer_mut(&format!("{CLAIM}/spec/resources/requests/storage")).unwrap() = json!("1Ti");
    let (parent, key) = field.rsplit_once('/').unwrap();
    head.pointer_mut(parent).unwrap()[key] = value.clone();

    let folder = Repo::folder();
    folder.write("base.json", base.to_string()).write("head.json", head.to_string());
    let report = folder.run(&["diff", "base.json", "head.json", "--format", "json"]);
    let findings = report.list("findings");
    let steps: Vec<&Value> = findings.iter().flat_map(|it| items(&it["steps"])).collect();
    let deletes = steps.iter().any(|it| it["commands"].to_string().contains("delete statefulset"));
    let asks_server = steps.iter().any(|it| text(&it["text"]).contains("--dry-run=server"));

    let passes = |object: &Value| {
        let args = ["create", "--dry-run=server", "-f", "-"];
        let Run { status, stderr, .. } =
            plane.kubectl(&tenant.namespace, &args, &object.to_string());
        status == 0 || stderr.contains("AlreadyExists")
    };
    let is_offered = deletes && (!asks_server || passes(&head));
    let would_run = passes(&head) && passes(&first_claim(&head)) && passes(&first_pod(&head));
    (is_offered != would_run).then(|| format!("{field}: {value}: offered is {is_offered}"))
}

fn first_claim(set: &Value) -> Value {
    let mut claim = set.pointer(CLAIM).unwrap().clone();
    (claim["apiVersion"], claim["kind"]) = (json!("v1"), json!("PersistentVolumeClaim"));
    claim
}

fn first_pod(set: &Value) -> Value {
    let mut pod = set["spec"]["template"].clone();
    (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
    pod["metadata"]["name"] = json!("probe");
    pod["spec"]["subdomain"] = set["spec"]["serviceName"].clone();
    let name = &set.pointer(CLAIM).unwrap()["metadata"]["name"];
    pod["spec"]["volumes"] = json!([{ "name": name, "emptyDir": {} }]);
    pod
}

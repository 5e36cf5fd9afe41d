//! A made-up value that fits a key, and differs from its default and from that of other keys.

use serde_json::{Value, json};

use crate::render::helm::{Key, Setting};

/// `None` where no value is likely to render.
pub fn probe(key: &Key, default: &Value) -> Option<Setting> {
    let name = key.name().to_lowercase();
    let ends = |words: &[&str]| words.iter().any(|it| name.ends_with(it));
    // Two keys get two values, so that a chart which swaps them shows it.
    let number = adler2::adler32_slice(key.to_string().as_bytes()) % 89 + 11;
    let word = format!("example-{number}");
    let other_of = |[first, second]: [&str; 2]| {
        let is_first = default == first || default.get(0).is_some_and(|it| it == first);
        json!(if is_first { second } else { first })
    };
    let modes = ["ReadWriteMany", "ReadWriteOnce"];
    let workloads = ["StatefulSet", "Deployment"];
    if workloads.iter().any(|it| default == it) {
        return Some(Setting { value: other_of(workloads), is_switch: true });
    }
    let value = match default {
        Value::Bool(is_on) => json!(!is_on),
        Value::Null if ends(&["enabled", "enable", "create"]) => json!(true),
        Value::Number(count) => json!(count.as_i64()?.checked_add(1)?),
        Value::String(_) if ends(&["labels", "annotations"]) => json!(format!("{word}: a")),
        _ if ends(&["labels", "annotations"]) => json!({ word: "a" }),
        _ if ends(&["accessmodes"]) && !default.is_string() => json!([other_of(modes)]),
        _ if ends(&["accessmode", "accessmodes"]) => other_of(modes),
        _ if ends(&["selector"]) => json!({ "matchLabels": { word: "a" } }),
        _ if ends(&["datasource", "datasourceref"]) => {
            json!({ "kind": "PersistentVolumeClaim", "name": word })
        }
        Value::Object(_) | Value::Array(_) => return None,
        _ if ends(&["size", "storage", "capacity"]) => json!(format!("{number}Gi")),
        _ if ends(&["podmanagementpolicy"]) => other_of(["Parallel", "OrderedReady"]),
        _ if ends(&["volumemode"]) => other_of(["Block", "Filesystem"]),
        // A made-up kind or mode is one that nobody runs.
        _ if ends(&["kind", "mode", "type", "apiversion", "architecture"]) => return None,
        _ => json!(word),
    };
    Some(Setting { is_switch: value.is_boolean(), value })
}

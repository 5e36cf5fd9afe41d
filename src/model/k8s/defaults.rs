//! Pod specs and containers after defaulting, for controllers that hash or compare them.

use super::schema;
use crate::common::yaml::{Entry, Node, Value};

/// Fields that equal an absent one when they hold this value.
const DEFAULTS: [(&str, &str); 27] = [
    ("apiVersion", "v1"),
    ("defaultMode", "420"),
    ("dnsPolicy", "ClusterFirst"),
    ("failureThreshold", "3"),
    ("hostIPC", "false"),
    ("hostNetwork", "false"),
    ("hostPID", "false"),
    ("hostPort", "0"),
    ("initialDelaySeconds", "0"),
    ("periodSeconds", "10"),
    ("protocol", "TCP"),
    ("readOnly", "false"),
    ("schedulerName", "default-scheduler"),
    ("scheme", "HTTP"),
    ("stdin", "false"),
    ("stdinOnce", "false"),
    ("successThreshold", "1"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", "/dev/termination-log"),
    ("terminationMessagePolicy", "File"),
    ("timeoutSeconds", "1"),
    ("tty", "false"),
    ("httpGet.path", "/"),
    ("spec.restartPolicy", "Always"),
    ("containers.podInjectPolicy", "BeforeAppContainer"),
    ("shareVolumePolicy.type", "disabled"),
    ("upgradeStrategy.upgradeType", "ColdUpgrade"),
];
/// Maps whose keys and values are the user's own.
const FREE_FORM: [&str; 5] =
    ["labels", "annotations", "matchLabels", "nodeSelector", "volumeAttributes"];

/// What `imagePullPolicy` is when it is left out.
#[derive(Clone, Copy)]
pub enum PullDefault {
    Always,
    /// `Always` for `latest` or no tag, else `IfNotPresent`.
    ByTag,
}

/// `node`, found under `key`, without its defaults and empty values, and with each quantity in the
/// server's spelling. `None` if nothing is left.
pub fn reduced(key: &str, node: &Node, pull: PullDefault) -> Option<Node> {
    let value = match &node.value {
        Value::Null => return None,
        Value::Text(text) if text.is_empty() => return None,
        Value::Map(entries) if FREE_FORM.contains(&key) => {
            return (!entries.is_empty()).then(|| node.clone());
        }
        Value::Map(_) => {
            let filled = with_pull_policy(key, node, pull);
            let entries: Vec<Entry> =
                filled.entries().iter().filter_map(|it| reduced_entry(key, it, pull)).collect();
            (!entries.is_empty()).then(|| Value::Map(entries.into()))?
        }
        Value::List(items) if items.is_empty() => return None,
        Value::List(items) => Value::List(
            items
                .iter()
                .map(|it| reduced(key, it, pull).unwrap_or_else(|| it.with_value(Value::Null)))
                .collect(),
        ),
        scalar => scalar.clone(),
    };
    Some(node.with_value(value))
}

fn reduced_entry(parent: &str, entry: &Entry, pull: PullDefault) -> Option<Entry> {
    let is_amount = matches!(parent, "requests" | "limits") || *entry.key == *"sizeLimit";
    let amount = is_amount.then(|| schema::quantity(&entry.node).ok().flatten()).flatten();
    let node = match amount {
        Some(amount) => entry.node.with_value(Value::Text(amount.to_string().into())),
        None => reduced(&entry.key, &entry.node, pull)?,
    };
    let is_default = DEFAULTS.iter().any(|(field, default)| {
        let (owner, key) = field.split_once('.').unwrap_or((parent, field));
        *key == *entry.key && owner == parent && node.scalar().as_deref() == Some(default)
    });
    (!is_default).then(|| Entry { node, ..entry.clone() })
}

fn with_pull_policy(key: &str, container: &Node, pull: PullDefault) -> Node {
    const POLICY: &str = "imagePullPolicy";
    let is_container = matches!(key, "containers" | "initContainers");
    let image = match container.get("image") {
        Some(image) if is_container && container.get(POLICY).is_none() => image,
        _ => return container.clone(),
    };
    let reference = image.text().unwrap_or_default();
    let (name, digest) = reference.split_once('@').unwrap_or((reference, ""));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    let is_moving = tag.map_or(digest.is_empty(), |tag| tag == "latest");
    let policy =
        if is_moving || matches!(pull, PullDefault::Always) { "Always" } else { "IfNotPresent" };
    container.with(POLICY, Some(image.with_value(Value::Text(policy.into()))))
}

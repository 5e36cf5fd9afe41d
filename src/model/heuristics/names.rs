//! What a value is about, told by its unit and the keys above it, and whether a template has a claim.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use crate::common::yaml::{Node, Value, is_placeholder};

const VOLUME_WORDS: &str = "storage disk disks volume volumes pvc pvcs pv persistence persistent \
                            persist claim claims capacity";
/// Other things that are measured in bytes. In one key, they win over a word for a volume.
const OTHER_WORDS: &str = "mem ram heap jvm xmx xms gomemlimit ephemeral shm swap \
                           tmpfs empty hugepages cpu quota hard retention eviction reserved";
/// Words for a limit, which is no volume's size unless another word says so.
const LIMIT_WORDS: &str = "buffer buffers window limit limits resources max min threshold body \
                           upload message chunk segment batch";
/// Keys that rename all that a release makes.
const NAME_KEYS: [&str; 4] = ["fullnameOverride", "nameOverride", "releaseName", "targetNamespace"];
const COUNT_WORDS: &str = "replica replicas count members instances nodes servers shards size \
                           volumes brokers followers leaders partitions";
const MEMBER_WORDS: &str = "pools nodepools racks zones instances nodes sets nodesets replsets shards \
                            datacenters members brokers replicas";
/// Keys under which operators take a claim template or a PVC's spec, in lower case.
const TEMPLATE_KEYS: [&str; 5] =
    ["claimtemplate", "volumeclaimspec", "pvctemplate", "pvcspec", "persistentvolumeclaimspec"];
/// What the key of a size ends in.
const SIZE_WORDS: [&str; 3] = ["size", "capacity", "storage"];
/// Sizes that are written with no unit.
const BARE_SIZE_KEYS: [&str; 4] = ["disksize", "volumesize", "storagesize", "allocatedstorage"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Size,
    /// Gigabytes under a name that says neither volume nor memory.
    UnnamedSize,
    /// A class, an access mode, or anything within a claim template.
    Claim,
    /// The name of a PVC that is only mounted.
    Reference,
    /// Turns persistence on or off.
    Switch,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Small,
    Large,
    /// `GB`, as programs other than Kubernetes write it.
    Foreign,
}

/// Whether a text may hold anything that has a role. It spares parsing most files.
pub fn may_be_in(text: &[u8]) -> bool {
    static SIGNS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let words = r"persist|pvc|claim|storage|disk|capacity|size|access.?mode|\bclass";
        let switch = r"volume(\b|.?(enable|create|use))";
        Regex::new(&format!(r"(?i-u:{words}|{switch})|(?-u:[0-9][MGT]i?B?\b)")).ok()
    });
    let is_memory = |start: usize| {
        let before = text.get(..start).unwrap_or_default();
        let end = before.iter().rposition(|byte| !b"0123456789.\"' ".contains(byte));
        end.and_then(|end| before.get(..=end)).is_some_and(|key| key.ends_with(b"memory:"))
    };
    SIGNS.as_ref().is_none_or(|signs| signs.find_iter(text).any(|sign| !is_memory(sign.start())))
}

/// Whether a text has a key that only a claim has, whatever its value.
pub fn has_claim_key(text: &[u8]) -> bool {
    static KEYS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(&format!("(?i-u:{}|accessmodes|storageclass)", TEMPLATE_KEYS.join("|"))).ok()
    });
    KEYS.as_ref().is_none_or(|keys| keys.is_match(text))
}

pub fn is_class_key(key: &str) -> bool {
    let joined = letters(key);
    ["storageclass", "storageclassname"].iter().any(|end| joined.ends_with(end))
}

/// A value that does not show a volume, and yet decides what becomes of one: a reclaim or retention
/// policy, a label for its claim, or a size by name such as LokiStack's `1x.small`.
pub fn is_policy(names: &[&str], node: &Node) -> bool {
    let (Some(key), Some(text)) = (names.last(), node.text()) else { return false };
    let key = letters(key);
    key.ends_with("reclaimpolicy")
        || matches!(names, [.., "persistence" | "persistentVolume", "labels" | "annotations", _])
        || (["whendeleted", "whenscaled"].contains(&&*key) && text == "Delete")
        || (key == "size" && text.starts_with("1x."))
}

/// Whether a list has an item for each group of pods, so that its names go into those of PVCs.
pub fn lists_members(key: &str) -> bool {
    words(key).last().is_some_and(|last| has_any(std::slice::from_ref(last), MEMBER_WORDS))
}

pub fn says_volume(text: &str) -> bool {
    is_about_volume(&[text]) == Some(true)
}

/// `names` are the keys and item names above a scalar, from the outermost in.
pub fn role(names: &[&str], node: &Node) -> Option<Role> {
    let (key, above) = names.split_last()?;
    let text = node.scalar().filter(|text| !text.is_empty() && !text.starts_with("ENC["))?;
    let joined = letters(key);
    let is_flag = matches!(node.value, Value::Bool(_));
    if is_size(names, &joined, node, &text) {
        return Some(Role::Size);
    }
    if above.iter().any(|name| is_template_key(name)) {
        return (!["apiVersion", "kind"].contains(key)).then_some(Role::Claim);
    }
    if is_flag {
        return is_switch(&words(key), above.last().copied()).then_some(Role::Switch);
    }
    if joined.ends_with("existingclaim")
        || (joined.ends_with("claimname") && is_about_volume(above) == Some(true))
    {
        return Some(Role::Reference);
    }
    let is_class = is_class_key(key)
        || (["class", "classname"].contains(&&*joined) && is_about_volume(above) == Some(true));
    // An object store has classes too, and writes them in capitals.
    let is_name = !text.contains(|letter: char| letter.is_uppercase() || letter == ' ');
    if (is_class && (is_name || is_placeholder(&text)))
        || (joined.contains("accessmode") && text.contains("Read"))
    {
        return Some(Role::Claim);
    }
    let is_large = unit(&text) == Some(Unit::Large) && is_about_volume(names).is_none();
    is_large.then_some(Role::UnnamedSize)
}

fn is_size(names: &[&str], key: &str, node: &Node, text: &str) -> bool {
    let unit = unit(text);
    // Most values end here, which spares reading every name above them.
    if unit.is_none() && !SIZE_WORDS.iter().any(|it| key.contains(it)) {
        return false;
    }
    let own = names.last().map(std::slice::from_ref).unwrap_or_default();
    let is_size_key = SIZE_WORDS.iter().any(|end| key.ends_with(end));
    match (unit, is_about_volume(names)) {
        (_, Some(false)) => false,
        (Some(Unit::Foreign), about) => {
            is_about_volume(own).is_some() || (about.is_some() && key == "size")
        }
        (Some(_), Some(true)) => true,
        (Some(unit), None) => {
            key == "size"
                && (unit == Unit::Large || names.iter().all(|name| !name.contains("ache")))
        }
        (None, Some(true)) if node.int().is_some() && key.starts_with("sizeg") => true,
        (None, Some(true)) if is_placeholder(text) => is_size_key,
        (None, None) if key == "size" && text.contains("{{") => text.contains("Gi"),
        (None, _) => node.int().is_some() && BARE_SIZE_KEYS.iter().any(|it| key.contains(it)),
    }
}

/// The innermost name that says anything decides. A volume may be named after what is kept on it,
/// so above the value's own key a word for a limit counts only if there is none for a volume.
fn is_about_volume(names: &[&str]) -> Option<bool> {
    let mut answer = None;
    for (depth, own) in names.iter().rev().map(|name| words(name)).enumerate() {
        // `memory` is often run together with another word, as in `devmemoryRequests`.
        if has_any(&own, OTHER_WORDS) || own.iter().any(|word| word.contains("memory")) {
            return Some(false);
        } else if has_any(&own, VOLUME_WORDS) {
            return Some(true);
        } else if has_any(&own, LIMIT_WORDS) {
            answer = Some(false);
            if depth == 0 {
                break;
            }
        }
    }
    answer
}

pub fn says_what_it_is(name: &str) -> bool {
    is_about_volume(&[name]).is_some()
}

fn is_switch(key: &[String], section: Option<&str>) -> bool {
    let is_verb = |word: &&String| ["enable", "enabled", "create", "use"].contains(&word.as_str());
    if has_any(key, "delete keep retain") {
        return false;
    }
    let named = key.iter().rfind(|word| !is_verb(word)).cloned();
    let named = named.or_else(|| words(section?).pop());
    // `storage.enabled` and the like switch many other things.
    named.is_some_and(|word| has_any(&[word], "persistence persistent pvc claim volume"))
}

pub fn is_template_key(key: &str) -> bool {
    let joined = letters(key);
    TEMPLATE_KEYS.iter().any(|own| joined.contains(own))
}

/// A count, a switch or a name that decides which volumes there are beneath it.
pub fn is_count(names: &[&str], node: &Node) -> bool {
    let Some(key) = names.last().copied() else { return false };
    match node.value {
        Value::Text(_) => {
            NAME_KEYS.contains(&key)
                || matches!(names, [.., "metadata" | "destination", "name" | "namespace"])
        }
        Value::Int(_) => {
            let own = words(key);
            let is_bare_size = own.len() > 1 && own.last().is_some_and(|word| word == "size");
            has_any(&own, COUNT_WORDS) && (!is_bare_size || has_any(&own, "cluster group pool"))
        }
        Value::Bool(_) => ["enabled", "enable", "create", "installed"].contains(&key),
        _ => false,
    }
}

/// The unit of a number of bytes, which may be a variable's default as in `${SIZE:=5Gi}`.
pub fn unit(text: &str) -> Option<Unit> {
    let default = text.strip_prefix("${").and_then(|rest| rest.rsplit(['=', '-']).next());
    let text = default.map_or(text, |default| default.trim_end_matches('}'));
    let suffix = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    match suffix {
        _ if suffix.len() == text.len() => None,
        "Mi" | "M" => Some(Unit::Small),
        "Gi" | "Ti" | "G" | "T" => Some(Unit::Large),
        "MB" | "GB" | "TB" | "MiB" | "GiB" | "TiB" => Some(Unit::Foreign),
        _ => None,
    }
}

fn has_any(words: &[String], list: &str) -> bool {
    list.split(' ').any(|listed| words.iter().any(|word| word == listed))
}

/// `disksizegb`, for `diskSizeGB` or `disk_size_gb`.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).map(|it| it.to_ascii_lowercase()).collect()
}

/// The words of `diskSizeGB`, `disk_size` or `DISK-SIZE`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Whether it spells out a PVC or a claim template.
pub fn declares_claim(template: &[u8]) -> bool {
    holds_any(template, &["kind: PersistentVolumeClaim", "volumeClaimTemplates:"])
}

/// Whether it may print a claim, also with the help of other templates.
pub fn may_print_claim(template: &[u8]) -> bool {
    holds_any(template, &["StatefulSet", "PersistentVolumeClaim", "olumeClaimTemplate"])
}

fn holds_any(template: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| memmem::find(template, word.as_bytes()).is_some())
}

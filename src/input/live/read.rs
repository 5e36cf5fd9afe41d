//! Reads a snapshot piece by piece, so that a large one is never whole in memory. No error quotes
//! the file: any line of it may be secret.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use k8s_openapi::api::autoscaling::v2::CrossVersionObjectReference;
use kube_core::TypeMeta;
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use strum::Display;

use super::claim::{LiveClaim, Quota, SizeLimit};
use super::meta::Meta;
use super::snapshot::ClusterSnapshot;
use super::volume::{LiveClass, LiveVolume};
use super::workload::{LiveDeployment, LivePod, LiveSet};
use crate::common::{Problem, RepoPath, TextFile, yaml};

const TAKE_AGAIN: &str = "Take it again, with `kubectl get namespaces,storageclasses,pv,\
                          statefulsets,deployments,pvc,pods,resourcequotas,limitranges,hpa -A -o \
                          yaml`.";
/// How much text is parsed at a time.
const BATCH_BYTES: usize = 4 << 20;

/// Why a file is no snapshot, as a clause to follow its name.
#[derive(Display)]
enum Fault {
    #[strum(to_string = "cannot be read: {0}")]
    Unreadable(std::io::Error),
    #[strum(to_string = "is cut off or damaged at line {line}")]
    Syntax { line: usize },
    #[strum(to_string = "has a carriage return within line {line}")]
    BareReturn { line: usize },
    #[strum(to_string = "is cut off: a list lacks its `kind: List`, or an object its end")]
    Truncated,
    /// An object does not have the form of its kind.
    #[strum(to_string = "holds a {kind} that no cluster would print")]
    Misshapen { kind: String },
    /// It has none of the kinds, or only manifests that no cluster has stored.
    #[strum(to_string = "holds no storage object that comes from a cluster")]
    Foreign,
    #[strum(to_string = "holds two objects of one name, as if from two clusters")]
    Mixed,
}

#[derive(Deserialize)]
#[serde(from = "Value")]
struct Item(Result<Option<Entry>, String>);

struct Entry {
    kind: String,
    namespace: String,
    name: String,
    uid: String,
    is_stored: bool,
    body: Body,
}

enum Body {
    Namespace(Meta),
    Class(LiveClass),
    Volume(LiveVolume),
    Claim(Box<LiveClaim>),
    Set(LiveSet),
    Deployment(LiveDeployment),
    Pod(LivePod),
    Quota(Quota),
    SizeLimit(Option<SizeLimit>),
    Autoscaler(CrossVersionObjectReference),
}

/// A List, or a bare object.
#[derive(Deserialize)]
struct Document {
    items: Option<Vec<Item>>,
    #[serde(flatten)]
    rest: Value,
}

#[derive(Default)]
struct Reader {
    snapshot: ClusterSnapshot,
    has_stored_object: bool,
    /// The UID of each Namespace, PVC and StatefulSet, by kind, namespace and name.
    uids: HashMap<[String; 3], String>,
}

pub fn read(name: &str, source: impl Read) -> Result<ClusterSnapshot, Problem> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let snapshot = Reader::default().read(BufReader::new(decoded));
    snapshot.map_err(|fault| Problem::new(format!("the snapshot {name} {fault}")).help(TAKE_AGAIN))
}

impl Reader {
    fn read(mut self, mut input: impl BufRead) -> Result<ClusterSnapshot, Fault> {
        match input.fill_buf().map_err(Fault::Unreadable)?.trim_ascii_start().first() {
            Some(b'{') => self.read_json(input)?,
            _ => self.read_yaml(input)?,
        }
        self.has_stored_object.then_some(self.snapshot).ok_or(Fault::Foreign)
    }

    fn read_json(&mut self, input: impl BufRead) -> Result<(), Fault> {
        for document in serde_json::Deserializer::from_reader(input).into_iter::<Document>() {
            let Document { items, rest } =
                document.map_err(|it| Fault::Syntax { line: it.line() })?;
            check_whole(&rest, items.is_some())?;
            self.add(items.unwrap_or_else(|| vec![rest.into()]))?;
        }
        Ok(())
    }

    /// The items of a List are cut apart by their dashes. What is left of it is parsed last.
    /// What `>>` has joined has no `---`, so a key that comes again starts a document too.
    fn read_yaml(&mut self, input: impl BufRead) -> Result<(), Fault> {
        let (mut outer, mut items) = ((1, String::new()), Vec::<(usize, String)>::new());
        let (mut is_in_list, mut dash, mut bytes) = (false, None, 0);
        let mut keys = HashSet::new();
        for (line, number) in input.lines().zip(1..) {
            let line = line.map_err(Fault::Unreadable)?;
            // YAML ends a line there too, which would hide a second document from this loop.
            if line.trim_end().contains('\r') {
                return Err(Fault::BareReturn { line: number });
            }
            let line = format!("{}\n", line.trim_start_matches('\u{feff}'));
            let text = line.trim_start_matches(' ');
            let (indent, is_blank) =
                (line.len() - text.len(), text.trim().is_empty() || text.starts_with('#'));
            if is_in_list && text.starts_with("- ") && *dash.get_or_insert(indent) == indent {
                if bytes > BATCH_BYTES {
                    self.add_yaml(std::mem::take(&mut items))?;
                    bytes = 0;
                }
                items.push((number, String::new()));
            } else if indent == 0 && !is_blank {
                (is_in_list, dash) = (line.trim_end() == "items:", None);
                let key = line.split_once(':').map(|it| it.0.to_owned());
                let key = key.filter(|it| it.chars().all(char::is_alphabetic));
                if line.starts_with("---") || key.as_ref().is_some_and(|it| keys.contains(it)) {
                    self.add_yaml(std::mem::take(&mut items))?;
                    self.add_outer(std::mem::replace(&mut outer, (number, String::new())))?;
                    keys.clear();
                }
                keys.extend(key);
            }
            match items.last_mut() {
                Some((_, item)) if is_in_list && dash.is_some() => item.push_str(&line),
                _ => outer.1.push_str(&line),
            }
            bytes += line.len();
        }
        self.add_yaml(items)?;
        self.add_outer(outer)
    }

    fn add_outer(&mut self, piece: (usize, String)) -> Result<(), Fault> {
        for root in parse(piece)?.into_iter().filter(Value::is_object) {
            check_whole(&root, root.get("items").is_some())?;
            let listed = root.get("items").and_then(Value::as_array).cloned();
            self.add(listed.unwrap_or_else(|| vec![root]).into_iter().map(Item::from))?;
        }
        Ok(())
    }

    fn add_yaml(&mut self, pieces: Vec<(usize, String)>) -> Result<(), Fault> {
        let read = |piece| {
            let lists = parse(piece)?.into_iter();
            Ok(lists.filter_map(|mut it| Some(Item::from(it.get_mut(0)?.take()))).collect())
        };
        let batches: Vec<Result<Vec<Item>, Fault>> = pieces.into_par_iter().map(read).collect();
        batches.into_iter().try_for_each(|items| self.add(items?))
    }

    fn add(&mut self, items: impl IntoIterator<Item = Item>) -> Result<(), Fault> {
        for Item(item) in items {
            let Some(entry) = item.map_err(|kind| Fault::Misshapen { kind })? else { continue };
            self.has_stored_object |= entry.is_stored;
            if matches!(entry.body, Body::Namespace(_) | Body::Claim(_) | Body::Set(_)) {
                let key = [&entry.kind, &entry.namespace, &entry.name].map(String::clone);
                if self.uids.insert(key, entry.uid.clone()).is_some_and(|it| it != entry.uid) {
                    return Err(Fault::Mixed);
                }
            }
            entry.add_to(&mut self.snapshot);
        }
        Ok(())
    }
}

/// kubectl prints the kind of a List after its items, and the status of an object last.
fn check_whole(root: &Value, has_items: bool) -> Result<(), Fault> {
    let has = |pointer| root.pointer(pointer).is_some();
    let is_whole = match root.get("kind").and_then(Value::as_str) {
        None => false,
        Some(kind) if has_items => kind.ends_with("List"),
        Some("StatefulSet" | "PersistentVolumeClaim" | "PersistentVolume") => {
            let is_manifest = has("/spec") && !has("/metadata/resourceVersion");
            has("/status") || is_manifest
        }
        Some(_) => has("/metadata/name"),
    };
    if is_whole { Ok(()) } else { Err(Fault::Truncated) }
}

/// The documents of some text that starts at a line.
fn parse((first, text): (usize, String)) -> Result<Vec<Value>, Fault> {
    let documents = yaml::documents(&TextFile::new(RepoPath::default(), text)).into_iter();
    let fault = |it: Problem| Fault::Syntax { line: first + it.span.map_or(0, |it| it.line() - 1) };
    documents.map(|document| document.map(|it| it.to_json()).map_err(fault)).collect()
}

impl From<Value> for Item {
    fn from(object: Value) -> Self {
        let Ok(TypeMeta { api_version, kind }) = TypeMeta::deserialize(&object) else {
            return Self(Err("list item or document".to_owned()));
        };
        let text = |pointer| {
            object.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
        };
        let (namespace, name) = (text("/metadata/namespace"), text("/metadata/name"));
        let uid = text("/metadata/uid");
        let has_status =
            object.get("status").and_then(Value::as_object).is_some_and(|it| !it.is_empty());
        let is_stored =
            has_status || !uid.is_empty() || !text("/metadata/resourceVersion").is_empty();
        let group = api_version.split_once('/').map_or("", |it| it.0);
        Self(match Body::of(group, &kind, object) {
            Ok(Some(_)) if name.is_empty() => Err(kind),
            Ok(body) => Ok(body.map(|body| Entry { kind, namespace, name, uid, is_stored, body })),
            Err(_) => Err(kind),
        })
    }
}

impl Body {
    /// `None` for any other kind, such as a Secret.
    fn of(group: &str, kind: &str, mut object: Value) -> serde_json::Result<Option<Self>> {
        fn part<T: DeserializeOwned>(object: &mut Value, pointer: &str) -> serde_json::Result<T> {
            serde_json::from_value(object.pointer_mut(pointer).map(Value::take).unwrap_or_default())
        }
        let object = &mut object;
        Ok(Some(match (group, kind) {
            ("", "Namespace") => Self::Namespace(Meta::of(part(object, "/metadata")?)),
            ("", "PersistentVolume") => Self::Volume(LiveVolume::of(part(object, "")?)),
            ("", "PersistentVolumeClaim") => Self::Claim(LiveClaim::of(part(object, "")?).into()),
            ("", "Pod") => Self::Pod(LivePod::of(part(object, "")?)),
            ("", "ResourceQuota") => Self::Quota(Quota::of(part(object, "")?)),
            ("", "LimitRange") => Self::SizeLimit(SizeLimit::of(part(object, "")?)),
            ("apps", "StatefulSet") => Self::Set(LiveSet::of(part(object, "")?)),
            ("apps", "Deployment") => Self::Deployment(LiveDeployment::of(part(object, "")?)),
            ("storage.k8s.io", "StorageClass") => Self::Class(LiveClass::of(part(object, "")?)),
            ("autoscaling", "HorizontalPodAutoscaler") => {
                Self::Autoscaler(part(object, "/spec/scaleTargetRef")?)
            }
            _ => return Ok(None),
        }))
    }
}

impl Entry {
    fn add_to(self, snapshot: &mut ClusterSnapshot) {
        let Self { kind, namespace, name, body, .. } = self;
        snapshot.kinds.insert(kind);
        let contents = || snapshot.contents.entry(namespace).or_default();
        match body {
            Body::Namespace(meta) => drop(snapshot.namespaces.insert(name, meta)),
            Body::Class(class) => drop(snapshot.classes.insert(name, class)),
            Body::Volume(volume) => drop(snapshot.volumes.insert(name, volume)),
            Body::Claim(claim) => drop(contents().claims.insert(name, *claim)),
            Body::Set(set) => drop(contents().sets.insert(name, set)),
            Body::Deployment(own) => drop(contents().deployments.insert(name, own)),
            Body::Pod(pod) => contents().pods.extend(Some(pod).filter(|it| !it.mounted.is_empty())),
            Body::Quota(quota) => contents().quotas.push(quota),
            Body::SizeLimit(limit) => contents().size_limits.extend(limit),
            Body::Autoscaler(target) => {
                drop(contents().autoscalers.insert((target.kind, target.name), name))
            }
        }
    }
}

//! An object's two sides, with what is live laid over them.

use serde_json::json;

use crate::common::yaml::{Edit, Entry, FieldPath, Node, Segment, Value, is_placeholder};
use crate::compare::Lifecycle;
use crate::compare::index::{Deployed, Pair};
use crate::input::live::{ClusterSnapshot, LiveClaim, LiveSet, MARKS, Meta, Presence};
use crate::model::k8s::{ClusterConfig, Kind, Object};
use crate::model::outcome::{Assumption, Fact};
use crate::model::storage::{PvcSpec, Templates, templates};
use crate::predict::controllers::selector_edits;
use crate::render::RANDOM;
use crate::sync::{ApplyMode, Hook, RESOURCE_POLICY};

const TEMPLATES: &str = "spec.volumeClaimTemplates";

/// The fields of a StatefulSet that are taken one by one, each with its default.
const SET_FIELDS: [(&str, &str); 6] = [
    ("spec.replicas", "1"),
    ("spec.ordinals.start", "0"),
    ("spec.serviceName", ""),
    ("spec.podManagementPolicy", "OrderedReady"),
    ("spec.persistentVolumeClaimRetentionPolicy.whenDeleted", "Retain"),
    ("spec.persistentVolumeClaimRetentionPolicy.whenScaled", "Retain"),
];

/// A pair of objects in which base is replaced by what a snapshot shows.
pub struct Overlay<'a> {
    pub written: Pair<Deployed<'a>>,
    /// What is live. `None` if nothing is.
    base: Option<Object>,
    /// What the sync makes of it.
    head: Option<Object>,
    pub assumption: Option<Assumption>,
    pub snapshot: Option<&'a ClusterSnapshot>,
}

/// The two trees in the making.
struct Trees {
    base: Node,
    head: Option<Node>,
    /// Stands for where a live value is written.
    nowhere: Node,
    differences: Vec<(String, String)>,
}

impl<'a> Overlay<'a> {
    pub fn none(written: Pair<Deployed<'a>>) -> Self {
        let [base, head] =
            [written.base(), written.head()].map(|it| it.map(|it| it.object.clone()));
        Self { written, base, head, assumption: None, snapshot: None }
    }

    pub fn new(
        written: Pair<Deployed<'a>>,
        snapshot: &'a ClusterSnapshot,
        config: &ClusterConfig,
    ) -> Self {
        match is_sent(&written) {
            true => Self { snapshot: Some(snapshot), ..Self::laid(written, snapshot, config) },
            false => Self::none(written),
        }
    }

    fn laid(
        written: Pair<Deployed<'a>>,
        snapshot: &ClusterSnapshot,
        config: &ClusterConfig,
    ) -> Self {
        let Deployed { deployment, object } = *written.earliest();
        let mut trees = Trees {
            base: object.root.clone(),
            head: written.head().map(|it| it.object.root.clone()),
            nowhere: Node::synthetic(object.span().path()),
            differences: vec![],
        };
        let found = match object {
            _ if object.is(Kind::STATEFUL_SET) => {
                snapshot.set(object).map(|live| trees.take_set(live, &written))
            }
            _ if object.is(Kind::PVC) => {
                snapshot.claim(object, &object.name).map(|live| trees.take_claim(live))
            }
            _ if written.base().is_none() => return Self::none(written),
            _ => match trees.take_other(object, snapshot) {
                Some(meta) => Presence::Found(meta),
                None => return Self::none(written),
            },
        };
        let name = object.full_name();
        match found {
            Presence::Unknown => {
                Self { assumption: Some(Assumption::NotInSnapshot), ..Self::none(written) }
            }
            Presence::Absent => Self {
                base: None,
                assumption: Some(Fact::Absent(name).into()),
                ..Self::none(written)
            },
            Presence::Found(meta) => {
                // An uninstall goes by the manifests of the release.
                let is_uninstalled = matches!(deployment.lifecycle, Lifecycle::Deleted { .. })
                    && deployment.deployer.is_applied_by_helm(object);
                meta.into_iter().for_each(|meta| trees.take_marks(meta, is_uninstalled));
                let base = Object { root: trees.base, ..object.clone() };
                let head = written.head().zip(trees.head).map(|(own, root)| {
                    as_sent(&written, &base, Object { root, ..own.object.clone() }, config)
                });
                let assumption = Some(Fact::Object(name, trees.differences).into());
                Self { written, base: Some(base), head, assumption, snapshot: None }
            }
        }
    }

    /// `None` for the removal of something that is not there.
    pub fn pair(&self) -> Option<Pair<Deployed<'_>>> {
        let base = self.base.as_ref().map(|object| Deployed { object, ..*self.written.earliest() });
        let head = self.head.as_ref().map(|object| Deployed { object, ..*self.written.latest() });
        Some(match (base, head) {
            (Some(base), Some(head)) => Pair::Kept { base, head },
            (base, head) => base.map(Pair::Removed).or(head.map(Pair::Added))?,
        })
    }
}

/// Drift does no harm in an object that git leaves alone and that no sync applies.
fn is_sent(written: &Pair<Deployed<'_>>) -> bool {
    let Deployed { deployment, object } = *written.latest();
    let deployer = &deployment.deployer;
    written.is_changed()
        || (deployer.suspension().is_none()
            && Hook::of(deployer, object).is_none()
            && !matches!(deployer.apply_mode(object, object), ApplyMode::Skip(_)))
}

/// Argo CD keeps the live value where it ignores differences. If git edits such a field, a later
/// pass says that the edit is not sent.
fn as_sent(
    written: &Pair<Deployed<'_>>,
    live: &Object,
    wanted: Object,
    config: &ClusterConfig,
) -> Object {
    let [old, new] = [written.earliest(), written.latest()];
    let deployer = &new.deployment.deployer;
    let is_whole =
        deployer.sent(old.object, new.object, config).is_ok_and(|it| it == new.object.root);
    let sent = if is_whole { deployer.sent(live, &wanted, config).ok() } else { None };
    Object { root: sent.unwrap_or(wanted.root), ..wanted }
}

/// What git does not spell out cannot be compared with what is live.
fn is_open(node: &Node) -> bool {
    node.value.has_text(&|text| is_placeholder(text) || text.contains(RANDOM))
}

impl Trees {
    /// Gives base the live value. Head gets it too if git never wrote the field.
    fn put(&mut self, field: &FieldPath, live: Option<Node>) {
        let written = |root: &Node| field.follow(root).filter(|it| !it.is_null()).cloned();
        let set = |root: &Node| with_field(root, &field.0, live.clone());
        if self.head.as_ref().and_then(written).is_some_and(|it| is_open(&it)) {
            return;
        }
        let is_unwritten = written(&self.base).is_none();
        if is_unwritten && self.head.as_ref().and_then(written).is_none() {
            self.head = self.head.as_ref().map(set);
        }
        self.base = set(&self.base);
    }

    fn note(&mut self, field: impl ToString, live: Option<String>) {
        self.differences.push((field.to_string(), live.unwrap_or("(none)".into())));
    }

    fn note_edit(&mut self, edit: &Edit) {
        self.note(&edit.subject, edit.new.as_ref().map(ToString::to_string));
    }

    fn take_field(&mut self, field: &str, live: Option<&Node>, default: &str) {
        let text = |node: Option<&Node>| {
            node.and_then(Node::scalar).map_or(default.to_owned(), Into::into)
        };
        if text(live) != text(self.base.at(field)) {
            self.put(&field.into(), live.cloned());
            self.note(field, Some(text(live)));
        }
    }

    fn take_marks(&mut self, meta: &Meta, is_uninstalled: bool) {
        let marks = MARKS.into_iter().filter(|key| !is_uninstalled || *key != RESOURCE_POLICY);
        for key in marks {
            for (map, live) in
                [("metadata.labels", &meta.labels), ("metadata.annotations", &meta.annotations)]
            {
                let (field, live) =
                    (FieldPath::from(map).with(Segment::Key(key.into())), live.get(key));
                if field.follow(&self.base).and_then(Node::scalar).as_deref()
                    != live.map(String::as_str)
                {
                    self.put(&field, live.map(|it| self.nowhere.with_text(it)));
                    self.note(key, live.cloned());
                }
            }
        }
    }

    fn take_other<'s>(
        &mut self,
        object: &Object,
        snapshot: &'s ClusterSnapshot,
    ) -> Option<Option<&'s Meta>> {
        if object.is(Kind::NAMESPACE) {
            return snapshot.namespaces.get(&object.name).map(Some);
        }
        if object.is(Kind::VOLUME) {
            let live = snapshot.volumes.get(&object.name)?;
            let policy = self.nowhere.with_text(&live.policy);
            self.take_field("spec.persistentVolumeReclaimPolicy", Some(&policy), "Retain");
            return Some(Some(&live.meta));
        }
        if !object.is(Kind::DEPLOYMENT) {
            return None;
        }
        let live = snapshot.beside(object)?.deployments.get(&object.name)?;
        let strategy =
            self.nowhere.with_text(if live.recreates { "Recreate" } else { "RollingUpdate" });
        self.take_field("spec.strategy.type", Some(&strategy), "RollingUpdate");
        Some(None)
    }

    /// A field that git never wrote stays as it is, and so is left out.
    fn take_claim<'s>(&mut self, live: &'s LiveClaim) -> Option<&'s Meta> {
        let spec = self.nowhere.with_json(&json!(live.spec));
        let roots = || std::iter::once(&self.base).chain(&self.head);
        let is_written =
            |key: &str| roots().any(|it| it.at("spec").and_then(|it| it.get(key)).is_some());
        let entries = spec.entries().iter().filter(|it| is_written(&it.key)).cloned();
        let stored = self.base.with("spec", Some(spec.with_value(Value::Map(entries.collect()))));
        let claims = [&self.base, &stored].map(|it| PvcSpec::read("", it).ok());
        let edits = if let [Some(old), Some(new)] = &claims { old.edits(new) } else { vec![] };
        for own in edits {
            let field = FieldPath(own.path.0.iter().take(2).cloned().collect());
            self.put(&field, field.follow(&stored).cloned());
            self.note_edit(&own.edit);
        }
        Some(&live.meta)
    }

    fn take_set<'s>(
        &mut self,
        live: &'s LiveSet,
        written: &Pair<Deployed<'_>>,
    ) -> Option<&'s Meta> {
        let root = self.nowhere.with_json(&json!({ "spec": live.spec }));
        let Deployed { deployment, object } = *written.latest();
        // Server-side apply leaves a field that git gives up to whoever else has written it.
        let is_given_up = |field: &&&str| {
            object.root.at(field).is_none() && deployment.deployer.applies_server_side(object)
        };
        for field in live.foreign_fields.iter().filter(is_given_up) {
            self.base = with_field(&self.base, &FieldPath::from(*field).0, None);
        }
        for (field, default) in SET_FIELDS {
            self.take_field(field, root.at(field), default);
        }
        let stored = Object { root: root.clone(), ..object.clone() };
        let own = Object { root: self.base.clone(), ..object.clone() };
        if !selector_edits(&own, &stored).is_empty() {
            let live = root.at("spec.selector");
            self.put(&"spec.selector".into(), live.cloned());
            self.note("spec.selector", live.map(|it| it.display().to_string()));
        }
        // Flux's suffix on the chart's version is not known here, so a template that holds the
        // version cannot be compared.
        let chart = deployment.deployer.chart_version();
        let version =
            chart.filter(|it| it.suffix.is_some()).and_then(|it| it.version.as_ref()?.scalar());
        let holds_version = |it: &Node| version.as_ref().is_some_and(|own| it.mentions(own));
        if !object.root.at(TEMPLATES).is_some_and(holds_version) {
            self.take_templates(root.items_at(TEMPLATES));
        }
        Some(&live.meta)
    }

    fn take_templates(&mut self, live: &[Node]) {
        let live = self.nowhere.with_items(live.iter().map(|it| self.with_known_annotations(it)));
        let read = |root: &Node| Templates::read(root.get("spec")?).ok();
        let (Some(old), Some(stored)) =
            (read(&self.base), read(&self.base.with_at(TEMPLATES, live.clone())))
        else {
            return;
        };
        let edits = templates::causes(&old.changes(&stored));
        if edits.is_empty()
            || self.head.as_ref().and_then(|it| it.at(TEMPLATES)).is_some_and(is_open)
        {
            return;
        }
        self.base = self.base.with_at(TEMPLATES, live);
        edits.iter().for_each(|edit| self.note_edit(edit));
    }

    /// An annotation's value is known only where git has the same.
    fn with_known_annotations(&self, template: &Node) -> Node {
        let roots = [Some(&self.base), self.head.as_ref()].into_iter().flatten();
        let written: Vec<&Entry> = roots
            .flat_map(|root| root.items_at(TEMPLATES))
            .flat_map(|it| it.at("metadata.annotations").map_or(&[][..], Node::entries))
            .collect();
        let known = |digest: &str| {
            let mut values = written.iter().filter_map(|it| it.node.text());
            values.find(|it| LiveSet::digest(it) == digest).unwrap_or("(hidden)").to_owned()
        };
        match template.at("metadata.annotations") {
            Some(all) => template.with_at("metadata.annotations", all.with_texts(&known)),
            None => template.clone(),
        }
    }
}

/// The maps on the way are made.
fn with_field(root: &Node, path: &[Segment], node: Option<Node>) -> Node {
    match path.split_first().and_then(|(first, rest)| Some((first.key()?, rest))) {
        None => root.clone(),
        Some((key, [])) => root.with(key, node),
        Some((key, rest)) => {
            let inner = root.get(key).cloned().unwrap_or_else(|| root.only(&[]));
            root.with(key, Some(with_field(&inner, rest, node)))
        }
    }
}

//! Where the cluster differs from git: the changes that were refused or ignored long ago, and
//! those made by hand.

use itertools::Itertools;

use crate::common::yaml::Edit;
use crate::input::live::{LiveClaim, Presence};
use crate::model::k8s::Kind;
use crate::model::storage::{PvcField, PvcSpec};
use crate::predict::controllers::ModelledObject;

const SET_FIELDS: [&str; 3] = [
    "spec.replicas",
    "spec.persistentVolumeClaimRetentionPolicy.whenDeleted",
    "spec.persistentVolumeClaimRetentionPolicy.whenScaled",
];

/// A field whose live value differs from that in git.
pub struct Drift {
    pub kind: &'static str,
    pub name: String,
    pub field: String,
    pub in_git: String,
    pub live: String,
}

impl Drift {
    fn new(kind: &'static str, name: &str, field: &str, [in_git, live]: [String; 2]) -> Self {
        Self { kind, name: name.to_owned(), field: field.to_owned(), in_git, live }
    }
}

fn shown(edit: &Edit) -> [String; 2] {
    edit.shown().map(|it| it.unwrap_or("(none)".into()))
}

/// A PVC or set that is absent, and a set's count and policies.
pub fn of_whole(own: &ModelledObject<'_>) -> Vec<Drift> {
    let (Some(snapshot), object) = (own.live, own.object) else { return vec![] };
    let (kind, presence) = match object {
        _ if object.is(Kind::STATEFUL_SET) => ("StatefulSet", snapshot.set(object).map(drop)),
        _ if object.is(Kind::PVC) => {
            ("PersistentVolumeClaim", snapshot.claim(object, &object.name).map(drop))
        }
        _ => return vec![],
    };
    let drift = |field: &str, values| Drift::new(kind, &object.name, field, values);
    if matches!(presence, Presence::Absent) {
        return vec![drift("state", ["present", "absent"].map(String::from))];
    }
    let edits = SET_FIELDS.iter().filter_map(|it| Edit::at(it, &own.written.root, &object.root));
    edits.map(|edit| drift(edit.subject.last_key().unwrap_or_default(), shown(&edit))).collect()
}

/// `stored` is the template as the live set has it, and `claims` are the PVCs made from it.
pub fn drift(
    own: &ModelledObject<'_>,
    written: &PvcSpec,
    stored: &PvcSpec,
    claims: &[&LiveClaim],
) -> Vec<Drift> {
    let edits = if own.object.is(Kind::STATEFUL_SET) { written.edits(stored) } else { vec![] };
    let of_set = edits.into_iter().map(|it| {
        let key = match it.path.last_key() {
            Some(key) if it.field == PvcField::Tag => format!(" `{key}`"),
            _ => String::new(),
        };
        let field = format!("{}{key} in its template `{}`", it.field.noun(), written.name);
        Drift::new("StatefulSet", &own.object.name, &field, shown(&it.edit))
    });
    of_set.chain(claims.iter().flat_map(|claim| of_claim(written, claim))).collect()
}

fn of_claim(written: &PvcSpec, claim: &LiveClaim) -> Vec<Drift> {
    let mut fields = Vec::new();
    match (written.size, claim.size, claim.capacity) {
        (Some(own), Some(live), _) if own != live => {
            fields.push(("size", [own.to_string(), live.to_string()]))
        }
        (Some(own), Some(_), Some(live)) if live < own => {
            fields.push(("capacity", [own.to_string(), live.to_string()]))
        }
        _ => {}
    }
    fields.extend(written.class().map(|it| ("storage class", [it.into(), claim.class.clone()])));
    if let Some(live) = &claim.spec.access_modes {
        let modes = written.decoded.written.items_at("spec.accessModes");
        let own = modes.iter().filter_map(|it| it.text()).join(", ");
        fields.push(("access modes", [own, live.join(", ")]));
    }
    fields.retain(|(_, [own, live])| own != live && !own.is_empty());
    let drift = |(field, values)| Drift::new("PersistentVolumeClaim", &claim.name, field, values);
    fields.into_iter().map(drift).collect()
}

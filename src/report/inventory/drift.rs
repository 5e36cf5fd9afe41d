//! Where the cluster differs from git: the changes that were refused or ignored long ago, and
//! those made by hand.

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
    let drift = |field: &str, [in_git, live]: [String; 2]| Drift {
        kind,
        name: object.name.clone(),
        field: field.to_owned(),
        in_git,
        live,
    };
    if matches!(presence, Presence::Absent) {
        return vec![drift("state", ["present", "absent"].map(String::from))];
    }
    let edits = SET_FIELDS.iter().filter_map(|it| Edit::at(it, &own.written.root, &object.root));
    let shown = |edit: &Edit| edit.shown().map(|it| it.unwrap_or("(none)".into()));
    edits.map(|edit| drift(edit.subject.last_key().unwrap_or_default(), shown(&edit))).collect()
}

/// `stored` is the template as the live set has it, and `claims` are the PVCs made from it.
pub fn drift(
    own: &ModelledObject<'_>,
    written: &PvcSpec,
    stored: &PvcSpec,
    claims: &[&LiveClaim],
) -> Vec<Drift> {
    let edits = written.edits(stored).into_iter().filter(|_| own.object.is(Kind::STATEFUL_SET));
    let of_set = edits.map(|it| {
        let [in_git, live] = it.edit.shown().map(|it| it.unwrap_or("(none)".into()));
        let key =
            it.path.last_key().filter(|_| it.field == PvcField::Tag).map(|key| format!(" `{key}`"));
        let field = format!(
            "{}{} in its template `{}`",
            it.field.noun(),
            key.unwrap_or_default(),
            written.name
        );
        Drift { kind: "StatefulSet", name: own.object.name.clone(), field, in_git, live }
    });
    let of_claim = |claim: &&LiveClaim| {
        let modes =
            written.decoded.written.items_at("spec.accessModes").iter().filter_map(|it| it.text());
        let sizes = |live: Option<_>| written.size.zip(live).filter(|(own, live)| own != live);
        let fields = [
            ("size", sizes(claim.size).map(|(own, live)| (own.to_string(), live.to_string()))),
            (
                "capacity",
                sizes(claim.capacity)
                    .filter(|(own, live)| claim.size == Some(*own) && live < own)
                    .map(|(own, live)| (own.to_string(), live.to_string())),
            ),
            ("storage class", written.class().map(|it| (it.to_owned(), claim.class.clone()))),
            (
                "access modes",
                claim
                    .spec
                    .access_modes
                    .as_ref()
                    .map(|live| (modes.collect::<Vec<_>>().join(", "), live.join(", "))),
            ),
        ];
        let name = claim.name.clone();
        fields.into_iter().filter_map(move |(field, values)| {
            let (in_git, live) = values.filter(|(own, live)| own != live && !own.is_empty())?;
            Some(Drift {
                kind: "PersistentVolumeClaim",
                name: name.clone(),
                field: field.to_owned(),
                in_git,
                live,
            })
        })
    };
    of_set.chain(claims.iter().flat_map(of_claim)).collect()
}

//! StorageClasses, VolumeAttributesClasses and PersistentVolumes: mostly fixed once made.

use crate::edit::{self, Difference, Edit};
use crate::object::{Kind, Object};
use crate::predict::adoption::Existing;
use crate::predict::controller::{Controller, Scene, Subject};
use crate::predict::outcome::{Outcome, Prediction, Refusal};
use crate::predict::refusal::{field_names, malformed, refused};
use crate::predict::steps::Step;
use crate::problem::Problem;
use crate::storage::model::Model;
use crate::storage::schema::{Decoded, Shape, TEXT_MAP};
use crate::yaml::Value;

/// In these two, every field that is not skipped is immutable, bar `allowVolumeExpansion`.
const STORAGE_CLASS: Shape = Shape::Struct(&[
    ("provisioner", Shape::Text),
    ("parameters", TEXT_MAP),
    ("reclaimPolicy", Shape::Choice(&["Delete", "Retain"])),
    ("volumeBindingMode", Shape::Choice(&["Immediate", "WaitForFirstConsumer"])),
    ("allowVolumeExpansion", Shape::Flag),
    ("mountOptions", Shape::Skipped),
    ("allowedTopologies", Shape::Skipped),
    ("apiVersion", Shape::Skipped),
    ("kind", Shape::Skipped),
    ("metadata", Shape::Skipped),
    ("sops", Shape::Skipped),
]);
const ATTRIBUTES_CLASS: Shape = Shape::Struct(&[
    ("driverName", Shape::Text),
    ("parameters", TEXT_MAP),
    ("apiVersion", Shape::Skipped),
    ("kind", Shape::Skipped),
    ("metadata", Shape::Skipped),
    ("sops", Shape::Skipped),
]);

/// Any other field of a PersistentVolume's spec is its source, mode or node affinity.
const MUTABLE_IN_VOLUME: [&str; 7] = [
    "accessModes",
    "capacity",
    "claimRef",
    "mountOptions",
    "persistentVolumeReclaimPolicy",
    "storageClassName",
    "volumeAttributesClassName",
];
const SETTABLE_ONCE_IN_VOLUME: [&str; 2] = ["nodeAffinity", "csi.controllerExpandSecretRef"];
const VOLUME_DEFAULTS: [(&str, &str); 8] = [
    ("volumeMode", "Filesystem"),
    ("azureDisk.cachingMode", "ReadWrite"),
    ("azureDisk.fsType", "ext4"),
    ("azureDisk.kind", "Shared"),
    ("iscsi.iscsiInterface", "default"),
    ("rbd.keyring", "/etc/ceph/keyring"),
    ("rbd.pool", "rbd"),
    ("rbd.user", "admin"),
];

pub struct FixedObjects;

impl Controller for FixedObjects {
    fn kinds(&self) -> &[Kind] {
        &[Kind::STORAGE_CLASS, Kind::ATTRIBUTES_CLASS, Kind::VOLUME]
    }

    fn model(&self, _: &Scene<'_>) -> Result<Model, Problem> {
        Ok(Model::default())
    }

    fn update(&self, base: &Subject<'_>, head: &Subject<'_>) -> Result<Outcome, Problem> {
        Ok(Outcome::of(fixed_refusal(base.object, head.object)?))
    }

    fn create(&self, head: &Subject<'_>, _: &[Existing<'_>]) -> Result<Outcome, Problem> {
        Ok(Outcome::of(malformed(head.object, [], &decode(head.object)?.flaws)))
    }
}

pub fn fixed_refusal(base: &Object, object: &Object) -> Result<Option<Prediction>, Problem> {
    let (old, new) = (decode(base)?, decode(object)?);
    if let Some(refusal) = malformed(object, &old.flaws, &new.flaws) {
        return Ok(Some(refusal));
    }
    let differences = old.differences(&new).into_iter();
    let (edits, help) = if object.is(Kind::VOLUME) {
        let help = "Revert this, or add a PersistentVolume and a PVC under new names and switch \
                    the workload to them.";
        (edit::edits(differences.filter(|it| is_fixed_in_volume(it, &old, &new))), help)
    } else {
        let mut edits =
            edit::edits(differences.filter(|it| !it.route.is_under("allowVolumeExpansion")));
        edits.extend(emptied_parameters(base, object));
        let help = if object.is(Kind::STORAGE_CLASS) {
            "Existing volumes are not changed either way. Add a class under a new name, or:"
        } else {
            "Add a class under a new name, and switch the PVCs to it."
        };
        (edits, help)
    };
    let reason = match emptied_parameters(base, object) {
        Some(_) => {
            "it takes `parameters: {}` for a change of them, so leave that line out".to_owned()
        }
        None => format!("its {} cannot change", field_names(&edits)),
    };
    let refusal = (!edits.is_empty()).then(|| refused(object, Refusal::Immutable, &reason));
    let delete = Step::run(
        "Delete the class. No new volume can use it until the sync.",
        [super::kubectl::on(object, "delete", "")],
    );
    // An attributes class that is in use, like a bound volume, is protected from deletion.
    let steps =
        [delete.contested(), Step::sync()].into_iter().filter(|_| object.is(Kind::STORAGE_CLASS));
    Ok(refusal.map(|refusal| refusal.causes(edits).help(help).steps(steps)))
}

fn decode(object: &Object) -> Result<Decoded, Problem> {
    match object {
        _ if object.is(Kind::STORAGE_CLASS) => Decoded::new("", &object.root, STORAGE_CLASS),
        _ if object.is(Kind::ATTRIBUTES_CLASS) => Decoded::new("", &object.root, ATTRIBUTES_CLASS),
        _ => Decoded::new("spec", object.root.get("spec").unwrap_or(&object.root), Shape::Any),
    }
}

/// The server stores `{}` as no parameters, and then takes `{}` for a change of them: in every
/// update, also when base wrote it too.
fn emptied_parameters(old: &Object, new: &Object) -> Option<Edit> {
    let empty = new.root.get("parameters").filter(|it| it.is_map() && it.entries().is_empty())?;
    let written = old.root.get("parameters");
    (old.root != new.root && written.is_none_or(|it| it == empty))
        .then(|| Edit::new("parameters", written, Some(empty)))
}

fn is_fixed_in_volume(Difference { route, .. }: &Difference, old: &Decoded, new: &Decoded) -> bool {
    let is_default = |side: &Decoded| match route.follow(&side.written).map(|it| &it.value) {
        None | Some(Value::Null | Value::Bool(false) | Value::Int(0)) => true,
        Some(Value::Text(text)) => {
            text.is_empty()
                || VOLUME_DEFAULTS.iter().any(|(path, it)| route.is_under(path) && **text == **it)
        }
        Some(_) => false,
    };
    let is_first_set = |path: &&str| route.is_under(path) && old.stored_at(path).is_none();
    !(MUTABLE_IN_VOLUME.iter().any(|path| route.is_under(path))
        || SETTABLE_ONCE_IN_VOLUME.iter().any(is_first_set)
        || (is_default(old) && is_default(new)))
}

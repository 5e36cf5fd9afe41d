//! Which edits the API server refuses in StorageClasses, VolumeAttributesClasses and
//! PersistentVolumes.

use super::refusal::{field_names, malformed, refused};
use crate::common::Problem;
use crate::common::yaml::{Difference, Edit, Value, diff};
use crate::model::k8s::{Decoded, Kind, Object, Shape, TEXT_MAP};
use crate::model::outcome::{Prediction, Refusal};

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

pub fn fixed_refusal(base: &Object, object: &Object) -> Result<Option<Prediction>, Problem> {
    let (old, new) = (decode(base)?, decode(object)?);
    if let Some(refusal) = malformed(object, &old.validation_errors, &new.validation_errors) {
        return Ok(Some(refusal));
    }
    let differences = old.differences(&new).into_iter();
    let (edits, help) = if object.is(Kind::VOLUME) {
        let help = "Revert this, or add a PersistentVolume and a PVC under new names and switch \
                    the workload to them.";
        (diff::edits(differences.filter(|it| is_fixed_in_volume(it, &old, &new))), help)
    } else {
        let mut edits =
            diff::edits(differences.filter(|it| !it.path.is_under("allowVolumeExpansion")));
        edits.extend(emptied_parameters(base, object));
        let help = if object.is(Kind::STORAGE_CLASS) {
            "Add a class under a new name. Existing volumes are not changed either way."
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
    Ok(refusal.map(|refusal| refusal.causes(edits).help(help)))
}

pub fn decode(object: &Object) -> Result<Decoded, Problem> {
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

fn is_fixed_in_volume(Difference { path, .. }: &Difference, old: &Decoded, new: &Decoded) -> bool {
    let is_default = |side: &Decoded| match path.follow(&side.written).map(|it| &it.value) {
        None | Some(Value::Null | Value::Bool(false) | Value::Int(0)) => true,
        Some(Value::Text(text)) => {
            text.is_empty()
                || VOLUME_DEFAULTS
                    .iter()
                    .any(|(prefix, it)| path.is_under(prefix) && **text == **it)
        }
        Some(_) => false,
    };
    let is_first_set = |prefix: &&str| path.is_under(prefix) && old.stored_at(prefix).is_none();
    !(MUTABLE_IN_VOLUME.iter().any(|prefix| path.is_under(prefix))
        || SETTABLE_ONCE_IN_VOLUME.iter().any(is_first_set)
        || (is_default(old) && is_default(new)))
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::storage::v1 as storage;

    use super::*;
    use crate::testing::assert_has_fields_of;

    #[test]
    fn every_field_of_the_api_is_known() {
        assert_has_fields_of::<storage::StorageClass>(STORAGE_CLASS, "");
        assert_has_fields_of::<storage::VolumeAttributesClass>(ATTRIBUTES_CLASS, "");
    }
}

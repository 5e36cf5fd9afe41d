//! A PVC or a claim template.

use crate::common::yaml::{Difference, Edit, FieldPath, Node};
use crate::common::{Problem, listed};
use crate::model::k8s::{Decoded, LABEL_SELECTOR, OBJECT_META, Quantity, Shape, schema};

pub const ACCESS_MODES: [&str; 4] =
    ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];

/// The older way to name a class. It wins over the field.
pub const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const SIZE: &str = "spec.resources.requests.storage";
const QUANTITIES: Shape = Shape::Map(&Shape::Quantity);

const CLAIM_SPEC: Shape = Shape::Struct(&[
    ("accessModes", Shape::List(&Shape::Text)),
    ("resources", Shape::Struct(&[("requests", QUANTITIES), ("limits", QUANTITIES)])),
    ("storageClassName", Shape::OptionalText),
    ("volumeAttributesClassName", Shape::OptionalText),
    ("volumeMode", Shape::Choice(&["Filesystem", "Block"])),
    ("volumeName", Shape::Text),
    ("selector", LABEL_SELECTOR),
    (
        "dataSource",
        Shape::OptionalStruct(&[
            ("apiGroup", Shape::OptionalText),
            ("kind", Shape::Text),
            ("name", Shape::Text),
        ]),
    ),
    (
        "dataSourceRef",
        Shape::OptionalStruct(&[
            ("apiGroup", Shape::OptionalText),
            ("kind", Shape::Text),
            ("name", Shape::Text),
            ("namespace", Shape::OptionalText),
        ]),
    ),
]);

const CLAIM: Shape = Shape::Struct(&[
    ("apiVersion", Shape::Skipped),
    ("kind", Shape::Skipped),
    ("metadata", OBJECT_META),
    ("spec", CLAIM_SPEC),
    (
        "status",
        Shape::Struct(&[
            ("phase", Shape::Defaulted("Pending")),
            ("accessModes", Shape::Any),
            ("capacity", QUANTITIES),
            ("conditions", Shape::Any),
            ("allocatedResources", QUANTITIES),
            ("allocatedResourceStatuses", Shape::Any),
            ("currentVolumeAttributesClassName", Shape::Any),
            ("modifyVolumeStatus", Shape::Any),
            ("healthStatus", Shape::Any),
        ]),
    ),
    // SOPS removes its own block before the object is applied.
    ("sops", Shape::Skipped),
]);

/// What a PVC or a claim template asks for.
#[derive(Clone, Debug)]
pub struct PvcSpec {
    pub name: String,
    /// `None` when it is absent or a placeholder.
    pub size: Option<Quantity>,
    pub decoded: Decoded,
}

/// What an edit of a claim is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PvcField {
    Grown,
    Shrunk,
    /// The size changed, but one of the two is not known.
    Size,
    Class,
    AttributesClass,
    AccessModes,
    VolumeMode,
    VolumeName,
    DataSource,
    /// A label or an annotation.
    Tag,
    OtherSpec,
    /// The name, the rest of the metadata, or the status.
    Other,
}

/// An edit of one field of a claim.
#[derive(Clone, Debug)]
pub struct PvcEdit {
    pub field: PvcField,
    pub path: FieldPath,
    pub edit: Edit,
}

impl PvcSpec {
    /// `field` is how messages refer to `node`: empty for a PVC of its own.
    pub fn read(field: impl Into<FieldPath>, node: &Node) -> Result<Self, Problem> {
        Ok(Self {
            name: node.text_at("metadata.name").unwrap_or_default().to_owned(),
            size: node.at(SIZE).map(schema::quantity).transpose()?.flatten(),
            decoded: Decoded::new(field, node, CLAIM)?,
        })
    }

    /// Whether a PVC has such a field, going by its first two keys.
    pub fn has_field(path: &FieldPath) -> bool {
        let inner = |shape: Shape, key: &str| match shape {
            Shape::Struct(fields) => fields.iter().find(|it| it.0 == key).map(|it| it.1),
            other => Some(other),
        };
        path.keys().take(2).try_fold(CLAIM, inner).is_some()
    }

    /// `None` stands for the default class, and `""` for no class.
    pub fn class(&self) -> Option<&str> {
        let written = &self.decoded.written;
        let annotation = written.at("metadata.annotations").and_then(|it| it.get(CLASS_ANNOTATION));
        annotation.or(written.at("spec.storageClassName"))?.text()
    }

    /// What the API server sees as changed in `new`.
    pub fn edits(&self, new: &Self) -> Vec<PvcEdit> {
        (self.decoded.differences(&new.decoded).into_iter())
            .map(|Difference { path, edit }| PvcEdit { field: self.field(new, &path), path, edit })
            .collect()
    }

    fn field(&self, new: &Self, path: &FieldPath) -> PvcField {
        const FIELDS: [(&str, PvcField); 10] = [
            ("spec.storageClassName", PvcField::Class),
            ("spec.volumeAttributesClassName", PvcField::AttributesClass),
            ("spec.accessModes", PvcField::AccessModes),
            ("spec.volumeMode", PvcField::VolumeMode),
            ("spec.volumeName", PvcField::VolumeName),
            ("spec.dataSource", PvcField::DataSource),
            ("spec.dataSourceRef", PvcField::DataSource),
            ("spec", PvcField::OtherSpec),
            ("metadata.labels", PvcField::Tag),
            ("metadata.annotations", PvcField::Tag),
        ];
        if path.is_under(SIZE) {
            return match self.size.zip(new.size) {
                Some((old, new)) if new > old => PvcField::Grown,
                Some(_) => PvcField::Shrunk,
                None => PvcField::Size,
            };
        }
        if path.is_under("metadata.annotations") && path.last_key() == Some(CLASS_ANNOTATION) {
            return PvcField::Class;
        }
        let known = FIELDS.iter().find(|(prefix, _)| path.is_under(prefix));
        known.map_or(PvcField::Other, |(_, field)| *field)
    }
}

impl PvcField {
    pub fn is_size(self) -> bool {
        matches!(self, Self::Grown | Self::Shrunk | Self::Size)
    }

    pub fn is_spec(self) -> bool {
        !matches!(self, Self::Tag | Self::Other)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Grown | Self::Shrunk | Self::Size => "size",
            Self::Class => "storage class",
            Self::AttributesClass => "attributes class",
            Self::AccessModes => "access modes",
            Self::VolumeMode => "volume mode",
            Self::VolumeName => "volume",
            Self::DataSource => "data source",
            Self::Tag | Self::Other => "metadata",
            Self::OtherSpec => "spec",
        }
    }
}

/// What the edits are about, in words: `size and storage class`.
pub fn nouns<'a>(edits: impl IntoIterator<Item = &'a PvcEdit>) -> String {
    listed(edits.into_iter().map(|edit| edit.field.noun()))
}

pub fn causes<'a>(edits: impl IntoIterator<Item = &'a PvcEdit>) -> Vec<Edit> {
    edits.into_iter().map(|edit| edit.edit.clone()).collect()
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1 as core;
    use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;

    use super::*;
    use crate::testing::assert_has_fields_of;

    #[test]
    fn every_field_of_the_api_is_known() {
        assert_has_fields_of::<core::PersistentVolumeClaim>(CLAIM, "");
        assert_has_fields_of::<meta::ObjectMeta>(CLAIM, "metadata");
        assert_has_fields_of::<core::PersistentVolumeClaimSpec>(CLAIM, "spec");
        assert_has_fields_of::<core::VolumeResourceRequirements>(CLAIM, "spec.resources");
        assert_has_fields_of::<meta::LabelSelector>(CLAIM, "spec.selector");
        assert_has_fields_of::<meta::LabelSelectorRequirement>(
            CLAIM,
            "spec.selector.matchExpressions",
        );
        assert_has_fields_of::<core::TypedLocalObjectReference>(CLAIM, "spec.dataSource");
        assert_has_fields_of::<core::TypedObjectReference>(CLAIM, "spec.dataSourceRef");
        assert_has_fields_of::<core::PersistentVolumeClaimStatus>(CLAIM, "status");
    }
}

//! A PVC or a claim template.

use super::schema::{self, Decoded, LABEL_SELECTOR, OBJECT_META, Shape};
use crate::edit::{Difference, Edit, Route};
use crate::problem::Problem;
use crate::quantity::Quantity;
use crate::yaml::Node;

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
        ]),
    ),
    // SOPS removes its own block before the object is applied.
    ("sops", Shape::Skipped),
]);

#[derive(Clone, Debug)]
pub struct Claim {
    pub name: String,
    /// `None` when it is absent or a placeholder.
    pub size: Option<Quantity>,
    pub tree: Decoded,
}

/// What an edit of a claim is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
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

#[derive(Clone, Debug)]
pub struct ClaimEdit {
    pub aspect: Aspect,
    pub route: Route,
    pub edit: Edit,
}

impl Claim {
    /// `field` is how messages refer to `node`: empty for a PVC of its own.
    pub fn read(field: impl Into<String>, node: &Node) -> Result<Self, Problem> {
        Ok(Self {
            name: node.text_at("metadata.name").unwrap_or_default().to_owned(),
            size: node.at(SIZE).map(schema::quantity).transpose()?.flatten(),
            tree: Decoded::new(field, node, CLAIM)?,
        })
    }

    /// `None` stands for the default class, and `""` for no class.
    pub fn class(&self) -> Option<&str> {
        let written = &self.tree.written;
        let annotation = written.at("metadata.annotations").and_then(|it| it.get(CLASS_ANNOTATION));
        annotation.or(written.at("spec.storageClassName"))?.text()
    }

    /// What the API server sees as changed in `new`.
    pub fn edits(&self, new: &Self) -> Vec<ClaimEdit> {
        (self.tree.differences(&new.tree).into_iter())
            .map(|Difference { route, edit }| ClaimEdit {
                aspect: self.aspect(new, &route),
                route,
                edit,
            })
            .collect()
    }

    fn aspect(&self, new: &Self, route: &Route) -> Aspect {
        const ASPECTS: [(&str, Aspect); 10] = [
            ("spec.storageClassName", Aspect::Class),
            ("spec.volumeAttributesClassName", Aspect::AttributesClass),
            ("spec.accessModes", Aspect::AccessModes),
            ("spec.volumeMode", Aspect::VolumeMode),
            ("spec.volumeName", Aspect::VolumeName),
            ("spec.dataSource", Aspect::DataSource),
            ("spec.dataSourceRef", Aspect::DataSource),
            ("spec", Aspect::OtherSpec),
            ("metadata.labels", Aspect::Tag),
            ("metadata.annotations", Aspect::Tag),
        ];
        if route.is_under(SIZE) {
            return match self.size.zip(new.size) {
                Some((old, new)) if new > old => Aspect::Grown,
                Some(_) => Aspect::Shrunk,
                None => Aspect::Size,
            };
        }
        if route.is_under("metadata.annotations") && route.last_key() == Some(CLASS_ANNOTATION) {
            return Aspect::Class;
        }
        let known = ASPECTS.iter().find(|(path, _)| route.is_under(path));
        known.map_or(Aspect::Other, |(_, aspect)| *aspect)
    }
}

impl Aspect {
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
pub fn nouns<'a>(edits: impl IntoIterator<Item = &'a ClaimEdit>) -> String {
    crate::words::listed(edits.into_iter().map(|edit| edit.aspect.noun()))
}

pub fn causes<'a>(edits: impl IntoIterator<Item = &'a ClaimEdit>) -> Vec<Edit> {
    edits.into_iter().map(|edit| edit.edit.clone()).collect()
}

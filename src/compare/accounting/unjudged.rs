//! An edit that looks like storage and got no verdict.

use crate::common::Unchecked;
use crate::compare::index::Deployment;
use crate::discover::ChangedFile;
use crate::model::k8s::Object;
use crate::model::outcome::{Cause, Prediction};

/// A storage edit that falls into something unchecked, such as a jsonnet file, and so gets a warning.
pub struct UncheckedEdit {
    pub place: EditedPlace,
    pub causes: Vec<Cause>,
    /// Why there is no verdict, and what would get one.
    pub why: Unchecked,
}

/// Where an edit with no verdict was made.
pub enum EditedPlace {
    /// An object that a deployment holds.
    Object(Box<Deployment>, Object),
    /// A file, and the object that is written there if there is one. However many deployments
    /// read it, the edit is one finding.
    File(ChangedFile, Option<Object>),
}

impl UncheckedEdit {
    pub(super) fn in_file(
        file: &ChangedFile,
        object: Option<&Object>,
        causes: Vec<Cause>,
        why: Unchecked,
    ) -> Self {
        Self { place: EditedPlace::File(file.clone(), object.cloned()), causes, why }
    }

    pub fn prediction(&self) -> Prediction {
        Prediction::unjudged(&self.why, self.causes.clone())
    }
}

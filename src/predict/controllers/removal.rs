//! An object that leaves git, and what takes its place.

use super::context::ModelledObject;
use crate::common::yaml::Edit;
use crate::model::outcome::{Assumption, Cause};

/// An object that leaves git, with the new one that takes its place, if any.
pub struct Removal<'a> {
    pub base: &'a ModelledObject<'a>,
    /// The new object that looks like this one renamed, moved or of another kind.
    pub successor: Option<&'a ModelledObject<'a>>,
    /// Whether that object uses none of the PVCs that exist.
    pub starts_empty: bool,
}

impl Removal<'_> {
    /// What the user did.
    pub fn clause(&self) -> String {
        let old = self.base.object;
        match self.successor.map(|successor| successor.object) {
            None => format!("{old} is removed"),
            Some(new) if new.kind() != old.kind() => format!("{old} is replaced by {new}"),
            Some(new) if new.group() != old.group() => {
                format!("{old} is replaced by the {} {new}", new.group())
            }
            Some(new) if new.name == old.name => {
                format!("{old} moves to namespace {}", new.effective_namespace())
            }
            Some(new) => format!("{old} is renamed to {}", new.name),
        }
    }

    pub fn causes(&self) -> Vec<Cause> {
        let old = self.base.object;
        let edits = self.successor.into_iter().flat_map(|successor| {
            let new = successor.object;
            let api_version = (old.group() != new.group()).then_some("apiVersion");
            let fields =
                ["kind", "metadata.name", "metadata.namespace"].into_iter().chain(api_version);
            fields.filter_map(|field| Edit::at(field, &old.root, &new.root))
        });
        let causes: Vec<Cause> = edits.map(Cause::from).collect();
        if causes.is_empty() { vec![Cause::removal(old)] } else { causes }
    }

    pub fn assumption(&self) -> Option<Assumption> {
        let (old, new) = (self.base.object, self.successor?.object);
        (old.namespace.is_none() != new.namespace.is_none()).then_some(Assumption::DefaultNamespace)
    }
}

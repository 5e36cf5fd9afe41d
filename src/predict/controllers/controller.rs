//! What a module must provide to teach vctlint a kind.

use super::adoption::{self, FoundPvcs};
use super::context::{ModelledObject, ObjectContext, Removal};
use super::deletion;
use crate::common::Problem;
use crate::model::k8s::Kind;
use crate::model::outcome::Outcome;
use crate::model::storage::Model;

/// What an apply does to an object, or the flaw in its manifest that keeps that from being known.
pub type Verdict = Result<Outcome, Problem>;

/// A controller says what a plain apply or delete does. Deployers are dealt with afterwards.
pub trait Controller: Sync {
    /// Empty for a controller that the registry falls back on.
    fn kinds(&self) -> Vec<Kind> {
        vec![]
    }

    /// A file that holds an object of `kind` which matters has one of these words.
    fn words<'k>(&self, kind: &'k Kind) -> Vec<&'k str> {
        vec![&kind.name]
    }

    /// Fails when the manifest is too broken to say which PVCs it has.
    fn model(&self, _: &ObjectContext<'_>) -> Result<Model, Problem> {
        Ok(Model::default())
    }

    /// Called for unchanged objects too, which must come out silent.
    fn update(&self, base: &ModelledObject<'_>, head: &ModelledObject<'_>) -> Verdict;

    /// `existing` holds the PVCs that are already there under the names that `head` wants.
    fn create(&self, head: &ModelledObject<'_>, existing: &[FoundPvcs<'_>]) -> Verdict {
        Ok(adoption::create(head, &[], existing))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        deletion::delete(removal)
    }
}

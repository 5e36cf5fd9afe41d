//! An edit that looks like storage and got no verdict.

use crate::common::{Unchecked, UncheckedKind};
use crate::compare::index::{Deployed, Deployment, Pair};
use crate::discover::ChangedFile;
use crate::model::k8s::Object;
use crate::model::outcome::{Cause, Prediction};
use crate::predict::ObjectPredictions;

pub struct Unjudged {
    pub(super) deployment: Deployment,
    pub(super) object: Object,
    pub(super) causes: Vec<Cause>,
    /// Why there is no verdict, and what would get one.
    pub(super) why: Unchecked,
}

impl Unjudged {
    /// The file stands for the deployment, so that one edit is one finding wherever it goes.
    pub(super) fn in_file(
        file: &ChangedFile,
        object: Option<&Object>,
        causes: Vec<Cause>,
        why: Unchecked,
    ) -> Self {
        Self {
            deployment: Deployment {
                changes: vec![file.clone()],
                ..Deployment::folder(&file.path)
            },
            object: object.cloned().unwrap_or_else(|| Object::file(&file.path)),
            causes,
            why,
        }
    }

    pub(super) fn unchecked(&self) -> Unchecked {
        Unchecked { kind: UncheckedKind::Warned, ..self.why.clone() }
    }

    pub fn predictions(&self) -> ObjectPredictions<'_> {
        let deployed = Deployed { deployment: &self.deployment, object: &self.object };

        ObjectPredictions {
            pair: Pair::Kept { base: deployed, head: deployed },
            predictions: vec![Prediction::unjudged(&self.why, self.causes.clone())],
            is_checked: false,
        }
    }
}

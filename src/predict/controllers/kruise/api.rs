//! What the webhook of Kruise and its schemas refuse in every kind.

use super::versions::KRUISE;
use crate::common::yaml::Edit;
use crate::model::k8s::{Kind, Object, Version};
use crate::model::outcome::{Prediction, Refusal};
use crate::model::remedy::{Precondition, Step};
use crate::predict::controllers::context::ObjectContext;
use crate::predict::controllers::refusal::{refused, refused_by_webhook};

const GROUP: &str = "apps.kruise.io";
pub const ADVANCED_STATEFUL_SET: Kind = Kind::new(GROUP, "StatefulSet");
pub const CLONE_SET: Kind = Kind::new(GROUP, "CloneSet");
pub const UNITED_DEPLOYMENT: Kind = Kind::new(GROUP, "UnitedDeployment");

pub fn denied(object: &Object, reason: &str) -> Prediction {
    refused_by_webhook(&KRUISE.title, object, Refusal::Immutable, reason)
}

/// A move to v1beta1 on a release that does not serve it. With no target named, a manifest in
/// v1beta1 means a build that does.
pub fn unserved_version(
    base: &Object,
    head: &ObjectContext<'_>,
    since: Version,
) -> Option<Prediction> {
    let version = head.config.chosen_version(&KRUISE).filter(|version| *version < since)?;
    let edit = Edit::at("apiVersion", &base.root, &head.object.root)?;
    (head.object.version() == "v1beta1").then(|| {
        refused(
            head.object,
            Refusal::Unserved,
            &format!("Kruise {version} does not serve it as v1beta1"),
        )
        .causes([edit])
        .help("Stay on v1alpha1 until Kruise is upgraded.")
    })
}

/// A way out in which pods are replaced, as `sentence` tells.
pub fn deleting_claims(sentence: &str) -> Step {
    let text = format!("{sentence} A CloneSet deletes the PVCs of each pod that it replaces.");
    Step::manual(text).destroying(Precondition::data_is_not_needed()).restarting()
}

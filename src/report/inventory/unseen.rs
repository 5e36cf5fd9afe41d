//! Storage that is in no row.

use crate::common::{Problem, Unchecked, UncheckedLog};
use crate::model::outcome::Cause;
use crate::model::storage::{Pods, PvcNames};
use crate::predict::controllers::ModelledObject;
use crate::report::findings::source_line;
use crate::sync::hands_storage_on;

pub fn unseen(objects: &[ModelledObject<'_>], log: &UncheckedLog) {
    for own in objects {
        let object = own.object;
        let add = |problem: Problem| {
            let span = source_line(own.deployment, &Cause::addition(own.written));
            let path = span.as_ref().map_or(&own.deployment.path, |it| it.path()).clone();
            log.add(Unchecked::unknowable(&path, Problem { span, ..problem }));
        };
        if own.kinds.holds_unmodelled_storage(object) && !hands_storage_on(object) {
            add(match object.unfetched_values() {
                Some(_) => Problem::new(format!(
                    "the release {} has storage values, and its chart was not fetched",
                    object.name
                ))
                .help("Run with `--fetch`."),
                None => Problem::new(format!(
                    "{object} seems to have storage, and its kind is not modelled"
                ))
                .help(format!(
                    "Describe {} in a profile: docs/profiles.md shows how.",
                    object.kind()
                )),
            });
        }
        for mount in own.model.pods.iter().flat_map(Pods::mounts) {
            let wanted = PvcNames::one(mount.claim);
            let makes_it = |it: &ModelledObject<'_>| {
                it.object.namespace == object.namespace
                    && it.deployment.may_share_cluster(own.deployment)
                    && it.model.volumes.iter().any(|it| it.names.shared_with(&wanted).is_some())
            };
            if !objects.iter().any(makes_it) {
                add(Problem::new(format!(
                    "{object} mounts the PVC {}, which nothing rendered makes",
                    mount.claim
                ))
                .help("If its manifest is in git, mend the deployment that holds it. Otherwise `--live` shows the PVC."));
            }
        }
    }
}

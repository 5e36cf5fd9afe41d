//! Built-in workloads with no claim templates. They matter when they mount a PVC.

use crate::edit::{self, Edit};
use crate::object::{Kind, Object};
use crate::predict::controller::{Controller, Scene, Subject};
use crate::predict::outcome::{Outcome, Refusal};
use crate::predict::pods::{self, Rollout};
use crate::predict::refusal::refused;
use crate::predict::steps::Step;
use crate::problem::Problem;
use crate::storage::model::Model;
use crate::storage::pod::Pods;
use crate::storage::schema::{Decoded, LABEL_SELECTOR};

const DEPLOYMENT: Kind = Kind::new("apps", "Deployment");
const DAEMON_SET: Kind = Kind::new("apps", "DaemonSet");
const REPLICA_SET: Kind = Kind::new("apps", "ReplicaSet");
const JOB: Kind = Kind::new("batch", "Job");
const CRON_JOB: Kind = Kind::new("batch", "CronJob");
const POD: Kind = Kind::new("", "Pod");

pub struct Workloads;

impl Controller for Workloads {
    fn kinds(&self) -> &[Kind] {
        &[DEPLOYMENT, DAEMON_SET, REPLICA_SET, JOB, CRON_JOB, POD]
    }

    fn words(&self) -> Vec<&str> {
        vec!["persistentVolumeClaim", "volumeClaimTemplate"]
    }

    fn model(&self, scene: &Scene<'_>) -> Result<Model, Problem> {
        let object = scene.object;
        let field = match object {
            _ if object.is(POD) => "spec",
            _ if object.is(CRON_JOB) => "spec.jobTemplate.spec.template.spec",
            _ => "spec.template.spec",
        };
        let is_scaled_to_zero = object.root.at("spec.replicas").and_then(|it| it.int()) == Some(0);
        let are_running = object.group() == DEPLOYMENT.group && !is_scaled_to_zero;
        Ok(Model {
            volumes: vec![],
            pods: Pods::read(&object.root, field, are_running, |_| false)?,
        })
    }

    fn update(&self, base: &Subject<'_>, head: &Subject<'_>) -> Result<Outcome, Problem> {
        let object = head.object;
        let is_judged = object.group() == DEPLOYMENT.group
            && (base.model.has_storage() || head.model.has_storage());
        let edits = if is_judged { selector_edits(base.object, object) } else { vec![] };
        if !edits.is_empty() {
            let reason = "its selector cannot change, so none of this update is applied";
            return Ok(Outcome::of([refused(object, Refusal::Immutable, reason)
                .causes(edits)
                .help("Revert this, or:")
                .steps([
                    Step::run(
                        "Delete it. Its pods stop until the sync; PVCs with their own manifests \
                         stay.",
                        [super::kubectl::on(object, "delete", "--cascade=foreground")],
                    )
                    .contested()
                    .restarting(),
                    Step::sync(),
                ])]));
        }
        let is_manual = object.is(REPLICA_SET)
            || object.root.is_true_at("spec.paused")
            || object.root.text_at("spec.updateStrategy.type") == Some("OnDelete");
        Ok(pods::judge(base, head, if is_manual { Rollout::Manual } else { Rollout::Automatic }))
    }
}

pub fn selector_edits(old: &Object, new: &Object) -> Vec<Edit> {
    let selector = |object: &Object| {
        Decoded::new("spec.selector", object.root.at("spec.selector")?, LABEL_SELECTOR).ok()
    };
    match (selector(old), selector(new)) {
        (Some(old), Some(new)) => edit::edits(old.differences(&new)),
        (Some(_), None) => Vec::from_iter(Edit::at("spec.selector", &old.root, &new.root)),
        // The beta APIs filled in a missing selector from the pod labels.
        (None, Some(_))
            if old.root.at("spec.template.metadata.labels")
                != new.root.at("spec.selector.matchLabels") =>
        {
            Vec::from_iter(Edit::at("spec.selector", &old.root, &new.root))
        }
        (None, _) => vec![],
    }
}

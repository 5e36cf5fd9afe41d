//! Two pods that need a claim which only one node, or one pod, can have.

use crate::common::yaml::{Edit, Node};
use crate::model::k8s::{Kind, Object, scaled, selects};
use crate::model::outcome::{Assumption, Cause, Intent, Prediction};
use crate::model::rules::Rule;
use crate::model::storage::{Mount, Pods, PvcGroup, PvcNames, PvcSpec, Reach};
use crate::predict::controllers::{ModelledObject, volumes};

const HOST: &str = "kubernetes.io/hostname";
/// Of `maxSurge` and `maxUnavailable`, in hundredths.
const DEFAULT_SHARE: u64 = 25;
const DECIDING_FIELDS: [&str; 5] = [
    "spec.replicas",
    "spec.strategy",
    "spec.template.spec.affinity",
    "spec.template.spec.nodeSelector",
    "spec.template.spec.nodeName",
];

/// Why two pods run at once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Overlap {
    Surge,
    Replicas,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    OneNode,
    OnePod,
}

pub fn introduced(
    base: Option<&ModelledObject<'_>>,
    head: &ModelledObject<'_>,
) -> Option<Prediction> {
    let (pods, overlap) = (head.model.pods.as_ref()?, Overlap::of(head.object, 0)?);
    let predict = |mount: Mount<'_>| {
        let mounts_it = |old: &&ModelledObject<'_>| {
            old.model.mounted().any(|it| it == PvcNames::one(mount.claim))
        };
        let edits = |old: &Object| DECIDING_FIELDS.map(|it| old.edit(head.object, it));
        let causes: Vec<Cause> = match base.filter(mounts_it) {
            Some(old) => edits(old.object).into_iter().flatten().map(Cause::from).collect(),
            None => {
                let field = pods.field.at("volumes").item(mount.volume);
                let field = field.at("persistentVolumeClaim.claimName");
                vec![Edit::new(field, None, Some(mount.node)).into()]
            }
        };
        let (mode, claim) = (!causes.is_empty()).then(|| contention(head, mount.claim))??;
        // Another claim that it had, in git or not, may have held it up in the same way.
        let was_so = |old: &ModelledObject<'_>| {
            let mut had = old.model.pods.iter().flat_map(Pods::mounts);
            // Coming back from no replicas brings nothing in.
            Overlap::of(old.object, 1) >= Some(overlap)
                && had.any(|it| {
                    old.cluster(old.side).pvc(it.claim).known().is_none() && it.claim != mount.claim
                        || contention(old, it.claim).is_some_and(|it| it.0 == mode)
                })
        };
        let pvcs = PvcGroup::one(mount.claim, claim.size);
        (!base.is_some_and(was_so))
            .then(|| describe(head, overlap, mode).causes(causes).pvcs([pvcs]))
    };
    pods.mounts().filter_map(predict).reduce(Prediction::merge)
}

impl Overlap {
    fn of(object: &Object, fewest_replicas: i128) -> Option<Self> {
        let root = &object.root;
        let replicas = root.at("spec.replicas").map_or(Some(1), Node::int)?.max(fewest_replicas);
        if replicas > 1 && object.group() == Kind::DEPLOYMENT.group {
            return Some(Self::Replicas);
        }
        let rolling = root.at("spec.strategy.rollingUpdate");
        let count = |key: &str, round: fn(u64) -> u64| match rolling.and_then(|it| it.get(key)) {
            Some(written) => scaled(written, 1, round),
            None => Some(round(DEFAULT_SHARE)),
        };
        let surges = replicas == 1
            && object.is(Kind::DEPLOYMENT)
            && root.text_at("spec.strategy.type").is_none_or(|it| it == "RollingUpdate")
            && count("maxSurge", |it| it.div_ceil(100))? > 0
            && count("maxUnavailable", |it| it / 100)? == 0;
        surges.then_some(Self::Surge)
    }
}

/// How a PVC keeps a second pod from starting, if it can.
fn contention(workload: &ModelledObject<'_>, name: &str) -> Option<(Mode, PvcSpec)> {
    let claim = PvcSpec::read("", &workload.cluster(workload.side).pvc(name).known()?.root).ok()?;
    let modes = claim.decoded.written.items_at("spec.accessModes");
    let are_all = |wanted| !modes.is_empty() && modes.iter().all(|it| it.text() == Some(wanted));
    if are_all("ReadWriteOncePod") {
        return Some((Mode::OnePod, claim));
    }
    if !are_all("ReadWriteOnce") {
        return None;
    }
    let spec = &workload.model.pods.as_ref()?.spec;
    let is_spread = has_term_for_itself(workload.object, spec, "podAntiAffinity");
    let is_together =
        has_term_for_itself(workload.object, spec, "podAffinity") || is_on_one_node(spec);
    let may_hang = (is_spread || !is_together)
        && match volumes::reach(workload, &claim) {
            Reach::AnyNode => false,
            Reach::OneNode => is_spread,
            Reach::Attached => true,
        };
    may_hang.then_some((Mode::OneNode, claim))
}

fn has_term_for_itself(object: &Object, spec: &Node, affinity: &str) -> bool {
    let labels = object.root.at("spec.template.metadata.labels");
    let terms = format!("affinity.{affinity}.requiredDuringSchedulingIgnoredDuringExecution");
    spec.items_at(&terms).iter().any(|term| {
        term.text_at("topologyKey") == Some(HOST)
            && term.get("labelSelector").is_some_and(|it| {
                selects(it, |key| labels?.get(key)?.scalar().map(Into::into)).is_ok_and(|is| is)
            })
    })
}

fn is_on_one_node(spec: &Node) -> bool {
    let terms = spec.items_at(
        "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms",
    );
    let names_one = |it: &Node| {
        (it.text_at("key"), it.text_at("operator"), it.items_at("values").len())
            == (Some(HOST), Some("In"), 1)
    };
    spec.get("nodeName").is_some()
        || spec.get("nodeSelector").is_some_and(|it| it.get(HOST).is_some())
        || matches!(terms, [term] if term.items_at("matchExpressions").iter().any(names_one))
}

fn describe(head: &ModelledObject<'_>, overlap: Overlap, mode: Mode) -> Prediction {
    let object = head.object;
    let prediction = match (mode, overlap) {
        (Mode::OnePod, Overlap::Surge) => Prediction::stalled(
            Intent::Unintended,
            format!(
                "Each rollout of {object} will hang: the new pod waits for a ReadWriteOncePod \
                 claim, which the old pod keeps until the new one is ready"
            ),
        ),
        (Mode::OnePod, Overlap::Replicas) => Prediction::stalled(
            Intent::Unintended,
            format!("Only one pod of {object} will start: they share a ReadWriteOncePod claim"),
        ),
        (Mode::OneNode, _) => {
            let sentence = match overlap {
                Overlap::Surge => format!(
                    "A rollout of {object} hangs whenever the new pod lands on another node: the \
                     old pod keeps its ReadWriteOnce claim until the new one is ready"
                ),
                Overlap::Replicas => format!(
                    "The pods of {object} share a ReadWriteOnce claim, so those on other nodes \
                     never start"
                ),
            };
            Prediction::hazard(Rule::RolloutMayHang, sentence)
                .assuming([Assumption::AttachesToOneNode])
        }
    };
    prediction.help(match overlap {
        Overlap::Surge => {
            "Set `spec.strategy.rollingUpdate` to `{maxSurge: 0, maxUnavailable: 1}`. On an \
             existing Deployment, server-side apply refuses `type: Recreate` until the live \
             `rollingUpdate` is cleared."
        }
        Overlap::Replicas => {
            "Keep one replica and a rollout that does not surge, use a ReadWriteMany claim, or give \
             each pod a claim of its own with a StatefulSet's template."
        }
    })
}

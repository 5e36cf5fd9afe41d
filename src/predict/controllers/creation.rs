//! Whether an object that a step deletes would be created again by the sync.

use super::classes;
use super::context::{ModelledObject, ObjectContext};
use super::refusal::refused;
use crate::common::yaml::{Difference, Node, is_placeholder};
use crate::common::{Side, listed};
use crate::model::k8s::{Kind, Object, is_label_value, selects};
use crate::model::outcome::{Prediction, Refusal};
use crate::model::remedy::{Precondition, Requirement, Step};
use crate::model::storage::{ACCESS_MODES, PvcSpec, name_of};
use crate::render::RANDOM;

/// Each pod gets a label that holds the name of its set, a dash and a hash of ten letters.
const LONGEST_SET_NAME: usize = 52;

/// The keys whose values are checked before a step is offered, or cannot be wrong.
const VALIDATED: [&str; 12] = [
    "accessModes",
    "image",
    "labels",
    "matchLabels",
    "minReadySeconds",
    "ordinals",
    "persistentVolumeClaimRetentionPolicy",
    "podManagementPolicy",
    "replicas",
    "revisionHistoryLimit",
    "storage",
    "volumeMode",
];

/// The preconditions of a step that deletes `base`, for the sync to create `head` in its place.
pub fn preconditions(base: &ModelledObject<'_>, head: &ModelledObject<'_>) -> Vec<Precondition> {
    let (deployer, owner) = (&head.deployment.deployer, head.deployment.owner.as_ref());
    let mut all = vec![can_be_created(base, head), sync_creates_it(head)];
    if !head.object.is(Kind::STORAGE_CLASS) {
        all.push(deployer.failed_upgrade_keeps(head.object, owner));
    }
    if base.object.identity() != head.object.identity() {
        all.push(deployer.failed_upgrade_keeps_name(head.object, owner));
    }
    all
}

fn can_be_created(base: &ModelledObject<'_>, head: &ModelledObject<'_>) -> Precondition {
    let (name, object) = (Requirement::CanBeCreated, head.object);
    // Base runs, so a webhook must be mending whatever its own pods lack.
    let tolerated = pod_faults(base);
    let mut faults = refusals(head);
    faults.extend(pod_faults(head).into_iter().filter(|fault| !tolerated.contains(fault)));
    if !faults.is_empty() {
        return name.fails(format!(
            "Do not delete {}: it would not come back, since {}. \
             Correct that and check again, or revert this.",
            base.object,
            listed(faults)
        ));
    }
    let differences = base.object.differences(object);
    let is_validated_here = |Difference { path, edit }: &Difference| match path.last_key() {
        Some("storageClassName" | "serviceName") => {
            edit.new.as_ref().and_then(|it| it.scalar()).is_none_or(|name| is_plain_name(&name))
        }
        Some("name") if path.is_under("metadata") => true,
        _ => path.keys().any(|key| VALIDATED.contains(&key)),
    };
    if differences.iter().all(is_validated_here) {
        return name.holds();
    }
    name.prepared(Step::manual(format!(
        "Check that the rest of the new {object} is valid: given its rendered manifest, `kubectl \
         create --dry-run=server` must answer with no error but `AlreadyExists`."
    )))
}

/// Whether it is a DNS label, and so valid as the name of a class or a Service.
fn is_plain_name(name: &str) -> bool {
    is_label_value(name) && !name.contains(|it: char| it.is_ascii_uppercase() || "._".contains(it))
}

fn sync_creates_it(head: &ModelledObject<'_>) -> Precondition {
    let name = Requirement::SyncCreatesIt;
    if let Some(suspension) = head.deployment.deployer.suspension() {
        let object = head.object;
        return name
            .fails(format!("Delete nothing yet: {suspension}, so no sync creates {object}."));
    }
    match head.deployment.scenario.promotion() {
        Some(hold) => name.prepared(Step::manual(format!(
            "Wait until {} is about to get this change, which `{}` holds back. Before that, a sync \
             brings the old objects back.",
            hold.owner, hold.pin
        ))),
        None => name.holds(),
    }
}

/// The refusal of an edit of an immutable field. A deployer that forces it deletes the object, so
/// it matters whether head is valid as a new one.
pub fn refused_update(
    base: &ModelledObject<'_>,
    head: &ModelledObject<'_>,
    reason: &str,
) -> Prediction {
    // Base is taken to be live, so the server did not mind what base lacks too.
    let (tolerated, mut faults) = (refusals(base), refusals(head));
    faults.retain(|fault| !tolerated.contains(fault));
    if faults.is_empty() {
        return refused(head.object, Refusal::Immutable, reason);
    }
    let reason = format!("{reason}. It is invalid as a new object too, since {}", listed(faults));
    refused(head.object, Refusal::Invalid, &reason)
}

/// The refusal of `sent`, which is `head` with some live fields, if that breaks its pods.
pub fn lacking_mounts(head: &ModelledObject<'_>, sent: &ModelledObject<'_>) -> Option<Prediction> {
    let (tolerated, mut faults) = (pod_faults(head), pod_faults(sent));
    faults.retain(|fault| !tolerated.contains(fault));
    let reason = format!("Argo CD sends the live claim templates, so {}", listed(&faults));
    let help = "Take the rule for the claim templates out of `ignoreDifferences`, and check again.";
    (!faults.is_empty()).then(|| refused(head.object, Refusal::Invalid, &reason).help(help))
}

/// Why the API server would refuse `head` as a new object, each as a clause.
fn refusals(head: &ModelledObject<'_>) -> Vec<String> {
    let root = &head.object.root;
    let mut faults: Vec<String> =
        head.model.volumes.iter().flat_map(|volume| claim_faults(&volume.claim)).collect();
    if head.object.is(Kind::STORAGE_CLASS) && root.filled_at("provisioner").is_none() {
        faults.push("it has no `provisioner`".to_owned());
    }
    if head.model.pods.is_some() && head.object.group().starts_with("apps") {
        faults.extend(selector_fault(head.object));
        faults.extend(label_faults(root.at("spec.template.metadata.labels")));
    }
    faults.extend(label_faults(root.at("metadata.labels")));
    let name = &head.object.name;
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || "-.".contains(it);
    if name != RANDOM && !is_placeholder(name) && !name.chars().all(is_allowed) {
        faults.push(format!("`{name}` is no valid name"));
    }
    faults
}

fn claim_faults(claim: &PvcSpec) -> Vec<String> {
    let written = &claim.decoded.written;
    let modes = written.items_at("spec.accessModes");
    let is_unknown =
        |mode: &&Node| !mode.is_placeholder() && !ACCESS_MODES.contains(&mode.text().unwrap_or(""));
    let mut faults = Vec::new();
    if modes.is_empty() && !written.at("spec.accessModes").is_some_and(Node::is_placeholder) {
        faults.push("has no `accessModes`".to_owned());
    }
    if let Some(mode) = modes.iter().find(is_unknown) {
        faults.push(format!("has the unknown access mode `{}`", mode.display()));
    }
    if modes.len() > 1 && modes.iter().any(|it| it.text() == Some("ReadWriteOncePod")) {
        faults.push("has another access mode beside ReadWriteOncePod".to_owned());
    }
    if written.at("spec.resources.requests.storage").is_none()
        || claim.size.is_some_and(|size| size.started_gibibytes() <= 0)
    {
        faults.push("requests no storage".to_owned());
    }
    let faults = faults.into_iter().map(|fault| format!("the claim `{}` {fault}", claim.name));
    faults.chain(label_faults(written.at("metadata.labels"))).collect()
}

fn selector_fault(object: &Object) -> Option<String> {
    let filled = object
        .root
        .at("spec.selector")
        .filter(|it| it.children().any(|it| it.children().next().is_some()));
    let Some(selector) = filled else {
        // The beta APIs filled in a missing selector from the pod labels.
        return (object.version() == "v1").then(|| "it has no `selector`".to_owned());
    };
    let labels = object.root.at("spec.template.metadata.labels");
    let matches = selects(selector, |key| Some(labels?.get(key)?.scalar()?.into_owned()));
    (!matches.unwrap_or(false)).then(|| "its `selector` does not match its pod labels".to_owned())
}

fn label_faults(labels: Option<&Node>) -> impl Iterator<Item = String> {
    let entries = labels.into_iter().flat_map(Node::entries);
    let is_valid = |text: &str| is_label_value(text) || text == RANDOM;
    let invalid =
        entries.filter(move |it| !it.node.is_null() && !it.node.text().is_some_and(is_valid));
    invalid
        .map(|it| format!("`{}` is no valid value for the label `{}`", it.node.display(), it.key))
}

/// Why the pods of a workload could not be made, each as a clause.
fn pod_faults(workload: &ModelledObject<'_>) -> Vec<String> {
    let Some(pods) = &workload.model.pods else { return vec![] };
    let containers = pods.spec.items_at("containers");
    let mut faults =
        Vec::from_iter(containers.is_empty().then(|| "it has no container".to_owned()));
    if workload.object.is(Kind::STATEFUL_SET) && workload.object.name.len() > LONGEST_SET_NAME {
        faults.push(format!("a set whose name has over {LONGEST_SET_NAME} letters gets no pods"));
    }
    for container in containers.iter().chain(pods.spec.items_at("initContainers")) {
        if container.filled_at("image").is_none() {
            faults.push(format!("the container `{}` has no image", name_of(container)));
        }
        for name in container.items_at("volumeMounts").iter().map(name_of) {
            let is_claim = workload.model.volumes.iter().any(|it| it.claim.name == name);
            if !is_claim && pods.volume(name).is_none() {
                faults.push(format!("no volume has the name of the mount `{name}`"));
            }
        }
    }
    faults
}

/// For a step that deletes a PVC, so that its controller makes a new one from `claim`.
pub fn claim_can_be_provisioned(claim: &PvcSpec, head: &ObjectContext<'_>) -> Precondition {
    let name = Requirement::CanBeCreated;
    match claim.class() {
        None => name.holds(),
        Some("") => name.stated("The new PVC has no class, so have a free volume ready for it."),
        Some(class) if classes::is_removed(class, head) => {
            name.fails(format!("Do not delete a PVC: this change removes StorageClass {class}."))
        }
        Some(class) if head.cluster(Side::Head).storage_class(class).known().is_some() => {
            name.holds()
        }
        Some(class) => name.stated(format!("Check that StorageClass {class} exists.")),
    }
}

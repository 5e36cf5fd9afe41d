//! A new PVC that Argo CD waits for, while the PVC waits for a pod of a later sync wave.

use crate::common::Side;
use crate::compare::index::Deployed;
use crate::model::k8s::Kind;
use crate::model::outcome::{Cause, Intent, Prediction};
use crate::model::storage::PvcNames;
use crate::predict::controllers::{ModelledObject, default_name};

pub fn introduced(head: &ModelledObject<'_>) -> Option<Prediction> {
    let (pvc, deployment) = (head.object, head.deployment);
    if !pvc.is(Kind::PVC) || !pvc.is_pvc_without_volume() {
        return None;
    }
    let wave_of = |object| deployment.deployer.wave_of(object);
    let own = wave_of(pvc)?;
    let mounts_it = |object: &&_| {
        let model = head.model_of(Deployed { deployment, object }, Side::Head);
        model.is_ok_and(|it| it.mounted().any(|names| names == PvcNames::one(&pvc.name)))
    };
    if deployment.objects.iter().all(|it| wave_of(it).is_none_or(|wave| wave <= own)) {
        return None;
    }
    let users = deployment.objects.iter().filter(|it| it.namespace == pvc.namespace);
    let first = users.filter(mounts_it).min_by_key(|it| wave_of(it))?;
    if wave_of(first)? <= own {
        return None;
    }
    let written = head.model.volumes.first()?.claim.class().map(str::to_owned);
    let name = written.or_else(|| default_name(head))?;
    let class = head.cluster(Side::Head).storage_class(&name).known()?.object;
    let sentence = format!(
        "The sync will wait for ever: {class} binds {pvc} only once a pod uses it, and {first} is \
         in a later sync wave"
    );
    let stalled = Prediction::stalled(Intent::Unintended, sentence).causes([Cause::addition(pvc)]);
    let help = format!("Put {pvc} into the same `sync-wave` as {first}.");
    (class.root.text_at("volumeBindingMode") == Some("WaitForFirstConsumer"))
        .then(|| stalled.pvcs(head.model.pvcs()).help(help))
}

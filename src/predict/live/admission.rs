//! What a namespace's quotas and limits, and Helm, make of more storage.

use std::collections::HashMap;

use crate::common::Side;
use crate::common::yaml::Node;
use crate::compare::index::Pair;
use crate::input::live::{ClusterSnapshot, LiveClaim, Presence, Quota};
use crate::model::k8s::{Kind, Object, Quantity};
use crate::model::outcome::{Cause, Fact, Intent, Outcome, Prediction, Refusal};
use crate::model::rules::Rule;
use crate::model::storage::{PvcGroup, PvcSpec};
use crate::predict::controllers::{ModelledObject, ObjectContext, refused};

const QUOTA: &str = "ResourceQuota";
const LIMIT_RANGE: &str = "LimitRange";
const RAISE_LIMIT: &str = "Raise that limit first, or ask for less.";
const SIZE: &str = "spec.resources.requests.storage";

/// What the objects before have taken of each quota, by cluster, namespace, quota and resource.
#[derive(Default)]
pub struct Admission(HashMap<(*const ClusterSnapshot, String, String, String), Quantity>);

/// More storage of one class.
struct Request {
    class: String,
    /// The size of each PVC.
    size: Quantity,
    storage: Quantity,
    new_claims: u64,
}

impl Admission {
    /// `outcome` is what a plain apply does if nothing here stops it.
    pub fn apply(&mut self, pair: &Pair<ModelledObject<'_>>, mut outcome: Outcome) -> Outcome {
        let Some(head) = pair.head().filter(|it| it.live.is_some() && outcome.is_applied()) else {
            return outcome;
        };
        if head.object.is(Kind::STATEFUL_SET) {
            outcome.predictions.extend(self.of_set(pair.base(), head));
        } else if head.object.is(Kind::PVC)
            && let Some(own) = self.of_claim(pair.base(), head)
        {
            if !own.effects.is_empty() {
                outcome.predictions.clear();
            }
            outcome.predictions.push(own.pvcs(head.model.pvcs()));
        }
        outcome
    }

    fn of_claim(
        &mut self,
        base: Option<&ModelledObject<'_>>,
        head: &ModelledObject<'_>,
    ) -> Option<Prediction> {
        let (claim, object) = (&head.model.volumes.first()?.claim, head.object);
        let size = claim.size?;
        let (request, causes, live) = match (head.live?.claim(object, &object.name), base) {
            (Presence::Found(live), Some(base)) => {
                let causes = base.object.differences(object).into_iter().map(|it| it.edit.into());
                let (class, storage) = (live.class.clone(), size.beyond(live.size?));
                (Request { class, size, storage, new_claims: 0 }, causes.collect(), Some(live))
            }
            (Presence::Absent, _) => {
                (Request::of(head, claim, 1)?, vec![Cause::addition(object)], None)
            }
            _ => return None,
        };
        let refusal = (!causes.is_empty()).then(|| self.obstacle(head, &request))?;
        let refusal = refusal.map(|(reason, fact)| {
            refused(object, Refusal::Forbidden, &reason).assuming([fact]).help(RAISE_LIMIT)
        });
        Some(refusal.or_else(|| helm_conflict(base?, head, live?))?.causes(causes))
    }

    fn of_set(
        &mut self,
        base: Option<&ModelledObject<'_>>,
        head: &ModelledObject<'_>,
    ) -> Option<Prediction> {
        let (snapshot, object) = (head.live.filter(|it| it.has_any(&Kind::PVC))?, head.object);
        let count = base.and_then(|it| it.object.edit(object, "spec.replicas"));
        let cause = count.map(Cause::from).or(base.is_none().then(|| Cause::addition(object)))?;
        head.model.volumes.iter().find_map(|volume| {
            let mut missing = Vec::from_iter(volume.pvcs());
            for claim in snapshot.claims_of(object, &volume.names) {
                PvcGroup::remove(&mut missing, &claim.group().names);
            }
            let count = Some(PvcGroup::count(&missing)).filter(|it| *it > 0)?;
            let (reason, fact) = self.obstacle(head, &Request::of(head, &volume.claim, count)?)?;
            let sentence =
                format!("{object} will not get all its pods, as their PVCs are refused: {reason}");
            let stalled = Prediction::stalled(Intent::Unintended, sentence).causes([cause.clone()]);
            Some(stalled.pvcs(missing).assuming([fact]).help(RAISE_LIMIT))
        })
    }

    /// Why a request is refused, as a clause. One that is not counts against the quotas from here on.
    fn obstacle(&mut self, head: &ObjectContext<'_>, request: &Request) -> Option<(String, Fact)> {
        let (snapshot, namespace) = (head.live?, head.object.effective_namespace());
        let contents = snapshot.beside(head.object)?;
        for limit in &contents.size_limits {
            let written = |range: &Node| {
                let limits = range.items_at("spec.limits").iter();
                let own = limits.filter(|it| it.text_at("type") == Some(&Kind::PVC.name));
                own.filter_map(|it| it.filled_at("max.storage")?.parse().ok()).min()
            };
            let most = after_sync(head, LIMIT_RANGE, &limit.name, limit.most, written);
            if let Some(most) = most.filter(|most| request.size > *most) {
                let reason = format!("{LIMIT_RANGE} {} allows a PVC at most {most}", limit.name);
                return Some((reason, Fact::Limit(LIMIT_RANGE, limit.name.clone())));
            }
        }
        let (cluster, mut taken) = (std::ptr::from_ref(snapshot), Vec::new());
        for Quota { name, resources } in &contents.quotas {
            for (resource, more) in request.amounts() {
                let Some((used, hard)) = resources.get(&resource) else { continue };
                let written =
                    |quota: &Node| quota.at("spec.hard")?.get(&resource)?.scalar()?.parse().ok();
                let Some(hard) = after_sync(head, QUOTA, name, *hard, written) else { continue };
                let key = (cluster, namespace.to_owned(), name.clone(), resource.clone());
                let used = *self.0.get(&key).unwrap_or(used);
                let total = Quantity::total([(used, 1), (more, 1)])?;
                if total > hard && total > used {
                    let reason = format!(
                        "{QUOTA} {name} allows {hard} of `{resource}`, and this makes it {total}"
                    );
                    return Some((reason, Fact::Limit(QUOTA, name.clone())));
                }
                taken.push((key, total));
            }
        }
        self.0.extend(taken);
        None
    }
}

impl Request {
    fn of(head: &ObjectContext<'_>, claim: &PvcSpec, new_claims: u64) -> Option<Self> {
        let default = || Some(head.live?.classes.values().find(|it| it.is_default)?.name.as_str());
        let (class, size) =
            (claim.class().or_else(default).unwrap_or_default().to_owned(), claim.size?);
        Some(Self { class, size, storage: Quantity::total([(size, new_claims)])?, new_claims })
    }

    /// By the names that a quota has for them.
    fn amounts(&self) -> Vec<(String, Quantity)> {
        let count = self.new_claims.to_string().parse().ok();
        let own = [
            ("requests.storage", Some(self.storage)),
            ("persistentvolumeclaims", count),
            ("count/persistentvolumeclaims", count),
        ];
        let prefixes = [String::new(), format!("{}.storageclass.storage.k8s.io/", self.class)];
        let named = prefixes
            .iter()
            .flat_map(|prefix| own.map(|(key, amount)| Some((format!("{prefix}{key}"), amount?))));
        named.flatten().collect()
    }
}

/// A limit that this change writes is applied before the PVC.
fn after_sync(
    head: &ObjectContext<'_>,
    kind: &str,
    name: &str,
    live: Quantity,
    read: impl Fn(&Node) -> Option<Quantity>,
) -> Option<Quantity> {
    let is_it = |it: &&Object| {
        (it.kind(), &*it.name, it.effective_namespace())
            == (kind, name, head.object.effective_namespace())
    };
    let [old, new] = Side::BOTH.map(|side| {
        let near =
            head.search.reached(side).iter().filter(|it| it.may_share_cluster(head.deployment));
        near.flat_map(|it| &it.objects).find(is_it).map(|it| &it.root)
    });
    if old == new { Some(live) } else { new.and_then(read) }
}

/// Helm 4 applies on the server, and does not take a field from whoever has changed it.
fn helm_conflict(
    base: &ModelledObject<'_>,
    head: &ModelledObject<'_>,
    live: &LiveClaim,
) -> Option<Prediction> {
    let (deployer, object) = (&head.deployment.deployer, head.object);
    let is_helms = deployer.is_helm_by_hand() && deployer.is_applied_by_helm(object);
    let was_resized = base.written.edit(base.object, SIZE).is_some();
    if !is_helms || !was_resized || head.model.volumes.first()?.claim.size == live.size {
        return None;
    }
    let others = live.size_managers.iter().flatten().filter(|it| !it.applies && it.name != "helm");
    let by = others.map(|it| it.name.as_str()).next().unwrap_or("someone else");
    let sentence = format!(
        "Under server-side apply, Helm 4 stops on a conflict: {by} has changed the size of {object}"
    );
    Some(
        Prediction::new(Rule::DependsOnCluster, sentence)
            .help("Upgrade with `--force-conflicts` that once."),
    )
}

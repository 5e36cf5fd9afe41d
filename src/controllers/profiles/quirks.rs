//! What does not fit a table.

use super::conditions::ChangeContext;
use super::layout::Member;
use crate::common::Side;
use crate::config::Quirk;
use crate::k8s::{Kind, Object, Quantity, schema};
use crate::yaml::Node;

const AUTOSCALER: Kind = Kind::new("autoscaling.k8s.elastic.co", "ElasticsearchAutoscaler");
const STRIMZI_CLUSTER: &str = "strimzi.io/cluster";
const KAFKA: Kind = Kind::new("kafka.strimzi.io", "Kafka");
const NODE_POOL: Kind = Kind::new("kafka.strimzi.io", "KafkaNodePool");

pub fn holds(quirk: Quirk, ChangeContext { base, head, .. }: &ChangeContext<'_>) -> bool {
    let object = head.context.object;
    let neighbours = |kind| {
        let all = head.context.nearby(Side::Head, &kind).into_iter();
        all.filter(|it| it.namespace.is_none() || it.namespace == object.namespace)
    };
    let both = |size: fn(&Member<'_>) -> Option<Quantity>| {
        base.member.and_then(size).zip(head.member.and_then(size))
    };
    let grown = || {
        let has_grown = |old: &&Member<'_>| {
            head.set
                .iter()
                .flat_map(|it| &it.members)
                .any(|new| new.name == old.name && new.volume.claim.size > old.volume.claim.size)
        };
        base.set.into_iter().flat_map(|it| &it.members).filter(has_grown)
    };
    match quirk {
        Quirk::SameWholeGib => both(|it| it.volume.claim.size)
            .is_some_and(|(old, new)| old.whole_gibibytes() == new.whole_gibibytes()),
        Quirk::NoRoomBelowLimit => both(capped_size).is_some_and(|(old, new)| new <= old),
        Quirk::BelowTemplate => {
            let sizes = [
                "spec.storage.size",
                "spec.storage.volumeClaimTemplate.resources.requests.storage",
            ];
            let [size, request] = sizes.map(|it| amount(&object.root, it));
            size.is_some() && size < request
        }
        Quirk::PersistenceGrows => grown().any(|it| it.name == "persistence"),
        Quirk::SomeClaimGrows => grown().next().is_some(),
        Quirk::NoClaimGrows => grown().next().is_none(),
        Quirk::NoNodeRemains => object
            .root
            .items_at("spec.nodeSets")
            .iter()
            .all(|it| it.get("count").and_then(Node::int).unwrap_or(0) == 0),
        Quirk::KafkaPaused => {
            let cluster = object.label(STRIMZI_CLUSTER).and_then(Node::text);
            let is_paused = |kafka: &Object| {
                kafka
                    .annotation("strimzi.io/pause-reconciliation")
                    .is_some_and(|it| it.scalar().as_deref() == Some("true"))
            };
            if object.is(KAFKA) {
                is_paused(object)
            } else {
                neighbours(KAFKA).any(|it| Some(&*it.name) == cluster && is_paused(&it))
            }
        }
        Quirk::Autoscaled => neighbours(AUTOSCALER)
            .any(|it| it.root.text_at("spec.elasticsearchRef.name") == Some(&object.name)),
        Quirk::PoolsRemain => neighbours(NODE_POOL)
            .any(|it| it.label(STRIMZI_CLUSTER).and_then(Node::text) == Some(&object.name)),
    }
}

fn amount(root: &Node, path: &str) -> Option<Quantity> {
    schema::quantity(root.at(path)?).ok()?
}

fn capped_size(member: &Member<'_>) -> Option<Quantity> {
    let size = member.volume.claim.size?;
    Some(
        amount(&member.written, "spec.resources.limits.storage")
            .map_or(size, |limit| limit.min(size)),
    )
}

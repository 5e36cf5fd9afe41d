//! What does not fit a table.

use super::conditions::Context;
use super::layout::{Member, Set};
use crate::object::Kind;
use crate::place::Side;
use crate::profile::Quirk;
use crate::quantity::Quantity;
use crate::storage::schema;
use crate::yaml::Node;

const AUTOSCALER: Kind = Kind::new("autoscaling.k8s.elastic.co", "ElasticsearchAutoscaler");
const NODE_POOL: Kind = Kind::new("kafka.strimzi.io", "KafkaNodePool");

pub fn holds(quirk: Quirk, Context { base, head, .. }: &Context<'_>) -> bool {
    let object = head.scene.object;
    let neighbours = |kind| {
        let all = head.scene.nearby(Side::Head, kind).into_iter();
        all.filter(|it| it.namespace.is_none() || it.namespace == object.namespace)
    };
    let both = |size: fn(&Member<'_>) -> Option<Quantity>| {
        base.member.and_then(size).zip(head.member.and_then(size))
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
            matches!(sizes.map(|it| amount(&object.root, it)), [Some(size), Some(request)] if size < request)
        }
        Quirk::PersistenceGrows => {
            let size = |set: Option<&Set<'_>>| {
                set?.members.iter().find(|it| it.name == "persistence")?.volume.claim.size
            };
            size(base.set).zip(size(head.set)).is_some_and(|(old, new)| new > old)
        }
        Quirk::Autoscaled => neighbours(AUTOSCALER)
            .any(|it| it.root.text_at("spec.elasticsearchRef.name") == Some(&object.name)),
        Quirk::PoolsRemain => neighbours(NODE_POOL)
            .any(|it| it.label("strimzi.io/cluster").and_then(Node::text) == Some(&object.name)),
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

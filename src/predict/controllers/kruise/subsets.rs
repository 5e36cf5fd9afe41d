//! How a UnitedDeployment shares its replicas among its subsets.

use std::collections::BTreeMap;

use crate::common::Problem;
use crate::common::yaml::Node;
use crate::model::k8s::{Object, count_at, scaled};
use crate::model::storage::name_of;

pub const SUBSETS: &str = "spec.topology.subsets";

/// Replicas by subset name.
pub type Allocation = BTreeMap<String, u64>;

/// `current` is what the subsets have now: a remainder goes to those that have the most.
pub fn allocate(object: &Object, current: &Allocation) -> Result<Allocation, Problem> {
    let subsets = object.root.items_at(SUBSETS);
    let total = count_at(&object.root, "spec.replicas")?.unwrap_or(0);
    let share = |subset: &Node, key: &str| {
        scaled(subset.get(key)?, total, |hundredths| hundredths.saturating_add(50) / 100)
    };
    let mut left = total;
    let mut take = |wanted: u64| {
        let taken = wanted.min(left);
        left -= taken;
        taken
    };

    if subsets.iter().any(|it| it.get("minReplicas").or(it.get("maxReplicas")).is_some()) {
        // Every subset gets its minimum, then each is filled to its maximum, in order.
        let minimums: Vec<u64> =
            subsets.iter().map(|it| take(share(it, "minReplicas").unwrap_or(0))).collect();
        let fill = |(subset, minimum): (&Node, u64)| {
            let room = share(subset, "maxReplicas").unwrap_or(total).saturating_sub(minimum);
            (name_of(subset).to_owned(), minimum + take(room))
        };
        return Ok(subsets.iter().zip(minimums).map(fill).collect());
    }

    let mut allocation = Allocation::new();
    let mut sharing = Vec::new();
    for subset in subsets {
        match share(subset, "replicas") {
            Some(replicas) => {
                take(replicas);
                allocation.insert(
                    name_of(subset).to_owned(),
                    replicas.min(i32::MAX.unsigned_abs().into()),
                );
            }
            None => sharing.push(name_of(subset)),
        }
    }
    sharing.sort_by_key(|name| (current.get(*name).copied().unwrap_or(0), *name));
    let count = sharing.len() as u64;
    for (rank, name) in (0..).zip(sharing.into_iter().rev()) {
        allocation.insert(name.to_owned(), left / count + u64::from(rank < left % count));
    }
    Ok(allocation)
}

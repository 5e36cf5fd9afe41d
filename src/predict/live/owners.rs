//! A PVC's `ownerReferences`, and not its set's policy, decide whether it goes with the set.

use crate::input::live::{LiveClaim, LiveSet};
use crate::model::k8s::Kind;
use crate::model::outcome::{Effect, Fact, Orphaning, Outcome, ReleasedPvcs};
use crate::model::rules::Rule;
use crate::model::storage::{
    DecidedBy, Model, Ordinals, OwnedPvcs, PvcGroup, PvcNames, Retention, RetentionPolicy,
};
use crate::predict::controllers::{ModelledObject, ObjectContext};

fn live_set<'a>(context: &ObjectContext<'a>) -> Option<&'a LiveSet> {
    if context.object.is(Kind::STATEFUL_SET) {
        context.live?.set(context.object).found()
    } else {
        None
    }
}

/// Splits off the PVCs that will not do what the policy says, and adds those that a scale-down
/// left and that the set still owns.
pub fn by_owners(context: &ObjectContext<'_>, model: Model) -> Model {
    let Some((set, contents)) =
        live_set(context).zip(context.live.and_then(|it| it.beside(context.object)))
    else {
        return model;
    };
    let split = |volume: OwnedPvcs| {
        let stem = volume.names.stem();
        let ordinals = |goes: bool| -> Ordinals {
            let own =
                contents.claims_from(stem).filter(|it| it.is_owned_only_by(&set.meta.uid) == goes);
            let names = own.map(|it| PvcNames::one(&it.name)).filter(|it| it.stem() == stem);
            names.filter_map(|it| it.ordinals()?.ranges().next().cloned()).collect()
        };
        let current = volume.names.ordinals().cloned().unwrap_or_default();
        let (deleted, kept) = (ordinals(true), ordinals(false).shared_with(&current));
        let (other, policy) = match volume.on_removal.policy {
            RetentionPolicy::Deleted => (kept, RetentionPolicy::Kept),
            RetentionPolicy::Kept => (deleted.clone(), RetentionPolicy::Deleted),
        };
        let usual: Ordinals =
            [current, deleted].iter().flat_map(Ordinals::ranges).cloned().collect();
        let on_removal = Retention { decided_by: DecidedBy::Owners, ..Retention::always(policy) };
        let apart = (!other.is_empty()).then(|| OwnedPvcs {
            names: PvcNames::numbered(stem, other.clone()),
            on_removal,
            ..volume.clone()
        });
        let names = PvcNames::numbered(stem, usual.without(&other));
        [OwnedPvcs { names, ..volume.clone() }].into_iter().chain(apart).collect::<Vec<_>>()
    };
    Model { volumes: model.volumes.into_iter().flat_map(split).collect(), ..model }
}

/// A PVC with another owner outlives a scale-down too.
pub fn spare_shared(base: &ModelledObject<'_>, outcome: &mut Outcome) {
    let Some((set, snapshot)) = live_set(base).zip(base.live) else { return };
    let is_shared = |claim: &&LiveClaim| {
        claim.meta.owners.iter().any(|it| it.uid != set.meta.uid && it.kind != Kind::POD.name)
    };
    let mut spared = Vec::new();
    for release in
        outcome.released.iter_mut().filter(|it| it.rule == Rule::ScaledDown && it.deletes())
    {
        let all = release.pvcs.iter().flat_map(|it| snapshot.claims_of(base.object, &it.names));
        let shared: Vec<_> = all.filter(is_shared).map(LiveClaim::group).collect();
        shared.iter().for_each(|it| PvcGroup::remove(&mut release.pvcs, &it.names));
        let clause = format!("{} scales down, and they have another owner", base.object);
        spared.push(
            ReleasedPvcs::because(Effect::Orphaned(Orphaning::Chosen), clause)
                .causes(release.causes.clone())
                .pvcs(shared)
                .assuming([Fact::Owners])
                .help("They are deleted with that owner."),
        );
    }
    outcome.released.extend(spared);
}

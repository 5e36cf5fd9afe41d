//! The PVCs that are really there, where git shows only a template.

use crate::common::yaml::{Edit, Node};
use crate::compare::index::Pair;
use crate::input::live::LiveClaim;
use crate::model::k8s::Kind;
use crate::model::outcome::{Cause, Fact, Intent, Outcome, Prediction};
use crate::model::remedy::{Step, kubectl};
use crate::model::rules::Rule;
use crate::model::storage::{Origin, OwnedPvcs, PvcGroup, PvcSpec};
use crate::predict::controllers::ModelledObject;

/// A Namespace takes along the PVCs that git does not know too.
pub fn in_namespace(base: &ModelledObject<'_>, outcome: &mut Outcome) {
    let snapshot = base
        .live
        .filter(|it| base.object.is(Kind::NAMESPACE) && it.covers(&base.object.name, &Kind::PVC));
    let Some(snapshot) = snapshot else { return };
    for release in outcome.released.iter_mut().filter(|it| it.deletes()) {
        let contents = snapshot.contents.get(&base.object.name).into_iter();
        release.pvcs = contents.flat_map(|it| it.claims.values()).map(LiveClaim::group).collect();
        release.assumptions.push(Fact::Claims.into());
    }
}

/// Gives the PVCs that are let go, or that a change will not reach, their real sizes.
pub fn with_live_sizes(base: &ModelledObject<'_>, outcome: &mut Outcome) {
    let Some(snapshot) = base.live else { return };
    let refusals = outcome.predictions.iter_mut().filter(|it| it.rule == Rule::UpdateRejected);
    for pvcs in
        outcome.released.iter_mut().map(|it| &mut it.pvcs).chain(refusals.map(|it| &mut it.pvcs))
    {
        let groups = pvcs.iter().filter(|it| !it.names.is_generated());
        let differing = groups.flat_map(|own| {
            snapshot.claims_of(base.object, &own.names).into_iter().filter(|it| it.size != own.size)
        });
        let resized: Vec<_> = differing.map(LiveClaim::group).collect();
        PvcGroup::add(pvcs, resized);
    }
}

/// PVCs that the change expects to be as their template says, and that are there in another form:
/// those that a set newly takes, and all of a template that git changes and the set has already.
pub fn reused(pair: &Pair<ModelledObject<'_>>) -> Option<Prediction> {
    let head = pair.head().filter(|it| it.object.is(Kind::STATEFUL_SET))?;
    let snapshot = head.live?;
    let written = pair.base().and_then(|it| it.kinds.model(&it.about(it.written, it.side)).ok());
    let predict = |volume: &OwnedPvcs| {
        let template = &volume.claim;
        let mut earlier =
            written.iter().flat_map(|it| &it.volumes).filter(|it| it.claim.name == template.name);
        let is_edited =
            earlier.any(|it| it.claim.edits(template).iter().any(|it| it.field.is_spec()));
        let is_in_use = |claim: &LiveClaim| {
            snapshot.set(head.object).found().is_some_and(|it| it.uses(&claim.name))
        };
        let mut claims = snapshot.claims_of(head.object, &volume.names);
        claims.retain(|it| (is_edited || !is_in_use(it)) && !it.meta.is_terminating);
        claims.retain(|it| missed(it, template).is_some());
        let cause = missed(claims.first()?, template)?;
        let [old, _] = cause.shown();
        let sentence = format!(
            "The claim template `{}` of {} will not reach its PVCs: they exist already, with {}",
            template.name,
            head.object,
            old.unwrap_or_default()
        );
        let small: Vec<_> =
            claims.iter().filter(|it| it.size < template.size).map(|it| it.group()).collect();
        let help = match kubectl::grow(head.object, &small, template) {
            Some(command) => Step::run("They keep their old data too. Grow them:", [command]),
            None => {
                "They keep their old data too. For another class, copy that to new PVCs.".into()
            }
        };
        let prediction = Prediction::ignored(Intent::Unintended, sentence).causes([cause]);
        let pvcs = claims.into_iter().map(LiveClaim::group);
        Some(prediction.pvcs(pvcs).assuming([Fact::Claims]).help(help))
    };
    let generated = head.model.volumes.iter().filter(|it| it.origin == Origin::Generated);
    generated.filter_map(predict).reduce(Prediction::merge)
}

/// What a PVC lacks of its template. One that is larger lacks nothing.
fn missed(claim: &LiveClaim, template: &PvcSpec) -> Option<Cause> {
    let (field, live) = match template.class() {
        _ if claim.size < template.size => {
            ("spec.resources.requests.storage", claim.size?.to_string())
        }
        Some(class) if class != claim.class => ("spec.storageClassName", claim.class.clone()),
        _ => return None,
    };
    let written = template.decoded.written.at(field).filter(|it| !it.is_placeholder())?;
    let live = Node::synthetic(written.span.path()).with_text(&live);
    Some(Edit::new(template.decoded.field.at(field), Some(&live), Some(written)).into())
}

//! A chart or base that only one side could get is left out of both. Otherwise all its objects
//! would seem to come or go.

use rayon::prelude::*;

use super::diff::RevisionDiff;
use super::identity::DeploymentId;
use super::planned::{PlannedDeployment, RenderState};
use super::plans::{DeploymentPair, Plans};
use crate::common::Side;
use crate::render::{Download, Gap, Obtained, RenderContext};

/// Renders again those of `ids` that got a download which the other side lacks.
pub fn even_out(diff: &RevisionDiff<'_>, plans: &mut Plans, ids: &[DeploymentId]) {
    let sides = ids.iter().flat_map(|id| Side::BOTH.map(|side| (id, side)));
    // A deployment that is on one side only may be another one, under a new name.
    let unpaired = Side::BOTH.map(|side| {
        let own = ids.iter().filter(|id| plans.get(other(side), id).is_none());
        own.filter_map(|id| plans.get(side, id)).flat_map(downloads).collect::<Vec<_>>()
    });
    let evened = |(id, side): (&DeploymentId, Side)| {
        let planned = plans.get(side, id)?;
        let own = downloads(planned);
        let theirs: Vec<&Download> = match plans.get(other(side), id) {
            Some(partner) => downloads(partner).iter().collect(),
            None => {
                let is_alike = |it: &&Download| own.iter().any(|own| own.subject == it.subject);
                other(side).of(&unpaired).iter().copied().filter(is_alike).collect()
            }
        };
        let is_kept = side == Side::Head && plans.get(Side::Base, id).is_some();
        let lost = own.iter().filter(|it| is_kept && has(&theirs, &it.subject));
        if let Some(failure) = lost.filter_map(Download::failure).next() {
            return Some((id.clone(), side, RenderState::Failed(failure)));
        }
        let withheld = withheld(own, &theirs);
        let context = RenderContext { withheld: &withheld, ..diff.context };
        let render = || planned.render(context, diff.revision(side), diff.files);
        (!withheld.is_empty()).then(|| (id.clone(), side, render()))
    };
    let states: Vec<_> = sides.collect::<Vec<_>>().into_par_iter().filter_map(evened).collect();
    for (id, side, state) in states {
        if let Some(Some(planned)) = plans.0.get_mut(&id).map(|sides| side.of_mut(sides)) {
            planned.state = state;
        }
    }
}

/// Whether a download was tried and failed. The user has to hear of that, whatever the edit.
pub fn has_failed(pair: DeploymentPair<'_>, gap: &Gap) -> bool {
    let mut all = pair.present().flat_map(|(_, planned)| downloads(planned));
    all.any(|it| it.subject == gap.subject && matches!(it.outcome, Obtained::Failed(_)))
}

/// The failed downloads of base that no gap of head speaks for, as when the change vendors a chart.
pub fn failed_in_base_only(pair: DeploymentPair<'_>) -> impl Iterator<Item = &Gap> {
    let [old, new] = pair.sides.map(|it| it.map_or(&[][..], PlannedDeployment::gaps));
    let is_alone = move |gap: &Gap| new.iter().all(|it| it.subject != gap.subject);
    old.iter().filter(move |gap| pair.sides[1].is_some() && has_failed(pair, gap) && is_alone(gap))
}

/// The downloads in `own` that the other side lacks, each with the other side's outcome.
fn withheld(own: &[Download], theirs: &[&Download]) -> Vec<Download> {
    let is_lacking = |it: &&&Download| it.outcome != Obtained::Yes && !own.contains(it);
    let lacking: Vec<&Download> = theirs.iter().filter(is_lacking).copied().collect();
    let lone = own.iter().filter(|it| it.outcome == Obtained::Yes && !has(theirs, &it.subject));
    let withhold = |download: &Download| {
        let cause = lacking.iter().find(|it| it.subject == download.subject).or(lacking.first())?;
        Some(Download { outcome: cause.outcome.clone(), ..download.clone() })
    };
    lone.filter_map(withhold).collect()
}

/// Whether a side needs `subject`, and got every version of it that it needs.
fn has(side: &[&Download], subject: &str) -> bool {
    let mut versions = side.iter().filter(|it| it.subject == subject).peekable();
    versions.peek().is_some() && versions.all(|it| it.outcome == Obtained::Yes)
}

fn downloads(planned: &PlannedDeployment) -> &[Download] {
    planned.output().map_or(&[], |output| &output.downloads)
}

fn other(side: Side) -> Side {
    if side == Side::Base { Side::Head } else { Side::Base }
}

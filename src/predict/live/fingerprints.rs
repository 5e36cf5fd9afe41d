//! What is live changes from day to day, so a fingerprint is made of git alone.

use crate::common::yaml::Edit;
use crate::compare::index::{Deployed, Pair};
use crate::model::outcome::{Cause, Prediction};
use crate::model::storage::PvcGroup;
use crate::predict::update::edits_of;

const MORE_THAN_GIT: &str = "live";

/// `in_git` are the object's predictions with no snapshot. One that stays the same keeps its
/// fingerprint, so that an acceptance holds with and without a snapshot. `trigger` is what starts
/// the sync.
pub fn keep_to_git(
    prediction: &mut Prediction,
    in_git: &[Prediction],
    written: Pair<Deployed<'_>>,
    trigger: Option<Pair<Deployed<'_>>>,
) {
    let same = in_git.iter().find(|it| it.rule == prediction.rule);
    let (causes, mut salt) = match (same, written) {
        (Some(same), _) => (same.causes.clone(), same.fingerprint_salt.clone()),
        (None, Pair::Added(head)) => (vec![Cause::addition(head.object)], vec![]),
        (None, Pair::Removed(base)) => (vec![Cause::removal(base.object)], vec![]),
        (None, Pair::Kept { .. }) if written.is_changed() => (vec![], edits_of(written)),
        (None, Pair::Kept { .. }) => (vec![], trigger.map(edits_of).unwrap_or_default()),
    };
    // To accept the loss of the PVCs that git shows is not to accept that of more.
    if let Some(same) = same.filter(|_| prediction.deletes()) {
        let mut more = prediction.pvcs.clone();
        same.pvcs.iter().for_each(|it| PvcGroup::remove(&mut more, &it.names));
        salt.extend((!more.is_empty()).then(|| Edit::new(MORE_THAN_GIT, None, None)));
    }
    (prediction.causes_in_git, prediction.fingerprint_salt) = (Some(causes), salt);
}

//! Accounts for every changed file. It takes only the diff and what the renders really read, so a
//! fault in discovery costs a warning, and never gives a pass.

mod commands;
mod documents;
mod files;
mod helmfile;
mod objects;
mod output;
mod pointers;
mod references;
mod templates;
mod unjudged;
mod unread;

pub use self::unjudged::{EditedPlace, Unjudged};
use super::Comparison;
use super::index::{Deployed, Pair};
use crate::common::{Unchecked, UncheckedKind, UncheckedLog};

/// The edits that look like storage, and that no controller gets to see. They and every other
/// change that is not accounted for are added to `unchecked`.
pub fn unjudged_edits(
    comparison: &Comparison<'_>,
    pairs: &[Pair<Deployed<'_>>],
    unchecked: &UncheckedLog,
) -> Vec<Unjudged> {
    let mut all = objects::unread_by_deployers(pairs, &comparison.reached);
    if let Some(change) = comparison.change() {
        all.extend(files::account(change, &comparison.reached, unchecked));
        all.extend(templates::unrendered(change, &comparison.reached, unchecked));
        all.extend(objects::deleted_deployers(change, &comparison.reached));
        all.extend(pointers::submodules(change, &comparison.reached, unchecked));
    }
    all.iter().for_each(|edit| {
        unchecked.add(Unchecked { kind: UncheckedKind::Warned, ..edit.why.clone() })
    });
    all
}

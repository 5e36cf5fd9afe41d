//! What the search for a published chart's values did not get to render.

use super::unjudged::Unjudged;
use crate::common::yaml::{Edit, Written};
use crate::common::{Span, UncheckedLog};
use crate::compare::assemble::AffectedDeployments;
use crate::discover::{ChangedFile, Relation, RevisionDiff};
use crate::model::outcome::Cause;

pub fn unrendered(
    change: &RevisionDiff<'_>,
    reached: &AffectedDeployments,
    unchecked: &UncheckedLog,
) -> Vec<Unjudged> {
    let mut found = Vec::new();
    for item in &reached.unsearched {
        let file = item.template.as_ref().map(|path| change.file(path, Relation::Own));
        match file.as_ref().and_then(|file| Some((file, first_edit(file)?))) {
            Some((file, edit)) => {
                found.push(Unjudged::in_file(file, None, vec![Cause::from(edit)], item.why.clone()))
            }
            None => unchecked.add(item.why.clone()),
        }
    }
    found
}

/// The first line in which the two texts differ.
fn first_edit(file: &ChangedFile) -> Option<Edit> {
    let texts = [&file.old, &file.new];
    let [old, new] = texts.map(|it| it.iter().flat_map(|it| it.text.split_inclusive('\n')));
    let start = old.zip(new).take_while(|(old, new)| old == new).map(|it| it.0.len()).sum();
    let [old, new] = texts.map(|file| {
        let (file, start): (_, usize) = (file.as_ref()?, start);
        let line = file.text.get(start..)?.lines().next()?;
        Some(Written::name(line.trim(), &Span::new(file, start..start + line.len())))
    });
    (old.is_some() || new.is_some()).then(|| Edit { subject: "template".into(), old, new })
}

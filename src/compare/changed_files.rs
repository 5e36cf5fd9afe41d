//! Changed files that cannot be read: whose fault that is, and whether it matters.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use crate::common::{Problem, RepoPath, Unchecked, UncheckedLog, shortcuts};
use crate::discover::Change;
use crate::input::git::Blob;
use crate::input::revision::{Manifest, has_manifest_name, prefilter};

/// Parses the changed ones among `deployed`, to catch what the change broke.
pub fn note_broken(change: &Change<'_>, deployed: BTreeSet<&RepoPath>, unchecked: &UncheckedLog) {
    let keywords = change.context.keywords;
    let changed =
        deployed.into_par_iter().filter(|it| change.files.contains(*it) && has_manifest_name(it));
    changed.for_each(|path| {
        let [old, new] = change.revisions.each_ref().map(|revision| revision.snapshot.get(path));
        let [old_bytes, new_bytes] = [old, new].map(|blob| blob.map(|it| it.bytes().ok()));
        let holds_storage = old.into_iter().chain(new).any(|it| keywords.shows_storage(it));
        if let (Some(Some(old)), Some(Some(new))) = (old_bytes, new_bytes)
            && !holds_storage
            && shortcuts::are_on()
            && prefilter::is_only_reworded(old, new)
        {
            return;
        }
        // Not through the cache: most of these are never looked at again.
        let parse = |blob: &Arc<Blob>| Manifest::read(blob, &keywords.kinds);
        let new = new.map(parse);
        let is_broken = new.as_ref().is_some_and(|it| !it.problems.is_empty());
        let old = old.filter(|_| holds_storage || is_broken).map(parse);
        review(old.as_ref(), new.as_ref(), holds_storage)
            .into_iter()
            .for_each(|it| unchecked.add(it));
    });
}

/// Decides whose fault a file's problems are, and whether they concern anyone.
fn review(base: Option<&Manifest>, head: Option<&Manifest>, holds_storage: bool) -> Vec<Unchecked> {
    if let Some(unreadable) = head.filter(|head| !head.is_readable) {
        let is_new = base.is_none_or(|base| base.is_readable);
        let report = if is_new { Unchecked::fatal } else { Unchecked::unknowable };
        let problems = unreadable.problems.iter();
        return problems.map(|it| report(&unreadable.file.path, it.clone())).collect();
    }
    let sound_base = base.filter(|base| base.problems.is_empty() && !base.objects.is_empty());
    if let Some(broken) = base.filter(|base| !base.problems.is_empty()) {
        let was_manifest = broken.looks_like_one() && broken.template_marks() == 0;
        let concerns = holds_storage && (was_manifest || !broken.is_readable);
        let first = broken.problems.first().filter(|_| concerns);
        return Vec::from_iter(first.map(|it| Unchecked::broken_in_base(&broken.file.path, it)));
    }
    let Some(head) = head.filter(|head| !head.problems.is_empty()) else { return vec![] };

    if head.template_marks() > sound_base.map_or(0, Manifest::template_marks) {
        let problem = Problem::new("the manifest became a template, so its objects are unknown")
            .help("Render it and compare the results with `vctlint diff OLD NEW`.");
        let lost_sight = sound_base.is_some() && holds_storage;
        return Vec::from_iter(lost_sight.then(|| Unchecked::unknowable(&head.file.path, problem)));
    }
    let is_manifest = sound_base.is_some() || head.looks_like_one();
    let problems = head.problems.iter().filter(|_| is_manifest);
    problems.map(|problem| Unchecked::fatal(&head.file.path, problem.clone())).collect()
}

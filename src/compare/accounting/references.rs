//! Listing or unlisting a patch or a values file edits the storage that is in it.

use super::documents::Document;
use crate::common::yaml::{Edit, Node};
use crate::common::{RepoPath, Side, Sides};
use crate::discover::RevisionDiff;
use crate::input::revision::has_manifest_name;

/// The entries of the lists `keys` that only one side has, and whose file has a document that
/// `counts`. `roots` are the two sides of what holds those lists, in `folder`.
pub fn edits(
    diff: &RevisionDiff<'_>,
    folder: &RepoPath,
    roots: Sides<&Node>,
    keys: &[&str],
    counts: impl Fn(&Document) -> bool,
) -> Vec<Edit> {
    let mut found = Vec::new();
    for key in keys {
        let [old, new] = roots.map(|root| {
            let entries = root.items_at(key).iter().map(|entry| entry.get("path").unwrap_or(entry));
            entries.collect::<Vec<_>>()
        });
        let documents = |side: Side, entry: &Node| {
            let path = folder.join(entry.text()?).filter(has_manifest_name)?;
            Document::all_in(&diff.revision(side).text(&path)?)
        };
        let [removed, added] =
            [(Side::Base, &old, &new), (Side::Head, &new, &old)].map(|(side, own, other)| {
                let entries = own.iter().filter(|entry| !other.contains(entry));
                let read = entries.filter_map(|entry| Some((*entry, documents(side, entry)?)));
                read.filter(|(_, all)| all.iter().any(|it| it.has_storage() && counts(it)))
                    .collect::<Vec<_>>()
            });
        // A file that is only renamed sets the same.
        let is_among = |documents: &[Document], others: &[(&Node, Vec<Document>)]| {
            others.iter().any(|(_, other)| Document::have_same_storage(documents, other))
        };
        let gone = removed.iter().filter(|(_, own)| !is_among(own, &added));
        found.extend(gone.map(|(entry, _)| Edit::new(*key, Some(entry), None)));
        let come = added.iter().filter(|(_, own)| !is_among(own, &removed));
        found.extend(come.map(|(entry, _)| Edit::new(*key, None, Some(entry))));
    }
    found
}

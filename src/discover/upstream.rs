//! The address under which deployers know this repository, where that is none of the clone's
//! remotes: in a fork, in a mirror, or after a rename.

use std::collections::BTreeSet;

use super::deployers::{DEPLOYER_WORDS, written_sources};
use crate::common::RepoPath;
use crate::input::git::Address;
use crate::input::revision::Revision;

/// Empty if the files name one of the remotes, as every other address is then another repository's.
pub fn upstream_urls(revision: &Revision) -> BTreeSet<String> {
    let deployer_files = revision.files_with(&DEPLOYER_WORDS);
    if deployer_files.is_empty() {
        return BTreeSet::new();
    }
    let (remotes, mut urls) = (revision.repository.remotes(), BTreeSet::new());
    let names: Vec<&str> = remotes.iter().map(Address::name).collect();
    // A chart of Applications may take the address from a value of any name.
    let files = revision.files_with(&[&names[..], &["repoURL", "GitRepository"]].concat());
    for text in files.iter().filter_map(|file| revision.text(file)) {
        for url in urls_in(&text.text) {
            let address = Address::of(url);
            if remotes.iter().any(|remote| remote.is(&address)) {
                return BTreeSet::new();
            }
            if remotes.iter().any(|it| !it.is_local() && it.name() == address.name()) {
                urls.insert(url.to_owned());
            }
        }
    }
    // An app of apps shows whose it is: the folder that it deploys is here, and names its address.
    for objects in deployer_files.iter().map(|file| revision.objects(file)) {
        for (url, folder) in objects.iter().flat_map(|it| written_sources(it, &objects)) {
            let is_named = |file: &RepoPath| revision.holds(file, url);
            if !folder.is_root()
                && !urls.contains(url)
                && files.iter().filter(|file| file.is_within(&folder)).any(is_named)
            {
                urls.insert(url.to_owned());
            }
        }
    }
    urls
}

/// The words outside comments that may be the address of a git repository.
fn urls_in(text: &str) -> impl Iterator<Item = &str> {
    // Flux's own manifests are among these files, and have thousands of lines with no address.
    let lines = text.lines().filter(|line| line.contains("://") || line.contains("git@"));
    let code = lines.flat_map(|line| line.split('#').next());
    let words = code.flat_map(|line| line.split([' ', '\t', '"', '\'', ',', '{', '}', '[', ']']));
    words.filter(|word| {
        ["git@", "ssh://", "https://", "http://", "git://"].iter().any(|it| word.starts_with(it))
    })
}

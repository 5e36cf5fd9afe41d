//! The distinct words of all files. A change of thousands of objects asks for as many names, and
//! none of them may cost a pass over the repository.

use std::collections::{BTreeSet, HashMap};

use super::word_search::Files;

pub struct Vocabulary {
    /// Each word, and a line feed.
    text: Vec<u8>,
    /// For each word, where it ends in `text` and the positions of the files that have it.
    words: Vec<(usize, Vec<usize>)>,
    /// The files that were not loaded yet.
    unread: Vec<usize>,
}

fn is_of_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._".contains(&byte)
}

impl Vocabulary {
    pub fn new(files: &Files) -> Self {
        let (mut holders, mut unread) = (HashMap::<&[u8], Vec<usize>>::new(), Vec::new());
        for (position, (_, blob)) in files.iter().enumerate() {
            let Some(text) = blob.searchable() else {
                unread.push(position);
                continue;
            };
            for word in text.split(|byte| !is_of_name(*byte)).filter(|it| !it.is_empty()) {
                let own = holders.entry(word).or_default();
                own.extend((own.last() != Some(&position)).then_some(position));
            }
        }
        let mut text = Vec::new();
        let words = holders.into_iter().map(|(word, holders)| {
            text.extend(word.iter().chain(b"\n"));
            (text.len(), holders)
        });
        Self { words: words.collect(), text, unread }
    }

    /// The positions of the files that hold `name`, if only within a longer word. `None` if it has
    /// a character that no word has.
    pub fn holders(&self, name: &str, files: &Files) -> Option<BTreeSet<usize>> {
        if name.is_empty() || !name.bytes().all(is_of_name) {
            return None;
        }
        let finder = memchr::memmem::Finder::new(name);
        let word_at = |at| self.words.get(self.words.partition_point(|(end, _)| *end <= at));
        let read = finder.find_iter(&self.text).filter_map(word_at).flat_map(|it| &it.1);
        let holds_it = |position: &&usize| {
            let text = files.get(**position).and_then(|(_, blob)| blob.searchable());
            text.is_some_and(|text| finder.find(text).is_some())
        };
        Some(read.chain(self.unread.iter().filter(holds_it)).copied().collect())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;
    use crate::common::RepoPath;
    use crate::input::git::FileTree;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(1024))]

        #[test]
        fn it_finds_what_a_search_of_each_file_finds(
            texts in ["[ab.: \n-]{0,12}"; 4],
            name in "[ab.:-]{1,3}",
        ) {
            let named = texts.iter().enumerate().map(|(at, it)| (at.to_string(), it.clone().into()));
            let tree = FileTree::of_files(named.collect());
            let all = tree.beneath(&RepoPath::default());
            let files: Files = all.map(|(path, blob)| (path.clone(), Arc::clone(blob))).collect();
            let searched = (0..texts.len()).filter(|at| texts[*at].contains(&name)).collect();
            let expected = (!name.contains(':')).then_some(searched);
            prop_assert_eq!(Vocabulary::new(&files).holders(&name, &files), expected);
        }
    }
}

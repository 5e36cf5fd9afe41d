//! A search of all files for some words. Revisions have most files in common, so each takes over
//! the answers of the one before it.

use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use rayon::prelude::*;

use crate::common::RepoPath;
use crate::input::git::Blob;

/// In path order.
pub type Files = Arc<[(RepoPath, Arc<Blob>)]>;

pub struct WordSearch {
    /// One that cannot be built rules nothing out.
    finder: Option<AhoCorasick>,
    files: Files,
    /// For each file, or `None` if it was not loaded.
    answers: Vec<Option<bool>>,
}

impl WordSearch {
    pub fn new(words: &[&str], files: &Files) -> Self {
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words).ok();
        let mut search = Self { finder, files: Arc::clone(files), answers: vec![] };
        search.answers = files.par_iter().map(|(_, blob)| search.look_into(blob)).collect();
        search
    }

    /// The loaded ones among `files` that hold a word.
    pub fn matches<'a>(&self, files: &'a Files) -> impl Iterator<Item = &'a RepoPath> {
        let mut earlier = self.files.iter().zip(&self.answers).peekable();
        let holding = files.iter().filter(move |(path, blob)| {
            let is_shared = |other: &Arc<Blob>| Arc::ptr_eq(other, blob);
            while earlier.next_if(|((other, its), _)| !is_shared(its) && other < path).is_some() {}
            let known = earlier.next_if(|((_, its), _)| is_shared(its)).and_then(|it| *it.1);
            known.or_else(|| self.look_into(blob)) == Some(true)
        });
        holding.map(|(path, _)| path)
    }

    fn look_into(&self, blob: &Blob) -> Option<bool> {
        let text = blob.searchable()?;
        Some(self.finder.as_ref().is_none_or(|finder| finder.is_match(text)))
    }
}

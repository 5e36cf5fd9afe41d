//! A byte filter that spares parsing the files that cannot matter.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};

use super::prefilter;
use crate::common::{Memo, Problem};
use crate::input::git::{Blob, ContentKey};
use crate::model::heuristics;
use crate::model::k8s::Kind;

/// Bare words, because quoting and JSON defeat any search for `kind: X`.
pub struct KeywordFilter {
    pub kinds: Vec<Kind>,
    storage: AhoCorasick,
    any_change: AhoCorasick,
    /// Several stages ask about each changed file.
    answers: Memo<ContentKey, bool>,
}

impl KeywordFilter {
    /// A file matters if it holds one of `storage_words`. One of `any_change_words` marks an
    /// object that any change to its deployment can set off.
    pub fn new(
        kinds: Vec<Kind>,
        storage_words: &[&str],
        any_change_words: &[&str],
    ) -> Result<Self, Problem> {
        let build = |words: &[&str]| {
            // The search uses SIMD only for a few words, and only for leftmost matches.
            let is_implied = |word: &str| words.iter().any(|it| *it != word && word.contains(it));
            let needed: BTreeSet<_> = words.iter().filter(|it| !is_implied(it)).collect();
            (AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(needed))
                .map_err(|it| Problem::new(it.to_string()))
        };
        let (storage, any_change) = (build(storage_words)?, build(any_change_words)?);
        Ok(Self { kinds, storage, any_change, answers: Memo::default() })
    }

    /// False for a file that need not be parsed, since nothing in it can look like storage.
    pub fn may_hold_storage(&self, blob: &Blob) -> bool {
        let (Ok(bytes), Some(text)) = (blob.bytes(), blob.searchable()) else { return true };
        self.answers.get(&blob.content_key(), || {
            (self.storage.is_match(text) || heuristics::may_be_in(text))
                && !prefilter::holds_only_definitions(bytes)
        })
    }

    /// Whether it is worth a word that the file was not checked: it names a kind that is modelled,
    /// or has a setting that looks like storage.
    pub fn shows_storage(&self, blob: &Blob) -> bool {
        self.may_hold_storage(blob)
            && blob.searchable().is_none_or(|text| self.shows_storage_in(text))
    }

    pub fn shows_storage_in(&self, text: &[u8]) -> bool {
        self.storage.is_match(text) || heuristics::is_in_text(text)
    }

    pub fn reacts_to_any_change(&self, blob: &Blob) -> bool {
        blob.searchable().is_some_and(|it| self.any_change.is_match(it))
            && self.may_hold_storage(blob)
    }
}

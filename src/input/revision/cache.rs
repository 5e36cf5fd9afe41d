//! What revisions share: parsed files, by the id of their content, searches, and other trees.

use std::sync::Arc;

use super::manifest::Manifest;
use super::tree::OpenTrees;
use super::word_search::{Files, WordSearch};
use crate::common::yaml::{self, Node, Value};
use crate::common::{Memo, Problem, RepoPath, Span, encoding};
use crate::input::git::{Blob, BlobId};
use crate::model::k8s::Kind;

/// Every node knows its file, so the same content at another path is parsed again.
type Key = (BlobId, RepoPath);

/// The parsed files and the searches that base and head share.
#[derive(Default)]
pub struct ParseCache {
    /// The kinds that a misspelling must not hide.
    kinds: Vec<Kind>,
    documents: Memo<Key, Result<Node, Problem>>,
    manifests: Memo<Key, Arc<Manifest>>,
    searches: Memo<Vec<String>, Arc<WordSearch>>,
    pub(super) trees: OpenTrees,
}

impl ParseCache {
    pub fn new(kinds: Vec<Kind>) -> Self {
        Self { kinds, ..Self::default() }
    }

    pub(super) fn document(&self, blob: &Blob, bytes: &[u8]) -> Result<Node, Problem> {
        self.documents.get(&key(blob), || {
            let file = encoding::decode(&blob.path, bytes)?;
            let empty = || Ok(Node { value: Value::Null, span: Span::new(&file, 0..0) });
            yaml::documents(&file).into_iter().next().unwrap_or_else(empty)
        })
    }

    pub(super) fn manifest(&self, blob: &Blob) -> Arc<Manifest> {
        self.manifests.get(&key(blob), || Arc::new(Manifest::read(blob, &self.kinds)))
    }

    pub(super) fn search(&self, words: &[&str], files: &Files) -> Arc<WordSearch> {
        let key = words.iter().map(|word| (*word).to_owned()).collect();
        self.searches.get(&key, || Arc::new(WordSearch::new(words, files)))
    }
}

fn key(blob: &Blob) -> Key {
    (blob.id.clone(), blob.path.clone())
}

//! Searches the files that the change does not reach, for the few verdicts that depend on them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use memchr::memmem::Finder;
use rayon::prelude::*;

use super::manifest::{Manifest, has_manifest_name};
use super::plain::rendered_root;
use super::{Inputs, Rendered};
use crate::deployment::{Deployment, Surroundings};
use crate::object::{Kind, Object};
use crate::path::RepoPath;
use crate::place::Side;
use crate::problem::Problem;
use crate::yaml;

type Cache<K, V> = RefCell<HashMap<(Side, K), Arc<[V]>>>;

pub struct Search<'a> {
    /// `None` when two single files are compared, and there is nothing else to search.
    inputs: Option<Inputs<'a>>,
    rendered: &'a Rendered,
    by_kind: Cache<Kind, Object>,
    by_word: Cache<String, Deployment>,
    failure: RefCell<Option<Problem>>,
}

impl<'a> Search<'a> {
    pub fn new(inputs: Option<Inputs<'a>>, rendered: &'a Rendered) -> Self {
        let (by_kind, by_word, failure) = Default::default();
        Self { inputs, rendered, by_kind, by_word, failure }
    }

    /// Fails if a search did, as the verdicts then rest on an empty answer.
    pub fn finish(self) -> Result<(), Problem> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }

    fn files_with(&self, side: Side, word: &str) -> Vec<(RepoPath, Vec<Object>)> {
        let Some(Inputs { sources, vocabulary, is_excluded }) = self.inputs else { return vec![] };
        let snapshot = sources.side(side);
        let files: Vec<_> = (snapshot.beneath(&RepoPath::default()))
            .filter(|(path, _)| has_manifest_name(path) && !is_excluded(path))
            .collect();
        if let Err(problem) = snapshot.load(files.iter().map(|(_, blob)| *blob)) {
            self.failure.replace(Some(problem));
        }
        let finder = Finder::new(word);
        let has_word = |bytes: &[u8]| {
            finder.find(&yaml::searchable(bytes)).is_some() && vocabulary.mentions_storage(bytes)
        };
        (files.into_par_iter())
            .filter(|(_, blob)| blob.bytes().is_ok_and(has_word))
            .map(|(path, blob)| (path.clone(), Manifest::read(blob, &vocabulary.kinds).objects))
            .collect()
    }
}

impl Surroundings for Search<'_> {
    fn reached(&self, side: Side, name: &str) -> Option<&Deployment> {
        self.rendered.side(side).iter().find(|deployment| deployment.name == name)
    }

    fn declared(&self, side: Side, kind: Kind) -> Arc<[Object]> {
        let search = || {
            let objects = self.files_with(side, kind.name).into_iter().flat_map(|file| file.1);
            objects.filter(|object| object.is(kind)).collect()
        };
        Arc::clone(self.by_kind.borrow_mut().entry((side, kind)).or_insert_with(search))
    }

    fn mentioning(&self, side: Side, word: &str) -> Arc<[Deployment]> {
        let search = || {
            let mut folders = BTreeMap::new();
            for (path, objects) in self.files_with(side, word) {
                let folder = path.parent();
                if self
                    .inputs
                    .is_some_and(|it| rendered_root(it.sources.side(side), &folder).is_none())
                {
                    let deployment = folders.entry(folder).or_insert_with_key(Deployment::folder);
                    deployment.objects.extend(objects);
                }
            }
            folders.into_values().collect()
        };
        Arc::clone(self.by_word.borrow_mut().entry((side, word.to_owned())).or_insert_with(search))
    }
}

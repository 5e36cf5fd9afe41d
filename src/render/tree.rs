//! One revision as the renderers see it: parsed files on demand, and where things are.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use memchr::memmem::Finder;
use rayon::prelude::*;

use super::manifest::{Manifest, has_manifest_name};
use super::{Inputs, chart, kustomization};
use crate::object::Object;
use crate::path::RepoPath;
use crate::place::Side;
use crate::problem::Problem;
use crate::source::{File, Snapshot};
use crate::yaml::{self, Node, Value};

/// Remembers a value for each key, across threads.
pub struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: std::hash::Hash + Eq + Clone, V: Clone> Memo<K, V> {
    pub fn get(&self, key: &K, make: impl FnOnce() -> V) -> V {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = lock().get(key).cloned();
        known.unwrap_or_else(|| {
            let value = make();
            lock().insert(key.clone(), value.clone());
            value
        })
    }
}

pub struct Tree<'a> {
    pub inputs: Inputs<'a>,
    pub side: Side,
    pub snapshot: &'a Snapshot,
    pub kustomizations: BTreeSet<RepoPath>,
    pub charts: BTreeSet<RepoPath>,
    /// The YAML and JSON files.
    manifests: Vec<File<'a>>,
    documents: Memo<RepoPath, Result<Node, Problem>>,
    objects: Memo<RepoPath, Arc<[Object]>>,
    searches: Memo<String, Arc<[RepoPath]>>,
    file_readers: Memo<RepoPath, bool>,
}

impl<'a> Tree<'a> {
    pub fn new(inputs: Inputs<'a>, side: Side) -> Result<Self, Problem> {
        let snapshot = inputs.sources.side(side);
        let (mut manifests, mut kustomization_files, mut charts) =
            (Vec::new(), Vec::new(), BTreeSet::new());
        for file in snapshot.beneath(&RepoPath::default()) {
            match file.0.file_name() {
                chart::FILE_NAME => drop(charts.insert(file.0.parent())),
                name if kustomization::FILE_NAMES.contains(&name) => kustomization_files.push(file),
                _ => {}
            }
            manifests.extend(has_manifest_name(file.0).then_some(file));
        }
        if !matches!(inputs.focus, super::Focus::Application(_)) {
            // A deployer can be written in any YAML file.
            snapshot.load(
                manifests
                    .iter()
                    .chain(kustomization_files.iter().filter(|it| !has_manifest_name(it.0)))
                    .map(|it| it.1),
            )?;
        }
        let kustomizations = kustomization_files.iter().map(|it| it.0.parent()).collect();
        let (documents, objects, searches, file_readers) = Default::default();
        Ok(Self {
            inputs,
            side,
            snapshot,
            manifests,
            kustomizations,
            charts,
            documents,
            objects,
            searches,
            file_readers,
        })
    }

    pub fn bytes(&self, path: &RepoPath) -> Option<Result<&'a [u8], Problem>> {
        let blob = self.snapshot.read(path).transpose()?;
        Some(
            blob.and_then(|blob| blob.bytes())
                .map_err(|it| Problem { message: format!("{path}: {}", it.message), ..it }),
        )
    }

    /// A file's first document. `None` if there is no such file.
    pub fn document(&self, path: &RepoPath) -> Option<Result<Node, Problem>> {
        let blob = self.snapshot.get(path)?;
        Some(self.documents.get(path, || {
            let file = yaml::decode(&blob.path, self.bytes(path).unwrap_or(Ok(b""))?)?;
            let empty =
                || Ok(Node { value: Value::Null, place: crate::place::Place::new(&file, 0..0) });
            yaml::documents(&file).into_iter().next().unwrap_or_else(empty)
        }))
    }

    pub fn kustomization(&self, folder: &RepoPath) -> Option<Result<Node, Problem>> {
        self.document(&kustomization::file_in(self.snapshot, folder)?)
    }

    /// A file's objects, as written.
    pub fn objects(&self, path: &RepoPath) -> Arc<[Object]> {
        self.objects.get(path, || {
            let blob = self.snapshot.read(path).ok().flatten();
            blob.map(|blob| Manifest::read(blob, &[]).objects).unwrap_or_default().into()
        })
    }

    /// The YAML and JSON files that hold `word` and are not excluded.
    pub fn files_with(&self, word: &str) -> Arc<[RepoPath]> {
        self.searches.get(&word.to_owned(), || {
            let finder = Finder::new(word);
            // With one Application in focus, only its own files are loaded and searched.
            let found = self.manifests.par_iter().filter(|(path, blob)| {
                blob.bytes().is_ok_and(|it| finder.find(&yaml::searchable(it)).is_some())
                    && !self.inputs.is_excluded(path)
            });
            found.map(|(path, _)| (*path).clone()).collect::<Vec<_>>().into()
        })
    }

    pub fn holds(&self, path: &RepoPath, word: &str) -> bool {
        self.bytes(path).is_some_and(|it| {
            it.is_ok_and(|it| {
                memchr::memmem::find(&yaml::searchable(it), word.as_bytes()).is_some()
            })
        })
    }

    pub fn has_pods(&self, path: &RepoPath) -> bool {
        self.holds(path, "containers")
    }

    /// Whether a file, be it a manifest or a chart's values, has any word of storage in it.
    pub fn may_set_storage(&self, path: &RepoPath) -> bool {
        has_manifest_name(path)
            && ["ersist", "torage", "olumeClaim", "size"].iter().any(|it| self.holds(path, it))
    }

    /// The objects in files that hold both words. A chart's templates are not objects yet.
    pub fn objects_with(&self, word: &str, second: &str) -> Vec<Object> {
        let files = self.files_with(word);
        let manifests =
            files.par_iter().filter(|path| self.holds(path, second) && !self.is_in_chart(path));
        manifests.flat_map_iter(|path| self.objects(path).to_vec()).collect()
    }

    /// Whether a chart's templates read other files of the chart.
    pub fn reads_chart_files(&self, templates: &RepoPath) -> bool {
        self.file_readers.get(templates, || {
            let files = || self.snapshot.beneath(templates);
            self.snapshot.load(files().map(|it| it.1)).is_err()
                || files().any(|it| self.holds(it.0, ".Files"))
        })
    }

    pub fn is_in_chart(&self, path: &RepoPath) -> bool {
        !self.charts.is_empty() && path.ancestors().any(|folder| self.charts.contains(&folder))
    }

    /// Whether a path is at or beneath a kustomization or a chart.
    pub fn is_rendered(&self, path: &RepoPath) -> bool {
        self.is_in_chart(path)
            || (!self.kustomizations.is_empty()
                && path.ancestors().any(|it| self.kustomizations.contains(&it)))
    }
}

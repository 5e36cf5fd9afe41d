//! One revision as the renderers see it: parsed files on demand, and where things are.

use std::collections::BTreeSet;
use std::sync::Arc;

use memchr::memmem::Finder;
use rayon::prelude::*;

use super::manifest::{Manifest, has_manifest_name};
use super::memo::Memo;
use super::{Inputs, chart, kustomization};
use crate::object::Object;
use crate::path::RepoPath;
use crate::place::{Side, Sides};
use crate::problem::Problem;
use crate::source::{File, Snapshot};
use crate::yaml::{self, Node, Value};

/// What is known of the files. One that the change leaves alone is parsed and searched only once.
#[derive(Default)]
pub struct Shared {
    documents: Memo<Version, Result<Node, Problem>>,
    objects: Memo<Version, Arc<[Object]>>,
    /// By word, the unchanged files that hold it.
    searches: Memo<String, Arc<[RepoPath]>>,
}

/// A file, with its side if it differs between them.
type Version = (RepoPath, Option<Side>);

pub struct Tree<'a> {
    pub inputs: Inputs<'a>,
    pub side: Side,
    pub snapshot: &'a Snapshot,
    pub kustomizations: BTreeSet<RepoPath>,
    pub charts: BTreeSet<RepoPath>,
    /// The YAML and JSON files.
    changed: Vec<File<'a>>,
    unchanged: Vec<File<'a>>,
    shared: Arc<Shared>,
    searches: Memo<String, Arc<[RepoPath]>>,
    file_readers: Memo<RepoPath, bool>,
}

impl<'a> Tree<'a> {
    pub fn both(inputs: Inputs<'a>) -> Result<Sides<Self>, Problem> {
        let shared = Arc::default();
        let list = |side| Self::list(inputs, side, Arc::clone(&shared));
        let trees: Sides<Self> = rayon::join(|| list(Side::Base), || list(Side::Head)).into();
        let [base, head] = &trees;
        head.load(&base.changed)?;
        Ok(trees)
    }

    pub fn head(inputs: Inputs<'a>) -> Result<Self, Problem> {
        let tree = Self::list(inputs, Side::Head, Arc::default());
        tree.load(&[])?;
        Ok(tree)
    }

    fn list(inputs: Inputs<'a>, side: Side, shared: Arc<Shared>) -> Self {
        let snapshot = inputs.sources.side(side);
        let (mut changed, mut unchanged) = (Vec::new(), Vec::new());
        let (mut kustomizations, mut charts) = (Vec::new(), Vec::new());
        let mut differing = inputs.sources.changed.iter().peekable();
        for file @ (path, _) in snapshot.beneath(&RepoPath::default()) {
            match path.file_name() {
                chart::FILE_NAME => charts.push(path.parent()),
                name if kustomization::FILE_NAMES.contains(&name) => {
                    kustomizations.push(path.parent());
                }
                _ if !has_manifest_name(path) => continue,
                _ => {}
            }
            while differing.next_if(|it| *it < path).is_some() {}
            match differing.next_if_eq(&path) {
                Some(_) => changed.push(file),
                None => unchanged.push(file),
            }
        }
        Self {
            inputs,
            side,
            snapshot,
            kustomizations: kustomizations.into_iter().collect(),
            charts: charts.into_iter().collect(),
            changed,
            unchanged,
            shared,
            searches: Memo::default(),
            file_readers: Memo::default(),
        }
    }

    /// Loads this tree and `others` in one go, so that git and the disk work at the same time.
    fn load(&self, others: &[File<'a>]) -> Result<(), Problem> {
        if matches!(self.inputs.focus, super::Focus::Application(_)) {
            return Ok(());
        }
        // A deployer can be written in any YAML file.
        self.snapshot.load(self.unchanged.iter().chain(&self.changed).chain(others).map(|it| it.1))
    }

    pub fn into_shared(self) -> Arc<Shared> {
        self.shared
    }

    fn version(&self, path: &RepoPath) -> Version {
        (path.clone(), self.inputs.sources.changed.contains(path).then_some(self.side))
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
        Some(self.shared.documents.get(&self.version(path), || {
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
        self.shared.objects.get(&self.version(path), || {
            let blob = self.snapshot.read(path).ok().flatten();
            blob.map(|blob| Manifest::read(blob, &[]).objects).unwrap_or_default().into()
        })
    }

    /// The YAML and JSON files that hold `word` and are not excluded.
    pub fn files_with(&self, word: &str) -> Arc<[RepoPath]> {
        self.searches.get(&word.to_owned(), || {
            let unchanged =
                self.shared.searches.get(&word.to_owned(), || self.search(&self.unchanged, word));
            let mut found = [unchanged, self.search(&self.changed, word)].concat();
            found.sort();
            found.into()
        })
    }

    fn search(&self, files: &[File<'a>], word: &str) -> Arc<[RepoPath]> {
        let finder = Finder::new(word);
        // With one Application in focus, only its own files are loaded and searched.
        let found = files.par_iter().filter(|(path, blob)| {
            blob.bytes().is_ok_and(|it| finder.find(&yaml::searchable(it)).is_some())
                && !self.inputs.is_excluded(path)
        });
        found.map(|(path, _)| (*path).clone()).collect::<Vec<_>>().into()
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

//! The edits of a changed file that look like storage, document by document.

use std::sync::Arc;

use crate::common::yaml::{self, Edit, Node};
use crate::common::{RepoPath, Sides, TextFile};
use crate::discover::{ChangedFile, flux};
use crate::input::revision::Revision;
use crate::model::heuristics::StorageFields;
use crate::model::k8s::Object;

pub struct Document {
    /// `None` for the whole of a text that is not YAML.
    root: Option<Node>,
    pub object: Option<Object>,
    storage: StorageFields,
}

/// A changed file, read on both sides.
pub struct FileDocuments {
    pub file: ChangedFile,
    pub is_helmfile: bool,
    old: Vec<Document>,
    new: Vec<Document>,
}

impl Document {
    /// `None` unless the whole text is YAML.
    pub fn all_in(text: &Arc<TextFile>) -> Option<Vec<Self>> {
        let is_sound = |root: &Node| root.scalar().is_none();
        let roots = yaml::documents(text).into_iter();
        roots.map(|root| root.ok().filter(is_sound).map(Self::of)).collect()
    }

    pub fn has_storage(&self) -> bool {
        !self.storage.is_empty()
    }

    pub fn have_same_storage(old: &[Self], new: &[Self]) -> bool {
        old.len() == new.len()
            && old.iter().zip(new).all(|(old, new)| old.edits(Some(new)).is_empty())
    }

    /// Its storage, as the edit that takes it away.
    pub fn removal(&self) -> Vec<Edit> {
        self.storage.own().map(|own| Edit::new(&own.path, Some(&own.node), None)).collect()
    }

    fn of(root: Node) -> Self {
        let [version, kind, name] =
            ["apiVersion", "kind", "metadata.name"].map(|key| root.text_at(key));
        let object = version
            .zip(kind)
            .zip(name)
            .map(|((version, kind), name)| Object::new(version, kind, name, root.clone()));
        let storage =
            object.as_ref().map_or_else(|| StorageFields::of(&root), StorageFields::of_object);
        Self { root: Some(root), object, storage }
    }

    fn name(&self) -> Option<(&str, &str)> {
        self.object.as_ref().map(|object| (object.kind(), &*object.name))
    }

    fn namespace(&self) -> Option<&str> {
        self.object.as_ref()?.namespace.as_deref()
    }

    fn edits(&self, new: Option<&Self>) -> Vec<Edit> {
        let Some(new) = new else { return self.removal() };
        let mut edits = self.storage.edits(&new.storage);
        let roots =
            if self.storage.has_own() { self.root.as_ref().zip(new.root.as_ref()) } else { None };
        edits.extend(roots.and_then(|(old, new)| Edit::at("metadata.namespace", old, new)));
        let roots = self.root.iter().zip(&new.root);
        edits.extend(roots.flat_map(|(old, new)| flux::root_edits(old, new)));
        edits
    }
}

impl FileDocuments {
    pub fn read(file: ChangedFile, is_helmfile: bool) -> Self {
        let parse = |text: &Arc<TextFile>| {
            Revision::is_searched(&file.path).then(|| Document::all_in(text)).flatten()
        };
        let by_line = |text: &Arc<TextFile>| Document {
            root: None,
            object: None,
            storage: StorageFields::of_lines(text),
        };
        let texts = [&file.old, &file.new];
        // Both sides are read one way, or every path would seem to differ.
        let [old, new] = match texts.map(|text| text.as_ref().map_or(Some(vec![]), parse)) {
            [Some(old), Some(new)] => [old, new],
            _ => texts.map(|text| text.iter().map(by_line).collect()),
        };
        Self { file, is_helmfile, old, new }
    }

    pub fn has_storage(&self) -> bool {
        self.old.iter().chain(&self.new).any(Document::has_storage)
    }

    /// Whether the edit is one of comments or layout alone.
    pub fn is_same(&self) -> bool {
        let is_equal =
            |(old, new): (&Document, &Document)| old.root.is_some() && old.root == new.root;
        self.old.len() == self.new.len() && self.old.iter().zip(&self.new).all(is_equal)
    }

    /// The documents of base with their edits. One that is gone may have moved to one of `others`.
    pub fn edits<'a>(&'a self, others: &'a [Self]) -> Vec<(&'a Document, Vec<Edit>)> {
        let mut unnamed = self.new.iter().filter(|document| document.object.is_none());
        let mut found = Vec::new();
        for old in &self.old {
            let own = match old.name() {
                Some(_) => self.namesake(old),
                None => unnamed.next(),
            };
            let new = own.or_else(|| {
                let moved = others.iter().filter_map(|other| other.arrival(old, &self.file.path));
                moved.min_by_key(|new| old.edits(Some(new)).len())
            });
            let edits = old.edits(new);
            found.extend((!edits.is_empty()).then_some((old, edits)));
        }
        found
    }

    /// The documents of each side. There are none if the file is not YAML.
    pub fn roots(&self) -> Sides<Vec<&Node>> {
        [&self.old, &self.new].map(|all| all.iter().filter_map(|it| it.root.as_ref()).collect())
    }

    /// Whether the file is removed, and its very text is added as one of `others`.
    pub fn is_renamed(&self, others: &[Self]) -> bool {
        let is_it = |other: &Self| {
            let texts = self.file.old.as_ref().zip(other.file.new.as_ref());
            other.file.old.is_none() && texts.is_some_and(|(old, new)| old.text == new.text)
        };
        self.file.new.is_none() && others.iter().any(is_it)
    }

    fn namesake(&self, old: &Document) -> Option<&Document> {
        let named = self.new.iter().filter(|new| new.name() == old.name());
        named.max_by_key(|new| (new.root == old.root, new.namespace() == old.namespace()))
    }

    /// The document here that `old` may have become, once it left the file `from`.
    fn arrival(&self, old: &Document, from: &RepoPath) -> Option<&Document> {
        if old.object.is_some() {
            let was_here = self.old.iter().any(|own| own.name() == old.name());
            return if was_here { None } else { self.namesake(old) };
        }
        let has_same_name = self.file.path.file_name() == from.file_name();
        let is_it = |new: &&Document| {
            has_same_name || (old.storage.has_own() && old.edits(Some(new)).is_empty())
        };
        if self.old.is_empty() { self.new.iter().find(is_it) } else { None }
    }
}

//! Which files the `valueFiles` and `fileParameters` of a source name, and in which order.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobMatcher};

use super::application::Application;
use super::build_environment::VARIABLES;
use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::input::git::FileTree;
use crate::render::helm::{ChartSource, Values};

/// Where an entry of an Application's `valueFiles` points.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueFile {
    /// It may be missing. A glob with no match stands for itself, and so is missing too.
    Here(RepoPath),
    /// In the source at this place of the list, which has other files than the chart.
    Beside(usize, RepoPath),
    /// In a remote chart.
    InChart(String),
    Url(String),
    /// In a source that is not at hand.
    Elsewhere,
    /// Its path leaves the repository.
    Outside,
}

impl Application<'_> {
    /// From low to high, each with the entry that names it. A file counts once, at its first
    /// place, and one that is listed by name is left out of every glob.
    pub fn value_files<'a>(
        &self,
        source: &'a Node,
        chart: &ChartSource,
    ) -> Vec<(ValueFile, &'a Node)> {
        let tree = &*self.files.tree;
        let entries = source.items_at("helm.valueFiles").iter();
        let listed: Vec<_> = entries
            .map(|it| (self.value_file(it.text().unwrap_or_default(), source, chart), it))
            .collect();
        // A link that is listed by name counts as its target.
        let identity = |file: &ValueFile| match file {
            ValueFile::Here(path) if tree.is_link(path) => {
                ValueFile::Here(tree.get(path).map_or(path, |blob| &blob.path).clone())
            }
            other => other.clone(),
        };
        let named: BTreeSet<_> = listed.iter().map(|(file, _)| identity(file)).collect();
        let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
        for (file, entry) in listed {
            let found = match &file {
                ValueFile::Here(path) if is_glob(path.as_str()) => matches(tree, path),
                _ => vec![],
            };
            let is_skipped = match &file {
                ValueFile::Here(path) if !tree.exists(path) => {
                    !found.is_empty() || source.is_true_at("helm.ignoreMissingValueFiles")
                }
                ValueFile::Elsewhere | ValueFile::Outside => false,
                _ => !seen.insert(identity(&file)),
            };
            files.extend((!is_skipped).then_some((file, entry)));
            let found = found.into_iter().map(ValueFile::Here);
            let new = found.filter(|it| !named.contains(it) && seen.insert(it.clone()));
            files.extend(new.map(|file| (file, entry)));
        }
        files
    }

    /// The text of each file that `pattern` names in another source. `None` if one is missing.
    pub fn values_beside(&self, place: usize, pattern: &RepoPath) -> Option<Vec<Values>> {
        let location = self.locate(self.written.get(place)?, "");
        let (files, _) = location.open(self.context)?;
        let read = |path: &RepoPath| {
            Some(Values::written(&Node::synthetic(path).with_text(&files.text(path)?.text)))
        };
        let found = matches(&files.tree, pattern);
        found.iter().map(read).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
    }

    /// The values files in the revision itself, for a chart that is elsewhere.
    pub fn followed_value_files(&self, source: &Node) -> Vec<RepoPath> {
        let chart = ChartSource::Local(RepoPath::default());
        let entries = source.items_at("helm.valueFiles").iter().filter_map(Node::text);
        let own = Self { files: self.context.revision, ..*self };
        let named = |entry| match own.value_file(entry, source, &chart) {
            ValueFile::Here(path) => matches(&own.files.tree, &path),
            _ => vec![],
        };
        entries.filter(|entry| entry.starts_with('$')).flat_map(named).collect()
    }

    pub fn value_file(&self, written: &str, source: &Node, chart: &ChartSource) -> ValueFile {
        let inside = |path: Option<RepoPath>| path.map_or(ValueFile::Outside, ValueFile::Here);
        let reference = written.strip_prefix('$').and_then(|it| it.split_once('/'));
        let is_name =
            |name: &str| !name.contains('{') && !VARIABLES.iter().any(|it| name.starts_with(it));
        if let Some((name, path)) = reference.filter(|(name, _)| is_name(name)) {
            let mut sources = self.written.iter().enumerate();
            let Some((place, other)) = sources.find(|it| it.1.text_at("ref") == Some(name)) else {
                return ValueFile::Elsewhere;
            };
            let location = self.locate(other, "");
            let Some((files, top)) = location.open(self.context) else {
                return ValueFile::Elsewhere;
            };
            return match top.join(self.expand(path, source).trim_start_matches('/')) {
                Some(path) if !std::ptr::eq(files, self.files) => ValueFile::Beside(place, path),
                path => inside(path),
            };
        }
        let path = self.expand(written, source);
        match chart {
            _ if path.contains("://") => ValueFile::Url(path),
            ChartSource::Remote(_) => ValueFile::InChart(path),
            ChartSource::Local(_) if path.starts_with('/') => {
                inside(RepoPath::default().join(path.trim_start_matches('/')))
            }
            ChartSource::Local(folder) => inside(folder.join(&path)),
        }
    }
}

pub fn is_glob(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// Folder by folder, each in order of name. So `**` gives a folder's files before its subfolders'.
fn matches(tree: &FileTree, pattern: &RepoPath) -> Vec<RepoPath> {
    let mut reached = vec![RepoPath::default()];
    for part in pattern.parts() {
        let folders = reached.iter();
        reached = if part == "**" {
            folders.flat_map(|folder| with_subfolders(tree, folder)).collect()
        } else if !part.contains(['*', '?', '[', '{', '\\']) {
            folders.filter_map(|it| it.join(part)).filter(|it| tree.exists(it)).collect()
        } else if let Some(glob) = matcher(part) {
            let children = folders.flat_map(|folder| children(tree, folder));
            children.filter(|it| glob.is_match(it.file_name())).collect()
        } else {
            // Alternatives may span folders, and their matches are sorted as whole paths.
            let glob = matcher(pattern.as_str());
            let files = tree.beneath(&RepoPath::default()).map(|(path, _)| path.clone());
            return files.filter(|it| glob.iter().any(|glob| glob.is_match(it.as_str()))).collect();
        };
    }
    reached
}

fn matcher(pattern: &str) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build();
    Some(glob.ok()?.compile_matcher())
}

fn children(tree: &FileTree, folder: &RepoPath) -> BTreeSet<RepoPath> {
    let below = tree.beneath(folder).filter_map(|(path, _)| path.below(folder));
    below.filter_map(|it| folder.join(it.split('/').next().filter(|it| !it.is_empty())?)).collect()
}

fn with_subfolders(tree: &FileTree, folder: &RepoPath) -> Vec<RepoPath> {
    let parents = tree.beneath(folder).flat_map(|(path, _)| path.parent().ancestors());
    let folders: BTreeSet<_> = parents.filter(|it| it.is_within(folder)).collect();
    let mut folders = Vec::from_iter(folders);
    folders.sort_by(|a, b| a.parts().cmp(b.parts()));
    folders
}

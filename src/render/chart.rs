//! What a chart depends on. Helm itself does the rendering.

use super::plan::RemoteChart;
use super::tree::Tree;
use crate::path::RepoPath;
use crate::source::Snapshot;
use crate::yaml::Node;

pub const FILE_NAME: &str = "Chart.yaml";

pub struct Dependency {
    pub entry: Node,
    pub name: String,
    pub source: DependencySource,
}

pub enum DependencySource {
    /// Already in `charts/`.
    Vendored,
    /// A `file://` dependency that has not been built.
    Local(RepoPath),
    Remote(RemoteChart),
}

pub fn file_in(snapshot: &Snapshot, folder: &RepoPath) -> Option<RepoPath> {
    folder.join(FILE_NAME).filter(|it| snapshot.get(it).is_some())
}

pub fn document(tree: &Tree<'_>, chart: &RepoPath, name: &str) -> Option<Node> {
    tree.document(&chart.join(name)?)?.ok()
}

/// The file that lists the dependencies: charts of apiVersion v1 have one of their own.
pub fn dependency_file(tree: &Tree<'_>, chart: &RepoPath) -> &'static str {
    if document(tree, chart, "requirements.yaml").is_some() {
        "requirements.yaml"
    } else {
        FILE_NAME
    }
}

pub fn dependencies(tree: &Tree<'_>, chart: &RepoPath) -> Vec<Dependency> {
    let Some(listing) = document(tree, chart, dependency_file(tree, chart)) else { return vec![] };
    let lock =
        ["Chart.lock", "requirements.lock"].iter().find_map(|name| document(tree, chart, name));
    let dependency = |entry: &Node| {
        let name = entry.text_at("name")?.to_owned();
        let repository = entry.text_at("repository").unwrap_or_default();
        let local = repository.strip_prefix("file://").and_then(|it| chart.join(it));
        let source = match local.filter(|it| file_in(tree.snapshot, it).is_some()) {
            _ if is_vendored(tree, chart, &name) => DependencySource::Vendored,
            Some(folder) => DependencySource::Local(folder),
            None => {
                let wanted = entry.get("version").map(Node::to_string).unwrap_or_default();
                let locked = lock
                    .iter()
                    .flat_map(|it| it.items_at("dependencies"))
                    .find(|it| it.text_at("name") == Some(&name));
                let version = locked
                    .and_then(|it| it.get("version"))
                    .filter(|_| !is_pinned(&wanted))
                    .map_or(wanted, Node::to_string);
                DependencySource::Remote(RemoteChart {
                    repository: repository.to_owned(),
                    name: name.clone(),
                    version,
                })
            }
        };
        Some(Dependency { entry: entry.clone(), name, source })
    };
    listing.items_at("dependencies").iter().filter_map(dependency).collect()
}

/// Whether a version names one release, and not a range.
pub fn is_pinned(version: &str) -> bool {
    let numbers = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    numbers.split('.').filter(|part| part.parse::<u64>().is_ok()).count() == 3
        && !version.contains(' ')
}

fn is_vendored(tree: &Tree<'_>, chart: &RepoPath, name: &str) -> bool {
    let Some(charts) = chart.join("charts") else { return false };
    tree.snapshot.beneath(&charts).any(|(path, _)| {
        let version = path.file_name().strip_prefix(name).and_then(|it| it.strip_prefix('-'));
        let is_archive = path.has_extension(&["tgz"])
            && version.is_some_and(|it| {
                it.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
            });
        let is_unpacked = || {
            path.parent().parent() == charts
                && document(tree, &path.parent(), FILE_NAME)
                    .is_some_and(|it| it.text_at("name") == Some(name))
        };
        (is_archive && path.parent() == charts) || (path.file_name() == FILE_NAME && is_unpacked())
    })
}

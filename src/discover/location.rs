//! Where the path of a deployer's source lies: in the revision at hand, at a pin, or elsewhere.

use super::context::DeployerContext;
use crate::common::yaml::{Node, is_placeholder};
use crate::common::{Problem, RepoPath};
use crate::input::git::{Address, Pin};
use crate::input::revision::{ExternalRevision, Revision};
use crate::render::helm::{OciSelector, RemoteChart};
use crate::render::{RenderSource, RepositoryRef, RevisionRef, Source, SourceFiles, SourceRef};

/// A folder that a deployer names, with the repository and revision that it is in.
#[derive(Clone)]
pub struct SourcePath {
    at: SourceRef,
    /// From the top of the source's files.
    path: Option<RepoPath>,
    files: SourceFiles,
}

impl DeployerContext<'_> {
    /// With a revision as Argo CD writes it.
    pub fn locate(&self, url: Option<&str>, revision: Option<String>, path: &str) -> SourcePath {
        self.locate_at(url, revision.as_deref().map(Pin::of_revision), path)
    }

    /// With no remote to tell by, it is this repository if that has the path.
    pub fn locate_at(&self, url: Option<&str>, pin: Option<Pin>, path: &str) -> SourcePath {
        let repository = &self.revision.repository;
        if repository.is_standalone {
            return SourcePath::elsewhere(url);
        }
        let built = url.and_then(|url| self.built_from(url));
        let top = built.clone().unwrap_or_default();
        let Some(folder) = top.join(path.trim_start_matches('/')) else {
            return SourcePath::elsewhere(url);
        };
        let has_path = || self.revision.tree.exists(&folder) || repository.has_had(&folder);
        let is_own = built.is_some()
            || url.and_then(|url| repository.has_address(url)).unwrap_or_else(has_path);
        let at = match url {
            _ if is_own => {
                let is_followed = |pin: &Pin| {
                    let may_be_branch = matches!(pin, Pin::Name(_) | Pin::Branch(_));
                    (may_be_branch && repository.is_deployed_branch(pin.text()))
                        || self.promoted.follows(pin)
                };
                let pin = pin.filter(|pin| !is_followed(pin));
                let revision = pin.map_or(RevisionRef::Followed, RevisionRef::Pinned);
                SourceRef { repository: RepositoryRef::This, revision }
            }
            Some(url) if !is_placeholder(url) && !url.starts_with("oci://") => SourceRef {
                repository: RepositoryRef::Git(url.to_owned()),
                revision: RevisionRef::Pinned(pin.unwrap_or_else(|| Pin::Name("HEAD".into()))),
            },
            _ => return SourcePath::elsewhere(url),
        };
        let files = match at.tree().map(|tree| self.revision.trees().get(&tree)) {
            None => SourceFiles::Followed,
            Some(None) => SourceFiles::Unopened,
            Some(Some(Ok(tree))) => SourceFiles::Tree(tree),
            Some(Some(Err(problem))) => SourceFiles::Missing(problem.into()),
        };
        SourcePath { at, path: Some(folder), files }
    }

    /// The folder that the settings say `url` is built from.
    pub fn built_from(&self, url: &str) -> Option<RepoPath> {
        let mut sources = self.revision.outside.sources.iter();
        let source = sources.find(|source| Address::of(&source.url) == Address::of(url))?;
        match &source.other_path {
            Some(other) if !self.revision.tree.is_folder(&source.path) => Some(other.clone()),
            _ => Some(source.path.clone()),
        }
    }

    /// A chart that the settings say is published from this repository.
    pub fn locate_chart(&self, chart: &RemoteChart) -> Option<SourcePath> {
        let RemoteChart { repository, name, version, selector } = chart;
        if matches!(selector, Some(OciSelector::Digest(_) | OciSelector::Filter(_))) {
            return None;
        }
        let own = format!("{}/{name}", repository.trim_end_matches('/'));
        let mut places = [(&own, ""), (repository, name.as_str())].into_iter();
        let (url, path) = places.find(|(url, _)| self.built_from(url).is_some())?;
        let version = if version.is_empty() { "*" } else { version }.to_owned();
        Some(self.locate_at(Some(url), Some(Pin::Chart { name: name.clone(), version }), path))
    }
}

impl SourcePath {
    pub fn elsewhere(url: Option<&str>) -> Self {
        let repository = RepositoryRef::Other(url.map(str::to_owned));
        let at = SourceRef { repository, ..SourceRef::default() };
        Self { at, path: None, files: SourceFiles::Unopened }
    }

    /// A path in an artifact that is put together from other sources.
    pub fn in_artifact(
        tree: Result<ExternalRevision, Problem>,
        pinned: Option<&Self>,
        path: &str,
    ) -> Self {
        Self {
            at: pinned.map(|source| source.at.clone()).unwrap_or_default(),
            path: RepoPath::default().join(path.trim_start_matches('/')),
            files: tree.map_or_else(|it| SourceFiles::Missing(it.into()), SourceFiles::Tree),
        }
    }

    pub fn is_followed(&self) -> bool {
        self.files == SourceFiles::Followed
    }

    /// The folder, if it is in the revision at hand.
    pub fn here(&self) -> Option<RepoPath> {
        if self.is_followed() { self.path.clone() } else { None }
    }

    /// The files that the path is among, and the path, if those are at hand.
    pub fn open<'a>(&'a self, context: &DeployerContext<'a>) -> Option<(&'a Revision, RepoPath)> {
        let revision = match &self.files {
            SourceFiles::Followed => context.revision,
            SourceFiles::Tree(tree) => &tree.revision,
            SourceFiles::Unopened | SourceFiles::Missing(_) => return None,
        };
        Some((revision, self.path.clone()?))
    }

    pub fn tree(&self) -> Option<&ExternalRevision> {
        self.files.tree()
    }

    pub fn source(&self, renderer: RenderSource) -> Source {
        Source { at: self.at.clone(), files: self.files.clone(), renderer }
    }

    /// The source for a folder that is not at hand. `written` is all that the deployer says of it.
    pub fn undetected(&self, written: Node) -> Source {
        let path = if self.at.repository == RepositoryRef::This { self.path.clone() } else { None };
        self.source(RenderSource::Undetected { written, path })
    }
}

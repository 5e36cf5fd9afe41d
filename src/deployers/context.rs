//! What a deployer's object is read in: the objects that it may refer to, and the repository.

use crate::common::RepoPath;
use crate::k8s::Object;
use crate::render::{RenderSource, RepositoryRef, RevisionRef, Source, SourceRef};
use crate::revision::Revision;
use crate::yaml::Node;

pub struct DeployerContext<'a> {
    pub revision: &'a Revision,
    /// The outermost deployment that the object descends from.
    pub root: &'a str,
    /// The objects that were rendered with the deployer, then with each of its owners. `None` for
    /// a deployer from outside the repository, which refers to nothing in it.
    pub nearby: Option<Vec<&'a [Object]>>,
    /// The ConfigMaps that other deployments of the cluster generate.
    pub generated: &'a [Object],
}

/// A path in a deployer's source.
pub struct SourcePath {
    at: SourceRef,
    /// `None` in another repository.
    folder: Option<RepoPath>,
}

impl<'a> DeployerContext<'a> {
    pub fn outside(revision: &'a Revision) -> Self {
        Self { revision, root: "", nearby: None, generated: &[] }
    }

    /// An object that `from` refers to: one rendered with it, else the nearest written one, else a
    /// generated one.
    pub fn find(
        &self,
        from: &Object,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Option<Object> {
        let namespace = namespace.or(from.namespace.as_deref());
        let is_it = |object: &&Object| {
            object.kind() == kind
                && object.name == name
                && object
                    .namespace
                    .as_deref()
                    .zip(namespace)
                    .is_none_or(|(own, wanted)| own == wanted)
        };
        let rendered = self.nearby.as_ref()?.iter().find_map(|objects| objects.iter().find(is_it));
        rendered.cloned().or_else(|| {
            let root = RepoPath::new(self.root);
            let nearness = |object: &&Object| {
                let file = object.span().path();
                (file.nearness(&root), file.nearness(from.span().path()))
            };
            self.revision
                .objects_with(kind, name)
                .iter()
                .filter(is_it)
                .max_by_key(nearness)
                .or_else(|| self.generated.iter().find(is_it))
                .cloned()
        })
    }

    /// Where a source is, given its address and revision. With no remote to tell by, it is this
    /// repository if that has the path.
    pub fn locate(&self, url: Option<&str>, revision: Option<String>, path: &str) -> SourcePath {
        let Revision { repository, snapshot, .. } = self.revision;
        let is_own = |folder: &RepoPath| {
            let has_path = || snapshot.exists(folder) || repository.has_had(folder);
            url.and_then(|url| repository.has_remote(url)).unwrap_or_else(has_path)
        };
        let Some(folder) = RepoPath::default().join(path.trim_start_matches('/')).filter(is_own)
        else {
            return SourcePath::elsewhere(url);
        };
        let pin = revision.filter(|name| !repository.is_deployed_branch(name));
        let revision = pin.map_or(RevisionRef::Followed, RevisionRef::Pinned);
        SourcePath {
            at: SourceRef { repository: RepositoryRef::This, revision },
            folder: Some(folder),
        }
    }

    /// A deployer's settings for Kustomize, with `ignoreMissingComponents` applied.
    pub fn without_missing_components(&self, folder: &RepoPath, settings: &Node) -> Node {
        let stays = |component: &&Node| {
            let path = component.text().and_then(|text| folder.join(text));
            !settings.is_true_at("ignoreMissingComponents")
                || path.is_some_and(|path| self.revision.kustomizations.contains(&path))
        };
        let kept = |list: &Node| list.with_items(list.items().iter().filter(stays).cloned());
        settings.with("components", settings.get("components").map(kept))
    }
}

impl SourcePath {
    pub fn elsewhere(url: Option<&str>) -> Self {
        let repository = RepositoryRef::Other(url.map(str::to_owned));
        Self { at: SourceRef { repository, ..SourceRef::default() }, folder: None }
    }

    /// The folder, if it is in the revision at hand.
    pub fn here(&self) -> Option<RepoPath> {
        self.folder.clone().filter(|_| self.at == SourceRef::default())
    }

    /// The source for a folder that is not. `written` is all that the deployer says of it.
    pub fn undetected(self, written: Node) -> Source {
        Source { at: self.at, renderer: RenderSource::Undetected { written, path: self.folder } }
    }
}

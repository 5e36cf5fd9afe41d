//! What a deployer's object is read in: the objects that it may refer to, and the repository.

use super::promotion::Promoted;
use crate::common::RepoPath;
use crate::input::revision::Revision;
use crate::model::k8s::{Object, Objects};
use crate::render::kustomize::Variables;

/// What a deployer's object can refer to: the revision, and the objects around it.
#[derive(Clone)]
pub struct DeployerContext<'a> {
    pub revision: &'a Revision,
    /// The outermost deployment that the object descends from.
    pub root: &'a str,
    /// The objects that were rendered with the deployer, then with each of its owners. `None` for
    /// a deployer from outside the repository, which refers to nothing in it.
    pub nearby: Option<Vec<&'a Objects>>,
    /// The ConfigMaps that other deployments of the cluster have rendered.
    pub in_cluster: &'a [Object],
    /// The Secrets of clusters, and the ConfigMaps of deployments whose cluster is not known.
    pub generated: &'a [Object],
    /// The variables of the nearest Flux Kustomization above it.
    pub variables: Option<&'a Variables>,
    pub promoted: Promoted<'a>,
}

impl<'a> DeployerContext<'a> {
    pub fn outside(revision: &'a Revision) -> Self {
        Self {
            revision,
            root: "",
            nearby: None,
            in_cluster: &[],
            generated: &[],
            variables: None,
            promoted: Promoted::Nothing,
        }
    }

    /// For a deployer beneath `root` that was written or rendered with the `nearby` objects.
    pub fn among(revision: &'a Revision, root: &'a str, nearby: Vec<&'a Objects>) -> Self {
        Self { root, nearby: Some(nearby), ..Self::outside(revision) }
    }

    /// An object that `from` refers to: one rendered with it or in its cluster, else the nearest
    /// written one, else one that is generated anywhere.
    pub fn find(
        &self,
        from: &Object,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Option<Object> {
        let rendered = self.nearby.iter().flatten().flat_map(|objects| objects.named(name));
        self.find_after(rendered, from, [kind, name], namespace, |object| object.name == name)
    }

    /// The first of `rendered`, or else the nearest object, that is of this kind and passes `test`.
    /// Its file holds `word`.
    pub fn find_after<'o>(
        &self,
        mut rendered: impl Iterator<Item = &'o Object>,
        from: &Object,
        [kind, word]: [&str; 2],
        namespace: Option<&str>,
        test: impl Fn(&Object) -> bool,
    ) -> Option<Object> {
        self.nearby.as_ref()?;
        let namespace = namespace.or(from.namespace.as_deref());
        let is_it = |object: &&Object| {
            let namespaces = object.namespace.as_deref().zip(namespace);
            object.kind() == kind && test(object) && namespaces.is_none_or(|(own, it)| own == it)
        };
        rendered.find(is_it).or(self.in_cluster.iter().find(is_it)).cloned().or_else(|| {
            let root = RepoPath::new(self.root);
            let nearness = |object: &&Object| {
                let file = object.span().path();
                (file.nearness(&root), file.nearness(from.span().path()))
            };
            let written = self.revision.objects_with(kind, word);
            let nearest = written.iter().filter(is_it).max_by_key(nearness);
            nearest.or_else(|| self.generated.iter().find(is_it)).cloned()
        })
    }
}

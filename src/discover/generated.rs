//! ConfigMaps that one kustomization generates for a deployer in another. Only a render shows them.

use std::collections::BTreeSet;

use super::planned::PlannedDeployment;
use crate::common::RepoPath;
use crate::deployers::DEPLOYER_WORDS;
use crate::k8s::{Kind, Object};
use crate::render::kustomize::kustomization;
use crate::revision::{KUSTOMIZATION_FILES, Revision};
use crate::yaml::Node;

const GENERATOR: &str = "configMapGenerator";

/// The rendered deployments that hold such a kustomization.
pub struct Generators<'a>(Vec<&'a PlannedDeployment>);

/// The kustomization files that generate a ConfigMap which a deployer outside their folder names.
pub fn shared_generators(revision: &Revision) -> Vec<RepoPath> {
    let deployers = revision.files_with(&DEPLOYER_WORDS);
    let refers = |file: &&RepoPath| {
        revision.holds(file, "valuesFrom") || revision.holds(file, "substituteFrom")
    };
    let referring: Vec<&RepoPath> = deployers.iter().filter(refers).collect();
    let is_shared = |(file, generator): &(RepoPath, Node)| {
        let elsewhere = referring.iter().filter(|other| !other.is_within(&file.parent()));
        let name = kustomization::text(generator, "name");
        name.is_some_and(|name| elsewhere.clone().any(|other| revision.holds(other, name)))
    };
    // With a hash in its name, nothing outside its own build can refer to it.
    let all =
        generators(revision).filter(|(file, _)| revision.holds(file, "disableNameSuffixHash"));
    if referring.is_empty() {
        vec![]
    } else {
        all.filter(is_shared).map(|(file, _)| file).collect()
    }
}

/// The names of the ConfigMaps that are generated from one of `files`.
pub fn generated_names(revision: &Revision, files: &BTreeSet<RepoPath>) -> Vec<String> {
    let is_edited = |(file, generator): &(RepoPath, Node)| {
        let references = kustomization::file_references(generator).into_iter();
        let mut inputs = references.filter_map(|it| file.parent().join(kustomization::path_of(it)));
        files.contains(file) || inputs.any(|input| files.contains(&input))
    };
    let edited = generators(revision).filter(is_edited);
    edited
        .filter_map(|(_, generator)| Some(kustomization::text(&generator, "name")?.to_owned()))
        .collect()
}

fn generators(revision: &Revision) -> impl Iterator<Item = (RepoPath, Node)> {
    let files = revision.kustomizations.iter().filter_map(|it| revision.kustomization_file(it));
    files.filter(|file| revision.holds(file, GENERATOR)).flat_map(|file| {
        let root = revision.document(&file).and_then(Result::ok);
        let own =
            root.map(|root| kustomization::list(&root, GENERATOR).to_vec()).unwrap_or_default();
        own.into_iter().map(move |generator| (file.clone(), generator))
    })
}

impl<'a> Generators<'a> {
    /// `files` holds those of `shared_generators`.
    pub fn among(
        plans: impl Iterator<Item = &'a PlannedDeployment>,
        files: &BTreeSet<RepoPath>,
    ) -> Self {
        let own = files.iter().filter(|file| KUSTOMIZATION_FILES.contains(&file.file_name()));
        let files: BTreeSet<RepoPath> = own.cloned().collect();
        Self(plans.filter(|planned| planned.reads_any(&files)).collect())
    }

    /// Those of the cluster that starts at `root`. A deployment that no deployer names may go to
    /// any.
    pub fn config_maps(&self, root: &str) -> Vec<Object> {
        let own = self.0.iter().filter(|it| it.plan.id.root == root);
        let unplaced = self.0.iter().filter(|it| it.plan.owner.is_none());
        let objects = own.chain(unplaced).filter_map(|it| it.output()).flat_map(|it| &it.objects);
        objects.filter(|object| object.is(Kind::CONFIG_MAP)).cloned().collect()
    }

    /// A rendered object is said to be written in its deployment's path. This adds the real files.
    pub fn with_inputs(&self, mut consulted: Vec<RepoPath>) -> Vec<RepoPath> {
        let givers: Vec<_> = self.0.iter().filter(|it| consulted.contains(&it.plan.path)).collect();
        let inputs = givers.into_iter().flat_map(|planned| &planned.inputs.files);
        consulted.extend(inputs.cloned());
        consulted
    }
}

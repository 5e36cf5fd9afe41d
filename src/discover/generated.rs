//! ConfigMaps that one deployment makes for a deployer in another. Only a render shows what a
//! generator or a patch puts into them.

use std::collections::BTreeSet;

use super::argocd::clusters;
use super::deployers::DEPLOYER_WORDS;
use super::flux;
use super::plan::Plan;
use super::planned::PlannedDeployment;
use crate::common::yaml::Node;
use crate::common::{RepoPath, shortcuts};
use crate::input::revision::Revision;
use crate::model::k8s::{Kind, Object};
use crate::render::kustomize::kustomization;

const GENERATOR: &str = "configMapGenerator";

/// The rendered deployments that make objects for the deployers of other deployments.
pub struct ValueSources<'a> {
    of_config_maps: Vec<&'a PlannedDeployment>,
    /// The deployments that hold the Secret of a cluster, which any ApplicationSet may select.
    of_clusters: Vec<&'a PlannedDeployment>,
}

/// The files that generate or hold a ConfigMap which a deployer outside their folder names.
pub fn shared_config_files(revision: &Revision) -> Vec<RepoPath> {
    let refers = |file: &&RepoPath| {
        revision.holds(file, "valuesFrom") || revision.holds(file, "substituteFrom")
    };
    let deployers = revision.files_with(&DEPLOYER_WORDS);
    let referring: Vec<&RepoPath> = deployers.iter().filter(refers).collect();
    if referring.is_empty() {
        return vec![];
    }
    // With a hash in its name, nothing outside its own build can refer to it.
    let unhashed =
        generators(revision).filter(|(file, _)| revision.holds(file, "disableNameSuffixHash"));
    let generated = unhashed.filter_map(|(file, it)| Some((file, generated_name(&it)?)));
    let holders = revision.files_with(&[&Kind::CONFIG_MAP.name]);
    let manifests = holders.iter().filter(|file| !revision.is_in_chart(file));
    let maps =
        manifests.flat_map(|it| revision.whole_objects(it)).filter(|it| it.is(Kind::CONFIG_MAP));
    let written = maps.map(|it| (it.span().path().clone(), it.name));
    let is_shared = |(file, name): &(RepoPath, String)| {
        // A prefix, a suffix or a variable may make up the rest of the name.
        let stem = name.split(['$', '{', '}']).next().unwrap_or_default();
        let mut elsewhere = referring.iter().filter(|other| !other.is_within(&file.parent()));
        !shortcuts::are_on() || elsewhere.any(|other| names_config_map(revision, other, stem))
    };
    generated.chain(written).filter(is_shared).map(|(file, _)| file).collect()
}

/// A chart's template cannot be parsed, and a patch may add the reference, so there a word will do.
fn names_config_map(revision: &Revision, file: &RepoPath, stem: &str) -> bool {
    let names_it = |object: &Object| {
        object.root.value.has_text(&|text| text == stem)
            || flux::config_map_names(object).any(|name| name.contains(stem))
    };
    if !revision.holds(file, stem) {
        return false;
    }
    let objects = revision.objects(file);
    objects.is_empty() || objects.iter().any(names_it)
}

/// The names of the ConfigMaps that are generated from one of `files`.
pub fn generated_names(revision: &Revision, files: &BTreeSet<RepoPath>) -> Vec<String> {
    let is_edited = |(file, generator): &(RepoPath, Node)| {
        let references = kustomization::file_references(generator).into_iter();
        let mut inputs = references.filter_map(|it| file.parent().join(kustomization::path_of(it)));
        files.contains(file) || inputs.any(|input| files.contains(&input))
    };
    generators(revision).filter(is_edited).filter_map(|(_, it)| generated_name(&it)).collect()
}

fn generated_name(generator: &Node) -> Option<String> {
    kustomization::text(generator, "name").map(str::to_owned)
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

impl<'a> ValueSources<'a> {
    /// `earlier` are the plans of the last round, which may have got further. `files` holds those
    /// of `shared_config_files`.
    pub fn among(
        plans: impl Iterator<Item = &'a PlannedDeployment>,
        earlier: impl Iterator<Item = &'a PlannedDeployment>,
        files: &BTreeSet<RepoPath>,
    ) -> Self {
        let plans: Vec<_> = plans.collect();
        let earlier: Vec<_> =
            earlier.filter(|planned| planned.plan.ownership.parent.is_some()).collect();
        let gives_values = |it: &&PlannedDeployment| {
            it.reads_any(files) && it.objects().iter().any(|it| it.is(Kind::CONFIG_MAP))
        };
        let gives_clusters = |it: &&PlannedDeployment| it.objects().iter().any(clusters::is_secret);
        Self {
            of_config_maps: plans.iter().chain(&earlier).copied().filter(gives_values).collect(),
            of_clusters: earlier.iter().chain(&plans).copied().filter(gives_clusters).collect(),
        }
    }

    /// The cluster Secrets that are deployed beneath `root`, else those that no deployer names.
    pub fn cluster_secrets(&self, root: &str) -> Vec<Object> {
        let has_own = self.of_clusters.iter().any(|it| it.plan.id.root == root);
        let counts = |it: &&&PlannedDeployment| match has_own {
            true => it.plan.id.root == root,
            false => it.plan.owner.is_none(),
        };
        let objects = self.of_clusters.iter().filter(counts).flat_map(|it| it.objects());
        objects.filter(|it| clusters::is_secret(it)).cloned().collect()
    }

    /// The ConfigMaps that are rendered for the cluster that starts at `root`.
    pub fn config_maps(&self, root: &str) -> Vec<Object> {
        self.config_maps_of(|plan| plan.id.root == root && !plan.id.awaits_promotion())
    }

    /// The ConfigMaps of deployments that no deployer names, which may go to any cluster.
    pub fn unplaced_config_maps(&self) -> Vec<Object> {
        self.config_maps_of(|plan| plan.owner.is_none())
    }

    fn config_maps_of(&self, counts: impl Fn(&Plan) -> bool) -> Vec<Object> {
        let givers = self.of_config_maps.iter().filter(|it| counts(&it.plan));
        givers.flat_map(|it| it.objects()).filter(|it| it.is(Kind::CONFIG_MAP)).cloned().collect()
    }

    /// Whether a deployment was planned before a ConfigMap that its owner names was rendered.
    pub fn came_late_for(&self, PlannedDeployment { plan, .. }: &PlannedDeployment) -> bool {
        let Some(owner) = &plan.owner else { return false };
        flux::config_map_names(owner).any(|name| {
            let givers = self.of_config_maps.iter().filter(|it| it.plan.id.root == plan.id.root);
            let named = givers.filter_map(|it| it.output()).flat_map(|it| it.objects.named(name));
            let mut rendered = named.filter(|it| it.is(Kind::CONFIG_MAP)).peekable();
            let is_used =
                |own: &Object| plan.references.objects.iter().any(|it| it.root == own.root);
            rendered.peek().is_some() && !rendered.any(is_used)
        })
    }

    /// A rendered object is said to be written in its deployment's path. This adds the real files.
    pub fn with_inputs(&self, mut value_files: Vec<RepoPath>) -> Vec<RepoPath> {
        let all = self.of_config_maps.iter().chain(&self.of_clusters);
        let givers: Vec<_> = all.filter(|it| value_files.contains(&it.plan.path)).collect();
        let inputs = givers.into_iter().flat_map(|planned| &planned.inputs.files);
        value_files.extend(inputs.cloned());
        value_files
    }
}

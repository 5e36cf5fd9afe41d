//! The deployments that no deployer names: kustomizations, charts and folders of manifests.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::identity::ClusterName;
use super::plan::{Plan, PlanOrigin};
use crate::common::yaml::Node;
use crate::common::{RepoPath, Side, Sides};
use crate::input::config::{DeclaredDeployer, DeclaredDeployment};
use crate::input::revision::{CHART_FILE, Revision, has_manifest_name};
use crate::render::helm::{
    ChartSource, DEFAULT_RELEASE, DependencySource, HelmSource, Values, ValuesFile, chart,
};
use crate::render::kustomize::{
    Inflation, KustomizeSource, PLUGIN_LISTS, RESOURCE_LISTS, kustomization,
};
use crate::render::{CommandSource, DirectorySource, RenderSource, Renderer};
use crate::sync::{Deployer, Tool};

/// The words in the name of a file or folder that only shows or tests how a chart is installed.
const EXAMPLE_WORDS: &str =
    "ci e2e example examples github hack minimal sample samples smoke template test tests";

/// Whether `name` is made of such words alone, as `.ci` and `smoke-test` are.
fn is_example(name: &str) -> bool {
    let mut words = name.trim_start_matches(['.', '_']).split(['-', '_']);
    words.all(|word| EXAMPLE_WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word)))
}

/// Whether a values file is named like `values-example.yaml` or `values-ha.sample.yaml`.
pub fn is_example_file(file: &RepoPath) -> bool {
    file.file_name().split(['-', '_', '.']).any(is_example)
}

/// Whether the folder `user` only shows or tests a chart. The path that they share says nothing.
pub fn is_example_of(user: &RepoPath, chart: &RepoPath) -> bool {
    let shared = user.parts().zip(chart.parts()).take_while(|(own, theirs)| own == theirs).count();
    user.parts().skip(shared).any(is_example)
}

/// The folders and files that some kustomization or chart includes. A chart that only examples
/// include has other users as well.
pub fn included(revision: &Revision) -> BTreeSet<RepoPath> {
    let taken_by = |user: &RepoPath, mut paths: Vec<RepoPath>| {
        paths.retain(|it| !(revision.charts.contains(it) && is_example_of(user, it)));
        paths
    };
    let local = |dependency: chart::Dependency| match dependency.source {
        DependencySource::Local(path) => Some(path),
        _ => None,
    };
    let by_kustomization =
        revision.kustomizations.par_iter().flat_map_iter(|it| taken_by(it, named_by(revision, it)));
    let by_chart = revision.charts.par_iter().flat_map_iter(|it| {
        taken_by(it, chart::dependencies(revision, it).into_iter().filter_map(local).collect())
    });
    by_kustomization.chain(by_chart).collect()
}

/// The new folder of each chart that leaves its old one. It is known by its name, or its folder's.
pub fn moved_charts([base, head]: &Sides<Revision>) -> BTreeMap<RepoPath, RepoPath> {
    let only_in = |own: &Revision, other: &Revision| {
        let charts = own.charts.difference(&other.charts).filter(|it| is_installable(own, it));
        let name = |it| chart::document(own, it, CHART_FILE)?.filled_at("name");
        Vec::from_iter(charts.filter_map(|it| Some((it.clone(), name(it)?))))
    };
    let gone = only_in(base, head);
    let mut added = if gone.is_empty() { vec![] } else { only_in(head, base) };
    let successor = |(old, name): (RepoPath, String)| {
        let alike = added.iter().enumerate();
        let alike = alike.filter(|(_, it)| it.1 == name || it.0.file_name() == old.file_name());
        let (index, _) = alike.max_by_key(|(_, it)| (it.1 == name, it.0.nearness(&old)))?;
        Some((old, added.remove(index).0))
    };
    gone.into_iter().filter_map(successor).collect()
}

/// The paths that the kustomization in `folder` names itself.
pub fn named_by(revision: &Revision, folder: &RepoPath) -> Vec<RepoPath> {
    let Some(Ok(root)) = revision.kustomization(folder) else { return vec![] };
    let lists = RESOURCE_LISTS.into_iter().chain(PLUGIN_LISTS);
    let items = lists.flat_map(|key| kustomization::list(&root, key));
    let inflations = Inflation::all(revision, folder, &root);
    let values = inflations.iter().flat_map(|it| kustomization::file_references(&it.entry));
    let references = items.chain(kustomization::file_references(&root)).chain(values);
    let paths = references.filter_map(|node| folder.join(kustomization::path_of(node)));
    paths.chain(inflations.iter().filter_map(|it| it.local_chart(revision, folder))).collect()
}

/// Which of `files` go into a Component which no kustomization includes.
pub fn files_of_unused_components(
    revision: &Revision,
    files: &BTreeSet<RepoPath>,
) -> Vec<RepoPath> {
    let is_component =
        |it: &RepoPath| revision.kustomizations.contains(it) && is_component(revision, it);
    let folders: BTreeSet<RepoPath> = files.iter().map(RepoPath::parent).collect();
    let components: BTreeSet<RepoPath> =
        folders.iter().flat_map(RepoPath::ancestors).filter(is_component).collect();
    let included = std::cell::LazyCell::new(|| included(revision));
    let unused = components.into_iter().filter(|folder| !included.contains(folder));
    let inputs = unused.flat_map(|folder| {
        let own = KustomizeSource::at(folder.clone()).inputs(revision).files;
        own.into_iter().filter(move |file| file.is_within(&folder))
    });
    inputs.filter(|file| files.contains(file)).collect()
}

/// Whether a kustomization includes itself, through any number of others.
pub fn is_in_cycle(revision: &Revision, folder: &RepoPath) -> bool {
    let reachable = || KustomizeSource::at(folder.clone()).inputs(revision).kustomizations;
    revision.kustomizations.contains(folder)
        && reachable().iter().any(|other| named_by(revision, other).contains(folder))
}

/// `included` holds what is no deployment of its own. Only the plain folders of `files` count.
pub fn plans<'p>(
    revision: &Revision,
    included: &BTreeSet<RepoPath>,
    files: impl Iterator<Item = &'p RepoPath>,
) -> Vec<Plan> {
    let kustomizations = revision.kustomizations.iter().filter(|folder| {
        let is_in_templates = revision.is_in_chart(folder) && !revision.charts.contains(*folder);
        !included.contains(*folder) && !is_in_templates && !is_component(revision, folder)
    });
    let overlays =
        kustomizations.map(|folder| Plan::standalone(folder.to_string(), detect(revision, folder)));
    let charts = revision
        .charts
        .iter()
        .filter(|folder| !included.contains(*folder) && is_installable(revision, folder));
    let plain = files.filter(|path| {
        has_manifest_name(path) && !included.contains(*path) && !revision.is_rendered(path)
    });
    let folders: BTreeSet<RepoPath> = plain.map(RepoPath::parent).collect();
    let all = overlays
        .chain(charts.flat_map(|folder| chart_releases(revision, folder)))
        .chain(folders.into_iter().map(plain_folder));
    all.filter(|plan| !revision.is_excluded(&plan.path)).collect()
}

pub fn plain_folder(path: RepoPath) -> Plan {
    Plan::standalone(path.to_string(), RenderSource::Directory(DirectorySource::at(path)))
}

/// A deployment from the settings, if its path is in the revision.
pub fn declared_plan(
    revision: &Revision,
    declared: &DeclaredDeployment,
    side: Side,
) -> Option<Plan> {
    let mut source = match declared.command.as_ref().and_then(|it| side.of(it).split_first()) {
        Some((program, arguments)) => RenderSource::Command(CommandSource {
            path: declared.path.clone(),
            program: program.clone(),
            arguments: arguments.to_vec(),
        }),
        None => detect(revision, &declared.path),
    };
    if let RenderSource::Helm(helm) = &mut source {
        helm.release = declared.release.clone().unwrap_or_else(|| declared.name.clone());
        helm.namespace.clone_from(&declared.namespace);
        helm.values = declared.values.iter().cloned().map(Values::File).collect();
        helm.values.extend(declared.given_values.iter().map(Values::written));
    }
    let as_node = |name: &str| Node::synthetic(&declared.path).with_text(name);
    let is_helmfile =
        matches!(&source, RenderSource::Command(it) if it.program.ends_with("helmfile"));
    let is_chart = source.helm().is_some();
    let plan = Plan::standalone(declared.name.clone(), source);
    let deployer = match declared.deployer {
        Some(DeclaredDeployer::ArgoCd { prunes }) => Deployer::assumed(Tool::ArgoCd, prunes),
        Some(DeclaredDeployer::Flux { prunes }) if !is_chart => {
            Deployer::assumed(Tool::Flux, prunes)
        }
        // Flux installs a chart with Helm.
        Some(DeclaredDeployer::Flux { .. } | DeclaredDeployer::Helm) => Deployer::Helm,
        None if is_helmfile => Deployer::Helm,
        None => plan.deployer.clone(),
    };
    revision.tree.is_folder(&declared.path).then(|| Plan {
        deployer,
        namespace: declared.namespace.as_deref().map(as_node),
        cluster: declared.cluster.as_deref().map(ClusterName::of),
        origin: PlanOrigin::Declared,
        ..plan
    })
}

fn is_installable(revision: &Revision, chart: &RepoPath) -> bool {
    let metadata = chart::document(revision, chart, CHART_FILE);
    let is_library = metadata.is_some_and(|it| it.text_at("type") == Some("library"));
    let is_subchart = !chart.is_root()
        && chart.parent().file_name() == "charts"
        && revision.is_in_chart(&chart.parent());
    !is_library && !is_subchart && !revision.kustomizations.contains(chart)
}

/// One with the default values, and one for each value set.
fn chart_releases(revision: &Revision, chart: &RepoPath) -> Vec<Plan> {
    let release =
        |name: &RepoPath, values| Plan::standalone(name.to_string(), bare_chart(chart, values));
    let with_values = revision.tree.beneath(chart).filter_map(|(file, _)| {
        let origin = PlanOrigin::ValuesFile(ValuesFile::of(file.below(chart)?)?);
        Some(Plan { origin, ..release(file, vec![Values::File(file.clone())]) })
    });
    [release(chart, vec![])].into_iter().chain(with_values).collect()
}

/// A chart of the repository, as someone installs it by hand with these values.
pub fn bare_chart(chart: &RepoPath, values: Vec<Values>) -> RenderSource {
    let source = HelmSource::new(ChartSource::Local(chart.clone()), DEFAULT_RELEASE);
    RenderSource::Helm(HelmSource { values, takes_stand_ins: true, ..source })
}

/// The same release of a bare chart, made from another folder.
pub fn with_chart(plan: &Plan, chart: &RepoPath) -> Plan {
    let mut plan = Plan { path: chart.clone(), ..plan.clone() };
    for source in &mut plan.sources {
        if let RenderSource::Helm(helm) = &mut source.renderer {
            helm.chart = ChartSource::Local(chart.clone());
        }
    }
    plan
}

fn detect(revision: &Revision, folder: &RepoPath) -> RenderSource {
    let path = folder.clone();
    match Renderer::detect(revision, folder) {
        Renderer::Kustomize => RenderSource::Kustomize(KustomizeSource::at(path)),
        Renderer::Helm => {
            RenderSource::Helm(HelmSource::new(ChartSource::Local(path), DEFAULT_RELEASE))
        }
        Renderer::Directory => {
            RenderSource::Directory(DirectorySource { recurse: true, ..DirectorySource::at(path) })
        }
    }
}

pub(super) fn is_component(revision: &Revision, folder: &RepoPath) -> bool {
    let root = revision.kustomization(folder).and_then(Result::ok);
    root.is_some_and(|root| kustomization::is_component(&root))
}

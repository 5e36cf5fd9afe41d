//! Which snapshot is of which deployment's cluster. One of another cluster would give confident,
//! wrong verdicts, so a doubt means none.

use std::collections::{BTreeSet, HashSet};

use super::cluster::ClusterIndex;
use super::deployment::{Deployed, Deployment};
use super::pair::Pair;
use super::search::DeploymentSearch;
use crate::common::{Problem, RepoPath, Side, Unchecked, UncheckedLog, listed};
use crate::discover::{ClusterName, DeploymentId};
use crate::input::live::{ClusterSnapshot, LiveClusters};
use crate::model::k8s::Kind;

const NAME_IT: &str = "Say what it is of, with `--live CLUSTER=FILE`. For a deployment with no \
                       known cluster, CLUSTER is its folder.";

/// Which snapshot shows the cluster of each deployment.
pub struct SnapshotChoice<'a> {
    snapshots: &'a LiveClusters,
    /// The deployments whose cluster may be another than that of a snapshot with no name.
    in_doubt: HashSet<DeploymentId>,
}

impl<'a> SnapshotChoice<'a> {
    /// `clusters` are all that the repository names.
    pub fn new(
        snapshots: &'a LiveClusters,
        clusters: &BTreeSet<ClusterName>,
        pairs: &[Pair<Deployed<'_>>],
        search: &dyn DeploymentSearch,
        unchecked: &UncheckedLog,
    ) -> Self {
        let mut in_doubt = HashSet::new();
        let is_storage = |it: &&Pair<Deployed<'_>>| {
            [Kind::PVC, Kind::STATEFUL_SET].iter().any(|kind| it.latest().object.is(kind))
        };
        note_unused(snapshots, pairs, unchecked);
        for pair in pairs.iter().filter(|_| matches!(snapshots, LiveClusters::Only(_))) {
            let seen_from @ Deployed { deployment, object } = *pair.latest();
            let side = if pair.head().is_some() { Side::Head } else { Side::Base };
            let reason = if in_doubt.contains(&deployment.id) {
                continue;
            } else if clusters.len() > 1 {
                format!(
                    "the repository has the clusters {}",
                    listed(clusters.iter().map(ClusterName::text))
                )
            } else if is_storage(&pair)
                && let Some(other) = (ClusterIndex { search, side, seen_from }).other_environment()
            {
                format!("{other} deploys {object} too, so one of them is for another cluster")
            } else {
                continue;
            };
            let problem = Problem::new(format!("the snapshot was not used for it: {reason}"));
            let item = Unchecked::unknowable(&deployment.path, problem.help(NAME_IT));
            unchecked.add(Unchecked { deployments: vec![deployment.name.clone()], ..item });
            in_doubt.insert(deployment.id.clone());
        }
        Self { snapshots, in_doubt }
    }

    pub fn of(&self, deployment: &Deployment) -> Option<&'a ClusterSnapshot> {
        // A promotion is not synced now, and a published chart runs in other people's clusters.
        if deployment.id.awaits_promotion()
            || deployment.is_test
            || deployment.scenario.chart_users().is_some_and(|it| !it.values.is_empty())
        {
            return None;
        }
        match self.snapshots {
            LiveClusters::None => None,
            LiveClusters::Only(only) => {
                (!self.in_doubt.contains(&deployment.id)).then_some(&**only)
            }
            LiveClusters::Named(all) => {
                // Of two folders, the inner one comes later.
                all.iter().rfind(|(name, _)| is_named(name, deployment)).map(|it| it.1)
            }
        }
    }
}

/// A snapshot that can change no verdict must not look as if it had been used.
fn note_unused(snapshots: &LiveClusters, pairs: &[Pair<Deployed<'_>>], unchecked: &UncheckedLog) {
    let deployments = || pairs.iter().map(|it| it.latest().deployment);
    for (name, snapshot) in snapshots.all() {
        let is_of = |it: &&Deployment| name.is_none_or(|name| is_named(name, it));
        let is_in_folder = |it: &&Deployment| {
            name.and_then(|name| RepoPath::default().join(name))
                .is_some_and(|own| it.path.is_within(&own))
        };
        let (deployment, problem) =
            match (deployments().find(is_of), deployments().find(is_in_folder)) {
                (Some(own), _)
                    if ![Kind::PVC, Kind::VOLUME, Kind::STATEFUL_SET]
                        .iter()
                        .any(|it| snapshot.has_any(it)) =>
                {
                    let problem = Problem::new("the snapshot has no PVC, volume or StatefulSet");
                    (own, problem.help("Take it again, with every kind that docs/live.md names."))
                }
                (None, Some(own @ Deployment { cluster: Some(cluster), .. })) => {
                    let problem = Problem::new(
                        "the snapshot was not used for it: it is named after a folder",
                    );
                    (
                        own,
                        problem
                            .help(format!("Name the cluster: `--live {}=FILE`.", cluster.text())),
                    )
                }
                _ => continue,
            };
        let item = Unchecked::unknowable(&deployment.path, problem);
        unchecked.add(Unchecked { deployments: vec![deployment.name.clone()], ..item });
    }
}

fn is_named(name: &str, deployment: &Deployment) -> bool {
    match &deployment.cluster {
        Some(cluster) => cluster.text() == name,
        None => {
            deployment.name == name
                || RepoPath::default().join(name).is_some_and(|it| deployment.path.is_within(&it))
        }
    }
}

/// Fails for a snapshot whose name is neither a cluster, nor passes `is_deployment`.
pub fn check_names(
    snapshots: &LiveClusters,
    clusters: &BTreeSet<ClusterName>,
    is_deployment: impl Fn(&str) -> bool,
) -> Result<(), Problem> {
    let LiveClusters::Named(all) = snapshots else { return Ok(()) };
    let known = || clusters.iter().map(ClusterName::text);
    match all.keys().find(|name| !known().any(|it| it == *name) && !is_deployment(name)) {
        Some(name) if clusters.is_empty() => {
            Err(Problem::new(format!("`--live` names `{name}`, which is no deployment or folder"))
                .help(NAME_IT))
        }
        Some(name) => Err(Problem::unknown("cluster", name, known())),
        None => Ok(()),
    }
}

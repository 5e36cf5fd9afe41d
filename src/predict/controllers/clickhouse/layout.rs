//! The hosts of an installation: one StatefulSet each, with the templates that are bound to it.

use crate::common::Problem;
use crate::common::yaml::Node;
use crate::model::k8s::{Object, count_at};
use crate::model::storage::name_of;

const MAX_HOSTS: usize = 5000;
/// The operator cuts these parts of a name.
const LONGEST_INSTALLATION: usize = 60;
const LONGEST_PART: usize = 15;

pub struct HostLayout<'a> {
    pub statefulset: String,
    /// The cluster's name and the shard's.
    pub shard: (String, String),
    pub data: Option<&'a Node>,
    pub log: Option<&'a Node>,
    pub pod_template: Option<&'a Node>,
}

/// Where a host stands, with the entries that describe it.
struct Position<'a, 'p> {
    cluster: &'p Part<'a>,
    shard: &'p Part<'a>,
    replica: Part<'a>,
    /// The host's own entries, under its shard and under its replica.
    entries: [Option<&'a Node>; 2],
    /// How many hosts come before it in the installation, and in the cluster.
    serials: [usize; 2],
}

struct Part<'a> {
    index: usize,
    name: String,
    entry: Option<&'a Node>,
}

impl<'a> Part<'a> {
    /// An entry with no name takes its index.
    fn of(list: &'a [Node], index: usize) -> Self {
        let entry = list.get(index);
        let name = entry.and_then(|it| it.filled_at("name")).unwrap_or_else(|| index.to_string());
        Self { index, name, entry }
    }
}

/// `prefix` is `chi` or `chk`.
pub fn hosts<'a>(
    object: &Object,
    spec: &'a Node,
    prefix: &str,
) -> Result<Vec<HostLayout<'a>>, Problem> {
    let clusters = spec.items_at("configuration.clusters");
    let mut hosts = Vec::new();
    for index in 0..clusters.len().max(1) {
        let entry = clusters.get(index);
        let name =
            entry.map_or(Some("cluster".to_owned()), |it| it.filled_at("name")).unwrap_or_default();
        let cluster = Part { index, name, entry };
        let list = |key| entry.map_or(&[][..], |it| it.items_at(key));
        let (shards, replicas) = (list("layout.shards"), list("layout.replicas"));
        let shard_count = extent(entry, "shards", replicas)?;
        let replica_count = extent(entry, "replicas", shards)?;
        let first = hosts.len();
        for shard in (0..shard_count).map(|index| Part::of(shards, index)) {
            let own = shard.entry.map(|it| own_extent(it, "replicas")).transpose()?;
            let count = own.filter(|count| *count > 0).unwrap_or(replica_count);
            for replica in (0..count).map(|index| Part::of(replicas, index)) {
                if hosts.len() == MAX_HOSTS {
                    let message = format!("{object} has more than {MAX_HOSTS} hosts");
                    return Err(object.problem(message, "Check `shardsCount` and `replicasCount`."));
                }
                let entries = [
                    shard.entry.and_then(|it| it.items_at("replicas").get(replica.index)),
                    replica.entry.and_then(|it| it.items_at("shards").get(shard.index)),
                ];
                let serials = [hosts.len(), hosts.len() - first];
                let position =
                    Position { cluster: &cluster, shard: &shard, replica, entries, serials };
                hosts.push(position.host(object, spec, prefix, shards.is_empty()));
            }
        }
    }
    Ok(hosts)
}

/// How many `shards` or `replicas` a cluster has: the most that anything asks for.
fn extent(cluster: Option<&Node>, axis: &str, crossing: &[Node]) -> Result<usize, Problem> {
    let mut most = 1;
    for holder in cluster.and_then(|it| it.get("layout")).into_iter().chain(crossing) {
        most = most.max(own_extent(holder, axis)?).max(holder.items_at(axis).len());
    }
    Ok(most)
}

/// The count if it is given, else the length of the list.
fn own_extent(holder: &Node, axis: &str) -> Result<usize, Problem> {
    let count = count_at(holder, &format!("{axis}Count"))?.and_then(|it| usize::try_from(it).ok());
    Ok(count.filter(|count| *count > 0).unwrap_or(holder.items_at(axis).len()))
}

impl<'a> Position<'a, '_> {
    fn host(
        &self,
        object: &Object,
        spec: &'a Node,
        prefix: &str,
        has_no_shard_list: bool,
    ) -> HostLayout<'a> {
        let group = if has_no_shard_list { self.replica.entry } else { self.shard.entry };
        let holders =
            self.entries.into_iter().chain([group, self.cluster.entry, spec.get("defaults")]);
        let mut bindings: Vec<&Node> =
            holders.flatten().filter_map(|it| it.get("templates")).collect();
        let template = |list: &str, name: Option<&Node>| {
            let name = name?.text()?;
            spec.get("templates")?.items_at(list).iter().find(|it| name_of(it) == name)
        };
        let host_template = template("hostTemplates", bound(&bindings, &["hostTemplate"]));
        bindings.extend(host_template.and_then(|it| it.at("spec.templates")));
        let pod_template = template("podTemplates", bound(&bindings, &["podTemplate"]));

        let default_pattern = format!("{prefix}-{{{prefix}}}-{{cluster}}-{{host}}");
        let pattern =
            pod_template.and_then(|it| it.text_at("generateName")).filter(|it| !it.is_empty());
        HostLayout {
            statefulset: self.expand(pattern.unwrap_or(&default_pattern), object, prefix),
            shard: (self.cluster.name.clone(), self.shard.name.clone()),
            data: bound(&bindings, &["dataVolumeClaimTemplate", "volumeClaimTemplate"]),
            log: bound(&bindings, &["logVolumeClaimTemplate"]),
            pod_template,
        }
    }

    fn name(&self) -> String {
        let (shard, replica) = (self.shard.index, self.replica.index);
        let generated = [shard.to_string(), replica.to_string(), format!("{shard}-{replica}")];
        let written = self.entries.into_iter().flatten().find_map(|it| it.filled_at("name"));
        written
            .filter(|name| !generated.contains(name))
            .unwrap_or_else(|| format!("{}-{}", self.shard.name, self.replica.name))
    }

    fn expand(&self, pattern: &str, object: &Object, prefix: &str) -> String {
        let cut = |name: &str, longest: usize| {
            name.chars().take(longest).collect::<String>().trim_matches(['-', '_', '.']).to_owned()
        };
        let [in_installation, in_cluster] = self.serials.map(|serial| serial.to_string());
        let macros = [
            (prefix.to_owned(), cut(&object.name, LONGEST_INSTALLATION)),
            ("namespace".into(), cut(object.effective_namespace(), LONGEST_INSTALLATION)),
            ("cluster".into(), cut(&self.cluster.name, LONGEST_PART)),
            ("shard".into(), cut(&self.shard.name, LONGEST_PART)),
            ("replica".into(), cut(&self.replica.name, LONGEST_PART)),
            ("host".into(), cut(&self.name(), LONGEST_PART)),
            ("clusterIndex".into(), self.cluster.index.to_string()),
            ("shardIndex".into(), self.shard.index.to_string()),
            ("replicaIndex".into(), self.replica.index.to_string()),
            ("shardScopeIndex".into(), self.replica.index.to_string()),
            ("replicaScopeIndex".into(), self.shard.index.to_string()),
            (format!("{prefix}ScopeIndex"), in_installation),
            ("clusterScopeIndex".into(), in_cluster),
        ];
        macros.iter().fold(pattern.to_owned(), |name, (key, value)| {
            name.replace(&format!("{{{key}}}"), value)
        })
    }
}

/// The nearest binding under one of `keys`.
fn bound<'a>(bindings: &[&'a Node], keys: &[&str]) -> Option<&'a Node> {
    let own = |binding: &&'a Node| {
        keys.iter().find_map(|key| binding.get(key).filter(|it| it.text() != Some("")))
    };
    bindings.iter().find_map(own)
}

//! The generators of an ApplicationSet, each of which gives sets of parameters.

use std::collections::BTreeMap;

use super::clusters::Cluster;
use super::templating::{Syntax, flattened};
use super::unseen::{AssumedInputs, Role, wanted_labels};
use crate::common::RepoPath;
use crate::common::yaml::{self, Entry, Node};
use crate::discover::context::DeployerContext;
use crate::model::k8s::selects;
use crate::model::outcome::UnseenSource;
use crate::render::gotemplate::{Data, UNKNOWN};
use crate::sync::argocd::SetController;

pub const MAX_APPLICATIONS: usize = 10_000;

/// What Go prints for a missing key.
pub const NO_VALUE: &str = "<no value>";
const PULL_REQUEST: &str = "number title author branch branch_slug target_branch \
                            target_branch_slug head_sha head_short_sha head_short_sha_7";
const REPOSITORY: &str =
    "organization repository repository_id branch branchNormalized sha short_sha short_sha_7";

#[derive(Clone)]
pub struct Parameters {
    pub node: Node,
    /// The files that they come from.
    pub files: Vec<RepoPath>,
    /// What is assumed to exist for them.
    pub unseen: Option<UnseenSource>,
    pub has_cluster: bool,
    /// Whether an encrypted Secret gave some.
    is_encrypted: bool,
}

pub struct Generators<'a> {
    pub context: &'a DeployerContext<'a>,
    pub syntax: Syntax,
    pub controller: &'a SetController,
    pub clusters: &'a [Cluster],
    /// Whether there may be a cluster besides those.
    pub assumes_cluster: bool,
    pub unseen: AssumedInputs<'a>,
}

type Generated = Result<Vec<Parameters>, String>;

impl Parameters {
    pub fn known(node: Node, file: Option<RepoPath>) -> Self {
        let files = Vec::from_iter(file);
        Self { node, files, unseen: None, has_cluster: false, is_encrypted: false }
    }

    pub fn data(&self) -> Data {
        if self.unseen.is_some() || self.is_encrypted { Data::WithStandIns } else { Data::Known }
    }

    /// A key to which both are known to give other values.
    fn conflict_with(&self, other: &Self) -> Option<&str> {
        let differs = |own: &&Entry| {
            other.node.get(&own.key).is_some_and(|it| it.scalar() != own.node.scalar())
        };
        let are_known = self.data() == Data::Known && other.data() == Data::Known;
        Some(&self.node.entries().iter().find(|it| are_known && differs(it))?.key)
    }

    /// `other` wins.
    fn with(&self, other: &Self) -> Self {
        Self {
            node: self.node.overlaid_with(&other.node),
            files: [&self.files[..], &other.files].concat(),
            unseen: self.unseen.max(other.unseen),
            has_cluster: self.has_cluster || other.has_cluster,
            is_encrypted: self.is_encrypted || other.is_encrypted,
        }
    }
}

impl Generators<'_> {
    /// The parameters of an entry of `spec.generators`.
    pub fn all(&self, generator: &Node) -> Generated {
        let mut all = self.run(generator, None)?;
        // A plugin may answer with any key.
        for own in all.iter_mut().filter(|it| it.unseen == Some(UnseenSource::Plugin)) {
            for word in self.unseen.words {
                if own.node.get(word).is_none() {
                    let stand_in = own.node.with_text(&self.unseen.value(word, Role::Setting));
                    own.node = own.node.with(word, Some(stand_in));
                }
            }
        }
        Ok(all)
    }

    pub fn fill(&self, template: &Node, parameters: &Parameters) -> Result<Node, String> {
        let filled = self.syntax.fill(template, &parameters.node, parameters.data());
        filled.map_err(|error| format!("its template {error}"))
    }

    /// An address that is not known is this repository's if that has the path, and a revision
    /// that is not known follows the change.
    pub fn located(&self, source: &Node, revision_key: &str) -> Node {
        let is_unknown =
            |key: &&str| source.get(key).is_some_and(|own| self.unseen.has_stand_in(own));
        let keys = ["repoURL", revision_key].into_iter().filter(is_unknown);
        keys.fold(source.clone(), |source, key| source.with(key, None))
    }

    /// `outer` are the parameters of the first generator of a matrix, which the second may use.
    fn run(&self, generator: &Node, outer: Option<&Parameters>) -> Generated {
        let Some(entry) = generator.entries().iter().find(|it| &*it.key != "selector") else {
            return Ok(vec![]);
        };
        let interpolated = |node: &Node| outer.map_or(Ok(node.clone()), |it| self.fill(node, it));
        let all = match &*entry.key {
            "matrix" => self.matrix(entry.node.items_at("generators"), outer)?,
            "merge" => self.merge(&entry.node, outer)?,
            kind => {
                let own = interpolated(&entry.node.with("values", None).with("template", None))?;
                let is_plugins = outer.is_some_and(|it| it.unseen == Some(UnseenSource::Plugin));
                if is_plugins && lacks_value(&own) {
                    return Err("its matrix depends on what a plugin answers".to_owned());
                }
                let mut all = self.simple(kind, &own)?;
                for parameters in &mut all {
                    self.add_values(parameters, entry.node.get("values"), outer)?;
                }
                if own.is_true_at("flatList") { vec![as_list(&own, &all)?] } else { all }
            }
        };
        match generator.get("selector") {
            Some(selector) => self.selected(all, &interpolated(selector)?),
            None => Ok(all),
        }
    }

    fn simple(&self, kind: &str, generator: &Node) -> Generated {
        let service = |source, keys: &str| {
            let node = keys.split_whitespace().fold(generator.only(&[]), |all, key| {
                all.with(key, Some(all.with_text(&self.unseen.value(key, Role::Name))))
            });
            Parameters { unseen: Some(source), ..Parameters::known(node, None) }
        };
        let with = |own: Parameters, key: &str, value: Node| {
            vec![Parameters { node: own.node.with(key, Some(value)), ..own }]
        };
        Ok(match kind {
            "list" => list(generator, self.syntax)?,
            "git" => self.git(generator)?,
            "clusters" => self.clusters(generator)?,
            "clusterDecisionResource" => vec![service(UnseenSource::Cluster, "name server")],
            "pullRequest" => vec![service(UnseenSource::PullRequest, PULL_REQUEST)],
            // The address is not left open, since it is hardly that of this repository.
            "scmProvider" => {
                let url = generator.with_text("https://example.invalid/repository");
                with(service(UnseenSource::Repository, REPOSITORY), "url", url)
            }
            "plugin" => {
                let input = generator.only(&["input"]);
                with(service(UnseenSource::Plugin, ""), "generator", input)
            }
            other => return Err(format!("its `{other}` generator is not known to vctlint")),
        })
    }

    fn add_values(
        &self,
        parameters: &mut Parameters,
        values: Option<&Node>,
        outer: Option<&Parameters>,
    ) -> Result<(), String> {
        parameters.node = self.syntax.shaped(parameters.node.clone());
        let Some(values) = values else { return Ok(()) };
        let visible = outer.map_or_else(|| parameters.clone(), |outer| parameters.with(outer));
        let added = values.only(&[]).with("values", Some(self.fill(values, &visible)?));
        parameters.node =
            parameters.node.with("values", None).overlaid_with(&self.syntax.shaped(added));
        Ok(())
    }

    fn clusters(&self, generator: &Node) -> Generated {
        let blank = generator.only(&[]);
        let selector = generator.get("selector").unwrap_or(&blank);
        let of = |cluster: &Cluster| {
            let node = cluster.parameters(&blank);
            let is_encrypted = cluster.file.is_some() && node.mentions(UNKNOWN);
            let known = Parameters::known(node, cluster.file.clone());
            Parameters { has_cluster: true, is_encrypted, ..known }
        };
        let mut all = Vec::new();
        for cluster in self.clusters {
            all.extend(matches(selector, |key| cluster.label(key))?.then(|| of(cluster)));
        }
        let selects_all = selector.children().all(|it| it.children().next().is_none());
        if selects_all && !self.clusters.iter().any(Cluster::is_local) {
            all.push(of(&Cluster::local()));
        }
        let unseen = self.assumes_cluster.then(|| self.unseen.cluster(selector)).flatten();
        all.extend(unseen.map(|it| Parameters { unseen: Some(UnseenSource::Cluster), ..of(&it) }));
        Ok(all)
    }

    fn selected(&self, all: Vec<Parameters>, selector: &Node) -> Generated {
        let mut selected = Vec::new();
        for parameters in all {
            let flat = flattened(&parameters.node);
            let label = |key: &str| Some(flat.get(key)?.scalar()?.into_owned());
            if parameters.unseen == Some(UnseenSource::Plugin) {
                return Err("its selector tests what a plugin answers".to_owned());
            } else if matches(selector, label)? {
                selected.push(parameters);
            } else if parameters.unseen.is_some() {
                for (key, values) in wanted_labels(selector) {
                    // A label that no template reads has no stand-in yet.
                    let stand_in =
                        label(&key).unwrap_or_else(|| self.unseen.value(&key, Role::Name));
                    for value in values {
                        self.unseen.suppose([(&*stand_in, value)]);
                    }
                }
            }
        }
        Ok(selected)
    }

    fn matrix(&self, generators: &[Node], outer: Option<&Parameters>) -> Generated {
        let [first, second] = generators else {
            return Err("a matrix takes two generators".to_owned());
        };
        let mut all = Vec::new();
        for own in self.run(first, outer)? {
            let visible = outer.map_or_else(|| own.clone(), |outer| own.with(outer));
            for inner in self.run(second, Some(&visible))? {
                if let Some(key) = own.conflict_with(&inner)
                    && self.syntax == Syntax::Plain
                {
                    return Err(format!("the two generators of its matrix differ in `{key}`"));
                }
                all.push(inner.with(&own));
            }
            if all.len() > MAX_APPLICATIONS {
                return Err(format!("it generates more than {MAX_APPLICATIONS} Applications"));
            }
        }
        Ok(all)
    }

    /// The first generator says which sets there are, and each later one overrides.
    fn merge(&self, merge: &Node, outer: Option<&Parameters>) -> Generated {
        let keys: Vec<&str> = merge.items_at("mergeKeys").iter().filter_map(Node::text).collect();
        let generators = merge.items_at("generators");
        let ([first, later @ ..], [_, _, ..], [_, ..]) = (generators, generators, &keys[..]) else {
            return Err("a merge takes two generators or more, and `mergeKeys`".to_owned());
        };
        let key_of = |own: &Parameters| -> Vec<Option<String>> {
            keys.iter().map(|key| Some(merge_key(own.node.get(key)?))).collect()
        };
        let run = |generator| {
            let mut by_key = BTreeMap::new();
            for own in self.run(generator, outer)? {
                // A supposed cluster may turn out to be one that git shows.
                let (key, is_sure) = (key_of(&own), own.unseen.is_none());
                if (is_sure || !by_key.contains_key(&key)) && by_key.insert(key, own).is_some() {
                    return Err("two sets of parameters have the same `mergeKeys`".to_owned());
                }
            }
            Ok(by_key)
        };
        let mut all = run(first)?;
        for generator in later {
            let overrides = run(generator)?;
            let is_open = |it: &Parameters| it.unseen.is_some();
            if overrides.values().any(is_open)
                && !all.values().any(|it| it.has_cluster || is_open(it))
                && !all.is_empty()
            {
                return Err("its merge takes overrides that are not in git".to_owned());
            }
            for (key, own) in &mut all {
                let may_match = is_open(own) && key.iter().flatten().any(|it| it.contains(UNKNOWN));
                for other in overrides.keys().filter(|other| may_match && *other != key) {
                    let differing = key.iter().zip(other).filter(|(own, theirs)| own != theirs);
                    let pairs = differing.map(|(own, theirs)| own.as_deref().zip(theirs.clone()));
                    pairs.collect::<Option<Vec<_>>>().map(|pairs| self.unseen.suppose(pairs));
                }
                if let Some(other) = overrides.get(key) {
                    *own = own.with(other);
                }
            }
        }
        Ok(all.into_values().collect())
    }
}

/// Whether a filled template used a parameter that there is not.
pub fn lacks_value(filled: &Node) -> bool {
    filled.mentions("{{") || filled.mentions(NO_VALUE)
}

fn merge_key(value: &Node) -> String {
    value.text().map_or_else(|| value.display().to_string(), str::to_owned)
}

fn matches(selector: &Node, label: impl Fn(&str) -> Option<String>) -> Result<bool, String> {
    selects(selector, label).map_err(|error| format!("its selector is invalid: {error}"))
}

fn list(generator: &Node, syntax: Syntax) -> Generated {
    let mut elements = generator.items_at("elements").to_vec();
    let is_text = |entry: &Entry| match &*entry.key {
        "values" => entry.node.is_map() && entry.node.children().all(|it| it.text().is_some()),
        _ => entry.node.text().is_some(),
    };
    let other = elements.iter().flat_map(Node::entries).find(|it| !is_text(it));
    if let Some(Entry { key, .. }) = other
        && syntax == Syntax::Plain
    {
        return Err(format!(
            "`{key}` in its list is no string, which it must be without `goTemplate`"
        ));
    }
    match generator.get("elementsYaml").map(yaml::embedded).unwrap_or_default().first() {
        None => {}
        Some(Ok(more)) if matches!(more.value, yaml::Value::List(_)) => {
            elements.extend_from_slice(more.items());
        }
        Some(_) => return Err("its `elementsYaml` is no YAML list".to_owned()),
    }
    Ok(elements.into_iter().map(|element| Parameters::known(element, None)).collect())
}

/// For `flatList`.
fn as_list(generator: &Node, all: &[Parameters]) -> Result<Parameters, String> {
    if all.is_empty() || all.iter().any(|it| it.unseen.is_some()) {
        return Err("its `flatList` is of clusters that are not in git".to_owned());
    }
    let clusters = generator.with_items(all.iter().map(|it| it.node.clone()));
    Ok(Parameters {
        files: all.iter().flat_map(|it| it.files.clone()).collect(),
        is_encrypted: all.iter().any(|it| it.is_encrypted),
        ..Parameters::known(generator.only(&[]).with("clusters", Some(clusters)), None)
    })
}

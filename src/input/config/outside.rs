//! What the settings say of things that are not in git: clusters, artifacts, variables and values.

use std::collections::BTreeMap;

use super::patterns::Patterns;
use super::toml_file::Item;
use crate::common::{Problem, RepoPath, yaml};

pub type Texts = BTreeMap<String, String>;

pub const KEYS: [&str; 3] = ["cluster", "source", "stand-in"];

/// What the settings say about things that are not in git, such as clusters and variables.
#[derive(Clone, Default)]
pub struct DeclaredExternals {
    pub clusters: Vec<DeclaredCluster>,
    pub sources: Vec<BuiltSource>,
    pub stand_ins: Vec<StandIn>,
    /// Each table with the paths that it is for, if not all. Later ones win.
    variables: Vec<(Option<Patterns>, Texts)>,
}

/// A cluster that Argo CD knows, and whose Secret is not in git.
#[derive(Clone)]
pub struct DeclaredCluster {
    pub name: String,
    pub server: Option<String>,
    pub project: Option<String>,
    pub labels: Texts,
    pub annotations: Texts,
}

/// An address whose content is built from a folder of this repository.
#[derive(Clone)]
pub struct BuiltSource {
    pub url: String,
    pub path: RepoPath,
    /// What the other revision's settings have, where the change moves the folder.
    pub other_path: Option<RepoPath>,
}

/// A ConfigMap or Secret that lives only in the cluster, or is encrypted in git.
#[derive(Clone)]
pub struct StandIn {
    pub kind: &'static str,
    pub name: String,
    pub namespace: Option<String>,
    pub data: Texts,
    paths: Option<Patterns>,
}

impl DeclaredExternals {
    pub(super) fn read(root: &Item<'_>) -> Result<Self, Problem> {
        let mut outside = Self::default();
        for table in root.tables("cluster")? {
            let cluster = table.cluster()?;
            if outside.clusters.iter().any(|other| other.name == cluster.name) {
                let problem = Problem::new(format!("two clusters are named `{}`", cluster.name));
                return Err(problem.help("Give each a `name` of its own.").at(&table.span()));
            }
            outside.clusters.push(cluster);
        }
        for table in root.tables("source")? {
            table.allow_only(&["url", "path"])?;
            let url = table.require("url", "a source", r#""oci://example.com/apps""#)?;
            if !url.text()?.contains('/') {
                return Err(url.expected("an address"));
            }
            let path = table.optional("path", Item::path)?.unwrap_or_default();
            outside.sources.push(BuiltSource { url: url.text()?.into(), path, other_path: None });
        }
        for table in root.tables("stand-in")? {
            outside.stand_ins.push(table.stand_in()?);
        }
        for table in [root.clone()].into_iter().chain(root.tables("override")?) {
            let is_name =
                |item: &&Item<'_>| item.key.chars().all(|it| it.is_alphanumeric() || it == '_');
            let variables = table.get("variables").map_or(Ok(vec![]), |it| it.entries())?;
            if let Some(odd) = variables.iter().find(|it| !is_name(it)) {
                let problem = Problem::new(format!("`{}` is no name of a variable", odd.key));
                return Err(odd.blame_key(problem.help("Use letters, digits and `_`.")));
            }
            let paths = table.optional("paths", Patterns::read)?;
            outside.variables.push((paths, table.texts("variables")?));
        }
        Ok(outside)
    }

    pub fn with_paths_of(&self, other: &Self) -> Self {
        let mut both = self.clone();
        for own in &mut both.sources {
            own.other_path =
                other.sources.iter().find(|it| it.url == own.url).map(|it| it.path.clone());
        }
        both
    }

    /// The variables for a deployer that has any of `paths`.
    pub fn variables(&self, paths: &[&RepoPath]) -> Texts {
        let tables = self.variables.iter().filter(|(own, _)| applies(own.as_ref(), paths));
        tables.flat_map(|(_, table)| table.clone()).collect()
    }
}

impl StandIn {
    pub fn is_for(&self, paths: &[&RepoPath]) -> bool {
        applies(self.paths.as_ref(), paths)
    }
}

fn applies(patterns: Option<&Patterns>, paths: &[&RepoPath]) -> bool {
    patterns.is_none_or(|patterns| paths.iter().any(|path| patterns.matches(path)))
}

impl Item<'_> {
    fn cluster(&self) -> Result<DeclaredCluster, Problem> {
        self.allow_only(&["name", "server", "project", "labels", "annotations"])?;
        Ok(DeclaredCluster {
            name: self.require("name", "a cluster", r#""prod""#)?.text()?.to_owned(),
            server: self.text_at("server")?,
            project: self.text_at("project")?,
            labels: self.texts("labels")?,
            annotations: self.texts("annotations")?,
        })
    }

    fn stand_in(&self) -> Result<StandIn, Problem> {
        self.allow_only(&["kind", "name", "namespace", "paths", "data"])?;
        let data = self.get("data").map_or(Ok(vec![]), |it| it.entries())?;
        for file in data.iter().filter(|it| it.key.ends_with(".yaml")) {
            if let Some(problem) = yaml::in_text(file.text()?).into_iter().find_map(Result::err) {
                return Err(problem.at(&file.span()));
            }
        }
        let kinds = ["ConfigMap", "Secret"].map(|kind| (kind, kind));
        Ok(StandIn {
            kind: self.require("kind", "a stand-in", r#""Secret""#)?.choice("kind", &kinds)?,
            name: self.require("name", "a stand-in", r#""db-values""#)?.text()?.to_owned(),
            namespace: self.text_at("namespace")?,
            data: self.texts("data")?,
            paths: self.optional("paths", Patterns::read)?,
        })
    }

    fn texts(&self, key: &str) -> Result<Texts, Problem> {
        let entry = |item: &Self| match item.is_table() {
            true => Err(item.expected("a string").help("Put a key that has a dot in quotes.")),
            false => Ok((item.key.to_owned(), item.text()?.to_owned())),
        };
        self.get(key).map_or(Ok(vec![]), |table| table.entries())?.iter().map(entry).collect()
    }
}

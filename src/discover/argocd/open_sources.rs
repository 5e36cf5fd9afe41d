//! The sources of a generated Application, where they hold values that git does not show.

use itertools::Itertools;

use super::generators::Generators;
use super::value_files::is_glob;
use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::render::gotemplate::UNKNOWN;

pub fn sources(application: &Node) -> impl Iterator<Item = &Node> {
    let single = ["spec.source", "spec.sourceHydrator.drySource"].map(|it| application.at(it));
    single.into_iter().flatten().chain(application.items_at("spec.sources"))
}

pub fn with_sources(
    application: &Node,
    change: impl Fn(&Node) -> Result<Node, Obstacle>,
) -> Result<Node, Obstacle> {
    let mut changed = application.clone();
    for path in ["spec.source", "spec.sourceHydrator.drySource", "spec.sources"] {
        let Some(own) = application.at(path) else { continue };
        let items: Vec<Node> = own.items().iter().map(&change).try_collect()?;
        let new = if own.is_map() { change(own)? } else { own.with_items(items) };
        changed = changed.with_at(path, new);
    }
    Ok(changed)
}

impl Generators<'_> {
    /// A source that may hold stand-ins, if it names paths that exist. Where it does not, the
    /// cases in which it would are noted.
    pub fn placed(
        &self,
        source: &Node,
        application: &Node,
        template: &Node,
    ) -> Result<Node, Obstacle> {
        let is_unknown = |key| source.at(key).is_some_and(|it| it.mentions(UNKNOWN));
        if source.get("chart").is_some() && ["chart", "repoURL"].into_iter().any(is_unknown) {
            return Err(Obstacle::Unknown("it is not known which chart it deploys"));
        }
        let source = match source.get("chart") {
            Some(_) => source.clone(),
            None => self.located(source, "targetRevision"),
        };
        let revision = self.context.revision;
        let is_here = |source: &Node| {
            let source = self.located(source, "targetRevision");
            let (url, pin) = (source.text_at("repoURL"), source.filled_at("targetRevision"));
            self.context.locate(url, pin, "").here().is_some()
        };
        let root = RepoPath::default();
        let folder = source.text_at("path").and_then(|it| root.join(it.trim_start_matches('/')));
        let folder = if folder.is_some() && is_here(&source) { folder } else { None };
        // A fixed path that is missing is a fault, whichever clusters there are.
        let is_fixed = || sources(template).any(|it| it.get("path") == source.get("path"));
        if let Some(missing) =
            folder.as_ref().filter(|it| !revision.tree.is_folder(it) && !is_fixed())
        {
            self.unseen.suppose_paths(missing, revision);
            return Err(Obstacle::NoSuchPath);
        }
        let files = source.items_at("helm.valueFiles").iter().filter_map(Node::text);
        let paths =
            files.filter(|file| !file.contains("://") && !is_glob(file)).filter_map(|file| {
                match file.strip_prefix('$').and_then(|it| it.split_once('/')) {
                    Some((name, path)) => {
                        let other = sources(application).find(|it| it.text_at("ref") == Some(name));
                        if other.is_some_and(is_here) { root.join(path) } else { None }
                    }
                    None if file.starts_with('/') => root.join(file.trim_start_matches('/')),
                    None => folder.as_ref()?.join(file),
                }
            });
        let open = paths.filter(|file| {
            let is_supposed = file.as_str().contains(UNKNOWN)
                || self.unseen.case.values().any(|it| file.as_str().contains(it));
            is_supposed && revision.tree.get(file).is_none()
        });
        let is_complete = open.map(|file| self.unseen.suppose_paths(&file, revision)).count() == 0;
        match is_complete || source.is_true_at("helm.ignoreMissingValueFiles") {
            true => Ok(source),
            false => Err(Obstacle::NoSuchPath),
        }
    }

    pub fn with_open_settings(&self, source: &Node) -> Node {
        let settings = ["helm.values", "helm.valuesObject", "helm.parameters", "kustomize.patches"];
        settings.into_iter().fold(source.clone(), |changed, path| match source.at(path) {
            Some(own) => changed.with_at(path, self.unseen.with_placeholders(own)),
            None => changed,
        })
    }
}

/// Why there is no plan for some Applications.
pub enum Obstacle {
    /// Argo CD then creates, updates and deletes none.
    Failure(String),
    /// Git does not show enough of the clusters.
    Unknown(&'static str),
    /// The case is only supposed, and the repository has nothing for it.
    NoSuchPath,
}

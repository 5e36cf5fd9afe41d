//! Argo CD's own settings, from its ConfigMaps or from the values of its Helm chart.

use crate::common::RepoPath;
use crate::common::yaml::{self, Node};
use crate::discover::context::DeployerContext;
use crate::model::k8s::Object;
use crate::sync::argocd::TRACKING_METHOD;

pub const LABEL_KEY: &str = "application.instanceLabelKey";
pub const IGNORE_KEY: &str = "resource.customizations.ignoreDifferences.";
/// The chart's values matter only if they hold one of these.
const WORDS: [&str; 4] = [TRACKING_METHOD, LABEL_KEY, IGNORE_KEY, "applicationsetcontroller."];
/// The chart's default for `LABEL_KEY`.
const LABEL_OF_CHART: &str = "argocd.argoproj.io/instance";

/// The data of `argocd-cm`.
pub fn general(owner: &Object, context: &DeployerContext<'_>) -> Option<Node> {
    of_config_map(owner, context, "argocd-cm").or_else(|| {
        let given = of_chart(owner, context, "configs.cm")?;
        let label =
            given.get(LABEL_KEY).cloned().unwrap_or_else(|| given.with_text(LABEL_OF_CHART));
        Some(given.with(LABEL_KEY, Some(label)))
    })
}

/// The data of `argocd-cmd-params-cm`, which has the flags of the controllers.
pub fn parameters(owner: &Object, context: &DeployerContext<'_>) -> Option<Node> {
    of_config_map(owner, context, "argocd-cmd-params-cm")
        .or_else(|| of_chart(owner, context, "configs.params"))
}

fn of_config_map(owner: &Object, context: &DeployerContext<'_>, name: &str) -> Option<Node> {
    let root = context.find(owner, "ConfigMap", None, name)?.root;
    Some(root.get("data").cloned().unwrap_or_else(|| root.only(&[])))
}

/// The values may be a file of their own, beneath a dependency's name, or inside a deployer.
fn of_chart(owner: &Object, context: &DeployerContext<'_>, section: &str) -> Option<Node> {
    context.nearby.as_ref()?;
    let (revision, root) = (context.revision, RepoPath::new(context.root));
    let in_file = |file: &RepoPath| {
        let objects = revision.whole_objects(file).into_iter().map(|it| it.root);
        let mut roots = revision.document(file).into_iter().flatten().chain(objects);
        let nearness = (file.nearness(&root), file.nearness(owner.span().path()));
        Some((nearness, roots.find_map(|it| section_in(&it, section))?))
    };
    let files = revision.files_with(&WORDS);
    let found = files.iter().filter(|file| revision.holds(file, "configs")).filter_map(in_file);
    Some(found.max_by_key(|it| it.0)?.1)
}

fn section_in(node: &Node, section: &str) -> Option<Node> {
    if node.text().is_some_and(|it| it.contains("configs:")) {
        return yaml::embedded(node).into_iter().flatten().find_map(|it| it.at(section).cloned());
    }
    node.at(section).cloned().or_else(|| node.children().find_map(|it| section_in(it, section)))
}

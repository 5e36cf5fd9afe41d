//! Argo CD's `ignoreDifferences` with `RespectIgnoreDifferences=true`: the live value is sent in
//! place of git's. Without that option a rule only hides the diff, and changes no verdict.

use super::application::ARGO_CD;
use super::jq;
use super::options::RESPECT_IGNORED;
use crate::common::Problem;
use crate::common::yaml::{FieldPath, Node, Segment};
use crate::model::k8s::{ClusterConfig, Object, Version};
use crate::sync::deployer::Deployer;

impl Deployer {
    /// The manifest that it sends for `wanted`, with the live values of the fields that it ignores.
    pub fn sent(
        &self,
        live: &Object,
        wanted: &Object,
        config: &ClusterConfig,
    ) -> Result<Node, Problem> {
        let mut sent = wanted.root.clone();
        let Some(own) = self.application().filter(|it| it.options.has(RESPECT_IGNORED)) else {
            return Ok(sent);
        };
        let version = config.version(&ARGO_CD);
        let restores =
            RESTORES_OTHER_FIELDS.iter().any(|(from, until)| (*from..*until).contains(&version));
        for rule in own.ignore_rules.iter().filter(|rule| applies(rule, wanted)) {
            for mut path in covered(rule, [live, wanted])? {
                if path.is_under(TEMPLATES) {
                    if restores && path.0.len() > 2 && path.follow(&wanted.root).is_none() {
                        continue;
                    }
                    // The list is atomic, so the whole live one is sent.
                    path.0.truncate(2);
                }
                sent = path.replace(&sent, path.follow(&live.root).cloned());
            }
        }
        Ok(sent)
    }
}

const TEMPLATES: &str = "spec.volumeClaimTemplates";

/// From these patches on, a rule that covers only server-filled fields hides nothing else.
const RESTORES_OTHER_FIELDS: [(Version, Version); 2] = [
    (Version::new(3, 3, 13), Version::new(3, 4, 0)),
    (Version::new(3, 4, 5), Version::new(u32::MAX, 0, 0)),
];

fn applies(rule: &Node, object: &Object) -> bool {
    let is = |key: &str, own: &str| {
        rule.text_at(key).unwrap_or_default() == own || rule.text_at(key) == Some("*")
    };
    let is_unset = |key: &str| rule.text_at(key).is_none_or(str::is_empty);
    is("group", object.group())
        && is("kind", object.kind())
        && (is_unset("name") || is("name", &object.name))
        && (is_unset("namespace") || is("namespace", object.effective_namespace()))
}

fn covered(rule: &Node, objects: [&Object; 2]) -> Result<Vec<FieldPath>, Problem> {
    let pointer = |text: &str| {
        let step = |part: &str| {
            part.parse().map_or_else(
                |_| Segment::Key(part.replace("~1", "/").replace("~0", "~").into()),
                Segment::Index,
            )
        };
        FieldPath(text.split('/').skip(1).map(step).collect())
    };
    let mut paths: Vec<FieldPath> =
        rule.items_at("jsonPointers").iter().filter_map(Node::text).map(pointer).collect();
    for expression in rule.items_at("jqPathExpressions") {
        for object in objects {
            let text = expression.text().unwrap_or_default();
            let problem = || {
                Problem::new(format!(
                    "the jq path `{text}` cannot be evaluated, so it is not known what is sent \
                     for {object}"
                ))
                .help("Write it as a plain path with `select`, or as a JSON pointer.")
            };
            paths.extend(jq::paths(text, &object.root).ok_or_else(problem)?);
        }
    }
    paths.retain(|path| !path.0.is_empty());
    Ok(paths)
}

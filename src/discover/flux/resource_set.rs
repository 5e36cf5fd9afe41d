//! A ResourceSet of the Flux Operator: what it makes, and how it applies and prunes that.

use std::collections::BTreeSet;

use super::fields;
use super::resource_inputs::Inputs;
use crate::common::TextFile;
use crate::common::yaml::{self, Entry, Node, Value};
use crate::discover::context::DeployerContext;
use crate::discover::identity::DeploymentKind;
use crate::discover::plan::{Plan, References};
use crate::model::k8s::Object;
use crate::model::outcome::OptionKey;
use crate::render::RenderSource;
use crate::render::gotemplate::{self, Data, Dialect};
use crate::sync::flux::{OPERATOR_MARKS, ResourceSetSync, Suspension, annotation};
use crate::sync::{Deployer, SyncOption};

/// As a field of the deployer, so that a remedy names the set and not the object.
const FORCE_ON_SET: OptionKey = OptionKey::Field("fluxcd.controlplane.io/force");
const MOST_OBJECTS: usize = 20_000;

pub fn plan(set: &Object, context: &DeployerContext<'_>) -> Option<Plan> {
    let spec = set.root.get("spec")?;
    let inputs = Inputs::of(set, context);
    let source = match inputs.sets.clone().and_then(|all| objects(spec, &all, inputs.data)) {
        Ok(objects) => RenderSource::Objects(objects),
        Err(reason) => {
            let help = "Render both revisions with `flux-operator build resourceset`, and compare \
                        them with `vctlint diff`.";
            let given = inputs.providers.iter().map(|provider| provider.root.clone());
            let written = spec.with("providers", Some(spec.with_items(given)));
            RenderSource::unsupported(reason, help, &written, None)
        }
    };
    let is_made = matches!(source, RenderSource::Objects(_));
    let deployer = Deployer::ResourceSet(Box::new(ResourceSetSync {
        suspension: annotation(set, "reconcile", "disabled")
            .map(|_| Suspension::Suspended(set.to_string())),
        force: annotation(set, "force", "enabled").map(|it| SyncOption { key: FORCE_ON_SET, ..it }),
        common_metadata: spec.get("commonMetadata").cloned(),
    }));
    let kind = DeploymentKind::ResourceSet;
    Some(Plan {
        assumptions: inputs.assumptions,
        references: References {
            unmodelled_fields: inputs
                .providers
                .iter()
                .chain([set])
                .flat_map(fields::caveats)
                .collect(),
            value_files: inputs.providers.iter().map(|it| it.span().path().clone()).collect(),
            // An edit of a provider is accounted for only if something was made from it.
            objects: if is_made { inputs.providers } else { vec![] },
            ..References::default()
        },
        ..Plan::owned(set, context.root, kind, vec![source.into()], deployer)
    })
}

/// Of two objects with one identity, the first wins.
fn objects(spec: &Node, inputs: &[Node], data: Data) -> Result<Vec<Node>, String> {
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for step in [spec].into_iter().chain(spec.items_at("steps")) {
        let listed = step.items_at("resources").iter().map(as_template);
        for template in listed.chain(step.filled_at("resourcesTemplate")) {
            for input in inputs {
                let text = gotemplate::evaluate(&template, Dialect::ResourceSet, input, data)
                    .map_err(|error| format!("its template {error}"))?;
                for root in yaml::documents(&TextFile::rendered(spec.span.path().clone(), text)) {
                    let root = root.map_err(|_| "its template does not give valid YAML")?;
                    let group = root.text_at("apiVersion").and_then(|it| it.split_once('/'));
                    let name = ["kind", "metadata.namespace", "metadata.name"];
                    let id = (group.map(|it| it.0.to_owned()), name.map(|it| root.filled_at(it)));
                    let mark = (root.at("metadata.annotations"))
                        .and_then(|it| it.get(&format!("{OPERATOR_MARKS}/reconcile"))?.text());
                    if mark != Some("disabled") && seen.insert(id) {
                        all.push(root);
                    }
                }
                if all.len() > MOST_OBJECTS {
                    return Err(format!("it makes more than {MOST_OBJECTS} objects"));
                }
            }
        }
    }
    Ok(all)
}

/// The operator writes an entry of `resources` as YAML and fills that text, so that a string can
/// become a number or a whole block.
fn as_template(node: &Node) -> String {
    let indented = |node| as_template(node).replace('\n', "\n  ");
    let entry = |Entry { key, node, .. }: &Entry| {
        let key = as_template(&node.with_text(key));
        match &node.value {
            Value::List(items) if !items.is_empty() => format!("{key}:\n{}", as_template(node)),
            Value::Map(own) if !own.is_empty() => {
                format!("{key}:\n  {}", as_template(node).replace('\n', "\n  "))
            }
            _ => format!("{key}: {}", as_template(node)),
        }
    };
    let lines: Vec<String> = match &node.value {
        Value::Text(text) if text.contains("<<") => return as_scalar(text),
        Value::List(items) if !items.is_empty() => {
            items.iter().map(|item| format!("- {}", indented(item))).collect()
        }
        Value::Map(entries) if !entries.is_empty() => entries.iter().map(entry).collect(),
        _ => return node.to_json().to_string(),
    };
    lines.join("\n")
}

/// In the style that Go's YAML library picks.
fn as_scalar(text: &str) -> String {
    if text.contains('\n') {
        let header = if text.ends_with('\n') { "|" } else { "|-" };
        return format!("{header}\n  {}", text.trim_end_matches('\n').replace('\n', "\n  "));
    }
    let needs_quotes = text.starts_with(|c| "#,[]{}&*!|>'\"%@` ".contains(c))
        || text.starts_with("- ")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #");
    if needs_quotes { format!("'{}'", text.replace('\'', "''")) } else { text.to_owned() }
}

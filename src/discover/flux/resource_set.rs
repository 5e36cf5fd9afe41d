//! A ResourceSet of the Flux Operator: its inputs, and the objects that it makes of them.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::fields;
use crate::common::TextFile;
use crate::common::yaml::{self, Entry, Node, Value};
use crate::discover::context::DeployerContext;
use crate::discover::plan::{Plan, References, UnmodelledField};
use crate::model::k8s::{Object, selects};
use crate::model::outcome::{Assumption, OptionKey, UnseenSource};
use crate::render::RenderSource;
use crate::render::gotemplate::{self, Data, Dialect, UNKNOWN};
use crate::sync::flux::{INPUT_PROVIDER, OPERATOR_MARKS, ResourceSetSync, Suspension, annotation};
use crate::sync::{Deployer, DeploymentKind, SyncOption};

const MOST_PERMUTATIONS: usize = 10_000;
/// What providers of branches, tags, pull requests and artifacts export.
const SERVICE_KEYS: [&str; 6] = ["sha", "branch", "author", "title", "tag", "digest"];
/// As a field of the deployer, so that a remedy names the set and not the object.
const FORCE_ON_SET: OptionKey = OptionKey::Field("fluxcd.controlplane.io/force");
const MOST_OBJECTS: usize = 20_000;

pub fn plan(set: &Object, context: &DeployerContext<'_>) -> Option<Plan> {
    let spec = set.root.get("spec")?;
    let found = providers(set, context);
    let providers = found.clone().unwrap_or_default();
    let data = if providers.is_empty() { Data::Known } else { Data::WithStandIns };
    let made = found.and_then(|it| objects(spec, &combined(set, &it)?, data));
    let is_unmatched =
        made.is_ok() && providers.is_empty() && !spec.items_at("inputsFrom").is_empty();
    let unmatched = is_unmatched.then(|| {
        let reason = "no provider in git matches its `inputsFrom`".to_owned();
        let help = "If one in the cluster does, add that one to git.";
        UnmodelledField::new("inputsFrom", reason, help, spec)
    });
    let caveats = providers.iter().chain([set]).flat_map(fields::caveats);
    let references = References {
        unmodelled_fields: caveats.chain(unmatched).collect(),
        value_files: providers.iter().map(|it| it.span().path().clone()).collect(),
        // An edit of a provider is accounted for only if something was made from it.
        objects: if made.is_ok() { providers.clone() } else { vec![] },
        ..References::default()
    };
    let source = made.map(RenderSource::Objects).unwrap_or_else(|reason| {
        let help = "Render both revisions with `flux-operator build resourceset`, and compare them \
                    with `vctlint diff`.";
        let given = spec.with_items(providers.iter().map(|provider| provider.root.clone()));
        RenderSource::unsupported(reason, help, &spec.with("providers", Some(given)), None)
    });
    let deployer = Deployer::ResourceSet(Box::new(ResourceSetSync {
        suspension: annotation(set, "reconcile", "disabled")
            .map(|_| Suspension::Suspended(set.to_string())),
        force: annotation(set, "force", "enabled").map(|it| SyncOption { key: FORCE_ON_SET, ..it }),
        common_metadata: spec.get("commonMetadata").cloned(),
    }));
    let assumption = |provider: &Object| Assumption::Generates {
        set: provider.to_string(),
        source: UnseenSource::Input,
        given: vec![],
    };
    Some(Plan {
        assumptions: providers.iter().filter(|it| !is_static(it)).map(assumption).collect(),
        references,
        ..Plan::owned(set, context.root, DeploymentKind::ResourceSet, vec![source.into()], deployer)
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
    let indented = |node: &Node| as_template(node).replace('\n', "\n  ");
    let entry = |Entry { key, node, .. }: &Entry| {
        let key = as_template(&node.with_text(key));
        match &node.value {
            Value::List(items) if !items.is_empty() => format!("{key}:\n{}", as_template(node)),
            Value::Map(own) if !own.is_empty() => format!("{key}:\n  {}", indented(node)),
            _ => format!("{key}: {}", as_template(node)),
        }
    };
    match &node.value {
        Value::Text(text) if text.contains("<<") => as_scalar(text),
        Value::List(items) if !items.is_empty() => {
            items.iter().map(|item| format!("- {}", indented(item))).join("\n")
        }
        Value::Map(entries) if !entries.is_empty() => entries.iter().map(entry).join("\n"),
        _ => node.to_json().to_string(),
    }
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

fn is_static(provider: &Object) -> bool {
    provider.root.text_at("spec.type") == Some("Static")
}

/// The providers that a set's `inputsFrom` names or selects, in order of name.
fn providers(set: &Object, context: &DeployerContext<'_>) -> Result<Vec<Object>, String> {
    let (kind, mut all) = (&*INPUT_PROVIDER.name, BTreeMap::new());
    for reference in set.root.items_at("spec.inputsFrom") {
        let names = match (reference.filled_at("name"), reference.get("selector")) {
            (None, Some(selector)) => selected(set, selector, context),
            (name, _) => Vec::from_iter(name),
        };

        for name in names {
            let provider = context.find(set, kind, None, &name);
            let missing = || format!("its {kind} `{name}` is not in git");
            all.insert(name.clone(), provider.ok_or_else(missing)?);
        }
    }
    Ok(all.into_values().collect())
}

/// The names of the selected providers: those rendered with the set, or else those written in git.
fn selected(set: &Object, selector: &Node, context: &DeployerContext<'_>) -> Vec<String> {
    let is_selected = |object: &&Object| {
        let label = |key: &str| Some(object.label(key)?.scalar()?.into_owned());
        let namespaces = object.namespace.as_ref().zip(set.namespace.as_ref());
        object.is(INPUT_PROVIDER)
            && namespaces.is_none_or(|(own, wanted)| own == wanted)
            && selects(selector, label).unwrap_or(false)
    };
    let names = |objects: &[Object]| -> Vec<String> {
        objects.iter().filter(is_selected).map(|it| it.name.clone()).collect()
    };
    let nearby: Vec<String> = context.nearby.iter().flatten().flat_map(|it| names(it)).collect();
    match nearby.is_empty() {
        true => names(&context.revision.objects_with(&INPUT_PROVIDER.name, "spec")),
        false => nearby,
    }
}

/// The templates are filled once with each of these inputs.
fn combined(set: &Object, providers: &[Object]) -> Result<Vec<Node>, String> {
    let own = set.root.items_at("spec.inputs").iter().map(|input| with_provider(input, set));
    let exported = providers.iter().map(|it| (it, vec![with_provider(&exported(it), it)]));
    let groups: Vec<(&Object, Vec<Node>)> =
        [(set, own.collect())].into_iter().chain(exported).collect();
    let blank = set.root.only(&[]);
    if groups.iter().all(|(_, inputs)| inputs.is_empty()) {
        // A set whose selectors match nothing makes nothing, and prunes all that it made.
        return Ok(Vec::from_iter(
            set.root.items_at("spec.inputsFrom").is_empty().then_some(blank),
        ));
    }
    match set.root.text_at("spec.inputStrategy.name") {
        None | Some("Flatten") => Ok(groups.into_iter().flat_map(|(_, inputs)| inputs).collect()),
        Some("Permute") => {
            let keeps_empty = set.root.is_true_at("spec.inputStrategy.includeEmptyProviders");
            let groups = groups.into_iter().filter(|(_, inputs)| keeps_empty || !inputs.is_empty());
            permuted(groups, blank)
        }
        Some(other) => Err(format!("its input strategy `{other}` is not known to vctlint")),
    }
}

fn permuted<'a>(
    groups: impl Iterator<Item = (&'a Object, Vec<Node>)>,
    blank: Node,
) -> Result<Vec<Node>, String> {
    let mut all = vec![(blank, Vec::<String>::new())];
    for (provider, inputs) in groups {
        if all.len() * inputs.len() > MOST_PERMUTATIONS {
            return Err(format!("it has more than {MOST_PERMUTATIONS} permutations"));
        }
        let mut words = provider.name.split(['-', '.']).filter(|word| !word.is_empty());
        let key = &words.join("_");
        let longer = all.iter().flat_map(|(node, places)| {
            inputs.iter().enumerate().map(move |(at, input)| {
                let places = [&places[..], &[format!("{key}={at}")]].concat();
                (node.with(key, Some(input.clone())), places)
            })
        });
        all = longer.collect();
    }
    let with_id = |(node, places): (Node, Vec<String>)| {
        let id = adler2::adler32_slice(places.join("/").as_bytes());
        node.with("id", Some(node.with_text(&id.to_string())))
    };
    Ok(all.into_iter().map(with_id).collect())
}

/// A provider's one input. Even the `id` of a static one is known only in the cluster.
fn exported(provider: &Object) -> Node {
    let defaults = provider.root.at("spec.defaultValues").cloned();
    let keys = if is_static(provider) { &[][..] } else { &SERVICE_KEYS }.iter().chain(&["id"]);
    keys.fold(defaults.unwrap_or_else(|| provider.root.only(&[])), |input, key| {
        input.with(key, Some(input.with_text(&format!("{UNKNOWN}{key}-{}", provider.name))))
    })
}

fn with_provider(input: &Node, provider: &Object) -> Node {
    let text = |text: &str| Some(input.with_text(text));
    let about = (provider.root.only(&["apiVersion", "kind"]).with("name", text(&provider.name)))
        .with("namespace", provider.namespace.as_deref().and_then(text));
    input.with("provider", Some(about))
}

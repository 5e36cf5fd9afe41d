//! The inputs of a ResourceSet: its own, and those of its providers.

use std::collections::BTreeMap;

use crate::common::yaml::Node;
use crate::discover::context::DeployerContext;
use crate::model::k8s::{Object, selects};
use crate::model::outcome::{Assumption, UnseenSource};
use crate::render::gotemplate::{Data, UNKNOWN};
use crate::sync::flux::INPUT_PROVIDER;

const MOST_PERMUTATIONS: usize = 10_000;
/// What providers of branches, tags, pull requests and artifacts export.
const SERVICE_KEYS: [&str; 6] = ["sha", "branch", "author", "title", "tag", "digest"];

pub struct Inputs {
    /// The templates are filled once with each. The error says why they are not known.
    pub sets: Result<Vec<Node>, String>,
    pub data: Data,
    pub providers: Vec<Object>,
    pub assumptions: Vec<Assumption>,
}

impl Inputs {
    pub fn of(set: &Object, context: &DeployerContext<'_>) -> Self {
        let found = providers(set, context);
        let providers = found.clone().unwrap_or_default();
        let assumption = |provider: &Object| Assumption::Generates {
            set: provider.to_string(),
            source: UnseenSource::Input,
            given: vec![],
        };
        Self {
            sets: found.and_then(|providers| combined(set, &providers)),
            data: if providers.is_empty() { Data::Known } else { Data::WithStandIns },
            assumptions: providers.iter().filter(|it| !is_static(it)).map(assumption).collect(),
            providers,
        }
    }
}

fn is_static(provider: &Object) -> bool {
    provider.root.text_at("spec.type") == Some("Static")
}

/// In order of name.
fn providers(set: &Object, context: &DeployerContext<'_>) -> Result<Vec<Object>, String> {
    let (kind, mut all) = (&*INPUT_PROVIDER.name, BTreeMap::new());
    for reference in set.root.items_at("spec.inputsFrom") {
        let names = match (reference.filled_at("name"), reference.get("selector")) {
            (None, Some(selector)) => selected(set, selector, context),
            (name, _) => Vec::from_iter(name),
        };
        if names.is_empty() {
            return Err("no provider in git matches its `inputsFrom`".to_owned());
        }
        for name in names {
            let provider = context.find(set, kind, None, &name);
            let missing = || format!("its {kind} `{name}` is not in git");
            all.insert(name.clone(), provider.ok_or_else(missing)?);
        }
    }
    Ok(all.into_values().collect())
}

/// The names of those that are rendered with the set, and of those written outside any build that
/// it is part of.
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

fn combined(set: &Object, providers: &[Object]) -> Result<Vec<Node>, String> {
    let own = set.root.items_at("spec.inputs").iter().map(|input| with_provider(input, set));
    let exported = providers.iter().map(|it| (it, vec![with_provider(&exported(it), it)]));
    let groups: Vec<(&Object, Vec<Node>)> =
        [(set, own.collect())].into_iter().chain(exported).collect();
    let blank = set.root.only(&[]);
    if groups.iter().all(|(_, inputs)| inputs.is_empty()) {
        return Ok(vec![blank]);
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
        let words = provider.name.split(['-', '.']).filter(|word| !word.is_empty());
        let key = &words.collect::<Vec<_>>().join("_");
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
    let keys = SERVICE_KEYS.into_iter().filter(|_| !is_static(provider)).chain(["id"]);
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

//! A cluster, pull request or plugin answer that git does not show. What is not known of it is a
//! stand-in. Where a selector, a merge or a path tells such clusters apart, each is a case of its
//! own.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::clusters::{Cluster, SECRET_TYPE, Texts};
use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::input::revision::Revision;
use crate::model::k8s::selects;
use crate::render::gotemplate::{UNKNOWN, normalized};
use crate::render::kustomize::KustomizeSource;
use crate::sync::argocd::{Policy, SetController};

/// The parameters that are taken as given, by their flattened keys.
pub type Case = BTreeMap<String, String>;

const LABELS: &str = "metadata.labels.";
const ANNOTATIONS: &str = "metadata.annotations.";

/// What a parameter is taken to be good for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Any value gives the same storage, under another name.
    Name,
    Setting,
}

pub struct AssumedInputs<'a> {
    pub case: &'a Case,
    /// The words in the set's template actions, any of which may be a parameter.
    pub words: &'a BTreeSet<String>,
    /// The key and role of each stand-in that was given out, by its text.
    stand_ins: RefCell<BTreeMap<String, (String, Role)>>,
    /// Narrower cases that would come out differently.
    narrower: RefCell<BTreeSet<Case>>,
}

fn regex(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).unicode(false).build().ok()
}

pub fn words(spec: &Node) -> BTreeSet<String> {
    static WORD: LazyLock<Option<Regex>> = LazyLock::new(|| regex(r"[\w][\w./-]*"));
    let text = RefCell::new(String::new());
    spec.value.has_text(&|own| {
        text.borrow_mut().extend(own.contains("{{").then_some(own));
        false
    });
    let text = text.into_inner();
    let actions = text.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
    let found = actions.flat_map(|it| WORD.iter().flat_map(|word| word.find_iter(it.as_bytes())));
    found.map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()).collect()
}

impl<'a> AssumedInputs<'a> {
    pub fn new(case: &'a Case, words: &'a BTreeSet<String>) -> Self {
        Self { case, words, stand_ins: RefCell::default(), narrower: RefCell::default() }
    }

    pub fn into_narrower(self) -> BTreeSet<Case> {
        self.narrower.into_inner()
    }

    /// The case's value for `key`, or a stand-in.
    pub fn value(&self, key: &str, role: Role) -> String {
        let short = key.strip_prefix(LABELS).or(key.strip_prefix(ANNOTATIONS)).unwrap_or(key);
        self.value_or(key, role, format!("{UNKNOWN}{}", normalized(short)))
    }

    fn value_or(&self, key: &str, role: Role, stand_in: String) -> String {
        self.case.get(key).cloned().unwrap_or_else(|| {
            self.stand_ins.borrow_mut().insert(stand_in.clone(), (key.to_owned(), role));
            stand_in
        })
    }

    /// `None` if it is not known to match `selector`. A narrower case then does.
    pub fn cluster(&self, selector: &Node) -> Option<Cluster> {
        let wanted = wanted_labels(selector).into_iter().filter(|(key, _)| key != SECRET_TYPE);
        let mut open = wanted.map(|(key, values)| (format!("{LABELS}{key}"), values));
        if let Some((key, values)) = open.find(|(key, _)| !self.case.contains_key(key)) {
            values.into_iter().for_each(|value| self.narrow([(key.clone(), value)]));
            return None;
        }
        let known = |prefix: &str| -> Texts {
            let own = |(key, value): (&String, &String)| {
                Some((key.strip_prefix(prefix)?.to_owned(), value.clone()))
            };
            self.case.iter().filter_map(own).collect()
        };
        let known_labels = Cluster { labels: known(LABELS), ..Cluster::default() };
        selects(selector, |key| known_labels.label(key)).ok().filter(|it| *it)?;
        let texts = |prefix: &str| {
            let keys = self.words.iter().map(|word| word.strip_prefix(prefix).unwrap_or(word));
            let own =
                |key: &str| (key.into(), self.value(&format!("{prefix}{key}"), Role::Setting));
            let is_used = self.words.iter().any(|word| word.contains(prefix.trim_end_matches('.')))
                || self.words.contains("metadata");
            if is_used { keys.map(own).chain(known(prefix)).collect() } else { known(prefix) }
        };
        let title = format!("{UNKNOWN}cluster{}", self.suffix());
        Some(Cluster {
            name: self.value_or("name", Role::Name, title.clone()),
            server: self.value_or("server", Role::Name, format!("https://{title}")),
            project: self.value("project", Role::Name),
            labels: texts(LABELS),
            annotations: texts(ANNOTATIONS),
            file: None,
        })
    }

    /// What tells this case's cluster from the others.
    fn suffix(&self) -> String {
        let word = |(key, value): (&String, &String)| {
            let last = key.rsplit(['/', '.']).next().unwrap_or(key);
            let word = if value == "true" { last } else { value.trim_start_matches("https://") };
            format!("-{}", normalized(word).replace('.', "-"))
        };
        let name = self.case.get_key_value("name");
        name.map_or_else(|| self.case.iter().map(word).collect(), word)
    }

    /// Notes the case in which each stand-in has the value beside it. Returns whether all of them
    /// are stand-ins.
    pub fn suppose<'t>(&self, pairs: impl IntoIterator<Item = (&'t str, String)>) -> bool {
        let key = |text: &str| Some(self.stand_ins.borrow().get(text)?.0.clone());
        let keyed: Option<Vec<_>> =
            pairs.into_iter().map(|(text, value)| Some((key(text)?, value))).collect();
        keyed.map(|pairs| self.narrow(pairs)).is_some()
    }

    fn narrow(&self, pairs: impl IntoIterator<Item = (String, String)>) {
        self.narrower.borrow_mut().insert(self.case.clone().into_iter().chain(pairs).collect());
    }

    /// Notes a case for each file or folder that a path with stand-ins can mean.
    pub fn suppose_paths(&self, pattern: &RepoPath, revision: &Revision) {
        let texts = self.stand_ins_in(pattern.as_str(), None);
        let marked =
            texts.iter().enumerate().fold(pattern.as_str().to_owned(), |text, (at, it)| {
                text.replace(it, &format!("\0{at}\0"))
            });
        let parts: Vec<&str> = marked.split('\0').collect();
        let (mut source, mut order) = (String::new(), Vec::new());
        for pair in parts.chunks(2) {
            source += &regex::escape(pair.first().unwrap_or(&"")).replace(r"\*", ".*");
            if let Some(text) = pair.get(1).and_then(|at| texts.get(at.parse::<usize>().ok()?)) {
                source += "([^/]+)";
                order.push(text.as_str());
            }
        }
        // With no fixed word, it would match any folder.
        let is_telling = parts.iter().step_by(2).any(|it| it.contains(char::is_alphanumeric));
        let compile = || regex(&format!("^({source})(?:/|$)"));
        let Some(matcher) = (is_telling && !order.is_empty()).then(compile).flatten() else {
            return;
        };
        let start = marked.split(['\0', '*']).next().and_then(|it| it.rsplit_once('/'));
        let start = RepoPath::new(start.map_or("", |(folder, _)| folder));
        let mut found: BTreeMap<RepoPath, Vec<String>> = BTreeMap::new();
        for (file, _) in revision.tree.beneath(&start) {
            let Some(captures) = matcher.captures(file.as_str().as_bytes()) else { continue };
            let mut groups = (captures.iter().skip(1).flatten())
                .map(|group| String::from_utf8_lossy(group.as_bytes()).into_owned());
            found.extend(groups.next().map(|path| (RepoPath::new(&path), groups.collect())));
        }
        // A base that stands beside its overlays is no cluster's.
        let overlays = found.keys().filter(|it| revision.kustomizations.contains(*it));
        let bases: BTreeSet<RepoPath> = (overlays.flat_map(|folder| {
            let included = KustomizeSource::at(folder.clone()).inputs(revision).kustomizations;
            included.into_iter().filter(move |other| other != folder)
        }))
        .collect();
        for (_, values) in found.into_iter().filter(|(path, _)| !bases.contains(path)) {
            self.suppose(order.iter().copied().zip(values));
        }
    }

    /// Writes the settings that are not known as placeholders, which get no verdict.
    pub fn with_placeholders(&self, node: &Node) -> Node {
        node.with_texts(&|text| {
            self.stand_ins_in(text, Some(Role::Setting)).iter().fold(text.to_owned(), |text, it| {
                let name = it.trim_start_matches(UNKNOWN).replace(['-', '.'], "_");
                text.replace(it, &format!("${{{name}}}"))
            })
        })
    }

    pub fn has_stand_in(&self, node: &Node) -> bool {
        node.value.has_text(&|text| !self.stand_ins_in(text, None).is_empty())
    }

    /// The longest come first, as one may be the start of another.
    fn stand_ins_in(&self, text: &str, role: Option<Role>) -> Vec<String> {
        let all = self.stand_ins.borrow();
        let own = all.iter().filter(|(_, (_, own))| role.is_none_or(|role| role == *own));
        let mut texts: Vec<String> =
            own.map(|(it, _)| it).filter(|it| text.contains(*it)).cloned().collect();
        texts.sort_by_key(|it| std::cmp::Reverse(it.len()));
        texts
    }
}

/// The keys that a selector needs, each with the values that would do.
pub fn wanted_labels(selector: &Node) -> Vec<(String, Vec<String>)> {
    let text = |node: &Node| node.scalar().unwrap_or_default().into_owned();
    let pairs = selector.get("matchLabels").map_or(&[][..], Node::entries).iter();
    let expressions = selector.items_at("matchExpressions").iter().filter_map(|it| {
        let values = match it.text_at("operator")? {
            "In" => it.items_at("values").iter().map(text).collect(),
            "Exists" => vec![format!("{UNKNOWN}value")],
            _ => return None,
        };
        Some((it.filled_at("key")?, values))
    });
    pairs.map(|pair| (pair.key.to_string(), vec![text(&pair.node)])).chain(expressions).collect()
}

/// How an ApplicationSet came to one of its Applications.
#[derive(Clone)]
pub struct Generation {
    /// The filled template.
    pub application: Node,
    pub policy: Policy,
    pub controller: SetController,
    /// What was supposed of a cluster or a service that git does not show.
    pub case: Option<Case>,
    /// Whether it is for a cluster that git or the settings show.
    pub has_secret: bool,
}

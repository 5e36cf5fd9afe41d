//! Follows a template's output line by line, and keeps what lands in a field that cannot change.

use super::term::{Guarded, MAX_DEPTH, TRUE, Term, TermId, Terms};
use crate::model::k8s::Kind;

/// What stands in a line for anything but plain text.
const VALUE: &str = "\u{fffc}";
const CLAIMS: &str = "volumeClaimTemplates";
pub const FROZEN_IN_SET: [&str; 4] = ["serviceName", "selector", "podManagementPolicy", CLAIMS];
/// The functions that leave a named template's fields where they are.
const KEEP_LINES: [&str; 3] = ["trim", "fromYaml", "toYaml"];
const MOST_PARTS: usize = 200_000;

/// A StatefulSet or a PVC, as a template may print it.
pub struct Document {
    pub kind: Kind,
    /// The conditions under which it is printed with that kind. One is enough.
    pub exists: Vec<TermId>,
    /// The conditions under which it has claim templates.
    pub has_claims: Vec<TermId>,
    pub lines: Vec<Line>,
}

#[derive(Clone)]
pub struct Line {
    /// The keys above it, and its own.
    pub path: Vec<String>,
    pub parts: Vec<Guarded>,
}

/// `None` if the output is too large to follow.
pub fn documents(terms: &mut Terms, output: TermId) -> Option<Vec<Document>> {
    let (text, parts, keys, documents) = Default::default();
    let mut reader = Reader { terms, text, parts, keys, documents, count: 0 };
    reader.print(Guarded { when: TRUE, term: output }, 0, 0);
    reader.end_line();
    let Reader { terms, documents, count, .. } = reader;
    let storage = |lines: &Vec<Line>| {
        [Kind::STATEFUL_SET, Kind::PVC].map(|kind| Document::of(terms, lines, kind))
    };
    (count < MOST_PARTS).then(|| documents.iter().flat_map(storage).flatten().collect())
}

impl Line {
    fn is(&self, path: &[&str]) -> bool {
        self.path == path
    }

    fn is_frozen_in(&self, kind: &Kind) -> bool {
        match *self.path.iter().map(String::as_str).collect::<Vec<_>>() {
            ["kind" | "metadata" | "spec"]
            | ["metadata", "name" | "namespace" | VALUE]
            | ["metadata", "annotations", "helm.sh/hook"] => true,
            ["spec", VALUE] => true,
            ["spec", field, ..] => *kind == Kind::PVC || FROZEN_IN_SET.contains(&field),
            _ => false,
        }
    }
}

impl Document {
    fn of(terms: &mut Terms, lines: &[Line], kind: Kind) -> Option<Self> {
        let may_be_computed = kind == Kind::STATEFUL_SET
            && lines.iter().any(|it| it.is(&["spec", CLAIMS]) || it.is(&["spec", "serviceName"]));
        let is_kind = |part: &Guarded| match terms.text(part.term) {
            Some(text) => text.contains(&*kind.name).then_some(part.when),
            None => may_be_computed.then(|| {
                let name = terms.constant(&*kind.name);
                let equal = terms.add(Term::Equal(part.term, name));
                terms.both(part.when, equal)
            }),
        };
        let parts = |path| lines.iter().filter(move |it| it.is(path)).flat_map(|it| &it.parts);
        let exists: Vec<_> = parts(&["kind"]).filter_map(is_kind).collect();
        (!exists.is_empty()).then(|| Self {
            exists,
            has_claims: parts(&["spec", CLAIMS]).map(|it| it.when).collect(),
            lines: lines.iter().filter(|it| it.is_frozen_in(&kind)).cloned().collect(),
            kind,
        })
    }
}

/// All branches are read as if printed one after another, which keeps their indentation.
struct Reader<'a> {
    terms: &'a mut Terms,
    text: String,
    parts: Vec<Guarded>,
    /// The keys that are open, each with its column.
    keys: Vec<(usize, String)>,
    documents: Vec<Vec<Line>>,
    count: usize,
}

impl Reader<'_> {
    fn print(&mut self, part: Guarded, indent: usize, depth: usize) {
        self.count += 1;
        if self.count >= MOST_PARTS || depth > MAX_DEPTH {
            self.count = MOST_PARTS;
            return;
        }
        match self.terms.get(part.term).clone() {
            Term::Output(parts) => {
                for inner in parts {
                    let when = self.terms.both(part.when, inner.when);
                    self.print(Guarded { when, ..inner }, indent, depth + 1);
                }
            }
            Term::Indented { width, term } => {
                self.text.push_str(&" ".repeat(width));
                self.print(Guarded { term, ..part }, indent + width, depth + 1);
            }
            Term::Converted { function, term }
                if KEEP_LINES.contains(&&*function) && self.is_text(term, depth) =>
            {
                self.print(Guarded { term, ..part }, indent, depth + 1);
            }
            Term::Literal(serde_json::Value::String(text)) => {
                for (index, line) in text.split('\n').enumerate() {
                    if index > 0 {
                        self.end_line();
                        self.text = " ".repeat(indent);
                    }
                    self.text.push_str(line);
                    if !line.trim().is_empty() {
                        self.parts.push(Guarded { term: self.terms.constant(line.trim()), ..part });
                    }
                }
            }
            _ => {
                self.text.push_str(VALUE);
                self.parts.push(part);
            }
        }
    }

    fn is_text(&self, id: TermId, depth: usize) -> bool {
        match self.terms.get(id) {
            Term::Converted { term, .. } => depth < MAX_DEPTH && self.is_text(*term, depth + 1),
            other => matches!(other, Term::Output(_) | Term::Literal(serde_json::Value::String(_))),
        }
    }

    fn end_line(&mut self) {
        let (text, parts) = (std::mem::take(&mut self.text), std::mem::take(&mut self.parts));
        let content = text.trim_start_matches([' ', '-']);
        if text.starts_with("---") {
            self.keys.clear();
            return self.documents.push(vec![]);
        }
        if content.trim().is_empty() || content.starts_with('#') {
            return;
        }
        let column = text.len() - content.len();
        let key = content.split_once(':').map_or(VALUE, |(key, _)| key.trim_matches(['"', '\'']));
        // What prints nothing, such as a check of the values, leaves the open keys as they are.
        if column == 0 && key == VALUE {
            return;
        }
        let key = key.strip_prefix(VALUE).filter(|it| !it.is_empty()).unwrap_or(key);
        // Two branches may each print a whole object.
        let follows_object = column == 0
            && ["apiVersion", "kind"].contains(&key)
            && self.keys.first().is_some_and(|it| it.1 == "spec");
        if follows_object || self.documents.is_empty() {
            self.documents.push(vec![]);
        }
        self.keys.retain(|(open, _)| *open < column);
        self.keys.push((column, key.to_owned()));
        let path = self.keys.iter().map(|it| it.1.clone()).collect();
        if let Some(lines) = self.documents.last_mut() {
            lines.push(Line { path, parts });
        }
    }
}

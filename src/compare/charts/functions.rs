//! The functions of Go and Sprig that carry values and conditions. Any other is kept as a call.

use gotmpl::parse::Parser;
use serde_json::Value;

use super::evaluate::{Evaluator, Scope};
use super::term::{FALSE, Guarded, NULL, TRUE, Term, TermId};

const CONVERSIONS: [&str; 17] = [
    "toYaml",
    "toJson",
    "fromYaml",
    "fromJson",
    "fromYamlArray",
    "toString",
    "quote",
    "squote",
    "lower",
    "upper",
    "title",
    "trim",
    "int",
    "int64",
    "float64",
    "len",
    "print",
];
const MOST_INDENT: u64 = 200;

impl Evaluator<'_> {
    pub fn call(&mut self, function: &str, arguments: &[TermId], scope: Scope) -> TermId {
        let name = function.strip_prefix("must").unwrap_or(function).to_lowercase();
        let known = self
            .logic(&name, arguments)
            .or_else(|| self.collection(&name, arguments, scope))
            .or_else(|| self.text(function, arguments, scope));
        known.unwrap_or_else(|| {
            self.terms.add(Term::Call { function: function.into(), arguments: arguments.into() })
        })
    }

    fn logic(&mut self, function: &str, arguments: &[TermId]) -> Option<TermId> {
        let terms = &mut self.terms;
        Some(match (function, arguments) {
            ("not" | "empty", [term]) => terms.not(*term),
            ("and" | "all", _) => arguments.iter().fold(TRUE, |all, it| terms.both(all, *it)),
            ("or" | "coalesce" | "any", _) => terms.first_filled(arguments),
            ("default", [fallback, given]) => terms.first_filled(&[*given, *fallback]),
            ("ternary", [then, otherwise, when]) => terms.either(*when, *then, *otherwise),
            ("required", [_, term]) => {
                self.required.push(*term);
                *term
            }
            ("gt", [left, right]) | ("lt", [right, left]) => {
                terms.add(Term::Greater(*left, *right))
            }
            ("le", [left, right]) | ("ge", [right, left]) => {
                let greater = terms.add(Term::Greater(*left, *right));
                terms.not(greater)
            }
            ("eq", [term, others @ ..]) => self.is_among(*term, others),
            ("ne", [left, right]) => {
                let equal = self.is_among(*left, &[*right]);
                self.terms.not(equal)
            }
            ("has", [term, list]) => {
                let Term::List(items) = terms.get(*list).clone() else { return None };
                self.is_among(*term, &items)
            }
            ("kindis", [kind, term]) => {
                let own = match terms.get(*term) {
                    Term::List(_) => "slice",
                    Term::Dict(_) => "map",
                    Term::Literal(Value::String(_)) => "string",
                    Term::Literal(Value::Null) => "invalid",
                    _ => return None,
                };
                if terms.text(*kind)? == own { TRUE } else { FALSE }
            }
            _ => return None,
        })
    }

    fn is_among(&mut self, term: TermId, others: &[TermId]) -> TermId {
        let terms = &mut self.terms;
        let equal = |other: &TermId| match (terms.literal(term), terms.literal(*other)) {
            (Some(left), Some(right)) if left == right => TRUE,
            (Some(_), Some(_)) => FALSE,
            (Some(_), None) => terms.add(Term::Equal(*other, term)),
            (None, _) => terms.add(Term::Equal(term, *other)),
        };
        let each: Vec<_> = others.iter().map(equal).collect();
        self.terms.first_filled(&each)
    }

    fn collection(&mut self, function: &str, arguments: &[TermId], scope: Scope) -> Option<TermId> {
        Some(match (function, arguments) {
            ("list" | "tuple", _) => self.terms.add(Term::List(arguments.into())),
            ("dict", _) => {
                let entry =
                    |[name, term]: &[TermId; 2]| Some((self.terms.text(*name)?.into(), *term));
                let entries = arguments.as_chunks().0.iter().map(entry).collect::<Option<_>>()?;
                self.terms.add(Term::Dict(entries))
            }
            ("deepcopy", [term]) => self.terms.add(self.terms.get(*term).clone()),
            ("index" | "get" | "haskey", [map, path @ ..]) => self.follow(*map, path)?,
            ("first", [list]) => {
                let Term::List(items) = self.terms.get(*list) else { return None };
                items.first().copied().unwrap_or(NULL)
            }
            ("dig", [path @ .., fallback, map]) => {
                let found = self.follow(*map, path)?;
                self.terms.first_filled(&[found, *fallback])
            }
            ("set", [map, name, term]) => self.set(*map, *name, *term, scope)?,
            ("unset", [map, name]) => self.set(*map, *name, NULL, scope)?,
            ("merge" | "mergeoverwrite", [target, others @ ..]) => {
                let mut maps = vec![self.terms.add(self.terms.get(*target).clone())];
                maps.extend(others);
                if function == "mergeoverwrite" {
                    maps.reverse();
                }
                self.terms.replace(*target, Term::Merged(maps.clone()));
                self.terms.add(Term::Merged(maps))
            }
            _ => return None,
        })
    }

    fn follow(&mut self, start: TermId, path: &[TermId]) -> Option<TermId> {
        path.iter().try_fold(start, |term, step| {
            match (self.terms.get(term), self.terms.literal(*step)?.clone()) {
                (_, Value::String(name)) => Some(self.field(term, &name)),
                (Term::List(items), index) => {
                    items.get(usize::try_from(index.as_u64()?).ok()?).copied()
                }
                _ => None,
            }
        })
    }

    fn set(&mut self, map: TermId, name: TermId, term: TermId, scope: Scope) -> Option<TermId> {
        let name = self.terms.text(name)?.to_owned();
        let (when, earlier) = (self.reached_when(scope), self.field(map, &name));
        let entry = self.terms.either(when, term, earlier);
        let changed = match self.terms.get(map).clone() {
            Term::Dict(mut entries) => {
                entries.insert(name, entry);
                Term::Dict(entries)
            }
            other => {
                let layers = [Term::Dict([(name, entry)].into()), other];
                Term::Merged(layers.map(|it| self.terms.add(it)).into())
            }
        };
        self.terms.replace(map, changed);
        Some(map)
    }

    fn text(&mut self, function: &str, arguments: &[TermId], scope: Scope) -> Option<TermId> {
        match (function, arguments) {
            ("include", [name, dot]) => {
                let name = self.terms.text(*name)?.to_owned();
                self.include(&name, *dot, scope)
            }
            ("fail", _) => {
                let when = self.reached_when(scope);
                self.failures.push(when);
                Some(NULL)
            }
            ("tpl", [text, dot]) => Some(self.tpl(*text, *dot)),
            ("indent" | "nindent", [width, term]) => {
                let width =
                    self.terms.literal(*width)?.as_u64()?.min(MOST_INDENT).try_into().ok()?;
                let indented = self.terms.add(Term::Indented { width, term: *term });
                let start = self.terms.constant(if function == "nindent" { "\n" } else { "" });
                let parts = [start, indented].map(|term| Guarded { when: TRUE, term });
                Some(self.terms.add(Term::Output(parts.into())))
            }
            ("toString" | "print", [term]) if self.terms.text(*term).is_some() => Some(*term),
            (_, [term]) if CONVERSIONS.contains(&function) => {
                Some(self.terms.add(Term::Converted { function: function.into(), term: *term }))
            }
            // The names of templates and keys are often put together.
            ("printf", [format, rest @ ..]) => {
                let fill = |text: String, it: &TermId| {
                    let filled = text.replacen("%s", self.terms.text(*it)?, 1);
                    (filled.len() < 1000).then_some(filled)
                };
                let text = rest.iter().try_fold(self.terms.text(*format)?.to_owned(), fill)?;
                (!text.contains('%')).then(|| self.terms.constant(text))
            }
            _ => None,
        }
    }

    /// A default may be a template itself, and bring in the chart's version or other values.
    fn tpl(&mut self, text: TermId, dot: TermId) -> TermId {
        let mut source = text;
        while let Term::Converted { term, .. } = self.terms.get(source)
            && *term < source
        {
            source = *term;
        }
        let Term::Key(key) = self.terms.get(source) else { return text };
        let mut pending: Vec<&Value> = key.in_values(self.defaults).into_iter().collect();
        let mut arguments = vec![text];
        while let Some(value) = pending.pop() {
            pending.extend(value.as_object().into_iter().flat_map(|it| it.values()));
            let template = value.as_str().filter(|it| it.contains("{{"));
            let parsed = template.and_then(|it| Parser::new(it, "{{", "}}").ok()?.parse().ok());
            arguments.extend(parsed.map(|(body, _)| self.run(&body, dot)));
        }
        match *arguments {
            [_] => text,
            _ => self.terms.add(Term::Call { function: "tpl".into(), arguments }),
        }
    }
}

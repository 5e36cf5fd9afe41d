//! Flux's `postBuild` substitution. A variable whose value is not known here stays as it is
//! written, so that it counts as a placeholder and never as a change.

use std::collections::{BTreeMap, BTreeSet};

use super::expression::{Expression, Lookup};
use crate::common::Problem;
use crate::common::yaml::{self, Node};
use crate::model::heuristics::{self, StorageFields};

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// The `postBuild` variables of a Flux Kustomization.
#[derive(Clone, Default, PartialEq)]
pub struct Variables {
    /// `None` marks a value that only the cluster knows.
    pub values: BTreeMap<String, Option<String>>,
    /// Whether an object that is not in the repository gives further ones.
    pub has_unread: bool,
    /// Whether they all come from optional objects that are not in the repository. Without those,
    /// Flux substitutes nothing.
    pub may_be_none: bool,
}

impl Variables {
    /// Fails where Flux does, which is on an expression that it cannot parse.
    pub fn apply(&self, output: &str) -> Result<String, Problem> {
        let document = |text: &str| match opts_out(text) {
            true => Ok(text.to_owned()),
            false => self.expand(text).map_err(|rest| refusal(text, rest)),
        };
        output.split_inclusive("\n---\n").map(document).collect()
    }

    /// The variables in storage fields whose value is in a Secret, or may be in an unread object.
    pub fn unread_in_storage(&self, output: &str) -> BTreeSet<String> {
        let is_unread =
            |name: &&str| self.values.get(*name).map_or(self.has_unread, Option::is_none);
        let documents = output.split("\n---\n").filter(|text| {
            text.contains("${") && !opts_out(text) && heuristics::may_be_in(text.as_bytes())
        });
        let mut unread = BTreeSet::new();
        for storage in documents.filter_map(parsed).map(|root| StorageFields::of(&root)) {
            let texts = storage.own().filter_map(|own| own.node.text());
            let starts =
                texts.flat_map(|text| text.match_indices("${").map(move |it| (text, it.0)));
            let uses = starts.filter_map(|(text, start)| Expression::parse(text.get(start + 2..)?));
            unread.extend(uses.map(|(it, _)| it.name).filter(is_unread).map(str::to_owned));
        }
        unread
    }

    /// Fails with the text from the bad expression on.
    fn expand<'t>(&self, text: &'t str) -> Result<String, &'t str> {
        let lookup = |name: &str| match self.values.get(name) {
            Some(Some(value)) => Lookup::Value(value),
            Some(None) => Lookup::Hidden,
            None => Lookup::Unset,
        };
        let (mut expanded, mut rest) = (String::with_capacity(text.len()), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            rest = match after.strip_prefix('{').map(Expression::parse) {
                Some(Some((expression, following))) => {
                    let written = || format!("${}", after.strip_suffix(following).unwrap_or(after));
                    expanded += &expression.evaluate(&lookup).unwrap_or_else(written);
                    following
                }
                Some(None) if !self.may_be_none => return Err(after),
                _ => {
                    expanded.push('$');
                    after.strip_prefix('$').unwrap_or(after)
                }
            };
        }
        Ok(expanded + rest)
    }
}

fn parsed(document: &str) -> Option<Node> {
    yaml::in_text(document).into_iter().next()?.ok()
}

fn opts_out(document: &str) -> bool {
    let is_marked = |root: Node| {
        let maps = ["metadata.labels", "metadata.annotations"].map(|field| root.at(field));
        maps.into_iter().any(|map| map.and_then(|it| it.get(OPT_OUT)?.text()) == Some("disabled"))
    };
    document.contains(OPT_OUT) && parsed(document).is_some_and(is_marked)
}

/// `rest` is the document from just after the `$`.
fn refusal(document: &str, rest: &str) -> Problem {
    let root = parsed(document);
    let [kind, name] = ["kind", "metadata.name"]
        .map(|field| root.as_ref().and_then(|it| it.text_at(field)).unwrap_or_default());
    let written = rest.split_inclusive(['}', '\n']).next().unwrap_or_default().trim_end();
    let what = if kind == "Secret" { "a variable".into() } else { format!("`${written:.40}`") };
    Problem::new(format!("Flux cannot parse {what} in {kind} {name}")).help(format!(
        "Write a default as `${{name:=default}}`, and `$${{` for text that is no variable. \
         `{OPT_OUT}: disabled` exempts a whole object."
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn apply(text: &str) -> Result<String, String> {
        let values = [("size", Some("5Gi")), ("empty", Some("")), ("secret", None)];
        let values = values.map(|(name, value)| (name.into(), value.map(Into::into))).into();
        Variables { values, ..Variables::default() }.apply(text).map_err(|it| it.message)
    }

    #[test]
    fn what_is_not_known_stays_as_it_is_written() {
        let unknown = "${secret:=1Gi} ${other} ${other^^} ${empty:-${secret}}";
        assert_eq!(apply(unknown).unwrap(), unknown);
        assert_eq!(apply("${size:-${secret}} $${size} $size $$").unwrap(), "5Gi ${size} $size $");
    }

    #[test]
    fn only_the_objects_own_mark_exempts_it() {
        let marked = |field| format!("{field}: {{labels: {{{OPT_OUT}: disabled}}}}\na: ${{size}}");
        assert_eq!(apply(&marked("metadata")).unwrap(), marked("metadata"));
        assert!(apply(&marked("template")).unwrap().ends_with("a: 5Gi"));
    }

    #[test]
    fn a_refusal_quotes_nothing_of_a_secret() {
        let of = |kind| apply(&format!("kind: {kind}\nmetadata: {{name: a}}\nb: ${{x.y}}"));
        assert_eq!(of("Pod").unwrap_err(), "Flux cannot parse `${x.y}` in Pod a");
        assert_eq!(of("Secret").unwrap_err(), "Flux cannot parse a variable in Secret a");
    }

    proptest! {
        #![proptest_config(seeded(2048))]

        #[test]
        fn no_text_is_lost(text in r"(\$\{(secret|other)|[}{é#%/^,*\\ ]|x|\n){0,20}") {
            prop_assert!(apply(&text).ok().is_none_or(|result| result == text));
        }
    }
}

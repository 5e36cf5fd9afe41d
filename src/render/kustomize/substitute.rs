//! Flux's `postBuild` substitution. A variable whose value is not known here stays as it is
//! written, so that it counts as a placeholder and never as a change.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::{RepoPath, TextFile};
use crate::signs::{self, StorageFields};
use crate::yaml;

type Variables = BTreeMap<String, Option<String>>;

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute: disabled";
const MAX_NESTING: usize = 8;

pub fn apply(output: &str, variables: &Variables) -> String {
    let document = |text: &str| {
        if text.contains(OPT_OUT) { text.to_owned() } else { expand(text, variables, 0) }
    };
    output.split_inclusive("\n---\n").map(document).collect()
}

/// The variables in storage fields whose value is in a Secret, or may be in an unread object.
pub fn unread_in_storage(
    path: &RepoPath,
    output: &str,
    variables: &Variables,
    has_unread: bool,
) -> BTreeSet<String> {
    let is_unread = |name: &&str| variables.get(*name).map_or(has_unread, Option::is_none);
    let documents = output.split("\n---\n").filter(|text| {
        text.contains("${") && !text.contains(OPT_OUT) && signs::may_be_in(text.as_bytes())
    });
    let roots = documents
        .flat_map(|text| yaml::documents(&TextFile::rendered(path.clone(), text.to_owned())));
    let mut unread = BTreeSet::new();
    for storage in roots.flatten().map(|root| StorageFields::of(&root)) {
        let uses = storage
            .own()
            .filter_map(|own| own.node.text())
            .flat_map(|text| text.split("${").skip(1));
        let names = uses
            .filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next());
        unread.extend(names.filter(is_unread).map(str::to_owned));
    }
    unread
}

fn expand(text: &str, variables: &Variables, depth: usize) -> String {
    let mut expanded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        let Some((inner, following)) =
            split_at_closing_brace(after).filter(|_| !before.ends_with('$'))
        else {
            // `$${` is the way to write `${`.
            expanded += if before.ends_with('$') { "{" } else { "${" };
            rest = after;
            continue;
        };
        expanded += &value(inner, variables, depth).unwrap_or_else(|| format!("${{{inner}}}"));
        rest = following;
    }
    expanded + rest
}

fn split_at_closing_brace(text: &str) -> Option<(&str, &str)> {
    const LONGEST: usize = 4096;
    let mut open = 1;
    let (end, _) = text.char_indices().take(LONGEST).find(|(_, character)| {
        open += i32::from(*character == '{') - i32::from(*character == '}');
        open == 0
    })?;
    Some((text.get(..end)?, text.get(end + 1..)?))
}

fn value(expression: &str, variables: &Variables, depth: usize) -> Option<String> {
    let operation = expression.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let known = variables.get(expression.strip_suffix(operation)?).cloned();
    let default = [":=", ":-", "="].iter().find_map(|it| operation.strip_prefix(it));
    match (known, default) {
        (Some(None), _) => None,
        (Some(Some(value)), Some(_)) if !value.is_empty() => Some(value),
        (_, Some(default)) => (depth < MAX_NESTING).then(|| expand(default, variables, depth + 1)),
        (Some(Some(value)), None) => match operation {
            "" => Some(value),
            "^^" => Some(value.to_uppercase()),
            ",," => Some(value.to_lowercase()),
            _ => None,
        },
        (None, None) => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn variables() -> Variables {
        [("size", Some("5Gi")), ("empty", Some("")), ("secret", None)]
            .map(|(k, v)| (k.into(), v.map(Into::into)))
            .into()
    }

    #[test]
    fn expands_as_flux_does() {
        for (text, expected) in [
            ("a: ${size}", "a: 5Gi"),
            ("${other:=1Gi} ${size:=1Gi} ${empty:-x}", "1Gi 5Gi x"),
            ("${other:-${size}}", "5Gi"),
            ("$${size} $size ${", "${size} $size ${"),
            ("${secret:=1Gi} ${other}", "${secret:=1Gi} ${other}"),
        ] {
            assert_eq!(apply(text, &variables()), expected);
        }
        let opted_out = format!("{OPT_OUT}\na: ${{size}}\n---\n");
        assert_eq!(
            apply(&format!("{opted_out}${{size}}"), &variables()),
            format!("{opted_out}5Gi")
        );
    }

    proptest! {
        #![proptest_config(seeded(1024))]

        #[test]
        fn unknown_variables_stay(text in r"(\$\{|\}|\{|é|secret|other|\n| ){0,20}") {
            prop_assert_eq!(apply(&text, &variables()), text);
        }
    }
}

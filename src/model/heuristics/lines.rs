//! The settings in a text that has no parser here. Indentation says what is beneath what.

use std::sync::Arc;

use super::names;
use crate::common::yaml::{self, FieldPath, Node, Segment};
use crate::common::{Span, TextFile};
use crate::model::storage::ACCESS_MODES;

/// Longer lines are data, not settings.
const LONGEST_LINE: usize = 500;
const MOST_NESTED: usize = 32;
/// Where a Secret has its values, which are never shown.
const SECRET_KEYS: [&str; 2] = ["data", "stringData"];

/// The access modes and classes that stand within a line, as in `claim('5Gi', 'fast')`.
pub fn claim_arguments(file: &Arc<TextFile>) -> Vec<Setting> {
    let (mut found, mut offset) = (Vec::new(), 0);
    for line in file.text.split_inclusive('\n') {
        let start = offset;
        offset += line.len();
        if line.len() > LONGEST_LINE || line.trim_start().starts_with(['#', '/']) {
            continue;
        }
        let is_quoted =
            |word: &str| ['"', '\''].iter().any(|it| line.contains(&format!("{it}{word}{it}")));
        for (before, word) in [""].into_iter().chain(words(line)).zip(words(line)) {
            let follows_size =
                names::unit(before).is_some() && line.contains('(') && names::says_volume(line);
            let key = if ACCESS_MODES.contains(&word) {
                "accessModes"
            } else if (names::is_class_key(before) || follows_size) && is_quoted(word) {
                "storageClass"
            } else {
                continue;
            };
            let at = start + line.rfind(word).unwrap_or(0);
            let node =
                Node { value: yaml::resolve(word), span: Span::new(file, at..at + word.len()) };
            found.push(Setting { path: key.into(), node });
        }
    }
    found
}

pub fn settings_by_line(file: &Arc<TextFile>) -> Vec<Setting> {
    let (mut found, mut offset) = (Vec::new(), 0);
    let mut open: Vec<(usize, &str)> = Vec::new();
    let has_secret = file.text.lines().any(|line| line.contains("kind") && line.contains("Secret"));
    for line in file.text.split_inclusive('\n') {
        let start = offset;
        offset += line.len();
        let code = line.trim_start_matches([' ', '\t', '-']);
        let is_comment = code.starts_with('#') || code.starts_with("//");
        if line.len() > LONGEST_LINE
            || is_comment
            || code.starts_with("{{")
            || code.trim().is_empty()
        {
            continue;
        }
        let indent = line.len() - code.len();
        open.retain(|(outer, _)| *outer < indent);
        if has_secret && open.iter().any(|(_, key)| SECRET_KEYS.contains(key)) {
            continue;
        }
        let code = code.split(" #").next().unwrap_or(code);
        let mut add = |keys: &[&str], value: &str| {
            let above = open.iter().map(|(_, key)| key);
            let path = above.chain(keys).map(|key| Segment::Key((*key).into())).collect();
            let at = start + line.rfind(value).unwrap_or(0);
            let node =
                Node { value: yaml::resolve(value), span: Span::new(file, at..at + value.len()) };
            found.push(Setting { path: FieldPath(path), node });
        };
        let is_secret = has_secret
            && words(code)
                .any(|word| SECRET_KEYS.contains(&word) && code.contains(&format!("{word}:")));
        let sizes = if is_secret { vec![] } else { sizes(code) };
        sizes.iter().for_each(|(keys, size)| add(keys, size));
        let Some((key, value)) = code.split_once([':', '=']) else { continue };
        let Some(key) = words(key).next_back() else { continue };
        let value = value.trim_matches(|letter| " \t\r\n:\"',;".contains(letter));
        if value.is_empty() || value.ends_with(['{', '[', '(', '|']) {
            open.extend((open.len() < MOST_NESTED).then_some((indent, key)));
        } else if sizes.is_empty() && !is_secret {
            add(&[key], value);
        }
    }
    found
}

/// Each size on a line, with the few words before it, as in `claim('data', '5Gi')`.
fn sizes(line: &str) -> Vec<(Vec<&str>, &str)> {
    const MOST_WORDS: usize = 3;
    let (mut found, mut before) = (Vec::new(), Vec::<&str>::new());
    for word in words(line) {
        if names::unit(word).is_some() {
            // Of the earlier words, only known ones are kept: any other may be a password.
            let key = before.pop();
            let near = before.iter().rev().take(MOST_WORDS - 1).rev().copied();
            found.push((
                near.filter(|name| names::says_what_it_is(name)).chain(key).collect(),
                word,
            ));
            before.clear();
        } else {
            before.push(word);
        }
    }
    found
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || "_.-".contains(letter);
    text.split(move |letter| !is_in_word(letter))
        .map(|word| word.trim_matches('-'))
        .filter(|word| !word.is_empty())
}

/// One value and where it stands. List items go by their name, or else by no position.
#[derive(Clone)]
pub struct Setting {
    pub path: FieldPath,
    pub node: Node,
}

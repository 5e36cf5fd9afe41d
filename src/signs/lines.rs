//! The settings in a text that has no parser here. Indentation says what is beneath what.

use std::sync::Arc;

use super::fields::Setting;
use super::names;
use crate::common::{Span, TextFile};
use crate::yaml::{self, FieldPath, Node, Segment};

/// Longer lines are data, not settings.
const LONGEST_LINE: usize = 500;
const MOST_NESTED: usize = 32;

pub fn settings_by_line(file: &Arc<TextFile>) -> Vec<Setting> {
    let (mut found, mut offset) = (Vec::new(), 0);
    let mut open: Vec<(usize, &str)> = Vec::new();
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
        let code = code.split(" #").next().unwrap_or(code);
        let mut add = |keys: &[&str], value: &str| {
            let above = open.iter().map(|(_, key)| key);
            let path = above.chain(keys).map(|key| Segment::Key((*key).into())).collect();
            let at = start + line.rfind(value).unwrap_or(0);
            let node =
                Node { value: yaml::resolve(value), span: Span::new(file, at..at + value.len()) };
            found.push(Setting { path: FieldPath(path), node });
        };
        let sizes = sizes(code);
        sizes.iter().for_each(|(keys, size)| add(keys, size));
        let Some((key, value)) = code.split_once([':', '=']) else { continue };
        let Some(key) = words(key).next_back() else { continue };
        let value = value.trim_matches(|letter| " \t\r\n:\"',;".contains(letter));
        if value.is_empty() || value.ends_with(['{', '[', '(', '|']) {
            open.extend((open.len() < MOST_NESTED).then_some((indent, key)));
        } else if sizes.is_empty() {
            add(&[key], value);
        }
    }
    found
}

/// Each size on a line, with the few words before it, as in `claim('data', '5Gi')`.
fn sizes(line: &str) -> Vec<(Vec<&str>, &str)> {
    const MOST_WORDS: usize = 3;
    let (mut found, mut before) = (Vec::new(), Vec::new());
    for word in words(line) {
        if names::unit(word).is_some() {
            found.push((before.split_off(before.len().saturating_sub(MOST_WORDS)), word));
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

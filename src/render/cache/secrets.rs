//! Keeps the values of Secrets, and the logins in addresses, off the disk. An entry is found only
//! by whoever has its input, so in the place of a value it says where in that input that stands.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::common::redact;
use crate::common::yaml::{self, Node};
use crate::model::k8s::Kind;

/// Each costs a search of the input.
const MOST_WORDS: usize = 2000;
/// What is shorter, such as the `1` of `?page=1`, stands all over a manifest.
const SHORTEST_LOGIN: usize = 4;

#[derive(Serialize, Deserialize)]
enum Piece {
    Text(String),
    /// A word of a value, less the bytes that the piece before it has covered.
    Word {
        origin: Origin,
        skipped: usize,
    },
}

#[derive(Clone, Serialize, Deserialize)]
enum Origin {
    Input(Range<usize>),
    /// `part` is of the encoded text, which a renderer may fold into lines.
    InputInBase64 {
        bytes: Range<usize>,
        part: Range<usize>,
    },
}

/// `output` as it is stored. `None` if it has a value that does not stand in `input`.
pub fn take_out(output: &str, input: &[u8]) -> Option<String> {
    let words = words(output, input)?;
    let origins: Vec<&Origin> = words.values().collect();
    let mut found = Vec::new();
    if !words.is_empty() {
        found.extend(AhoCorasick::new(words.keys()).ok()?.find_overlapping_iter(output));
    }
    found.sort_by_key(|word| (word.start(), std::cmp::Reverse(word.end())));
    let (mut pieces, mut end) = (Vec::new(), 0);
    for word in found {
        if word.end() > end {
            pieces.extend(output.get(end..word.start()).map(|it| Piece::Text(it.to_owned())));
            let origin = Origin::clone(origins.get(word.pattern().as_usize())?);
            pieces.push(Piece::Word { origin, skipped: end.saturating_sub(word.start()) });
            end = word.end();
        }
    }
    pieces.push(Piece::Text(output.get(end..)?.to_owned()));
    serde_json::to_string(&pieces).ok()
}

/// The output that `stored` was made from, byte for byte.
pub fn put_back(stored: &str, input: &[u8]) -> Option<String> {
    let text = |piece| match piece {
        Piece::Text(text) => Some(text),
        Piece::Word { origin, skipped } => Some(origin.read(input)?.get(skipped..)?.to_owned()),
    };
    serde_json::from_str::<Vec<Piece>>(stored).ok()?.into_iter().map(text).collect()
}

impl Origin {
    fn of(word: &str, input: &[u8]) -> Option<Self> {
        let encoded = || Self::of_lines(&[word], input)?.pop();
        place(word.as_bytes(), input).map(Self::Input).or_else(encoded)
    }

    /// The place in the input of each line of one text in base64.
    fn of_lines(lines: &[&str], input: &[u8]) -> Option<Vec<Self>> {
        let bytes = place(&BASE64_STANDARD.decode(lines.concat()).ok()?, input)?;
        let origins = lines.iter().scan(0, |end, line| {
            let start = std::mem::replace(end, *end + line.len());
            Some(Self::InputInBase64 { bytes: bytes.clone(), part: start..*end })
        });
        Some(origins.collect())
    }

    fn read(self, input: &[u8]) -> Option<String> {
        match self {
            Self::Input(range) => String::from_utf8(input.get(range)?.to_vec()).ok(),
            Self::InputInBase64 { bytes, part } => {
                BASE64_STANDARD.encode(input.get(bytes)?).get(part).map(str::to_owned)
            }
        }
    }
}

fn place(bytes: &[u8], input: &[u8]) -> Option<Range<usize>> {
    memmem::find(input, bytes).map(|at| at..at + bytes.len())
}

/// The words of all values, in each spelling that the output has. A renderer may indent or fold a
/// value, so only its words are as they were in the input.
fn words(output: &str, input: &[u8]) -> Option<BTreeMap<String, Origin>> {
    let mut values = Vec::new();
    if [&Kind::SECRET.name, "stringData"].iter().any(|word| output.contains(word)) {
        for document in yaml::in_text(output) {
            add_values(&document.ok()?, &mut values)?;
        }
    }
    let (mut words, mut folded) = (BTreeSet::new(), BTreeMap::new());
    for value in values.iter().filter(|it| !it.is_null()) {
        let (text, written) = (value.scalar()?, output.get(value.span.range.clone())?);
        // An escape, or another way to write a number, would be left behind.
        if !text.split_whitespace().all(|word| written.contains(word)) {
            return None;
        }
        let lines: Vec<&str> = text.split_whitespace().collect();
        if lines.len() > 1 {
            let origins = Origin::of_lines(&lines, input).unwrap_or_default();
            folded.extend(lines.iter().map(|it| it.to_string()).zip(origins));
        }
        let decoded = BASE64_STANDARD.decode(lines.concat()).ok();
        let decoded = decoded.and_then(|it| String::from_utf8(it).ok()).unwrap_or_default();
        let spellings = [&*text, &decoded, &BASE64_STANDARD.encode(&*text)];
        words.extend(spellings.iter().flat_map(|it| it.split_whitespace()).map(str::to_owned));
    }
    let logins = redact::secrets_in(output).into_iter().filter_map(|range| output.get(range));
    let logins = logins.flat_map(|it| it.split(':')).filter(|it| it.len() >= SHORTEST_LOGIN);
    words.extend(logins.map(str::to_owned));
    if words.len() > MOST_WORDS {
        return None;
    }
    let present = words.into_iter().filter(|word| output.contains(word));
    let origin = |word: &str| folded.get(word).cloned().or_else(|| Origin::of(word, input));
    present.map(|word| origin(&word).map(|origin| (word, origin))).collect()
}

/// Adds the values of every Secret in `node`, also in a list or in another object's template.
/// `None` if a Secret is written within a string, or has no map of values.
fn add_values(node: &Node, values: &mut Vec<Node>) -> Option<()> {
    if let Some(text) = node.text() {
        let has_kind = |line: &str| line.contains("kind") && line.contains(&*Kind::SECRET.name);
        let spells_secret = text.contains("data") && text.lines().any(has_kind);
        return (!spells_secret && !text.contains("stringData")).then_some(());
    }
    let secrets = match node.text_at("kind") {
        Some("Secret") => std::slice::from_ref(node),
        Some("SecretList") => node.items_at("items"),
        _ => &[],
    };
    let data = secrets.iter().filter_map(|secret| secret.get("data"));
    // A CRD has a schema under this key.
    let is_schema = |it: &&Node| it.text_at("type") == Some("object");
    let string_data = node.get("stringData").filter(|it| !is_schema(it));
    for map in data.chain(string_data).filter(|it| !it.is_null()) {
        values.extend(map.is_map().then(|| map.children())?.cloned());
    }
    node.children().try_for_each(|child| add_values(child, values))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n";
    const OTHER: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\n";
    const INPUT: &[u8] = b"password: hunter2\nuser: r00t";

    #[test]
    fn no_spelling_of_a_value_is_stored() {
        for output in [
            format!("{SECRET}stringData:\n  key: |\n    hunter2\n    r00t\n---\n{OTHER}"),
            format!("{SECRET}data: {{key: aHVudGVyMg==}}\n---\n{OTHER}data: {{copy: hunter2}}"),
            format!("{SECRET}stringData: {{key: hunter2}}\n---\n{OTHER}data: {{a: aHVudGVyMg==}}"),
            format!("{SECRET}data:\n  key: |\n    aHVudG\n    VyMg==\n"),
            format!("{OTHER}data: {{a: 'https://r00t:hunter2@a.test', b: 'a.test?t=hunter2'}}"),
            "kind: List\nitems: [{kind: Secret, data: {key: aHVudGVyMg==}}]".to_owned(),
            "kind: SecretList\nitems: [{data: {key: 'aHVudGVyMg=='}}]".to_owned(),
            "kind: Wrapper\nspec: {templates: [{stringData: {key: \"hunter2\"}}]}".to_owned(),
        ] {
            let stored = take_out(&output, INPUT).unwrap_or_else(|| panic!("{output}"));
            assert!(!["hunter", "aHVud", "r00t"].iter().any(|it| stored.contains(it)), "{stored}");
            assert_eq!(put_back(&stored, INPUT), Some(output));
        }
    }

    #[test]
    fn a_reference_to_a_secret_is_no_value() {
        let output = format!("{OTHER}valuesFrom: [{{kind: Secret, name: a}}]\n---\n{SECRET}");
        assert_eq!(put_back(&take_out(&output, b"").unwrap(), b""), Some(output));
    }

    #[test]
    fn a_value_that_cannot_be_taken_out_keeps_all_off_the_disk() {
        for output in [
            format!("{SECRET}stringData: {{key: 'r00t:hunter2'}}"),
            format!("{SECRET}stringData: {{key: \"hun\\x74er2\"}}"),
            format!("{SECRET}stringData: {{key: [hunter2]}}"),
            format!("{SECRET}stringData: hunter2"),
            format!("{SECRET}stringData: {{key: hunter2"),
            format!("{OTHER}data: {{manifest: \"kind: Secret\\ndata: {{key: hunter2}}\"}}"),
        ] {
            assert_eq!(take_out(&output, INPUT), None, "{output}");
        }
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn values_that_overlap_are_all_taken_out(values in ["[XYÉ]{1,4}( [XY]{1,2})?"; 3]) {
            let [a, b, c] = &values;
            let output = format!("{SECRET}stringData:\n  a: '{a}'\n  b: '{b}'\n  c: '{c}'\n");
            let input = values.join("\n").into_bytes();
            let stored = take_out(&output, &input).unwrap();
            prop_assert!(!stored.contains(['X', 'Y', 'É']), "{stored}");
            prop_assert_eq!(put_back(&stored, &input), Some(output));
        }
    }
}

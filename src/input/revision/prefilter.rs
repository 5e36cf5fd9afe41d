//! What a file's lines prove without a parser. `false` only ever means "parse it to know".

/// The keys on whose values it depends whether a document is a sound manifest.
const TELLING_KEYS: [&[u8]; 6] =
    [b"apiVersion", b"kind", b"metadata", b"name", b"generateName", b"items"];

/// Whether the edit can neither break nor mend the file, as when a label or an image is bumped:
/// each line that differs is `key: word` on both sides. Such a line holds no indicator, so it
/// gives the same tokens wherever it stands.
pub fn is_only_reworded(old: &[u8], new: &[u8]) -> bool {
    let (mut old, mut new) = (old, new);
    loop {
        let shared = shared_length(old, new);
        if shared == old.len() && shared == new.len() {
            return true;
        }
        let start = old.get(..shared).and_then(|it| memchr::memrchr(b'\n', it));
        let start = start.map_or(0, |it| it + 1);
        match [old, new].map(|text| text.get(start..).and_then(Setting::read)) {
            [Some(before), Some(after)] if before.key == after.key => {
                (old, new) = (before.rest, after.rest);
            }
            _ => return false,
        }
    }
}

fn shared_length(a: &[u8], b: &[u8]) -> usize {
    const STRIDE: usize = 32;
    let strides = a.as_chunks::<STRIDE>().0.iter().zip(b.as_chunks::<STRIDE>().0);
    let start = strides.take_while(|(a, b)| a == b).count() * STRIDE;
    start + a.iter().skip(start).zip(b.iter().skip(start)).take_while(|(a, b)| a == b).count()
}

/// A line of the form `  key: word`.
struct Setting<'a> {
    /// With its indentation.
    key: &'a [u8],
    /// The text after the line.
    rest: &'a [u8],
}

impl<'a> Setting<'a> {
    fn read(text: &'a [u8]) -> Option<Self> {
        let (line, rest) = text.split_at_checked(memchr::memchr(b'\n', text)? + 1)?;
        let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n"))?;
        let (key, value) = line.split_at_checked(line.iter().position(|it| *it == b':')?)?;
        let name = key.get(key.iter().take_while(|it| **it == b' ').count()..)?;
        let is_setting = is_word(name) && is_word(value.strip_prefix(b": ")?);
        (is_setting && !TELLING_KEYS.contains(&name)).then_some(Self { key, rest })
    }
}

fn is_word(text: &[u8]) -> bool {
    // A parser looks no further than 1,024 characters for the end of a key.
    text.len() < 400
        && [text.first(), text.last()].iter().all(|it| it.is_some_and(u8::is_ascii_alphanumeric))
        && text.iter().all(|it| it.is_ascii_alphanumeric() || b"._-+/:@".contains(it))
}

/// Whether every document is a CustomResourceDefinition. These are large and speak of storage,
/// but only describe it.
pub fn holds_only_definitions(text: &[u8]) -> bool {
    let (mut has_key, mut has_kind, mut start) = (false, false, 0);
    for end in memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]) {
        let is_known = match text.get(start..end).unwrap_or_default() {
            [] | [b'#', ..] => true,
            [b' ', ..] => has_key,
            // kubectl cuts a file only at a line feed.
            b"---" if start == 0 || text.get(start - 1) == Some(&b'\n') => {
                std::mem::take(&mut has_key) == std::mem::take(&mut has_kind)
            }
            b"kind: CustomResourceDefinition" => {
                (has_key, has_kind) = (true, true);
                true
            }
            b"apiVersion: apiextensions.k8s.io/v1" | b"metadata:" | b"spec:" | b"status:" => {
                has_key = true;
                true
            }
            _ => false,
        };
        if !is_known {
            return false;
        }
        start = end + 1;
    }
    has_key == has_kind
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::common::RepoPath;
    use crate::common::TextFile;
    use crate::input::revision::manifest::Manifest;
    use crate::model::k8s::Kind;
    use crate::testing::seeded;

    const DEFINITION: &str = "apiVersion: apiextensions.k8s.io/v1\n\
                              kind: CustomResourceDefinition\nmetadata:\n  name: a\n";

    fn parse(text: &str) -> Manifest {
        let file = TextFile::new(RepoPath::new("test.yaml"), text.to_owned());
        Manifest::parse(file, &[Kind::STATEFUL_SET])
    }

    #[test]
    fn a_bumped_word_is_a_rewording_and_little_else_is() {
        let is_reworded = |line: &str| {
            let file = |line: &str| format!("a:\n{line}\nb: 1\n");
            is_only_reworded(file("  image: x/y:1").as_bytes(), file(line).as_bytes())
        };
        assert!(is_reworded("  image: x/y:1.2@sha256:f0"));
        for line in [" image: x", "  image: x:", "  image: *x", "  image: x: y", "  imago: x", ""] {
            assert!(!is_reworded(line), "{line}");
        }
        assert!(!is_only_reworded(b"kind: Pod\n", b"kind: StatefulSte\n"));
        assert!(!is_only_reworded(b"a: b\n", b"a: b\n["));
    }

    #[test]
    fn definitions_are_told_from_what_stands_beside_them() {
        let holds = |rest: &str| holds_only_definitions(format!("{DEFINITION}{rest}").as_bytes());
        assert!(holds(&format!("# note\n---\n{DEFINITION}---\n")));

        for rest in
            ["---\nkind: StatefulSet", "'kind': X", "---\n  kind: X", "---\nspec:", "{{ x }}"]
        {
            assert!(!holds(rest), "{rest}");
        }
    }

    const NOISE: &str = concat!(
        r#"( {0,4}(- |\? )?(a|b|kind|name|metadata|apiVersion|items|<<):"#,
        r#"( (x|\||>|&a|\*a|!!int|"|'|\[|\{|\]|\}|\\|#))?\n|---\n|["'\]},:]\n){0,5}"#,
    );
    const WORD: &str = r"(null|1|0x1|y|[a1][a1._+/:@-]{0,3})";

    proptest! {
        #![proptest_config(seeded(4096))]

        #[test]
        fn a_rewording_neither_breaks_nor_mends(
            above in NOISE,
            key in " {0,4}(a|null|1|name|kind)",
            words in [WORD, WORD],
            below in NOISE,
        ) {
            let [old, new] = words.map(|word| format!("{above}{key}: {word}\n{below}"));
            if is_only_reworded(old.as_bytes(), new.as_bytes()) {
                prop_assert_eq!(parse(&old).problems.len(), parse(&new).problems.len());
            }
        }

        #[test]
        fn definitions_hide_no_other_object(
            parts in [concat!(
                r"(---[\n\r]|spec:\n| ?kind: (StatefulSet|CustomResourceDefinition)[\n\r]|",
                r" ?apiVersion: apps/v1\n| ?metadata:\n  name: b\n){0,4}",
            ); 2],
        ) {
            let text = parts.join(DEFINITION);
            if holds_only_definitions(text.as_bytes()) {
                let objects = parse(&text).objects;
                prop_assert!(objects.iter().all(|it| it.kind() == "CustomResourceDefinition"));
            }
        }
    }
}

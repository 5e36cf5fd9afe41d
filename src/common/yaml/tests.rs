use proptest::prelude::*;

use super::*;
use crate::common::encoding::{decode, searchable};
use crate::common::path::RepoPath;
use crate::common::problem::Problem;
use crate::testing::{node, seeded};

fn read(bytes: &[u8]) -> Vec<Result<Node, Problem>> {
    documents(&decode(&RepoPath::new("test.yaml"), bytes).unwrap())
}

fn error(text: &str) -> Problem {
    read(text.as_bytes()).into_iter().find_map(Result::err).unwrap()
}

#[test]
fn scalars_are_typed_as_kubectl_types_them() {
    assert_eq!(
        node("[yes, y, on, N, Off, 0644, 089, 0o17, 0x1F, 0b11, 1_000, 1e3, 1.10, ~]"),
        node("[true, true, true, false, false, 420, 89, 15, 31, 3, 1000, 1000, 1.1, null]"),
    );
    for text in ["yEs", "1:30", "2024-01-01", "1Gi", "1E", "-inf", "0x+1", "-"] {
        assert_eq!(scalar::resolve(text), Value::Text(text.into()));
    }
    assert_eq!(node("[!!str 1, '1', !!int '1']"), node(r#"["1", "1", 1]"#));
    assert_eq!(node("{on: a, 010: b}"), node("{'true': a, '8': b}"));
}

#[test]
fn later_keys_and_merges_win() {
    assert_eq!(node("{a: 1, a: 2}"), node("{a: 2}"));
    let merged = |map: &str| node(&format!("[&x {{a: 1}}, &z {{a: 3}}, {map}]")).items()[2].clone();
    assert_eq!(merged("{a: 2, <<: *x}"), node("{a: 1}"));
    assert_eq!(merged("{<<: *x, a: 2}"), node("{a: 2}"));
    assert_eq!(merged("{<<: [*x, *z]}"), node("{a: 1}"));
    assert_eq!(merged("{'<<': *x}").display().to_string(), "{<<: {a: 1}}");
}

#[test]
fn a_bad_document_hides_no_other() {
    let documents = read(b"# top\n---\na: &x 1\n---\n---\nb: *x\n--- # note\nc: 3");
    assert_eq!(documents.len(), 3);
    assert_eq!(documents[1].as_ref().unwrap_err().span.as_ref().unwrap().line(), 6);
    assert_eq!(documents[2].as_ref().unwrap(), &node("c: 3"));
    assert!(error("--- a: 1\n").message.contains("separator"));
}

#[test]
fn json_may_be_a_stream_with_tabs_and_surrogates() {
    let documents = read(b"{\n\t\"a\":\t\"\\ud83d\\ude00\\/\"\n}{\"b\":1e3}\n");
    let nodes: Vec<Node> = documents.into_iter().map(Result::unwrap).collect();
    assert_eq!(nodes, [node("a: 😀/"), node("b: 1000")]);
}

#[test]
fn places_are_right_in_every_encoding() {
    let text = "\u{feff}# größe\r\nä: {é: 1Gi}\r\n";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), &little, &big] {
        let root = read(bytes).remove(0).unwrap();
        let span = &root.at("ä.é").unwrap().span;
        assert_eq!((span.line(), span.column()), (2, 8));
        assert_eq!(span.split_line(), ("ä: {é: ", "1Gi", "}"));
        assert!(memchr::memmem::find(&searchable(bytes), b"1Gi").is_some());
    }
    assert!(decode(&RepoPath::default(), &little[2..]).is_err());
}

#[test]
fn alias_bombs_and_deep_nesting_are_refused() {
    let mut bomb = "a0: &a0 [x]\n".to_owned();
    let mut chain = bomb.clone();
    for level in 1..300 {
        let previous = level - 1;
        bomb += &format!("a{level}: &a{level} [*a{previous}, *a{previous}]\n");
        chain += &format!("a{level}: &a{level} [*a{previous}]\n");
    }
    assert!(error(&bomb).message.contains("expands"));
    assert!(error(&chain).message.contains("nests"));
    assert!(error(&"- ".repeat(50_000)).message.contains("invalid YAML"));
    assert!(error("&a [*a]").message.contains("invalid YAML"));
}

proptest! {
    #![proptest_config(seeded(2048))]

    #[test]
    fn any_text_gives_places_inside_it(
        text in r#"([-a1:,\[\]{}&*!|>'#"?é ]|\n|: |<<|---){0,40}"#,
    ) {
        for document in read(text.as_bytes()) {
            let span = document.map_or_else(|problem| problem.span.unwrap(), |node| node.span);
            prop_assert!(text.get(span.range).is_some());
        }
    }
}

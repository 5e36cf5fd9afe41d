//! The actions of a Go template, which is all between `{{` and `}}`.

use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;

/// The text of one `{{ … }}` in a template.
#[derive(Clone, Copy)]
pub struct TemplateAction<'a>(pub &'a str);

pub fn actions(template: &[u8]) -> impl Iterator<Item = TemplateAction<'_>> {
    let mut rest = template;
    std::iter::from_fn(move || {
        let open = rest.get(memmem::find(rest, b"{{")? + 2..)?;
        let (inner, following) = open.split_at(length(open));
        rest = following;
        Some(TemplateAction(str::from_utf8(inner).unwrap_or_default()))
    })
}

/// A string may hold `}}`, and a comment may hold a lone quote. In a quoted YAML value that `tpl`
/// expands, every quote of the action is escaped.
fn length(text: &[u8]) -> usize {
    if text.trim_ascii_start().starts_with(b"/*") || text.starts_with(b"- /*") {
        return memmem::find(text, b"*/").unwrap_or(text.len());
    }
    let (mut quote, mut bytes) = (None, text.iter().enumerate());
    while let Some((position, byte)) = bytes.next() {
        match (quote, *byte) {
            (None, b'}') if text.get(position + 1) == Some(&b'}') => return position,
            (None, b'"' | b'`') => quote = Some(*byte),
            (None | Some(b'"'), b'\\') => drop(bytes.next()),
            (Some(open), close) if open == close => quote = None,
            _ => {}
        }
    }
    text.len()
}

impl<'a> TemplateAction<'a> {
    /// Nothing for a comment.
    pub fn code(self) -> &'a str {
        if self.0.trim_start_matches(['-', ' ']).starts_with("/*") { "" } else { self.0 }
    }

    /// Its words, with `now` for `now.Year`. A string is one word, unless it has an action that
    /// `tpl` may run.
    pub fn functions(self) -> impl Iterator<Item = &'a str> {
        const WORD: &str = r#"[^ \t\r\n(){}|=:,"`]+"#;
        const STRING: &str = r#""(?:\\.|[^"\\])*"|`[^`]*`"#;
        static WORDS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(WORD).ok());
        static TOKENS: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(&format!("{STRING}|{WORD}")).ok());
        let code = self.code();
        let pattern = if code.contains("{{") { &WORDS } else { &TOKENS };
        let words = pattern.iter().flat_map(move |it| it.find_iter(code)).map(|it| it.as_str());
        words.map(|word| match word.split_once('.') {
            Some((function, _)) if word.starts_with(char::is_alphabetic) => function,
            _ => word,
        })
    }

    pub fn strings(self) -> impl Iterator<Item = &'a str> {
        self.0.split(['"', '`']).skip(1).step_by(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_ends_outside_strings_and_comments() {
        let text = br#"now {{ print "\"}}" now }} {{/* a " keys */}} {{ .Values.now }}"#;
        let calls = |name| {
            actions(text).map(|it| it.functions().any(|own| own == name)).collect::<Vec<_>>()
        };
        assert_eq!(calls("now"), [true, false, false]);
        assert_eq!(calls("keys"), [false; 3]);
    }

    #[test]
    fn a_function_is_found_in_a_quoted_yaml_value() {
        let text = br#"{id: "{{ printf \"%s-%s\" .Name (randAlpha 5) }}", other: "{{ .A }}"}"#;
        let calls = actions(text).map(|it| it.functions().any(|own| own == "randAlpha"));
        assert_eq!(calls.collect::<Vec<_>>(), [true, false]);
    }

    #[test]
    fn a_function_is_found_however_tightly_it_is_written() {
        let calls = |code| TemplateAction(code).functions().any(|it| it == "now");
        for code in ["now.Format `a`", "$a:=now", "$a, $b =now|date", r#"tpl "a{{now}}" ."#] {
            assert!(calls(code), "{code}");
        }
        for code in ["$a.now", ".now.Year", r#"fail "set it now: in now.yaml""#, "$now:=1"] {
            assert!(!calls(code), "{code}");
        }
    }
}

//! YAML that the specification forbids, but kubectl's parser takes. Where ours stops at such a
//! place, the text is respelled there and parsed again.

use std::borrow::Cow;

use granit_parser::{ErrorKind, ScanError};

/// Each costs another parse of the document.
const MOST_INSERTED: usize = 200;

pub struct Respelled<'a> {
    pub text: Cow<'a, str>,
    /// Where `text` has a byte that the written one does not.
    inserted: Vec<usize>,
}

impl<'a> Respelled<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text: text.into(), inserted: vec![] }
    }

    /// The place in the written text.
    pub fn written(&self, offset: usize) -> usize {
        offset - self.inserted.iter().filter(|at| **at < offset).count()
    }

    /// `None` if kubectl would refuse the place too.
    pub fn mend(&mut self, error: &ScanError) -> Option<()> {
        if self.inserted.len() >= MOST_INSERTED {
            return None;
        }
        let at = error.marker().byte_offset()?;
        let rest = self.text.get(at..)?;
        match error.kind() {
            // `"a"# note`
            ErrorKind::CommentNotSeparated if rest.starts_with('#') => self.insert(at, ' '),
            // `[-, a]`
            ErrorKind::PlainScalarStartsWithDashFlowIndicator if rest.starts_with('-') => {
                self.insert(at + 1, '"');
                self.insert(at, '"');
            }
            // `"it\'s"`
            ErrorKind::UnknownQuotedScalarEscape => {
                let quote = at + escaped_quote(rest)?;
                self.text.to_mut().replace_range(quote..=quote, "x");
                self.insert(quote + 1, '2');
                self.insert(quote + 2, '7');
            }
            // `*name: 1`, where the colon is taken for part of the name.
            ErrorKind::UnknownAnchor => {
                let name = rest.strip_prefix('*')?.split_whitespace().next()?.strip_suffix(':')?;
                self.insert(at + 1 + name.len(), ' ');
            }
            _ => return None,
        }
        Some(())
    }

    fn insert(&mut self, at: usize, letter: char) {
        self.text.to_mut().insert(at, letter);
        self.inserted.iter_mut().filter(|other| **other >= at).for_each(|other| *other += 1);
        self.inserted.push(at);
    }
}

/// Where the first `\'` of a double-quoted scalar has its quote.
fn escaped_quote(scalar: &str) -> Option<usize> {
    let mut letters = scalar.char_indices().skip(1);
    while let Some((_, letter)) = letters.next().filter(|(_, letter)| *letter != '"') {
        if letter == '\\'
            && let Some((at, '\'')) = letters.next()
        {
            return Some(at);
        }
    }
    None
}

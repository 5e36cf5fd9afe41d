//! Lines from several files and revisions as one miette source, so that one diagnostic can show
//! the head line with the base line beneath it.

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::terminal::printable;
use crate::common::{Side, Span, redacted_part};

/// The most characters shown on each side of a place, and of the place itself.
const MARGIN: usize = 60;

#[derive(Default)]
pub struct Excerpts {
    lines: Vec<Line>,
    pub labels: Vec<LabeledSpan>,
}

struct Line {
    name: String,
    text: String,
    /// Where `text` starts among all the excerpts.
    offset: usize,
    number: usize,
    column: usize,
}

impl Excerpts {
    pub fn add(&mut self, side: Side, span: &Span, label: Option<&str>) {
        if span.file.is_rendered && span.range.is_empty() {
            return;
        }
        let (before, own, after) = span.split_line();
        let line = [before, own, after].concat();
        let (start, end) = (before.len(), before.len() + own.len());
        let [before, own, after] =
            [0..start, start..end, end..line.len()].map(|part| redacted_part(&line, part));
        let (mut before, own, mut after) = (tail(&before), head(&own), head(&after));
        // In flow style or JSON, a Secret or a password can share the line.
        let around = format!("{before}{after}").to_lowercase();
        let may_be_secret = span.file.mentions_secret()
            || ["password", "token"].iter().any(|it| around.contains(it));
        if may_be_secret && around.contains(['{', '}']) {
            (before, after) = ("… ".to_owned(), " …".to_owned());
        }
        let offset = self.lines.last().map_or(0, |last| last.offset + last.text.len() + 2);
        let labelled = (offset + before.len(), own.len());
        self.labels.push(LabeledSpan::new_with_span(label.map(printable), labelled));
        let prefix = match (side, span.file.is_rendered) {
            (Side::Head, false) => "",
            (Side::Base, false) => "base: ",
            (Side::Head, true) => "rendered: ",
            (Side::Base, true) => "rendered base: ",
        };
        self.lines.push(Line {
            name: format!("{prefix}{}", printable(&span.path().to_string())),
            text: format!("{before}{own}{after}"),
            offset,
            number: span.line(),
            column: span.column(),
        });
    }
}

fn head(text: &str) -> String {
    let kept: String = text.chars().take(MARGIN).collect();
    printable(&kept) + if kept.len() < text.len() { "…" } else { "" }
}

fn tail(text: &str) -> String {
    let skipped = text.chars().count().saturating_sub(MARGIN);
    let kept: String = text.chars().skip(skipped).collect();
    format!("{}{}", if skipped > 0 { "…" } else { "" }, printable(&kept))
}

impl SourceCode for Excerpts {
    /// A span across two excerpts is refused, which keeps miette from joining them.
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let holds = |line: &&Line| {
            line.offset <= span.offset()
                && span.offset() + span.len() <= line.offset + line.text.len()
        };
        let line = self.lines.iter().find(holds).ok_or(MietteError::OutOfBounds)?;
        Ok(Box::new(MietteSpanContents::new_named(
            line.name.clone(),
            line.text.as_bytes(),
            (line.offset, line.text.len()).into(),
            line.number - 1,
            line.column - 1,
            1,
        )))
    }
}

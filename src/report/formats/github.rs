//! GitHub's workflow commands, which become annotations on the pull request.

use super::contents::Report;
use super::phrases;
use super::terminal::{defused, printable};
use crate::common::{RepoPath, Side, Span};
use crate::model::rules::Severity;
use crate::report::findings::Location;

/// The runner drops the annotations of a step beyond these.
const MOST_PER_LEVEL: usize = 10;
const LONGEST_MESSAGE: usize = 4096;

/// The level of an annotation in GitHub Actions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AnnotationLevel {
    Error,
    Warning,
    Notice,
}

struct Annotation<'a> {
    level: AnnotationLevel,
    title: String,
    path: &'a RepoPath,
    /// `None` for a line that head does not have.
    span: Option<&'a Span>,
    text: String,
}

pub fn render(report: &Report) -> String {
    let mut all = Vec::new();
    let (fatal, not_checked) = (report.fatal(), report.not_checked());
    all.extend(fatal.items.iter().map(|item| Annotation {
        level: AnnotationLevel::Error,
        title: "could not check".to_owned(),
        path: &item.path,
        span: item.problem.span.as_ref(),
        text: printable(&phrases::unchecked(item)),
    }));
    // What the change hides goes before other warnings, so that they cannot crowd it out.
    all.extend(report.findings.softened.iter().map(|hidden| {
        let text = printable(&phrases::softened(hidden));
        Annotation::at(
            &hidden.finding.location,
            AnnotationLevel::Warning,
            "hidden or lowered by this change",
            text,
        )
    }));
    all.extend(report.groups(false).iter().map(|group| {
        let finding = group.first;
        let level = match finding.severity {
            Severity::Error => AnnotationLevel::Error,
            Severity::Warning => AnnotationLevel::Warning,
            Severity::Note => AnnotationLevel::Notice,
        };
        let mut lines = vec![format!("{}.", finding.headline)];
        lines.extend(phrases::details(finding));
        lines.push(phrases::whereabouts(group));
        lines.extend(finding.help().lines().map(str::to_owned));
        lines.extend(phrases::only_one_deployment(group));
        lines.push(finding.basis());
        let body = lines.iter().map(|it| printable(it)).collect::<Vec<_>>().join("\n");
        // The command is of use only whole, so it is the body that gives way.
        let accept = report.accept_command(group.all()).filter(|it| it.len() < LONGEST_MESSAGE / 2);
        let accept = accept
            .map(|it| format!("\n{}\n  {}", phrases::ACCEPT, printable(&it)))
            .unwrap_or_default();
        let text =
            phrases::shortened(&body, LONGEST_MESSAGE.saturating_sub(accept.len())) + &accept;
        Annotation::at(&finding.location, level, finding.rule.name(), text)
    }));
    all.extend(not_checked.items.iter().map(|item| Annotation {
        level: AnnotationLevel::Notice,
        title: "not checked".to_owned(),
        path: &item.path,
        span: None,
        text: printable(&phrases::unchecked(item)),
    }));

    let (mut commands, mut rest) = (String::new(), String::new());
    for level in [AnnotationLevel::Error, AnnotationLevel::Warning, AnnotationLevel::Notice] {
        for (rank, annotation) in all.iter().filter(|it| it.level == level).enumerate() {
            if rank < MOST_PER_LEVEL {
                commands += &annotation.command();
            } else {
                rest += &format!("{}[{}] {}\n", level.name(), annotation.title, annotation.text);
            }
        }
    }
    rest.extend(fatal.rest.iter().map(|line| format!("{line}\n")));
    rest.extend(not_checked.rest.iter().map(|line| format!("Not checked: {line}\n")));
    commands + &defused(&format!("{rest}{}\n", printable(&report.closing_line())))
}

/// An annotation on no file.
pub fn annotation(level: AnnotationLevel, text: &str) -> String {
    format!("::{} title=vctlint::{}\n", level.name(), data(&printable(text)))
}

impl<'a> Annotation<'a> {
    fn at(location: &'a Location, level: AnnotationLevel, title: &str, text: String) -> Self {
        let span = (location.side == Side::Head).then_some(&location.span);
        Self { level, title: title.to_owned(), path: location.span.path(), span, text }
    }

    fn command(&self) -> String {
        let position = self.span.map(|span| {
            format!(",line={},col={},endColumn={}", span.line(), span.column(), span.end_column())
        });
        format!(
            "::{} file={}{},title={}::{}\n",
            self.level.name(),
            property(&printable(&self.path.to_string())),
            position.unwrap_or_default(),
            property(&format!("vctlint: {}", self.title)),
            data(&self.text),
        )
    }
}

impl AnnotationLevel {
    fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Notice => "notice",
        }
    }
}

fn data(text: &str) -> String {
    phrases::shortened(text, LONGEST_MESSAGE)
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

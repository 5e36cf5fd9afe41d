//! The files beside a chart: other releases' values, its README and its tests. They are in its
//! folder, but no input to a release unless a template may read them with `.Files`.

use memchr::memmem;

use crate::render::gotemplate::TemplateAction;
use crate::render::gotemplate::actions::actions;

const FILES: &str = "Files";

pub fn is_beside_the_chart(relative: &str) -> bool {
    ValuesFile::of(relative).is_some() || relative == "README.md" || relative.starts_with("tests/")
}

/// For a template, or for any text that `tpl` may expand. True unless each use of `.Files` plainly
/// names a file elsewhere.
pub fn may_read_beside(text: &[u8]) -> bool {
    let is_harmless = |after: &str| {
        let argument = after.strip_prefix('.').and_then(|it| it.split_once(char::is_whitespace));
        argument.is_some_and(|(_, it)| is_elsewhere(it))
    };
    memmem::find(text, FILES.as_bytes()).is_some() && !actions(text).flat_map(uses).all(is_harmless)
}

/// What follows each `Files`, as in `.Files.Get` or `get $ "Files"`, but not in `valueFiles`.
fn uses(action: TemplateAction<'_>) -> impl Iterator<Item = &str> {
    let code = action.code();
    code.match_indices(FILES).filter_map(|(at, _)| {
        let (before, after) = (code.get(..at)?, code.get(at + FILES.len()..)?);
        let is_word =
            !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
        is_word.then_some(after)
    })
}

/// Whether `expression` starts with a path, a glob or a `printf` that fits no file beside the chart.
fn is_elsewhere(expression: &str) -> bool {
    let expression = expression.trim_start();
    let operand = match expression.strip_prefix('(') {
        Some(inner) => inner.split(')').next().and_then(formatted),
        None => Some(expression),
    };
    let Some(literal) = operand.and_then(|it| it.trim_start().strip_prefix(['"', '`'])) else {
        return false;
    };
    let end = literal.find(['"', '`', '*', '?', '[', '{', '%', '\\']).unwrap_or(literal.len());
    let (start, rest) = literal.split_at(end);
    match start.split_once('/') {
        Some((folder, _)) => !["ci", "tests"].contains(&folder),
        None => rest.starts_with(['"', '`']) && !is_beside_the_chart(start),
    }
}

/// The arguments of a `printf` whose result is not piped on.
fn formatted(call: &str) -> Option<&str> {
    call.trim_start().strip_prefix("printf").filter(|it| !it.contains('|'))
}

/// A file in a chart's folder that holds the values of one more release.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValuesFile {
    /// `values-*.yaml`.
    Environment,
    /// `ci/*-values.yaml`, which only tests the chart.
    Test,
}

impl ValuesFile {
    /// `relative` names the file from the chart's folder.
    pub fn of(relative: &str) -> Option<Self> {
        let stem = relative.strip_suffix(".yaml").or(relative.strip_suffix(".yml"))?;
        match stem.split_once('/') {
            None => stem.starts_with("values-").then_some(Self::Environment),
            Some(("ci", name)) if name.ends_with("-values") && !name.contains('/') => {
                Some(Self::Test)
            }
            Some(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_that_is_plainly_elsewhere_is_harmless() {
        for text in [
            "# Files to mount\nvalueFiles: [{{ .Values.valueFiles }}] {{/* .Files */}}",
            r#"{{ .Files.Get "init.sql" | nindent 4 }}"#,
            r#"{{ (.Files.Glob "dashboards/*").AsConfig }}"#,
            r#"{{ $.Files.Get (printf "content/%s" .Values.name) }}"#,
        ] {
            assert!(!may_read_beside(text.as_bytes()), "{text}");
        }
        for text in [
            r#"{{ .Files.Get "values-dev.yaml" }}"#,
            r#"{{ .Files.Get "init.sql" }}{{ .Files.Lines `tests/a` }}"#,
            r#"{{ .Files.Glob "*.yaml" }}"#,
            r#"{{ .Files.Glob "{sql,ci}/*" }}"#,
            r#"{{ .Files.Get (printf "values-%s.yaml" .Values.name) }}"#,
            r#"{{ .Files.Get (printf "a/%s" .b | base) }}"#,
            r#"{{ .Values.file | .Files.Get }}"#,
            r#"{{ $a := "sql/a" }}{{ $a = .Values.file }}{{ .Files.Get $a }}"#,
            r#"{{ .Files.Get $unset }}"#,
            r#"{{ range $path, $_ := .Files }}"#,
            r#"{{ get $ "Files" }}"#,
        ] {
            assert!(may_read_beside(text.as_bytes()), "{text}");
        }
    }
}

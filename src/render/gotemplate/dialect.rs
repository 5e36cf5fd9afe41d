//! Whose functions a template may call, and why it may fail.

use gotmpl::TemplateError;
use strum::Display;

pub const MOST_BYTES: usize = 4 << 20;

/// Whose template it is, which decides its delimiters and functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// `is_strict` makes a missing key an error.
    ApplicationSet {
        is_strict: bool,
    },
    ResourceSet,
}

/// Why a template could not be evaluated, as a clause to follow "its template".
#[derive(Debug, Display, PartialEq, Eq)]
pub enum Error {
    #[strum(to_string = "has a call of `{0}` that is not evaluated")]
    Function(String),
    #[strum(to_string = "uses the key `{0}`, which has no value")]
    MissingKey(String),
    #[strum(to_string = "has a text whose line {line} is no Go template")]
    Syntax { line: usize },
    #[strum(to_string = "depends on a value that is not in git")]
    DependsOnUnknown,
    #[strum(to_string = "takes more work or output than is allowed")]
    TooLarge,
    #[strum(to_string = "defines a template that calls another")]
    NestedTemplates,
    #[strum(to_string = "prints a large number, which Go gives an exponent")]
    LargeNumber,
    /// The engine's own words are left out, as they may quote a value.
    #[strum(to_string = "fails with these values")]
    Failed,
}

impl Dialect {
    pub fn delimiters(self) -> (&'static str, &'static str) {
        match self {
            Self::ApplicationSet { .. } => ("{{", "}}"),
            Self::ResourceSet => ("<<", ">>"),
        }
    }
}

impl From<TemplateError> for Error {
    fn from(error: TemplateError) -> Self {
        match error {
            TemplateError::UndefinedFunction(name) => Self::Function(name),
            TemplateError::MissingKey { key } => Self::MissingKey(key),
            TemplateError::Parse { line, .. } | TemplateError::Lex { line, .. } => {
                Self::Syntax { line }
            }
            TemplateError::RangeIterLimit | TemplateError::Write => Self::TooLarge,
            _ => Self::Failed,
        }
    }
}

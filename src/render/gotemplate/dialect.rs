//! Whose functions a template may call, and why it may fail.

use std::fmt;

use gotmpl::TemplateError;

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

/// Why a template could not be evaluated.
#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    Function(String),
    MissingKey(String),
    Syntax {
        line: usize,
    },
    DependsOnUnknown,
    TooLarge,
    NestedTemplates,
    LargeNumber,
    /// The engine's own words are left out, as they may quote a value.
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

/// As a clause to follow "its template".
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(name) => write!(f, "has a call of `{name}` that is not evaluated"),
            Self::MissingKey(key) => write!(f, "uses the key `{key}`, which has no value"),
            Self::Syntax { line } => write!(f, "has a text whose line {line} is no Go template"),
            Self::DependsOnUnknown => f.write_str("depends on a value that is not in git"),
            Self::TooLarge => f.write_str("takes more work or output than is allowed"),
            Self::NestedTemplates => f.write_str("defines a template that calls another"),
            Self::LargeNumber => f.write_str("prints a large number, which Go gives an exponent"),
            Self::Failed => f.write_str("fails with these values"),
        }
    }
}

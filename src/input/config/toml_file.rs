//! A TOML value that knows its place, so that every mistake is reported at its line.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use strum::VariantArray;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use crate::common::{Problem, RepoPath, Span, TextFile};

const FORMAT_VERSION: &str = "1";

/// A value in the file, with its key.
#[derive(Clone)]
pub struct Item<'a> {
    file: &'a Arc<TextFile>,
    pub key: &'a str,
    key_range: Range<usize>,
    value: &'a Spanned<DeValue<'a>>,
}

/// Parses `file`, and lends its top-level table to `read`.
pub fn parse<T>(
    file: &Arc<TextFile>,
    read: impl FnOnce(&Item<'_>) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let table = DeTable::parse(&file.text).map_err(|error| {
        Problem::new(format!("invalid TOML: {}", error.message().trim()))
            .help("Write `key = \"value\"`, with text in quotes.")
            .at(&Span::new(file, error.span().unwrap_or_default()))
    })?;
    let value = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
    read(&Item { file, key: "", key_range: 0..0, value: &value })
}

impl<'a> Item<'a> {
    /// The entry `key`. `owner` names this table in the message, and `example` is a value.
    pub fn require(&self, key: &str, owner: &str, example: &str) -> Result<Self, Problem> {
        self.get(key).ok_or_else(|| {
            Problem::new(format!("{owner} has no `{key}`"))
                .help(format!("Add `{key} = {example}`."))
                .at(&self.span())
        })
    }

    /// The tables written as `[[key]]`.
    pub fn tables(&self, key: &str) -> Result<Vec<Self>, Problem> {
        let expectation = format!("a list of tables: write `[[{key}]]`");
        self.get(key).map_or(Ok(vec![]), |it| it.list(&expectation))
    }

    /// The entry `key` as a list. One value by itself is a list of one.
    pub fn all(&self, key: &str) -> Vec<Self> {
        self.get(key).map_or(vec![], |it| it.list("").unwrap_or_else(|_| vec![it]))
    }

    /// What `read` makes of the entry `key`, if there is one.
    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        self.get(key).as_ref().map(read).transpose()
    }

    /// What `read` makes of each value of `all(key)`.
    pub fn each<T>(
        &self,
        key: &str,
        read: impl Fn(&Self) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        self.all(key).iter().map(read).collect()
    }

    /// Reads this string with `read`, whose complaint then points here.
    pub fn parse<T>(&self, read: impl FnOnce(&'a str) -> Result<T, Problem>) -> Result<T, Problem> {
        read(self.text()?).map_err(|it| it.at(&self.span()))
    }

    /// The value that this string names in `choices`.
    pub fn choice<T: Clone>(&self, what: &str, choices: &[(&str, T)]) -> Result<T, Problem> {
        self.parse(|text| {
            let found = choices.iter().find(|it| it.0 == text).map(|it| it.1.clone());
            found.ok_or_else(|| Problem::unknown(what, text, choices.iter().map(|it| it.0)))
        })
    }

    /// The variant that this string names.
    pub fn variant<T: VariantArray + AsRef<str> + Copy>(&self, what: &str) -> Result<T, Problem> {
        self.choice(what, &T::VARIANTS.iter().map(|it| (it.as_ref(), *it)).collect_vec())
    }

    pub fn is_table(&self) -> bool {
        self.value.get_ref().is_table()
    }

    /// Refuses a `version` of the format that this release does not know.
    pub fn check_version(&self, what: &str) -> Result<(), Problem> {
        let written = self.get("version").filter(|it| it.source() != FORMAT_VERSION);
        let Some(version) = written else { return Ok(()) };
        let message = format!("{what} of format version {} are not known", version.source());
        let help = format!("Upgrade vctlint, or write `version = {FORMAT_VERSION}`.");
        Err(Problem::new(message).help(help).at(&version.span()))
    }

    pub fn text_at(&self, key: &str) -> Result<Option<String>, Problem> {
        self.get(key).map(|it| it.text().map(str::to_owned)).transpose()
    }

    pub fn allow_only(&self, keys: &[&str]) -> Result<(), Problem> {
        let unknown = self.entries()?.into_iter().find(|entry| !keys.contains(&entry.key));
        let Some(entry) = unknown else { return Ok(()) };
        Err(entry.blame_key(Problem::unknown("setting", entry.key, keys.iter().copied())))
    }

    pub fn entries(&self) -> Result<Vec<Self>, Problem> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        Ok(table.iter().map(|(key, value)| self.entry(key, value)).collect())
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        let (key, value) = self.value.get_ref().as_table()?.get_key_value(key)?;
        Some(self.entry(key, value))
    }

    fn entry(&self, key: &'a Spanned<DeString<'a>>, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { file: self.file, key: key.get_ref(), key_range: key.span(), value }
    }

    pub fn list(&self, expectation: &str) -> Result<Vec<Self>, Problem> {
        let array = self.value.get_ref().as_array().ok_or_else(|| self.expected(expectation))?;
        Ok(array.iter().map(|value| Self { value, ..self.clone() }).collect())
    }

    pub fn text(&self) -> Result<&'a str, Problem> {
        let quoted = || self.expected("a string").help(format!("Write `\"{}\"`.", self.source()));
        self.value.get_ref().as_str().ok_or_else(quoted)
    }

    pub fn flag(&self) -> Result<bool, Problem> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false, without quotes"))
    }

    pub fn path(&self) -> Result<RepoPath, Problem> {
        let path = RepoPath::default().join(self.text()?);
        path.ok_or_else(|| self.expected("a path from the repository's root"))
    }

    pub fn source(&self) -> &str {
        self.file.text.get(self.value.span()).unwrap_or_default()
    }

    pub fn span(&self) -> Span {
        Span::new(self.file, self.value.span())
    }

    pub fn blame_key(&self, problem: Problem) -> Problem {
        problem.at(&Span::new(self.file, self.key_range.clone()))
    }

    pub fn expected(&self, what: &str) -> Problem {
        Problem::new(format!("`{}` must be {what}", self.key)).at(&self.span())
    }
}

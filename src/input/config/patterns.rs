//! Path patterns: globs from the repository's root. One that names a folder covers all beneath it.

use globset::{Glob, GlobBuilder, GlobSet};

use super::toml_file::Item;
use crate::common::{Problem, RepoPath};

/// A list of globs from the settings, such as `exclude`.
#[derive(Clone, Default)]
pub struct Patterns(GlobSet);

impl Patterns {
    pub(super) fn read(list: &Item<'_>) -> Result<Self, Problem> {
        let mut all = Vec::new();
        for item in list.list("a list, such as `[\"docs\"]`")? {
            all.extend(item.parse(globs)?);
        }
        let invalid = |error| Problem::new(format!("invalid path pattern: {error}"));
        GlobSet::new(all).map(Self).map_err(|error| invalid(error).at(&list.span()))
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        !self.0.is_empty() && self.0.is_match(path.as_str())
    }
}

/// The globs for one pattern: the path itself, and what is beneath it.
fn globs(pattern: &str) -> Result<[Glob; 2], Problem> {
    let invalid = |reason: &str| {
        Problem::new(format!("invalid path pattern `{pattern}`: {reason}"))
            .help("Write it from the repository's root, as in `docs/examples` or `**/testdata`.")
    };
    let trimmed = pattern.trim_start_matches("./").trim_matches('/');
    let trimmed = if trimmed == "." { "**" } else { trimmed.trim_end_matches("/**") };
    if trimmed.is_empty() || trimmed.starts_with('!') || trimmed.contains('\\') {
        return Err(invalid("it is empty, starts with `!` or holds a backslash"));
    }
    let glob = |text: &str| {
        let built = GlobBuilder::new(text).literal_separator(true).build();
        built.map_err(|error| invalid(&error.kind().to_string()))
    };
    Ok([glob(trimmed)?, glob(&format!("{trimmed}/**"))?])
}

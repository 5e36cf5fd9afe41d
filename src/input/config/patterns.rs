//! Path patterns: globs from the repository's root. One that names a folder covers all beneath it.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::common::{Problem, RepoPath};

/// A list of globs from the settings, such as `exclude`.
#[derive(Clone, Default)]
pub struct Patterns(GlobSet);

impl Patterns {
    /// The globs for one pattern: the path itself, and what is beneath it.
    pub fn compile(pattern: &str) -> Result<[Glob; 2], Problem> {
        let trimmed = pattern.trim_start_matches("./").trim_matches('/');
        let trimmed = if trimmed == "." { "**" } else { trimmed.trim_end_matches("/**") };
        if trimmed.is_empty() || trimmed.starts_with('!') || trimmed.contains('\\') {
            return Err(invalid(pattern, "it is empty, starts with `!` or holds a backslash"));
        }
        let glob = |text: &str| {
            let built = GlobBuilder::new(text).literal_separator(true).build();
            built.map_err(|error| invalid(pattern, &error.kind().to_string()))
        };
        Ok([glob(trimmed)?, glob(&format!("{trimmed}/**"))?])
    }

    pub fn new(globs: impl IntoIterator<Item = Glob>) -> Result<Self, Problem> {
        let mut set = GlobSetBuilder::new();
        for glob in globs {
            set.add(glob);
        }
        set.build()
            .map(Self)
            .map_err(|error| Problem::new(format!("invalid path pattern: {error}")))
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        !self.0.is_empty() && self.0.is_match(path.as_str())
    }
}

fn invalid(pattern: &str, reason: &str) -> Problem {
    Problem::new(format!("invalid path pattern `{pattern}`: {reason}"))
        .help("Write it from the repository's root, as in `docs/examples` or `**/testdata`.")
}

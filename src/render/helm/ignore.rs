//! `.helmignore`. Helm applies that of the folder it loads, to the unpacked charts in it too, and
//! loads each `file://` dependency on its own. A staged chart is one folder, so it is filtered
//! here.

use globset::GlobMatcher;

use crate::common::{Problem, RepoPath, Star, go_glob};
use crate::input::revision::Revision;

pub const IGNORE_FILE: &str = ".helmignore";

/// The patterns of a chart's `.helmignore`.
pub struct IgnoreRules {
    chart: RepoPath,
    rules: Vec<Rule>,
}

struct Rule {
    glob: GlobMatcher,
    is_negated: bool,
    needs_folder: bool,
    /// Otherwise it is matched against the last name of a path.
    is_for_path: bool,
}

impl IgnoreRules {
    pub fn of(revision: &Revision, chart: &RepoPath) -> Result<Self, Problem> {
        let file = chart.join(IGNORE_FILE).unwrap_or_default();
        let text = String::from_utf8_lossy(revision.bytes(&file).transpose()?.unwrap_or_default());
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let rules = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let rules = rules.map(|(line, number)| {
            Rule::read(line).ok_or_else(|| {
                Problem::new(format!("{file}:{number}: Helm does not take the pattern `{line}`"))
                    .help("Close its brackets, and write no `**`.")
            })
        });
        Ok(Self { chart: chart.clone(), rules: rules.collect::<Result<_, _>>()? })
    }

    pub fn hides(&self, file: &RepoPath) -> bool {
        let path = file.below(&self.chart).unwrap_or_default();
        let folders = path.match_indices('/').filter_map(|(end, _)| Some((path.get(..end)?, true)));
        path.starts_with("templates/.")
            || folders
                .chain([(path, false)])
                .any(|(path, is_folder)| self.rules.iter().any(|rule| rule.hides(path, is_folder)))
    }
}

impl Rule {
    fn read(line: &str) -> Option<Self> {
        if line.contains("**") {
            return None;
        }
        let positive = line.strip_prefix('!');
        let pattern = positive.unwrap_or(line);
        let folder = pattern.strip_suffix('/');
        let pattern = folder.unwrap_or(pattern);
        Some(Self {
            glob: go_glob(pattern.strip_prefix('/').unwrap_or(pattern), Star::WithinName)?,
            is_negated: positive.is_some(),
            needs_folder: folder.is_some(),
            is_for_path: pattern.contains('/'),
        })
    }

    /// Unlike git's, a negated rule brings nothing back: it hides all that it does not match.
    fn hides(&self, path: &str, is_folder: bool) -> bool {
        let name = if self.is_for_path { path } else { path.rsplit('/').next().unwrap_or(path) };
        ((is_folder || !self.needs_folder) && self.glob.is_match(name)) != self.is_negated
    }
}

//! The files that Flux leaves out of a GitRepository's artifact.
//!
//! The patterns look like git's, but each file is matched on its own and the last pattern wins. So
//! `!` brings a file back from a folder that is left out, which git's libraries would not do.

use std::sync::Arc;

use globset::GlobMatcher;

use super::Revision;
use crate::common::{RepoPath, Span, Star, TextFile, go_glob};

pub const SOURCE_IGNORE_FILE: &str = ".sourceignore";
const ALWAYS: &str = ".git/ .gitignore .gitmodules .gitattributes";
/// Any pattern of the user's takes the place of these.
const DEFAULTS: &str = "\
    *.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml \
    .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml \
    codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml";

pub struct SourceIgnore {
    /// The `.sourceignore` files of the revision.
    pub files: Vec<RepoPath>,
    patterns: Vec<Pattern>,
}

struct Pattern {
    folder: RepoPath,
    segments: Vec<Segment>,
    includes: bool,
    /// Its line in a `.sourceignore` file.
    place: Option<Span>,
    is_for_folders: bool,
}

enum Segment {
    AnyFolders,
    Name(String),
    /// `*` and then this.
    Ending(String),
    Glob(Option<GlobMatcher>),
}

impl SourceIgnore {
    /// `more` is the GitRepository's `spec.ignore`.
    pub(super) fn read(revision: &Revision, more: &str) -> Self {
        let is_one = |path: &&RepoPath| path.file_name() == SOURCE_IGNORE_FILE;
        let mut files: Vec<RepoPath> = revision.paths().filter(is_one).cloned().collect();
        files.sort_by_key(RepoPath::parent);
        let root = RepoPath::default();
        let texts: Vec<_> = files.iter().filter_map(|file| revision.text(file)).collect();
        let mut own: Vec<Pattern> = texts.iter().flat_map(Pattern::in_file).collect();
        own.extend(Pattern::all(root.clone(), more.lines()));
        if own.is_empty() {
            own.extend(Pattern::all(root.clone(), DEFAULTS.split(' ')));
        }
        Self { files, patterns: Pattern::all(root, ALWAYS.split(' ')).chain(own).collect() }
    }

    pub fn leaves_out(&self, file: &RepoPath) -> bool {
        self.deciding(file).is_some_and(|last| !last.includes)
    }

    /// The line of a `.sourceignore` file that decides about `file`.
    pub fn place_of(&self, file: &RepoPath) -> Option<Span> {
        self.deciding(file)?.place.clone()
    }

    fn deciding(&self, file: &RepoPath) -> Option<&Pattern> {
        let parts: Vec<&str> = file.parts().collect();
        let matches = |pattern: &&Pattern| {
            let below = parts.get(pattern.folder.parts().count()..).unwrap_or_default();
            file.is_within(&pattern.folder) && pattern.matches(below)
        };
        self.patterns.iter().rfind(matches)
    }
}

impl Pattern {
    fn in_file(file: &Arc<TextFile>) -> impl Iterator<Item = Self> {
        let mut end = 0;
        file.text.split_inclusive('\n').flat_map(move |line| {
            let place = Span::new(file, end..end + line.trim_end().len());
            end += line.len();
            let placed = move |pattern| Self { place: Some(place.clone()), ..pattern };
            Self::all(file.path.parent(), line.lines()).map(placed)
        })
    }

    fn all<'a>(
        folder: RepoPath,
        lines: impl Iterator<Item = &'a str>,
    ) -> impl Iterator<Item = Self> {
        lines.filter(|line| !line.starts_with('#') && !line.trim().is_empty()).map(move |line| {
            let text = line.strip_prefix('!').unwrap_or(line);
            let text = if text.ends_with("\\ ") { text } else { text.trim_end_matches(' ') };
            let path = text.strip_suffix('/').unwrap_or(text);
            Self {
                folder: folder.clone(),
                segments: path.split('/').map(Segment::new).collect(),
                includes: line.starts_with('!'),
                place: None,
                is_for_folders: text.ends_with('/'),
            }
        })
    }

    /// Whether it matches the file, or a folder above it.
    fn matches(&self, parts: &[&str]) -> bool {
        let mut rest = parts.iter();
        let is_matched = match &self.segments[..] {
            [name] => rest.any(|part| name.matches(part)),
            segments => follow(segments, &mut rest),
        };
        is_matched && (!self.is_for_folders || rest.next().is_some())
    }
}

/// Takes the parts that `segments` match off `parts`. After `**`, the first match counts.
fn follow(segments: &[Segment], parts: &mut std::slice::Iter<'_, &str>) -> bool {
    let (mut has_matched, mut may_skip) = (false, false);
    for segment in segments {
        match segment {
            Segment::Name(name) if name.is_empty() => may_skip = false,
            Segment::AnyFolders => may_skip = true,
            _ => {
                has_matched = match std::mem::take(&mut may_skip) {
                    true => parts.any(|part| segment.matches(part)),
                    false => parts.next().is_some_and(|part| segment.matches(part)),
                };
                if !has_matched {
                    return false;
                }
            }
        }
    }
    has_matched
}

impl Segment {
    fn new(text: &str) -> Self {
        let is_plain = |text: &&str| !text.contains(['*', '?', '[', '\\']);
        match text.strip_prefix('*').filter(is_plain) {
            _ if text == "**" => Self::AnyFolders,
            _ if is_plain(&text) => Self::Name(text.to_owned()),
            Some(ending) => Self::Ending(ending.to_owned()),
            None => Self::Glob(go_glob(text, Star::WithinName)),
        }
    }

    fn matches(&self, name: &str) -> bool {
        match self {
            Self::AnyFolders => true,
            Self::Name(own) => own == name,
            Self::Ending(ending) => name.ends_with(ending),
            Self::Glob(glob) => glob.as_ref().is_some_and(|glob| glob.is_match(name)),
        }
    }
}

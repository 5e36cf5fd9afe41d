//! Where in a file something is written.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::path::RepoPath;

/// A decoded file. Spans index `text`, so they are right whatever the encoding on disk was.
pub struct TextFile {
    pub path: RepoPath,
    pub text: String,
    /// A renderer's output, or something made up: `path` is then that of its deployment.
    pub is_rendered: bool,
}

impl TextFile {
    pub fn new(path: RepoPath, text: String) -> Arc<Self> {
        Arc::new(Self { path, text, is_rendered: false })
    }

    pub fn rendered(path: RepoPath, text: String) -> Arc<Self> {
        Arc::new(Self { path, text, is_rendered: true })
    }
}

#[derive(Clone)]
pub struct Span {
    pub file: Arc<TextFile>,
    pub range: Range<usize>,
}

impl Span {
    pub fn new(file: &Arc<TextFile>, range: Range<usize>) -> Self {
        let start = file.text.floor_char_boundary(range.start);
        let end = file.text.floor_char_boundary(range.end.max(start));
        Self { file: Arc::clone(file), range: start..end }
    }

    pub fn path(&self) -> &RepoPath {
        &self.file.path
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        memchr::memchr_iter(b'\n', self.text_before().as_bytes()).count() + 1
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.split_line().0.chars().count() + 1
    }

    /// The column just past the place, or past its first line.
    pub fn end_column(&self) -> usize {
        self.column() + self.split_line().1.chars().count()
    }

    /// The first line of this place, cut into what precedes it, the place, and what follows.
    pub fn split_line(&self) -> (&str, &str, &str) {
        let before = self.text_before().rsplit('\n').next().unwrap_or_default();
        let rest = self.file.text.get(self.range.start..).unwrap_or_default();
        let line = rest.lines().next().unwrap_or_default();
        let (own, after) = line.split_at_checked(self.range.len()).unwrap_or((line, ""));
        (before, own, after)
    }

    fn text_before(&self) -> &str {
        self.file.text.get(..self.range.start).unwrap_or_default()
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path(), self.line(), self.column())
    }
}

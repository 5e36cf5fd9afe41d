//! One `copy` of an ArtifactGenerator, as its controller does it. Its docs differ.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};

use crate::common::yaml::{self, Node};
use crate::common::{Problem, RepoPath, Star, encoding, go_glob};
use crate::input::git::{self, Blob};
use crate::input::revision::Revision;

const GLOB_SIGNS: [char; 3] = ['*', '?', '['];

/// An artifact in the making.
#[derive(Default)]
pub struct Files {
    pub blobs: BTreeMap<RepoPath, Arc<Blob>>,
    /// For each merged file, those that it was made of.
    pub merged: BTreeMap<RepoPath, Vec<RepoPath>>,
}

/// `from` is a path beneath `top`.
pub fn apply(
    copy: &Node,
    from: &str,
    source: &Revision,
    top: &RepoPath,
    files: &mut Files,
) -> Result<(), Problem> {
    let from = from.trim_start_matches("./");
    let (_, to) = copy.text_at("to").and_then(split_alias).unwrap_or_default();
    let leads_out =
        || Problem::new(format!("`{to}` leads out of the artifact")).help("Correct it.");
    let target = RepoPath::default().join(to).ok_or_else(leads_out)?;
    let is_folder = to.is_empty() || to.ends_with('/');
    let is_folder =
        is_folder || files.blobs.keys().any(|it| *it != target && it.is_within(&target));
    let fixed: Vec<&str> = from.split('/').take_while(|it| !it.contains(GLOB_SIGNS)).collect();
    let fixed = RepoPath::default().join(&fixed.join("/")).ok_or_else(leads_out)?;
    let exclusions: Vec<_> = copy.items_at("exclude").iter().filter_map(exclusion).collect();
    let found = matches(from, &top.join(fixed.as_str()).ok_or_else(leads_out)?, source, top);
    if found.is_empty() {
        return Err(Problem::new(format!("no file matches `{from}`")).help("Correct the `from`."));
    }
    for (path, blob) in found {
        let is_excluded = |(glob, has_slash): &(GlobMatcher, bool)| {
            RepoPath::new(path).ancestors().any(|it| {
                glob.is_match(it.as_str())
                    || it.below(&fixed).is_some_and(|below| glob.is_match(below))
                    || (!has_slash && glob.is_match(it.file_name()))
            })
        };
        let within = match (from.contains(GLOB_SIGNS), from.strip_suffix("**")) {
            _ if exclusions.iter().any(is_excluded) => continue,
            (true, Some(prefix)) => path.strip_prefix(prefix).unwrap_or(path),
            (true, None) => path,
            (false, _) if path == from && !is_folder => "",
            (false, _) => {
                let parent = from.trim_end_matches('/').rsplit_once('/').map_or("", |it| it.0);
                path.strip_prefix(parent).unwrap_or(path).trim_start_matches('/')
            }
        };
        files.put(target.join(within).ok_or_else(leads_out)?, blob, copy, source)?;
    }
    Ok(())
}

/// Each by its path from `top`. Even `**` matches one name, but a folder counts with all in it.
fn matches<'a>(
    from: &str,
    fixed: &RepoPath,
    source: &'a Revision,
    top: &RepoPath,
) -> Vec<(&'a str, &'a Arc<Blob>)> {
    let parts = from.split('/').filter(|it| !it.is_empty() && *it != ".");
    let globs: Vec<_> = parts.map(|part| go_glob(part, Star::WithinName)).collect();
    let is_match = |path: &str| {
        let mut names = path.split('/');
        globs
            .iter()
            .all(|glob| glob.as_ref().zip(names.next()).is_some_and(|it| it.0.is_match(it.1)))
    };
    let files = source.tree.entry(fixed).into_iter().chain(source.tree.beneath(fixed));
    let below = files.filter_map(|(path, blob)| Some((path.below(top)?, blob)));
    below.filter(|(path, _)| is_match(path)).collect()
}

/// The glob of an entry of `exclude`, and whether it has a slash.
fn exclusion(pattern: &Node) -> Option<(GlobMatcher, bool)> {
    let glob = GlobBuilder::new(pattern.text()?).literal_separator(true).build().ok()?;
    Some((glob.compile_matcher(), pattern.text()?.contains('/')))
}

impl Files {
    fn put(
        &mut self,
        path: RepoPath,
        blob: &Arc<Blob>,
        copy: &Node,
        source: &Revision,
    ) -> Result<(), Problem> {
        let blob = match (copy.text_at("strategy").unwrap_or("Overwrite"), self.blobs.get(&path)) {
            ("Merge", Some(earlier)) => {
                source.tree.load([earlier, blob])?;
                source.trees().note_read(earlier);
                source.trees().note_read(blob);
                let content = document(earlier)?.overlaid_with(&document(blob)?).to_json();
                let origins = self.merged.entry(path.clone()).or_default();
                origins.extend([earlier.path.clone(), blob.path.clone()]);
                git::in_memory(Path::new(path.as_str()), content.to_string().into_bytes())
            }
            ("Overwrite" | "Merge", _) => {
                self.merged.remove(&path);
                Arc::clone(blob)
            }
            (other, _) => {
                return Err(Problem::new(format!("the strategy `{other}` is not modelled"))
                    .help("Build both artifacts, and compare them with `vctlint diff`."));
            }
        };
        self.blobs.insert(path, blob);
        Ok(())
    }
}

fn document(blob: &Blob) -> Result<Node, Problem> {
    let first = yaml::documents(&encoding::decode(&blob.path, blob.bytes()?)?).into_iter().next();
    first.unwrap_or_else(|| Ok(Node::synthetic(&blob.path)))
}

/// `@alias/path` as its two parts.
pub fn split_alias(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('@')?;
    Some(text.split_once('/').unwrap_or((text, "")))
}

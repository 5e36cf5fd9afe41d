//! The `git` generator of an ApplicationSet.

use std::collections::BTreeSet;

use globset::{Glob, GlobBuilder, GlobMatcher};

use super::generators::{Generators, Parameters};
use crate::common::yaml::{Node, Value};
use crate::common::{RepoPath, Star, go_glob};
use crate::discover::context::DeployerContext;
use crate::input::git::Blob;
use crate::input::revision::Revision;
use crate::render::gotemplate::normalized;
use crate::render::{RenderSource, Source};

/// A source for each git generator beneath `node` whose files are not at hand, so that they are
/// opened if they can be.
pub fn unopened_sources(node: &Node, context: &DeployerContext<'_>) -> Vec<Source> {
    let own = node.get("git").filter(|git| !git.only(&["repoURL", "revision"]).mentions("{{"));
    let own = own.map(|git| context.locate(git.text_at("repoURL"), git.filled_at("revision"), ""));
    let own = own.filter(|location| location.open(context).is_none());
    let nested = node.children().flat_map(|child| unopened_sources(child, context));
    own.map(|it| it.source(RenderSource::ValuesOnly)).into_iter().chain(nested).collect()
}

impl Generators<'_> {
    pub fn git(&self, generator: &Node) -> Result<Vec<Parameters>, String> {
        let generator = &self.located(generator, "revision");
        let (url, revision) = (generator.text_at("repoURL"), generator.filled_at("revision"));
        let location = self.context.locate(url, revision, "");
        let Some((revision, _)) = location.open(self.context).filter(|(_, top)| top.is_root())
        else {
            let reason = "its git generator reads a repository or revision that is not at hand";
            return Err(reason.to_owned());
        };
        let patterns = ["directories", "files"].into_iter().flat_map(|it| generator.items_at(it));
        for pattern in patterns.filter_map(|it| RepoPath::default().join(it.text_at("path")?)) {
            self.unseen.suppose_paths(&pattern, revision);
        }
        let files = || revision.paths();
        let folders: BTreeSet<RepoPath> = match generator.items_at("directories") {
            [] => BTreeSet::new(),
            _ => files()
                .filter(|it| !is_in_linked_folder(it, revision))
                .flat_map(|it| it.parent().ancestors())
                .filter(|folder| !folder.is_root() && !folder.parts().any(|it| it.starts_with('.')))
                .collect(),
        };
        let blank = generator.only(&[]);
        let of_folder = |it| Parameters::known(with_path(&blank, generator, it, None), None);
        let folders = matching(generator.items_at("directories"), folders.iter(), Pattern::GoPath);
        let mut all: Vec<Parameters> = folders.into_iter().map(of_folder).collect();
        let of_files = if self.controller.globs_files { Pattern::Glob } else { Pattern::Pathspec };
        // Where both are given, the controller reads only `directories`.
        let patterns = if generator.items_at("directories").is_empty() {
            generator.items_at("files")
        } else {
            &[]
        };
        for file in matching(patterns, files(), of_files) {
            let content = revision.document(file).and_then(Result::ok);
            let content = content.ok_or_else(|| format!("`{file}` does not parse"))?;
            let entries = match &content.value {
                Value::List(entries) => entries,
                _ => std::slice::from_ref(&content),
            };
            all.extend(entries.iter().map(|entry| {
                let node = with_path(entry, generator, &file.parent(), Some(file.file_name()));
                Parameters::known(node, location.is_followed().then(|| file.clone()))
            }));
        }
        Ok(all)
    }
}

fn with_path(parameters: &Node, generator: &Node, folder: &RepoPath, file: Option<&str>) -> Node {
    let text = |text: &str| Some(generator.with_text(text));
    // At the top of the repository, each is `.`.
    let whole = folder.to_string();
    let path = (generator.with_value(Value::Null).with("path", text(&whole)))
        .with("basename", whole.rsplit('/').next().and_then(text))
        .with("basenameNormalized", text(&normalized(folder.file_name())))
        .with("filename", file.and_then(text))
        .with("filenameNormalized", file.and_then(|it| text(&normalized(it))))
        .with("segments", Some(generator.with_items(whole.split('/').filter_map(text))));
    match generator.filled_at("pathParamPrefix") {
        Some(prefix) => {
            parameters.with(&prefix, Some(generator.only(&[]).with("path", Some(path))))
        }
        None => parameters.with("path", Some(path)),
    }
}

/// The generator follows no link to a folder. A file in one lies elsewhere under the same name, as
/// do all the others beside it.
fn is_in_linked_folder(file: &RepoPath, revision: &Revision) -> bool {
    let is_elsewhere = |listed: &RepoPath, blob: &Blob| {
        blob.path != *listed && blob.path.file_name() == listed.file_name()
    };
    revision.tree.get(file).is_some_and(|blob| is_elsewhere(file, blob))
        && revision.tree.beneath(&file.parent()).all(|(listed, blob)| is_elsewhere(listed, blob))
}

/// How Argo CD reads a generator's `path`.
#[derive(Clone, Copy)]
enum Pattern {
    /// Go's `path.Match` on the text as it is written, so `./apps/*` matches nothing.
    GoPath,
    /// As `git ls-files` does: `*` crosses folders, and a folder's name takes all beneath it.
    Pathspec,
    /// With `**` and braces.
    Glob,
}

impl Pattern {
    fn compile(self, text: &str) -> Vec<GlobMatcher> {
        let cleaned = RepoPath::default().join(text).unwrap_or_default();
        let cleaned = cleaned.as_str();
        match self {
            Self::GoPath => Vec::from_iter(go_glob(text, Star::WithinName)),
            Self::Pathspec => {
                let beneath = (!cleaned.contains(['*', '?', '['])).then(|| format!("{cleaned}/*"));
                let all = beneath.into_iter().chain([cleaned.replace("[!", "[^")]);
                all.filter_map(|it| go_glob(&it, Star::AcrossSlashes)).collect()
            }
            Self::Glob => {
                let glob = GlobBuilder::new(cleaned).literal_separator(true).build();
                glob.iter().map(Glob::compile_matcher).collect()
            }
        }
    }
}

/// An exclusion wins.
fn matching<'a>(
    patterns: &[Node],
    paths: impl Iterator<Item = &'a RepoPath>,
    pattern: Pattern,
) -> Vec<&'a RepoPath> {
    let [included, excluded] = [false, true].map(|excludes| {
        let own = patterns.iter().filter(|it| it.is_true_at("exclude") == excludes);
        let texts = own.filter_map(|it| it.text_at("path"));
        texts.flat_map(|text| pattern.compile(text)).collect::<Vec<_>>()
    });
    let has =
        |globs: &[GlobMatcher], path: &RepoPath| globs.iter().any(|it| it.is_match(path.as_str()));
    paths.filter(|path| has(&included, path) && !has(&excluded, path)).collect()
}

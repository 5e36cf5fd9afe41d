//! The `git` generator of an ApplicationSet.

use std::collections::BTreeSet;

use globset::GlobBuilder;

use super::generators::{Generators, Parameters};
use crate::common::RepoPath;
use crate::common::yaml::{Node, Value};
use crate::discover::context::DeployerContext;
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
                .flat_map(|it| it.parent().ancestors())
                .filter(|folder| !folder.is_root() && !folder.parts().any(|it| it.starts_with('.')))
                .collect(),
        };
        let blank = generator.only(&[]);
        let of_folder = |it| Parameters::known(with_path(&blank, generator, it, None), None);
        let folders = matching(generator.items_at("directories"), folders.iter(), true);
        let mut all: Vec<Parameters> = folders.into_iter().map(of_folder).collect();
        for file in matching(generator.items_at("files"), files(), false) {
            let content = revision.document(file).and_then(Result::ok);
            let content = content.ok_or_else(|| format!("`{file}` does not parse"))?;
            let entries = match content.items() {
                [] => std::slice::from_ref(&content),
                several => several,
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
    let path = (generator.with_value(Value::Null).with("path", text(&folder.to_string())))
        .with("basename", text(folder.file_name()))
        .with("basenameNormalized", text(&normalized(folder.file_name())))
        .with("filename", file.and_then(text))
        .with("filenameNormalized", file.and_then(|it| text(&normalized(it))))
        .with("segments", Some(generator.with_items(folder.parts().filter_map(text))));
    match generator.filled_at("pathParamPrefix") {
        Some(prefix) => {
            parameters.with(&prefix, Some(generator.only(&[]).with("path", Some(path))))
        }
        None => parameters.with("path", Some(path)),
    }
}

/// An exclusion wins. For folders `*` stays in one segment; for files it does not.
fn matching<'a>(
    patterns: &[Node],
    paths: impl Iterator<Item = &'a RepoPath>,
    is_segmented: bool,
) -> Vec<&'a RepoPath> {
    let compile = |pattern: &Node| {
        let text = pattern.text_at("path")?.trim_start_matches("./");
        let text = if is_segmented { text.replace("**", "*") } else { text.to_owned() };
        let glob = GlobBuilder::new(&text).literal_separator(is_segmented).build().ok()?;
        Some((glob.compile_matcher(), pattern.is_true_at("exclude")))
    };
    let globs: Vec<_> = patterns.iter().filter_map(compile).collect();
    let has = |path: &RepoPath, excludes: bool| {
        globs.iter().any(|it| it.1 == excludes && it.0.is_match(path.as_str()))
    };
    paths.filter(|path| has(path, false) && !has(path, true)).collect()
}

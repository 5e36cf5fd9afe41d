//! A folder of plain manifests.

use std::collections::BTreeSet;

use globset::{Glob, GlobMatcher};

use super::failure::Failure;
use super::in_progress::Render;
use crate::common::yaml::{self, Node};
use crate::common::{Problem, RepoPath, encoding, shortcuts};
use crate::input::git::Blob;
use crate::input::revision::{InputFiles, Revision, has_manifest_name};
use crate::model::k8s::Kind;

/// Argo CD passes over a file that holds this.
const SKIP_FILE: &str = "+argocd:skip-file-rendering";
/// Argo CD takes these only in lower case.
const EXACT_EXTENSIONS: [&str; 3] = [".yaml", ".yml", ".json"];

/// A folder of plain manifests.
#[derive(Clone, Default, PartialEq)]
pub struct DirectorySource {
    pub path: RepoPath,
    pub recurse: bool,
    pub include: Option<String>,
    pub exclude: Option<String>,
    /// Whether Argo CD reads it, which takes no extension in capitals and no link to a folder.
    pub is_argo_cd: bool,
}

impl DirectorySource {
    pub fn at(path: RepoPath) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn add_inputs(&self, revision: &Revision, inputs: &mut InputFiles) {
        inputs.manifests.extend(self.files(revision));
        inputs.files.extend(inputs.manifests.iter().cloned());
        inputs.unread.retain(|file| !inputs.manifests.contains(file));
    }

    /// Whether its own settings exclude a file beneath it.
    pub fn leaves_out(&self, revision: &Revision, file: &RepoPath) -> bool {
        let relative = file.below(&self.path).unwrap_or_default();
        let [include, exclude] = [&self.include, &self.exclude]
            .map(|glob| Some(matcher(glob.as_deref()?)?.is_match(relative)));
        exclude == Some(true)
            || (include == Some(false) && !relative.contains('/'))
            || revision.holds(file, SKIP_FILE)
    }

    fn files(&self, revision: &Revision) -> Vec<RepoPath> {
        let [include, exclude] =
            [&self.include, &self.exclude].map(|glob| matcher(glob.as_deref()?));
        let is_in_link = |path: &RepoPath| {
            let mut folders = path.parent().ancestors().take_while(|folder| *folder != self.path);
            folders.any(|folder| revision.tree.is_link(&folder))
        };
        let is_wanted = |path: &&RepoPath| {
            let relative = path.below(&self.path).unwrap_or_default();
            (self.recurse || !relative.contains('/'))
                && has_manifest_name(path)
                && (!self.is_argo_cd || EXACT_EXTENSIONS.iter().any(|end| relative.ends_with(end)))
                && !(self.is_argo_cd && is_in_link(path))
                && include.as_ref().is_none_or(|glob| glob.is_match(relative))
                && exclude.as_ref().is_none_or(|glob| !glob.is_match(relative))
                && !revision.is_excluded(path)
        };
        let paths = revision.tree.beneath(&self.path).map(|(path, _)| path);
        paths.filter(is_wanted).cloned().collect()
    }

    /// With no deployer, only the files that can matter to storage are parsed. Of those that are
    /// `changed`, a workload with no storage may take the place of one that had some, a CRD may
    /// take a database along, and a ConfigMap may tell of a new mount.
    pub fn render(
        &self,
        render: &mut Render<'_>,
        has_deployer: bool,
        changed: &BTreeSet<RepoPath>,
    ) -> Result<(), Failure> {
        let (revision, keywords) = (render.revision, render.context.keywords);
        if has_deployer && !revision.tree.is_folder(&self.path) {
            return Err(Failure::missing_path(&self.path));
        }
        let mut files = self.files(revision);
        files.retain(|file| !(has_deployer && revision.holds(file, SKIP_FILE)));
        let blobs: Vec<_> =
            files.iter().filter_map(|file| Some((file, revision.tree.get(file)?))).collect();
        let reacts = |blob: &Blob| keywords.reacts_to_any_change(blob);
        let reads_all = has_deployer
            || render.context.sees_drift
            || !shortcuts::are_on()
            || blobs.iter().any(|(_, blob)| reacts(blob));
        let is_context = |file: &RepoPath| {
            revision.has_pods(file)
                || revision.may_define_kinds(file)
                || revision.holds(file, &Kind::CONFIG_MAP.name)
        };
        let matters = |blob: &Blob| {
            reads_all
                || keywords.may_hold_storage(blob)
                || (changed.contains(&blob.path) && is_context(&blob.path))
        };
        for (file, _) in blobs.into_iter().filter(|(_, blob)| matters(blob)) {
            let Some(manifest) = revision.manifest(file) else { continue };
            render.output.objects.to_mut().extend_from_slice(&manifest.objects);
            if manifest.problems.is_empty() {
                render.output.sound_files.push(manifest.file.path.clone());
            }
            render.output.unread.extend(manifest.unread());
        }
        Ok(())
    }

    /// The text of the manifests, as Argo CD takes them.
    pub fn as_written(&self, revision: &Revision) -> Result<String, Problem> {
        for glob in self.include.iter().chain(&self.exclude) {
            Glob::new(glob).map_err(|error| {
                Problem::new(error.to_string()).help("Correct the `directory` parameter.")
            })?;
        }
        let mut documents = Vec::new();
        for path in self.files(revision) {
            if !revision.holds(&path, SKIP_FILE) {
                documents.extend(text_as_written(revision, &path)?);
            }
        }
        Ok(documents.join("\n---\n") + "\n")
    }
}

/// In Argo CD's globs `*` crosses folders, and `**` is no more than that: the slash in `**/a` must
/// be in the path.
fn matcher(glob: &str) -> Option<GlobMatcher> {
    let mut letters: Vec<char> = glob.chars().collect();
    letters.dedup_by(|next, last| (*next, *last) == ('*', '*'));
    Some(Glob::new(&String::from_iter(letters)).ok()?.compile_matcher())
}

/// A file's text as written, so that Argo CD reads its scalars its own way. `None` for YAML that
/// is no manifest.
fn text_as_written(revision: &Revision, path: &RepoPath) -> Result<Option<String>, Problem> {
    let file = encoding::decode(path, revision.bytes(path).unwrap_or(Ok(b""))?)?;
    let documents = yaml::documents(&file);
    let is_object = |document: &Result<Node, Problem>| {
        document.as_ref().is_ok_and(|it| it.text_at("kind").is_some())
    };
    let looks_like_one =
        ["apiVersion:", "kind:", "metadata:"].iter().all(|it| file.text.contains(it));
    let is_json = path.has_extension(&["json"]);
    if !is_json && !looks_like_one && !documents.iter().any(is_object) {
        return Ok(None);
    }
    if let Some(other) = documents.iter().find(|it| !is_object(it)) {
        return Err(match other {
            Ok(node) => Problem::new("a document has no `kind`")
                .help("Correct it, or `exclude` the file.")
                .at(&node.span),
            Err(problem) => problem.clone(),
        });
    }
    if !is_json {
        return Ok(Some(file.text.strip_suffix('\n').unwrap_or(&file.text).to_owned()));
    }
    // Not all of JSON's escapes are YAML's.
    let object: serde_json::Value = serde_json::from_str(&file.text).map_err(|error| {
        Problem::new(format!("{path} is not one JSON object: {error}"))
            .help("Correct it, or `exclude` the file.")
    })?;
    Ok(Some(object.to_string()))
}

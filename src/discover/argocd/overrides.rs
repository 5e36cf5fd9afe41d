//! Merges a source's `.argocd-source` files into it, as Argo CD does before it chooses its type.

use super::application::Application;
use super::plugin::{self, without_default_blocks};
use crate::common::yaml::Node;
use crate::common::{Problem, RepoPath};

const TYPES: [&str; 4] = ["kustomize", "helm", "directory", "plugin"];

impl Application<'_> {
    /// In the order of their merging. They need not exist.
    pub fn override_files(&self, folder: &RepoPath) -> Vec<RepoPath> {
        let file = |name: String| folder.join(&format!(".argocd-source-{name}.yaml"));
        // A file with the namespace in its name shows that the Application is outside Argo CD's.
        let qualified = self.qualified_name().and_then(file);
        let own = qualified.filter(|it| self.files.snapshot.get(it).is_some());
        let own = own.or_else(|| file(self.instance_name()));
        folder.join(".argocd-source.yaml").into_iter().chain(own).collect()
    }

    /// The source as it is rendered, with the parameters of vctlint's plugin as its block. `files`
    /// are its `override_files`.
    pub fn merged_source(&self, written: &Node, files: &[RepoPath]) -> Result<Node, Problem> {
        // Argo CD tidies `source`, but leaves the items of `sources` as they are.
        let is_tidied = self.object.root.items_at("spec.sources").is_empty();
        let mut source = if is_tidied { without_default_blocks(written) } else { written.clone() };
        for file in files {
            let Some(overrides) = self.files.document(file) else { continue };
            let overrides = overrides.map_err(|problem| {
                Problem::new(format!("`{file}` is {}", problem.message)).help("Correct it.")
            })?;
            source = source.overlaid_with(&overrides.only(&TYPES));
        }
        // The plugin's own Application has its parameters as a block, so a file's replace that.
        if let Some(own) = source.get("plugin").filter(|_| self.environment().is_some()) {
            source = match own.get("parameters") {
                Some(_) => {
                    let named = own.with("name", Some(own.with_text(plugin::NAME)));
                    source.only(&["path"]).with("plugin", Some(named))
                }
                None => source.with("plugin", None),
            };
        }
        check_one_type(&source)?;
        plugin::native_source(&source)
    }
}

pub fn check_one_type(source: &Node) -> Result<(), Problem> {
    let mut types = TYPES.iter().filter(|key| source.get(key).is_some());
    let Some((first, second)) = types.next().zip(types.next()) else { return Ok(()) };
    Err(Problem::new(format!("Argo CD refuses a source with both `{first}` and `{second}`"))
        .help("Keep one of them, in the Application and its `.argocd-source` files."))
}

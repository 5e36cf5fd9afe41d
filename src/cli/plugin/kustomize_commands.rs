//! The commands that Argo CD runs for a kustomization.

use std::fs;

use super::repo_server::PluginRender;
use crate::common::yaml::{self, Node};
use crate::common::{Problem, RepoPath, encoding};
use crate::render::Failure;
use crate::render::kustomize::{list, with};

pub fn build(generation: &PluginRender<'_>) -> Result<String, Failure> {
    let PluginRender { server, application, source, folder, checkout } = generation;
    let block = application.kustomize_block(source, folder);
    apply_edits(generation, &block)?;
    let (program, verb) = server.toolchain.kustomize()?;
    let mut command = checkout.command(&program, &RepoPath::default());
    command.arg(verb).arg(checkout.path(folder));
    if server.kustomize_options.contains("--enable-helm") {
        command.args(application.capabilities(&block).kustomize_arguments());
        if server.toolchain.helm.is_some() {
            command.arg("--helm-command").arg(server.toolchain.helm()?);
        }
    }
    command.args(server.kustomize_options.split_whitespace());
    command.envs(server.toolchain.certificates.for_git());
    checkout.run(command)
}

/// In Argo CD's order.
fn apply_edits(generation: &PluginRender<'_>, block: &Node) -> Result<(), Failure> {
    let PluginRender { server, folder, checkout, .. } = generation;
    let edit = |words: &[&str], flags: &[(&str, &str)], operands: Vec<String>| {
        if operands.is_empty() {
            return Ok(());
        }
        let mut command = checkout.command(&server.toolchain.kustomize()?.0, folder);
        let flags = flags.iter().filter(|(key, _)| block.is_true_at(key)).map(|(_, flag)| flag);
        command.arg("edit").args(words).args(flags).arg("--").args(operands);
        checkout.run(command).map(drop)
    };
    let text = |node: &Node| node.scalar().unwrap_or_default().into_owned();
    let one = |key| Vec::from_iter(block.filled_at(key));
    let all = |key| block.items_at(key).iter().map(text).collect::<Vec<_>>();
    let pairs = |key| {
        let entries = block.get(key).map_or(&[][..], Node::entries);
        entries.iter().map(|it| format!("{}:{}", it.key, text(&it.node))).collect()
    };
    let replicas = block.items_at("replicas").iter().map(|entry| {
        ["name", "count"].map(|key| entry.filled_at(key).unwrap_or_default()).join("=")
    });
    let label_flags = [
        ("forceCommonLabels", "--force"),
        ("labelWithoutSelector", "--without-selector"),
        ("labelIncludeTemplates", "--include-templates"),
    ];
    let annotation_flags = [("forceCommonAnnotations", "--force")];
    edit(&["set", "nameprefix"], &[], one("namePrefix"))?;
    edit(&["set", "namesuffix"], &[], one("nameSuffix"))?;
    edit(&["set", "image"], &[], all("images"))?;
    edit(&["set", "replicas"], &[], replicas.collect())?;
    edit(&["add", "label"], &label_flags, pairs("commonLabels"))?;
    edit(&["add", "annotation"], &annotation_flags, pairs("commonAnnotations"))?;
    edit(&["set", "namespace"], &[], one("namespace"))?;
    add_patches(generation, block.items_at("patches"))?;
    let components = all("components");
    if let Some(outside) = components.iter().find(|it| !checkout.contains(folder, it)) {
        return Err(Failure::leads_out(outside));
    }
    edit(&["add", "component"], &[], components)
}

/// Argo CD has no command for these either, and rewrites the file.
fn add_patches(generation: &PluginRender<'_>, patches: &[Node]) -> Result<(), Failure> {
    if patches.is_empty() {
        return Ok(());
    }
    let PluginRender { application, folder, checkout, .. } = generation;
    let missing = || Problem::new(format!("`{folder}` has no kustomization to add patches to"));
    let file = application.context.revision.kustomization_file(folder).ok_or_else(missing)?;
    let text = encoding::decode(&file, &fs::read(checkout.path(&file))?)?;
    let root = yaml::documents(&text).into_iter().next().ok_or_else(missing)??;
    let all = root.with_items(list(&root, "patches").iter().chain(patches).cloned());
    Ok(fs::write(checkout.path(&file), with(&root, "patches", Some(all)).to_json().to_string())?)
}

//! The Applications and sets that no other deploys, which a person or a pipeline applies.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::installation::SECRET_TYPE;
use crate::support::{Run, command, files};
use crate::world::items;

/// The objects of each plain file, kustomization and chart that mentions `word`, with their paths.
pub fn objects_near(root: &Path, word: &str) -> Vec<(PathBuf, Value)> {
    let mut found: Vec<(PathBuf, Value)> = vec![];
    for (path, file) in files(root).into_iter().filter(|it| !it.0.starts_with(".git")) {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        let is_manifest = path.extension().is_some_and(|it| it == "yaml" || it == "yml");
        if !is_manifest || !text.contains(word) {
            continue;
        }
        let has = |folder: &&Path, name| root.join(folder).join(name).exists();
        let render = |folder: &Path, program, args: &[&str]| {
            (folder.to_owned(), Run::of(command(program, &root.join(folder)).args(args)).stdout)
        };
        let (path, text) = if let Some(chart) = path.ancestors().find(|it| has(it, "Chart.yaml")) {
            render(chart, "helm", &["template", "."])
        } else if let Some(folder) = path.parent().filter(|it| has(it, "kustomization.yaml")) {
            render(folder, "kustomize", &["build"])
        } else {
            (path, text)
        };
        if found.iter().all(|it| it.0 != path) {
            let documents = format!("\n{text}\n");
            let parsed = documents.split("\n---\n").flat_map(serde_saphyr::from_str::<Value>);
            found.extend(parsed.map(|it| (path.clone(), it)));
        }
    }
    found
}

/// The Secrets of clusters and the deployers in `root` that are in no folder which a deployer names.
pub fn roots(root: &Path) -> Vec<Value> {
    let mut all = objects_near(root, "argoproj.io/v1alpha1");
    all.retain(|(_, it)| it["kind"] == "Application" || it["kind"] == "ApplicationSet");
    let holds = |parent: &Value, file: &Path| {
        let spec = &parent["spec"];
        let mut sources = items(&spec["sources"]).iter().chain([&spec["source"]]);
        sources.any(|source| {
            let Some(folder) = source["path"].as_str() else { return false };
            let folder = Path::new(folder.trim_start_matches('.').trim_start_matches('/'));
            let is_deep = source["directory"]["recurse"] == true
                || ["kustomization.yaml", "Chart.yaml"]
                    .iter()
                    .any(|it| root.join(folder).join(it).exists());
            file.parent() == Some(folder) || (is_deep && file.starts_with(folder))
        })
    };
    let is_held = |file: &Path, own: &Value| {
        // Of those that deploy their own folder, the first starts the others.
        let mut parents = all.iter().filter(|(_, parent)| holds(parent, file));
        parents.next().is_some_and(|(_, parent)| parent != own)
    };
    let roots: Vec<_> = all.iter().filter(|(file, own)| !is_held(file, own)).collect();
    // One of a loop starts it.
    let roots = if roots.is_empty() { all.iter().take(1).collect() } else { roots };
    let mut secrets = objects_near(root, SECRET_TYPE);
    secrets.retain(|(file, it)| it["kind"] == "Secret" && !is_held(file, it));
    secrets.iter().chain(roots).map(|(_, it)| it.clone()).collect()
}

//! Remote charts and bases, with `--fetch`. Pinned versions are kept in a cache.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::process::Workspace;
use super::{Failure, FailureKind, Programs};
use crate::problem::Problem;
use crate::render::chart::is_pinned;
use crate::render::plan::RemoteChart;

/// Files by their path from the chart's folder.
pub type Files = Vec<(String, Vec<u8>)>;

/// Whether `--fetch` can get a chart from there. `file://` could read outside the repository.
pub fn is_fetchable(chart: &RemoteChart) -> bool {
    let is_word = |text: &str| !text.starts_with(['-', '/', '.']) && !text.contains(['$', '{']);
    ["https://", "http://", "oci://"].iter().any(|it| chart.repository.starts_with(it))
        && [&chart.repository, &chart.name, &chart.version].iter().all(|it| is_word(it))
}

pub fn chart(programs: &Programs, chart: &RemoteChart) -> Result<Files, Failure> {
    let RemoteChart { repository, name, version } = chart;
    let key = format!("chart {repository} {name} {version}");
    cached(programs, &key, is_pinned(version), |workspace, folder| {
        let mut command = workspace.networked_command(&programs.helm()?);
        command.args(["pull", "--untar", "--untardir"]).arg(workspace.path("pulled"));
        command.env("HELM_CACHE_HOME", workspace.path("helm-cache"));
        command.args((!version.is_empty()).then(|| format!("--version={version}")));
        match repository.strip_prefix("oci://") {
            Some(registry) => {
                let host = registry.split([':', '/']).next();
                command.args(
                    matches!(host, Some("localhost" | "127.0.0.1")).then_some("--plain-http"),
                );
                command.arg(format!("{}/{name}", repository.trim_end_matches('/')))
            }
            None => command.arg(format!("--repo={repository}")).arg(name),
        };
        workspace
            .run(command, programs.time_limit)
            .map_err(|it| unavailable(it, &format!("{name} {version}")))?;
        let unpacked = fs::read_dir(workspace.path("pulled"))?
            .flatten()
            .map(|it| it.path())
            .find(|it| it.join("Chart.yaml").is_file());
        Ok(fs::rename(unpacked.unwrap_or_default(), folder)?)
    })
}

/// The objects of a remote base or manifest, as Kustomize builds them.
pub fn base(programs: &Programs, url: &str) -> Result<Vec<u8>, Failure> {
    let is_version = |part: &str| {
        is_pinned(part) || (part.len() == 40 && part.chars().all(|it| it.is_ascii_hexdigit()))
    };
    let is_fixed = url.split(['/', '=', '&', '?']).any(is_version);
    let files = cached(programs, &format!("base {url}"), is_fixed, |workspace, folder| {
        workspace.write(
            "repo/kustomization.yaml",
            serde_json::json!({ "resources": [url] }).to_string().as_bytes(),
        )?;
        let (program, verb) = programs.kustomize()?;
        let mut command = workspace.networked_command(&program);
        command.args([verb, "repo"]).env("GIT_ALLOW_PROTOCOL", "https:http:ssh");
        let objects =
            workspace.run(command, programs.time_limit).map_err(|it| unavailable(it, url))?;
        fs::create_dir(folder)?;
        Ok(fs::write(folder.join("objects.yaml"), objects)?)
    })?;
    Ok(files.into_iter().flat_map(|(_, bytes)| bytes).collect())
}

fn unavailable(failure: Failure, what: &str) -> Failure {
    let problem = Problem::new(format!("cannot fetch {what}: {}", failure.problem.message));
    Failure {
        kind: FailureKind::Environment,
        problem: problem
            .help("Check the address, the version and the login, or run without `--fetch`."),
    }
}

/// The files that `download` puts into a new folder. Only what `is_fixed` outlasts this run.
fn cached(
    programs: &Programs,
    key: &str,
    is_fixed: bool,
    download: impl FnOnce(&Workspace, &Path) -> Result<(), Failure>,
) -> Result<Files, Failure> {
    programs.downloads.get(&key.to_owned(), || stored(is_fixed.then_some(key), download))
}

fn stored(
    key: Option<&str>,
    download: impl FnOnce(&Workspace, &Path) -> Result<(), Failure>,
) -> Result<Files, Failure> {
    let entry = key
        .zip(cache_folder())
        .map(|(key, cache)| cache.join(crate::words::hex(&Sha256::digest(key))));
    if let Some(entry) = entry.as_deref().filter(|it| it.is_dir()) {
        return Ok(read(entry)?);
    }
    let workspace = Workspace::new()?;
    download(&workspace, &workspace.path("download"))?;
    let files = read(&workspace.path("download"))?;
    // A cache that cannot be written only costs another download.
    let _ = entry.map(|entry| store(&files, &entry));
    Ok(files)
}

/// The entry appears whole or not at all, so two runs at once do no harm.
fn store(files: &Files, entry: &Path) -> std::io::Result<()> {
    let cache = entry.parent().unwrap_or(entry);
    fs::create_dir_all(cache)?;
    let draft = tempfile::tempdir_in(cache)?;
    for (name, bytes) in files {
        let file = draft.path().join(name);
        fs::create_dir_all(file.parent().unwrap_or(draft.path()))?;
        fs::write(file, bytes)?;
    }
    fs::rename(draft.path(), entry)
}

fn read(folder: &Path) -> std::io::Result<Files> {
    let mut files = Files::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if let Some(name) =
            entry.path().strip_prefix(folder).ok().filter(|_| entry.file_type().is_file())
        {
            files.push((name.to_string_lossy().replace('\\', "/"), fs::read(entry.path())?));
        }
    }
    Ok(files)
}

fn cache_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let user = || {
        variable("XDG_CACHE_HOME")
            .or_else(|| variable("LOCALAPPDATA"))
            .or_else(|| Some(variable("HOME")?.join(".cache")))
    };
    variable("VCTLINT_CACHE_DIR").or_else(|| Some(user()?.join("vctlint")))
}

//! Remote charts, from the cache or with `--fetch`. Helm itself finds the user's logins, and sends
//! each to its own host only.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use regex::bytes::RegexBuilder;
use serde_json::json;
use walkdir::WalkDir;

use super::arguments::is_on_loopback;
use super::chart::{OciSelector, RemoteChart, is_pinned};
use crate::common::{Problem, yaml};
use crate::input::revision::CHART_FILE;
use crate::render::cache::Files;
use crate::render::failure::Failure;
use crate::render::process::{Fetchable, Fetcher};

const OCI: &str = "oci://";
/// The name of a repository that the user has not added. Helm's messages have it before "index".
const ENTRY: &str = "its";

/// The mend, if `--fetch` cannot get the chart. `file://` could read outside the repository.
pub fn obstacle(chart: &RemoteChart) -> Option<&'static str> {
    let is_word = |text: &str| !text.starts_with(['-', '/', '.']) && !text.contains(['$', '{']);
    let is_address = ["https://", "http://", OCI].iter().any(|it| chart.repository.starts_with(it))
        && [&chart.repository, &chart.name, &chart.version].iter().all(|it| is_word(it));
    match &chart.selector {
        _ if !is_address => Some(
            "Its address is not an HTTP or OCI repository that can be found here: vendor the \
             chart.",
        ),
        Some(OciSelector::Tag) if !is_pinned(&chart.version.replace('_', "+")) => {
            Some("Helm pulls no tag that is not a version. Add the `digest` to its `ref`.")
        }
        Some(OciSelector::Digest(digest)) if !is_word(digest) => {
            Some("Write the `digest` of its `ref` as `sha256:` and 64 digits.")
        }
        _ => None,
    }
}

impl Fetchable for RemoteChart {
    fn key(&self) -> String {
        let Self { repository, name, version, selector } = self;
        match selector {
            Some(OciSelector::Digest(digest)) => format!("chart {repository} {name} {digest}"),
            _ => format!("chart {repository} {name} {version}"),
        }
    }

    fn is_fixed(&self, _: &Fetcher<'_>) -> bool {
        matches!(self.selector, Some(OciSelector::Digest(_))) || is_pinned(&self.version)
    }

    fn download(&self, fetcher: &Fetcher<'_>) -> Result<Files, Failure> {
        fetcher.run(pull(fetcher, self)?)?;
        let pulled = fs::read_dir(fetcher.workspace.path("pulled")).into_iter().flatten().flatten();
        let unpacked = pulled.map(|it| it.path()).find(|it| it.join(CHART_FILE).is_file());
        Ok(read(&unpacked.ok_or_else(|| Problem::new("it holds no chart"))?)?)
    }
}

fn read(folder: &Path) -> io::Result<Files> {
    let mut files = Files::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file()
            && let Ok(name) = entry.path().strip_prefix(folder)
        {
            files.push((name.to_string_lossy().replace('\\', "/"), fs::read(entry.path())?));
        }
    }
    Ok(files)
}

/// Helm takes the highest version of a range, and cannot list the others. That is Flux's choice
/// too, if it passes the `semverFilter`.
pub fn fails_filter(chart: &RemoteChart, files: &Files) -> bool {
    let Some(OciSelector::Filter(filter)) = &chart.selector else { return false };
    let passes = || {
        let (_, bytes) = files.iter().find(|(name, _)| name == CHART_FILE)?;
        let root = yaml::in_text(&String::from_utf8_lossy(bytes)).into_iter().next()?.ok()?;
        let version = root.filled_at("version")?;
        let filter = RegexBuilder::new(filter).unicode(false).build().ok()?;
        Some(filter.is_match(version.replace('+', "_").as_bytes()))
    };
    passes() != Some(true)
}

fn pull(fetcher: &Fetcher<'_>, chart: &RemoteChart) -> Result<Command, Failure> {
    let Fetcher { toolchain, workspace, .. } = fetcher;
    let written = format!("{}/{}", chart.repository.trim_end_matches('/'), chart.name);
    let address = toolchain.mirrors.address(&written);
    let mut command = helm(fetcher)?;
    command.args(["pull", "--untar", "--untardir"]).arg(workspace.path("pulled"));
    command.args(is_on_loopback(&address).then_some("--plain-http"));
    command.args(toolchain.certificates.for_helm(&address));
    if let Some(OciSelector::Digest(digest)) = &chart.selector {
        command.arg("--").arg(format!("{address}@{digest}"));
        return Ok(command);
    }
    // A tag has `_` where the version has `+`.
    let version = chart.version.replace('_', "+");
    command.args((!version.is_empty()).then(|| format!("--version={version}")));
    if address.starts_with(OCI) {
        command.arg("--").arg(address);
        return Ok(command);
    }
    let (repository, name) = match address.strip_suffix(&format!("/{}", chart.name)) {
        Some(repository) => (repository, &*chart.name),
        None => address.rsplit_once('/').unwrap_or_default(),
    };
    // Only a pull by the name of the user's own entry uses its login and certificates.
    let (entry, settings) = match own_entry(fetcher, repository)? {
        Some(entry) => (entry, None),
        None => {
            let authority = toolchain.certificates.file_for(repository);
            let entry = json!({ "name": ENTRY, "url": repository, "caFile": authority });
            let text = json!({ "apiVersion": "", "repositories": [entry] }).to_string();
            (ENTRY.to_owned(), Some(workspace.write("repositories.yaml", text.as_bytes())?))
        }
    };
    let settings = settings.map(|file| ("HELM_REPOSITORY_CONFIG", file));
    let index = format!("HELM_REPOSITORY_CACHE/{entry}-index.yaml");
    // An index can be far larger than its charts, and a replay asks for many versions.
    let known = toolchain.indexes.get_or_default(&(repository.to_owned(), fetcher.logins));
    let mut known = known.lock();
    match &*known {
        Some(bytes) => drop(workspace.write(&index, bytes)?),
        None => {
            let mut update = helm(fetcher)?;
            update.envs(settings.clone()).args(["repo", "update", "--", &entry]);
            *known = Some(updated_index(fetcher, update, &index)?);
        }
    }
    command.envs(settings).arg("--").arg(format!("{entry}/{name}"));
    Ok(command)
}

/// Helm with the user's settings, which leaves the user's cache alone.
fn helm(fetcher: &Fetcher<'_>) -> Result<Command, Failure> {
    let mut command = fetcher.command(&fetcher.toolchain.helm()?);
    for name in ["HELM_CACHE_HOME", "HELM_REPOSITORY_CACHE", "HELM_CONTENT_CACHE"] {
        command.env(name, fetcher.workspace.path(name));
    }
    // It would print the headers of each request.
    command.env_remove("HELM_DEBUG");
    Ok(command)
}

/// The name under which the user added `repository` with `helm repo add`.
fn own_entry(fetcher: &Fetcher<'_>, repository: &str) -> Result<Option<String>, Failure> {
    #[derive(serde::Deserialize)]
    struct Entry {
        name: String,
        url: String,
    }
    let mut command = helm(fetcher)?;
    command.args(["repo", "list", "--output=json"]);
    // Helm 3 fails where there is none.
    let listed = fetcher.workspace.finish(&mut command, fetcher.toolchain.time_limit)?.stdout;
    let entries: Vec<Entry> = serde_json::from_str(&listed).unwrap_or_default();
    let own = entries.into_iter().find(|it| it.url.trim_end_matches('/') == repository);
    Ok(own.map(|it| it.name))
}

/// Runs `command`, which writes the file `index`.
fn updated_index(
    fetcher: &Fetcher<'_>,
    mut command: Command,
    index: &str,
) -> Result<Vec<u8>, Failure> {
    let Fetcher { toolchain, workspace, .. } = fetcher;
    let finished = workspace.finish(&mut command, toolchain.time_limit).map_err(Failure::remote)?;
    if let Ok(bytes) = fs::read(workspace.path(index)) {
        return Ok(bytes);
    }
    // Helm 3 succeeds all the same. Both it and Helm 4 indent the cause on standard output.
    let cause = finished.stdout.lines().find(|line| line.starts_with('\t'));
    Err(Problem::new(workspace.tidy(cause.unwrap_or(&finished.stderr))).into())
}

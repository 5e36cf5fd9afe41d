//! The commands that Argo CD runs for a chart.

use std::collections::BTreeSet;
use std::process::Command;

use super::repo_server::PluginRender;
use crate::common::Problem;
use crate::common::yaml::Node;
use crate::discover::argocd::ValueFile;
use crate::render::Failure;
use crate::render::helm::{ChartSource, HelmSource, Values, arguments, chart, is_on_loopback};

/// Helm has no exit status for this, so Argo CD too goes by these words.
const MISSING_DEPENDENCY: &str = "but missing in charts";
/// The files from which `helm dependency build` takes addresses.
const LISTINGS: [&str; 4] = ["Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"];

/// The dependencies are built only if Helm misses one.
pub fn template(generation: &PluginRender<'_>) -> Result<String, Failure> {
    let arguments = template_arguments(generation)?;
    let run = || {
        let mut command = helm(generation)?;
        command.args(["template", "."]).args(&arguments);
        generation.checkout.run(command)
    };
    match run() {
        Err(failure) if failure.problem.message.contains(MISSING_DEPENDENCY) => {
            build_dependencies(generation)?;
            run()
        }
        rendered => rendered,
    }
}

fn helm(generation: &PluginRender<'_>) -> Result<Command, Failure> {
    Ok(generation.checkout.command(&generation.server.toolchain.helm()?, generation.folder))
}

fn template_arguments(generation: &PluginRender<'_>) -> Result<Vec<String>, Failure> {
    let PluginRender { application, source, folder, checkout, .. } = generation;
    let HelmSource { chart, release, namespace, kube_version, api_versions, values, .. } =
        application.release(source, ChartSource::Local((*folder).clone()));
    // As a template, the name could read the sidecar's environment.
    if release.contains("{{") {
        let problem = Problem::new(format!("`{release}` is not a release name"));
        return Err(problem.help("Write the name itself.").into());
    }
    let mut all = vec![format!("--name-template={release}")];
    all.extend(namespace.map(|it| format!("--namespace={it}")));
    all.extend(kube_version.map(|it| format!("--kube-version={it}")));
    for (key, file, entry) in application.file_parameters(source, &chart) {
        let written = entry.get("path").unwrap_or(entry);
        all.push(arguments::set_file(&key, &location(generation, file, written)?)?);
    }
    for (file, entry) in application.value_files(source, &chart) {
        all.push(arguments::values_file(&location(generation, file, entry)?)?);
    }
    for layer in &values {
        if let Values::Set { key, value, is_text } = layer {
            all.push(arguments::set(key, value, *is_text));
        } else if let Some(text) = layer.inline_text() {
            let file = checkout.write_beside("values.yaml", text.as_bytes())?;
            all.push(arguments::values_file(&file.display().to_string())?);
        }
    }
    all.extend(api_versions.iter().map(|it| format!("--api-versions={it}")));
    let flags = [
        ("--include-crds", !source.is_true_at("helm.skipCrds")),
        ("--skip-schema-validation", source.is_true_at("helm.skipSchemaValidation")),
        ("--skip-tests", source.is_true_at("helm.skipTests")),
    ];
    all.extend(flags.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned()));
    Ok(all)
}

/// The path or the address that Helm is to read.
fn location(
    generation: &PluginRender<'_>,
    file: ValueFile,
    written: &Node,
) -> Result<String, Failure> {
    let tree = &generation.application.context.revision.tree;
    let is_allowed = |url: &str| {
        let mut schemes = generation.server.values_file_schemes.split(',').map(str::trim);
        // Helm takes any other address for a path.
        schemes.any(|it| ["http", "https"].contains(&it) && url.starts_with(&format!("{it}://")))
    };
    let written = written.display().to_string();
    match file {
        ValueFile::Here(path) if !tree.exists(&path) => Err(Failure::missing_path(&path)),
        ValueFile::Here(path) => Ok(generation.checkout.path(&path).display().to_string()),
        ValueFile::Url(url) if is_allowed(&url) => Ok(url),
        ValueFile::Url(_) => Err(Problem::new(format!("the scheme of `{written}` is not allowed"))
            .help("Put the file into the repository.")
            .into()),
        ValueFile::Outside => Err(Failure::leads_out(&written)),
        ValueFile::Elsewhere | ValueFile::Beside(..) | ValueFile::InChart(_) => {
            Err(Problem::new(format!("the values file `{written}` is in another source"))
                .help("Argo CD does not send other sources to a plugin. Name the file by its path.")
                .into())
        }
    }
}

fn build_dependencies(generation: &PluginRender<'_>) -> Result<(), Failure> {
    let PluginRender { application, folder, checkout, server, .. } = generation;
    let revision = application.context.revision;
    let leads_out = |text: &str| {
        text.strip_prefix("file://").is_some_and(|path| !checkout.contains(folder, path))
    };
    for file in LISTINGS.iter().filter_map(|name| folder.join(name)) {
        if revision.document(&file).transpose()?.is_some_and(|it| it.value.has_text(&leads_out)) {
            let problem =
                Problem::new(format!("a dependency in `{file}` leads out of the repository"));
            return Err(problem.help("Refer to a chart inside it.").into());
        }
    }
    let dependencies = chart::dependencies(revision, folder);
    let addresses: BTreeSet<&str> =
        dependencies.iter().filter_map(|it| it.entry.text_at("repository")).collect();
    for url in addresses.iter().filter(|it| it.starts_with("https://") || it.starts_with("http://"))
    {
        let mut command = helm(generation)?;
        command.args(["repo", "add"]);
        command.args(server.toolchain.certificates.for_helm(url));
        command.args([&url.replace('/', "-"), *url]);
        checkout.run(command)?;
    }
    let mut command = helm(generation)?;
    command.args(["dependency", "build"]);
    command.args(addresses.iter().any(|it| is_on_loopback(it)).then_some("--plain-http"));
    checkout.run(command).map(drop)
}

//! The Argo CD plugin. A plugin is the renderer, so this prints the manifests or refuses.

mod base;
mod bump;
mod helm_commands;
mod kustomize_commands;
mod last_sync;
mod live_application;
mod manifests;
mod parameters;
mod progress;
mod replay;
mod repo_server;
mod request;
mod sync_check;

use std::time::{Duration, Instant};

use serde_json::json;

use self::manifests::{Generated, generate_manifests};

use self::repo_server::RepoServer;
use self::request::Request;
use self::sync_check::{Decision, SyncCheck};
use super::args::GenerateArgs;
use super::checking;
use super::environment::variable;
use super::output::{Output, Status};
use crate::common::{Problem, redacted};
use crate::render::Certificates;
use crate::report::formats::{self, Format, Terminal};

const LONGEST_NAME: usize = 240;
/// Where Argo CD mounts `argocd-tls-certs-cm`.
const CERTIFICATES: &str = "/app/config/tls";

pub fn generate(args: &GenerateArgs) -> Output {
    run(args).unwrap_or_else(|problem| refusal(&formats::problem_as_text(&problem)))
}

fn refusal(reason: &str) -> Output {
    Output { stderr: format!("vctlint: {reason}\n"), status: Status::Findings, ..Output::default() }
}

fn run(args: &GenerateArgs) -> Result<Output, Problem> {
    let deadline = Instant::now() + Duration::from_secs(args.deadline.into());
    let request = Request::read()?;
    let mut toolchain = checking::toolchain(&args.render, true);
    toolchain.certificates = Certificates {
        folder: Some(
            variable("ARGOCD_TLS_DATA_PATH").unwrap_or_else(|| CERTIFICATES.into()).into(),
        ),
        repository: variable("ARGOCD_APP_SOURCE_REPO_URL").unwrap_or_default(),
    };
    let server = RepoServer {
        toolchain: &toolchain,
        kustomize_options: &args.kustomize_build_options,
        values_file_schemes: &args.helm_values_file_schemes,
    };
    let Request { revision, root, path, application, .. } = &request;
    let Generated { manifests, inputs, parameter_files } =
        generate_manifests(&server, revision, root, path, application)?;

    let parameters = &request.parameters;
    let mut warnings = Vec::new();
    let decision = match SyncCheck::new(&request, &mut toolchain, inputs) {
        Err(decision) => Ok(decision),
        Ok(mut check) => base::decide(&mut check, args, &parameter_files, deadline, &mut warnings),
    };
    let is_strict = parameters.is_strict && !parameters.warns_only;
    let mut log = String::new();
    match decision.unwrap_or_else(Decision::Unknown) {
        Decision::Unchanged => {}
        Decision::Passed(report) if is_strict && !report.unchecked.is_empty() => {
            return Ok(refusal(&formats::caveats(&report).join("\n")));
        }
        Decision::Passed(report) => {
            log = report.render(Format::Human, Terminal::PLAIN);
            warnings.extend(formats::caveats(&report));
        }
        Decision::Blocked(report) if parameters.warns_only => {
            warnings.push(formats::refusal_text(&report))
        }
        Decision::Blocked(report) => return Ok(refusal(&formats::refusal_text(&report))),
        Decision::Broken(problem) if !parameters.warns_only => return Err(problem),
        Decision::Unknown(problem) if is_strict => {
            return Err(problem);
        }
        Decision::Broken(problem) | Decision::Unknown(problem) => {
            warnings.push(format!("not checked: {}", formats::problem_as_text(&problem)))
        }
    }
    log.extend(warnings.iter().map(|it| format!("vctlint: warning: {it}\n")));
    let events: String = warnings.iter().map(|it| event(it)).collect();
    Ok(Output {
        stdout: manifests + &events,
        stderr: log,
        status: Status::Passed,
        must_be_whole: true,
    })
}

/// A plugin has no way to warn. But Argo CD never applies an Event, and names each one that it
/// leaves out in a warning on the Application.
fn event(warning: &str) -> String {
    // It is printed among the manifests, which are not redacted.
    let warning = redacted(warning);
    let words = warning.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let name = format!("vctlint-{}", words.collect::<Vec<_>>().join("-").to_lowercase());
    let event = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": { "name": format!("{name:.LONGEST_NAME$}").trim_end_matches('-') },
        "type": "Warning",
        "message": warning,
    });
    format!("\n---\n{event}\n")
}

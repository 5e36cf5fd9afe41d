//! The Argo CD plugin. A plugin is the renderer, so this prints the manifests or refuses.

mod gate;
mod last_sync;
mod parameters;
mod replay;
mod request;

use serde_json::json;

use self::gate::{Gate, Ruling};
use self::parameters::Mode;
use self::request::Request;
use super::{Output, Status, compare};
use crate::cli::GenerateArgs;
use crate::problem::Problem;
use crate::render::{self, Exact, Focus, Inputs};
use crate::report::{self, Format, Terminal};
use crate::settings::Settings;
use crate::{check, source};

const LONGEST_NAME: usize = 240;

pub fn generate(args: &GenerateArgs) -> Output {
    run(args).unwrap_or_else(|problem| refusal(&report::problem_as_text(&problem)))
}

fn refusal(reason: &str) -> Output {
    Output { stderr: format!("vctlint: {reason}\n"), status: Status::Findings, ..Output::default() }
}

fn run(args: &GenerateArgs) -> Result<Output, Problem> {
    let request = Request::read()?;
    let programs = compare::programs(&args.render, true).remembering();
    let sources = source::folder_alone(&request.root)?;
    let options: Vec<String> =
        args.kustomize_build_options.split_whitespace().map(str::to_owned).collect();
    let both = [request.application.clone(), request.application.clone()];
    // The repository's settings have no say in what is deployed.
    let inputs = Inputs {
        sources: &sources,
        vocabulary: &check::vocabulary(&Settings::default())?,
        settings: &Settings::default(),
        programs: &programs,
        focus: Focus::Application(&both),
    };
    let Exact { manifests, inputs } =
        render::render_exactly(inputs, &request.root, &request.application, &options)?;

    let parameters = &request.parameters;
    let mut warnings = Vec::new();
    let ruling = match Gate::new(&request, &programs, &inputs) {
        Err(ruling) => Ok(ruling),
        Ok(gate) => match parameters.mode {
            Mode::Replay => replay::judge(&gate, &mut warnings),
            Mode::LastSync => last_sync::judge(&gate, &args.service_account),
        },
    };
    let is_strict = parameters.is_strict && !parameters.warns_only;
    let mut log = String::new();
    match ruling.unwrap_or_else(Ruling::Unknown) {
        Ruling::Unchanged => {}
        Ruling::Passed(report) if is_strict && !report.unchecked.is_empty() => {
            return Ok(refusal(&report::caveats(&report).join("\n")));
        }
        Ruling::Passed(report) => {
            log = report.render(Format::Human, Terminal::PLAIN);
            warnings.extend(report::caveats(&report));
        }
        Ruling::Blocked(report) if parameters.warns_only => warnings.push(report::refusal(&report)),
        Ruling::Blocked(report) => return Ok(refusal(&report::refusal(&report))),
        Ruling::Broken(problem) if !parameters.warns_only => return Err(problem),
        Ruling::Unknown(problem) if is_strict => {
            return Err(problem);
        }
        Ruling::Broken(problem) | Ruling::Unknown(problem) => {
            warnings.push(format!("not checked: {}", report::problem_as_text(&problem)))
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

//! Runs the steps of action.yml as GitHub's runner would, and a stand-in for the comments API.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::server::{Reply, Server};
use super::{BINARY, Repo, Run, command, documents, project, text};

pub struct Job<'a> {
    pub checkout: &'a Repo,
    pub event: (&'a str, Value),
    pub inputs: &'a [(&'a str, &'a str)],
    /// What `${{ github.* }}` gives, and more variables.
    pub context: &'a [(&'a str, &'a str)],
}

pub struct Finished {
    pub run: Run,
    pub summary: String,
    pub outputs: BTreeMap<String, String>,
}

impl Job<'_> {
    pub fn run(&self) -> Finished {
        let action = documents(&fs::read_to_string(project("action.yml")).unwrap()).remove(0);
        let temp = Repo::folder();
        temp.write("event.json", self.event.1.to_string()).write("summary", "");
        let mut known: BTreeMap<String, String> = [
            ("github.token", "the-token"),
            ("github.action_ref", "main"),
            ("github.action_repository", "owner/vctlint"),
        ]
        .iter()
        .chain(self.context)
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
        for (name, input) in action["inputs"].as_object().unwrap() {
            let given = [("binary", BINARY), ("comment", "false")]
                .iter()
                .chain(self.inputs)
                .rfind(|it| it.0 == name)
                .map(|it| it.1.to_owned());
            known.insert(
                format!("inputs.{name}"),
                given.unwrap_or_else(|| {
                    evaluate(input["default"].as_str().unwrap_or_default(), &known)
                }),
            );
        }
        let mut last = None;
        for step in action["runs"]["steps"].as_array().unwrap() {
            assert!(
                step["shell"] == "bash" && !text(&step["run"]).contains("${{"),
                "inputs go through `env`"
            );
            let mut shell = command("bash", self.checkout.path());
            shell.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", text(&step["run"])]);
            shell.envs([
                ("GITHUB_EVENT_NAME", self.event.0),
                ("GITHUB_REPOSITORY", "platform/gitops"),
                ("GITHUB_JOB", "storage"),
                ("RUNNER_OS", "Linux"),
                ("RUNNER_ARCH", "X64"),
            ]);
            for (name, file) in [
                ("GITHUB_EVENT_PATH", "event.json"),
                ("GITHUB_STEP_SUMMARY", "summary"),
                ("GITHUB_OUTPUT", "output"),
                ("RUNNER_TEMP", ""),
            ] {
                shell.env(name, temp.path().join(file));
            }
            shell
                .env("GITHUB_ACTION_PATH", project(""))
                .envs(self.context.iter().copied().filter(|it| !it.0.contains('.')));
            shell.envs(
                step["env"]
                    .as_object()
                    .unwrap()
                    .iter()
                    .map(|(name, it)| (name, evaluate(text(it), &known))),
            );
            temp.write("output", "");
            let run = last.insert(Run::of(&mut shell));
            for (name, value) in temp.read("output").lines().filter_map(|it| it.split_once('=')) {
                known.insert(
                    format!("steps.{}.outputs.{name}", text(&step["id"])),
                    value.to_owned(),
                );
            }
            if run.status != 0 {
                break;
            }
        }
        let outputs = action["outputs"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, it)| (name.clone(), evaluate(text(&it["value"]), &known)));
        Finished { run: last.unwrap(), summary: temp.read("summary"), outputs: outputs.collect() }
    }
}

fn evaluate(text: &str, known: &BTreeMap<String, String>) -> String {
    match text.strip_prefix("${{ ").and_then(|it| it.strip_suffix(" }}")) {
        Some(name) => known.get(name).cloned().unwrap_or_default(),
        None => text.to_owned(),
    }
}

/// The comments of pull request 7, behind a workflow's token.
pub fn comments_api(comments: &Arc<Mutex<Vec<Value>>>, may_write: bool) -> Server {
    let comments = Arc::clone(comments);
    Server::start(move |request| {
        let mut comments = comments.lock().unwrap();
        let body = || serde_json::from_str::<Value>(&request.body).unwrap()["body"].clone();
        let path = request
            .url
            .strip_prefix("/repos/platform/gitops/issues/")
            .filter(|_| request.authorization == "Bearer the-token");
        match (&*request.method, path) {
            ("GET", Some(path)) => {
                let page: usize =
                    path.strip_prefix("7/comments?per_page=100&page=").unwrap().parse().unwrap();
                return Reply::new(
                    200,
                    json!(comments.chunks(100).nth(page - 1).unwrap_or_default()).to_string(),
                );
            }
            ("POST", Some("7/comments")) if may_write => {
                let id = comments.len();
                comments.push(json!({
                    "id": id,
                    "user": { "login": "github-actions[bot]", "type": "Bot" },
                    "body": body(),
                }));
            }
            ("PATCH", Some(path)) if may_write => {
                let id: usize = path.strip_prefix("comments/").unwrap().parse().unwrap();
                comments[id]["body"] = body()
            }
            _ => return Reply::new(403, "{}"),
        }
        Reply::new(200, "{}")
    })
}

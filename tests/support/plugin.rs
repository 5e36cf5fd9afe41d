//! The Argo CD plugin, run as Argo CD's documented contract has it.

use std::fs;

use serde_json::{Value, json};

use super::{Repo, Run, command, documents, path_with_binary, project, text};

/// Runs plugin.yaml's command for the Application `shop`, in a fresh clone at a detached HEAD.
pub fn generate(repo: &Repo, path: &str, parameters: &[(&str, &str)], env: &[(&str, &str)]) -> Run {
    let clone = repo.cloned(&[]);
    clone.git(&["checkout", "-q", "--detach"]);
    generate_in(&clone, path, parameters, env)
}

pub fn generate_in(
    clone: &Repo,
    path: &str,
    parameters: &[(&str, &str)],
    env: &[(&str, &str)],
) -> Run {
    let plugin = documents(&fs::read_to_string(project("argocd/plugin.yaml")).unwrap()).remove(0);
    let words: Vec<&str> =
        plugin["spec"]["generate"]["command"].as_array().unwrap().iter().map(text).collect();
    let parameters: Value =
        parameters.iter().map(|(name, string)| json!({ "name": name, "string": string })).collect();
    let mut command = command(words[0], &clone.path().join(path));
    command.args(&words[1..]).env("PATH", path_with_binary()).envs([
        ("ARGOCD_APP_NAME", "shop"),
        ("ARGOCD_APP_NAMESPACE", "shop"),
        ("ARGOCD_APP_SOURCE_PATH", path),
        ("ARGOCD_APP_PARAMETERS", &parameters.to_string()),
        ("KUBE_VERSION", "1.33.2"),
        ("KUBE_API_VERSIONS", "v1,example.com/v1"),
    ]);
    Run::of(command.envs(env.iter().copied()))
}

impl Run {
    /// The objects that the plugin printed, as `Kind name`.
    pub fn objects(&self) -> Vec<String> {
        let name = |it: &Value| format!("{} {}", text(&it["kind"]), text(&it["metadata"]["name"]));
        documents(&self.stdout).iter().map(name).collect()
    }

    #[track_caller]
    pub fn assert_deploys(&self) {
        let objects = self.objects();
        assert!(self.status == 0 && !objects.is_empty(), "{self:#?}");
        assert!(objects.iter().all(|it| !it.starts_with("Event ")), "{}", self.stderr);
    }

    #[track_caller]
    pub fn assert_warns(&self, words: &str) {
        let objects = self.objects();
        assert!(self.status == 0 && self.stderr.contains(words), "{self:#?}");
        assert!(objects.len() > 1 && objects.last().unwrap().starts_with("Event vctlint-"));
    }

    #[track_caller]
    pub fn assert_refuses(&self, words: &str) {
        assert_eq!((self.status, &*self.stdout), (1, ""), "{}", self.stderr);
        assert!(self.stderr.contains(words), "no `{words}` in: {}", self.stderr);
    }
}

//! The Argo CD plugin, run as Argo CD's documented contract has it.

use std::fs;

use serde_json::{Value, json};

use super::{Repo, Run, command, documents, files, path_with_binary, project, text};

/// Lines of values that YAML parsers read in different ways.
#[rustfmt::skip]
pub const ODD_SCALARS: [&str; 41] = [
    "a: 1.10", "b: 0123", "c: 1e3", "d: 12345678901234567890123", "e: 2024-01-01", "f: 1:30",
    "g: !!binary aGk=", "h: !!str 12", "i: 0o17", "j: 1_000", r#"k: "a\u0085b""#,
    r#"l: "a\u2028b""#, "m: 0x_1F", "on: x", "1.0: f", "o: 1.0", "p: 089", "q: !!float 1",
    "r: +.5", "s: 1e400", r#"t: "é😀""#, "u: 123e4567", "v: 0b11", "w: -0",
    "x: 2024-01-01T10:00:00Z", "z: {<<: {a: 1}, b: 2}", "aa: ~", "ab: 1.", "ac: 1__0", "ad: 0X1F",
    "ae: 1_0.5", r#"af: !!int "12""#, "ag: !custom 12", "ah: =", "ai: 18446744073709551615",
    "aj: -0x1F", "ak: 0.1e-7", "al: 00", "am: 1e+3", "an: +12", "ao: 0O17",
];

/// What Kustomize makes of the parts of Argo CD that the plugin's `components` patch.
pub fn installed(components: &[&str]) -> Vec<Value> {
    let folder = Repo::folder();
    for (path, file) in files(&project("argocd")) {
        folder.write(format!("vctlint/{}", path.display()), fs::read(file).unwrap());
    }
    let volumes =
        ["var-files", "plugins", "ssh-known-hosts", "tls-certs"].map(|it| json!({ "name": it }));
    let pod = json!({ "containers": [{ "name": "argocd-repo-server" }], "volumes": volumes });
    let server = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": { "name": "argocd-repo-server" },
        "spec": { "template": { "spec": pod } },
    });
    let parameters = "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cmd-params-cm}}";
    let kustomization =
        json!({ "namespace": "argocd", "resources": ["argocd.yaml"], "components": components });
    folder.write("argocd.yaml", format!("---\n{server}\n---\n{parameters}\n"));
    folder.write("kustomization.yaml", kustomization.to_string());
    let run = Run::of(command("kustomize", folder.path()).arg("build"));
    assert_eq!(run.status, 0, "{}", run.stderr);
    documents(&run.stdout)
}

pub fn of_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|it| it["kind"] == kind).unwrap()
}

/// Runs `script` in a fresh clone, with a home of its own and no part of vctlint.
pub fn plainly(repo: &Repo, script: &str) -> Run {
    let (clone, home) = (repo.cloned(&[]), Repo::folder());
    Run::of(command("sh", clone.path()).args(["-ec", script]).env("HOME", home.path()))
}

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

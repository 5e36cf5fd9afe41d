//! Argo CD's real servers on a control plane of their own, with every Application held back until
//! the test gives it a turn.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::api::{HOST, wait_until};
use crate::plane::{Plane, Process, TOKEN, free_port, server_version};
use crate::remotes::{MAKES_NAMESPACES, Remotes};
use crate::store::Contents;
use crate::support::{Repo, Run, command, text};

pub const NAMESPACE: &str = "argocd";
pub const GROUP: &str = "/apis/argoproj.io/v1alpha1";
/// Argo CD's own mark for an Application that its controller must leave alone.
pub const HELD: &str = "argocd.argoproj.io/skip-reconcile";
/// An ApplicationSet has no such mark. So a policy refuses its writes to an Application with this.
pub const HELD_FROM_SET: &str = "example.com/held-from-set";

const SERVER_FLAGS: [&str; 3] = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    MAKES_NAMESPACES,
];
const SETTINGS: &str = "/api/v1/namespaces/argocd/configmaps/argocd-cm";
/// The users that the policies tell apart from the test.
const DEPLOYER: &str = "deployer";
const SET_CONTROLLER: &str = "applicationset-controller";

pub const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";

/// The data of `argocd-cmd-params-cm`. Argo CD's manifests pass each to a server as a variable.
pub type Parameters = BTreeMap<String, String>;

pub struct ArgoCd {
    // In the order in which they end.
    /// The server that the `argocd` command talks to, and its port. Few tests need it.
    api: OnceCell<(Process, u16)>,
    /// The flags that name Redis and the repo server.
    backends: String,
    servers: Vec<Process>,
    pub plane: Plane,
    pub remotes: Remotes,
    pub parameters: Parameters,
    /// The flags that tell vctlint which versions these are.
    pub targets: [String; 2],
    home: Repo,
    /// All that etcd held before the first test.
    empty: Contents,
}

impl ArgoCd {
    pub fn start(parameters: Parameters) -> Self {
        let plane = Plane::start_with(&SERVER_FLAGS, install);
        let home = Repo::folder();
        let said = Run::of(
            command("argocd", home.path())
                .args(["version", "--client", "--short"])
                .env("HOME", home.path()),
        )
        .stdout;
        let version = said
            .trim()
            .trim_start_matches("argocd: ")
            .trim_start_matches('v')
            .split('+')
            .next()
            .unwrap();
        let targets = [
            format!("--target=argo-cd={version}"),
            format!("--target=kubernetes={}", server_version()),
        ];
        let mut argo = Self {
            api: OnceCell::new(),
            backends: String::new(),
            servers: vec![],
            plane,
            targets,
            home,
            remotes: Remotes::start(),
            parameters,
            empty: Contents::default(),
        };
        argo.start_servers();
        argo.wait_until_held();
        argo.empty = Contents::of(&argo.plane);
        argo
    }

    fn start_servers(&mut self) {
        let [redis, repo, repo_metrics, metrics] = [(); 4].map(|()| free_port());
        let cache = format!("--redis={HOST}:{redis}");
        let mut redis_server = command("redis-server", self.home.path());
        redis_server.args(["--bind", HOST, "--port", &redis.to_string(), "--save", ""]);
        self.servers.push(Process::start(&mut redis_server, &self.home.path().join("redis.log")));
        wait_for_port(redis);
        let flags = format!(
            "{cache} --address={HOST} --port={repo} --metrics-address={HOST} \
             --metrics-port={repo_metrics} --disable-tls --revision-cache-expiration=1s"
        );
        self.servers.insert(0, self.serve("repo-server", DEPLOYER, &flags));
        wait_for_port(repo);
        self.backends = format!("{cache} --repo-server={HOST}:{repo} --repo-server-plaintext");
        let flags = format!(
            "{} --metrics-port={metrics} --app-resync=0 --app-resync-jitter=0 \
             --repo-error-grace-period-seconds=0 --application-namespaces=*",
            self.backends
        );
        self.servers.insert(0, self.serve("application-controller", DEPLOYER, &flags));
        let flags = format!(
            "--argocd-repo-server={HOST}:{repo} --repo-server-plaintext --metrics-addr=0 \
             --probe-addr=0 --webhook-addr={HOST}:0 --preserved-annotations={HELD},{HELD_FROM_SET}"
        );
        self.servers.insert(0, self.serve("applicationset-controller", SET_CONTROLLER, &flags));
    }

    /// Runs a line as a person would, who is logged in to Argo CD and to the cluster.
    pub fn shell(&self, line: &str) -> Run {
        let (_, port) = self.api.get_or_init(|| {
            let [port, metrics] = [(); 2].map(|()| free_port());
            let flags = format!(
                "{} --address={HOST} --port={port} --metrics-address={HOST} \
                 --metrics-port={metrics} --insecure --disable-auth --dex-server={HOST}:1",
                self.backends
            );
            let server = self.serve("server", DEPLOYER, &flags);
            wait_for_port(port);
            (server, port)
        });
        let mut shell = self.command("timeout", DEPLOYER);
        shell.env("ARGOCD_SERVER", format!("{HOST}:{port}")).env("ARGOCD_OPTS", "--plaintext");
        Run::of(shell.args(["120", "sh", "-c", line]))
    }

    /// A folder that its servers share.
    pub fn folder(&self, name: &str) -> PathBuf {
        let folder = self.home.path().join(name);
        std::fs::create_dir_all(&folder).unwrap();
        folder
    }

    fn serve(&self, role: &str, user: &str, flags: &str) -> Process {
        let mut server = self.command("argocd", user);
        server.args(flags.split(' ')).env("PATH", with_own_helm(std::env::var("PATH").unwrap()));
        for place in ["TMPDIR", "ARGOCD_TLS_DATA_PATH", "ARGOCD_SSH_DATA_PATH"] {
            server.env(place, self.folder(place));
        }
        server.env("ARGOCD_PLUGINSOCKFILEPATH", self.folder("plugins"));
        server.env("ARGOCD_ASK_PASS_SOCK", self.folder("vctlint-ask-pass").join("ask-pass.sock"));
        // Older releases lack the flags for the last two.
        server.env("ARGOCD_BINARY_NAME", format!("argocd-{role}")).envs([
            ("ARGOCD_FAKE_IN_CLUSTER", "true"),
            ("ARGOCD_GPG_ENABLED", "false"),
            ("ARGOCD_SYNC_WAVE_DELAY", "0"),
            ("ARGOCD_APPLICATION_CONTROLLER_SELF_HEAL_BACKOFF_TIMEOUT_SECONDS", "0"),
            ("ARGOCD_ENABLE_K8S_EVENT", "none"),
        ]);
        server.envs(
            (role == "application-controller").then_some(("HTTPS_PROXY", &self.remotes.proxy)),
        );
        // Its pod has no token, and Helm would take the namespace from one.
        if role == "repo-server" {
            server.env_remove("KUBECONFIG");
        }
        for (key, value) in &self.parameters {
            let key = key.replace("reposerver.", "").replace("setcontroller", "set.controller");
            server.env(format!("ARGOCD_{}", key.replace('.', "_").to_uppercase()), value);
        }
        let log = self.home.path().join(format!("{role}.log"));
        Process::start(server.arg("--loglevel=warn"), &log)
    }

    /// A command that acts on this cluster as `user`.
    fn command(&self, program: &str, user: &str) -> Command {
        let file = self.home.path().join(format!("{user}.kubeconfig"));
        if !file.exists() {
            let own = std::fs::read(self.plane.kubeconfig(NAMESPACE)).unwrap();
            let mut config: Value = serde_json::from_slice(&own).unwrap();
            config["users"][0]["user"]["as"] = user.into();
            config["users"][0]["user"]["as-groups"] = json!(["system:masters"]);
            std::fs::write(&file, config.to_string()).unwrap();
        }
        let mut command = command(program, self.home.path());
        command.env("KUBECONFIG", file).env("HOME", self.home.path());
        command
    }

    /// As a person runs it. An Application that it makes is held.
    pub fn kubectl(&self, args: &[&str], input: &str) -> Run {
        Run::fed(self.command("kubectl", DEPLOYER).args(args), input)
    }

    /// The policies count only once the API server has read them.
    fn wait_until_held(&self) {
        let probe = json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": { "name": "probe" },
        });
        wait_until(|| {
            let args = ["create", "--dry-run=server", "-o=json", "-f=-"];
            let run = self.kubectl(&args, &probe.to_string());
            if run.stdout.contains(HELD) { Ok(()) } else { Err(format!("{run:?}")) }
        });
    }

    /// Deletes all that a test has made.
    pub fn reset(&self) {
        self.empty.restore(&self.plane);
        // A test may have changed or pruned these.
        for (path, object) in settings() {
            let path_of_it = format!("{path}/{}", text(&object["metadata"]["name"]));
            match self.plane.get(&path_of_it) {
                None => drop(self.plane.create(&path, &object)),
                Some(live) => {
                    let mut object = object;
                    object["metadata"]["resourceVersion"] =
                        live["metadata"]["resourceVersion"].clone();
                    self.plane.send("PUT", &path_of_it, &object);
                }
            }
        }
    }

    pub fn configure(&self, data: &Value) {
        self.plane.send("PATCH", SETTINGS, &json!({ "data": data }));
    }

    pub fn tracks_by_label(&self) -> bool {
        let settings = self.plane.get(SETTINGS).unwrap_or_default();
        let method = settings["data"]["application.resourceTrackingMethod"].as_str();
        method.map_or(self.targets[0].contains("=2."), |it| it == "label")
    }
}

/// `path`, after the folder with the Helm that this Argo CD can run.
pub fn with_own_helm(path: String) -> String {
    std::env::var("VCTLINT_ARGOCD_PATH").map_or(path.clone(), |own| format!("{own}:{path}"))
}

fn wait_for_port(port: u16) {
    wait_until(|| {
        TcpStream::connect((HOST, port)).map_err(|error| format!("port {port}: {error}"))
    });
}

fn install(plane: &Plane) {
    for kind in ["Application", "ApplicationSet", "AppProject"] {
        let plural = format!("{}s", kind.to_lowercase());
        let mut version = json!({
            "name": "v1alpha1",
            "served": true,
            "storage": true,
            "schema": {
                "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true },
            },
        });
        if kind == "ApplicationSet" {
            version["subresources"] = json!({ "status": {} });
        }
        let definition = json!({
            "metadata": { "name": format!("{plural}.argoproj.io") },
            "spec": {
                "group": "argoproj.io",
                "scope": "Namespaced",
                "names": { "kind": kind, "plural": plural },
                "versions": [version],
            },
        });
        plane.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
        plane.wait_until_found(&format!("{GROUP}/{plural}"));
    }
    for (path, object) in settings() {
        plane.create(&path, &object);
    }
    install_holds(plane);
    install_logins(plane);
}

/// Whatever login the Secret of a cluster has in git, it gets the one that the planes take.
fn install_logins(plane: &Plane) {
    let login = json!({ "bearerToken": *TOKEN, "tlsClientConfig": { "insecure": true } });
    let patch = format!(
        "[JSONPatch{{op: 'add', path: '/data/config', value: '{}'}}]",
        BASE64_STANDARD.encode(login.to_string())
    );
    let spec = json!({
        "reinvocationPolicy": "Never",
        "matchConstraints": { "objectSelector": { "matchLabels": { SECRET_TYPE: "cluster" } } },
        "mutations": [{ "patchType": "JSONPatch", "jsonPatch": { "expression": patch } }],
    });
    install_policy(plane, "logins", ("", "secrets"), ["CREATE", "UPDATE"], spec);
}

/// It validates or mutates, as `spec` says.
fn install_policy(
    plane: &Plane,
    name: &str,
    (group, plural): (&str, &str),
    operations: [&str; 2],
    mut spec: Value,
) {
    let mut binding = json!({ "policyName": name });
    let kind = if spec["mutations"].is_null() {
        binding["validationActions"] = json!(["Deny"]);
        "v1/validating"
    } else {
        "v1beta1/mutating"
    };
    spec["matchConstraints"]["resourceRules"] = json!([{
        "apiGroups": [group],
        "apiVersions": ["*"],
        "resources": [plural],
        "operations": operations,
    }]);
    for (plural, spec) in [("policies", spec), ("policybindings", binding)] {
        let path = format!("/apis/admissionregistration.k8s.io/{kind}admission{plural}");
        plane.create(&path, &json!({ "metadata": { "name": name }, "spec": spec }));
    }
}

/// What Argo CD needs in order to start, each with the path that makes it.
fn settings() -> [(String, Value); 4] {
    let metadata =
        |name| json!({ "name": name, "labels": { "app.kubernetes.io/part-of": "argocd" } });
    let core = |plural| format!("/api/v1/namespaces/{NAMESPACE}/{plural}");
    let key = json!({ "server.secretkey": "test" });
    [
        ("/api/v1/namespaces".to_owned(), json!({ "metadata": { "name": NAMESPACE } })),
        (core("configmaps"), json!({ "metadata": metadata("argocd-cm") })),
        (core("secrets"), json!({ "metadata": metadata("argocd-secret"), "stringData": key })),
        (format!("{GROUP}/namespaces/{NAMESPACE}/appprojects"), project("default")),
    ]
}

/// A project that allows everything.
pub fn project(name: &str) -> Value {
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "AppProject",
        "metadata": { "name": name },
        "spec": {
            "sourceRepos": ["*"],
            "sourceNamespaces": ["*"],
            "destinations": [{ "server": "*", "namespace": "*" }],
            "clusterResourceWhitelist": [{ "group": "*", "kind": "*" }],
        },
    })
}

/// A new Application is held from its first moment, and no deployer can take a hold off.
fn install_holds(plane: &Plane) {
    let applications = ("argoproj.io", "applications");
    let was = |mark| format!("oldObject.metadata.?annotations['{mark}'].hasValue()");
    let rule =
        format!("request.userInfo.username != '{SET_CONTROLLER}' || !{}", was(HELD_FROM_SET));
    let spec = json!({ "validations": [{ "expression": rule }] });
    install_policy(plane, "sets", applications, ["UPDATE", "DELETE"], spec);
    for (name, mark) in [("sets", HELD_FROM_SET), ("applications", HELD)] {
        let condition =
            format!("request.userInfo.username != 'test' && (oldObject == null || {})", was(mark));
        let others = "object.metadata.?annotations.orValue({})";
        let patch = format!(
            "[JSONPatch{{op: 'add', path: '/metadata/annotations', value: {others}}}, \
             JSONPatch{{op: 'add', value: 'true', \
             path: '/metadata/annotations/' + jsonpatch.escapeKey('{mark}')}}]"
        );
        let spec = json!({
            "reinvocationPolicy": "Never",
            "matchConditions": [{ "name": "held", "expression": condition }],
            "mutations": [{ "patchType": "JSONPatch", "jsonPatch": { "expression": patch } }],
        });
        install_policy(plane, name, applications, ["CREATE", "UPDATE"], spec);
    }
}

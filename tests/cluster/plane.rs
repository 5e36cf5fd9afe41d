//! A throwaway control plane on loopback: etcd, kube-apiserver and kube-controller-manager.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::Request;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::support::{Repo, Run, command, text};

pub const HOST: &str = "127.0.0.1";
const CONTROLLERS: &str = "statefulset,deployment,replicaset,garbagecollector,namespace,\
                           persistentvolume-binder,pvc-protection,pv-protection,ephemeral-volume";
/// No test waits this long unless it has failed.
const PATIENCE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(40);

pub struct Plane {
    // The processes go before the folder that they write to.
    processes: Vec<Process>,
    home: Repo,
    agent: Agent,
    token: String,
    pub port: u16,
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Polls until `attempt` succeeds. Its last error says what was waited for.
#[track_caller]
pub fn wait_until<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(reason) => assert!(start.elapsed() < PATIENCE, "gave up waiting: {reason}"),
        }
        std::thread::sleep(POLL);
    }
}

impl Plane {
    pub fn start() -> Self {
        let home = Repo::folder();
        let path = |name: &str| home.path().join(name).display().to_string();
        let listeners = [(); 3].map(|()| TcpListener::bind((HOST, 0)).unwrap());
        let [client, peer, port] = listeners.map(|it| it.local_addr().unwrap().port());
        let (client, peer) = (format!("http://{HOST}:{client}"), format!("http://{HOST}:{peer}"));
        let token =
            format!("{:x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), port));
        home.write("tokens.csv", format!("{token},test,test,system:masters\n"));
        let mut processes = vec![spawn(
            home.path(),
            "etcd",
            &[
                format!("--data-dir={}", path("etcd")),
                format!("--listen-client-urls={client}"),
                format!("--advertise-client-urls={client}"),
                format!("--listen-peer-urls={peer}"),
                format!("--initial-advertise-peer-urls={peer}"),
                format!("--initial-cluster=default={peer}"),
                "--unsafe-no-fsync".into(),
            ],
        )];
        // The server makes its own key first, which doubles as the one for service accounts.
        processes.push(spawn(
            home.path(),
            "kube-apiserver",
            &[
                format!("--etcd-servers={client}"),
                format!("--bind-address={HOST}"),
                format!("--advertise-address={HOST}"),
                format!("--secure-port={port}"),
                format!("--cert-dir={}", path("")),
                format!("--token-auth-file={}", path("tokens.csv")),
                format!("--service-account-key-file={}", path("apiserver.key")),
                format!("--service-account-signing-key-file={}", path("apiserver.key")),
                format!("--service-account-issuer=https://{HOST}:{port}"),
                "--service-cluster-ip-range=10.0.0.0/16".into(),
                "--authorization-mode=RBAC".into(),
                "--endpoint-reconciler-type=none".into(),
                "--disable-admission-plugins=ServiceAccount".into(),
            ],
        ));
        let log = || fs::read_to_string(path("kube-apiserver.log")).unwrap();
        // The key is written after the certificate.
        let pem = wait_until(|| {
            fs::metadata(path("apiserver.key"))
                .and_then(|_| fs::read(path("apiserver.crt")))
                .map_err(|_| log())
        });
        let certificates = parse_pem(&pem)
            .flatten()
            .filter_map(|it| if let PemItem::Certificate(it) = it { Some(it) } else { None });
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&certificates.collect::<Vec<_>>()))
            .build();
        let config = Agent::config_builder()
            .tls_config(tls)
            .proxy(None)
            .http_status_as_error(false)
            .max_idle_connections(64)
            .max_idle_connections_per_host(64);
        let mut plane = Self { processes, home, agent: config.build().into(), token, port };
        plane.wait_until_found("/api/v1/namespaces/kube-system");
        plane.wait_until_found("/readyz");
        plane.start_controllers();
        plane
    }

    fn start_controllers(&mut self) {
        let arguments = [
            format!("--kubeconfig={}", self.kubeconfig("default").display()),
            format!("--controllers={CONTROLLERS}"),
            "--secure-port=0".into(),
            "--leader-elect=false".into(),
            "--pvclaimbinder-sync-period=1s".into(),
            "--kube-api-qps=1000".into(),
            "--kube-api-burst=1000".into(),
        ];
        self.processes.insert(0, spawn(self.home.path(), "kube-controller-manager", &arguments));
    }

    pub fn wait_until_found(&self, path: &str) {
        wait_until(|| match self.try_send("GET", path, "", None) {
            Ok((200, _)) => Ok(()),
            other => Err(format!("{path}: {other:?}")),
        });
    }

    pub fn certificate(&self) -> String {
        self.home.read("apiserver.crt")
    }

    /// `MAJOR.MINOR.PATCH`.
    pub fn version(&self) -> String {
        text(&self.get("/version").unwrap()["gitVersion"]).trim_start_matches('v').to_owned()
    }

    fn try_send(
        &self,
        method: &str,
        path: &str,
        media: &str,
        body: Option<String>,
    ) -> Result<(u16, Value), ureq::Error> {
        let request = Request::builder()
            .method(method)
            .uri(format!("https://{HOST}:{}{path}", self.port))
            .header("Authorization", format!("Bearer {}", self.token));
        let mut response = match body {
            Some(body) => self.agent.run(request.header("Content-Type", media).body(body)?),
            None => self.agent.run(request.body(())?),
        }?;
        let bytes = response.body_mut().with_config().limit(u64::MAX).read_to_vec()?;
        Ok((response.status().as_u16(), serde_json::from_slice(&bytes).unwrap_or_default()))
    }

    /// The status and the reply. A PATCH is a merge patch.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let media =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        self.try_send(method, path, media, Some(body.to_string())).unwrap()
    }

    #[track_caller]
    pub fn create(&self, path: &str, object: &Value) -> Value {
        let (status, reply) = self.send("POST", path, object);
        assert_eq!(status, 201, "{path}: {reply}");
        reply
    }

    pub fn get(&self, path: &str) -> Option<Value> {
        let (status, reply) = self.try_send("GET", path, "", None).unwrap();
        assert!([200, 404].contains(&status), "{path}: {reply}");
        (status == 200).then_some(reply)
    }

    /// Settings for kubectl with `namespace` as the default. A flag would refuse other namespaces.
    pub fn kubeconfig(&self, namespace: &str) -> PathBuf {
        let file = self.home.path().join(format!("{namespace}.kubeconfig"));
        let server = json!({ "server": format!("https://{HOST}:{}", self.port), "certificate-authority": self.home.path().join("apiserver.crt") });
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{ "name": "test", "cluster": server }],
            "users": [{ "name": "test", "user": { "token": self.token } }],
            "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test", "namespace": namespace } }],
        });
        if !file.exists() {
            fs::write(&file, config.to_string()).unwrap();
        }
        file
    }

    /// A command whose kubectl talks to this plane and no other.
    pub fn command(&self, program: &str, namespace: &str) -> Command {
        let mut command = command(program, self.home.path());
        command.env("KUBECONFIG", self.kubeconfig(namespace)).env("HOME", self.home.path());
        command
    }

    pub fn kubectl(&self, namespace: &str, args: &[&str], input: &str) -> Run {
        Run::fed(self.command("kubectl", namespace).args(args), input)
    }
}

fn spawn(home: &Path, program: &str, args: &[String]) -> Process {
    let log = File::create(home.join(format!("{program}.log"))).unwrap();
    let mut command = command(program, home);
    command.args(args).stdout(Stdio::null()).stderr(log);
    Process(command.spawn().unwrap_or_else(|error| panic!("{program}: {error}")))
}

//! The other clusters that Argo CD deploys to. It reaches them through a proxy on loopback, which
//! answers each host name with a control plane of its own, and leads nowhere else.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::api::HOST;
use crate::plane::Plane;
use crate::store::Contents;

pub const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";
/// The fixtures take their namespaces for granted.
pub const MAKES_NAMESPACES: &str = "--enable-admission-plugins=NamespaceAutoProvision";

pub struct Remote {
    pub plane: Plane,
    empty: Contents,
}

/// By their host names. `None` while no test wants any.
type Started = Arc<Mutex<Option<BTreeMap<String, Arc<Remote>>>>>;

pub struct Remotes {
    pub proxy: String,
    started: Started,
}

impl Remotes {
    pub fn start() -> Self {
        let (listener, started) = (TcpListener::bind((HOST, 0)).unwrap(), Started::default());
        let (proxy, shared) =
            (format!("http://{}", listener.local_addr().unwrap()), started.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let started = shared.clone();
                thread::spawn(move || connect(&client, &started));
            }
        });
        Self { proxy, started }
    }

    /// From now on, a cluster starts when Argo CD first asks for it. Those that run are emptied.
    pub fn open(&self) {
        self.started.lock().get_or_insert_default();
        self.all().values().for_each(|it| it.empty.restore(&it.plane));
    }

    pub fn close(&self) {
        self.started.lock().take();
    }

    pub fn all(&self) -> BTreeMap<String, Arc<Remote>> {
        self.started.lock().clone().unwrap_or_default()
    }
}

impl Remote {
    fn start() -> Arc<Self> {
        let plane = Plane::start_with(&[MAKES_NAMESPACES], |_| {});
        // Of two default classes the newer one counts, so one from git wins.
        add_class(&plane, "unknown", json!({ DEFAULT_CLASS: "true" }));
        Arc::new(Self { empty: Contents::of(&plane), plane })
    }
}

/// What vctlint assumes of a class that git lacks: it is there, and can expand.
pub fn add_class(plane: &Plane, name: &str, annotations: Value) {
    let class = json!({
        "metadata": { "name": name, "annotations": annotations },
        "provisioner": "csi.example.com",
        "allowVolumeExpansion": true,
    });
    plane.send("POST", "/apis/storage.k8s.io/v1/storageclasses", &class);
}

fn connect(mut client: &TcpStream, started: &Started) -> io::Result<()> {
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    let request: Vec<String> = lines.take_while(|it| !it.is_empty()).collect();
    let host = request.first().and_then(|it| it.split([' ', ':']).nth(1)).unwrap_or_default();
    let port = match &mut *started.lock() {
        Some(all) => all.entry(host.to_owned()).or_insert_with(Remote::start).plane.port,
        None => return Ok(()),
    };
    let server = &TcpStream::connect((HOST, port))?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let relay = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = io::copy(&mut from, &mut to);
        to.shutdown(Shutdown::Both)
    };
    thread::scope(|scope| {
        scope.spawn(|| relay(server, client));
        relay(client, server)
    })
}

//! An HTTPS server on loopback with an authority of its own.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::server::{Reply, Server};
use super::{Repo, Run, command};

pub struct PrivateServer {
    pub url: String,
    folder: Repo,
}

impl PrivateServer {
    /// Answers every request with an empty JSON list.
    pub fn start() -> Self {
        Self::in_front_of(Server::start(|_| Reply::new(200, "[]")))
    }

    /// Passes every request on to `plain`.
    pub fn in_front_of(plain: Server) -> Self {
        let folder = Repo::folder();
        let new = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";
        for rest in [
            "-subj /CN=authority -keyout ca.key -out ca.pem",
            "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key -addext \
             subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        ] {
            let args = new.split(' ').chain(rest.split(' '));
            let run = Run::of(command("openssl", folder.path()).args(args));
            assert_eq!(run.status, 0, "{run:#?}");
        }
        let chain = vec![CertificateDer::from_pem_file(folder.path().join("server.pem")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(folder.path().join("server.key")).unwrap();
        let config = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key);
        let config = Arc::new(config.unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let connection = ServerConnection::new(Arc::clone(&config)).unwrap();
                // A client that does not trust the certificate hangs up.
                let _ = relay(StreamOwned::new(connection, socket), &plain);
            }
        });
        Self { url, folder }
    }

    /// The file with the authority's certificate.
    pub fn authority(&self) -> String {
        self.folder.path().join("ca.pem").display().to_string()
    }
}

/// One request and its answer.
fn relay(client: impl Read + Write, server: &Server) -> io::Result<()> {
    let (mut client, mut head, mut length) = (BufReader::new(client), String::new(), 0);
    for line in client.by_ref().lines() {
        let line = line?;
        match line.to_lowercase().split_once(": ") {
            None if line.is_empty() => break,
            Some(("connection", _)) => continue,
            Some(("content-length", value)) => length = value.parse().unwrap(),
            _ => {}
        }
        head += &format!("{line}\r\n");
    }
    let (mut server, mut answer) = (TcpStream::connect(server.address())?, Vec::new());
    server.write_all(format!("{head}Connection: close\r\n\r\n").as_bytes())?;
    io::copy(&mut client.by_ref().take(length), &mut server)?;
    server.read_to_end(&mut answer)?;
    let status_line = answer.iter().position(|it| *it == b'\n').map_or(0, |end| end + 1);
    answer.splice(status_line..status_line, *b"Connection: close\r\n");
    client.get_mut().write_all(&answer)?;
    client.get_mut().flush()
}

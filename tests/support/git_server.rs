//! A private repository over HTTP on loopback, served by git's own backend.

use std::io::Write;
use std::process::Stdio;

use super::server::{Reply, Server};
use super::{Repo, command};

/// The header that carries the runner's `the-token`.
pub const LOGIN: &str = "basic eC1hY2Nlc3MtdG9rZW46dGhlLXRva2Vu";

/// Serves `origin` at `/.git`, to a request that has `LOGIN` and no other login.
pub fn git_server(origin: &Repo) -> Server {
    serve(origin, Some(LOGIN))
}

/// The same, to anyone.
pub fn public_git_server(origin: &Repo) -> Server {
    serve(origin, None)
}

fn serve(origin: &Repo, login: Option<&'static str>) -> Server {
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    let root = origin.path().to_owned();
    Server::start(move |request| {
        let logins = request.headers.iter().filter(|it| it.0 == "authorization").count();
        if logins > 1 {
            return Reply::new(400, "Duplicate header");
        }
        if login.is_some_and(|it| request.authorization.replacen("Basic", "basic", 1) != it) {
            let headers = vec![("WWW-Authenticate", "Basic realm=\"git\"".to_owned())];
            return Reply { headers, ..Reply::new(401, "") };
        }
        let (path, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
        let mut backend = command("git", &root);
        backend.arg("http-backend").env("GIT_PROJECT_ROOT", &root).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REQUEST_METHOD", &request.method),
            ("PATH_INFO", path),
            ("QUERY_STRING", query),
            ("CONTENT_TYPE", request.header("content-type")),
            ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
            ("GIT_PROTOCOL", request.header("git-protocol")),
        ]);
        backend.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = backend.spawn().unwrap();
        child.stdin.take().unwrap().write_all(&request.body).unwrap();
        let output = child.wait_with_output().unwrap().stdout;
        let end = output.windows(4).position(|it| it == b"\r\n\r\n").unwrap();
        let head = String::from_utf8_lossy(&output[..end]);
        let field = |name: &str| head.lines().find_map(|it| it.strip_prefix(name));
        let status = field("Status: ").map_or(200, |it| it[..3].parse().unwrap());
        let kind = field("Content-Type: ").unwrap_or("text/plain").to_owned();
        Reply { headers: vec![("Content-Type", kind)], ..Reply::new(status, &output[end + 4..]) }
    })
}

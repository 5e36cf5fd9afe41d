//! A JSON API with a bearer token: GitHub's, or that of Kubernetes.

use std::time::Duration;
use std::{fmt, fs};

use backon::{BlockingRetryable, ExponentialBuilder};
use itertools::Itertools;
use serde_json::Value;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Method, Request, StatusCode};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Proxy};

use super::environment::variable;
use super::output::request_body;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MOST_BYTES: u64 = 64 << 20;
const LONGEST_MESSAGE: usize = 500;
/// After 1, 2 and 4 seconds.
const RETRIES: ExponentialBuilder = ExponentialBuilder::new().with_max_times(3);

/// A JSON API that takes a bearer token: GitHub's, or that of Kubernetes.
pub struct Api {
    agent: Agent,
    address: String,
    token: String,
}

/// Whether a request may go through the proxy that the environment names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Connection {
    Direct,
    /// Through the proxy that the environment names, if any.
    Proxied,
}

/// Why a request gave no result: an error status, or no answer.
#[derive(Debug)]
pub enum ApiError {
    Refused { status: StatusCode, message: Option<String> },
    NoAnswer(ureq::Error),
}

impl Api {
    /// `authorities` are PEM certificates to trust instead of those that this machine trusts.
    pub fn new(
        address: &str,
        token: &str,
        authorities: Option<&[u8]>,
        connection: Connection,
    ) -> Self {
        let roots = RootCerts::from(authorities.map_or_else(trusted_here, certificates));
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .proxy(if connection == Connection::Proxied { Proxy::try_from_env() } else { None })
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .http_status_as_error(false)
            .timeout_global(Some(TIME_LIMIT))
            .user_agent(env!("CARGO_PKG_NAME"));
        Self {
            agent: config.build().into(),
            address: address.trim_end_matches('/').to_owned(),
            token: token.trim().to_owned(),
        }
    }

    pub fn get(&self, path: &str) -> Result<Value, ApiError> {
        retrying(|| self.send(Method::GET, path, None))
    }

    /// Once only: a request that fails with a 5xx may have taken effect.
    pub fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, ApiError> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.address))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Accept", "application/json");
        let mut response = match body {
            Some(body) => self
                .agent
                .run(request.header("Content-Type", "application/json").body(request_body(body))?),
            None => self.agent.run(request.body(())?),
        }?;
        let bytes = response.body_mut().with_config().limit(MOST_BYTES).read_to_vec();
        let status = response.status();
        if !status.is_success() {
            return Err(ApiError::Refused { status, message: message(&bytes.unwrap_or_default()) });
        }
        Ok(serde_json::from_slice(&bytes?).map_err(std::io::Error::from)?)
    }
}

/// Runs `requests` again, a few times, while the server answers with a 5xx.
pub fn retrying<T>(requests: impl FnMut() -> Result<T, ApiError>) -> Result<T, ApiError> {
    let is_passing = |error: &ApiError| error.status().is_some_and(|it| it.is_server_error());
    requests.retry(RETRIES).when(is_passing).call()
}

/// What the body of an error says. A page of HTML says no more than its status.
fn message(body: &[u8]) -> Option<String> {
    let text = match serde_json::from_slice::<Value>(body) {
        Ok(json) => {
            let details = json.get("errors").and_then(Value::as_array).into_iter().flatten();
            let parts = [&json].into_iter().chain(details);
            parts.filter_map(|it| it.get("message").unwrap_or(it).as_str()).join(": ")
        }
        Err(_) => String::from_utf8_lossy(body).trim().to_owned(),
    };
    (!text.is_empty() && !text.starts_with('<'))
        .then(|| text.chars().take(LONGEST_MESSAGE).collect())
}

/// The system's authorities, those that the runner's own programs are given, and the public ones,
/// which a small container image lacks.
fn trusted_here() -> Vec<Certificate<'static>> {
    let system = rustls_native_certs::load_native_certs().certs;
    let known = system.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    let extra = variable("NODE_EXTRA_CA_CERTS").and_then(|file| fs::read(file).ok());
    let known = known.map(|it| Certificate::from_der(it).to_owned());
    known.chain(certificates(&extra.unwrap_or_default())).collect()
}

fn certificates(pem: &[u8]) -> Vec<Certificate<'static>> {
    let certificate = |item| if let PemItem::Certificate(it) = item { Some(it) } else { None };
    parse_pem(pem).flatten().filter_map(certificate).collect()
}

impl ApiError {
    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            Self::NoAnswer(_) => None,
        }
    }
}

impl<E: Into<ureq::Error>> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self::NoAnswer(error.into())
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { status, message: Some(message) } => write!(f, "{status}: {message}"),
            Self::Refused { status, message: None } => status.fmt(f),
            Self::NoAnswer(error) => error.fmt(f),
        }
    }
}

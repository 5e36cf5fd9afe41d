//! A JSON API with a bearer token: GitHub's, or that of Kubernetes.

use std::time::Duration;

use serde_json::Value;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Method, Request};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Proxy};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MOST_BYTES: u64 = 64 << 20;

pub struct Api {
    agent: Agent,
    address: String,
    token: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Connection {
    Direct,
    /// Through the proxy that the environment names, if any.
    Proxied,
}

impl Api {
    /// `authorities` are PEM certificates to trust instead of the public ones.
    pub fn new(
        address: &str,
        token: &str,
        authorities: Option<&[u8]>,
        connection: Connection,
    ) -> Self {
        let roots = authorities.map_or(RootCerts::WebPki, |pem| {
            let certificate =
                |item| if let PemItem::Certificate(it) = item { Some(it) } else { None };
            RootCerts::new_with_certs(
                &parse_pem(pem).flatten().filter_map(certificate).collect::<Vec<_>>(),
            )
        });
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .proxy(Proxy::try_from_env().filter(|_| connection == Connection::Proxied))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_global(Some(TIME_LIMIT))
            .user_agent(env!("CARGO_PKG_NAME"));
        Self {
            agent: config.build().into(),
            address: address.trim_end_matches('/').to_owned(),
            token: token.trim().to_owned(),
        }
    }

    pub fn get(&self, path: &str) -> Result<Value, ureq::Error> {
        self.send(Method::GET, path, None)
    }

    pub fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, ureq::Error> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.address))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Accept", "application/json");
        let mut response = match body {
            Some(body) => self
                .agent
                .run(request.header("Content-Type", "application/json").body(body.to_string())?),
            None => self.agent.run(request.body(())?),
        }?;
        let bytes = response.body_mut().with_config().limit(MOST_BYTES).read_to_vec()?;
        serde_json::from_slice(&bytes).map_err(|error| std::io::Error::from(error).into())
    }
}

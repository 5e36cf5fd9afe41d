//! Arguments for Helm. It splits several of them at commas, which must not name a further file.

use std::borrow::Cow;

use crate::common::Problem;
use crate::common::yaml::Node;
use crate::render::failure::Failure;

pub fn values_file(location: &str) -> Result<String, Failure> {
    match location.split_once(',') {
        None => Ok(format!("--values={location}")),
        Some((before, _)) => {
            let name = before.rsplit('/').next().unwrap_or(before);
            let problem = format!("Helm cannot read a values file with a comma, as after `{name}`");
            Err(Problem::new(problem).help("Rename it.").into())
        }
    }
}

/// Argo CD escapes commas, except in a list such as `{a,b}`.
pub fn set(key: &str, value: &Node, is_text: bool) -> String {
    let text = value.scalar().map_or_else(|| value.to_json().to_string(), Cow::into_owned);
    let is_list = text.starts_with('{') && text.ends_with('}');
    let text = if is_list { text } else { text.replace("\\,", ",").replace(',', "\\,") };
    format!("--set{}={key}={text}", if is_text { "-string" } else { "" })
}

pub fn set_file(key: &str, location: &str) -> Result<String, Failure> {
    if key.contains(['=', ',']) || key.ends_with('\\') {
        return Err(Failure::leads_out(key));
    }
    Ok(format!("--set-file={key}={}", location.replace('\\', "\\\\").replace(',', "\\,")))
}

/// Whether it is an OCI registry on this machine, which has no TLS.
pub fn is_on_loopback(repository: &str) -> bool {
    let host = repository.strip_prefix("oci://").and_then(|it| it.split([':', '/']).next());
    matches!(host, Some("localhost" | "127.0.0.1"))
}

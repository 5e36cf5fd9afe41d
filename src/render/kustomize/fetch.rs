//! Remote bases, with `--fetch`.

use std::fs;

use crate::render::failure::Failure;
use crate::render::helm::is_pinned;
use crate::render::process::{Programs, cached, unavailable};

/// The objects of a remote base or manifest, as Kustomize builds them.
pub fn fetch_base(programs: &Programs, url: &str) -> Result<Vec<u8>, Failure> {
    let is_version = |part: &str| {
        is_pinned(part) || (part.len() == 40 && part.chars().all(|it| it.is_ascii_hexdigit()))
    };
    let is_fixed = url.split(['/', '=', '&', '?']).any(is_version);
    let files = cached(programs, &format!("base {url}"), is_fixed, |workspace, folder| {
        workspace.write(
            "repo/kustomization.yaml",
            serde_json::json!({ "resources": [url] }).to_string().as_bytes(),
        )?;
        let (program, verb) = programs.kustomize()?;
        let mut command = workspace.networked_command(&program);
        command.args([verb, "repo"]).env("GIT_ALLOW_PROTOCOL", "https:http:ssh");
        let objects =
            workspace.run(command, programs.time_limit).map_err(|it| unavailable(it, url))?;
        fs::create_dir(folder)?;
        Ok(fs::write(folder.join("objects.yaml"), objects)?)
    })?;
    Ok(files.into_iter().flat_map(|(_, bytes)| bytes).collect())
}

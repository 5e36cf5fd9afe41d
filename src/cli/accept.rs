//! `vctlint accept`.

use std::path::{Path, PathBuf};

use crate::common::{Problem, counted};
use crate::config::{Fingerprint, SETTINGS_FILE, record_acceptance};
use crate::controllers::built_in;
use crate::source::{self, Git};

pub fn accept(
    fingerprints: &[String],
    reason: &str,
    config: Option<&Path>,
) -> Result<String, Problem> {
    let fingerprints: Vec<_> =
        fingerprints.iter().map(|it| Fingerprint::read(it)).collect::<Result<_, _>>()?;
    if reason.trim().is_empty() {
        return Err(Problem::new("the reason is empty")
            .help("Say why the change is safe: reviewers read it."));
    }
    let file =
        config.map_or_else(own_settings, |it| Ok(it.canonicalize().unwrap_or(it.to_owned())))?;
    let new = record_acceptance(&file, &fingerprints, reason.trim(), &built_in())?;
    let name = config.map_or(SETTINGS_FILE.into(), Path::to_string_lossy);
    Ok(match new.len() {
        0 => format!("Already accepted in {name}.\n"),
        count => format!(
            "Accepted {} in {name}. Commit it with the change.\n",
            counted(count, "fingerprint")
        ),
    })
}

/// The repository's settings file; outside one, the file that `vctlint diff` reads.
fn own_settings() -> Result<PathBuf, Problem> {
    let root = source::work_tree_root(&Git::here()).unwrap_or_else(|| ".".into());
    let file = root.join(SETTINGS_FILE);
    if !file.is_symlink() {
        return Ok(file);
    }
    let is_inside = |real: &PathBuf| {
        root.canonicalize()
            .is_ok_and(|it| real.starts_with(&it) && !real.starts_with(it.join(".git")))
    };
    file.canonicalize().ok().filter(is_inside).ok_or_else(|| {
        Problem::new(format!("`{}` is a link to no file inside the repository", SETTINGS_FILE))
            .help("Replace it with the file itself.")
    })
}

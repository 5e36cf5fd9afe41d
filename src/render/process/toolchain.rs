//! Finding the renderers.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use super::certificates::Certificates;
use super::mirrors::Mirrors;
use crate::common::Problem;
use crate::render::cache::{DownloadCache, RenderCache};
use crate::render::failure::{Failure, FailureKind};

/// Which programs to run, and how. Never set by a file of the repository.
pub struct Toolchain {
    pub helm: Option<PathBuf>,
    pub kustomize: Option<PathBuf>,
    pub time_limit: Duration,
    pub may_fetch: bool,
    pub mirrors: Mirrors,
    pub certificates: Certificates,
    /// Whether the `command` of a deployment in the settings is run.
    pub may_run_commands: bool,
    /// Whether every reached deployment is built, however many have no storage.
    pub builds_all: bool,
    pub skips_schemas: OnceLock<bool>,
    pub cache: RenderCache,
    pub downloads: DownloadCache,
}

impl Toolchain {
    pub fn new(
        helm: Option<PathBuf>,
        kustomize: Option<PathBuf>,
        time_limit: Duration,
        may_fetch: bool,
    ) -> Self {
        Self {
            helm,
            kustomize,
            time_limit,
            may_fetch,
            mirrors: Mirrors::default(),
            certificates: Certificates::default(),
            may_run_commands: false,
            builds_all: false,
            skips_schemas: OnceLock::new(),
            downloads: DownloadCache::on_disk(),
            cache: RenderCache::default(),
        }
    }

    pub fn helm(&self) -> Result<PathBuf, Failure> {
        find_program(self.helm.as_deref().unwrap_or(Path::new("helm")))
            .ok_or_else(|| missing("helm", "Helm 3 or 4"))
    }

    /// The program and its first argument.
    pub fn kustomize(&self) -> Result<(PathBuf, &'static str), Failure> {
        let found = match &self.kustomize {
            Some(chosen) => find_program(chosen),
            None => {
                find_program(Path::new("kustomize")).or_else(|| find_program(Path::new("kubectl")))
            }
        };
        let program = found.ok_or_else(|| missing("kustomize", "kustomize or kubectl"))?;
        let is_kubectl = program.file_stem().is_some_and(|it| it == "kubectl");
        Ok((program, if is_kubectl { "kustomize" } else { "build" }))
    }
}

/// A relative entry of PATH could lead into the repository, so none is used.
pub fn find_program(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return std::path::absolute(program).ok().filter(|it| it.is_file());
    }
    let name = format!("{}{}", program.display(), env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH")?;
    env::split_paths(&path)
        .filter(|it| it.is_absolute())
        .map(|it| it.join(&name))
        .find(|it| it.is_file())
}

fn missing(flag: &str, what: &str) -> Failure {
    let help =
        format!("Install {what}, or name it with `--{flag}` or VCTLINT_{}.", flag.to_uppercase());
    Failure {
        kind: FailureKind::Environment,
        problem: Problem::new(format!("`{flag}` was not found")).help(help),
    }
}

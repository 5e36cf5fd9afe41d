//! Spares running a renderer twice on the same input: within one check, and from one to the next.
//! `downloads` does the same for what is fetched, in the same kind of store.

mod downloads;
pub mod secrets;
mod store;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{env, fs};

use sha2::{Digest, Sha256};

pub use self::downloads::{DownloadCache, Downloaded, Files, Logins, Obtained, unpack};
pub use self::store::digest;
use self::store::{Key, Store, cache_folder};
use super::failure::{Failure, FailureKind};
use super::process::{Invocation, Workspace};
use crate::common::Memo;

const FOLDER: &str = "renders";
const MOST_BYTES: u64 = 256_000_000;

/// Whoever asks second waits for the first.
type Shared<T> = Arc<OnceLock<T>>;

/// What renderers have printed, in this run and in earlier ones.
#[derive(Default)]
pub struct RenderCache {
    outputs: Memo<Key, Shared<Result<Arc<str>, Failure>>>,
    versions: Memo<PathBuf, Shared<Option<String>>>,
    store: Option<Store>,
}

impl RenderCache {
    /// One that outlives the process, if the user has a cache folder.
    pub fn on_disk() -> Self {
        let store = cache_folder().map(|cache| Store::new(cache.join(FOLDER), MOST_BYTES));
        Self { store, ..Self::default() }
    }

    /// For a render that may vary, and so is never stored.
    pub fn run_once(
        &self,
        invocation: &Invocation<'_>,
        time_limit: Duration,
    ) -> Result<String, Failure> {
        self.once(&digest(&invocation.to_bytes()), || invocation.run(time_limit))
    }

    pub fn load_or_run(
        &self,
        invocation: &Invocation<'_>,
        time_limit: Duration,
    ) -> Result<String, Failure> {
        let input = invocation.to_bytes();
        let digest = digest(&input);
        self.once(&digest, || {
            let entry = self.store.as_ref().and_then(|store| {
                Some((store, key(&digest, &self.versions(invocation, time_limit)?)))
            });
            let stored = entry.and_then(|(store, key)| String::from_utf8(store.read(&key)?).ok());
            if let Some(output) = stored.and_then(|it| secrets::put_back(&it, &input)) {
                return Ok(output);
            }
            // A failure is not stored: it may be the machine's, and its message may quote a Secret.
            let output = invocation.run(time_limit)?;
            if let Some((store, key)) = entry
                && let Some(stored) = secrets::take_out(&output, &input)
            {
                store.write(&key, stored.as_bytes());
            }
            Ok(output)
        })
    }

    fn once(
        &self,
        digest: &Key,
        run: impl FnOnce() -> Result<String, Failure>,
    ) -> Result<String, Failure> {
        let shared = self.outputs.get_or_default(digest);
        let output = shared.get_or_init(|| run().map(Arc::from)).clone();
        // The machine may do better the next time.
        if output.as_ref().is_err_and(|it| it.kind == FailureKind::Environment) {
            self.outputs.forget(digest);
        }
        output.map(|output| output.to_string())
    }

    fn versions(&self, invocation: &Invocation<'_>, time_limit: Duration) -> Option<Vec<String>> {
        let version = |program: &PathBuf| {
            let shared = self.versions.get_or_default(program);
            shared.get_or_init(|| version_of(program, time_limit)).clone()
        };
        [&invocation.program].into_iter().chain(&invocation.helm).map(version).collect()
    }
}

fn key(digest: &Key, versions: &[String]) -> Key {
    let rest = serde_json::json!([env!("CARGO_PKG_VERSION"), versions]).to_string();
    Sha256::new().chain_update(digest).chain_update(rest).finalize().into()
}

/// Helm, Kustomize and kubectl are all larger. A script or a shim that picks a version is not.
const SMALLEST_RENDERER_BYTES: u64 = 8 << 20;

/// `None` if the program does not say.
fn version_of(program: &Path, time_limit: Duration) -> Option<String> {
    let real = program.canonicalize().ok()?;
    let file = fs::metadata(&real).ok()?;
    let identity = format!("{} {} {:?}", real.display(), file.len(), file.modified().ok()?);
    // Asking takes nearly as long as a render. A version manager is linked under another name.
    if real.file_name() == program.file_name() && file.len() >= SMALLEST_RENDERER_BYTES {
        return Some(identity);
    }
    let workspace = Workspace::new().ok()?;
    let mut command = workspace.command(program);
    let is_kubectl = program.file_stem().is_some_and(|it| it == "kubectl");
    command.arg("version").args(is_kubectl.then_some("--client"));
    Some(format!("{identity} {}", workspace.run(command, time_limit).ok()?))
}

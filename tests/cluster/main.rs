//! Tests against a real control plane. docs/verification.md describes them.

#[path = "../support/mod.rs"]
mod support;

mod last_sync;
mod plane;

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use libtest_mimic::{Arguments, Trial};

use self::plane::Plane;

const SERVERS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];

/// A test's name and body.
type Test = (String, Box<dyn FnOnce(&Plane) + Send>);

fn main() -> ExitCode {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let missing = SERVERS
        .into_iter()
        .find(|name| std::env::split_paths(&path).all(|it| !it.join(name).is_file()));
    if let Some(missing) = missing {
        assert!(std::env::var_os("VCTLINT_NEEDS_CLUSTER").is_none(), "`{missing}` is not on PATH");
        eprintln!(
            "\n{0}\nLEFT OUT: all tests against a real control plane, as `{missing}` is not on \
             PATH.\nNo verdict and no remedy was verified. `scripts/test` installs the servers on \
             Linux.\n{0}\n",
            "!".repeat(80)
        );
    }
    let plane = Arc::new(OnceLock::new());
    let trials = last_sync::tests().into_iter().map(|(name, body)| {
        let plane = Arc::clone(&plane);
        let run = move || {
            body(plane.get_or_init(Plane::start));
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(missing.is_some())
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

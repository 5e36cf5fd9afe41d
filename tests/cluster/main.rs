//! Tests against a real control plane. docs/verification.md describes them.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod capabilities;
mod creation;
mod data;
mod differential;
mod drift;
mod effects;
mod force;
mod generator;
mod helm_remedies;
mod last_sync;
mod lifecycle;
mod node;
mod plane;
mod remedies;
mod replay;
mod tenant;
mod world;

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use libtest_mimic::{Arguments, Trial};

use self::plane::Plane;

const SERVERS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];

/// Most of a test's time goes to waiting for the controllers.
const TESTS_AT_ONCE: usize = 6;

struct Test {
    name: String,
    body: Box<dyn FnOnce(&Plane) + Send>,
    is_ignored: bool,
}

impl Test {
    fn new(name: impl Into<String>, body: impl FnOnce(&Plane) + Send + 'static) -> Self {
        Self { name: name.into(), body: Box::new(body), is_ignored: false }
    }
}

/// A number from the environment, for a longer run.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}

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
        return ExitCode::SUCCESS;
    }
    let plane = Arc::new(OnceLock::new());
    let tests = [
        capabilities::tests(),
        data::tests(),
        drift::tests(),
        force::tests(),
        last_sync::tests(),
        differential::tests(),
        lifecycle::tests(),
        replay::tests(),
        remedies::tests(),
        helm_remedies::tests(),
        creation::tests(),
    ];
    let trials = tests.into_iter().flatten().map(|Test { name, body, is_ignored }| {
        let plane = Arc::clone(&plane);
        let run = move || {
            body(plane.get_or_init(Plane::start));
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(is_ignored)
    });
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(TESTS_AT_ONCE);
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

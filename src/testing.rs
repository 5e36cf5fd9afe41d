//! Helpers for unit tests.

use proptest::test_runner::{Config, RngSeed};

use crate::path::RepoPath;
use crate::place::TextFile;
use crate::yaml::{self, Node};

/// The same cases on every run. `VCTLINT_MORE_CASES` multiplies their number.
pub fn seeded(cases: u32) -> Config {
    let factor = std::env::var("VCTLINT_MORE_CASES").map_or(1, |it| it.parse().unwrap());
    Config {
        cases: cases * factor,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn node(text: &str) -> Node {
    let file = TextFile::new(RepoPath::new("test.yaml"), text.to_owned());
    yaml::documents(&file).remove(0).unwrap()
}

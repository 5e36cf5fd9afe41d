//! The profiles in `rules/operators`, embedded at build time.

use std::sync::LazyLock;

use super::format::Profile;
use super::read::read_profile;
use crate::common::{RepoPath, TextFile};

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../../rules/operators/", $name, ".toml")))),*]
    };
}

const EMBEDDED: [(&str, &str); 10] = embedded![
    "cloudnative-pg",
    "crunchy-pgo",
    "dragonfly-operator",
    "eck",
    "mariadb-operator",
    "prometheus-operator",
    "rabbitmq-cluster-operator",
    "strimzi",
    "victoriametrics-operator",
    "zalando-postgres-operator",
];

/// A test sees to it that each of them can be read.
pub fn shipped_profiles() -> &'static [Profile] {
    static SHIPPED: LazyLock<Vec<Profile>> = LazyLock::new(|| {
        let files =
            EMBEDDED.map(|(name, text)| TextFile::new(RepoPath::new(name), text.to_owned()));
        files.iter().flat_map(read_profile).collect()
    });
    &SHIPPED
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_profile_can_be_read_and_cites_its_sources() {
        for (name, text) in EMBEDDED {
            let file = TextFile::new(RepoPath::new(name), text.to_owned());
            let profile = read_profile(&file).unwrap();
            assert_eq!(profile.target.name, name);
            let rows = profile.rows.iter().map(|row| &row.source);
            let sources = rows.chain(profile.sets.iter().map(|set| &set.source));
            assert!(sources.chain([&profile.repository]).all(Option::is_some), "{name}");
        }
        assert_eq!(std::fs::read_dir("rules/operators").unwrap().count(), EMBEDDED.len());
    }
}

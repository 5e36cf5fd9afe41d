//! The profiles in `rules/operators`. The build script embeds every file of that folder.

use std::sync::{Arc, LazyLock};

use super::format::Profile;
use super::read::read_unchecked;
use crate::common::{RepoPath, TextFile};

/// Each profile's name and text.
const EMBEDDED: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/operators.rs"));

fn file((name, text): &(&str, &str)) -> Arc<TextFile> {
    TextFile::new(RepoPath::new(name), (*text).to_owned())
}

/// A test sees to it that each of them can be read, and fits its example.
pub fn shipped_profiles() -> &'static [Profile] {
    static SHIPPED: LazyLock<Vec<Profile>> =
        LazyLock::new(|| EMBEDDED.iter().flat_map(|it| read_unchecked(&file(it))).collect());
    &SHIPPED
}

#[cfg(test)]
mod tests {
    use super::super::read::read_profile;
    use super::*;

    #[test]
    fn every_shipped_profile_fits_its_example_and_cites_its_sources() {
        let faults: Vec<String> = (EMBEDDED.iter())
            .filter_map(|it| Some(format!("{}: {}", it.0, read_profile(&file(it)).err()?.message)))
            .collect();
        assert!(faults.is_empty(), "{faults:#?}");
        for ((name, text), profile) in EMBEDDED.iter().zip(shipped_profiles()) {
            assert_eq!(profile.target.name, *name);
            assert!(text.contains("\nexample = "), "{name}");
            let rows = profile.rows.iter().map(|row| &row.source);
            let sources = rows.chain(profile.sets.iter().map(|set| &set.source));
            assert!(sources.chain([&profile.repository]).all(Option::is_some), "{name}");
        }
        assert_eq!(std::fs::read_dir("rules/operators").unwrap().count(), EMBEDDED.len());
    }
}

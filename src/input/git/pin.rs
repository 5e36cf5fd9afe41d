//! A revision that a deployer is pinned to, and the ref that it stands for.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use semver::{Prerelease, Version, VersionReq};

const TAGS: &str = "refs/tags/";
const BRANCHES: &str = "refs/heads/";
const ORIGIN: &str = "refs/remotes/origin/";

/// A revision that a source names, such as a tag or a range of versions.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Pin {
    /// A commit, a branch, a tag or a full ref.
    Name(String),
    Tag(String),
    Branch(String),
    /// The highest tag in it.
    Range(String),
    /// The highest tag in it that has all three parts of a version, as Flux demands.
    StrictRange(String),
    /// A version or range of a chart that is published from this repository.
    Chart {
        name: String,
        version: String,
    },
}

/// Full names, each with its commit.
#[derive(Default)]
pub struct Refs(BTreeMap<String, String>);

impl Pin {
    /// As Argo CD reads a `targetRevision`: `1.2` is a name, and `1.2.x` a range.
    pub fn of_revision(text: &str) -> Self {
        let has_wildcard = text.split('.').skip(1).any(|part| ["x", "X"].contains(&part));
        let may_be_range = has_wildcard || text.contains(['<', '>', '=', '~', '^', '*', '|', ' ']);
        match may_be_range && Range::parse(text).is_some() {
            true => Self::Range(text.to_owned()),
            false => Self::Name(text.to_owned()),
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Name(text)
            | Self::Tag(text)
            | Self::Branch(text)
            | Self::Range(text)
            | Self::StrictRange(text) => text,
            Self::Chart { version, .. } => version,
        }
    }

    /// The hash, if it may be one, even a short one.
    pub fn commit(&self) -> Option<&str> {
        let is_hash =
            |text: &&str| text.len() >= 7 && text.bytes().all(|it| it.is_ascii_hexdigit());
        if let Self::Name(text) = self { Some(text.as_str()).filter(is_hash) } else { None }
    }

    pub fn is_full_commit(&self) -> bool {
        self.commit().is_some_and(|hash| [40, 64].contains(&hash.len()))
    }

    pub fn is_range(&self) -> bool {
        match self {
            Self::Chart { version, .. } => matches!(Self::of_revision(version), Self::Range(_)),
            other => matches!(other, Self::Range(_) | Self::StrictRange(_)),
        }
    }

    /// Whether a chart of this version is what it asks for.
    pub fn takes_version(&self, version: &str) -> bool {
        let both = Range::parse(self.text()).zip(read_version(version));
        both.is_some_and(|(range, version)| range.holds(&version))
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl Refs {
    /// From lines as `git ls-remote` prints them. A branch of `origin` wins over the local one.
    pub fn parse(listing: &str) -> Self {
        let mut lines: Vec<_> = listing.lines().filter_map(|it| it.split_once('\t')).collect();
        lines.sort_by_key(|(_, name)| (name.starts_with(ORIGIN), name.ends_with("^{}")));
        let entry = |(commit, name): (&str, &str)| {
            (name.trim_end_matches("^{}").replacen(ORIGIN, BRANCHES, 1), commit.to_owned())
        };
        Self(lines.into_iter().filter(|(commit, _)| !commit.is_empty()).map(entry).collect())
    }

    /// The full name and the commit.
    pub fn find(&self, pin: &Pin) -> Option<(&str, &str)> {
        let named = |prefix: &str| self.0.get_key_value(&format!("{prefix}{pin}"));
        let (name, commit) = match pin {
            Pin::Name(_) => ["", BRANCHES, TAGS].into_iter().find_map(named),
            Pin::Tag(_) => named(TAGS),
            Pin::Branch(_) => named(BRANCHES),
            Pin::Range(range) => self.highest(range, read_version),
            Pin::StrictRange(range) => {
                self.highest(range, |tag| Version::parse(tag.strip_prefix('v').unwrap_or(tag)).ok())
            }
            Pin::Chart { name, version } => {
                let of_chart = |tag: &str| read_version(tag.strip_prefix(name)?.strip_prefix('-')?);
                self.highest(version, of_chart).or_else(|| self.highest(version, read_version))
            }
        }?;
        Some((name, commit))
    }

    fn highest(
        &self,
        range: &str,
        read: impl Fn(&str) -> Option<Version>,
    ) -> Option<(&String, &String)> {
        let range = Range::parse(range)?;
        let versions =
            self.0.iter().filter_map(|entry| Some((read(entry.0.strip_prefix(TAGS)?)?, entry)));
        versions.filter(|(version, _)| range.holds(version)).max().map(|(_, entry)| entry)
    }
}

/// A ref's name as people say it.
pub fn short_name(name: &str) -> &str {
    name.strip_prefix(TAGS).or(name.strip_prefix(BRANCHES)).unwrap_or(name)
}

/// Go's libraries take `v1.2` for 1.2.0, and `2026.01.05` for 2026.1.5.
fn read_version(text: &str) -> Option<Version> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, rest) = text.split_at_checked(text.find(['-', '+']).unwrap_or(text.len()))?;
    let numbers: Vec<u64> = numbers.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
    Version::parse(&format!("{}{rest}", numbers.into_iter().pad_using(3, |_| 0).join("."))).ok()
}

/// Alternatives, in the spelling of Go's Masterminds/semver, put into that of Cargo.
struct Range(Vec<Alternative>);

struct Alternative {
    wanted: VersionReq,
    /// Each `!=`.
    excluded: Vec<VersionReq>,
}

impl Range {
    fn parse(text: &str) -> Option<Self> {
        text.split("||").map(Alternative::parse).collect::<Option<_>>().map(Self)
    }

    /// A range that names one prerelease takes all of them.
    fn holds(&self, version: &Version) -> bool {
        let release = Version { pre: Prerelease::EMPTY, ..version.clone() };
        self.0.iter().any(|Alternative { wanted, excluded }| {
            let names_one = wanted.comparators.iter().any(|it| !it.pre.is_empty());
            (wanted.matches(version) || (names_one && wanted.matches(&release)))
                && !excluded.iter().any(|it| it.matches(version))
        })
    }
}

impl Alternative {
    fn parse(text: &str) -> Option<Self> {
        let text = match text.split_once(" - ") {
            Some((low, high)) => format!(">={low} <={high}"),
            None => text.replace("=>", ">=").replace("=<", "<=").replace("~>", "~"),
        };
        let (mut wanted, mut excluded, mut operator) = (Vec::new(), Vec::new(), "");
        for word in text.split([' ', ',']).filter(|it| !it.is_empty()) {
            let version = word.trim_start_matches(['<', '>', '=', '~', '^', '!']);
            operator = word.strip_suffix(version).filter(|it| !it.is_empty()).unwrap_or(operator);
            let bare = version.trim_start_matches('v');
            let is_wild = bare.split('.').any(|part| ["*", "x", "X"].contains(&part));
            let exactly = format!("{}{bare}", if is_wild { "" } else { "=" });
            match operator {
                _ if bare.is_empty() => continue,
                "!=" => excluded.push(VersionReq::parse(&exactly).ok()?),
                "" => wanted.push(exactly),
                _ => wanted.push(format!("{operator}{bare}")),
            }
            operator = "";
        }
        let is_open = wanted.is_empty() && !excluded.is_empty();
        let wanted = if is_open { VersionReq::STAR } else { wanted.join(",").parse().ok()? };
        Some(Self { wanted, excluded })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_revision_finds_the_ref_that_argo_cd_finds() {
        let tags =
            ["v1.0.0", "1.2", "v1.10.0", "v1.9.3", "v2.0.0", "v2.1.0-rc.1", "db-3.0.0", "0.01.05"];
        let listing = tags.map(|tag| format!("a\trefs/tags/{tag}\n")).concat()
            + "b\trefs/remotes/origin/prod\nc\trefs/heads/prod\nd\trefs/tags/v2.0.0^{}\n";
        let refs = Refs::parse(&listing);
        let find = |text| refs.find(&Pin::of_revision(text)).map(|it| (short_name(it.0), it.1));
        for (revision, name) in [
            ("1.x", "v1.10.0"),
            ("v1.9.*", "v1.9.3"),
            ("~1.9", "v1.9.3"),
            (">= 1.0.0 < 1.10", "v1.9.3"),
            (">=1.0.0, <1.5.0 || 7.x", "1.2"),
            ("1.0 - 1.9.5", "v1.9.3"),
            ("*", "v2.0.0"),
            ("1.x != 1.10.0", "v1.9.3"),
            ("!=2.x", "v1.10.0"),
            ("~> 1.9", "v1.9.3"),
            ("=>1.0.0 =<1.2.0", "1.2"),
            ("0.x", "0.01.05"),
            (">=1.0.0-0", "v2.1.0-rc.1"),
            ("1.2", "1.2"),
        ] {
            assert_eq!(find(revision).map(|it| it.0), Some(name), "{revision}");
        }
        assert_eq!([find("1.0.0"), find("3.x")], [None, None]);
        assert_eq!([find("prod"), find("v2.0.0")], [Some(("prod", "b")), Some(("v2.0.0", "d"))]);
        let strict = refs.find(&Pin::StrictRange("<1.5.0".into()));
        assert_eq!(strict, Some(("refs/tags/v1.0.0", "a")));
        let chart = Pin::Chart { name: "db".into(), version: "3.0.0".into() };
        assert_eq!(refs.find(&chart), Some(("refs/tags/db-3.0.0", "a")));
    }
}

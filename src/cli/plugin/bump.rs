//! Tells the commits that only swap one tag, digest or checksum for another. They are most of a
//! long history, and make no PVC that a later one could take away again.

use crate::model::k8s::Quantity;

/// The ends of keys whose value may name storage, or choose the files that are rendered.
const DECIDING_KEYS: [&str; 11] = [
    "name",
    "namespace",
    "prefix",
    "suffix",
    "class",
    "claim",
    "version",
    "path",
    "resources",
    "components",
    "bases",
];
/// A chart's own versions, which are not indented as those of its dependencies are.
const OWN_VERSIONS: [&str; 2] = ["version:", "appVersion:"];
/// Their value is no count, even if it is a number.
const TAG_KEYS: [&str; 2] = ["tag", "appversion"];

/// `patch` has no lines of context.
pub fn is_bump(patch: &str) -> bool {
    let (mut old, mut new, mut is_header) = (Vec::new(), Vec::new(), true);
    for line in patch.lines().chain(["@@"]) {
        match line.split_at_checked(1) {
            Some(("@", _)) => {
                if old.len() != new.len() || !old.drain(..).zip(new.drain(..)).all(is_bumped_line) {
                    return false;
                }
                is_header = false;
            }
            _ if line.starts_with("diff ") => is_header = true,
            Some(("-" | "+", _)) if is_header => {}
            Some(("-", text)) => old.push(text),
            Some(("+", text)) => new.push(text),
            None | Some(("\\", _)) => {}
            _ if line.starts_with("index ") => {}
            // A file is added, removed or binary.
            _ => return false,
        }
    }
    true
}

fn is_bumped_line((old, new): (&str, &str)) -> bool {
    if old.split(' ').count() != new.split(' ').count() {
        return false;
    }
    let is_own_version = OWN_VERSIONS.iter().any(|key| old.starts_with(key));
    let mut key = None;
    for (before, after) in old.split(' ').zip(new.split(' ')) {
        if before == after {
            key = before.strip_suffix(':').map(|it| bare(it).to_lowercase()).or(key);
            continue;
        }
        let Some(key) = &key else { return false };
        let is_any = |keys: &[&str]| keys.iter().any(|it| key.ends_with(it));
        let is_tag = |word: &str| {
            word.contains(|letter: char| letter.is_ascii_digit())
                && !word.contains("://")
                && !word.ends_with(':')
                && (is_any(&TAG_KEYS) || bare(word).parse::<Quantity>().is_err())
        };
        if (is_any(&DECIDING_KEYS) && !is_own_version) || !is_tag(before) || !is_tag(after) {
            return false;
        }
    }
    true
}

fn bare(word: &str) -> &str {
    word.trim_matches(['"', '\'', ',', '{', '}', '[', ']'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(old: &str, new: &str) -> String {
        format!("\ndiff --git a a\nindex 1..2\n--- a\n+++ a\n@@ -1 +1 @@\n-{old}\n+{new}\n")
    }

    #[test]
    fn only_tags_are_bumped() {
        for (line, old, new, expected) in [
            ("  - image: db:%", "1.2", "1.3@sha256:ab12", true),
            ("  newTag: '%'", "41", "42", true),
            ("data: {build: %}", "a1f", "77c", true),
            ("version: %", "1.0.0", "1.0.1", true),
            ("    version: %", "1.0.0", "2.0.0", false),
            ("  replicas: %", "2", "3", false),
            ("  size: \"%\"", "1Gi", "2Gi", false),
            ("  enabled: %", "false", "true", false),
            ("metadata: {name: %}", "data-1", "data-2", false),
            ("  - ../%", "v1", "v2", false),
            ("  image: db:1%", "", "\n+  persistence: {}", false),
        ] {
            let patch = patch(&line.replace('%', old), &line.replace('%', new));
            assert_eq!(is_bump(&patch), expected, "{patch}");
        }
        assert!(!is_bump("\ndiff --git a a\nindex 1..2\nBinary files a and a differ\n"));
    }
}

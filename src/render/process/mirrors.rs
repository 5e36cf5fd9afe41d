//! Where to download from in place of the addresses that the repository names.

use percent_encoding::percent_decode_str;

use crate::common::{HIDDEN, Problem};

/// Each start of an address, with what takes its place. Neither ends in `/`.
#[derive(Default)]
pub struct Mirrors(Vec<(String, String)>);

impl Mirrors {
    /// Each of `lists` holds `FROM=TO` pairs, between commas or white space.
    pub fn parse(lists: &[String]) -> Result<Self, Problem> {
        let is_gap = |letter: char| letter == ',' || letter.is_whitespace();
        let pairs = lists.iter().flat_map(|list| list.split(is_gap)).filter(|it| !it.is_empty());
        let pair = |(index, text): (usize, &str)| {
            let (from, to) = text.split_once('=').unwrap_or_default();
            let [from, to] = [from, to].map(|it| it.trim_end_matches('/').to_owned());
            // The text is not shown, since it may hold a login.
            let problem = Problem::new(format!("mirror {} is not `FROM=TO`", index + 1)).help(
                "In `--mirror` or VCTLINT_MIRRORS, write \
                 `https://charts.example.com=https://mirror.example.com/charts`.",
            );
            if from.is_empty() || to.is_empty() { Err(problem) } else { Ok((from, to)) }
        };
        pairs.enumerate().map(pair).collect::<Result<_, _>>().map(Self)
    }

    /// `url` at the mirror that matches most of it, or else as it is.
    pub fn address(&self, url: &str) -> String {
        let (scheme, bare) = url.split_at(url.find("://").map_or(0, |at| at + "://".len()));
        let mirrored = self.0.iter().filter_map(|(from, to)| {
            let rest = url.strip_prefix(from).or_else(|| bare.strip_prefix(from))?;
            // `https://example.com` must not match `https://example.community`.
            let is_whole = rest.is_empty() || rest.starts_with(['/', '?']) || is_git_suffix(rest);
            let scheme = if to.contains("://") || to.contains('@') { "" } else { scheme };
            let rest = match rest {
                _ if from.ends_with(':') && !to.ends_with(':') => format!("/{rest}"),
                _ if to.ends_with(':') => rest.trim_start_matches('/').to_owned(),
                _ if to.ends_with(".git") => rest.strip_prefix(".git").unwrap_or(rest).to_owned(),
                _ => rest.to_owned(),
            };
            let matched = from.split_once("://").map_or(&**from, |it| it.1).len();
            (is_whole || from.ends_with(':')).then(|| (matched, format!("{scheme}{to}{rest}")))
        });
        mirrored.max_by_key(|it| it.0).map_or_else(|| url.to_owned(), |it| it.1)
    }

    pub fn may_hold_logins(&self) -> bool {
        !self.private_words().is_empty()
    }

    /// A program's message, with no more of a mirror's address than its host. A token in a path
    /// looks like any other folder, and programs spell an address in many ways.
    pub fn left_out_of(&self, message: &str) -> String {
        let private = self.private_words();
        let hide = |piece: &str| {
            let word = piece.trim_end_matches(is_between_words);
            if private.iter().any(|it| it.eq_ignore_ascii_case(word)) {
                piece.replacen(word, HIDDEN, 1)
            } else {
                piece.to_owned()
            }
        };
        let shown = |text: &str| {
            if private.is_empty() || !text.contains(['/', '@', '%', '=']) {
                return text.to_owned();
            }
            let decoded = percent_decode_str(text).decode_utf8_lossy();
            decoded.split_inclusive(is_between_words).map(hide).collect()
        };
        message.split_inclusive(' ').map(shown).collect()
    }

    /// The words before and after the host of each mirror.
    fn private_words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (_, to) in &self.0 {
            let bare = to.split_once("://").map_or(to.as_str(), |it| it.1);
            let (login, place) = bare.rsplit_once('@').unwrap_or(("", bare));
            let path = place.split_once(['/', '?']).unwrap_or_default().1;
            for part in [login, path] {
                let part = percent_decode_str(part).decode_utf8_lossy();
                words.extend(part.split(is_between_words).map(str::to_owned));
            }
        }
        words.retain(|word| !word.is_empty());
        words
    }

    /// The mirrors as settings of git, for the repositories that a download names in its turn.
    pub fn git_settings(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().filter_map(|(from, _)| {
            let from = match from {
                _ if from.ends_with(':') => from.clone(),
                _ if from.contains(':') && from.contains(['/', '@']) => format!("{from}/"),
                _ => format!("https://{from}/"),
            };
            let to = self.address(&from);
            // Git would map an address that is at the mirror already.
            (!to.starts_with(&from)).then(|| (format!("url.{to}.insteadOf"), from))
        })
    }
}

fn is_between_words(letter: char) -> bool {
    !letter.is_alphanumeric()
}

fn is_git_suffix(rest: &str) -> bool {
    rest.strip_prefix(".git").is_some_and(|it| it.is_empty() || it.starts_with(['/', '?']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_match_of_whole_parts_wins() {
        let list = "https://a.test/=https://m.test/a, https://a.test/x=oci://m.test/x\n\
                    r.test=m.test/r git@g.test:=https://m.test/g";
        let mirrors = Mirrors::parse(&[list.to_owned()]).unwrap();
        for (url, expected) in [
            ("https://a.test", "https://m.test/a"),
            ("https://a.test/x/db", "oci://m.test/x/db"),
            ("https://a.test/x.git", "oci://m.test/x.git"),
            ("https://a.test/xy", "https://m.test/a/xy"),
            ("https://a.testing/x", "https://a.testing/x"),
            ("oci://r.test/db", "oci://m.test/r/db"),
            ("oci://r.test:5000/db", "oci://r.test:5000/db"),
            ("git@g.test:team/db.git", "https://m.test/g/team/db.git"),
        ] {
            assert_eq!(mirrors.address(url), expected);
        }
    }

    #[test]
    fn a_message_shows_no_more_of_a_mirror_than_its_host() {
        let mirrors = Mirrors::parse(&["a.test=oci://m.test:5000/chart/t0k%2Ben".to_owned()]);
        let message = "no chart at http://m.test:5000/v2/chart/t0k+en/db, scope=chart%2Ft0k%2Ben";
        let shown = "no chart at http://m.test:5000/v2/…/…+…/db, scope=…/…+…";
        assert_eq!(mirrors.unwrap().left_out_of(message), shown);
    }
}

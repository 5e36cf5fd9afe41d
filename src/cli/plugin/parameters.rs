//! The plugin's parameters that steer the check.

use crate::common::Problem;
use crate::common::yaml::Node;
use crate::discover::argocd::plugin;
use crate::input::config::Fingerprint;

const NAMES: [&str; 6] = ["mode", "since", "max-replay", "accept", "warn-only", "strict"];
const DEFAULT_MAX_REPLAY: usize = 40;

#[derive(Clone, Copy)]
pub enum Mode {
    Replay,
    LastSync,
}

pub struct Parameters {
    pub mode: Mode,
    pub since: Option<String>,
    pub max_replay: usize,
    pub accepted: Vec<Fingerprint>,
    pub warns_only: bool,
    pub is_strict: bool,
}

impl Parameters {
    pub fn read(all: &[Node]) -> Result<Self, Problem> {
        let known = || NAMES.into_iter().chain(plugin::BLOCKS.map(|it| it.0));
        let mut names = all.iter().map(|it| it.text_at("name").unwrap_or_default());
        if let Some(name) = names.find(|name| known().all(|it| it != *name)) {
            return Err(Problem::unknown("parameter", name, known()));
        }
        let named =
            |name: &'static str| all.iter().filter(move |it| it.text_at("name") == Some(name));
        let text = |name| {
            let texts = named(name).filter_map(|it| it.text_at("string"));
            texts.map(str::trim).rfind(|it| !it.is_empty())
        };
        let invalid = |name: &'static str, wanted: &str| {
            Problem::new(format!("the parameter `{name}` is `{}`", text(name).unwrap_or_default()))
                .help(format!("Write {wanted}."))
        };
        let flag = |name| {
            text(name).map_or(Ok(false), str::parse).map_err(|_| invalid(name, "true or false"))
        };
        let is_commit_id =
            |word: &str| word.len() >= 7 && word.bytes().all(|it| it.is_ascii_hexdigit());
        let fingerprints =
            named("accept").flat_map(|it| it.items_at("array").iter().chain(it.get("string")));
        let fingerprints = fingerprints
            .filter_map(Node::text)
            .flat_map(|it| it.split([' ', ',', '\n']))
            .filter(|it| !it.is_empty());
        Ok(Self {
            mode: match text("mode") {
                None | Some("replay") => Mode::Replay,
                Some("last-sync") => Mode::LastSync,
                Some(_) => return Err(invalid("mode", "replay or last-sync")),
            },
            // A branch would move along with head, and leave nothing to compare.
            since: match text("since") {
                Some(since) if !is_commit_id(since) => return Err(invalid("since", "a commit id")),
                since => since.map(str::to_owned),
            },
            max_replay: (text("max-replay").map_or(Some(DEFAULT_MAX_REPLAY), |it| it.parse().ok()))
                .filter(|it| (1..=1_000_000).contains(it))
                .ok_or_else(|| invalid("max-replay", "a number of commits"))?,
            accepted: fingerprints.map(Fingerprint::read).collect::<Result<_, _>>()?,
            warns_only: flag("warn-only")?,
            is_strict: flag("strict")?,
        })
    }
}

//! A checkout in CI, which may hold just one commit: fetches no more than a base needs.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::git::Git;
use crate::common::Problem;

/// How far back to look for a merge base before the whole history is fetched.
const DEPTHS: [&str; 3] = ["--deepen=50", "--deepen=1000", "--unshallow"];

pub struct Checkout {
    pub git: Git,
    /// The server's address and a token, for a checkout that kept no credentials.
    pub login: Option<(String, String)>,
}

impl Checkout {
    /// HEAD, then its parents. A shallow clone hides those from all but the commit's own text.
    pub fn head(&self) -> Result<(String, Vec<String>), Problem> {
        let missing = || {
            Problem::new("no commit is checked out")
                .help("Run actions/checkout first, on a runner that has git.")
        };
        let head = self.git.commit("HEAD")?.ok_or_else(missing)?;
        let text = self.git.answer(&["cat-file", "commit", &head])?.ok_or_else(missing)?;
        let headers = text.lines().take_while(|it| !it.is_empty());
        Ok((head, headers.filter_map(|it| it.strip_prefix("parent ")).map(str::to_owned).collect()))
    }

    /// The commit of a hash, a branch or a tag, fetched if it is missing.
    pub fn obtain(&self, revision: &str) -> Result<String, Problem> {
        for name in [revision, &format!("refs/remotes/origin/{revision}")] {
            if let Some(commit) = self.git.commit(name)? {
                return Ok(commit);
            }
        }
        // A depth would turn a full clone shallow.
        let depth = self.git.is_shallow()?.then_some("--depth=1");
        self.fetch(depth, &[revision.strip_prefix("origin/").unwrap_or(revision)])?;
        self.git
            .commit("FETCH_HEAD")?
            .ok_or_else(|| Problem::new(format!("`{revision}` is no commit")))
    }

    pub fn merge_base(&self, revision: &str, head: &str) -> Result<String, Problem> {
        let other = self.obtain(revision)?;
        for depth in DEPTHS {
            if self.git.answer(&["merge-base", &other, head])?.is_some()
                || !self.git.is_shallow()?
            {
                break;
            }
            self.fetch(Some(depth), &[&other, head])?;
        }
        self.git.answer(&["merge-base", &other, head])?.ok_or_else(|| {
            Problem::new(format!("`{revision}` and head have no common ancestor"))
                .help("Set the `base` input.")
        })
    }

    fn fetch(&self, depth: Option<&str>, wanted: &[&str]) -> Result<(), Problem> {
        let mut args = vec!["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        args.extend(depth.into_iter().chain(["--", "origin"]).chain(wanted.iter().copied()));
        let mut env = vec![("GIT_TERMINAL_PROMPT", "0".to_owned())];
        let fetched = self.git.output_with(&env, &args).or_else(|problem| {
            let (server, token) = self.login.as_ref().ok_or(problem)?;
            // In the environment, so that the token is in no file and no list of processes.
            let login = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
            env.extend([
                ("GIT_CONFIG_COUNT", "1".to_owned()),
                ("GIT_CONFIG_KEY_0", format!("http.{server}/.extraheader")),
                ("GIT_CONFIG_VALUE_0", format!("AUTHORIZATION: basic {login}")),
            ]);
            self.git.output_with(&env, &args)
        });
        fetched.map(drop).map_err(|problem| {
            Problem::new(format!(
                "cannot fetch the base {}: {}",
                wanted.first().unwrap_or(&""),
                problem.message
            ))
            .help(
                "Give the token `contents: read`, or check out with `fetch-depth: 0`. After a \
                 force-push the old commit may be gone: set the `base` input.",
            )
        })
    }
}

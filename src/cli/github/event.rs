//! The event that started the workflow, and the base that it implies.

use serde_json::Value;
use strum::EnumString;

use crate::cli::environment::variable;
use crate::common::Problem;
use crate::input::git::{Base, Git};

pub struct Event {
    trigger: Trigger,
    payload: Value,
}

#[derive(EnumString)]
#[strum(serialize_all = "snake_case")]
enum Trigger {
    PullRequest,
    PullRequestTarget,
    Push,
    MergeGroup,
    #[strum(disabled)]
    Other(String),
}

impl Event {
    pub fn read() -> Result<Self, Problem> {
        let (name, file) =
            variable("GITHUB_EVENT_NAME").zip(variable("GITHUB_EVENT_PATH")).ok_or_else(|| {
                Problem::new("this is not a GitHub Actions job")
                    .help("Elsewhere, run `vctlint --format github`.")
            })?;
        let payload = std::fs::read(&file).and_then(|it| Ok(serde_json::from_slice(&it)?));
        let payload = payload
            .map_err(|error| Problem::new(format!("cannot read the event `{file}`: {error}")))?;
        Ok(Self { trigger: name.parse().unwrap_or(Trigger::Other(name)), payload })
    }

    pub fn pull_request(&self) -> Option<u64> {
        self.payload.pointer("/pull_request/number")?.as_u64()
    }

    pub fn deletes_a_ref(&self) -> bool {
        matches!(self.trigger, Trigger::Push)
            && self.payload.get("deleted") == Some(&Value::Bool(true))
    }

    fn text(&self, pointer: &str) -> Result<&str, Problem> {
        let text = self.payload.pointer(pointer).and_then(Value::as_str);
        text.ok_or_else(|| {
            Problem::new(format!("the event has no `{pointer}`")).help("Set the `base` input.")
        })
    }

    /// Fetches the base, if the checkout lacks it.
    pub fn base(&self, git: &Git, chosen: Option<&str>) -> Result<Base, Problem> {
        let (head, parents) = git.head_and_parents()?;
        let holds_head = |revision| git.obtain_merge_base(revision, &head).map(|it| it == head);
        let at = |revision, name| git.obtain(revision).map(|commit| Base::at(&commit, name));
        let forked = |revision: &str, name: &str| {
            let commit = git.obtain_merge_base(revision, &head);
            commit.map(|it| Base::at(&it, &format!("the merge base with {name}")))
        };
        let base = match (&self.trigger, chosen) {
            (Trigger::PullRequestTarget, _) => {
                return Err(Problem::new(
                    "`pull_request_target` checks out the default branch, so there is nothing to \
                     compare",
                )
                .help("Use `on: pull_request`."));
            }
            (_, Some(revision)) if holds_head(revision)? => {
                return Err(Problem::new(format!(
                    "the base `{revision}` holds the checked-out commit, so there is nothing to \
                     compare"
                ))
                .help("On a push, leave out the `base` input."));
            }
            (_, Some(revision)) => forked(revision, revision)?,
            (Trigger::PullRequest, None) => {
                let target = self.text("/pull_request/base/ref")?;
                match parents.as_slice() {
                    // The payload's base need not be what GitHub merged into.
                    [first, second] if second == self.text("/pull_request/head/sha")? => {
                        at(first, target)?
                    }
                    _ if holds_head(self.text("/pull_request/base/sha")?)? => {
                        return Err(Problem::new("the checkout holds nothing of the pull request")
                            .help("Leave out the `ref` of actions/checkout."));
                    }
                    _ => forked(self.text("/pull_request/base/sha")?, target)?,
                }
            }
            (Trigger::MergeGroup, None) => {
                at(self.text("/merge_group/base_sha")?, "ahead in the queue")?
            }
            (Trigger::Push, None) => {
                let (before, default) =
                    (self.text("/before")?, self.text("/repository/default_branch")?);
                match before.bytes().all(|it| it == b'0') {
                    false => at(before, "before the push")?,
                    true if self.text("/ref")? == format!("refs/heads/{default}") => {
                        Base::nothing("the first push")
                    }
                    true => forked(default, default)?,
                }
            }
            (Trigger::Other(name), None) => {
                return Err(Problem::new(format!("the event `{name}` implies no base"))
                    .help("Set the `base` input."));
            }
        };
        let branches = [
            "/repository/default_branch",
            "/pull_request/base/ref",
            "/merge_group/base_ref",
            "/ref",
        ];
        let branches = branches.into_iter().filter_map(|it| self.text(it).ok());
        Ok(base.chosen_as(chosen).deploying(branches))
    }
}

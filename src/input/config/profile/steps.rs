//! A profile's remedy: `[[step]]` tables, or the short form in `remedy`.

use strum::{AsRefStr, VariantArray};

use super::pattern::{Pattern, Piece};
use crate::common::Problem;
use crate::input::config::toml_file::Item;
use crate::model::remedy::{Action, Precondition, Step};

const PLACEHOLDERS: [&str; 5] = ["name", "set", "claim", "kubectl", "grow"];
const ACTIONS: [(&str, Action); 4] = [
    ("run", Action::Run),
    ("edit", Action::Edit),
    ("sync", Action::Sync),
    ("manual", Action::Manual),
];

/// A precondition that a step of a profile can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, VariantArray)]
pub enum StepRequirement {
    #[strum(serialize = "another-replica-has-the-data")]
    AnotherReplica,
    #[strum(serialize = "data-is-copied")]
    Copied,
    #[strum(serialize = "data-is-not-needed")]
    NotNeeded,
    #[strum(serialize = "pvcs-are-not-pruned")]
    NotPruned,
    #[strum(serialize = "pvcs-are-unused")]
    Unused,
    #[strum(serialize = "replacement-is-ready")]
    Ready,
    #[strum(serialize = "outage-is-acceptable")]
    Outage,
}

/// A step whose placeholders are still to be filled in.
pub struct StepPattern {
    action: Action,
    text: Pattern,
    commands: Vec<Pattern>,
    destroys_data: bool,
    restarts_pods: bool,
    requires: Vec<StepRequirement>,
}

impl StepPattern {
    /// `judge` says what git shows about each of its preconditions.
    pub fn fill(
        &self,
        value: impl Fn(&Piece) -> String,
        judge: impl Fn(StepRequirement) -> Precondition,
    ) -> Step {
        let mut step = Step::new(self.action, self.text.fill(&value));
        step.commands = self.commands.iter().map(|command| command.fill(&value)).collect();
        if self.destroys_data {
            // A step that does not say what makes it safe is safe only with a backup.
            let guard = self.requires.iter().find(|it| it.guards_data());
            step = step.destroying(judge(guard.copied().unwrap_or(StepRequirement::NotNeeded)));
        }
        if self.restarts_pods {
            step = step.restarting();
        }
        step.requiring(self.requires.iter().copied().map(judge))
    }
}

impl StepRequirement {
    fn guards_data(self) -> bool {
        matches!(self, Self::AnotherReplica | Self::Copied | Self::NotNeeded)
    }
}

/// The remedy of a profile or of a row. It is empty if `table` has none.
pub fn read_remedy(table: &Item<'_>) -> Result<Vec<StepPattern>, Problem> {
    let steps = table.tables("step")?;
    match table.get("remedy") {
        None => steps.iter().map(typed_step).collect(),
        Some(text) if steps.is_empty() => text.parse(short_form),
        Some(text) => Err(text.blame_key(
            Problem::new("there is both a `remedy` and a `step`")
                .help("Move the text of `remedy` into a step of its own."),
        )),
    }
}

fn pattern(text: &str) -> Result<Pattern, Problem> {
    Pattern::parse(text, &PLACEHOLDERS)
}

fn typed_step(table: &Item<'_>) -> Result<StepPattern, Problem> {
    table.allow_only(&[
        "text",
        "action",
        "commands",
        "destroys-data",
        "restarts-pods",
        "requires",
    ])?;
    let usual = if table.all("commands").is_empty() { Action::Manual } else { Action::Run };
    let flag = |key| table.get(key).map_or(Ok(false), |flag| flag.flag());
    Ok(StepPattern {
        action: table.get("action").map_or(Ok(usual), |name| name.choice("action", &ACTIONS))?,
        text: table.require("text", "a step", r#""What to do.""#)?.parse(pattern)?,
        commands: table.each("commands", |line| line.parse(pattern))?,
        destroys_data: flag("destroys-data")?,
        restarts_pods: flag("restarts-pods")?,
        requires: table.each("requires", |it| it.variant("precondition"))?,
    })
}

/// One step to a line, with its commands indented beneath it.
fn short_form(text: &str) -> Result<Vec<StepPattern>, Problem> {
    // Stored profiles have no other way to say so, and their steps must not turn out harmless.
    const DESTROYS_DATA: &str = "destroys";
    let mut steps: Vec<StepPattern> = Vec::new();
    for line in text.lines() {
        match (line.strip_prefix("  "), steps.last_mut()) {
            (Some(command), Some(step)) => {
                step.action = Action::Run;
                step.commands.push(pattern(command)?);
            }
            _ => steps.push(StepPattern {
                action: Action::Manual,
                text: pattern(line)?,
                commands: vec![],
                destroys_data: line.contains(DESTROYS_DATA),
                restarts_pods: false,
                requires: vec![],
            }),
        }
    }
    Ok(steps)
}

//! One step of a remedy.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub action: Action,
    pub text: String,
    /// For a POSIX shell, to be run in order.
    pub commands: Vec<String>,
    /// Whether any way of taking the step that its text offers can.
    pub destroys_data: bool,
    pub restarts_pods: bool,
    /// Whether a deployer that syncs by itself would undo it.
    #[serde(skip)]
    pub needs_sync_paused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Run,
    /// Changes something in git first.
    Edit,
    /// The change under review is synced.
    Sync,
    /// Needs a person.
    Manual,
}

impl Step {
    pub fn new(action: Action, text: impl Into<String>) -> Self {
        Self {
            action,
            text: text.into(),
            commands: vec![],
            destroys_data: false,
            restarts_pods: false,
            needs_sync_paused: false,
        }
    }

    pub fn manual(text: impl Into<String>) -> Self {
        Self::new(Action::Manual, text)
    }

    pub fn edit(text: impl Into<String>) -> Self {
        Self::new(Action::Edit, text)
    }

    pub fn run(text: impl Into<String>, commands: impl IntoIterator<Item = String>) -> Self {
        Self { commands: commands.into_iter().collect(), ..Self::new(Action::Run, text) }
    }

    /// Commands that delete data. They can be pasted, so the text warns before all else.
    pub fn run_destructive(text: &str, commands: impl IntoIterator<Item = String>) -> Self {
        Self::run(format!("THIS DESTROYS DATA. {text}"), commands).destroying()
    }

    pub fn sync() -> Self {
        Self::new(Action::Sync, "Sync this change.")
    }

    pub fn needing_sync_paused(self) -> Self {
        Self { needs_sync_paused: true, ..self }
    }

    pub fn destroying(self) -> Self {
        Self { destroys_data: true, ..self }
    }

    pub fn restarting(self) -> Self {
        Self { restarts_pods: true, ..self }
    }
}

/// Advice that neither destroys data nor restarts pods.
impl From<String> for Step {
    fn from(text: String) -> Self {
        Self::manual(text)
    }
}

impl From<&str> for Step {
    fn from(text: &str) -> Self {
        Self::manual(text)
    }
}

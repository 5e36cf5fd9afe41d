//! A remedy as ordered steps. vctlint prints them, and never runs them.

use serde::Serialize;

use crate::deployer::{Ending, Tool};
use crate::deployment::Deployment;
use crate::words::shell_word;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub action: Action,
    pub text: String,
    /// For a POSIX shell, to be run in order.
    pub commands: Vec<String>,
    pub destroys_data: bool,
    pub restarts_pods: bool,
    /// Whether a deployer that syncs by itself would undo it.
    #[serde(skip)]
    is_contested: bool,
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
            is_contested: false,
        }
    }

    pub fn run(text: impl Into<String>, commands: impl IntoIterator<Item = String>) -> Self {
        Self { commands: commands.into_iter().collect(), ..Self::new(Action::Run, text) }
    }

    pub fn sync() -> Self {
        Self::new(Action::Sync, "Sync this change.")
    }

    pub fn contested(self) -> Self {
        Self { is_contested: true, ..self }
    }

    pub fn destroying(self) -> Self {
        Self { destroys_data: true, text: format!("THIS DESTROYS DATA. {}", self.text), ..self }
    }

    pub fn restarting(self) -> Self {
        Self { restarts_pods: true, ..self }
    }
}

/// Help as steps: one for each line of prose, with the commands beneath it.
pub fn from_help(help: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for line in help.lines() {
        match (line.strip_prefix("  "), steps.last_mut()) {
            (Some(command), Some(step)) => {
                step.action = Action::Run;
                step.commands.push(command.to_owned());
            }
            _ => steps.push(Step {
                destroys_data: line.contains("destroys"),
                ..Step::new(Action::Manual, line)
            }),
        }
    }
    steps
}

/// Steps as help: numbered, each with its commands beneath it.
pub fn as_help(steps: &[Step], has_commands: bool) -> String {
    let lines = steps.iter().zip(1..).flat_map(|(step, number)| {
        [format!("{number}. {}", step.text)].into_iter().chain(
            step.commands.iter().filter(move |_| has_commands).map(|it| format!("     {it}")),
        )
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Keeps the deployer from syncing between the first step that it would undo and the sync.
pub fn around_deployer(steps: &mut Vec<Step>, deployment: &Deployment) {
    let deployer = &deployment.deployer;
    let Some(sync) = steps.iter().position(|it| it.action == Action::Sync) else { return };
    let Some(first) = steps.iter().take(sync).position(|it| it.is_contested) else { return };
    let (name, namespace) = (shell_word(&deployer.owner), deployer.owner_namespace.as_deref());
    let (pause, apply, resume) = match deployer.tool {
        Tool::Argo if !deployer.argo.is_automated => {
            (None, vec![format!("argocd app sync {name}")], None)
        }
        Tool::Argo => {
            let flags = [
                ("--auto-prune", deployer.no_prune.is_none()),
                ("--self-heal", deployer.argo.heals),
                ("--allow-empty", deployer.argo.allows_empty),
            ];
            let flags: String =
                flags.iter().filter(|it| it.1).map(|it| format!(" {}", it.0)).collect();
            let set = |policy: &str| [format!("argocd app set {name} --sync-policy {policy}")];
            let pause = Step::run(
                "Pause Argo CD's auto-sync. If a parent Application or an ApplicationSet would \
                 turn it on again, pause it in git instead.",
                set("none"),
            );
            // No `--prune`: under label tracking, PVCs whose set is gone are Argo CD's to prune.
            (
                Some(pause),
                vec![format!("argocd app sync {name}")],
                Some(Step::run("Resume auto-sync.", set(&format!("automated{flags}")))),
            )
        }
        Tool::Flux | Tool::Helm => {
            let kind = if deployer.tool == Tool::Flux { "kustomization" } else { "helmrelease" };
            let namespace =
                namespace.map(|it| format!(" -n {}", shell_word(it))).unwrap_or_default();
            let flux = |verb: &str| format!("flux {verb} {kind} {name}{namespace}");
            (Some(Step::run("Suspend Flux.", [flux("suspend")])), vec![flux("resume")], None)
        }
        Tool::Unknown => (
            Some(Step::new(
                Action::Manual,
                "If a tool syncs this by itself, pause it until the sync below.",
            )),
            vec![],
            None,
        ),
    };
    // An owner that this change removes is not the one to sync.
    let stays = matches!(deployment.ending, Ending::Synced);
    let (apply, resume) = if stays { (apply, resume) } else { (vec![], None) };
    if let Some(step) = steps.get_mut(sync).filter(|_| !apply.is_empty()) {
        step.text = format!(
            "Merge. Wait until the deployer has fetched the commit and, if this change edits its \
             own settings, until those are live. {}",
            step.text
        );
        step.commands = apply;
    }
    steps.splice(sync + 1..sync + 1, resume);
    steps.splice(first..first, pause);
}

/// Whether some step must be taken before the sync.
pub fn has_preparation(steps: &[Step]) -> bool {
    steps.iter().position(|it| it.action == Action::Sync).is_some_and(|it| it > 0)
}

/// One merge sets off every finding, so none may be synced before all are prepared.
pub fn wait_for_others(steps: &mut Vec<Step>, others: usize) {
    if let Some(sync) = steps.iter().position(|it| it.action == Action::Sync).filter(|_| others > 0)
    {
        let others = crate::words::counted(others, "other finding");
        let text = format!(
            "Do not merge or sync yet. That would also set off {others}, in whichever deployment: \
             first take the steps up to the sync for each."
        );
        steps.insert(sync, Step::new(Action::Manual, text));
    }
}

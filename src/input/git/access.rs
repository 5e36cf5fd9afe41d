//! What git needs in a CI job, and the checkout did not leave: trust in the folder, and a login.
//! Both go through the environment, so they last for one command and are in no file or argument.

use std::env;
use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

/// A key of git's configuration, and its value.
pub(super) type Setting = (String, String);

/// The settings and the login that git is run with in a CI job.
pub struct Access {
    pub(super) settings: Vec<Setting>,
    pub(super) login: Option<Login>,
}

/// A token for one git server.
pub struct Login {
    pub server: String,
    pub token: String,
}

impl Access {
    /// In a container, the workspace belongs to another user, and git refuses it. The repository's
    /// top is the current folder or one above it, so those inside `workspace` are trusted.
    pub fn new(workspace: Option<&Path>, login: Option<Login>) -> Self {
        let workspace = workspace.and_then(|it| it.canonicalize().ok());
        let is_inside = |folder: &&Path| {
            let both = folder.canonicalize().ok().zip(workspace.as_ref());
            both.is_some_and(|(folder, workspace)| folder.starts_with(workspace))
        };
        let here = env::current_dir().unwrap_or_default();
        let trust = |folder: &Path| {
            let folder = folder.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            ("safe.directory".to_owned(), folder)
        };
        Self { settings: here.ancestors().take_while(is_inside).map(trust).collect(), login }
    }
}

impl Login {
    pub(super) fn url(&self) -> String {
        format!("{}/", self.server.trim_end_matches('/'))
    }

    /// A header, since git would hand a password to the user's helpers, which store it.
    pub(super) fn settings(&self) -> [Setting; 2] {
        let login = BASE64_STANDARD.encode(format!("x-access-token:{}", self.token));
        [
            (format!("http.{}.extraheader", self.url()), format!("AUTHORIZATION: basic {login}")),
            // Git would send the header on to wherever it is redirected.
            (format!("http.{}.followRedirects", self.url()), "false".to_owned()),
        ]
    }
}

/// Adds `settings` after those that the environment has already.
pub(super) fn configure(command: &mut Command, settings: &[Setting]) {
    let count = env::var("GIT_CONFIG_COUNT").ok().filter(|it| !it.is_empty());
    // Git itself complains of a count that is no number.
    if let Ok(first) = count.map_or(Ok(0), |it| it.trim().parse()) {
        add_settings(command, first, settings.iter().cloned());
    }
}

/// Gives git `settings` through the environment, numbered from `first`.
pub fn add_settings(command: &mut Command, first: u16, settings: impl Iterator<Item = Setting>) {
    for ((key, value), index) in settings.zip(usize::from(first)..) {
        command.env(format!("GIT_CONFIG_KEY_{index}"), key);
        command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        command.env("GIT_CONFIG_COUNT", (index + 1).to_string());
    }
}

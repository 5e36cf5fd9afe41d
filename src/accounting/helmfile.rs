//! helmfile is not run. These are the edits of its releases that can take volumes along.

use std::sync::Arc;

use crate::common::{RepoPath, TextFile};
use crate::signs::{Setting, edits_between, is_major_step, settings_by_line};
use crate::yaml::{Edit, FieldPath, Node, Value};

const RELEASE_KEYS: [&str; 4] = ["name", "namespace", "installed", "version"];

pub fn is_one(path: &RepoPath) -> bool {
    path.parts().any(|part| part.starts_with("helmfile"))
        && path.has_extension(&["yaml", "yml", "gotmpl"])
}

/// From the document, or from the text if that is a template.
pub fn releases(root: Option<&Node>, text: Option<&Arc<TextFile>>) -> Vec<Setting> {
    let Some(root) = root else {
        let mut settings = text.map(settings_by_line).unwrap_or_default();
        settings.retain(|setting| setting.path.parent() == FieldPath::from("releases"));
        return settings;
    };
    let settings = root.items_at("releases").iter().flat_map(|release| {
        let path = FieldPath::from("releases").item(release.item_name().unwrap_or_default());
        let setting =
            move |key| Some(Setting { path: path.at(key), node: release.get(key)?.clone() });
        RELEASE_KEYS.into_iter().filter_map(setting)
    });
    settings.collect()
}

pub fn edits(old: &[Setting], new: &[Setting]) -> Vec<Edit> {
    let was_there = |edit: &Edit| old.iter().any(|own| own.path.parent() == edit.subject.parent());
    let mut edits = edits_between(old.iter(), new.iter());
    edits.retain(|edit| match (edit.subject.last_key(), &edit.new) {
        (Some("name"), _) => edit.old.is_some(),
        (Some("namespace"), new) => edit.old.is_some() && new.is_some(),
        (Some("installed"), Some(new)) => !new.is(&Value::Bool(true)) && was_there(edit),
        (Some("version"), _) => is_major_step(edit),
        _ => false,
    });
    edits
}

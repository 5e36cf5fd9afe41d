//! Argo CD's sync options, which an Application has as a list and an object as an annotation.

use crate::common::yaml::Node;
use crate::model::outcome::OptionKey;
use crate::sync::apply_mode::SyncOption;
use crate::sync::guard::DeletedBy;

pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

pub const FORCE: &str = "Force=true";
pub const REPLACE: &str = "Replace=true";
pub const RESPECT_IGNORED: &str = "RespectIgnoreDifferences=true";
pub const APPLY_OUT_OF_SYNC_ONLY: &str = "ApplyOutOfSyncOnly=true";
pub const PRUNE_AS_ORPHANS: &str = "PrunePropagationPolicy=orphan";
pub const PRUNE_IN_BACKGROUND: &str = "PrunePropagationPolicy=background";
pub const FAIL_ON_SHARED: &str = "FailOnSharedResource=true";

/// The sync options of an Application or of one object, each by its text, such as `Prune=false`.
#[derive(Clone, Default, PartialEq)]
pub struct SyncOptions(Vec<(String, SyncOption)>);

impl SyncOptions {
    pub fn of_application(spec: &Node) -> Self {
        let key = OptionKey::Field("spec.syncPolicy.syncOptions");
        let items = spec.items_at("syncPolicy.syncOptions").iter();
        Self(items.map(|node| entry(node.text().unwrap_or_default(), &key, node)).collect())
    }

    /// `root` is a manifest or a claim template.
    pub fn of_object(root: &Node) -> Self {
        let annotation = root.at("metadata.annotations").and_then(|it| it.get(SYNC_OPTIONS));
        let Some(node) = annotation else { return Self::default() };
        let key = OptionKey::Annotation(SYNC_OPTIONS.to_owned());
        Self(comma_separated(node).map(|text| entry(text, &key, node)).collect())
    }

    pub fn get(&self, wanted: &str) -> Option<SyncOption> {
        self.0.iter().find(|(text, _)| text == wanted).map(|(_, option)| option.clone())
    }

    pub fn has(&self, wanted: &str) -> bool {
        self.texts().any(|text| text == wanted)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(text, _)| text.as_str())
    }
}

impl SyncOption {
    /// The parts of its mark that force, and the other options that share the mark.
    pub fn forcing_and_others(&self) -> (Vec<&str>, Vec<&str>) {
        comma_separated(&self.node)
            .partition(|it| !it.contains('=') || [FORCE, REPLACE].contains(it))
    }
}

fn entry(text: &str, key: &OptionKey, node: &Node) -> (String, SyncOption) {
    (text.to_owned(), SyncOption::new(format!("Argo CD's `{text}`"), key.clone(), node))
}

/// `Prune=VALUE` or `Delete=VALUE`.
pub fn deletion_option(by: DeletedBy, value: &str) -> String {
    format!("{}={value}", if by == DeletedBy::Prune { "Prune" } else { "Delete" })
}

pub fn comma_separated(annotation: &Node) -> impl Iterator<Item = &str> {
    annotation.text().unwrap_or_default().split(',').map(str::trim)
}

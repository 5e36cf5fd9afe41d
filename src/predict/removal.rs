//! An object leaves git and is deleted: its PVCs go by the retention that base gave them.

use super::controller::Subject;
use super::kubernetes::retaining;
use super::outcome::{Deletion, Effect, Orphaning, Outcome, Prediction};
use super::pods;
use crate::edit::Edit;
use crate::object::Object;
use crate::rules::Rule;
use crate::storage::model::{Fate, Model, Origin, Retention, Volume};

pub const STOP_THE_PRUNE: &str = "first sync your deployer's mark against pruning: \
                                  `argocd.argoproj.io/sync-options: Prune=false` or \
                                  `kustomize.toolkit.fluxcd.io/prune: disabled`";

const UNDO: &str =
    "Keep the old name, namespace and kind, or copy the data to the new PVCs before the switch.";

pub struct Removal<'a> {
    pub base: &'a Subject<'a>,
    /// The new object that looks like this one renamed, moved or of another kind.
    pub successor: Option<&'a Subject<'a>>,
    /// Whether that object uses none of the PVCs that exist.
    pub starts_empty: bool,
}

impl Removal<'_> {
    /// What the user did, as a clause.
    pub fn story(&self) -> String {
        let old = self.base.object;
        match self.successor.map(|successor| successor.object) {
            None => format!("{old} is removed"),
            Some(new) if new.kind != old.kind || new.group() != old.group() => {
                let group = if new.kind == old.kind {
                    format!("the {} ", new.group())
                } else {
                    String::new()
                };
                format!("{old} is replaced by {group}{new}")
            }
            Some(new) if new.name == old.name => {
                format!("{old} moves to namespace {}", new.effective_namespace())
            }
            Some(new) => format!("{old} is renamed to {}", new.name),
        }
    }

    pub fn causes(&self) -> Vec<Edit> {
        let old = self.base.object;
        let edits = self.successor.into_iter().flat_map(|successor| {
            let new = successor.object;
            let api_version = (old.group() != new.group()).then_some("apiVersion");
            let fields =
                ["kind", "metadata.name", "metadata.namespace"].into_iter().chain(api_version);
            fields.filter_map(|field| Edit::at(field, &old.root, &new.root))
        });
        let edits: Vec<Edit> = edits.collect();
        if edits.is_empty() { vec![Edit::removal(old)] } else { edits }
    }

    fn assumptions(&self) -> Option<&'static str> {
        let (old, new) = (self.base.object, self.successor?.object);
        (old.namespace.is_none() != new.namespace.is_none())
            .then_some("an object with no namespace is in `default`")
    }

    /// The release of one volume's PVCs under `retention`.
    pub fn release(&self, volume: &Volume, retention: &Retention) -> Prediction {
        let reason = retention.reason().map(|reason| format!(", and in base {reason}"));
        let mut story = self.story();
        let (rule, effect) = match retention.fate {
            Fate::Deleted => {
                story += &reason.unwrap_or_default();
                (Rule::ClaimsDeleted, Effect::Deleted(Deletion::Loss))
            }
            Fate::Kept if self.starts_empty && volume.origin == Origin::Generated => {
                story += ", which starts on empty volumes";
                (Rule::ClaimsOrphaned, Effect::Orphaned(Orphaning::Replaced))
            }
            Fate::Kept => (Rule::ClaimsOrphaned, Effect::Orphaned(orphaning(retention))),
        };
        let release = Prediction::new(rule, story)
            .effect(effect)
            .causes(self.causes())
            .claims(volume.claims())
            .decided_by(retention)
            .assuming(self.assumptions());
        let renaming = || {
            retaining::through_rename(self)
                .filter(|_| self.starts_empty || effect == Effect::Deleted(Deletion::Loss))
        };
        match (effect, renaming()) {
            (Effect::Deleted(_) | Effect::Orphaned(Orphaning::Replaced), Some(steps)) => release
                .help("Keep the old name and namespace, or take the data along:")
                .steps(steps),
            (Effect::Deleted(_), None) => self.help_to_keep(release, volume),
            (Effect::Orphaned(Orphaning::Replaced), None) => {
                release.help(format!("{UNDO} The old PVCs keep the data."))
            }
            _ => release.help(leftover_help(retention, true)),
        }
    }

    fn help_to_keep(&self, release: Prediction, volume: &Volume) -> Prediction {
        let steps = retaining::through_removal(self.base);
        let advice = match (volume.origin, volume.on_removal.switch) {
            (Origin::Declared, _) => format!(
                "Keep the PVC's manifest, or {STOP_THE_PRUNE}. `helm.sh/resource-policy: keep` \
                 stops only Helm itself, not Argo CD. To remove it and keep the data:"
            ),
            (_, Some(_)) => "To keep the PVCs:".to_owned(),
            (_, None) if steps.is_empty() => {
                "No setting keeps these PVCs: back the data up first.".to_owned()
            }
            (_, None) => "No setting keeps these PVCs. To keep their data:".to_owned(),
        };
        self.successor
            .map(|_| UNDO.to_owned())
            .into_iter()
            .chain([advice])
            .fold(release, Prediction::help)
            .steps(steps)
    }
}

pub fn judge(removal: &Removal<'_>) -> Outcome {
    let Subject { model, scene } = removal.base;
    let releases = model.volumes.iter().map(|volume| removal.release(volume, &volume.on_removal));
    let mut outcome = Outcome::releasing(releases);
    outcome.releases.extend(pods::abandoned_mounts(removal));
    let deletes = model.volumes.iter().any(|it| it.on_removal.fate == Fate::Deleted);
    let parked =
        parked_claims(scene.object, model).filter(|_| deletes || removal.successor.is_some());
    outcome.predictions.extend(parked.map(|note| note.causes(removal.causes())));
    outcome
}

/// A workload with no replicas shows no PVCs in git, but an earlier scale-down may have left some.
pub fn parked_claims(object: &Object, model: &Model) -> Option<Prediction> {
    let is_parked =
        model.volumes.iter().any(|it| !it.names.is_generated()) && model.claims().is_empty();
    is_parked.then(|| {
        let headline = format!(
            "PVCs from an earlier scale-down may be lost: {object} has no replicas in base, so \
             git does not show them"
        );
        Prediction::new(Rule::DependsOnCluster, headline)
            .help("Before the sync, look for them:")
            .help(format!("  {} get pvc", object.kubectl()))
    })
}

/// How PVCs that are kept, with nothing in their place, are to be seen.
pub fn orphaning(retention: &Retention) -> Orphaning {
    if retention.written.is_some() { Orphaning::Chosen } else { Orphaning::Undecided }
}

pub fn leftover_help(retention: &Retention, needs_earlier_sync: bool) -> String {
    let cost = "The PVCs keep their data, and their cost, until someone deletes them.";
    match retention.switch.filter(|_| retention.written.is_none()) {
        Some(switch) => format!(
            "{cost} Say what you want{} with `{}`: {} or {}.",
            if needs_earlier_sync { ", in an earlier sync," } else { "" },
            switch.field,
            switch.keep,
            switch.delete,
        ),
        None => cost.to_owned(),
    }
}

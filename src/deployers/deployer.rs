//! Who syncs a deployment, and what that does to each object.

use super::apply_mode::{ApplyMode, SyncOption};
use super::argocd::{ARGO_MARKS, ApplicationSync};
use super::flux::{self, FLUX_MARKS, KustomizationSync, ReleaseSync, Suspension};
use super::helm;
use crate::k8s::Object;
use crate::remedy::{PauseSteps, Step};
use crate::yaml::Node;

#[derive(Clone, Default, PartialEq)]
pub enum Deployer {
    /// No deployer is in the repository, so a sync option on an object says who applies it.
    #[default]
    Unknown,
    Application(ApplicationSync),
    Kustomization(KustomizationSync),
    HelmRelease(ReleaseSync),
}

impl Deployer {
    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown)
    }

    pub fn application(&self) -> Option<&ApplicationSync> {
        if let Self::Application(application) = self { Some(application) } else { None }
    }

    pub fn helm_release(&self) -> Option<&ReleaseSync> {
        if let Self::HelmRelease(release) = self { Some(release) } else { None }
    }

    /// Marks count on the live object too, so removing one takes effect only after this sync.
    pub fn apply_mode(&self, live: &Object, wanted: &Object) -> ApplyMode {
        let mode = match self {
            Self::Application(application) => application.apply_mode(live, wanted),
            Self::Kustomization(kustomization) => kustomization.apply_mode(live, wanted),
            Self::HelmRelease(_) => None,
            Self::Unknown => match KustomizationSync::default().apply_mode(live, wanted) {
                skip @ Some(ApplyMode::Skip(_)) => skip,
                forced => ApplicationSync::default().apply_mode(live, wanted).or(forced),
            },
        };
        mode.unwrap_or(ApplyMode::Apply)
    }

    pub fn applies_server_side(&self, object: &Object) -> bool {
        match self {
            Self::Application(application) => application.applies_server_side(object),
            Self::Kustomization(_) => true,
            Self::HelmRelease(_) => false,
            Self::Unknown => ApplicationSync::default().applies_server_side(object),
        }
    }

    /// Why nothing is applied for now.
    pub fn suspension(&self) -> Option<&Suspension> {
        match self {
            Self::Kustomization(KustomizationSync { suspension, .. })
            | Self::HelmRelease(ReleaseSync { suspension, .. }) => suspension.as_ref(),
            Self::Application(_) | Self::Unknown => None,
        }
    }

    /// Why a live object that leaves git is not pruned, as a clause.
    pub fn spares_from_prune(&self, live: &Object) -> Option<String> {
        match self {
            Self::Application(application) => application.spares_from_prune(live),
            Self::Kustomization(kustomization) => kustomization.spares_from_prune(live),
            Self::HelmRelease(_) => helm::keep_option(live).map(SyncOption::keeps_it),
            // Argo CD and Flux's Kustomizations prune in spite of Helm's annotation.
            Self::Unknown => ApplicationSync::default()
                .prune_refusal(live)
                .or_else(|| flux::keep_option(live))
                .or_else(|| helm::keep_option(live).filter(|_| !has_gitops_marks(live)))
                .map(SyncOption::keeps_it),
        }
    }

    /// Whether deleting the deployer's own object deletes what it deployed.
    pub fn cascades(&self) -> bool {
        let is_set = match self {
            Self::Application(application) => application.cascades,
            Self::Kustomization(kustomization) => kustomization.cascades,
            Self::HelmRelease(_) => true,
            Self::Unknown => false,
        };
        is_set && self.suspension().is_none()
    }

    /// Why a live object outlasts such a deletion, as a clause.
    pub fn spares_from_cascade(&self, live: &Object) -> Option<String> {
        let option = match self {
            Self::Application(own) => own.delete_refusal(live).or_else(|| helm::keep_option(live)),
            Self::Kustomization(_) => flux::keep_option(live),
            Self::HelmRelease(_) => helm::keep_option(live),
            Self::Unknown => ApplicationSync::default()
                .delete_refusal(live)
                .or_else(|| flux::keep_option(live))
                .or_else(|| helm::keep_option(live)),
        };
        option.map(SyncOption::keeps_it)
    }

    pub fn pause_steps(&self) -> PauseSteps {
        match self {
            Self::Application(application) => application.pause_steps(),
            Self::Kustomization(kustomization) => kustomization.pause_steps(),
            Self::HelmRelease(release) => release.pause_steps(),
            Self::Unknown => {
                let text = "If a tool syncs this by itself, pause it until the sync below.";
                PauseSteps { pause: Some(Step::manual(text)), ..PauseSteps::default() }
            }
        }
    }
}

fn has_gitops_marks(object: &Object) -> bool {
    let maps = ["metadata.annotations", "metadata.labels"].map(|field| object.root.at(field));
    let mut keys = maps.into_iter().flatten().flat_map(Node::entries).map(|entry| &entry.key);
    keys.any(|key| key.starts_with(ARGO_MARKS) || key.starts_with(FLUX_MARKS))
}

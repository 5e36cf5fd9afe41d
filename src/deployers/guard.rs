//! What keeps a deployer from deleting an object, and the settings that have a say in it.

use std::borrow::Cow;
use std::fmt;

use super::apply_mode::SyncOption;

use super::argocd::APPLICATION_SET;
use super::deployer::{Deployer, Tool};

use super::protection::DeletedBy;
use crate::k8s::Object;

#[derive(Clone)]
pub enum Guard {
    /// On the object, or among its Application's sync options.
    Mark(SyncOption),
    /// A setting of the owner, as a clause.
    Setting(&'static str),
    /// The tool never deletes such an object, as this clause tells.
    Exempt(String),
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mark(option) => write!(f, "{} keeps it", option.title),
            Self::Setting(clause) => f.write_str(clause),
            Self::Exempt(clause) => f.write_str(clause),
        }
    }
}

impl Deployer {
    /// What stops a deletion, once any suspension is over.
    pub fn guard(&self, live: &Object, by: DeletedBy) -> Option<Guard> {
        match (by, self) {
            (DeletedBy::Prune, _) => self.spares_from_prune(live),
            (DeletedBy::Cascade, Self::Application(own)) if !own.cascades => {
                Some(Guard::Setting("deleting its Application leaves its objects"))
            }
            (DeletedBy::Cascade, Self::Kustomization(own)) if !own.cascades => {
                Some(Guard::Setting("deleting its Kustomization leaves its objects"))
            }
            (DeletedBy::Cascade, _) => self.spares_from_cascade(live),
        }
    }

    /// The fields of `owner` that decide whether it deletes, the weightiest first.
    pub fn deleting_fields(&self, owner: &Object, by: DeletedBy) -> &'static [&'static str] {
        match (self, by, owner.is(APPLICATION_SET)) {
            (Self::Application(_), DeletedBy::Prune, false) => {
                &["spec.syncPolicy.automated.prune", "spec.syncPolicy.automated"]
            }
            (Self::Application(_), DeletedBy::Prune, true) => &[
                "spec.template.spec.syncPolicy.automated.prune",
                "spec.template.spec.syncPolicy.automated",
            ],
            (Self::Application(_), DeletedBy::Cascade, false) => &["metadata.finalizers"],
            (Self::Application(_), DeletedBy::Cascade, true) => {
                &["spec.template.metadata.finalizers", super::protection::PRESERVE]
            }
            (Self::Kustomization(_), DeletedBy::Prune, _) => &["spec.prune"],
            (Self::Kustomization(_), DeletedBy::Cascade, _) => {
                &["spec.deletionPolicy", "spec.prune"]
            }
            (Self::HelmRelease(_), DeletedBy::Cascade, _) => {
                &["spec.uninstall.deletionPropagation"]
            }
            _ => &[],
        }
    }

    /// With no deployer in the repository, `tool` stands in, and deletes all that it may.
    pub fn or_assumed(&self, tool: Option<Tool>) -> Cow<'_, Self> {
        match tool {
            Some(tool @ (Tool::ArgoCd | Tool::Flux)) if !self.is_known() => {
                Cow::Owned(Self::assumed(tool, true))
            }
            _ => Cow::Borrowed(self),
        }
    }
}

//! Which StorageClass a claim has, and whether it can expand.

use super::context::ObjectContext;
use super::fixed_fields::fixed_refusal;
use crate::common::{Side, Sides};
use crate::k8s::Object;
use crate::outcome::{Assumption, class_title};
use crate::storage::PvcSpec;

pub struct Class {
    /// `None` for a default class that is not known.
    pub name: Option<String>,
    pub expansion: Expansion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expansion {
    Allowed,
    /// The class is in neither the repository nor the settings.
    Assumed,
    Refused,
    /// `allowVolumeExpansion` is left out, which means no.
    Omitted,
    /// `storageClassName: ""`.
    NoClass,
}

impl Class {
    /// The class of a live claim, as it is once the sync has applied head's classes.
    pub fn of(claim: &PvcSpec, head: &ObjectContext<'_>) -> Self {
        let name = claim.class().map(str::to_owned).or_else(|| default_name(head));
        let expansion = match name.as_deref() {
            None => Expansion::Assumed,
            Some("") => Expansion::NoClass,
            Some(name) => expansion(name, head),
        };
        Self { name, expansion }
    }

    pub fn can_expand(&self) -> bool {
        matches!(self.expansion, Expansion::Allowed | Expansion::Assumed)
    }

    pub fn assumption(&self) -> Option<Assumption> {
        (self.expansion == Expansion::Assumed)
            .then(|| Assumption::ClassCanExpand(self.name.clone()))
    }

    /// Why volumes cannot grow, as a clause.
    pub fn obstacle(&self) -> String {
        match self.expansion {
            Expansion::NoClass => "a claim with no storage class cannot grow".to_owned(),
            _ => format!("{} does not allow volume expansion", self.title()),
        }
    }

    pub fn remedy(&self) -> String {
        let copy = "copy the data to a new, larger PVC";
        match self.expansion {
            Expansion::NoClass => format!("Keep the size, or {copy}."),
            _ => format!(
                "If its driver supports it, first sync `allowVolumeExpansion: true` on {}. \
                 Otherwise {copy}.",
                self.title(),
            ),
        }
    }

    fn title(&self) -> String {
        class_title(self.name.as_deref())
    }
}

/// The default class. Base goes first, because a claim got its class when it was made.
pub fn default_name(head: &ObjectContext<'_>) -> Option<String> {
    let configured = head.config.classes.iter().find(|(_, class)| class.is_default);
    let deployed =
        |side| head.known("the default StorageClass", head.cluster(side).default_storage_class());
    let deployed = || Side::BOTH.into_iter().find_map(deployed).map(|class| class.name);
    configured.map(|(name, _)| name.clone()).or_else(deployed)
}

fn named(name: &str, head: &ObjectContext<'_>) -> Sides<Option<Object>> {
    Side::BOTH
        .map(|side| head.known(&class_title(Some(name)), head.cluster(side).storage_class(name)))
}

fn expansion(name: &str, head: &ObjectContext<'_>) -> Expansion {
    let written = |expands| if expands { Expansion::Allowed } else { Expansion::Refused };
    if let Some(class) = head.config.classes.get(name) {
        return written(class.expands);
    }
    let [old, new] = named(name, head);
    // A class whose own update is refused stays as it was.
    let is_refused = old
        .as_ref()
        .zip(new.as_ref())
        .is_some_and(|(old, new)| fixed_refusal(old, new).is_ok_and(|it| it.is_some()));
    match new.filter(|_| !is_refused).or(old) {
        None => Expansion::Assumed,
        Some(class) if class.root.get("allowVolumeExpansion").is_none() => Expansion::Omitted,
        Some(class) => written(class.root.is_true_at("allowVolumeExpansion")),
    }
}

/// Whether the change removes this class. One that git never had is taken to exist.
pub fn is_removed(name: &str, head: &ObjectContext<'_>) -> bool {
    let [old, new] = named(name, head);
    old.is_some() && new.is_none() && !head.config.classes.contains_key(name)
}

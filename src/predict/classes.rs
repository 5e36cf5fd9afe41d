//! Which StorageClass a claim has, and whether it can expand.

use super::controller::Scene;
use super::kubernetes::fixed_refusal;
use crate::object::{Kind, Object};
use crate::place::Side;
use crate::storage::claim::Claim;

const DEFAULT_MARKS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];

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
    pub fn of(claim: &Claim, head: &Scene<'_>) -> Self {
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

    pub fn assumption(&self) -> Option<String> {
        (self.expansion == Expansion::Assumed).then(|| {
            format!("{}, which is not in the repository, can expand volumes", self.title())
        })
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
        self.name
            .as_ref()
            .map_or("the default StorageClass".to_owned(), |it| format!("StorageClass {it}"))
    }
}

/// The default class. Base goes first, because a claim got its class when it was made.
pub fn default_name(head: &Scene<'_>) -> Option<String> {
    let is_default = |class: &Object| {
        DEFAULT_MARKS
            .iter()
            .any(|mark| class.annotation(mark).and_then(|it| it.text()) == Some("true"))
    };
    let configured = head.platform.classes.iter().find(|(_, class)| class.is_default);
    let declared = || {
        [Side::Base, Side::Head]
            .into_iter()
            .find_map(|side| find(side, head, is_default))
            .map(|class| class.name)
    };
    configured.map(|(name, _)| name.clone()).or_else(declared)
}

fn expansion(name: &str, head: &Scene<'_>) -> Expansion {
    let written = |expands| if expands { Expansion::Allowed } else { Expansion::Refused };
    if let Some(class) = head.platform.classes.get(name) {
        return written(class.expands);
    }
    let [old, new] =
        [Side::Base, Side::Head].map(|side| find(side, head, |class| class.name == name));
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

fn find(side: Side, scene: &Scene<'_>, matches: impl Fn(&Object) -> bool) -> Option<Object> {
    scene.nearby(side, Kind::STORAGE_CLASS).into_iter().find(matches)
}

/// Whether the change removes this class. One that git never had is taken to exist.
pub fn is_removed(name: &str, head: &Scene<'_>) -> bool {
    let [old, new] = Side::BOTH.map(|side| find(side, head, |class| class.name == name));
    old.is_some() && new.is_none() && !head.platform.classes.contains_key(name)
}

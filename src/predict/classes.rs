//! Which StorageClass a claim has, and whether it can expand.

use super::controller::Scene;
use crate::object::{Kind, Object};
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
    pub fn of(claim: &Claim, base: &Scene<'_>, head: &Scene<'_>) -> Self {
        let name = claim.class().map(str::to_owned).or_else(|| default_name(base, head));
        let expansion = match name.as_deref() {
            None => Expansion::Assumed,
            Some("") => Expansion::NoClass,
            Some(name) => expansion(name, base, head),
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
                "If its driver supports it, first sync `allowVolumeExpansion: true` on {}. Otherwise {copy}.",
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
pub fn default_name(base: &Scene<'_>, head: &Scene<'_>) -> Option<String> {
    let is_default = |class: &Object| {
        DEFAULT_MARKS
            .iter()
            .any(|mark| class.annotation(mark).and_then(|it| it.text()) == Some("true"))
    };
    let configured = head.platform.classes.iter().find(|(_, class)| class.is_default);
    let declared = || find([base, head], is_default).map(|class| class.name);
    configured.map(|(name, _)| name.clone()).or_else(declared)
}

fn expansion(name: &str, base: &Scene<'_>, head: &Scene<'_>) -> Expansion {
    let written = |expands| if expands { Expansion::Allowed } else { Expansion::Refused };
    if let Some(class) = head.platform.classes.get(name) {
        return written(class.expands);
    }
    match find([head, base], |class| class.name == name) {
        None => Expansion::Assumed,
        Some(class) if class.root.get("allowVolumeExpansion").is_none() => Expansion::Omitted,
        Some(class) => written(class.root.is_true_at("allowVolumeExpansion")),
    }
}

/// A matching class: the deployment's own, else the one nearest to it in the repository.
fn find(scenes: [&Scene<'_>; 2], matches: impl Fn(&Object) -> bool) -> Option<Object> {
    let own = |scene: &Scene<'_>| {
        let mut classes = scene.deployment.objects.iter().filter(|it| it.is(Kind::STORAGE_CLASS));
        classes.rfind(|class| matches(class)).cloned()
    };
    let nearest = |scene: &Scene<'_>| {
        let classes = scene.surroundings.declared(scene.side, Kind::STORAGE_CLASS);
        let nearness = |class: &&Object| class.place().path().nearness(&scene.deployment.path);
        classes.iter().filter(|class| matches(class)).max_by_key(nearness).cloned()
    };
    scenes.into_iter().find_map(|scene| own(scene).or_else(|| nearest(scene)))
}

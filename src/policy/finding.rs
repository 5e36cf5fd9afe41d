//! The one type that every report format is drawn from.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;

use super::EffectName;
use super::blame::blame;
use crate::deployer::Tool;
use crate::deployment::{ChangedFile, Deployed};
use crate::edit::Edit;
use crate::fingerprint::Fingerprint;
use crate::path::RepoPath;
use crate::place::{Place, Side};
use crate::predict::Prediction;
use crate::predict::steps::{self, Step};
use crate::rules::Rule;
use crate::severity::Severity;
use crate::storage::names::Claims;
use crate::storage::pairing::Pair;

pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub effects: BTreeSet<EffectName>,
    pub object: ObjectName,
    pub deployment: String,
    /// The folder that the deployment is made from.
    pub source: RepoPath,
    pub claims: Vec<Claims>,
    pub location: Location,
    /// Whether the line at `location` is to be printed apart from those of the causes.
    pub shows_location: bool,
    pub headline: String,
    pub causes: Vec<Edit>,
    pub assumptions: Vec<String>,
    /// What comes before `steps`.
    pub remarks: String,
    pub steps: Vec<Step>,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectName {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Clone)]
pub struct Location {
    pub side: Side,
    pub place: Place,
}

impl Location {
    /// The line that an edit wrote, or in base the one that it removed.
    fn of(edit: &Edit) -> Option<Self> {
        let head = edit.new.as_ref().map(|it| Self { side: Side::Head, place: it.place.clone() });
        head.or_else(|| Some(Self { side: Side::Base, place: edit.old.as_ref()?.place.clone() }))
    }
}

impl Finding {
    pub(super) fn new(
        pair: &Pair<Deployed<'_>>,
        prediction: Prediction,
        severity: Severity,
    ) -> Self {
        let Prediction {
            rule,
            effects,
            headline,
            causes,
            mut claims,
            mut assumptions,
            help,
            steps,
            occasion,
            ..
        } = prediction;
        let Deployed { deployment, object } = *pair.latest();
        let effects: BTreeSet<_> = effects.into_iter().filter_map(EffectName::of).collect();
        let location = causes.iter().find_map(Location::of).unwrap_or_else(|| Location {
            side: if pair.head().is_some() { Side::Head } else { Side::Base },
            place: object.place().clone(),
        });
        // The line is the user's own edit only if it is in a changed file.
        let changes = pair.sides().map(|it| &it.deployment.changes).find(|it| !it.is_empty());
        let is_edited = |it: &ChangedFile| {
            it.old.iter().chain(&it.new).any(|file| file.path == *location.place.path())
        };
        let is_direct = !location.place.file.is_rendered
            && (deployment.deployer.tool == Tool::Unknown
                || changes.is_some_and(|it| it.iter().any(is_edited)));
        let blamed = changes.filter(|_| !is_direct).and_then(|it| blame(it, &causes));
        let shows_location = blamed.as_ref().is_some_and(|it| it.is_certain);
        let location = blamed.map_or(location, |it| it.location);
        claims.sort_by_key(|claims| claims.names.iter().next());
        assumptions.insert(0, "base is what is live".to_owned());

        // No line, commit or wording goes in, so that it survives a rebase and an upgrade.
        let identity = object.identity();
        let values: BTreeSet<_> = causes.iter().map(|edit| (&edit.field, edit.values())).collect();
        let covered = json!([
            rule,
            effects,
            deployment.name,
            [identity.group, identity.kind, identity.namespace, identity.name],
            values,
            occasion,
        ]);

        Self {
            rule,
            severity,
            effects,
            object: ObjectName {
                api_version: object.api_version.clone(),
                kind: object.kind.clone(),
                namespace: object.namespace.clone(),
                name: object.name.clone(),
            },
            deployment: deployment.name.clone(),
            source: deployment.path.clone(),
            claims,
            location,
            shows_location,
            headline,
            causes,
            assumptions,
            remarks: help,
            steps,
            fingerprint: Fingerprint::of(&covered),
        }
    }

    /// Worst first, then by place.
    pub(super) fn order(&self) -> impl Ord {
        let Location { side, place } = &self.location;
        (
            Reverse(self.severity),
            place.path(),
            place.span.start,
            *side,
            &self.deployment,
            self.rule,
            &self.object,
            &self.fingerprint,
        )
    }

    /// Whether both are as severe, and at one place.
    pub fn is_beside(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.location, &other.location);
        (self.severity, own.side, own.place.path(), own.place.span.start)
            == (other.severity, theirs.side, theirs.place.path(), theirs.place.span.start)
    }

    /// Whether one edit has this same result in another deployment.
    pub fn repeats(&self, other: &Self) -> bool {
        self.is_beside(other)
            && (self.rule, &self.effects, &self.object.kind)
                == (other.rule, &other.effects, &other.object.kind)
            && self.deployment != other.deployment
    }

    /// The remarks, then the steps.
    pub fn help_with(&self, has_commands: bool) -> String {
        format!("{}\n{}", self.remarks, steps::as_help(&self.steps, has_commands)).trim().to_owned()
    }

    pub fn help(&self) -> String {
        self.help_with(true)
    }

    /// Every finding has steps: where none were planned, they are the lines of its help.
    pub fn all_steps(&self) -> Vec<Step> {
        if self.steps.is_empty() { steps::from_help(&self.remarks) } else { self.steps.clone() }
    }

    /// The consequence, its causes and its assumptions, in one paragraph.
    pub fn message(&self) -> String {
        let causes: Vec<String> = self.causes.iter().map(Edit::to_string).collect();
        format!(
            "{}. {}. Assumes: {}.",
            self.headline,
            causes.join("; "),
            self.assumptions.join("; ")
        )
    }
}

impl std::fmt::Display for ObjectName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let namespace = self.namespace.as_ref().map(|it| format!("{it}/")).unwrap_or_default();
        write!(f, "{} {namespace}{}", self.kind, self.name)
    }
}

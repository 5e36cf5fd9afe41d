//! What a sync does to one object, before anyone has weighed it.

use super::steps::Step;
use crate::edit::Edit;
use crate::problem::Problem;
use crate::rules::Rule;
use crate::storage::model::Retention;
use crate::storage::names::Claims;
use crate::words::extend_unique;
use crate::yaml::Node;

/// Each effect carries the circumstance that its severity depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Rejected(Refusal),
    Stalled(Intent),
    Ignored(Intent),
    Recreated(Restart),
    Orphaned(Orphaning),
    Deleted(Deletion),
    Resized,
    /// Nothing happens now, but a later sync is set up to fail or to lose data.
    Hazard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Fine as a new object but not as an update: a forcing deployer deletes and creates it.
    Immutable,
    /// Refused by admission. No deployer forces that.
    Forbidden,
    /// Refused as a new object too.
    Malformed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Unintended,
    /// The user chose to put it off: a pause, a partition, OnDelete updates.
    Deferred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restart {
    Disruptive,
    /// For an ephemeral volume, whose content never outlives a pod.
    Ephemeral,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orphaning {
    /// A replacement starts on empty volumes.
    Replaced,
    /// No one has said what should become of the PVCs.
    Undecided,
    /// The manifests say to keep them, or they are not this repository's.
    Chosen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    Loss,
    /// What the workload is set up to do, as in a scale-down under a Delete policy.
    Expected,
    /// What happens at every rollout of this workload, as for a CloneSet under ReCreate.
    Routine,
}

#[derive(Clone, Debug)]
pub struct Prediction {
    pub rule: Rule,
    pub effects: Vec<Effect>,
    /// The consequence, in a sentence with no full stop.
    pub headline: String,
    /// The first is where the finding points.
    pub causes: Vec<Edit>,
    pub claims: Vec<Claims>,
    pub assumptions: Vec<String>,
    /// The safe way. A line that starts with two spaces is a command.
    pub help: String,
    /// What follows `help`. With none, the lines of `help` are the steps.
    pub steps: Vec<Step>,
    /// A placeholder that the verdict depends on, so that there is none.
    pub placeholder: Option<Node>,
    /// What tells this change from the next, where `causes` do not. It is never shown.
    pub occasion: Vec<String>,
}

impl Prediction {
    pub fn new(rule: Rule, headline: impl Into<String>) -> Self {
        let (effects, causes, claims, assumptions, help) = Default::default();
        Self {
            rule,
            effects,
            headline: headline.into(),
            causes,
            claims,
            assumptions,
            help,
            placeholder: None,
            occasion: vec![],
            steps: vec![],
        }
    }

    pub fn rejected(refusal: Refusal, headline: impl Into<String>) -> Self {
        Self::new(Rule::UpdateRejected, headline).effect(Effect::Rejected(refusal))
    }

    pub fn stalled(intent: Intent, headline: impl Into<String>) -> Self {
        Self::new(Rule::RolloutStalled, headline).effect(Effect::Stalled(intent))
    }

    pub fn ignored(intent: Intent, headline: impl Into<String>) -> Self {
        Self::new(Rule::ChangeIgnored, headline).effect(Effect::Ignored(intent))
    }

    pub fn resized(headline: impl Into<String>) -> Self {
        Self::new(Rule::ClaimsResized, headline).effect(Effect::Resized)
    }

    pub fn effect(mut self, effect: Effect) -> Self {
        extend_unique(&mut self.effects, [effect]);
        self
    }

    pub fn causes(mut self, causes: impl IntoIterator<Item = Edit>) -> Self {
        extend_unique(&mut self.causes, causes);
        self
    }

    pub fn claims(mut self, claims: impl IntoIterator<Item = Claims>) -> Self {
        for new in claims {
            Claims::remove(&mut self.claims, &new.names);
            self.claims.push(new);
        }
        self
    }

    pub fn assuming(mut self, assumptions: impl IntoIterator<Item = impl Into<String>>) -> Self {
        extend_unique(&mut self.assumptions, assumptions.into_iter().map(Into::into));
        self
    }

    pub fn decided_by(mut self, retention: &Retention) -> Self {
        self.placeholder =
            self.placeholder.or(retention.written.clone().filter(Node::is_placeholder));
        self
    }

    /// Adds a paragraph of help, unless it is already there.
    pub fn help(mut self, help: impl AsRef<str>) -> Self {
        if !self.help.contains(help.as_ref()) {
            let separator = if self.help.is_empty() { "" } else { "\n" };
            self.help = format!("{}{separator}{}", self.help, help.as_ref());
        }
        self
    }

    pub fn steps(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.steps.extend(steps);
        self
    }

    /// Joins two predictions of one rule about one object.
    pub fn merge(mut self, other: Self) -> Self {
        if !self.headline.contains(&other.headline) {
            self.headline = format!("{}. {}", self.headline, other.headline);
        }
        extend_unique(&mut self.effects, other.effects);
        // Two procedures cannot be interleaved, so the first stands.
        if self.steps.is_empty() {
            self.steps = other.steps;
        }
        let merged = self.causes(other.causes).claims(other.claims).assuming(other.assumptions);
        // Line by line, unless a command would be parted from its explanation.
        match other.help.contains("\n  ") {
            true => merged.help(other.help),
            false => other.help.lines().fold(merged, Self::help),
        }
    }

    pub fn deletes(&self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Deleted(_)))
    }
}

#[derive(Default)]
pub struct Outcome {
    pub predictions: Vec<Prediction>,
    /// PVCs that the object lets go, each headline saying why. The ledger drops those that are
    /// still in use or already reported, and puts the consequence in front.
    pub releases: Vec<Prediction>,
    /// Changes on which there is no verdict.
    pub unknown: Vec<Problem>,
    /// Those on which there is none because a limit was passed.
    pub failures: Vec<Problem>,
    /// The cluster keeps the base object, although nothing refuses head.
    pub is_withheld: bool,
}

impl Outcome {
    pub fn of(predictions: impl IntoIterator<Item = Prediction>) -> Self {
        Self { predictions: predictions.into_iter().collect(), ..Self::default() }
    }

    pub fn releasing(releases: impl IntoIterator<Item = Prediction>) -> Self {
        Self { releases: releases.into_iter().collect(), ..Self::default() }
    }

    pub fn without_verdict(problem: Problem) -> Self {
        Self { unknown: vec![problem], ..Self::default() }
    }

    pub fn extend(&mut self, other: Self) {
        self.predictions.extend(other.predictions);
        self.releases.extend(other.releases);
        self.unknown.extend(other.unknown);
        self.failures.extend(other.failures);
        self.is_withheld |= other.is_withheld;
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Prediction> {
        self.predictions.iter_mut().chain(&mut self.releases)
    }

    /// Adds an assumption to everything that is predicted.
    pub fn assuming(mut self, assumption: &str) -> Self {
        self.all_mut().for_each(|it| extend_unique(&mut it.assumptions, [assumption.to_owned()]));
        self
    }

    pub fn refusals(&self) -> impl Iterator<Item = Refusal> {
        self.predictions.iter().flat_map(|it| &it.effects).filter_map(|effect| match effect {
            Effect::Rejected(refusal) => Some(*refusal),
            _ => None,
        })
    }

    /// Whether the cluster ends up as head says.
    pub fn is_applied(&self) -> bool {
        !self.is_withheld && self.refusals().next().is_none()
    }
}

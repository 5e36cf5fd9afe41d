//! What the settings, acceptances and annotations make of each prediction.

use std::collections::{BTreeMap, BTreeSet};

use super::annotation::{self, Ignored};
use super::authors;
use super::blame::Blame;
use super::effects::severity_of;
use super::finding::Finding;
use crate::common::{RepoPath, UncheckedLog};
use crate::compare::accounting::{EditedPlace, Unjudged};
use crate::discover::Scenario;
use crate::input::config::Settings;
use crate::model::outcome::Prediction;
use crate::model::rules::{Level, Severity};
use crate::predict::ObjectPredictions;

/// All findings of a check, sorted by what the settings make of them.
#[derive(Default)]
pub struct Findings {
    /// Worst first.
    pub reported: Vec<Finding>,
    pub accepted: Vec<Accepted>,
    pub softened: Vec<Softened>,
    /// How many findings the settings turned off.
    pub switched_off: usize,
    /// How many an annotation hid.
    pub ignored: usize,
    /// How many storage edits got no verdict and were not accepted, even if their rule is off.
    pub unjudged: usize,
}

/// A finding that the settings accept, with the reason that they give.
pub struct Accepted {
    pub finding: Finding,
    pub reason: String,
}

/// A finding that the change itself hid or lowered.
pub struct Softened {
    /// As it would be without that.
    pub finding: Finding,
    pub how: Softening,
}

/// How a change hid or lowered one of its own findings.
pub enum Softening {
    Lowered(Severity),
    /// By a rule that is off, an excluded path, or another target.
    Hidden,
    Accepted {
        reason: String,
    },
    Annotated,
}

/// Of `unjudged`, this takes the edits of files. Those of objects are among `objects`.
pub fn apply_policy<'a>(
    objects: Vec<ObjectPredictions<'a>>,
    unjudged: &'a [Unjudged],
    settings: &Settings,
    unchecked: &UncheckedLog,
) -> Findings {
    let mut findings = Findings::default();
    let (mut found, mut blame) = (Vec::new(), Blame::default());
    let mut severity = |prediction: &Prediction, path: &RepoPath, scenario: &Scenario| {
        let severity = match (settings.level(prediction.rule, path), scenario.chart_users()) {
            (None, None) => severity_of(&prediction.effects),
            (None, Some(users)) => severity_of(&prediction.effects)
                .min(authors::most_severe(users, &prediction.effects)),
            (Some(Level::At(severity)), _) => severity,
            (Some(Level::Off), _) => {
                findings.switched_off += 1;
                findings.unjudged += usize::from(prediction.rule.is_unjudged());
                return None;
            }
        };
        let is_due = matches!(scenario, Scenario::Live | Scenario::ChartUsers(_));
        Some(if is_due { severity } else { severity.min(Severity::Warning) })
    };
    for ObjectPredictions { pair, predictions, .. } in objects {
        annotation::unknown_rules(&pair).into_iter().for_each(|item| unchecked.add(item));
        let (latest, base) = (pair.latest(), pair.base().map(|it| it.object));
        for prediction in predictions {
            if let Some(severity) =
                severity(&prediction, latest.path(), &latest.deployment.scenario)
            {
                let ignored = annotation::ignored([base, Some(latest.object)], prediction.rule);
                found.push((ignored, Finding::of_object(&pair, prediction, severity, &mut blame)));
            }
        }
    }
    for edit in unjudged {
        let prediction = edit.prediction();
        if let EditedPlace::File(file, object) = &edit.place
            && let Some(severity) = severity(&prediction, &file.path, &Scenario::Live)
        {
            let ignored = annotation::ignored([object.as_ref(); 2], prediction.rule);
            found.push((
                ignored,
                Finding::of_file(file, object.as_ref(), prediction, severity, &mut blame),
            ));
        }
    }
    // What this sync does already is not said again of a promotion.
    let key = |it: &Finding| (it.deployment_id.deployed(), it.rule, it.object.to_string());
    let due: BTreeSet<_> = found
        .iter()
        .filter(|it| !it.1.deployment_id.awaits_promotion())
        .map(|it| key(&it.1))
        .collect();
    found.retain(|(_, it)| !it.deployment_id.awaits_promotion() || !due.contains(&key(it)));
    found.sort_by(|a, b| a.1.order().cmp(&b.1.order()));
    found.dedup_by(|a, b| a.1.order() == b.1.order());
    for (ignored, finding) in found {
        findings.ignored += usize::from(ignored != Ignored::No);
        match (ignored, settings.accepted.get(&finding.fingerprint).cloned()) {
            (Ignored::SinceBase, _) => {}
            (Ignored::ByThisChange, _) => {
                findings.softened.push(Softened { finding, how: Softening::Annotated })
            }
            (Ignored::No, Some(reason)) => findings.accepted.push(Accepted { finding, reason }),
            (Ignored::No, None) => findings.reported.push(finding),
        }
    }
    let unjudged = findings.reported.iter().filter(|finding| finding.rule.is_unjudged());
    let places =
        unjudged.map(|finding| &finding.location.span).map(|span| (span.path(), span.range.start));
    findings.unjudged += places.collect::<BTreeSet<_>>().len();
    findings
}

impl Findings {
    /// Lists what head's settings hide or lower, given the verdicts under base's.
    pub fn compare_with(&mut self, before: Self) {
        // An annotation is no less new for a setting that hides the finding too.
        self.softened = before.softened;
        let mut by_object: BTreeMap<_, (Vec<&Finding>, Vec<&Accepted>)> = BTreeMap::new();
        for own in &self.reported {
            by_object.entry((own.rule, own.object.clone())).or_default().0.push(own);
        }
        for own @ Accepted { finding, .. } in &self.accepted {
            by_object.entry((finding.rule, finding.object.clone())).or_default().1.push(own);
        }
        let earlier: BTreeSet<String> =
            before.reported.iter().map(|it| it.deployment.clone()).collect();
        for finding in before.reported {
            // New settings may give the deployment of a folder another name.
            let is_same = |other: &Finding| {
                other.deployment == finding.deployment
                    || (other.source == finding.source && !earlier.contains(&other.deployment))
            };
            let own = by_object.get(&(finding.rule, finding.object.clone()));
            let reported = own.iter().flat_map(|it| &it.0);
            let now = reported.filter(|it| is_same(it)).map(|it| it.severity).max();
            let accepted = own.iter().flat_map(|it| &it.1).find(|it| is_same(&it.finding));
            let how = match (now, accepted) {
                (Some(now), _) if now >= finding.severity => continue,
                (Some(now), _) => Softening::Lowered(now),
                (None, Some(accepted)) => Softening::Accepted { reason: accepted.reason.clone() },
                (None, None) => Softening::Hidden,
            };
            self.softened.push(Softened { finding, how });
        }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.reported.iter().filter(|it| it.severity == severity).count()
    }
}

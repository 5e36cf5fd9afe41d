//! The fifth stage: from predictions to findings, each with its severity.

mod blame;
mod finding;
mod ignoring;
mod severity;

pub use finding::{Finding, Location};
pub use ignoring::{ANNOTATION as IGNORE_ANNOTATION, unknown_rules};
pub use severity::EffectName;

use self::ignoring::Ignored;
use crate::predict::Forecast;
use crate::settings::Settings;
use crate::severity::{Level, Severity};

#[derive(Default)]
pub struct Verdicts {
    /// Worst first.
    pub findings: Vec<Finding>,
    pub accepted: Vec<Accepted>,
    pub softened: Vec<Softened>,
    /// How many findings the settings turned off.
    pub switched_off: usize,
    /// How many an annotation hid.
    pub ignored: usize,
}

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

pub enum Softening {
    Lowered(Severity),
    /// By a rule that is off, an excluded path, or another target.
    Hidden,
    Accepted {
        reason: String,
    },
    Annotated,
}

pub fn weigh(forecasts: Vec<Forecast<'_>>, settings: &Settings) -> Verdicts {
    let mut verdicts = Verdicts::default();
    let mut found = Vec::new();
    for Forecast { pair, predictions, .. } in forecasts {
        for prediction in predictions {
            let severity = match settings.level(prediction.rule, pair.latest().path()) {
                None => severity::of(&prediction.effects),
                Some(Level::At(severity)) => severity,
                Some(Level::Off) => {
                    verdicts.switched_off += 1;
                    continue;
                }
            };
            found.push((
                ignoring::of(&pair, prediction.rule),
                Finding::new(&pair, prediction, severity),
            ));
        }
    }
    found.sort_by(|a, b| a.1.order().cmp(&b.1.order()));
    found.dedup_by(|a, b| a.1.order() == b.1.order());
    for (ignored, finding) in found {
        verdicts.ignored += usize::from(ignored != Ignored::No);
        match (ignored, settings.accepted.get(&finding.fingerprint).cloned()) {
            (Ignored::SinceBase, _) => {}
            (Ignored::ByThisChange, _) => {
                verdicts.softened.push(Softened { finding, how: Softening::Annotated })
            }
            (Ignored::No, Some(reason)) => verdicts.accepted.push(Accepted { finding, reason }),
            (Ignored::No, None) => verdicts.findings.push(finding),
        }
    }
    verdicts
}

impl Verdicts {
    /// Lists what head's settings hide or lower, given the verdicts under base's.
    pub fn compare_with(&mut self, before: Self) {
        // An annotation is no less new for a setting that hides the finding too.
        self.softened = before.softened;
        for finding in before.findings {
            let is_same = |it: &Finding| {
                (it.rule, &it.deployment, &it.object)
                    == (finding.rule, &finding.deployment, &finding.object)
            };
            let now = self.findings.iter().filter(|it| is_same(it)).map(|it| it.severity).max();
            let how = match (now, self.accepted.iter().find(|it| is_same(&it.finding))) {
                (Some(now), _) if now >= finding.severity => continue,
                (Some(now), _) => Softening::Lowered(now),
                (None, Some(accepted)) => Softening::Accepted { reason: accepted.reason.clone() },
                (None, None) => Softening::Hidden,
            };
            self.softened.push(Softened { finding, how });
        }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|it| it.severity == severity).count()
    }
}

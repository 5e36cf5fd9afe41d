//! The fifth stage: from predictions to findings, each with its severity.

mod blame;
mod finding;
mod severity;

pub use finding::{Finding, Location};
pub use severity::{EffectName, Level, Severity};

use crate::predict::Forecast;
use crate::settings::Settings;

#[derive(Default)]
pub struct Verdicts {
    pub findings: Vec<Finding>,
    /// How many findings the settings turned off.
    pub switched_off: usize,
}

/// A finding that the change's own edit of the settings hid or lowered.
pub struct Softened {
    /// As base's settings have it.
    pub finding: Finding,
    /// `None` when it is hidden.
    pub now: Option<Severity>,
}

pub fn weigh(forecasts: Vec<Forecast<'_>>, settings: &Settings) -> Verdicts {
    let mut verdicts = Verdicts::default();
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
            verdicts.findings.push(Finding::new(&pair, prediction, severity));
        }
    }
    verdicts.findings.sort_by(|a, b| a.order().cmp(&b.order()));
    verdicts.findings.dedup_by(|a, b| a.order() == b.order());
    verdicts
}

/// Compares the findings under base's settings with those under head's.
pub fn softened(before: Vec<Finding>, after: &[Finding]) -> Vec<Softened> {
    let soften = |finding: Finding| {
        let same = after.iter().filter(|it| {
            (it.rule, &it.deployment, &it.object)
                == (finding.rule, &finding.deployment, &finding.object)
        });
        let now = same.map(|it| it.severity).max();
        (now < Some(finding.severity)).then_some(Softened { finding, now })
    };
    before.into_iter().filter_map(soften).collect()
}

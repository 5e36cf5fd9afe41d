//! The steps of accepted findings. Accepting runs nothing, so whoever merges still needs them.

use std::collections::BTreeMap;

use super::contents::{Group, Report};
use crate::report::findings::Finding;

/// Accepted findings that have the same steps.
pub struct Pending<'a> {
    pub group: Group<'a>,
    /// A reported finding that has these steps too.
    pub shown_with: Option<&'a Finding>,
}

impl Report {
    /// Whether there is nothing in it for a reviewer to read or do.
    pub fn is_quiet(&self) -> bool {
        let findings = &self.findings;
        !self.is_incomplete()
            && findings.reported.is_empty()
            && findings.softened.is_empty()
            && self.accepted_with_steps().next().is_none()
    }

    pub(super) fn accepted_with_steps(&self) -> impl Iterator<Item = &Finding> {
        let accepted = self.findings.accepted.iter().map(|it| &it.finding);
        accepted.filter(|it| !it.remedy.to_follow().is_empty())
    }

    /// Worst first.
    pub(super) fn pending(&self) -> Vec<Pending<'_>> {
        let key = |finding: &Finding| (finding.rule, finding.object.to_string(), finding.help());
        let reported: BTreeMap<_, _> =
            self.findings.reported.iter().map(|it| (key(it), it)).collect();
        let (mut pending, mut places) = (Vec::<Pending<'_>>::new(), BTreeMap::new());
        for finding in self.accepted_with_steps() {
            let place = *places.entry(key(finding)).or_insert(pending.len());
            match pending.get_mut(place) {
                Some(same) => same.group.repeats.push(finding),
                None => pending.push(Pending {
                    group: Group { first: finding, repeats: vec![] },
                    shown_with: reported.get(&key(finding)).copied(),
                }),
            }
        }
        pending
    }
}

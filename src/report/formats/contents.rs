//! What a report holds, whatever its format.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::{Unchecked, UncheckedKind, shell_word};
use crate::input::git::Compared;
use crate::model::rules::Severity;
use crate::report::findings::{Finding, Findings};

/// All that a check has to say.
pub struct Report {
    pub compared: Compared,
    pub findings: Findings,
    pub unchecked: Vec<Unchecked>,
    pub changed_files: usize,
    pub checked_objects: usize,
    /// How many reached deployments have no storage and were not built.
    pub unbuilt: usize,
    /// Whether some deployment that the change reaches did not render.
    pub has_failed: bool,
    /// How many of the changed files the settings exclude.
    pub excluded_files: usize,
    /// What `vctlint accept` needs to find the settings file, and these findings again.
    pub accept_flags: Vec<String>,
    pub shows_all_unchecked: bool,
}

/// A finding, then those that repeat it in other deployments.
pub struct Group<'a> {
    pub first: &'a Finding,
    pub repeats: Vec<&'a Finding>,
}

/// Accepted findings that have the same steps. Accepting runs nothing, so whoever merges still
/// needs them.
pub struct Pending<'a> {
    pub group: Group<'a>,
    /// A reported finding that has these steps too.
    pub shown_with: Option<&'a Finding>,
}

impl<'a> Group<'a> {
    pub fn all(&self) -> impl Iterator<Item = &'a Finding> {
        [self.first].into_iter().chain(self.repeats.iter().copied())
    }
}

impl Report {
    pub fn is_incomplete(&self) -> bool {
        self.unchecked.iter().any(|it| it.kind == UncheckedKind::Fatal)
    }

    /// With `parts_remedies`, findings that have commands of their own stay apart.
    pub fn groups(&self, parts_remedies: bool) -> Vec<Group<'_>> {
        let mut groups: Vec<Group<'_>> = Vec::new();
        // Findings are sorted by place.
        for beside in self.findings.reported.chunk_by(Finding::is_at_same_place) {
            let mut alike: BTreeMap<_, Vec<usize>> = BTreeMap::new();
            let (mut joined, mut members) = (BTreeMap::new(), BTreeSet::new());
            for finding in beside {
                // One edit may have this same result in other deployments, once in each.
                let (result, id) = (finding.result(), &finding.deployment_id);
                let own = alike.entry(result).or_default();
                let next: &mut usize = joined.entry((result, id)).or_default();
                while own.get(*next).is_some_and(|group| members.contains(&(*group, id))) {
                    *next += 1;
                }
                let may_join = finding.remedy.steps.is_empty() || !parts_remedies;
                let open = if may_join { own.get(*next).copied() } else { None };
                let position = open.unwrap_or(groups.len());
                members.insert((position, id));
                match groups.get_mut(position) {
                    Some(group) => group.repeats.push(finding),
                    None => {
                        own.push(position);
                        groups.push(Group { first: finding, repeats: vec![] });
                    }
                }
            }
        }
        groups
    }

    /// The command that accepts the warnings and errors among `findings`.
    pub fn accept_command<'a>(
        &self,
        findings: impl IntoIterator<Item = &'a Finding>,
    ) -> Option<String> {
        let loud = findings.into_iter().filter(|it| it.severity > Severity::Note);
        let fingerprints: String = loud.map(|it| format!(" {}", it.fingerprint)).collect();
        let flags: String =
            self.accept_flags.iter().map(|it| format!(" {}", shell_word(it))).collect();
        (!fingerprints.is_empty())
            .then(|| format!("vctlint accept{fingerprints}{flags} --reason 'planned change'"))
    }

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

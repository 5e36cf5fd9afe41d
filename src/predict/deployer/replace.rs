//! A forced replace: the object is deleted and made again, under the retention that base gave it.

use crate::deployer::Mark;
use crate::edit::Edit;
use crate::object::Kind;
use crate::predict::controller::Subject;
use crate::predict::kubernetes::kubectl;
use crate::predict::ledger::amount;
use crate::predict::outcome::{Deletion, Effect, Intent, Orphaning, Outcome, Prediction, Restart};
use crate::predict::pods::{self, Rollout};
use crate::predict::registry;
use crate::predict::removal::{Removal, leftover_help, orphaning, parked_claims};
use crate::predict::steps::{self, Action, Step};
use crate::problem::Problem;
use crate::rules::Rule;
use crate::storage::claim;
use crate::storage::model::{Fate, Volume};
use crate::storage::names::Claims;
use crate::words::shell_word;

pub struct Replace {
    /// Who deletes the object and why, as a clause.
    pub story: String,
    pub causes: Vec<Edit>,
    pub way_out: String,
    pub steps: Vec<Step>,
    /// Those of the steps.
    pub assumptions: Vec<String>,
}

impl Replace {
    pub fn forced(head: &Subject<'_>, mark: &Mark, causes: Vec<Edit>, safe_way: &Outcome) -> Self {
        let object = head.object;
        let mut steps = vec![Step::new(
            Action::Edit,
            format!("Take `{}` out of git, in a commit of its own.", mark.key),
        )];
        if mark.key.contains('/') {
            let verb = if object.label(&mark.key).is_some() { "label" } else { "annotate" };
            let text = "Remove the mark from the live object: taking it out of git is not enough, \
                        as the live one still acts in that sync.";
            // Other sync options, such as Prune=false, may be all that protects it.
            let options = mark.node.text().unwrap_or_default().split(',').map(str::trim);
            let (forcing, others): (Vec<&str>, Vec<&str>) = options
                .partition(|it| !it.contains('=') || ["Force=true", "Replace=true"].contains(it));
            let (what, change) = match others.join(",") {
                rest if rest.is_empty() => {
                    (mark.key.clone(), shell_word(&format!("{}-", mark.key)).into_owned())
                }
                rest => (
                    forcing.join(","),
                    format!("--overwrite {}", shell_word(&format!("{}={rest}", mark.key))),
                ),
            };
            steps = vec![
                Step::new(Action::Edit, format!("Take `{what}` off {object} in this change.")),
                Step::run(text, [kubectl::on(object, verb, &change)]).contested(),
            ];
        }
        let refusal = safe_way.predictions.iter().find(|it| it.rule == Rule::UpdateRejected);
        match refusal {
            Some(refusal) if refusal.steps.is_empty() => {
                steps.extend(steps::from_help(&refusal.help))
            }
            Some(refusal) => steps.extend(refusal.steps.iter().cloned()),
            None => steps.push(Step::sync().restarting()),
        }
        crate::predict::kubernetes::retaining::edits_first(&mut steps);
        Self {
            story: format!("{} deletes {object} and creates it again", mark.title),
            causes,
            way_out: "To do without the replace:".to_owned(),
            assumptions: refusal.map(|it| it.assumptions.clone()).unwrap_or_default(),
            steps,
        }
    }

    /// `None` where a delete does not get the object replaced, so the controller's verdict stands.
    pub fn judge(self, base: &Subject<'_>, head: &Subject<'_>) -> Option<Outcome> {
        let Self { story, causes, way_out, steps, assumptions } = self;
        let object = head.object;
        // A bound volume is protected from deletion.
        if object.is(Kind::VOLUME) {
            return None;
        }
        if object.is(Kind::NAMESPACE) {
            let mut outcome =
                registry::remove(&Removal { base, successor: None, starts_empty: false });
            outcome
                .all_mut()
                .for_each(|it| (it.headline, it.causes) = (story.clone(), causes.clone()));
            return Some(outcome);
        }
        if registry::holds_unmodelled_storage(head) {
            return Some(Outcome::without_verdict(
                Problem::new(story).help("Look up what that does to its PVCs."),
            ));
        }
        if !base.model.has_storage() && !object.is(Kind::STATEFUL_SET) {
            return Some(Outcome::default());
        }
        if let Some(refusal) = registry::deletion_refusal(base) {
            return Some(Outcome::of([refusal.causes(causes)]));
        }
        let (deleted, kept): (Vec<&Volume>, Vec<&Volume>) =
            base.model.volumes.iter().partition(|volume| volume.on_removal.fate == Fate::Deleted);
        let mut finding = Prediction::new(Rule::ForcedReplace, "").causes(causes.clone());

        let mut consequences = Vec::new();

        let lost: Vec<_> = deleted.iter().filter_map(|volume| volume.claims()).collect();
        if let Some(first) = deleted.first().filter(|_| !lost.is_empty()) {
            consequences.push(format!("{} will be deleted", amount(&lost)));
            finding = finding.effect(Effect::Deleted(Deletion::Loss)).claims(lost);
            if let (Some(switch), Some(reason)) =
                (first.on_removal.switch, first.on_removal.reason())
            {
                finding = finding.help(format!(
                    "In base {reason}. With `{}: {}` synced, a later replace keeps the PVCs.",
                    switch.field, switch.keep,
                ));
            }
        }
        let has_pods =
            base.model.pods.as_ref().map_or(!object.is(Kind::CLAIM), |pods| pods.are_running);
        if has_pods {
            consequences.push(format!(
                "{} pods will stop at once",
                if consequences.is_empty() { "All" } else { "all" }
            ));
            finding = finding.effect(Effect::Recreated(Restart::Disruptive));
        }
        let missed = missed_edits(&kept, head);
        if !missed.is_empty() {
            let edits = missed.iter().flat_map(|(_, edits)| edits);
            consequences.push(format!("the PVCs will keep their old {}", claim::nouns(edits)));
            finding = finding
                .effect(Effect::Ignored(Intent::Unintended))
                .claims(missed.iter().filter_map(|(volume, _)| volume.claims()))
                .help("A replace does not change existing PVCs.");
        }

        let mut outcome = Outcome::releasing(pods::judge(base, head, Rollout::Automatic).releases);
        outcome.releases.extend(
            kept.iter().map(|volume| left_behind(volume, base, head).causes(causes.clone())),
        );
        if !consequences.is_empty() {
            let headline = format!("{}: {story}", crate::words::listed(consequences));
            outcome.predictions.push(Prediction {
                headline,
                ..finding.help(way_out).steps(steps).assuming(assumptions)
            });
        }
        let parked = parked_claims(object, &base.model).filter(|_| !deleted.is_empty());
        outcome.predictions.extend(parked.map(|note| note.causes(causes)));
        Some(outcome)
    }
}

/// The template edits that the surviving PVCs do not get.
fn missed_edits<'a>(
    kept: &[&'a Volume],
    head: &Subject<'_>,
) -> Vec<(&'a Volume, Vec<claim::ClaimEdit>)> {
    let missed = kept.iter().filter_map(|old| {
        let new =
            head.model.volumes.iter().find(|new| new.names.shared_with(&old.names).is_some())?;
        Some((*old, old.claim.edits(&new.claim)))
    });
    missed.filter(|(_, edits)| !edits.is_empty()).collect()
}

/// All of a volume's PVCs: the ledger takes out those that the new object uses.
fn left_behind(volume: &Volume, base: &Subject<'_>, head: &Subject<'_>) -> Prediction {
    let mut fresh = head.model.claims();
    base.model.volumes.iter().for_each(|old| Claims::remove(&mut fresh, &old.names));
    let is_replaced = !fresh.is_empty();
    let (orphaning, story) = if is_replaced {
        (Orphaning::Replaced, "starts on new, empty volumes")
    } else {
        (orphaning(&volume.on_removal), "no longer uses them")
    };
    Prediction::new(Rule::ClaimsOrphaned, format!("the recreated {} {story}", head.object))
        .effect(Effect::Orphaned(orphaning))
        .claims(volume.claims())
        .decided_by(&volume.on_removal)
        .help(leftover_help(&volume.on_removal, true))
}

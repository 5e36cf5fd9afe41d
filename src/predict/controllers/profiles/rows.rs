//! From changes and the rows that fit them to predictions.

use super::changes::{Changed, Described, Trigger};
use super::conditions::{ChangeContext, Member, Set, View};
use super::steps;
use crate::common::{Problem, Side, listed};
use crate::input::config::{BlockScope, ChangeKind, Profile, Row, RowEffect, Test};
use crate::model::k8s::Object;
use crate::model::outcome::{
    Deletion, Effect, Intent, Orphaning, Outcome, Prediction, Refusal, ReleasedPvcs, Restart,
};
use crate::model::remedy::Step;
use crate::model::rules::Rule;
use crate::model::storage::{PvcField, PvcGroup, Retention, RetentionPolicy};
use crate::predict::controllers::context::ObjectContext;
use crate::predict::controllers::deletion::{leftover_help, orphaning};
use crate::predict::controllers::pvc_response::ExistingPvcs;
use crate::predict::controllers::refusal::refused_by_webhook;

/// A change with the row that decides it, if any does.
#[derive(Clone, Copy)]
struct Case<'a> {
    changed: &'a Changed<'a>,
    row: Option<&'a Row>,
    effects: &'a [RowEffect],
}

pub fn apply_rows(profile: &Profile, changes: &[Changed<'_>]) -> Outcome {
    let cases: Vec<Case<'_>> = changes.iter().filter_map(|it| Case::of(profile, it)).collect();
    let is_refused = |it: &&Case<'_>| it.effects == [RowEffect::Rejected];
    if cases.iter().any(|it| is_refused(&it)) {
        return Outcome::of(cases.iter().filter(is_refused).map(Case::refusal));
    }
    let mut outcome = Outcome::default();
    for case in &cases {
        let blocker = cases.iter().find(|it| it.blocks(case));
        let decided = blocker.unwrap_or(case);
        // Edits of one claim that one row decides make one finding.
        let is_alike = |other: &&Case<'_>| {
            let row = cases.iter().find(|it| it.blocks(other)).unwrap_or(other).row;
            is_one(row, decided.row)
                && [case, *other].iter().all(|it| it.is_edit())
                && is_one(case.changed.sides.base.member, other.changed.sides.base.member)
        };
        let nouns = listed(cases.iter().filter(is_alike).map(|alike| match &alike.changed.what {
            Described::New(noun) | Described::Other(noun) => noun,
        }));
        let what = if nouns.is_empty() { case.changed.what.clone() } else { Described::New(nouns) };
        outcome.extend(
            Case { changed: &Changed { what, ..case.changed.clone() }, ..*decided }.outcome(),
        );
    }
    outcome
}

/// What a lower count would do to the PVCs of a claim. `None` if it would not let them go.
pub fn on_scale_down(
    profile: &Profile,
    context: &ObjectContext<'_>,
    set: &Set<'_>,
    member: &Member<'_>,
) -> Option<Retention> {
    let view = View {
        set: Some(set),
        member: Some(member),
        here: Some(&set.written_at),
        ..View::of(context)
    };
    let (sides, volume) = (ChangeContext::alone(profile, view), &member.volume);
    let row =
        profile.rows.iter().find(|it| it.on.contains(&ChangeKind::ScaleDown) && sides.fits(it));
    let effects = row.map_or(ChangeKind::ScaleDown.default_effects(), |it| &it.effects);
    effects.iter().filter(|_| !set.shape.count.is_empty()).find_map(|effect| match effect {
        RowEffect::Policy => volume.on_scale_down.clone().or(Some(volume.on_removal.clone())),
        RowEffect::Orphaned => Some(Retention::always(RetentionPolicy::Kept)),
        RowEffect::Deleted | RowEffect::Migrated => {
            Some(Retention::always(RetentionPolicy::Deleted))
        }
        _ => None,
    })
}

pub fn no_verdict(
    profile: &Profile,
    object: &Object,
    what: impl std::fmt::Display,
    why: Option<&str>,
) -> Problem {
    let why = why.map(|it| format!(": {it}")).unwrap_or_default();
    Problem::new(format!(
        "it is not known what {} does at the {what} in {object}{why}",
        profile.target.title
    ))
    .help("Look it up in the operator's documentation, or try it on a copy.")
}

impl<'a> Case<'a> {
    fn of(profile: &'a Profile, changed: &'a Changed<'a>) -> Option<Self> {
        let fits = |row: &&Row| changed.sides.fits(row);
        Some(match changed.trigger {
            Trigger::Watched(row) => {
                Self { changed, row: Some(Some(row).filter(fits)?), effects: &row.effects }
            }
            Trigger::ChangeKind(change) => {
                let row = profile.rows.iter().filter(|it| it.on.contains(&change)).find(fits);
                Self {
                    changed,
                    row,
                    effects: row.map_or(change.default_effects(), |it| &it.effects),
                }
            }
        })
    }

    fn is(&self, change: ChangeKind) -> bool {
        matches!(self.changed.trigger, Trigger::ChangeKind(own) if own == change)
    }

    /// A scale-down is no change of storage, so only a stop of the whole resource holds it up.
    fn blocks(&self, other: &Self) -> bool {
        let (own, theirs) = (self.changed.sides, other.changed.sides);
        let is_in_set = !other.is(ChangeKind::ScaleDown)
            && !other.is(ChangeKind::Respelled)
            && is_one(own.base.set, theirs.base.set);
        match self.row.and_then(|it| it.blocks) {
            None => false,
            Some(BlockScope::Resource) => !other.effects.is_empty(),
            Some(BlockScope::Set) => is_in_set && !other.is(ChangeKind::ClaimsReordered),
            Some(BlockScope::Claim) => is_in_set && is_one(own.base.member, theirs.base.member),
        }
    }

    fn is_edit(&self) -> bool {
        let sides = self.changed.sides;
        sides.base.member.is_some()
            && sides.head.member.is_some()
            && !self.is(ChangeKind::ScaleDown)
            && !self.is(ChangeKind::Unmounted)
    }

    /// `the node set hot of `, where the resource has several sets.
    fn set_prefix(&self) -> String {
        let set = self
            .changed
            .sides
            .base
            .set
            .map(|it| it.title())
            .filter(|it| !it.is_empty() && !self.is(ChangeKind::SetRemoved));
        set.map(|it| format!("the {it} of ")).unwrap_or_default()
    }

    fn object(&self) -> &Object {
        self.changed.sides.head.context.object
    }

    fn is_about_class(&self) -> bool {
        self.row.is_some_and(|row| row.all.iter().any(|it| matches!(it.test, Test::ClassIsFixed)))
    }

    fn why(&self) -> Option<String> {
        let obstacle =
            || Some(self.is_about_class().then(|| self.changed.sides.class())??.obstacle());
        self.row.and_then(|it| it.why.clone()).or_else(obstacle)
    }

    /// Empty if the profile has none for this.
    fn remedy(&self) -> Vec<Step> {
        let sides = self.changed.sides;
        let is_hindered = |effect: &RowEffect| {
            matches!(
                effect,
                RowEffect::Ignored | RowEffect::Reverted | RowEffect::Stalled | RowEffect::Rejected
            )
        };
        let needs_one = self.effects.iter().any(is_hindered)
            || (self.is(ChangeKind::SetRemoved) && self.changed.is_replaced);
        if let Some(row) = self.row.filter(|row| !row.remedy.is_empty()) {
            return steps::fill(&row.remedy, self.changed);
        }
        match self.is_about_class().then(|| sides.class()).flatten() {
            Some(class) => vec![class.remedy().into()],
            None if needs_one => steps::fill(&sides.profile.remedy, self.changed),
            None => vec![],
        }
    }

    fn remedy_or(&self, otherwise: impl FnOnce() -> Step) -> Vec<Step> {
        Some(self.remedy()).filter(|steps| !steps.is_empty()).unwrap_or_else(|| vec![otherwise()])
    }

    fn refusal(&self) -> Prediction {
        let Changed { sides, what, causes, pvcs, .. } = self.changed;
        let why = self.why().unwrap_or_else(|| format!("it does not allow the {what}"));
        // These webhooks answer Invalid, which a forcing deployer takes for a reason to delete.
        refused_by_webhook(&sides.profile.target.title, self.object(), Refusal::Immutable, &why)
            .causes(causes.clone())
            .pvcs(pvcs.clone())
            .advice(self.remedy_or(|| "Revert this.".into()))
    }

    fn outcome(&self) -> Outcome {
        let Changed { sides, what, causes, .. } = self.changed;
        if self.effects == [RowEffect::Unknown] {
            let problem = no_verdict(sides.profile, self.object(), what, self.why().as_deref());
            let span = causes
                .first()
                .and_then(|it| it.new.as_ref())
                .map_or(self.object().span(), |it| &it.span);
            return sides.head.context.without_verdict(problem.at(span));
        }
        let mut outcome =
            Outcome { released: Vec::from_iter(self.release()), ..Outcome::of(self.prediction()) };
        outcome.is_withheld = (self.is(ChangeKind::ScaleDown) || self.is(ChangeKind::SetRemoved))
            && matches!(self.effects, [RowEffect::Stalled | RowEffect::Ignored])
            || (self.is(ChangeKind::ScaleDown) && self.effects.contains(&RowEffect::Stalled));
        outcome
    }

    fn prediction(&self) -> Option<Prediction> {
        let Changed { sides, what, causes, pvcs, .. } = self.changed;
        let object = self.object();
        let is_edit = self.is_edit();
        let describe = |verdict: &RowEffect| {
            Some(match verdict {
                RowEffect::Recreated => (
                    Rule::PodsRecreated,
                    Effect::Recreated(Restart::Disruptive),
                    format!(
                        "all pods of {}{object} will be deleted and made again",
                        self.set_prefix()
                    ),
                ),
                RowEffect::Stalled => (
                    Rule::RolloutStalled,
                    Effect::Stalled(Intent::Unintended),
                    format!("the rollout of {object} will stop at the {what}"),
                ),
                RowEffect::Deferred => (
                    Rule::ChangeIgnored,
                    Effect::Ignored(Intent::Deferred),
                    format!("the {what} in {object} is put off"),
                ),
                _ if is_edit && pvcs.is_empty() => return None,
                RowEffect::Ignored if self.effects.len() > 1 => (
                    Rule::ChangeIgnored,
                    Effect::Ignored(Intent::Unintended),
                    format!("the {what} will not reach the PVCs"),
                ),
                RowEffect::Ignored => (
                    Rule::ChangeIgnored,
                    Effect::Ignored(Intent::Unintended),
                    format!("the {what} will not reach the PVCs of {object}"),
                ),
                RowEffect::Reverted => (
                    Rule::ChangeIgnored,
                    Effect::Ignored(Intent::Unintended),
                    format!(
                        "the {what} will not reach the PVCs of {object}, and the operator will \
                         write the old one back, so that the resource differs from git"
                    ),
                ),
                RowEffect::Hidden if !pvcs.is_empty() => (
                    Rule::DataHidden,
                    Effect::Hazard,
                    format!("{object} will no longer see its data after the {what}"),
                ),
                RowEffect::Resized if !pvcs.is_empty() => (
                    Rule::ClaimsResized,
                    Effect::Resized,
                    format!("the PVCs of {object} will get the {what} in place"),
                ),
                _ => return None,
            })
        };
        let described: Vec<(Rule, Effect, String)> =
            self.effects.iter().filter_map(describe).collect();
        let rule = described.first()?.0;
        let clauses = described.iter().map(|it| &*it.2).collect::<Vec<_>>().join(", and ");
        let why = self.why().map(|it| format!(": {it}")).unwrap_or_default();
        let (first, rest) = clauses.split_at_checked(1)?;
        let prediction = described.iter().fold(
            Prediction::new(rule, format!("{}{rest}{why}", first.to_uppercase())),
            |it, described| it.effect(described.1),
        );
        let by_hand = || {
            let existing =
                ExistingPvcs { object, new: &sides.head.member?.volume.claim, pvcs: pvcs.clone() };
            let fields = [
                (ChangeKind::Grow, PvcField::Grown),
                (ChangeKind::Shrink, PvcField::Shrunk),
                (ChangeKind::Metadata, PvcField::Tag),
            ];
            Some(existing.by_hand(
                fields.into_iter().find(|it| self.is(it.0)).map_or(PvcField::Class, |it| it.1),
            ))
        };
        let advice = match rule {
            Rule::ClaimsResized if self.is(ChangeKind::Grow) => {
                vec!["Nothing to do. A PVC that has grown cannot shrink again.".into()]
            }
            Rule::ClaimsResized => vec!["Nothing to do.".into()],
            _ => self.remedy_or(|| {
                let by_hand =
                    by_hand().filter(|_| is_edit && self.effects.contains(&RowEffect::Ignored));
                by_hand.unwrap_or_else(|| "Revert this, unless it is meant.".into())
            }),
        };
        let is_expanded = self.is(ChangeKind::Grow) && rule == Rule::ClaimsResized;
        let expansion = is_expanded.then(|| sides.class()?.assumption()).flatten();
        Some(
            prediction.causes(causes.clone()).pvcs(pvcs.clone()).assuming(expansion).advice(advice),
        )
    }

    /// The field that decides about the PVCs that this change lets go.
    fn retention(&self) -> Option<&Retention> {
        let sides = self.changed.sides;
        let side = sides.base.set?.shape.when_scaled.as_ref().map(|it| it.side);
        let deciding = if side == Some(Side::Head) { sides.head.member } else { sides.base.member };
        let on_scale_down = if self.is(ChangeKind::ScaleDown) {
            deciding.and_then(|it| it.volume.on_scale_down.as_ref())
        } else {
            None
        };
        on_scale_down.or(sides.base.member.map(|it| &it.volume.on_removal))
    }

    fn release(&self) -> Option<ReleasedPvcs> {
        let Changed { sides, what, causes, pvcs, is_replaced, .. } = self.changed;
        let (verdict, retention) = self.effects.iter().find_map(|effect| {
            Some((
                effect,
                match effect {
                    RowEffect::Policy => self.retention()?.clone(),
                    RowEffect::Orphaned => Retention::always(RetentionPolicy::Kept),
                    RowEffect::Deleted | RowEffect::Migrated => {
                        Retention::always(RetentionPolicy::Deleted)
                    }
                    _ => return None,
                },
            ))
        })?;
        let is_scale_down = self.is(ChangeKind::ScaleDown);
        let (rule, effect) = match retention.policy {
            RetentionPolicy::Deleted if is_scale_down || *verdict == RowEffect::Migrated => {
                (Rule::ClaimsDeleted, Effect::Deleted(Deletion::Expected))
            }
            RetentionPolicy::Deleted => (Rule::ClaimsDeleted, Effect::Deleted(Deletion::Loss)),
            RetentionPolicy::Kept
                if *is_replaced
                    || (self.is(ChangeKind::ClaimRemoved)
                        && self.effects.contains(&RowEffect::Recreated)) =>
            {
                (Rule::ClaimsOrphaned, Effect::Orphaned(Orphaning::Replaced))
            }
            RetentionPolicy::Kept => {
                (Rule::ClaimsOrphaned, Effect::Orphaned(orphaning(&retention)))
            }
        };
        let set = self.set_prefix();
        let reasons: String =
            retention.reason().into_iter().chain(self.why()).map(|it| format!("; {it}")).collect();
        let help = match (retention.policy, &retention.field) {
            (RetentionPolicy::Kept, _) => Some(leftover_help(&retention, !is_scale_down)),
            (RetentionPolicy::Deleted, Some(field)) if !field.is_immutable => Some(format!(
                "To keep the PVCs, first sync {} in a commit of its own.",
                field.keeping()
            )),
            (RetentionPolicy::Deleted, _) if !self.remedy().is_empty() => None,
            (RetentionPolicy::Deleted, _) if *is_replaced => {
                Some("Keep the old name to keep the PVCs, or back the data up first.".to_owned())
            }
            (RetentionPolicy::Deleted, _) => {
                Some("Revert this to keep the PVCs, or back the data up first.".to_owned())
            }
        };
        // Of PVCs with generated names, the tracker takes out as many as are still in use.
        // An edit that deletes takes those along that a scale-down would have left.
        let takes_all = |member: &&Member<'_>| {
            if retention.policy == RetentionPolicy::Kept {
                member.volume.names.is_generated()
            } else {
                self.is_edit()
            }
        };
        let all = sides.base.member.filter(takes_all).and_then(|it| it.volume.pvcs());
        let mut pvcs = all.map_or_else(|| pvcs.clone(), |it| vec![it]);
        // A StatefulSet that is deleted takes the PVCs of all its claims along.
        if self.effects.contains(&RowEffect::Recreated) && *verdict == RowEffect::Deleted {
            let members = sides.base.set.into_iter().flat_map(|set| &set.members);
            PvcGroup::add(&mut pvcs, members.filter_map(|it| it.volume.pvcs()));
        }
        let release = ReleasedPvcs::because(
            if is_scale_down { Rule::ScaledDown } else { rule },
            format!("that follows from the {what} in {set}{}{reasons}", self.object()),
        )
        .effect(effect)
        .causes(causes.clone())
        .pvcs(pvcs)
        .decided_by(&retention);
        Some(release.advice(self.remedy()).advice(help.map(Step::from)))
    }
}

fn is_one<T>(a: Option<&T>, b: Option<&T>) -> bool {
    a.zip(b).is_some_and(|(a, b)| std::ptr::eq(a, b))
}

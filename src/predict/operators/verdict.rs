//! From changes and the rows that fit them to predictions.

use super::changes::{Changed, Trigger};
use super::layout::Member;
use crate::object::Object;
use crate::place::Side;
use crate::predict::kubernetes::kubectl;
use crate::predict::outcome::{
    Deletion, Effect, Intent, Orphaning, Outcome, Prediction, Refusal, Restart,
};
use crate::predict::reception::Receivers;
use crate::predict::refusal::refused_by_webhook;
use crate::predict::removal::{leftover_help, orphaning};
use crate::problem::Problem;
use crate::profile::{Change, Piece, Profile, Row, Scope, Test, Verdict};
use crate::rules::Rule;
use crate::storage::claim::Aspect;
use crate::storage::model::{Fate, Retention};
use crate::words::{listed, shell_word};

/// A change with the row that decides it, if any does.
#[derive(Clone, Copy)]
struct Case<'a> {
    changed: &'a Changed<'a>,
    row: Option<&'a Row>,
    effects: &'a [Verdict],
}

pub fn judge(profile: &Profile, changes: &[Changed<'_>]) -> Outcome {
    let cases: Vec<Case<'_>> = changes.iter().filter_map(|it| Case::of(profile, it)).collect();
    let is_refused = |it: &&Case<'_>| it.effects == [Verdict::Rejected];
    if cases.iter().any(|it| is_refused(&it)) {
        return Outcome::of(cases.iter().filter(is_refused).map(Case::refusal));
    }
    let mut outcome = Outcome::default();
    for case in &cases {
        let blocker = cases.iter().find(|it| it.blocks(case));
        let decided = blocker.unwrap_or(case);
        // Edits of one claim that one row decides are told together.
        let is_alike = |other: &&Case<'_>| {
            let row = cases.iter().find(|it| it.blocks(other)).unwrap_or(other).row;
            is_one(row, decided.row)
                && [case, *other].iter().all(|it| it.is_edit())
                && is_one(case.changed.context.base.member, other.changed.context.base.member)
        };
        let nouns = listed(
            cases.iter().filter(is_alike).map(|it| it.changed.what.trim_start_matches("new ")),
        );
        let what =
            if nouns.is_empty() { case.changed.what.clone() } else { format!("new {nouns}") };
        outcome.extend(
            Case { changed: &Changed { what, ..case.changed.clone() }, ..*decided }.outcome(),
        );
    }
    outcome
}

pub fn no_verdict(profile: &Profile, object: &Object, what: &str, why: Option<&str>) -> Problem {
    let why = why.map(|it| format!(": {it}")).unwrap_or_default();
    Problem::new(format!(
        "it is not known what {} does at the {what} in {object}{why}",
        profile.product.title
    ))
    .help("Look it up in the operator's documentation, or try it on a copy.")
}

impl<'a> Case<'a> {
    fn of(profile: &'a Profile, changed: &'a Changed<'a>) -> Option<Self> {
        let fits = |row: &&Row| changed.context.fits(row);
        Some(match changed.trigger {
            Trigger::Watched(row) => {
                Self { changed, row: Some(Some(row).filter(fits)?), effects: &row.effects }
            }
            Trigger::Change(change) => {
                let row = profile.rows.iter().filter(|it| it.on.contains(&change)).find(fits);
                Self {
                    changed,
                    row,
                    effects: row.map_or(change.default_effects(), |it| &it.effects),
                }
            }
        })
    }

    fn is(&self, change: Change) -> bool {
        matches!(self.changed.trigger, Trigger::Change(own) if own == change)
    }

    /// A scale-down is no change of storage, so only a stop of the whole resource holds it up.
    fn blocks(&self, other: &Self) -> bool {
        let (own, theirs) = (self.changed.context, other.changed.context);
        let is_in_set = !other.is(Change::ScaleDown)
            && !other.is(Change::Respelled)
            && is_one(own.base.set, theirs.base.set);
        match self.row.and_then(|it| it.blocks) {
            None => false,
            Some(Scope::Resource) => !other.effects.is_empty(),
            Some(Scope::Set) => is_in_set && !other.is(Change::ClaimsReordered),
            Some(Scope::Claim) => is_in_set && is_one(own.base.member, theirs.base.member),
        }
    }

    fn is_edit(&self) -> bool {
        let context = self.changed.context;
        context.base.member.is_some()
            && context.head.member.is_some()
            && !self.is(Change::ScaleDown)
    }

    /// `the node set hot of `, where the resource has several sets.
    fn set_prefix(&self) -> String {
        let set = self
            .changed
            .context
            .base
            .set
            .map(|it| it.title())
            .filter(|it| !it.is_empty() && !self.is(Change::SetRemoved));
        set.map(|it| format!("the {it} of ")).unwrap_or_default()
    }

    fn object(&self) -> &Object {
        self.changed.context.head.scene.object
    }

    fn is_about_class(&self) -> bool {
        self.row.is_some_and(|it| it.all.iter().any(|it| matches!(it.test, Test::ClassIsFixed)))
    }

    fn why(&self) -> Option<String> {
        let obstacle =
            || Some(self.changed.context.class()?.obstacle()).filter(|_| self.is_about_class());
        self.row.and_then(|it| it.why.clone()).or_else(obstacle)
    }

    fn remedy(&self) -> Option<String> {
        let Changed { context, claims, .. } = self.changed;
        let (object, member) = (self.object(), context.head.member.or(context.base.member));
        let fill = |piece: &Piece| match piece {
            Piece::Kubectl => object.kubectl(),
            Piece::GrowCommand => member
                .and_then(|it| kubectl::grow(object, claims, &it.volume.claim))
                .unwrap_or_else(|| "# patch the size of each PVC".into()),
            Piece::Set => shell_word(
                context.base.set.and_then(|it| it.spot.key.as_deref()).unwrap_or_default(),
            )
            .into_owned(),
            Piece::Claim => shell_word(member.map_or("", |it| &it.name)).into_owned(),
            Piece::Field(path) => {
                let found =
                    path.find(&object.root, &context.head.here.cloned().unwrap_or_default());
                shell_word(
                    &found.and_then(|it| it.node).map(|it| it.to_string()).unwrap_or_default(),
                )
                .into_owned()
            }
            _ => shell_word(&object.name).into_owned(),
        };
        let own = self.row.and_then(|it| it.remedy.as_ref()).map(|it| it.fill(fill));
        let of_class = || Some(context.class()?.remedy()).filter(|_| self.is_about_class());
        let is_hindered =
            |it: &Verdict| matches!(it, Verdict::Ignored | Verdict::Stalled | Verdict::Rejected);
        let general = context.profile.remedy.as_ref().filter(|_| {
            self.effects.iter().any(is_hindered)
                || (self.is(Change::SetRemoved) && self.changed.is_replaced)
        });
        own.or_else(of_class).or_else(|| general.map(|it| it.fill(fill)))
    }

    fn refusal(&self) -> Prediction {
        let Changed { context, what, causes, claims, .. } = self.changed;
        let why = self.why().unwrap_or_else(|| format!("it does not allow the {what}"));
        // These webhooks answer Invalid, which a forcing deployer takes for a reason to delete.
        refused_by_webhook(context.profile.product.title, self.object(), Refusal::Immutable, &why)
            .causes(causes.clone())
            .claims(claims.clone())
            .help(self.remedy().unwrap_or_else(|| "Revert this.".to_owned()))
    }

    fn outcome(&self) -> Outcome {
        let Changed { context, what, causes, .. } = self.changed;
        if self.effects == [Verdict::Unknown] {
            let problem = no_verdict(context.profile, self.object(), what, self.why().as_deref());
            let place = causes
                .first()
                .and_then(|it| it.new.as_ref())
                .map_or(self.object().place(), |it| &it.place);
            return Outcome::without_verdict(problem.at(place));
        }
        let mut outcome =
            Outcome { releases: Vec::from_iter(self.release()), ..Outcome::of(self.prediction()) };
        outcome.is_withheld =
            self.is(Change::ScaleDown) && self.effects.contains(&Verdict::Stalled);
        outcome
    }

    fn prediction(&self) -> Option<Prediction> {
        let Changed { context, what, causes, claims, .. } = self.changed;
        let object = self.object();
        let is_edit = self.is_edit();
        let tell = |verdict: &Verdict| {
            Some(match verdict {
                Verdict::Recreated => (
                    Rule::PodsRecreated,
                    Effect::Recreated(Restart::Disruptive),
                    format!(
                        "all pods of {}{object} will be deleted and made again",
                        self.set_prefix()
                    ),
                ),
                Verdict::Stalled => (
                    Rule::RolloutStalled,
                    Effect::Stalled(Intent::Unintended),
                    format!("the rollout of {object} will stop at the {what}"),
                ),
                Verdict::Deferred => (
                    Rule::ChangeIgnored,
                    Effect::Ignored(Intent::Deferred),
                    format!("the {what} in {object} is put off"),
                ),
                _ if is_edit && claims.is_empty() => return None,
                Verdict::Ignored if self.effects.len() > 1 => (
                    Rule::ChangeIgnored,
                    Effect::Ignored(Intent::Unintended),
                    format!("the {what} will not reach the PVCs"),
                ),
                Verdict::Ignored => (
                    Rule::ChangeIgnored,
                    Effect::Ignored(Intent::Unintended),
                    format!("the {what} will not reach the PVCs of {object}"),
                ),
                Verdict::Resized if !claims.is_empty() => (
                    Rule::ClaimsResized,
                    Effect::Resized,
                    format!("the PVCs of {object} will get the {what} in place"),
                ),
                _ => return None,
            })
        };
        let told: Vec<(Rule, Effect, String)> = self.effects.iter().filter_map(tell).collect();
        let rule = told.first()?.0;
        let clauses = told.iter().map(|it| &*it.2).collect::<Vec<_>>().join(", and ");
        let why = self.why().map(|it| format!(": {it}")).unwrap_or_default();
        let (first, rest) = clauses.split_at_checked(1)?;
        let prediction = told.iter().fold(
            Prediction::new(rule, format!("{}{rest}{why}", first.to_uppercase())),
            |it, told| it.effect(told.1),
        );
        let by_hand = || {
            let receivers = Receivers {
                object,
                new: &context.head.member?.volume.claim,
                claims: claims.clone(),
            };
            let aspects = [
                (Change::Grow, Aspect::Grown),
                (Change::Shrink, Aspect::Shrunk),
                (Change::Metadata, Aspect::Tag),
            ];
            Some(receivers.by_hand(
                aspects.into_iter().find(|it| self.is(it.0)).map_or(Aspect::Class, |it| it.1),
            ))
        };
        let help = match rule {
            Rule::ClaimsResized if self.is(Change::Grow) => {
                "Nothing to do. A PVC that has grown cannot shrink again.".to_owned()
            }
            Rule::ClaimsResized => "Nothing to do.".to_owned(),
            _ => (self.remedy().or_else(|| {
                by_hand().filter(|_| is_edit && self.effects.contains(&Verdict::Ignored))
            }))
            .unwrap_or_else(|| "Revert this, unless it is meant.".to_owned()),
        };
        let expansion = context
            .class()
            .filter(|_| self.is(Change::Grow) && rule == Rule::ClaimsResized)
            .and_then(|it| it.assumption());
        Some(
            prediction.causes(causes.clone()).claims(claims.clone()).assuming(expansion).help(help),
        )
    }

    /// The switch that decides about the PVCs that this change lets go.
    fn retention(&self) -> Option<&Retention> {
        let context = self.changed.context;
        let side = context.base.set?.shape.when_scaled.as_ref().map(|it| it.side);
        let deciding =
            if side == Some(Side::Head) { context.head.member } else { context.base.member };
        let on_scale_down = deciding
            .and_then(|it| it.on_scale_down.as_ref())
            .filter(|_| self.is(Change::ScaleDown));
        on_scale_down.or(context.base.member.map(|it| &it.volume.on_removal))
    }

    fn release(&self) -> Option<Prediction> {
        let Changed { context, what, causes, claims, is_replaced, .. } = self.changed;
        let (verdict, retention) = self.effects.iter().find_map(|it| {
            Some((
                it,
                match it {
                    Verdict::Policy => self.retention()?.clone(),
                    Verdict::Orphaned => Retention::always(Fate::Kept),
                    Verdict::Deleted | Verdict::Migrated => Retention::always(Fate::Deleted),
                    _ => return None,
                },
            ))
        })?;
        let is_scale_down = self.is(Change::ScaleDown);
        let (rule, effect) = match retention.fate {
            Fate::Deleted if is_scale_down || *verdict == Verdict::Migrated => {
                (Rule::ClaimsDeleted, Effect::Deleted(Deletion::Expected))
            }
            Fate::Deleted => (Rule::ClaimsDeleted, Effect::Deleted(Deletion::Loss)),
            Fate::Kept
                if *is_replaced
                    || (self.is(Change::ClaimRemoved)
                        && self.effects.contains(&Verdict::Recreated)) =>
            {
                (Rule::ClaimsOrphaned, Effect::Orphaned(Orphaning::Replaced))
            }
            Fate::Kept => (Rule::ClaimsOrphaned, Effect::Orphaned(orphaning(&retention))),
        };
        let set = self.set_prefix();
        let reasons: String =
            retention.reason().into_iter().chain(self.why()).map(|it| format!("; {it}")).collect();
        let help = match (retention.fate, retention.switch) {
            (Fate::Kept, _) => Some(leftover_help(&retention, !is_scale_down)),
            (Fate::Deleted, Some(switch)) => Some(format!(
                "To keep the PVCs, first sync `{}: {}` in a commit of its own.",
                switch.field, switch.keep
            )),
            (Fate::Deleted, None) => self
                .remedy()
                .is_none()
                .then(|| "No setting keeps these PVCs: back the data up first.".to_owned()),
        };
        // Of PVCs with generated names, the ledger takes out as many as are still in use.
        // An edit that deletes takes those along that a scale-down would have left.
        let takes_all = |it: &&Member<'_>| {
            if retention.fate == Fate::Kept {
                it.volume.names.is_generated()
            } else {
                self.is_edit()
            }
        };
        let all = context.base.member.filter(takes_all).and_then(|it| it.volume.claims());
        let release = Prediction::new(
            if is_scale_down { Rule::ScaledDown } else { rule },
            format!("that follows from the {what} in {set}{}{reasons}", self.object()),
        )
        .effect(effect)
        .causes(causes.clone())
        .claims(all.map_or_else(|| claims.clone(), |it| vec![it]))
        .decided_by(&retention);
        Some(self.remedy().into_iter().chain(help).fold(release, Prediction::help))
    }
}

fn is_one<T>(a: Option<&T>, b: Option<&T>) -> bool {
    a.zip(b).is_some_and(|(a, b)| std::ptr::eq(a, b))
}

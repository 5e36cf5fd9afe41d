//! The conditions and rows of a profile that can never hold, whatever the resource.

use super::condition::{Condition, Joint, Operand, Predicate, Test, compare};
use super::format::{ChangeKind, ClaimShape, Profile, Row};
use super::pattern::Piece;
use crate::common::{Problem, Side};
use crate::model::storage::PvcSpec;

/// What a condition is asked about. Each has all that the earlier ones have.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Subject {
    Resource,
    Set,
    Claim,
}

pub fn impossible(profile: &Profile) -> Vec<Problem> {
    let mut check = Check { profile, problems: vec![] };
    check.each(&profile.paused, Subject::Resource);
    for set in &profile.sets {
        check.all(&set.conditions, Subject::Resource);
        let own = set.claims.iter().filter_map(|it| it.when_removed.as_ref());
        for rule in own.chain([&set.when_removed]).chain(&set.when_scaled) {
            rule.alternatives().for_each(|it| check.all(&it.conditions, Subject::Resource));
        }
        set.claims.iter().for_each(|it| check.all(&it.conditions, Subject::Resource));
        let is_one = |claim: &ClaimShape| {
            !claim.pvc.0.contains(&Piece::Ordinal)
                && !claim.pvc.fill(|_| String::new()).contains('*')
        };
        if let Some(count) = set.count.first()
            && set.claims.iter().all(is_one)
        {
            let problem = Problem::new("this count can never matter: each `pvc` names one PVC");
            check.problems.push(count.blame(problem.help("End the name with `-{n}` or `-*`.")));
        }
    }
    for (index, row) in profile.rows.iter().enumerate() {
        let subject = if row.on.iter().any(|it| *it != ChangeKind::Removed) {
            Subject::Claim
        } else if row.watch.iter().any(|it| it.is_relative()) {
            Subject::Set
        } else {
            Subject::Resource
        };
        check.all(&row.all, subject);
        check.each(&row.any, subject);
        let is_taken = |change| profile.rows.iter().take(index).any(|it| takes(it, change, row));
        if row.watch.is_empty() && row.on.iter().all(is_taken) {
            let problem = Problem::new("this row can never fit: earlier rows take all its changes");
            check.problems.push(problem.help("Move it above them.").at(&row.span));
        }
    }
    check.problems
}

fn takes(earlier: &Row, change: &ChangeKind, later: &Row) -> bool {
    let has_its_kinds =
        !later.kinds.is_empty() && later.kinds.iter().all(|it| earlier.kinds.contains(it));
    earlier.on.contains(change)
        && earlier.all.is_empty()
        && earlier.any.is_empty()
        && (earlier.kinds.is_empty() || has_its_kinds)
}

struct Check<'a> {
    profile: &'a Profile,
    problems: Vec<Problem>,
}

impl Check<'_> {
    fn report(&mut self, condition: &Condition, why: &str) {
        let problem = Problem::new(format!("`{}` can never hold: {why}", condition.text));
        self.problems.push(problem.help("Correct it, or take it out.").at(&condition.span));
    }

    fn all(&mut self, conditions: &[Condition], subject: Subject) {
        self.each(conditions, subject);
        for (index, condition) in conditions.iter().enumerate() {
            if let Some(other) = conditions.iter().take(index).find(|it| clash(it, condition)) {
                self.report(condition, &format!("`{}` rules it out", other.text));
            }
        }
    }

    fn each(&mut self, conditions: &[Condition], subject: Subject) {
        for condition in conditions {
            match (&condition.test, self.obstacle(condition, subject)) {
                (_, Some(why)) => self.report(condition, why),
                (Test::Group(Joint::All, inner), _) => self.all(inner, subject),
                (Test::Group(Joint::SomeClaim, inner), _) => self.all(inner, Subject::Claim),
                (Test::Group(_, inner), _) => self.each(inner, subject),
                (Test::Related(related), _) => self.all(&related.conditions, Subject::Resource),
                _ => {}
            }
        }
    }

    fn obstacle(&self, condition: &Condition, subject: Subject) -> Option<&'static str> {
        let sets = &self.profile.sets;
        let mut claims = sets.iter().flat_map(|set| &set.claims);
        match (&condition.test, needs(condition)) {
            _ if condition.terms().iter().any(|it| is_no_field_of_a_pvc(&it.operand)) => {
                Some("a PVC has no such field")
            }
            (Test::Is(_, Predicate::Equal(value) | Predicate::Unequal(value)), _)
                if value.starts_with(['<', '>', '=']) || value.contains(" or ") =>
            {
                Some("`is` takes one value, and no sign")
            }
            (Test::Is(_, Predicate::Unset | Predicate::Unequal(_)), _) => None,
            (_, Subject::Claim) if subject < Subject::Claim => Some("here it is about no claim"),
            (_, Subject::Set) if subject < Subject::Set => Some("here it is about no set"),
            (Test::ClaimHasNoMount, _) => {
                claims.all(|it| it.mounted_by.is_empty()).then_some("no claim has `mounted-by`")
            }
            (Test::Is(term, Predicate::Equal(name)), _) => match term.operand {
                Operand::Claim => {
                    (!claims.any(|it| it.can_be_called(name))).then_some("no claim has that name")
                }
                Operand::Set => (!sets.iter().any(|it| it.can_be_called(name)))
                    .then_some("no set has that name"),
                Operand::Count | Operand::Step | Operand::Size(_) => {
                    compare(name, "0").is_none().then_some("that is no number")
                }
                _ => None,
            },
            (Test::Compare(left, orders, right), _) => match (&left.operand, &right.operand) {
                (Operand::Literal(_), Operand::Literal(_)) => Some("it reads no field"),
                (Operand::Count | Operand::Step | Operand::Size(_), Operand::Literal(number)) => {
                    let is_possible =
                        |least: std::cmp::Ordering| orders.iter().any(|it| *it >= least);
                    (!compare("0", number).is_some_and(is_possible)).then_some("no number is so")
                }
                _ => None,
            },
            _ => None,
        }
    }
}

fn is_no_field_of_a_pvc(operand: &Operand) -> bool {
    matches!(operand, Operand::Pvc(path) if !PvcSpec::has_field(&path.as_field()))
}

fn needs(condition: &Condition) -> Subject {
    let has = |test: fn(&Operand) -> bool| condition.terms().iter().any(|it| test(&it.operand));
    match condition.test {
        Test::ClassIsFixed
        | Test::ClassIsMissing
        | Test::FieldIsDropped
        | Test::ClaimHasNoMount
        | Test::PolicyIs(_) => Subject::Claim,
        Test::Group(Joint::SomeClaim, _) => Subject::Set,
        _ if has(|it| matches!(it, Operand::Pvc(_) | Operand::Claim | Operand::Size(_))) => {
            Subject::Claim
        }
        _ if has(|it| matches!(it, Operand::Set | Operand::Count | Operand::Step)) => Subject::Set,
        _ => Subject::Resource,
    }
}

/// Whether two conditions cannot hold at once.
fn clash(one: &Condition, other: &Condition) -> bool {
    let excludes = |one: &Test, other: &Test| match (one, other) {
        (Test::Is(_, a), Test::Is(_, b)) => match (a, b) {
            (Predicate::Unset, Predicate::Set | Predicate::Equal(_))
            | (Predicate::Even, Predicate::Odd) => true,
            (Predicate::Equal(a), Predicate::Unequal(b)) => a == b,
            _ => false,
        },
        (Test::PolicyIs(a), Test::PolicyIs(b)) => a != b,
        (
            Test::Version { of_operator: a, is_below: true, version: upper },
            Test::Version { of_operator: b, is_below: false, version: lower },
        ) => a == b && upper <= lower,
        _ => false,
    };
    fn topic(condition: &Condition) -> Option<(Side, std::mem::Discriminant<Operand>, String)> {
        let term = *condition.terms().first()?;
        let path = match &term.operand {
            Operand::Field(path) | Operand::Pvc(path) => path.to_string(),
            _ => String::new(),
        };
        Some((term.side, std::mem::discriminant(&term.operand), path))
    }
    topic(one) == topic(other)
        && (excludes(&one.test, &other.test) || excludes(&other.test, &one.test))
}

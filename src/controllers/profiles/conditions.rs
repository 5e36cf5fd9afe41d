//! Whether a profile's condition holds for one change.

use super::layout::{Member, Set};
use super::quirks;
use crate::common::Side;
use crate::config::{Condition, Operand, PathMatch, Predicate, Profile, Row, Test};
use crate::controllers::classes::{self, Class};
use crate::controllers::context::ObjectContext;
use crate::controllers::kubernetes::KUBERNETES;
use crate::k8s::Quantity;

/// What a change is about, on one side.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub context: &'a ObjectContext<'a>,
    /// Where relative paths start.
    pub here: Option<&'a PathMatch>,
    pub set: Option<&'a Set<'a>>,
    pub member: Option<&'a Member<'a>>,
}

impl<'a> View<'a> {
    pub fn of(context: &'a ObjectContext<'a>) -> Self {
        Self { context, here: None, set: None, member: None }
    }

    pub fn in_set(self, set: &'a Set<'a>) -> Self {
        Self { here: Some(&set.written_at), set: Some(set), ..self }
    }

    pub fn of_member(self, member: &'a Member<'a>) -> Self {
        Self { here: Some(&member.written_at), member: Some(member), ..self }
    }
}

#[derive(Clone, Copy)]
pub struct ChangeContext<'a> {
    pub profile: &'a Profile,
    pub base: View<'a>,
    pub head: View<'a>,
}

impl<'a> ChangeContext<'a> {
    pub fn alone(profile: &'a Profile, view: View<'a>) -> Self {
        Self { profile, base: view, head: view }
    }

    pub fn fits(&self, row: &Row) -> bool {
        (row.kinds.is_empty() || row.kinds.iter().any(|it| self.head.context.object.is(it)))
            && self.all(&row.all)
            && (row.any.is_empty() || row.any.iter().any(|it| self.holds(it)))
    }

    pub fn all(&self, conditions: &[Condition]) -> bool {
        conditions.iter().all(|it| self.holds(it))
    }

    /// The class of the PVCs that exist.
    pub fn class(&self) -> Option<Class> {
        Some(Class::of(&self.base.member?.volume.claim, self.head.context))
    }

    pub fn holds(&self, condition: &Condition) -> bool {
        let context = self.head.context;
        match &condition.test {
            Test::Is { side, operand, predicate } => {
                let values = self.values(*side, operand);
                let has = |wanted: &str| values.iter().any(|it| is_same(it, wanted));
                match predicate {
                    Predicate::Set => !values.is_empty(),
                    Predicate::Unset => values.is_empty(),
                    Predicate::Equal(wanted) => has(wanted),
                    Predicate::Unequal(wanted) => !has(wanted),
                }
            }
            Test::ClassIsFixed => self.class().is_some_and(|it| !it.can_expand()),
            Test::ClassIsMissing => self
                .head
                .member
                .and_then(|it| it.volume.claim.class())
                .is_some_and(|it| classes::is_removed(it, context)),
            Test::PolicyIs(policy) => {
                self.base.member.is_some_and(|it| it.volume.on_removal.policy == *policy)
            }
            Test::Version { of_operator, is_below, version } => {
                let target = if *of_operator { &self.profile.target } else { &KUBERNETES };
                (context.config.version(target) < *version) == *is_below
            }
            Test::Quirk(quirk) => quirks::holds(*quirk, self),
        }
    }

    fn values(&self, side: Side, operand: &Operand) -> Vec<String> {
        let (view, other) =
            if side == Side::Base { (self.base, self.head) } else { (self.head, self.base) };
        let texts = |matches: Vec<PathMatch>| {
            matches
                .iter()
                .filter_map(PathMatch::value)
                .map(|node| node.scalar().unwrap_or_default().into_owned())
                .collect()
        };
        match operand {
            Operand::Field(path) => texts(
                path.select(&view.context.object.root, view.here.unwrap_or(&PathMatch::default())),
            ),
            Operand::Pvc(path) => texts(
                view.member
                    .map(|it| path.select(&it.written, &PathMatch::default()))
                    .unwrap_or_default(),
            ),
            Operand::Claim => (view.member.or(other.member).into_iter())
                .flat_map(|member| {
                    [
                        Some(member.name.clone()),
                        member.shape.name.as_ref().map(|it| it.fill(|_| String::new())),
                    ]
                })
                .flatten()
                .collect(),
            Operand::Set => (view.set.or(other.set).into_iter())
                .flat_map(|it| [it.shape.name.clone(), it.written_at.key.clone()])
                .flatten()
                .collect(),
            Operand::Count => Vec::from_iter(view.set.map(|it| it.count.to_string())),
        }
    }
}

/// Equal as text, or as quantities.
pub fn is_same(a: &str, b: &str) -> bool {
    a == b || a.parse::<Quantity>().is_ok_and(|it| Ok(it) == b.parse())
}

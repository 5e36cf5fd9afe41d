//! Whether a profile's condition holds for one change.

use super::layout::{Member, Set};
use super::quirks;
use crate::place::Side;
use crate::predict::classes::{self, Class};
use crate::predict::controller::Scene;
use crate::predict::kubernetes::KUBERNETES;
use crate::profile::{Comparison, Condition, Profile, Row, Spot, Subject, Test};
use crate::quantity::Quantity;
use crate::yaml::Node;

/// What a change is about, on one side.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub scene: &'a Scene<'a>,
    /// Where relative paths start.
    pub here: Option<&'a Spot>,
    pub set: Option<&'a Set<'a>>,
    pub member: Option<&'a Member<'a>>,
}

impl<'a> View<'a> {
    pub fn of(scene: &'a Scene<'a>) -> Self {
        Self { scene, here: None, set: None, member: None }
    }

    pub fn in_set(self, set: &'a Set<'a>) -> Self {
        Self { here: Some(&set.spot), set: Some(set), ..self }
    }

    pub fn of_member(self, member: &'a Member<'a>) -> Self {
        Self { here: Some(&member.spot), member: Some(member), ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub profile: &'a Profile,
    pub base: View<'a>,
    pub head: View<'a>,
}

impl<'a> Context<'a> {
    pub fn alone(profile: &'a Profile, view: View<'a>) -> Self {
        Self { profile, base: view, head: view }
    }

    pub fn fits(&self, row: &Row) -> bool {
        (row.kinds.is_empty() || row.kinds.iter().any(|it| self.head.scene.object.is(*it)))
            && self.all(&row.all)
            && (row.any.is_empty() || row.any.iter().any(|it| self.holds(it)))
    }

    pub fn all(&self, conditions: &[Condition]) -> bool {
        conditions.iter().all(|it| self.holds(it))
    }

    /// The class of the PVCs that exist.
    pub fn class(&self) -> Option<Class> {
        Some(Class::of(&self.base.member?.volume.claim, self.head.scene))
    }

    pub fn holds(&self, condition: &Condition) -> bool {
        let scene = self.head.scene;
        match &condition.test {
            Test::Is { side, subject, comparison } => {
                let values = self.values(*side, subject);
                let has = |wanted: &str| values.iter().any(|it| is_same(it, wanted));
                match comparison {
                    Comparison::Set => !values.is_empty(),
                    Comparison::Unset => values.is_empty(),
                    Comparison::Equal(wanted) => has(wanted),
                    Comparison::Unequal(wanted) => !has(wanted),
                }
            }
            Test::ClassIsFixed => self.class().is_some_and(|it| !it.can_expand()),
            Test::ClassIsMissing => self
                .head
                .member
                .and_then(|it| it.volume.claim.class())
                .is_some_and(|it| classes::is_removed(it, scene)),
            Test::PolicyIs(fate) => {
                self.base.member.is_some_and(|it| it.volume.on_removal.fate == *fate)
            }
            Test::Version { of_operator, is_below, version } => {
                let product = if *of_operator { &self.profile.product } else { &KUBERNETES };
                (scene.platform.version(product) < *version) == *is_below
            }
            Test::Quirk(quirk) => quirks::holds(*quirk, self),
        }
    }

    fn values(&self, side: Side, subject: &Subject) -> Vec<String> {
        let (view, other) =
            if side == Side::Base { (self.base, self.head) } else { (self.head, self.base) };
        let texts =
            |spots: Vec<Spot>| spots.iter().filter_map(Spot::value).map(Node::to_string).collect();
        match subject {
            Subject::Field(path) => {
                texts(path.select(&view.scene.object.root, view.here.unwrap_or(&Spot::default())))
            }
            Subject::Pvc(path) => texts(
                view.member
                    .map(|it| path.select(&it.written, &Spot::default()))
                    .unwrap_or_default(),
            ),
            Subject::Claim => (view.member.or(other.member).into_iter())
                .flat_map(|it| {
                    [
                        Some(it.name.clone()),
                        it.shape.name.as_ref().map(|it| it.fill(|_| String::new())),
                    ]
                })
                .flatten()
                .collect(),
            Subject::Set => (view.set.or(other.set).into_iter())
                .flat_map(|it| [it.shape.name.clone(), it.spot.key.clone()])
                .flatten()
                .collect(),
            Subject::Count => Vec::from_iter(view.set.map(|it| it.count.to_string())),
        }
    }
}

/// Equal as text, or as quantities.
pub fn is_same(a: &str, b: &str) -> bool {
    a == b || a.parse::<Quantity>().is_ok_and(|it| Ok(it) == b.parse())
}

//! Operators that a profile describes. `layout` finds the sets and claims, `changes` compares
//! them, and `verdict` looks each change up in the profile's rows.

mod changes;
mod conditions;
mod layout;
mod quirks;
mod verdict;

use self::conditions::{Context, View};
use self::layout::Layout;
use super::controller::{Controller, Scene, Subject};
use super::outcome::{Intent, Outcome};
use super::removal::{self, Removal};
use crate::object::Kind;
use crate::problem::Problem;
use crate::profile::{Change, Profile, Verdict};
use crate::storage::model::Model;

impl Controller for Profile {
    fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// A kind's name, such as Cluster, can be in any file.
    fn words(&self) -> Vec<&str> {
        self.kinds.iter().map(|it| it.group).collect()
    }

    fn model(&self, scene: &Scene<'_>) -> Result<Model, Problem> {
        let sets = Layout::read(self, scene)?.sets;
        Ok(Model {
            volumes: sets.into_iter().flat_map(|it| it.members).map(|it| it.volume).collect(),
            pods: None,
        })
    }

    fn update(&self, base: &Subject<'_>, head: &Subject<'_>) -> Result<Outcome, Problem> {
        if base.object.root == head.object.root {
            return Ok(Outcome::default());
        }
        let (old, new) = (Layout::read(self, base)?, Layout::read(self, head)?);
        let mut outcome = verdict::judge(self, &changes::between(self, &old, &new));
        let context = Context::alone(self, View::of(head));
        // A webhook does not pause.
        if let Some(pause) =
            self.paused.iter().find(|it| context.holds(it)).filter(|_| outcome.is_applied())
        {
            let unknown = std::mem::take(&mut outcome.unknown);
            let reason = format!("{} is paused, as {}", self.product.title, pause.text);
            outcome = Outcome {
                unknown,
                ..super::deployer::withhold(
                    Intent::Deferred,
                    "is not acted on yet",
                    &reason,
                    outcome,
                )
            };
        }
        Ok(outcome.assuming(&assumption(self, head)))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        let context = Context::alone(self, View::of(removal.base));
        match self.rows.iter().find(|it| it.on.contains(&Change::Removed) && context.fits(it)) {
            Some(row) if row.effects == [Verdict::Unknown] => Outcome::without_verdict(
                verdict::no_verdict(self, removal.base.object, "removal", row.why.as_deref()),
            ),
            _ => removal::judge(removal).assuming(&assumption(self, removal.base)),
        }
    }
}

fn assumption(profile: &Profile, scene: &Scene<'_>) -> String {
    format!("{}, as it is shipped", scene.platform.describe(&profile.product, &[]))
}

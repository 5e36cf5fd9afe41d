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
use super::unknown;
use crate::edit::Edit;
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
        let changes = changes::between(self, &old, &new);
        let mut outcome = verdict::judge(self, &changes);
        // A user's profile may be unfinished, or have a slip in a path.
        let is_covered = |edit: &Edit| {
            changes
                .iter()
                .flat_map(|it| &it.causes)
                .any(|it| it.field.starts_with(&edit.field) || edit.field.starts_with(&it.field))
        };
        let missed = unknown::storage_edits(base.object, head.object)
            .into_iter()
            .find(|it| is_users(self, head) && !is_covered(it));
        outcome
            .unknown
            .extend(missed.map(|it| not_described(self, head, &format!("`{}`", it.field))));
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
            _ if is_users(self, removal.base)
                && removal.base.model.volumes.is_empty()
                && unknown::has_storage(removal.base.object) =>
            {
                Outcome::without_verdict(not_described(self, removal.base, "the storage"))
            }
            _ => removal::judge(removal).assuming(&assumption(self, removal.base)),
        }
    }
}

fn assumption(profile: &Profile, scene: &Scene<'_>) -> String {
    format!("{}, in its default configuration", scene.platform.describe(&profile.product, &[]))
}

fn is_users(profile: &Profile, scene: &Scene<'_>) -> bool {
    scene.platform.profiles.iter().any(|it| std::ptr::eq(*it, profile))
}

fn not_described(profile: &Profile, scene: &Scene<'_>, what: &str) -> Problem {
    Problem::new(format!(
        "the profile `{}` has no claim for {what} of {}",
        profile.product.name, scene.object
    ))
    .help("Add one, or check its paths: one from the set or claim starts with a dot.")
    .at(scene.object.place())
}

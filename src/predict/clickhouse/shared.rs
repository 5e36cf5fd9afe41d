//! The ClickHouseInstallationTemplate. Changing one reconciles no installation: the change waits
//! for each installation's next reconcile, deletions included.

use super::installation::{Installation, TEMPLATES, claim};
use super::{INSTALLATION, TEMPLATE, assumption, merge, postponed, reconcile, schema};
use crate::edit::{Difference, Edit, edits};
use crate::object::{Kind, Object};
use crate::place::{Place, Side};
use crate::predict::adoption::Existing;
use crate::predict::controller::{Controller, Scene, Subject};
use crate::predict::outcome::{Intent, Outcome};
use crate::predict::refusal::malformed;
use crate::predict::removal::Removal;
use crate::predict::unknown;
use crate::problem::Problem;
use crate::storage::model::Model;

pub struct SharedTemplates;

impl Controller for SharedTemplates {
    fn kinds(&self) -> &[Kind] {
        &[TEMPLATE]
    }

    fn model(&self, scene: &Scene<'_>) -> Result<Model, Problem> {
        scene.object.root.items_at(TEMPLATES).iter().try_for_each(|node| claim(node).map(drop))?;
        Ok(Model::default())
    }

    fn update(&self, base: &Subject<'_>, head: &Subject<'_>) -> Result<Outcome, Problem> {
        if base.object.root.get("spec") == head.object.root.get("spec") {
            return Ok(Outcome::default());
        }
        let [old, new] = [base, head].map(|it| schema::flaws(it.object));
        if let Some(refusal) = malformed(head.object, &old, &new) {
            return Ok(Outcome::of([refusal]));
        }
        let unknown = storage_edit(base.object, head.object).and_then(|edit| {
            let place = edit.new.as_ref().map_or(head.object.place(), |it| &it.place);
            without_users(head, &format!("changes `{}`", edit.field), place)
        });
        Ok(unknown.unwrap_or_else(|| pending(head, None)))
    }

    fn create(&self, head: &Subject<'_>, _: &[Existing<'_>]) -> Result<Outcome, Problem> {
        Ok(pending(head, Some(Edit::addition(head.object))))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        let Removal { base, .. } = removal;
        without_users(base, "has claims and is removed or renamed", base.object.place())
            .filter(|_| unknown::has_storage(base.object))
            .unwrap_or_else(|| pending(base, removal.causes().into_iter().next()))
    }
}

/// The installations may be in another repository, or in another Application than the plugin's.
fn without_users(template: &Scene<'_>, what: &str, place: &Place) -> Option<Outcome> {
    Side::BOTH.iter().all(|side| template.nearby(*side, INSTALLATION).is_empty()).then(|| {
        let message = format!("{} {what}, and no installation is in view", template.object);
        let help = "Check it together with its installations: in a repository that holds both, or \
                    with `vctlint diff`.";
        Outcome::without_verdict(Problem::new(message).help(help).at(place))
    })
}

fn storage_edit(base: &Object, head: &Object) -> Option<Edit> {
    let defaults = || {
        let [old, new] =
            [base, head].map(|it| it.root.get("spec").map(|it| it.only(&["defaults"])));
        let is_about_storage = |it: &Edit| it.to_string().contains("storageManagement");
        edits(Difference::between("spec", &old?, &new?)).into_iter().find(is_about_storage)
    };
    unknown::storage_edits(base, head).into_iter().next().or_else(defaults)
}

/// What the next reconcile will do to each installation that uses the template and does not change
/// itself. One that does change is reconciled now, and has findings of its own.
fn pending(template: &Scene<'_>, cause: Option<Edit>) -> Outcome {
    let before = template.nearby(Side::Base, INSTALLATION);
    let mut pending = Outcome::default();
    let mut waiting = Vec::new();
    for object in template.nearby(Side::Head, INSTALLATION) {
        let [base, head] = [Side::Base, Side::Head].map(|side| template.about(&object, side));
        let is_unchanged =
            before.iter().any(|it| it.identity() == object.identity() && it.root == object.root);
        if is_unchanged
            && is_first_to_change(template.object, &base, &head)
            && let (Ok(old), Ok(new)) = (Installation::read(&base), Installation::read(&head))
        {
            let mut outcome = reconcile::judge(&old, &new);
            outcome.predictions.extend(reconcile::newly_retained(&old, &new));
            if !outcome.predictions.is_empty() || !outcome.releases.is_empty() {
                waiting.push(object.to_string());
            }
            pending.extend(outcome);
        }
    }
    let reason = match waiting.as_slice() {
        [one] => format!("Nothing will happen until {one} is next reconciled"),
        many => format!(
            "Nothing will happen until each of {} installations is next reconciled",
            many.len()
        ),
    };
    let help = "Once the template is synced, change each installation's `spec.taskID` to apply \
                it. Otherwise it comes with whatever change is next.";
    let mut outcome = postponed(pending, Intent::Unintended, &reason, help);
    for prediction in &mut outcome.predictions {
        prediction.causes.splice(..0, cause.clone());
    }
    Outcome { is_withheld: false, ..outcome }.assuming(&assumption(template))
}

/// When several of an installation's templates change at once, one of them reports for all.
fn is_first_to_change(template: &Object, base: &Scene<'_>, head: &Scene<'_>) -> bool {
    let [old, new] = [base, head].map(merge::shared_templates);
    let is_in = |list: &[Object], it: &Object| {
        list.iter().any(|other| other.identity() == it.identity() && other.root == it.root)
    };
    let changed =
        new.iter().filter(|it| !is_in(&old, it)).chain(old.iter().filter(|it| !is_in(&new, it)));
    changed
        .into_iter()
        .find(|it| merge::bears_on_storage(it))
        .is_some_and(|it| it.identity() == template.identity())
}

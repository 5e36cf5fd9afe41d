//! The ClickHouseInstallationTemplate. Changing one reconciles no installation: the change waits
//! for each installation's next reconcile, deletions included.

use super::installation::{Installation, TEMPLATES, claim};
use super::{INSTALLATION, TEMPLATE, assumption, postponed, reconcile, schema};
use crate::object::{Kind, Object};
use crate::place::Side;
use crate::predict::adoption::Existing;
use crate::predict::controller::{Controller, Scene, Subject};
use crate::predict::outcome::{Intent, Outcome};
use crate::predict::refusal::malformed;
use crate::predict::removal::Removal;
use crate::problem::Problem;
use crate::storage::edit::Edit;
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
        Ok(match malformed(head.object, &schema::flaws(base.object), &schema::flaws(head.object)) {
            Some(refusal) => Outcome::of([refusal]),
            None => pending(head, Some(base.object), None),
        })
    }

    fn create(&self, head: &Subject<'_>, _: &[Existing<'_>]) -> Result<Outcome, Problem> {
        Ok(pending(head, None, Some(Edit::addition(head.object))))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        pending(removal.base, None, removal.causes().into_iter().next())
    }
}

/// What the next reconcile will do to each installation that uses the template and does not change
/// itself. One that does change is reconciled now, and has findings of its own.
fn pending(template: &Scene<'_>, earlier: Option<&Object>, cause: Option<Edit>) -> Outcome {
    let before = template.nearby(Side::Base, INSTALLATION);
    let mut outcome = Outcome::default();
    for object in template.nearby(Side::Head, INSTALLATION) {
        let is_unchanged =
            before.iter().any(|it| it.identity() == object.identity() && it.root == object.root);
        if !is_unchanged
            || ![Some(template.object), earlier]
                .into_iter()
                .flatten()
                .any(|it| may_apply(it, &object))
        {
            continue;
        }
        let [base, head] = [Side::Base, Side::Head].map(|side| template.about(&object, side));
        if let (Ok(old), Ok(new)) = (Installation::read(&base), Installation::read(&head)) {
            let reason = format!("Nothing will happen until {object} is next reconciled");
            let help = "Once the template is synced, change the installation's `spec.taskID` to apply it. \
                        Otherwise it comes with whatever change is next.";
            outcome.predictions.extend(
                postponed(reconcile::judge(&old, &new), Intent::Unintended, &reason, help)
                    .predictions,
            );
        }
    }
    for prediction in &mut outcome.predictions {
        prediction.causes.splice(..0, cause.clone());
    }
    outcome.assuming(&assumption(template))
}

fn may_apply(template: &Object, installation: &Object) -> bool {
    super::merge::is_automatic(template)
        || installation
            .root
            .items_at("spec.useTemplates")
            .iter()
            .any(|it| it.text_at("name") == Some(&template.name))
}

//! A PersistentVolumeClaim with a manifest of its own. It is taken to be bound.

use super::StatefulSets;
use super::versions::{ATTRIBUTES_CLASS, KUBERNETES};
use crate::edit::Edit;
use crate::object::{Kind, Object};
use crate::place::Side;
use crate::predict::adoption::Existing;
use crate::predict::classes::{self, Class};
use crate::predict::controller::{Controller, Scene, Subject};
use crate::predict::outcome::{Intent, Outcome, Prediction, Refusal};
use crate::predict::refusal::{malformed, refused};
use crate::predict::stateful::spec_of;
use crate::problem::Problem;
use crate::rules::Rule;
use crate::storage::claim::{self, Aspect, Claim, ClaimEdit};
use crate::storage::model::{Fate, Model, Origin, Retention, Volume};
use crate::storage::names::{self, Names};

pub struct Claims;

/// What the API server makes of one edit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Harmless,
    /// Accepted only if the cluster has already filled in this very value.
    IfFilledIn,
    Immutable,
    Shrinks,
    Grows,
    Modifies,
    Dropped,
}

impl Controller for Claims {
    fn kinds(&self) -> &[Kind] {
        &[Kind::CLAIM]
    }

    fn model(&self, scene: &Scene<'_>) -> Result<Model, Problem> {
        spec_of(scene.object)?;
        let volume = Volume {
            names: Names::one(&scene.object.name),
            claim: Claim::read("", &scene.object.root)?,
            origin: Origin::Declared,
            on_removal: Retention::always(Fate::Deleted),
        };
        Ok(Model { volumes: vec![volume], pods: None })
    }

    fn update(&self, base: &Subject<'_>, head: &Subject<'_>) -> Result<Outcome, Problem> {
        let (Some(old), Some(new)) = (base.model.volumes.first(), head.model.volumes.first())
        else {
            return Ok(Outcome::default());
        };
        let (old, new) = (&old.claim, &new.claim);
        Ok(match malformed(head.object, &old.tree.flaws, &new.tree.flaws) {
            Some(refusal) => Outcome::of([refusal]),
            None => match nulled(head, old, new) {
                Some(refusal) if !refusal.effects.is_empty() => Outcome::of([refusal]),
                note => {
                    let mut outcome = Update { head, old, new }.judge(&old.edits(new));
                    let is_applied = outcome.is_applied();
                    outcome.predictions.extend(note.filter(|_| is_applied));
                    outcome
                }
            },
        })
    }

    /// A manifest for a PVC that a StatefulSet has made is an update of that PVC.
    fn create(&self, head: &Subject<'_>, existing: &[Existing<'_>]) -> Result<Outcome, Problem> {
        let flaws = head.model.volumes.iter().flat_map(|volume| &volume.claim.tree.flaws);
        if let Some(refusal) = malformed(head.object, [], flaws) {
            return Ok(Outcome::of([refusal]));
        }
        let Some(wanted) = head.model.volumes.first() else { return Ok(Outcome::default()) };
        let nearby = existing.first().map(|it| (it.volume.claim.clone(), it.owner.to_string()));
        let Some((old, owner)) = nearby.or_else(|| generated_elsewhere(head, &wanted.names)) else {
            return Ok(Outcome::default());
        };
        let (old, new) = (&old, &wanted.claim);
        // A first apply leaves alone what the manifest does not mention.
        let edits: Vec<_> = old.edits(new).into_iter().filter(|it| it.edit.new.is_some()).collect();
        let outcome = Update { head, old, new }.judge(&edits);
        Ok(outcome.assuming(&format!("{owner} has already made this PVC")))
    }
}

/// Server-side apply takes a new `null` as an order to clear what the cluster filled in.
fn nulled(head: &Subject<'_>, old: &Claim, new: &Claim) -> Option<Prediction> {
    let entry = |claim: &Claim, key| Some(claim.tree.written.get("spec")?.entry(key)?.node.clone());
    let (key, null) = ["volumeName", "storageClassName"].into_iter().find_map(|key| {
        let is_filled_in =
            entry(old, key).is_none() && (key == "volumeName" || old.class().is_none());
        Some((key, entry(new, key).filter(|it| it.is_null() && is_filled_in)?))
    })?;
    let (object, reason) =
        (head.object, format!("`{key}: null` clears what the cluster filled in"));
    let prediction = match head.deployment.deployer.applies_server_side(object) {
        true => refused(object, Refusal::Immutable, &reason)
            .assuming(["the PVC is bound, and has a class"]),
        false => Prediction::new(
            Rule::DependsOnCluster,
            format!("{object} is refused under server-side apply: {reason}"),
        ),
    };
    Some(
        prediction
            .causes([Edit::new(format!("spec.{key}"), None, Some(&null))])
            .help("Leave the line out."),
    )
}

/// The template and owner of a PVC of this name that another deployment's StatefulSet has made.
fn generated_elsewhere(head: &Scene<'_>, names: &Names) -> Option<(Claim, String)> {
    if names.stem() == head.object.name {
        return None;
    }
    let is_own =
        |set: &Object| head.deployment.objects.iter().any(|it| it.identity() == set.identity());
    head.nearby(Side::Base, Kind::STATEFUL_SET).into_iter().find_map(|set| {
        let is_candidate =
            set.effective_namespace() == head.object.effective_namespace() && !is_own(&set);
        let model =
            StatefulSets.model(&head.about(&set, Side::Base)).ok().filter(|_| is_candidate)?;
        let volume = model.volumes.into_iter().find(|it| it.names.shared_with(names).is_some())?;
        Some((volume.claim, set.to_string()))
    })
}

struct Update<'a> {
    head: &'a Subject<'a>,
    old: &'a Claim,
    new: &'a Claim,
}

impl Update<'_> {
    fn judge(&self, edits: &[ClaimEdit]) -> Outcome {
        let with =
            |verdict| edits.iter().filter(|it| self.verdict(it) == verdict).collect::<Vec<_>>();
        let predict = |verdict| {
            let edits = with(verdict);
            let prediction = (!edits.is_empty()).then(|| self.predict(verdict, &edits))??;
            let claims =
                names::Claims { names: Names::one(&self.head.object.name), size: self.old.size };
            Some(prediction.causes(claim::causes(edits)).claims([claims]))
        };
        let verdicts = [
            Verdict::Immutable,
            Verdict::Shrinks,
            Verdict::Grows,
            Verdict::Modifies,
            Verdict::Dropped,
            Verdict::IfFilledIn,
        ];
        let mut outcome = Outcome::of(verdicts.into_iter().filter_map(predict));
        if !outcome.is_applied() {
            outcome.predictions.retain(|prediction| prediction.rule == Rule::UpdateRejected);
        }
        outcome
            .assuming("the PVC is bound")
            .assuming(&self.head.platform.describe(&KUBERNETES, &[]))
    }

    fn verdict(&self, ClaimEdit { aspect, edit, route }: &ClaimEdit) -> Verdict {
        let stored = |claim: &Claim, field: &str| claim.tree.stored_at(field).cloned();
        match aspect {
            Aspect::Tag | Aspect::Other => Verdict::Harmless,
            Aspect::Grown => Verdict::Grows,
            Aspect::Shrunk => Verdict::Shrinks,
            Aspect::Class => self.class_verdict(route.is_under("spec"), edit.new.is_some()),
            Aspect::VolumeName if stored(self.old, "spec.volumeName").is_none() => {
                Verdict::IfFilledIn
            }
            // The server copies each of the two fields into the other.
            Aspect::DataSource => {
                let source =
                    |it| stored(it, "spec.dataSourceRef").or_else(|| stored(it, "spec.dataSource"));
                let (old, new) = (source(self.old), source(self.new));
                let had_both = ["spec.dataSource", "spec.dataSourceRef"]
                    .iter()
                    .all(|it| stored(self.old, it).is_some());
                if old == new || (new.is_none() && !had_both) {
                    Verdict::Harmless
                } else {
                    Verdict::Immutable
                }
            }
            Aspect::AttributesClass => {
                let named = |it| {
                    stored(it, "spec.volumeAttributesClassName").filter(|it| it.text() != Some(""))
                };
                match (
                    named(self.old),
                    named(self.new),
                    self.head.platform.is_on(&KUBERNETES, &ATTRIBUTES_CLASS),
                ) {
                    (_, Some(_), true) => Verdict::Modifies,
                    (_, Some(_), false) => Verdict::Dropped,
                    (Some(_), None, true) => Verdict::Immutable,
                    _ => Verdict::Harmless,
                }
            }
            _ => Verdict::Immutable,
        }
    }

    fn class_verdict(&self, is_field: bool, is_set: bool) -> Verdict {
        let field = |claim: &Claim| claim.tree.stored_at("spec.storageClassName").is_some();
        // Moving the class from the old annotation into the field is allowed.
        if self.old.class() == self.new.class() && !field(self.old) && field(self.new) {
            return Verdict::Harmless;
        }
        if !is_field || !is_set || self.old.class().is_some() {
            return Verdict::Immutable;
        }
        match classes::default_name(self.head) {
            None => Verdict::IfFilledIn,
            Some(default) if Some(&*default) == self.new.class() => Verdict::Harmless,
            Some(_) => Verdict::Immutable,
        }
    }

    fn predict(&self, verdict: Verdict, edits: &[&ClaimEdit]) -> Option<Prediction> {
        let object = self.head.object;
        let what = claim::nouns(edits.iter().copied());
        let migrate = "add a second PVC, copy the data, and switch the workload to it";
        Some(match verdict {
            Verdict::Harmless => return None,
            Verdict::Immutable => refused(
                object,
                Refusal::Immutable,
                &format!("the {what} of a bound PVC cannot change"),
            )
            .help(format!("Revert this. To really change it, {migrate}.")),
            Verdict::Shrinks => refused(object, Refusal::Immutable, "a PVC cannot shrink")
                .help(format!("Keep the old size. To really shrink it, {migrate}.")),
            Verdict::Grows => {
                let class = Class::of(self.old, self.head);
                if class.can_expand() {
                    Prediction::resized(format!("{object} will be expanded in place"))
                        .assuming(class.assumption())
                        .help(
                            "This cannot be undone. Some drivers finish only when the pod \
                             restarts.",
                        )
                } else {
                    refused(object, Refusal::Forbidden, &class.obstacle()).help(class.remedy())
                }
            }
            Verdict::Modifies => Prediction::resized(format!("{object} will be modified in place"))
                .help(
                    "Watch `status.modifyVolumeStatus`. Once in effect, an attributes class \
                     cannot be removed.",
                ),
            Verdict::Dropped => Prediction::ignored(
                Intent::Unintended,
                format!("{object} will not get its attributes class: the server drops the field"),
            )
            .assuming([self.head.platform.describe(&KUBERNETES, &[&ATTRIBUTES_CLASS])])
            .help(format!(
                "Turn on the feature gate {}, or remove the field.",
                ATTRIBUTES_CLASS.name
            )),
            Verdict::IfFilledIn => Prediction::new(
                Rule::DependsOnCluster,
                format!("{object} is accepted only if it already has this {what}, or none"),
            )
            .help("Compare it with what the cluster filled in:")
            .help(format!("  {}", super::kubectl::on(object, "get", "-o wide"))),
        })
    }
}

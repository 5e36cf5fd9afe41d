//! The apps/v1 StatefulSet. One refused field refuses the whole update.

use super::remedy::Swap;
use super::versions::{
    CLAIM_UPDATES, KUBERNETES, MUTABLE_REVISION_HISTORY_LIMIT, RETENTION_POLICY, START_ORDINAL,
};
use super::{claim_updates, kubectl};

use crate::edit::Edit;
use crate::object::Kind;
use crate::predict::adoption::{self, Existing};
use crate::predict::controller::{Controller, Scene, Subject};
use crate::predict::outcome::{Outcome, Prediction, Refusal};
use crate::predict::pods::{self, Rollout};
use crate::predict::refusal::{field_names, malformed, refused};
use crate::predict::removal::{self, Removal};
use crate::predict::stateful::{self, POLICY_SHAPE, StatefulSpec, Support, spec_of};
use crate::predict::steps::Step;
use crate::problem::Problem;
use crate::storage::model::Model;
use crate::storage::schema::{Decoded, Flaw, LABEL_SELECTOR, Shape, count_at};
use crate::storage::templates::{self, TemplateChange};
use crate::words::listed;

const DEFAULT_REVISION_HISTORY_LIMIT: u64 = 10;

const SPEC: Shape = Shape::Struct(&[
    ("serviceName", Shape::Text),
    ("podManagementPolicy", Shape::Choice(&["OrderedReady", "Parallel"])),
    ("selector", LABEL_SELECTOR),
    ("revisionHistoryLimit", Shape::Any),
    ("replicas", Shape::Count),
    ("minReadySeconds", Shape::Count),
    ("ordinals", Shape::Struct(&[("start", Shape::Count)])),
    ("persistentVolumeClaimRetentionPolicy", POLICY_SHAPE),
    ("template", Shape::Skipped),
    ("updateStrategy", Shape::Skipped),
    ("volumeClaimTemplates", Shape::Skipped),
    // KEP-4650 has messages of its own for these.
    ("volumeClaimUpdateStrategy", Shape::Skipped),
    ("volumeClaimUpdatePolicy", Shape::Skipped),
]);

pub struct StatefulSets;

/// One side of the change.
struct Set<'a> {
    scene: &'a Scene<'a>,
    spec: StatefulSpec<'a>,
    fields: Decoded,
}

impl Controller for StatefulSets {
    fn kinds(&self) -> &[Kind] {
        &[Kind::STATEFUL_SET]
    }

    fn model(&self, scene: &Scene<'_>) -> Result<Model, Problem> {
        Set::read(scene)?.spec.model()
    }

    fn update(&self, base: &Subject<'_>, head: &Subject<'_>) -> Result<Outcome, Problem> {
        let (old, new) = (Set::read(base)?, Set::read(head)?);
        let changes = old.spec.templates.changes(&new.spec.templates);
        let (accepted, changes) = claim_updates::split(head, changes);
        let refusal = malformed(head.object, &old.flaws(), &new.flaws())
            .or_else(|| {
                immutable(
                    base,
                    &Swap { head, old: &old.spec, new: &new.spec },
                    old.immutable_edits(&new),
                    &changes,
                )
            })
            .or_else(|| old.leftover_rolling_update(&new));
        let outcome = match refusal {
            Some(refusal) => Outcome::of([refusal]),
            None => {
                let mut outcome = pods::judge(base, head, new.rollout());
                outcome.extend(claim_updates::judge(head, &old.spec, &new.spec, &accepted));
                outcome.releases.extend(old.spec.scale_down(&new.spec));
                outcome.predictions.extend(stateful::displaced_volumes(base, head));
                outcome.predictions.extend(stateful::unused_start_ordinal(
                    base,
                    head,
                    &KUBERNETES,
                    &START_ORDINAL,
                ));
                outcome
            }
        };
        Ok(outcome.assuming(&assumption(head)))
    }

    fn create(&self, head: &Subject<'_>, existing: &[Existing<'_>]) -> Result<Outcome, Problem> {
        let refusal = malformed(head.object, [], &Set::read(head)?.flaws());
        let outcome =
            refusal.map_or_else(|| adoption::judge(head, existing), |it| Outcome::of([it]));
        Ok(outcome.assuming(&assumption(head)))
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        removal::judge(removal).assuming(&assumption(removal.base))
    }
}

fn assumption(scene: &Scene<'_>) -> String {
    let unreleased = Some(&CLAIM_UPDATES).filter(|gate| scene.platform.is_on(&KUBERNETES, gate));
    scene
        .platform
        .describe(&KUBERNETES, &Vec::from_iter(unreleased.into_iter().chain([&RETENTION_POLICY])))
}

impl<'a> Set<'a> {
    fn read(scene: &'a Scene<'a>) -> Result<Self, Problem> {
        let support = Support {
            retention: scene.platform.is_on(&KUBERNETES, &RETENTION_POLICY),
            start_ordinal: scene.platform.is_on(&KUBERNETES, &START_ORDINAL),
        };
        let spec = StatefulSpec::read(scene.object, support)?;
        Ok(Self { scene, spec, fields: Decoded::new("spec", spec_of(scene.object)?, SPEC)? })
    }

    fn flaws(&self) -> Vec<Flaw> {
        let version = self.scene.platform.version(&KUBERNETES);
        let too_new =
            self.fields.written.get("ordinals").filter(|_| START_ORDINAL.stage(version).is_none());
        let too_new = too_new.map(|node| {
            Flaw::new(
                "spec.ordinals",
                node,
                format!("`ordinals` is an unknown field in Kubernetes {version}"),
            )
        });
        self.fields
            .flaws
            .iter()
            .chain(self.spec.templates.flaws())
            .cloned()
            .chain(too_new)
            .chain(claim_updates::flaws(self.scene))
            .collect()
    }

    /// The edits of immutable fields other than the claim templates.
    fn immutable_edits(&self, new: &Self) -> Vec<Edit> {
        let (old_root, new_root) = (&self.scene.object.root, &new.scene.object.root);
        let mut edits = stateful::identity_edits(self.scene.object, new.scene.object);
        let field = "spec.revisionHistoryLimit";
        let limit =
            |root| count_at(root, field).ok().flatten().unwrap_or(DEFAULT_REVISION_HISTORY_LIMIT);
        let is_fixed = new.scene.platform.version(&KUBERNETES) < MUTABLE_REVISION_HISTORY_LIMIT;
        if is_fixed && limit(old_root) != limit(new_root) {
            edits.extend(Edit::at(field, old_root, new_root));
        }
        edits
    }

    fn rollout(&self) -> Rollout {
        match self.fields.written.text_at("updateStrategy.type") {
            Some("OnDelete") => Rollout::Manual,
            _ => Rollout::Automatic,
        }
    }

    /// The server fills in `rollingUpdate` with the default strategy, and an apply leaves it there.
    fn leftover_rolling_update(&self, new: &Self) -> Option<Prediction> {
        let had_default =
            self.fields.written.get("updateStrategy").is_none_or(|it| it.entries().is_empty());
        let strategy = new.fields.written.get("updateStrategy")?;
        let object = new.scene.object;
        let is_clashing = had_default
            && new.rollout() == Rollout::Manual
            && strategy.entry("rollingUpdate").is_none();
        let reason = "OnDelete clashes with the `rollingUpdate` that the server filled in";
        let patch = r#"-p '{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}'"#;
        let clear = Step::run("Clear the field.", [kubectl::on(object, "patch", patch)]);
        is_clashing.then(|| {
            refused(object, Refusal::Immutable, reason)
                .causes([Edit::new("spec.updateStrategy.type", None, strategy.get("type"))])
                .help("With client-side apply, write `rollingUpdate: null` beside it. Otherwise:")
                .steps([clear, Step::sync()])
        })
    }
}

fn immutable(
    base: &Subject<'_>,
    swap: &Swap<'_>,
    fields: Vec<Edit>,
    changes: &[TemplateChange<'_>],
) -> Option<Prediction> {
    let head = swap.head;
    if fields.is_empty() && changes.is_empty() {
        return None;
    }
    let templates = (!changes.is_empty()).then(|| "claim templates".to_owned());
    let what =
        listed(templates.into_iter().chain((!fields.is_empty()).then(|| field_names(&fields))));
    let how = if head.platform.is_on(&KUBERNETES, &CLAIM_UPDATES) { " in this way" } else { "" };
    let reason = format!("its {what} cannot change{how}, so none of this update is applied");
    let concerned = changes.iter().filter_map(TemplateChange::old);
    let refusal = refused(head.object, Refusal::Immutable, &reason)
        .causes(templates::causes(changes))
        .claims(concerned.flat_map(|template| base.model.claims_of(&template.name)));
    Some(swap.advise(refusal.causes(fields), changes))
}

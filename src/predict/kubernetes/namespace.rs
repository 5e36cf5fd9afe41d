//! A Namespace that is pruned takes every PVC in it along, whatever their retention says.

use crate::deployment::Deployment;
use crate::object::Kind;
use crate::place::Side;
use crate::predict::controller::{Controller, Scene, Subject};
use crate::predict::outcome::{Deletion, Effect, Outcome, Prediction};
use crate::predict::registry::{controller_of, holds_unmodelled_storage};
use crate::predict::removal::{Removal, STOP_THE_PRUNE, parked_claims};
use crate::problem::Problem;
use crate::rules::Rule;
use crate::storage::model::Model;
use crate::storage::names::Claims;

/// The API server refuses to delete these.
const PERMANENT: [&str; 3] = ["default", "kube-system", "kube-public"];

pub struct Namespaces;

impl Controller for Namespaces {
    fn kinds(&self) -> &[Kind] {
        &[Kind::NAMESPACE]
    }

    fn model(&self, _: &Scene<'_>) -> Result<Model, Problem> {
        Ok(Model::default())
    }

    fn update(&self, _: &Subject<'_>, _: &Subject<'_>) -> Result<Outcome, Problem> {
        Ok(Outcome::default())
    }

    fn remove(&self, removal: &Removal<'_>) -> Outcome {
        let Subject { scene, .. } = removal.base;
        let name = &scene.object.name;
        if PERMANENT.contains(&&**name) {
            return Outcome::default();
        }
        let others = scene.surroundings.mentioning(Side::Base, name);
        let others = others
            .iter()
            .filter(|it| it.name != scene.deployment.name && is_in_same_cluster(it, scene));
        let mut outcome = Outcome::default();
        let mut claims = Vec::new();
        for deployment in others.chain([scene.deployment]) {
            if !deployment.unread.is_empty() {
                let problem = Problem::new(format!(
                    "{} is removed, and it is not known what {} has in it",
                    scene.object, deployment.name
                ));
                outcome.unknown.push(problem.help("Look for PVCs there before the sync."));
            }
            for object in deployment.objects.iter().filter(|it| it.namespace.as_ref() == Some(name))
            {
                let inner = Scene { object, deployment, ..scene.clone() };
                match controller_of(&inner).model(&inner) {
                    Ok(model) if !holds_unmodelled_storage(&inner) => {
                        let parked =
                            parked_claims(object, &model).map(|note| note.causes(removal.causes()));
                        outcome.predictions.extend(parked);
                        // A PVC's own manifest knows the size, so it goes last and wins.
                        claims
                            .splice(..0, model.mounted().map(|names| Claims { names, size: None }));
                        claims.extend(model.claims());
                    }
                    _ => outcome.unknown.push(
                        Problem::new(format!(
                            "{} is removed, which deletes whatever PVCs {object} has",
                            scene.object
                        ))
                        .help("Back them up, or keep the Namespace's manifest.")
                        .at(object.place()),
                    ),
                }
            }
        }
        let story = format!("{}, which deletes all that is in it", removal.story());
        outcome.releases.push(
            Prediction::new(Rule::ClaimsDeleted, story)
                .effect(Effect::Deleted(Deletion::Loss))
                .causes(removal.causes())
                .claims(claims)
                .steps(super::retaining::through_namespace_removal(scene.object))
                .help(format!(
                    "No retention policy protects against this. Keep the Namespace's manifest, or \
                     {STOP_THE_PRUNE}. To remove it and keep the data:"
                )),
        );
        outcome
    }
}

/// Where several folders declare the Namespace, each is an environment, and a deployment belongs
/// to the one whose path is most like its own.
fn is_in_same_cluster(deployment: &Deployment, namespace: &Scene<'_>) -> bool {
    if let (Some(own), Some(other)) = (&namespace.deployment.cluster, &deployment.cluster) {
        return own == other;
    }
    let own = namespace.deployment.path.nearness(&deployment.path);
    let declared = namespace.surroundings.declared(Side::Head, Kind::NAMESPACE);
    let mut rivals = declared.iter().filter(|it| it.name == namespace.object.name);
    let declares_it =
        deployment.objects.iter().any(|it| it.identity() == namespace.object.identity());
    !declares_it && rivals.all(|rival| rival.place().path().nearness(&deployment.path) <= own)
}

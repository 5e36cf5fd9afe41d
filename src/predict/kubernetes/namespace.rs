//! A Namespace that is pruned takes every PVC in it along, whatever their retention says.

use crate::deployment::Deployment;
use crate::object::Kind;
use crate::place::Side;
use crate::predict::controller::{Controller, Scene, Subject};
use crate::predict::outcome::{Deletion, Effect, Outcome, Prediction};
use crate::predict::registry::controller_of;
use crate::predict::removal::Removal;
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
        // If another deployment still declares it, that is another cluster, or keeps it alive.
        let declared = scene.surroundings.declared(Side::Head, Kind::NAMESPACE);
        let is_declared_elsewhere = declared.iter().any(|namespace| namespace.name == *name);
        let others =
            (!is_declared_elsewhere).then(|| scene.surroundings.mentioning(Side::Base, name));
        let deployments = others.iter().flat_map(|it| it.iter()).chain([scene.deployment]);
        let release = Prediction::new(Rule::ClaimsDeleted, format!("{}, which deletes all that is in it", removal.story()))
            .effect(Effect::Deleted(Deletion::Loss))
            .causes(removal.causes())
            .claims(deployments.flat_map(|deployment| claims_in(name, deployment, scene)))
            .help(
                "No retention policy protects against this. Keep the Namespace's manifest, or first sync \
                 a mark that stops the prune: `argocd.argoproj.io/sync-options: Prune=false` or \
                 `kustomize.toolkit.fluxcd.io/prune: disabled`.",
            );
        Outcome::releasing([release])
    }
}

fn claims_in(namespace: &str, deployment: &Deployment, scene: &Scene<'_>) -> Vec<Claims> {
    let models: Vec<Model> = (deployment.objects.iter())
        .filter(|object| object.namespace.as_deref() == Some(namespace))
        .filter_map(|object| {
            controller_of(object).model(&Scene { object, deployment, ..scene.clone() }).ok()
        })
        .collect();
    // Mounts go first, so that a PVC's own manifest, which knows the size, replaces them.
    let mounted = models.iter().flat_map(Model::mounted).map(|names| Claims { names, size: None });
    mounted.chain(models.iter().flat_map(Model::claims)).collect()
}

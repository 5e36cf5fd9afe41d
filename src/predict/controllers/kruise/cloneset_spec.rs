//! A CloneSet's spec, and what the webhook of Kruise refuses in it.

use crate::common::Problem;
use crate::model::k8s::{Object, ValidationError, count_at, scaled};
use crate::model::storage::{
    Model, OwnedPvcs, Pods, PvcGroup, PvcNames, PvcSpec, Retention, RetentionPolicy, Templates,
};
use crate::predict::controllers::stateful::spec_of;

pub struct CloneSet<'a> {
    pub object: &'a Object,
    pub templates: Templates,
    pub replicas: u64,
    pub method: Method,
    pub is_paused: bool,
    /// How many pods keep their revision.
    pub partition: u64,
    pub surge: u64,
    pub pods: Option<Pods>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    ReCreate,
    InPlaceIfPossible,
    InPlaceOnly,
    OnDelete,
}

impl<'a> CloneSet<'a> {
    pub fn read(object: &'a Object) -> Result<Self, Problem> {
        let root = &object.root;
        let templates = Templates::read(spec_of(object)?)?;
        let replicas = count_at(root, "spec.replicas")?.unwrap_or(1);
        // v1beta1 moves the settings one level down, and the method into a field of its own.
        let (settings, method_field) = match object.version() {
            "v1alpha1" => (root.at("spec.updateStrategy"), "type"),
            _ => (root.at("spec.updateStrategy.rollingUpdate"), "podUpdatePolicy"),
        };
        let method = match settings.and_then(|it| it.text_at(method_field)) {
            _ if root.text_at("spec.updateStrategy.type") == Some("OnDelete") => Method::OnDelete,
            Some("InPlaceIfPossible") => Method::InPlaceIfPossible,
            Some("InPlaceOnly") => Method::InPlaceOnly,
            _ => Method::ReCreate,
        };
        let setting = |key: &str| settings?.get(key);
        let count =
            |key: &str| scaled(setting(key)?, replicas, |hundredths| hundredths.div_ceil(100));
        let mut partition = count("partition").unwrap_or(0).min(replicas);
        // A percentage below 100 always leaves one of several pods to update.
        let is_partial =
            setting("partition").and_then(|it| it.text()).is_some_and(|it| it != "100%");
        if is_partial && replicas > 1 {
            partition = partition.min(replicas - 1);
        }
        let pods = Pods::read(root, "spec.template.spec", replicas > 0, |name| {
            templates.named(name).is_some()
        })?;
        Ok(Self {
            object,
            replicas,
            method,
            is_paused: settings.is_some_and(|it| it.is_true_at("paused")),
            partition,
            surge: count("maxSurge").unwrap_or(0),
            pods,
            templates,
        })
    }

    pub fn model(&self) -> Model {
        let deleted = || Retention::always(RetentionPolicy::Deleted);
        let volumes = self.templates.effective().map(|template| OwnedPvcs {
            on_scale_down: Some(deleted()),
            ..OwnedPvcs::generated(self.names(template, self.replicas), template.clone(), deleted())
        });
        Model { volumes: volumes.collect(), pods: self.pods.clone() }
    }

    fn names(&self, template: &PvcSpec, pods: u64) -> PvcNames {
        PvcNames::generated(&format!("{}-{}", template.name, self.object.name), pods)
    }

    /// The PVCs that `pods` of its pods have from one template.
    pub fn pvcs_of(&self, template: &PvcSpec, pods: u64) -> Vec<PvcGroup> {
        Vec::from_iter(
            (pods > 0).then(|| PvcGroup { names: self.names(template, pods), size: template.size }),
        )
    }

    pub fn pvcs(&self, pods: u64) -> Vec<PvcGroup> {
        self.templates.effective().flat_map(|template| self.pvcs_of(template, pods)).collect()
    }

    pub fn validation_errors(&self) -> Vec<ValidationError> {
        const FIELD: &str = "spec.updateStrategy.type";
        const SURGE: [&str; 2] =
            ["spec.updateStrategy.maxSurge", "spec.updateStrategy.rollingUpdate.maxSurge"];
        let (root, version) = (&self.object.root, self.object.version());
        let mut errors: Vec<_> = self.templates.validation_errors().cloned().collect();
        if self.method == Method::InPlaceOnly && self.surge > 0 {
            let reason = "`maxSurge` cannot be used with InPlaceOnly";
            errors.extend(SURGE.iter().find_map(|field| ValidationError::at(root, field, reason)));
        }
        let allowed: &[&str] = match version {
            "v1alpha1" => &["ReCreate", "InPlaceIfPossible", "InPlaceOnly"],
            _ => &["RollingUpdate", "OnDelete"],
        };
        if root.text_at(FIELD).is_none_or(|it| !it.is_empty() && !allowed.contains(&it)) {
            let allowed = allowed.join(", ");
            let reason = format!("in {version}, the update strategy must be one of {allowed}");
            errors.extend(ValidationError::at(root, FIELD, reason));
        }
        errors
    }
}

//! An object, with all that its controller can see.

use crate::common::{Problem, Side, Unchecked, UncheckedLog};
use crate::compare::index::{
    Answer, Answers, ClusterIndex, Deployed, Deployment, DeploymentSearch, Unrendered,
};
use crate::input::live::ClusterSnapshot;
use crate::model::k8s::{ClusterConfig, Kind, Object};
use crate::model::outcome::Outcome;
use crate::model::storage::Model;

/// An object on one side, with its deployment and a way to look into its cluster.
#[derive(Clone)]
pub struct ObjectContext<'a> {
    /// With a snapshot, base is what is live and head what the sync makes of that.
    pub object: &'a Object,
    /// As git has it.
    pub written: &'a Object,
    pub live: Option<&'a ClusterSnapshot>,
    pub deployment: &'a Deployment,
    pub side: Side,
    pub config: ClusterConfig,
    pub search: &'a dyn DeploymentSearch,
    pub kinds: &'a dyn KnownKinds,
    pub unchecked: &'a UncheckedLog,
}

/// An object that its controller has modelled.
pub struct ModelledObject<'a> {
    pub context: ObjectContext<'a>,
    pub model: Model,
}

/// What a controller may ask about an object of another's kind.
pub trait KnownKinds {
    fn model(&self, context: &ObjectContext<'_>) -> Result<Model, Problem>;

    /// Whether it seems to have PVCs that its model does not show.
    fn holds_unmodelled_storage(&self, object: &Object) -> bool;

    fn is_modelled(&self, kind: &Kind) -> bool;

    /// What deleting an object does, with nothing in its place.
    fn delete(&self, base: &ModelledObject<'_>) -> Outcome;
}

impl<'a> ObjectContext<'a> {
    /// This object's cluster, in one revision.
    pub fn cluster(&self, side: Side) -> ClusterIndex<'a> {
        let seen_from = Deployed { deployment: self.deployment, object: self.object };
        ClusterIndex { search: self.search, side, seen_from }
    }

    /// Another object of the same deployment.
    pub fn about<'b>(&self, object: &'b Object, side: Side) -> ObjectContext<'b>
    where
        'a: 'b,
    {
        ObjectContext { object, written: object, side, ..self.clone() }
    }

    /// An object of another deployment in the cluster.
    pub fn of<'b>(&self, Deployed { deployment, object }: Deployed<'b>) -> ObjectContext<'b>
    where
        'a: 'b,
    {
        ObjectContext { deployment, ..self.about(object, self.side) }
    }

    /// `None` if the object is too broken to say which PVCs it has.
    pub fn modelled(self) -> Option<ModelledObject<'a>> {
        Some(ModelledObject { model: self.kinds.model(&self).ok()?, context: self })
    }

    pub fn model_of(
        &self,
        Deployed { deployment, object }: Deployed<'_>,
        side: Side,
    ) -> Result<Model, Problem> {
        self.kinds.model(&ObjectContext { deployment, ..self.about(object, side) })
    }

    pub fn not_checked(&self, problem: Problem) {
        self.unchecked.add(Unchecked::unknowable(self.object.span().path(), problem));
    }

    /// Says why there is no verdict, and predicts nothing.
    pub fn without_verdict(&self, problem: Problem) -> Outcome {
        self.not_checked(problem);
        Outcome::default()
    }

    /// The answer, if it is known. If it cannot be had, `what` is listed as not checked.
    pub fn known<T>(&self, what: &str, answer: Answer<T>) -> Option<T> {
        match answer {
            Answer::Known(found) => Some(found),
            Answer::Absent => None,
            Answer::Unknown(unseen) => {
                self.not_seen(what, &unseen);
                None
            }
        }
    }

    /// The objects of `kind` in the cluster. If there may be more, that is listed as not checked.
    pub fn nearby(&self, side: Side, kind: &Kind) -> Vec<Object> {
        let Answers { known, unknown } = self.cluster(side).objects_of(kind);
        unknown.iter().for_each(|unseen| self.not_seen(&format!("a {}", kind.name), unseen));
        known
    }

    pub fn not_seen(&self, what: &str, Unrendered { deployment, reason }: &Unrendered) {
        let message = format!(
            "the verdict on {} may depend on {what} in {deployment}, but {reason}",
            self.object
        );
        let help = "Make that deployment render, or compare that object with this change yourself.";
        self.not_checked(Problem::new(message).help(help).at(self.object.span()));
    }
}

impl<'a> std::ops::Deref for ModelledObject<'a> {
    type Target = ObjectContext<'a>;

    fn deref(&self) -> &ObjectContext<'a> {
        &self.context
    }
}

//! What becomes of a deployment as a whole: that depends on its owner, and on that one's owners.

use super::plan::{Plan, PlanOrigin};
use crate::k8s::Object;
use crate::outcome::{Cause, Subject};
use crate::render::ValueSet;
use crate::yaml::Written;

#[derive(Clone, Default)]
pub enum Lifecycle {
    /// It is synced to head, or has no owner and is taken to be pruned.
    #[default]
    Synced,
    /// Its owner deletes all its objects, even those that another owner then creates again.
    Deleted { reason: String, cause: Box<Cause> },
    /// Its objects keep running, for this reason.
    Abandoned(String),
}

/// A live deployment, and what takes its place.
pub struct Transition<'a> {
    pub live: &'a Plan,
    pub next: Option<&'a Plan>,
    pub changes_cluster: bool,
    /// What `next` renders.
    pub next_objects: &'a [Object],
}

impl Lifecycle {
    /// `lineage` holds the deployment, then the one that deploys its owner, and so on.
    pub fn of(lineage: &[Transition<'_>]) -> Self {
        let Some((Transition { live, next, changes_cluster, .. }, parents)) = lineage.split_first()
        else {
            return Self::Synced;
        };
        match (&live.owner, next) {
            (None, None) if live.origin == PlanOrigin::ValueSet(ValueSet::Test) => {
                Self::Abandoned("it is only a test of the chart".into())
            }
            (None, _) => Self::Synced,
            (Some(owner), Some(_)) if *changes_cluster => {
                Self::Abandoned(format!("{owner} now deploys to another cluster"))
            }
            (Some(owner), Some(next)) => Self::updated(owner, live, next),
            (Some(owner), None) => match why_owner_stays(owner, live, parents) {
                Some(reason) => Self::Abandoned(reason),
                None => Self::owner_deleted(owner, live),
            },
        }
    }

    fn updated(owner: &Object, live: &Plan, next: &Plan) -> Self {
        let releases = live.deployer.helm_release().zip(next.deployer.helm_release());
        releases.and_then(|(old, new)| old.new_identity(new)).map_or(Self::Synced, |cause| {
            let part = &cause.subject;
            let reason = format!("the new {part} makes Flux uninstall the release of {owner}");
            Self::Deleted { reason, cause: cause.into() }
        })
    }

    fn owner_deleted(owner: &Object, live: &Plan) -> Self {
        if !live.deployer.cascades() {
            return Self::Abandoned(format!("removing {owner} does not delete its objects"));
        }
        let (what, cause) = match live.origin {
            PlanOrigin::Generated { .. } => {
                let subject = Subject::Object { kind: "Application".to_owned() };
                let old = Some(Written::name(&live.id.name, &owner.root.span));
                (format!("no longer generates {}", live.id.name), Cause { subject, old, new: None })
            }
            _ => ("is removed or renamed".to_owned(), Cause::removal(owner)),
        };
        Self::Deleted {
            reason: format!("{owner} {what}, which takes its objects along"),
            cause: cause.into(),
        }
    }
}

/// Why an owner that left git is still in the cluster.
fn why_owner_stays(owner: &Object, live: &Plan, parents: &[Transition<'_>]) -> Option<String> {
    let Some(parent) = parents.first() else { return Some(format!("nothing deletes {owner}")) };
    if let PlanOrigin::Generated { is_pruned } = live.origin
        && parent.next_objects.iter().any(|object| object.identity() == owner.identity())
    {
        return (!is_pruned).then(|| format!("{owner} does not delete Applications"));
    }
    let reason = match Lifecycle::of(parents) {
        Lifecycle::Abandoned(reason) => return Some(reason),
        Lifecycle::Deleted { .. } => parent.live.deployer.spares_from_cascade(owner),
        Lifecycle::Synced => parent.next.unwrap_or(parent.live).deployer.spares_from_prune(owner),
    };
    reason.map(|reason| format!("{owner} is not deleted, as {reason}"))
}

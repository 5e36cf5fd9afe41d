//! What becomes of a deployment as a whole: that depends on its owner, and on that one's owners.

use crate::common::yaml::{Node, Written};
use crate::discover::{Plan, PlanOrigin};
use crate::model::k8s::Object;
use crate::model::outcome::{Cause, Subject};
use crate::model::remedy::{Step, kubectl};
use crate::render::RenderSource;
use crate::render::helm::ValuesFile;
use crate::sync::Replacement;
use crate::sync::argocd::{API, APPLICATION};

/// What becomes of a whole deployment: it syncs, is deleted with its owner, or is left behind.
#[derive(Clone, Default)]
pub enum Lifecycle {
    /// It is synced to head, or has no owner and is taken to be pruned.
    #[default]
    Synced,
    /// Its owner deletes all its objects, even those that another owner then creates again.
    Deleted { reason: String, cause: Box<Cause>, protection: Option<Step> },
    /// Its objects keep running, for this reason.
    Abandoned(String),
}

/// A live deployment, and what takes its place.
pub struct Transition<'a> {
    pub live: &'a Plan,
    pub next: Option<&'a Plan>,
    pub changes_cluster: bool,
    /// Whether another Argo CD or Flux runs `next`.
    pub changes_instance: bool,
    /// Whether head still has the live owner, as it may an ApplicationSet.
    pub owner_remains: bool,
    /// Whether it deploys its own owner, which head has under another name.
    pub renames_itself: bool,
    /// Why its set may not delete it although head has no plan for it, as words to follow the set.
    pub may_remain: Option<&'static str>,
    /// Whether a set generates it for a cluster whose Secret is removed.
    pub loses_cluster: bool,
}

impl Lifecycle {
    /// `lineage` holds the deployment, then the one that deploys its owner, and so on.
    pub fn of(lineage: &[Transition<'_>]) -> Self {
        let Some((own @ Transition { live, next, changes_cluster, .. }, parents)) =
            lineage.split_first()
        else {
            return Self::Synced;
        };
        let Some(owner) = &live.owner else {
            return match (next, live.origin) {
                (None, PlanOrigin::ValuesFile(ValuesFile::Test)) => {
                    Self::Abandoned("it is only a test of the chart".into())
                }
                _ => Self::Synced,
            };
        };
        let fate = match own.keeps_owner() {
            true => Self::deleted_with_parent(owner, live, parents).or_else(|| own.replaced(owner)),
            false => Some(match own.why_owner_stays(owner, parents) {
                Some(reason) => Self::Abandoned(reason),
                None => own.owner_deleted(owner, parents.first()),
            }),
        };
        match (fate, next) {
            (Some(deleted @ Self::Deleted { .. }), _) => deleted,
            (_, Some(_)) if *changes_cluster => {
                Self::Abandoned(format!("{owner} now deploys to another cluster"))
            }
            (_, Some(next)) => Self::updated(owner, live, next),
            (fate, None) => fate.unwrap_or_default(),
        }
    }

    fn updated(owner: &Object, live: &Plan, next: &Plan) -> Self {
        live.deployer.reinstall_for(&next.deployer).map_or(Self::Synced, |cause| {
            let part = &cause.subject;
            let reason = format!("the new {part} makes Flux uninstall the release of {owner}");
            Self::Deleted { reason, cause: cause.into(), protection: None }
        })
    }

    /// The old parent deletes the owner, unless the new one is faster to mark it as its own.
    fn deleted_with_parent(
        owner: &Object,
        live: &Plan,
        parents: &[Transition<'_>],
    ) -> Option<Self> {
        let Self::Deleted { reason, cause, protection } = Self::of(parents) else { return None };
        let is_spared = parents.first()?.live.deployer.spares_from_cascade(owner).is_some();
        (live.deployer.cascades() && !is_spared).then(|| Self::Deleted {
            reason: format!("{reason}, among them {owner} with its own"),
            cause,
            protection: protection
                .or_else(|| of_owner(owner, live, parents.first().map(|it| it.live))),
        })
    }
}

impl Transition<'_> {
    /// Whether the very same object owns the deployment after the sync.
    pub fn keeps_owner(&self) -> bool {
        !self.changes_instance && self.next.is_some_and(|next| self.live.has_owner_of(next))
    }

    fn replaced(&self, owner: &Object) -> Option<Lifecycle> {
        let [live, next] = [self.live, self.next?].map(|plan| plan.ownership.replacement.as_ref());
        if !self.live.deployer.cascades() {
            return None;
        }
        let replacement = Replacement::between(live, next)?;
        let option = &replacement.option;
        let also = match live.filter(|it| it.is_forced()) {
            Some(_) => " Remove the mark from the live object too, before the merge.",
            None => "",
        };
        let way_out = format!("Take `{}` off {owner} in this change.{also}", option.key.text());
        let is_marked = live.is_some();
        let cause = option.cause();
        Some(Lifecycle::Deleted {
            reason: format!("{} deletes {owner}, which takes its objects along", option.title),
            cause: Cause { old: cause.old.clone().filter(|_| is_marked), ..cause }.into(),
            protection: Some(Step::edit(way_out)),
        })
    }

    fn owner_deleted(&self, owner: &Object, parent: Option<&Self>) -> Lifecycle {
        let live = self.live;
        if !live.deployer.cascades() {
            return Lifecycle::Abandoned(format!("removing {owner} does not delete its objects"));
        }
        let is_generated = matches!(live.origin, PlanOrigin::Generated { .. });
        let what = match self.next.and_then(|next| next.owner.as_ref()) {
            _ if is_generated && self.owner_remains => {
                format!("no longer generates {}", live.id.name)
            }
            Some(_) if self.changes_instance => "leaves its cluster".to_owned(),
            Some(new) => format!("is deleted in favour of {new}"),
            None => "is removed or renamed".to_owned(),
        };
        // Where the set stays, the edit is one of its generators or of a folder.
        let place = match self.owner_remains {
            true => &Node::synthetic(owner.span().path()).span,
            false => &owner.root.span,
        };
        let cause = match is_generated {
            true => Cause {
                subject: Subject::Object { kind: "Application".to_owned() },
                old: Some(Written::name(&live.id.name, place)),
                new: None,
            },
            false => Cause::removal(owner),
        };
        Lifecycle::Deleted {
            reason: format!("{owner} {what}, which takes its objects along"),
            cause: cause.into(),
            protection: of_owner(owner, live, parent.map(|it| it.live)),
        }
    }

    /// Why an owner that left git is still in the cluster.
    fn why_owner_stays(&self, owner: &Object, parents: &[Self]) -> Option<String> {
        if let Some(reason) = self.may_remain {
            return Some(format!("{owner} {reason}"));
        }
        let above = Lifecycle::of(parents);
        if let PlanOrigin::Generated { is_pruned } = self.live.origin
            && self.owner_remains
            && !matches!(above, Lifecycle::Deleted { .. })
        {
            if self.loses_cluster {
                return Some(
                    "its cluster is removed from Argo CD, which deletes nothing there".into(),
                );
            }
            return (!is_pruned).then(|| format!("{owner} does not delete Applications"));
        }
        let reason = match (parents.first(), above) {
            (None, _) if self.renames_itself => self.live.deployer.spares_from_prune(owner),
            (None, _) => return Some(format!("nothing deletes {owner}")),
            (_, Lifecycle::Abandoned(reason)) => return Some(reason),
            (Some(parent), Lifecycle::Deleted { .. }) => {
                parent.live.deployer.spares_from_cascade(owner)
            }
            (Some(parent), Lifecycle::Synced) => {
                parent.next.unwrap_or(parent.live).deployer.spares_from_prune(owner)
            }
        };
        reason.map(|reason| format!("{owner} is not deleted, as {reason}"))
    }
}

/// How to make the deletion of `owner` leave all that it deployed. Nothing does that for a release.
pub fn of_owner(owner: &Object, plan: &Plan, parent: Option<&Plan>) -> Option<Step> {
    if plan.generation.as_ref().is_some_and(|it| !it.policy.updates) {
        let application = Object {
            namespace: owner.namespace.clone(),
            ..Object::new(API, &APPLICATION.name, &plan.id.name, owner.root.only(&[]))
        };
        let patch = r#"--type merge -p '{"metadata":{"finalizers":null}}'"#;
        let text = format!("First take the finalizer off by hand, since {owner} updates nothing:");
        return Some(Step::run(text, [kubectl::on(&application, "patch", patch)]));
    }
    let edit = plan.deployer.edit_against_cascade(owner)?;
    let patcher = parent.filter(|it| patches_deletion(it)).and_then(|it| it.owner.as_ref());
    let place =
        patcher.map(|parent| format!(" The `patches` of {parent} set that, so do it there."));
    Some(Step::edit(format!(
        "First sync {edit}, in a commit of its own.{} All that it deployed then stays in the \
         cluster.",
        place.unwrap_or_default()
    )))
}

/// Whether a parent's own patches decide what the deletion of its children does.
fn patches_deletion(parent: &Plan) -> bool {
    let decides = |(_, patches): &(_, Node)| {
        ["prune:", "/prune", "deletionPolicy", "finalizers"].iter().any(|it| patches.mentions(it))
    };
    parent
        .renderers()
        .any(|it| matches!(it, RenderSource::Kustomize(own) if own.edits.iter().any(decides)))
}

//! How the deployer changes a controller's verdict on an update: it may force it, skip it, send
//! only a part or the whole, or reinstall.

use super::controllers::lacking_mounts;
use super::controllers::{ModelledObject, refused};
use super::entry::Update;
use super::hooks;
use super::replace::Replace;
use super::syncs::Syncs;
use crate::common::Side;
use crate::common::yaml::{Difference, Edit, edits};
use crate::common::{Problem, Unchecked};
use crate::compare::Lifecycle;
use crate::compare::index::{Deployed, Pair};
use crate::model::k8s::{Kind, Object, is_label_value};
use crate::model::outcome::{Cause, Intent, Outcome, Prediction, Refusal, Subject, Withholding};
use crate::model::remedy::Step;
use crate::model::storage::RetentionPolicy;
use crate::render::helm::VersionSuffix;
use crate::sync::ApplyMethod;
use crate::sync::{ApplyMode, DeletedBy, SyncOption, configures_other_objects, waits_for};

impl Update<'_> {
    /// `outcome` is what a plain apply would do.
    pub fn as_deployed(self, outcome: Outcome, syncs: &Syncs<'_>) -> Outcome {
        let Self { base, head, .. } = self;
        if hooks::is_transient(base) {
            return Outcome::default();
        }
        let deployer = &head.deployment.deployer;
        let is_synced = matches!(base.deployment.lifecycle, Lifecycle::Synced);
        let suspension = if is_synced { deployer.suspension() } else { None };
        if let Some(reinstall) = self.reinstall(syncs)
            && suspension.is_none()
        {
            return match base.deployment.deployer.orphans_pvcs_of(base.object, DeletedBy::Cascade) {
                Some(why) => outcome.withheld(&Withholding::NeverSent(why.to_owned())),
                None => self.replaced(reinstall, outcome),
            };
        }
        let hook = hooks::hook_of(head);
        let outcome = match &hook {
            Some(hook) => hooks::update(self, hook, outcome, syncs),
            None => self.as_sent(outcome),
        };
        match suspension {
            Some(suspension) => outcome.withheld(&Withholding::NotSentYet(suspension.to_string())),
            None if hook.is_some() => outcome,
            None => self.moved(self.applied(outcome, syncs), syncs),
        }
    }

    /// A new deployer that is refused never takes the object over, so the old one prunes it.
    fn moved(self, outcome: Outcome, syncs: &Syncs<'_>) -> Outcome {
        let (old, new, object) = (self.base.deployment, self.head.deployment, self.base.object);
        let left = self.base.search.reached(Side::Head).with_id(&old.id).first();
        let is_pruned = left.is_some_and(|it| {
            let owners = it.owner.as_ref().zip(new.owner.as_ref());
            it.deployer.is_known()
                && it.deployer.prunes_now(object, syncs.is_emptied(it))
                && !owners.is_some_and(|(own, other)| waits_for(&own.object, &other.object))
        });
        if old.id == new.id || !is_pruned || outcome.refusals().next().is_none() {
            return outcome;
        }
        let reason = format!(
            "{object} moves to {} with an edit that is refused, so {} prunes it and it is made again",
            new.name, old.name
        );
        let way_out = vec![old.deployer.protection(object, DeletedBy::Prune)];
        self.replaced(Replace::new(reason, outcome.causes(), way_out), outcome)
    }

    fn applied(self, outcome: Outcome, syncs: &Syncs<'_>) -> Outcome {
        let Self { base, head, .. } = self;
        let deployer = &head.deployment.deployer;
        let is_forced = |refusal| match refusal {
            Refusal::Immutable | Refusal::Invalid => true,
            Refusal::Malformed => deployer.forces_malformed(head.object),
            Refusal::Forbidden | Refusal::Denied | Refusal::Unserved => false,
        };
        let forced = |option: &SyncOption, causes, plain: &Outcome| {
            Replace::forced([base, head], option, causes, plain)
        };
        match deployer.apply_mode(base.object, head.object) {
            ApplyMode::Skip(option) => {
                let why = format!("{} keeps {} as it is", option.title, head.object);
                outcome.withheld(&Withholding::NeverSent(why))
            }
            _ if outcome.refusals().any(|refusal| refusal == Refusal::Unserved) => outcome,
            ApplyMode::ForceWhenRefused(option) if outcome.refusals().any(is_forced) => {
                self.replaced(forced(&option, outcome.causes(), &outcome), outcome)
            }
            ApplyMode::ForceWhenRefused(option) if outcome.is_applied() => {
                note_unvalidated(self, &option);
                outcome
            }
            ApplyMode::AlwaysReplace(option)
                if self.is_changed() || !deployer.skips_unchanged() =>
            {
                self.replaced_by_any_sync(&option, outcome, syncs, |causes, plain| {
                    forced(&option, causes, plain).at_every_sync()
                })
            }
            ApplyMode::Put(option) => self.put_by_argo_cd(&option, outcome),
            ApplyMode::Impossible(option)
                if self.is_changed() && outcome.is_applied() && head.model.has_storage() =>
            {
                let sentence = format!(
                    "Every sync of {} will fail: {} cannot be used with server-side apply",
                    head.object, option.title
                );
                let refusal = Prediction::rejected(Refusal::Denied, sentence)
                    .causes(outcome.causes())
                    .causes([option.cause()]);
                Outcome::of([refusal.pvcs(base.model.pvcs()).help(format!(
                    "Remove `Force=true` from {}, in git and on the live object.",
                    head.object
                ))])
            }
            _ => self.with_flux_advice(outcome),
        }
    }

    fn with_flux_advice(self, outcome: Outcome) -> Outcome {
        let is_about = |suffix: &VersionSuffix| {
            let has_it = |cause: &Cause| {
                cause.written().any(|value| value.has_text(|it| it.contains(suffix.stand_in())))
            };
            outcome.causes().iter().any(has_it)
        };
        let advice = match &self.head.deployment.deployer {
            _ if outcome.refusals().next().is_none() => return outcome,
            deployer if deployer.applies_all_or_nothing() => {
                "While it is refused, Flux applies nothing else in this stage of the \
                 Kustomization either."
            }
            deployer if deployer.chart_version().iter().flat_map(|it| &it.suffix).any(is_about) => {
                "Flux adds a suffix to the chart's version, so this is refused again whenever \
                 that moves. Take the version out of this field first."
            }
            _ => return outcome,
        };
        let mut predictions = outcome.predictions;
        predictions.iter_mut().for_each(|it| it.remedy.advice.insert(0, advice.into()));
        Outcome::of(predictions)
    }

    /// Argo CD sends only the part in which it does not ignore differences. `outcome` is that of
    /// sending all of head.
    fn as_sent(self, outcome: Outcome) -> Outcome {
        let Self { registry, base, head } = self;
        if outcome.is_empty() {
            return outcome;
        }
        let sent = match head.deployment.deployer.sent(base.object, head.object, &head.config) {
            Ok(root) if root == head.object.root => return outcome,
            Ok(root) => Object { root, ..head.object.clone() },
            Err(problem) => {
                head.unchecked.add(Unchecked::fatal(head.object.span().path(), problem));
                return Outcome::default();
            }
        };
        let (context, controller) =
            (head.about(&sent, head.side), registry.controller_of(head.object));
        let updated = controller.model(&context).and_then(|model| {
            let sent = ModelledObject { context, model };
            match lacking_mounts(head, &sent) {
                Some(refusal) => Ok(Outcome::of([refusal.causes(outcome.causes())])),
                None => controller.update(base, &sent),
            }
        });
        let mut adjusted = updated.unwrap_or_else(|problem| head.without_verdict(problem));
        let remaining = adjusted.causes();
        for Prediction { mut causes, pvcs, .. } in
            outcome.predictions.into_iter().filter(|it| !it.effects.is_empty())
        {
            causes.retain(|cause| !remaining.contains(cause));
            if causes.is_empty() {
                continue;
            }
            let sentence = format!(
                "This change of {} will never be sent: Argo CD ignores differences there, and \
                 keeps the live value",
                head.object
            );
            let help = "Make the change on the PVCs yourself. Git's value counts only if the \
                        object is ever created again.";
            let ignored = Prediction::ignored(Intent::Unintended, sentence);
            adjusted.predictions.push(ignored.causes(causes).pvcs(pvcs).help(help));
        }
        adjusted
    }

    /// Helm sends every object in each upgrade, changed or not.
    pub fn forced_by_helm(self, outcome: Outcome, syncs: &Syncs<'_>) -> Outcome {
        let head = self.head;
        let Some((force, method)) = head.deployment.deployer.forced_upgrade() else {
            return outcome;
        };
        let is_upgraded = syncs.trigger(head.deployment).is_some();
        if !is_upgraded || !outcome.is_applied() || !head.object.is_pvc_without_volume() {
            return outcome;
        }
        match method {
            ApplyMethod::ServerSide => outcome,
            ApplyMethod::ClientSide => {
                let way_out = Step::edit(format!(
                    "Take `{}` off {} in this change.",
                    force.key.text(),
                    head.deployment.owner_title()
                ));
                self.sent_whole(force, outcome.causes(), way_out)
            }
            ApplyMethod::LikeLastUpgrade => {
                let message = format!(
                    "under `upgrade.force`, Helm may send {} whole, which would be refused",
                    head.object
                );
                head.not_checked(Problem::new(message).help(
                    "That is so for a release from before server-side apply. Drop `upgrade.force`, \
                     or set `upgrade.serverSideApply: enabled`.",
                ));
                outcome
            }
        }
    }

    fn put_by_argo_cd(self, option: &SyncOption, outcome: Outcome) -> Outcome {
        let Self { base, head, .. } = self;
        let (old, new) = (&base.deployment.deployer, &head.deployment.deployer);
        let was_so = matches!(old.apply_mode(base.object, base.object), ApplyMode::Put(_));
        let is_sent_anew = self.is_changed() || !(was_so || new.skips_unchanged());
        if !is_sent_anew || !outcome.is_applied() || !head.object.is_pvc_without_volume() {
            return outcome;
        }
        // A rule of `ignoreDifferences` may put the live volume's name into what is sent.
        let root = base.object.root.with_at("spec.volumeName", base.object.root.with_text("live"));
        let sent = new.sent(&Object { root, ..base.object.clone() }, head.object, &head.config);
        if sent.is_ok_and(|it| it.at("spec.volumeName").is_some()) {
            return outcome;
        }
        let way_out =
            "Do not sync a PVC with `Replace=true`, or write out its `volumeName` and class.";
        self.sent_whole(option, outcome.causes(), way_out.into())
    }

    /// An object that is sent whole is not merged, so a bound PVC would lose its `volumeName`.
    fn sent_whole(self, option: &SyncOption, causes: Vec<Cause>, way_out: Step) -> Outcome {
        let reason = format!("{} sends it whole, which would clear its `volumeName`", option.title);
        Outcome::of([refused(self.head.object, Refusal::Immutable, &reason)
            .causes(causes)
            .causes([option.cause()])
            .pvcs(self.base.model.pvcs())
            .help(way_out)])
    }

    fn is_changed(self) -> bool {
        self.base.object.root != self.head.object.root
    }

    pub fn replaced(self, replace: Replace, otherwise: Outcome) -> Outcome {
        replace.outcome(self.registry, self.base, self.head).unwrap_or(otherwise)
    }

    /// Its owner deletes the object on the way from one revision to the other.
    fn reinstall(self, syncs: &Syncs<'_>) -> Option<Replace> {
        let Self { base, head, .. } = self;
        let (object, deployer) = (head.object, &base.deployment.deployer);
        if deployer.spares_from_cascade(base.object).is_some() {
            return None;
        }
        if let Lifecycle::Deleted { reason, cause, protection } = &base.deployment.lifecycle {
            // What a deployer's own object deploys has a lifecycle, and is judged by that.
            if configures_other_objects(object) {
                return None;
            }
            let mark = || deployer.protection(base.object, DeletedBy::Cascade);
            return Some(Replace::new(
                format!("{reason}, so {object} is deleted and made again"),
                vec![Cause::clone(cause)],
                vec![protection.clone().unwrap_or_else(mark)],
            ));
        }
        let option = head.deployment.deployer.uninstall_on_refusal()?;
        Some(Replace::new(
            format!(
                "{} deletes the whole release with {object}, and installs it again",
                option.title
            ),
            syncs.refusal(head.deployment)?.to_vec(),
            vec![Step::edit(format!(
                "Take `{}` off {}, so that Flux rolls back. Then make the refused change the safe \
                 way.",
                option.key.text(),
                head.deployment.owner_title()
            ))],
        ))
    }

    /// `replace` is given the causes, and what a plain apply would do.
    pub fn replaced_by_any_sync(
        self,
        option: &SyncOption,
        outcome: Outcome,
        syncs: &Syncs<'_>,
        replace: impl FnOnce(Vec<Cause>, &Outcome) -> Replace,
    ) -> Outcome {
        let Some(trigger) = syncs.trigger(self.head.deployment) else { return outcome };
        let own = Some(outcome.causes()).filter(|causes| !causes.is_empty());
        let causes = own.unwrap_or_else(|| self.other_causes(trigger.latest().object, option));
        let mut outcome = self.replaced(replace(causes, &outcome), outcome);
        let salt = edits_of(trigger);
        outcome.predictions.iter_mut().for_each(|it| it.fingerprint_salt.clone_from(&salt));
        outcome.released.iter_mut().for_each(|it| it.fingerprint_salt.clone_from(&salt));
        outcome
    }

    /// What sets off a replace that no storage change is behind.
    fn other_causes(self, trigger: &Object, option: &SyncOption) -> Vec<Cause> {
        const MOST_SHOWN: usize = 3;
        let own = self.base.object.differences(self.head.object);
        if own.is_empty() {
            // The other object may be a Secret, so only its name is shown.
            let subject =
                Subject::Trigger { object: trigger.full_name(), option: option.key.clone() };
            return vec![Cause { subject, ..option.cause() }];
        }
        own.into_iter().take(MOST_SHOWN).map(|difference| difference.edit.into()).collect()
    }
}

/// The edits of an object, for a fingerprint. None for a Secret, as a hash could reveal it.
pub fn edits_of(trigger: Pair<Deployed<'_>>) -> Vec<Edit> {
    match trigger {
        Pair::Kept { base, head } if head.object.kind() != Kind::SECRET.name => {
            edits(base.object.differences(head.object))
        }
        _ => vec![],
    }
}

/// Fields of a pod that take nearly any value.
const FREE_FORM: [&str; 6] = ["image", "env", "envFrom", "args", "command", "resources"];

fn note_unvalidated(Update { base, head, .. }: Update<'_>, option: &SyncOption) {
    let volumes = base.model.volumes.iter().filter(|volume| volume.pvcs().is_some());
    if volumes.clone().all(|volume| volume.on_removal.policy == RetentionPolicy::Kept) {
        return;
    }
    let differences = base.object.differences(head.object);
    let Some(Difference { edit, .. }) = differences.into_iter().find(may_be_invalid) else {
        return;
    };
    let message = format!(
        "if the API server finds `{}` invalid, {} deletes {} with its data",
        edit.subject, option.title, head.object
    );
    head.not_checked(
        Problem::new(message)
            .help("Try it with `kubectl apply --dry-run=server` before the merge."),
    );
}

fn may_be_invalid(Difference { path, edit: edit @ Edit { new, .. } }: &Difference) -> bool {
    let has_key = |wanted: &[&str]| path.keys().any(|key| wanted.contains(&key));
    match new {
        None => false,
        Some(new) if has_key(&["labels"]) => new.has_text(|text| !is_label_value(text)),
        Some(_) => edit.subject.is_under("spec.template.spec") && !has_key(&FREE_FORM),
    }
}

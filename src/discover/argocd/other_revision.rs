//! Plans an ApplicationSet's Application again, as the other revision requires.

use std::collections::BTreeSet;

use super::application_set::{generate, plan_of};
use super::unseen::{Case, Generation};
use crate::common::yaml::Node;
use crate::discover::context::DeployerContext;
use crate::discover::identity::ClusterName;
use crate::discover::plan::{Ownership, Plan, References, UnmodelledField};
use crate::input::revision::Revision;
use crate::model::outcome::Assumption;
use crate::render::{Gap, GapKind};
use crate::sync::argocd::POLICY;

/// What the set of `sibling` generates in a case that only the other revision supposes.
pub fn plans_in_case(sibling: &Plan, case: &Case, revision: &Revision) -> Vec<Plan> {
    let Some(set) = &sibling.owner else { return vec![] };
    let (plans, _) = generate(set, &context(sibling, revision), Some(case));
    let title = set.to_string();
    let is_inherited =
        |it: &&Assumption| !matches!(it, Assumption::Generates { set, .. } if *set == title);
    let adopt = |plan: Plan| Plan {
        ownership: Ownership {
            replacement: None,
            displaces_namesake: false,
            ..sibling.ownership.clone()
        },
        references: References {
            value_files: [&plan.references.value_files[..], &sibling.references.value_files]
                .concat(),
            ..plan.references
        },
        assumptions: (sibling.assumptions.iter().filter(is_inherited).cloned())
            .chain(plan.assumptions)
            .collect(),
        ..plan
    };
    plans.into_iter().filter(|plan| !revision.is_excluded(&plan.path)).map(adopt).collect()
}

/// Applies the set's update policy to `next`. An Application that is not updated stays as `live`
/// has it, and syncs the files of `revision`.
pub fn apply_policy(live: &Plan, next: &mut Plan, revision: &Revision) -> Option<()> {
    let (old, new) = (live.generation.clone()?, next.generation.clone()?);
    let set = next.owner.clone()?;
    let caveat = |reason, help| UnmodelledField {
        gap: Gap { subject: POLICY.to_owned(), reason, help, kind: GapKind::Setting },
        written: new.application.clone(),
    };
    let earlier = live.owner.as_ref()?;
    let excludes_more = || !exclusions(&set.root).is_subset(&exclusions(&earlier.root));
    if new.case.is_some() && set.root != earlier.root && excludes_more() {
        let reason = format!("{set} leaves out more clusters, and deletes their Applications");
        next.references.unmodelled_fields.push(caveat(
            reason,
            "Declare each `[[cluster]]` in vctlint.toml, to see which lose PVCs.",
        ));
    }
    if new.policy.updates {
        next.references.unmodelled_fields.extend((!old.policy.updates).then(|| {
            let reason = format!("{set} did not update its Applications, so they may be older");
            caveat(reason, "`argocd app get` shows what they are in the cluster.")
        }));
        return Some(());
    }
    if old.application != new.application {
        let kept = Generation { application: old.application.clone(), ..Generation::clone(&new) };
        let kept = plan_of(&set, kept, &context(next, revision))?;
        (next.path, next.sources, next.namespace) = (kept.path, kept.sources, kept.namespace);
        next.cluster = live.cluster.clone().or(Some(ClusterName::in_cluster()));
        let policy = set.root.text_at(POLICY).unwrap_or_default();
        next.references.unmodelled_fields.push(caveat(
            format!("under `{policy}`, {set} does not pass this edit on to its Applications"),
            "They stay as they are. The edit counts only for Applications that are made later.",
        ));
    }
    next.deployer = live.deployer.clone();
    Some(())
}

/// Each label, with any value, by which a selector beneath `node` leaves a cluster out.
fn exclusions(node: &Node) -> BTreeSet<(&str, Option<&str>)> {
    let key = node.text_at("key").unwrap_or_default();
    match node.text_at("operator") {
        Some("NotIn") => node.items_at("values").iter().map(|it| (key, it.text())).collect(),
        Some("DoesNotExist") => BTreeSet::from([(key, None)]),
        _ => node.children().flat_map(exclusions).collect(),
    }
}

fn context<'a>(plan: &'a Plan, revision: &'a Revision) -> DeployerContext<'a> {
    DeployerContext {
        root: &plan.id.root,
        nearby: Some(vec![]),
        ..DeployerContext::outside(revision)
    }
}

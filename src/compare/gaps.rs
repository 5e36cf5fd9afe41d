//! The parts of reached deployments that no render shows. Each is listed once, however many
//! deployments share it.

use std::collections::BTreeMap;

use super::change::Change;
use super::deployment_pairs::DeploymentPair;
use crate::cluster::Deployment;
use crate::common::{Problem, RepoPath, Side, Sides, Unchecked, UncheckedLog};
use crate::deployers::Lifecycle;
use crate::k8s::Object;
use crate::render::Gap;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SharedGap {
    path: RepoPath,
    is_removed: bool,
    reason: String,
    help: &'static str,
}

/// Each gap, with the names of the deployments that have it.
#[derive(Default)]
pub struct Gaps(BTreeMap<SharedGap, Vec<String>>);

impl Gaps {
    /// What the render of the latest side left out.
    pub fn add_left_out(
        &mut self,
        pair: DeploymentPair<'_>,
        [base, head]: &Sides<Option<Deployment>>,
    ) {
        let is_abandoned = |it: &Deployment| matches!(it.lifecycle, Lifecycle::Abandoned(_));
        let latest = head.as_ref().or(base.as_ref().filter(|it| !is_abandoned(it)));
        let rendered =
            pair.present().filter_map(|(_, it)| Some((&it.plan, it.output()?))).next_back();
        let Some((deployment, (plan, output))) = latest.zip(rendered) else { return };
        let has_no_folder = plan.folders().next().is_none();
        let edited =
            deployment.changes.first().filter(|it| has_no_folder && it.relation.is_direct());
        let path = edited.map_or(&plan.path, |file| &file.path);
        for Gap { reason, help, .. } in &output.gaps {
            let is_removed = head.is_none();
            self.add(
                pair,
                SharedGap { path: path.clone(), is_removed, reason: reason.clone(), help },
            );
        }
    }

    /// Changes to what a deployment gets that are in none of its files.
    pub fn add_unknown_past(&mut self, change: &Change<'_>, pair: DeploymentPair<'_>) {
        let [Some(old), Some(new)] = pair.sides else { return };
        let gap = |path: &RepoPath, reason, help| SharedGap {
            path: path.clone(),
            is_removed: false,
            reason,
            help,
        };
        let content = |secret: &Object| secret.root.only(&["data", "stringData"]);
        let is_changed =
            |secret: &&Object| old.plan.secrets.iter().all(|it| content(it) != content(secret));
        let secrets = new.plan.secrets.iter().filter(is_changed).map(|secret| {
            let reason = format!("{secret}, which gives it values, changes and is not read");
            let help = "Keep storage values in a ConfigMap, or review this change yourself.";
            gap(secret.span().path(), reason, help)
        });
        let ended =
            old.plan.deployer.suspension().filter(|_| new.plan.deployer.suspension().is_none());
        let resumed = ended.map(|suspension| {
            let reason = format!("in base {suspension}, so what is live may be older");
            let help = "Run again with `--base` set to the commit that suspended it.";
            gap(&new.plan.path, reason, help)
        });
        let unknown: Vec<_> = secrets.chain(resumed).collect();
        if !unknown.is_empty() && change.may_hold_storage(Side::Head, new) {
            unknown.into_iter().for_each(|gap| self.add(pair, gap));
        }
    }

    pub fn note(self, unchecked: &UncheckedLog) {
        for (SharedGap { path, is_removed, reason, help }, names) in self.0 {
            let Some((first, others)) = names.split_first() else { continue };
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            let removed = if is_removed { ", now removed" } else { "" };
            let problem = Problem::new(format!("{first}{more}{removed}: {reason}")).help(help);
            unchecked.add(Unchecked::unknowable(&path, problem));
        }
    }

    fn add(&mut self, pair: DeploymentPair<'_>, gap: SharedGap) {
        self.0.entry(gap).or_default().push(pair.name.to_owned());
    }
}

//! Pairs base objects with head objects, once, by identity and never by file alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::index::{Deployed, Deployment, Deployments, Lifecycle, Pair};
use super::likeness::Copies;
use crate::common::{Problem, RepoPath, Side, Sides, TextFile, Unchecked, UncheckedLog};
use crate::discover::{ClusterName, DeploymentId};
use crate::input::revision::{KeywordFilter, Unread};
use crate::model::k8s::{Object, ObjectId};

pub struct ObjectPairs<'a> {
    pub pairs: Vec<Pair<Deployed<'a>>>,
    /// Objects that seem removed, each with what it may now be in.
    out_of_sight: Vec<(&'a Object, &'a Unread)>,
}

impl ObjectPairs<'_> {
    /// A part that was left out of a render, or a file that is listed already, needs no more words.
    pub fn note_out_of_sight(&self, keywords: &KeywordFilter, unchecked: &UncheckedLog) {
        for (object, unread) in &self.out_of_sight {
            let has_storage =
                || keywords.shows_storage_in(object.root.to_json().to_string().as_bytes());
            if let Unread::File(file) = unread
                && unchecked.about(&file.path).is_none()
                && has_storage()
            {
                let reason = format!("{object} may have moved into this file, which is not YAML");
                let help =
                    "If it is a template, render it and compare the results with `vctlint diff`.";
                unchecked.add(Unchecked::unknowable(&file.path, Problem::new(reason).help(help)));
            }
        }
    }
}

/// The name comes first, as it gives the order of the pairs.
type DeploymentKey<'a> = (&'a str, &'a DeploymentId, Option<&'a ClusterName>);

pub fn pair_objects([base, head]: &Sides<Deployments>) -> ObjectPairs<'_> {
    let mut by_identity: BTreeMap<ObjectId<'_>, BTreeMap<DeploymentKey<'_>, Copies<'_>>> =
        BTreeMap::new();
    for (side, deployments) in Side::BOTH.into_iter().zip([base, head]) {
        for deployment in deployments.iter() {
            let key = (&*deployment.name, &deployment.id, deployment.cluster.as_ref());
            for object in &deployment.objects {
                let copies =
                    by_identity.entry(object.identity()).or_default().entry(key).or_default();
                let own = if side == Side::Head { &mut copies.head } else { &mut copies.base };
                own.push(Deployed { deployment, object });
            }
        }
    }
    let (mut pairs, mut out_of_sight) = (Vec::new(), Vec::new());
    let partly_read: Vec<_> =
        head.iter().filter(|it| !it.unread.is_empty()).map(Arc::as_ref).collect();
    for by_deployment in by_identity.into_values() {
        let mut moved = Copies::default();
        for copies in by_deployment.into_values() {
            pair_in_deployment(copies, &mut pairs, &mut moved);
        }
        moved.pair_alike(&mut pairs, |base, head| {
            let is_taken_into_use =
                !base.deployment.scenario.is_deployed() && head.deployment.scenario.is_deployed();
            (is_taken_into_use || base.deployment.may_share_cluster(head.deployment))
                && !is_deleted_by_helm(base, head)
        });
        for base in moved.base {
            match hiding_place(&base, &partly_read) {
                Some(file) => out_of_sight.push((base.object, file)),
                None => pairs.push(Pair::Removed(base)),
            }
        }
        pairs.extend(moved.head.into_iter().map(Pair::Added));
    }
    ObjectPairs { pairs, out_of_sight }
}

/// Helm deletes what leaves a release, even if another tool has adopted it since.
fn is_deleted_by_helm(base: &Deployed<'_>, head: &Deployed<'_>) -> bool {
    let [old, new] = [base, head].map(|it| &it.deployment.deployer);
    old.deletes_what_moves_to(new)
        && matches!(base.deployment.lifecycle, Lifecycle::Synced)
        && old.spares_from_prune(base.object).is_none()
}

fn pair_in_deployment<'a>(
    copies: Copies<'a>,
    pairs: &mut Vec<Pair<Deployed<'a>>>,
    moved: &mut Copies<'a>,
) {
    match (copies.base.as_slice(), copies.head.as_slice()) {
        // Of a deployer's duplicates, the last wins.
        (&[.., base], &[.., head]) if head.deployment.deployer.is_known() => {
            return pairs.push(Pair::Kept { base, head });
        }
        (&[base], &[head]) => return pairs.push(Pair::Kept { base, head }),
        ([], head) => return moved.head.extend(head),
        (base, []) => return moved.base.extend(base),
        _ => {}
    }
    // One folder holds the object more than once. Files are alternatives, so the file decides.
    let mut by_file: BTreeMap<&RepoPath, Copies<'_>> = BTreeMap::new();
    for base in copies.base {
        by_file.entry(base.object.root.span.path()).or_default().base.push(base);
    }
    for head in copies.head {
        by_file.entry(head.object.root.span.path()).or_default().head.push(head);
    }
    let mut rest = Copies::default();
    for file in by_file.into_values() {
        match file.base.last() {
            Some(_) if file.head.is_empty() => rest.base.extend(file.base),
            // Within a file they are applied in order, each over what is live.
            Some(last) => pairs.extend(file.head.iter().enumerate().map(|(index, head)| {
                Pair::Kept { base: *file.base.get(index).unwrap_or(last), head: *head }
            })),
            None => rest.head.extend(file.head),
        }
    }
    rest.pair_alike(pairs, is_renamed_file);
    // An alternative that is dropped removes nothing: the folder still holds the object.
    pairs.extend(rest.head.into_iter().map(Pair::Added));
}

/// Git's own test: at least half of the lines are the same.
fn is_renamed_file(base: &Deployed<'_>, head: &Deployed<'_>) -> bool {
    let [old, new] =
        [base, head].map(|it| it.object.root.span.file.text.lines().collect::<BTreeSet<_>>());
    old.intersection(&new).count() * 2 >= old.len().max(new.len())
}

/// The head file that could not be read, in which an object that seems removed may be. Nothing
/// moves into a file that the change leaves alone.
fn hiding_place<'a>(base: &Deployed<'_>, head: &[&'a Deployment]) -> Option<&'a Unread> {
    let may_hide = |deployment: &Deployment, unread: &Unread| match unread {
        _ if unread.path() == base.path() => true,
        Unread::Unknown(_) => deployment.id == base.deployment.id,
        Unread::File(file) => {
            file.text.contains(base.object.kind())
                && file.text.contains(&base.object.name)
                && is_changed(deployment, file)
        }
    };
    head.iter()
        .find_map(|deployment| deployment.unread.iter().find(|unread| may_hide(deployment, unread)))
}

/// By where the text is written, which for a symbolic link is its target.
fn is_changed(deployment: &Deployment, file: &TextFile) -> bool {
    let mut changes = deployment.changes.iter();
    changes.any(|it| it.new.as_ref().map_or(&it.path, |new| &new.path) == &file.path)
}

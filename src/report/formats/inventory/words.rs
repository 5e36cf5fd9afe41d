//! Wording that the table and the Markdown share. All of it is raw text.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::common::{Span, Unchecked, UncheckedKind, counted, listed};
use crate::model::k8s::Quantity;
use crate::model::remedy::Step;
use crate::model::storage::{PvcGroup, RetentionPolicy};
use crate::report::findings::Finding;
use crate::report::formats::phrases;
use crate::report::inventory::{Decision, Drift, Inventory, Orphan, OrphanOrigin, Volume};

pub const HEADINGS: [&str; 7] =
    ["Object", "PVCs", "Size", "Class", "Removed", "Owner gone", "Scaled down"];
pub const LEGEND: &str = "The last three columns say what becomes of the PVCs if the object leaves git, if its \
                          Application, Kustomization or release is deleted, and on a scale-down.";

/// A list that follows the table.
pub struct Section {
    pub title: String,
    pub items: Vec<String>,
    pub steps: Vec<Step>,
}

fn sum(sizes: impl Iterator<Item = (Option<Quantity>, u64)>) -> String {
    let sizes: Vec<_> = sizes.collect();
    let known = Quantity::total(sizes.iter().filter_map(|(size, count)| Some(((*size)?, *count))));
    let least = if sizes.iter().all(|it| it.0.is_some()) { "" } else { "at least " };
    known.map_or("of unknown size".to_owned(), |it| format!("{least}{}", it.rounded()))
}

fn amount(pvcs: &[PvcGroup]) -> String {
    sum(pvcs.iter().map(|it| (it.size, it.names.count())))
}

pub fn totals(inventory: &Inventory) -> String {
    let (all, exposed) = (inventory.pvcs(|_| true), inventory.pvcs(Volume::is_exposed));
    let unseen = match inventory.unseen.len() {
        0 => String::new(),
        count => {
            format!(" There may be more in {} that could not be seen.", counted(count, "place"))
        }
    };
    let exposure = match (PvcGroup::count(&all), PvcGroup::count(&exposed)) {
        (0, _) => return format!("No PVCs.{unseen}"),
        (_, 0) => "none".to_owned(),
        (_, lost) => format!("{lost} ({})", amount(&exposed)),
    };
    let count = counted(PvcGroup::count(&all), "PVC");
    format!("{count}, {}; {exposure} would be deleted by one merge.{unseen}", amount(&all))
}

/// Each deployment's rows, under a title.
pub fn groups(inventory: &Inventory) -> impl Iterator<Item = (String, &[Volume])> {
    let groups = inventory
        .volumes
        .chunk_by(|a, b| (&a.cluster, &a.deployment) == (&b.cluster, &b.deployment));
    groups.filter_map(|rows| {
        let Volume { cluster, deployment, .. } = rows.first()?;
        let cluster = cluster.as_ref().map(|it| format!(", in the cluster {}", it.text()));
        Some((format!("{deployment}{}", cluster.unwrap_or_default()), rows))
    })
}

pub fn policy(policy: RetentionPolicy) -> &'static str {
    match policy {
        RetentionPolicy::Kept => "kept",
        RetentionPolicy::Deleted => "deleted",
    }
}

fn decisions(volume: &Volume) -> [Option<&Decision>; 3] {
    [Some(&volume.on_removal), volume.on_owner_removal.as_ref(), volume.on_scale_down.as_ref()]
}

pub fn cells(volume: &Volume) -> [String; 7] {
    let object = volume.object.to_string();
    let name = match volume.template.as_deref() {
        None => object.replacen("PersistentVolumeClaim", "PVC", 1),
        Some("") => object,
        Some(template) => format!("{object} [{template}]"),
    };
    let class = match volume.class.as_deref() {
        None => "(default)",
        Some("") => "(none)",
        Some(name) => name,
    };
    let [removed, owner, scaled] =
        decisions(volume).map(|it| it.map_or("-", |it| policy(it.policy)).to_owned());
    let size = PvcGroup::total_size(&volume.pvcs).or(volume.size);
    let size = size.map_or("?".to_owned(), Quantity::rounded);
    let count = PvcGroup::count(&volume.pvcs).to_string();
    [name, count, size, class.to_owned(), removed, owner, scaled]
}

fn place(span: &Span) -> String {
    format!("{}:{}", span.path(), span.line())
}

/// Where it is written and who uses it, then the setting behind each column.
pub fn remarks(volume: &Volume) -> Vec<String> {
    let users = listed(volume.users.iter().map(|it| format!("{} {}", it.kind, it.name)));
    let mut first = vec![place(&volume.span)];
    first.extend((!users.is_empty()).then(|| format!("used by {users}")));
    if volume.data == Some(RetentionPolicy::Kept) {
        first.push("the data outlasts its PVC".to_owned());
    }
    let mut reasons: Vec<(Vec<&str>, String)> = Vec::new();
    let columns = ["removed", "owner gone", "scaled down"];
    for (column, decision) in columns.into_iter().zip(decisions(volume)) {
        let Some(Decision { reason, span, .. }) = decision else { continue };
        let at = span.as_ref().map(|it| match it.path() == volume.span.path() {
            true => format!(" (line {})", it.line()),
            false => format!(" ({})", place(it)),
        });
        let text = format!("{reason}{}", at.unwrap_or_default());
        match reasons.iter_mut().find(|it| it.1 == text) {
            Some((columns, _)) => columns.push(column),
            None => reasons.push((vec![column], text)),
        }
    }
    let reasons =
        reasons.into_iter().map(|(columns, text)| format!("{}: {text}", columns.join(", ")));
    [first.join("; ")].into_iter().chain(reasons).collect()
}

pub fn sections(inventory: &Inventory) -> Vec<Section> {
    let section = |title: &str, items| Section { title: title.to_owned(), items, steps: vec![] };
    let hazards = inventory.hazards.iter().map(|finding| {
        let Finding { severity, rule, deployment, headline, location, .. } = finding;
        format!("{}: {severity}[{rule}] in {deployment}: {headline}.", place(&location.span))
    });
    let drift = inventory.volumes.iter().flat_map(|Volume { deployment, drift, .. }| {
        drift.iter().map(move |Drift { kind, name, field, in_git, live }| {
            format!(
                "{kind} {name} of {deployment} has the {field} {live}, where git says {in_git}."
            )
        })
    });
    let mut all =
        vec![section("Standing hazards", hazards.collect()), section("Drift", drift.collect())];
    let mut orphans: Vec<&Orphan> = inventory.orphans.iter().flatten().collect();
    orphans.sort_by_key(|it| (it.origin, std::cmp::Reverse(it.size)));
    all.extend(orphans.chunk_by(|a, b| a.origin == b.origin).filter_map(of_orphans));
    let undeployed = inventory.undeployed.iter().map(|volume| {
        let [name, _, size, ..] = cells(volume);
        format!("{}: {name}, {size}", place(&volume.span))
    });
    all.push(section("Not deployed, since no deployer reaches them", undeployed.collect()));
    all.push(section("Not seen", unseen(&inventory.unseen)));
    all.retain(|it| !it.items.is_empty());
    all
}

/// Many with one mend are told as one.
fn unseen(all: &[Unchecked]) -> Vec<String> {
    const MOST_APART: usize = 3;
    let mut by_help: BTreeMap<_, Vec<&Unchecked>> = BTreeMap::new();
    for item in all {
        let is_sure = item.deployments.is_empty() || item.kind == UncheckedKind::Fatal;
        by_help.entry((!is_sure, &item.problem.help)).or_default().push(item);
    }
    let lines = |alike: Vec<&Unchecked>| match alike.split_first() {
        Some((first, rest)) if alike.len() > MOST_APART => {
            let place = |it: &&Unchecked| {
                it.deployments.first().cloned().unwrap_or_else(|| it.path.to_string())
            };
            let places = listed(rest.iter().map(place).collect::<BTreeSet<_>>());
            let first = phrases::unchecked(first);
            vec![format!("{first} There are {} more like it, in {places}.", rest.len())]
        }
        _ => alike.into_iter().map(phrases::unchecked).collect(),
    };
    by_help.into_values().flat_map(lines).collect()
}

fn of_orphans(all: &[&Orphan]) -> Option<Section> {
    let first = all.first()?;
    let title = match first.origin {
        OrphanOrigin::ScaleDown => "PVCs left by a scale-down",
        OrphanOrigin::Unknown => "PVCs that nothing uses, and that are in no row above",
        OrphanOrigin::Owned => "PVCs that no pod uses, and that another object owns",
        OrphanOrigin::Terminating => "PVCs that are Terminating, and go with their pods",
        OrphanOrigin::Released => "Volumes whose PVC is gone",
        OrphanOrigin::UseUnknown => "PVCs in no row above, whose use the snapshot does not show",
        OrphanOrigin::InUse => "PVCs that are in use, and in no row above",
    };
    let item = |Orphan { cluster, namespace, name, size, related, .. }: &&Orphan| {
        let namespace = namespace.as_ref().map(|it| format!("{it}/")).unwrap_or_default();
        let details = size.map(Quantity::rounded).into_iter().chain(related.clone());
        let mut details = details.chain(cluster.as_ref().map(|it| format!("in {it}")));
        format!("{namespace}{name}: {}", details.join(", "))
    };
    Some(Section {
        title: format!("{title} ({}, {})", all.len(), sum(all.iter().map(|it| (it.size, 1)))),
        items: all.iter().map(item).collect(),
        steps: match all {
            [one] => one.steps.clone(),
            _ if first.namespace.is_none() => first.origin.steps("kubectl", "NAME"),
            _ => first.origin.steps("kubectl -n NAMESPACE", "NAME"),
        },
    })
}

//! The inventory for programs. Fields may be added, but never renamed or removed.

use serde::Serialize;

use super::words::policy;
use crate::common::{Side, Span};
use crate::model::k8s::ObjectName;
use crate::model::remedy::Step;
use crate::model::storage::PvcGroup;
use crate::report::formats::json::{self, JsonFinding, JsonLocation, JsonUnchecked};
use crate::report::inventory::{Decision, Drift, Inventory, Orphan, OrphanOrigin, Volume};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    totals: Totals,
    volumes: Vec<JsonVolume<'a>>,
    undeployed: Vec<JsonVolume<'a>>,
    hazards: Vec<JsonFinding<'a>>,
    unchecked: Vec<JsonUnchecked<'a>>,
    orphans: Option<Vec<JsonOrphan<'a>>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Totals {
    claims: u64,
    size: Option<String>,
    exposed_claims: u64,
    exposed_size: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonVolume<'a> {
    cluster: Option<&'a str>,
    deployment: &'a str,
    object: &'a ObjectName,
    template: Option<&'a str>,
    users: &'a [ObjectName],
    location: JsonLocation<'a>,
    claims: Vec<String>,
    claim_count: u64,
    size: Option<String>,
    total_size: Option<String>,
    class: Option<&'a str>,
    when_removed: &'static str,
    when_owner_removed: Option<&'static str>,
    when_scaled_down: Option<&'static str>,
    reasons: Reasons<'a>,
    exposed: bool,
    data: Option<&'static str>,
    drift: Vec<JsonDrift<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reasons<'a> {
    when_removed: Reason<'a>,
    when_owner_removed: Option<Reason<'a>>,
    when_scaled_down: Option<Reason<'a>>,
}

#[derive(Serialize)]
struct Reason<'a> {
    text: &'a str,
    location: Option<JsonLocation<'a>>,
}

#[derive(Serialize)]
struct JsonDrift<'a> {
    kind: &'a str,
    name: &'a str,
    field: &'a str,
    git: &'a str,
    live: &'a str,
}

#[derive(Serialize)]
struct JsonOrphan<'a> {
    cluster: Option<&'a str>,
    origin: OrphanOrigin,
    namespace: Option<&'a str>,
    name: &'a str,
    size: Option<String>,
    related: Option<&'a str>,
    steps: &'a [Step],
}

pub fn render(inventory: &Inventory) -> String {
    let (all, exposed) = (inventory.pvcs(|_| true), inventory.pvcs(Volume::is_exposed));
    let document = Document {
        version: FORMAT_VERSION,
        totals: Totals {
            claims: PvcGroup::count(&all),
            size: total(&all),
            exposed_claims: PvcGroup::count(&exposed),
            exposed_size: total(&exposed),
        },
        volumes: inventory.volumes.iter().map(volume).collect(),
        undeployed: inventory.undeployed.iter().map(volume).collect(),
        hazards: inventory.hazards.iter().map(json::finding).collect(),
        unchecked: inventory.unseen.iter().map(json::unchecked).collect(),
        orphans: inventory.orphans.as_ref().map(|all| all.iter().map(orphan).collect()),
    };
    serde_json::to_string_pretty(&document).unwrap_or_default() + "\n"
}

fn total(pvcs: &[PvcGroup]) -> Option<String> {
    PvcGroup::total_size(pvcs).map(|it| it.to_string())
}

fn location(span: &Span) -> JsonLocation<'_> {
    JsonLocation::new(Side::Head, span)
}

fn reason(decision: &Decision) -> Reason<'_> {
    Reason { text: &decision.reason, location: decision.span.as_ref().map(location) }
}

fn volume(volume: &Volume) -> JsonVolume<'_> {
    let (of_owner, of_count) = (volume.on_owner_removal.as_ref(), volume.on_scale_down.as_ref());
    JsonVolume {
        cluster: volume.cluster.as_ref().map(|it| it.text()),
        deployment: &volume.deployment,
        object: &volume.object,
        template: volume.template.as_deref(),
        users: &volume.users,
        location: location(&volume.span),
        claims: volume.pvcs.iter().flat_map(json::names).collect(),
        claim_count: PvcGroup::count(&volume.pvcs),
        size: volume.size.map(|it| it.to_string()),
        total_size: total(&volume.pvcs),
        class: volume.class.as_deref(),
        when_removed: policy(volume.on_removal.policy),
        when_owner_removed: of_owner.map(|it| policy(it.policy)),
        when_scaled_down: of_count.map(|it| policy(it.policy)),
        reasons: Reasons {
            when_removed: reason(&volume.on_removal),
            when_owner_removed: of_owner.map(reason),
            when_scaled_down: of_count.map(reason),
        },
        exposed: volume.is_exposed(),
        data: volume.data.map(policy),
        drift: volume.drift.iter().map(drift).collect(),
    }
}

fn drift(Drift { kind, name, field, in_git, live }: &Drift) -> JsonDrift<'_> {
    JsonDrift { kind, name, field, git: in_git, live }
}

fn orphan(orphan: &Orphan) -> JsonOrphan<'_> {
    JsonOrphan {
        cluster: orphan.cluster.as_deref(),
        origin: orphan.origin,
        namespace: orphan.namespace.as_deref(),
        name: &orphan.name,
        size: orphan.size.map(|it| it.to_string()),
        related: orphan.related.as_deref(),
        steps: &orphan.steps,
    }
}

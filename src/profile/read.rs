//! Reads a profile. Every mistake is reported at its line.

use std::sync::Arc;

use super::{
    Change, ClaimShape, Condition, Path, Pattern, Piece, Policy, Profile, Row, Scope, SetShape,
    Verdict,
};
use crate::object::Kind;
use crate::place::{Side, TextFile};
use crate::platform::Product;
use crate::problem::Problem;
use crate::quantity::Quantity;
use crate::storage::model::{Fate, Switch};
use crate::toml_file::{self, Item};
use crate::words::extend_unique;

const FATES: [(&str, Fate); 2] = [("keep", Fate::Kept), ("delete", Fate::Deleted)];
/// Each key of a claim that says where a part is written, with that part's field in a PVC.
const PARTS: [(&str, &str); 7] = [
    ("template", ""),
    ("spec", "spec"),
    ("metadata", "metadata"),
    ("size", "spec.resources.requests.storage"),
    ("class", "spec.storageClassName"),
    ("access-modes", "spec.accessModes"),
    ("attributes-class", "spec.volumeAttributesClassName"),
];

pub fn read(file: &Arc<TextFile>) -> Result<&'static Profile, Problem> {
    Ok(Box::leak(Box::new(toml_file::parse(file, profile)?)))
}

fn lasting(text: &str) -> &'static str {
    text.to_owned().leak()
}

fn profile(root: &Item<'_>) -> Result<Profile, Problem> {
    root.check_version("profiles")?;
    root.allow_only(&[
        "version",
        "name",
        "title",
        "release",
        "repository",
        "group",
        "paused",
        "remedy",
        "set",
        "row",
    ])?;
    let required = |key, example| root.require(key, "the profile", example);
    let name = lasting(required("name", r#""my-operator""#)?.text()?);
    let group = required("group", r#""example.com""#)?.parse(api_group)?;
    let newest = required("release", r#""1.2.0""#)?.parse(|text| {
        text.parse().map_err(|()| {
            Problem::new(format!("`{text}` is not a version")).help("Write MAJOR.MINOR.PATCH.")
        })
    })?;
    let sets: Vec<SetShape> =
        root.tables("set")?.iter().map(|it| set(it, group)).collect::<Result<_, _>>()?;
    if sets.is_empty() {
        return Err(Problem::new("the profile has no `[[set]]`")
            .help("Add one, with its `kinds`.")
            .at(&root.place()));
    }
    let mut kinds = Vec::new();
    extend_unique(&mut kinds, sets.iter().flat_map(|it| it.kinds.iter().copied()));
    Ok(Profile {
        product: Product {
            name,
            title: root.text_at("title")?.as_deref().map_or(name, lasting),
            newest,
            gates: &[],
        },
        repository: root.text_at("repository")?,
        paused: conditions(root, "paused")?,
        remedy: remedy(root)?,
        rows: root.tables("row")?.iter().map(|it| row(it, &kinds)).collect::<Result<_, _>>()?,
        kinds,
        sets,
    })
}

fn api_group(text: &str) -> Result<&'static str, Problem> {
    let problem = || {
        Problem::new(format!("`{text}` is not the API group of a custom kind"))
            .help("Write it without its version, as in `example.com`.")
    };
    (text.contains('.') && !text.contains('/')).then(|| lasting(text)).ok_or_else(problem)
}

fn set(table: &Item<'_>, group: &str) -> Result<SetShape, Problem> {
    table.allow_only(&[
        "kinds",
        "at",
        "name",
        "if",
        "count",
        "default-count",
        "shards",
        "when-removed",
        "when-scaled",
        "source",
        "claim",
    ])?;
    table.require("kinds", "a set", r#"["MyKind"]"#)?;
    let kind = |text: &str| {
        let (group, name) = text.split_once('/').unwrap_or((group, text));
        Ok(Kind::new(api_group(group)?, lasting(name)))
    };
    let claims: Vec<ClaimShape> =
        table.tables("claim")?.iter().map(claim).collect::<Result<_, _>>()?;
    if claims.is_empty() {
        return Err(Problem::new("a set has no claim")
            .help("Add a `[[set.claim]]` after it.")
            .at(&table.place()));
    }
    let count = |it: Item<'_>| it.source().parse().map_err(|_| it.expected("a whole number"));
    Ok(SetShape {
        kinds: each(table, "kinds", kind)?,
        at: path(table, "at")?.unwrap_or_else(Path::here),
        name: table.text_at("name")?,
        conditions: conditions(table, "if")?,
        count: each(table, "count", Path::parse)?,
        default_count: table.get("default-count").map_or(Ok(1), count)?,
        shards: path(table, "shards")?,
        when_removed: policy(&table.require("when-removed", "a set", r#""keep""#)?)?,
        when_scaled: table.get("when-scaled").as_ref().map(policy).transpose()?,
        claims,
        source: table.text_at("source")?,
    })
}

fn claim(table: &Item<'_>) -> Result<ClaimShape, Problem> {
    let own = ["at", "name", "if", "default-size", "when-removed", "pvc"];
    table.allow_only(&[&own[..], &PARTS.map(|it| it.0)].concat())?;
    let mut parts = Vec::new();
    for (key, field) in PARTS {
        parts.extend(path(table, key)?.map(|it| (field, it)));
    }
    let size = |text: &str| match text.parse::<Quantity>() {
        Ok(_) => Ok(text.to_owned()),
        Err(_) => {
            Err(Problem::new(format!("`{text}` is not a size")).help("Write it like `10Gi`."))
        }
    };
    let default_size = each(table, "default-size", size)?.pop();
    if parts.is_empty() && default_size.is_none() {
        return Err(Problem::new("a claim does not say where it is written")
            .help("Add `template`, `spec` or `size`.")
            .at(&table.place()));
    }
    let pvc = table.require("pvc", "a claim", r#""data-{name}-{n}""#)?.parse(|text| {
        let pattern = Pattern::parse(text, &["name", "set", "claim", "shard", "n"])?;
        match pattern.0.iter().filter(|it| **it == Piece::Ordinal).count() {
            count if count == usize::from(text.ends_with("-{n}")) => Ok(pattern),
            _ => Err(Problem::new("`{n}` can only end the name, after a dash")
                .help("Elsewhere, write `*` for it.")),
        }
    })?;
    Ok(ClaimShape {
        at: path(table, "at")?.unwrap_or_else(Path::here),
        name: each(table, "name", |it| Pattern::parse(it, &["name", "set"]))?.pop(),
        conditions: conditions(table, "if")?,
        parts,
        default_size,
        when_removed: table.get("when-removed").as_ref().map(policy).transpose()?,
        pvc,
    })
}

fn policy(item: &Item<'_>) -> Result<Policy, Problem> {
    if !item.is_table() {
        return Ok(Policy {
            default: item.choice("policy", &FATES)?,
            switch: None,
            conditions: vec![],
            side: Side::Head,
        });
    }
    item.allow_only(&["field", "keep", "delete", "default", "if", "side"])?;
    let field = item.require("field", "a policy", r#""spec.retention""#)?;
    let value =
        |key, default| Ok::<_, Problem>(item.text_at(key)?.as_deref().map_or(default, lasting));
    let switch = Switch {
        field: lasting(field.text()?.trim_start_matches('.')),
        keep: value("keep", "Retain")?,
        delete: value("delete", "Delete")?,
        proof: "none may still have `ownerReferences`",
    };
    Ok(Policy {
        default: item.get("default").map_or(Ok(Fate::Kept), |it| it.choice("policy", &FATES))?,
        switch: Some((field.parse(Path::parse)?, switch)),
        conditions: conditions(item, "if")?,
        side: item.get("side").map_or(Ok(Side::Head), |it| {
            it.choice("side", &[("base", Side::Base), ("head", Side::Head)])
        })?,
    })
}

fn row(table: &Item<'_>, kinds: &[Kind]) -> Result<Row, Problem> {
    table.allow_only(&[
        "on", "watch", "kinds", "if", "any", "effects", "blocks", "why", "remedy", "source",
    ])?;
    table.get("watch").map_or_else(|| table.require("on", "a row", r#"["grow"]"#), Ok)?;
    let written = table.require("effects", "a row", r#"["ignored"]"#)?;
    let (on, effects) = (
        choices(table, "on", "change", Change::NAMES)?,
        choices(table, "effects", "effect", Verdict::NAMES)?,
    );
    let stands_alone = |it: &Verdict| matches!(it, Verdict::Rejected | Verdict::Unknown);
    if effects.len() > 1 && effects.iter().any(stands_alone) {
        return Err(written.expected("just `rejected` or `unknown`, with no other effect"));
    }
    if on.contains(&Change::Removed) && !matches!(effects[..], [Verdict::Policy | Verdict::Unknown])
    {
        return Err(written
            .expected("`unknown` for a removal")
            .help("The set's `when-removed` says what becomes of the PVCs."));
    }
    let kinds: Vec<(&str, Kind)> = kinds.iter().map(|it| (it.name, *it)).collect();
    Ok(Row {
        on,
        watch: each(table, "watch", Path::parse)?,
        kinds: choices(table, "kinds", "kind", &kinds)?,
        all: conditions(table, "if")?,
        any: conditions(table, "any")?,
        effects,
        blocks: choices(table, "blocks", "scope", Scope::NAMES)?.pop(),
        why: table.text_at("why")?,
        remedy: remedy(table)?,
        source: table.text_at("source")?,
    })
}

fn each<T>(
    table: &Item<'_>,
    key: &str,
    read: impl Fn(&str) -> Result<T, Problem>,
) -> Result<Vec<T>, Problem> {
    table.all(key).iter().map(|it| it.parse(&read)).collect()
}

fn choices<T: Copy>(
    table: &Item<'_>,
    key: &str,
    what: &str,
    known: &[(&str, T)],
) -> Result<Vec<T>, Problem> {
    table.all(key).iter().map(|it| it.choice(what, known)).collect()
}

fn path(table: &Item<'_>, key: &str) -> Result<Option<Path>, Problem> {
    table.get(key).map(|it| it.parse(Path::parse)).transpose()
}

fn conditions(table: &Item<'_>, key: &str) -> Result<Vec<Condition>, Problem> {
    each(table, key, Condition::parse)
}

fn remedy(table: &Item<'_>) -> Result<Option<Pattern>, Problem> {
    table
        .get("remedy")
        .map(|it| it.parse(|it| Pattern::parse(it, &["name", "set", "claim", "kubectl", "grow"])))
        .transpose()
}

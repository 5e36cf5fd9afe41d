//! Reads a profile. Every mistake is reported at its line.

use std::sync::{Arc, LazyLock};

use strum::VariantArray;

use super::example::check_example;
use super::format::{
    ChangeKind, ClaimShape, CopyKind, Profile, Row, RowEffect, SetCopies, SetShape,
};
use super::impossible::impossible;
use super::path::ProfilePath;
use super::pattern::{Pattern, Piece};
use super::read_conditions::{read_conditions, read_retention};
use super::steps::read_remedy;
use crate::common::{Problem, RepoPath, TextFile, extend_unique};
use crate::input::config::toml_file::{self, Item};
use crate::model::k8s::{Kind, Quantity, Target};

/// Each key of a claim that says where a part is written, with that part's field in a PVC.
const PARTS: [(&str, &str); 9] = [
    ("template", ""),
    ("spec", "spec"),
    ("metadata", "metadata"),
    ("labels", "metadata.labels"),
    ("annotations", "metadata.annotations"),
    ("size", "spec.resources.requests.storage"),
    ("class", "spec.storageClassName"),
    ("access-modes", "spec.accessModes"),
    ("attributes-class", "spec.volumeAttributesClassName"),
];

pub fn read_profile(file: &Arc<TextFile>) -> Result<Profile, Problem> {
    toml_file::parse(file, |root| {
        let profile = profile(root)?;
        let faults = impossible(&profile);
        match (root.get("example"), faults.first()) {
            (None, _) => Ok(Profile { faults, ..profile }),
            (Some(_), Some(fault)) => Err(fault.clone()),
            (Some(example), None) => check_example(&profile, &example).map(|()| profile),
        }
    })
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
        "example",
        "paused",
        "remedy",
        "step",
        "set",
        "row",
    ])?;
    let required = |key, example| root.require(key, "the profile", example);
    let name = required("name", r#""my-operator""#)?.text()?;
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
            .at(&root.span()));
    }
    let mut kinds = Vec::new();
    extend_unique(&mut kinds, sets.iter().flat_map(|it| it.kinds.iter().cloned()));
    Ok(Profile {
        target: Target {
            name: name.to_owned().into(),
            title: root.text_at("title")?.unwrap_or_else(|| name.to_owned()).into(),
            newest,
            gates: &[],
        },
        repository: root.text_at("repository")?,
        paused: read_conditions(root, "paused")?,
        remedy: read_remedy(root)?,
        rows: root.tables("row")?.iter().map(|it| row(it, &kinds)).collect::<Result<_, _>>()?,
        kinds,
        sets,
        faults: vec![],
        has_example: root.get("example").is_some(),
    })
}

fn api_group(text: &str) -> Result<&str, Problem> {
    if !text.contains('.') || text.contains('/') {
        return Err(Problem::new(format!("`{text}` is not the API group of a custom kind"))
            .help("Write it without its version, as in `example.com`."));
    }
    Ok(text)
}

fn set(table: &Item<'_>, group: &str) -> Result<SetShape, Problem> {
    table.allow_only(&[
        "kinds",
        "at",
        "name",
        "if",
        "count",
        "default-count",
        "default-name",
        "enabled",
        "least-count",
        "spread",
        "first-ordinal",
        "shards",
        "groups",
        "when-removed",
        "when-scaled",
        "source",
        "claim",
    ])?;
    table.require("kinds", "a set", r#"["MyKind"]"#)?;
    let kind = |text: &str| {
        let (group, name) = text.split_once('/').unwrap_or((group, text));
        Ok(Kind { group: api_group(group)?.to_owned().into(), name: name.to_owned().into() })
    };
    let claims: Vec<ClaimShape> =
        table.tables("claim")?.iter().map(claim).collect::<Result<_, _>>()?;
    if claims.is_empty() {
        return Err(Problem::new("a set has no claim")
            .help("Add a `[[set.claim]]` after it.")
            .at(&table.span()));
    }
    let count = |it: Item<'_>| it.source().parse().map_err(|_| it.expected("a whole number"));
    let mut copies = None;
    for &kind in CopyKind::VARIANTS {
        let Some(item) = table.get(kind.as_ref()) else { continue };
        if copies.replace(SetCopies { kind, count: ProfilePath::read(&item)? }).is_some() {
            return Err(item.expected("either `shards` or `groups`"));
        }
    }
    Ok(SetShape {
        default_name: table.text_at("default-name")?,
        enabled: path(table, "enabled")?,
        least_count: path(table, "least-count")?,
        is_spread: table.get("spread").map_or(Ok(false), |it| it.flag())?,
        first_ordinal: table.get("first-ordinal").map_or(Ok(0), count)?,
        kinds: table.each("kinds", |it| it.parse(kind))?,
        at: path(table, "at")?.unwrap_or_else(ProfilePath::here),
        name: table.text_at("name")?,
        conditions: read_conditions(table, "if")?,
        count: table.each("count", ProfilePath::read)?,
        default_count: table.get("default-count").map_or(Ok(1), count)?,
        copies,
        when_removed: read_retention(&table.require("when-removed", "a set", r#""keep""#)?)?,
        when_scaled: table.optional("when-scaled", read_retention)?,
        claims,
        source: table.text_at("source")?,
    })
}

fn claim(table: &Item<'_>) -> Result<ClaimShape, Problem> {
    let own = [
        "at",
        "name",
        "default-name",
        "copies",
        "mounted-by",
        "if",
        "default-size",
        "when-removed",
        "pvc",
    ];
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
    let default_size = table.each("default-size", |it| it.parse(size))?.pop();
    if parts.is_empty() && default_size.is_none() {
        return Err(Problem::new("a claim does not say where it is written")
            .help("Add `template`, `spec` or `size`.")
            .at(&table.span()));
    }
    let written = table.require("pvc", "a claim", r#""data-{name}-{n}""#)?;
    let pvc = written.parse(|text| {
        let pattern =
            Pattern::parse(text, &["name", "set", "claim", "shard", "group", "copy", "n"])?;
        if table.get("copies").is_some() != pattern.0.contains(&Piece::Copy) {
            return Err(Problem::new("`copies` and `{copy}` in the PVCs' name go together")
                .help("Write both, or neither."));
        }
        match pattern.0.iter().filter(|it| **it == Piece::Ordinal).count() {
            count if count == usize::from(text.ends_with("-{n}")) => Ok(pattern),
            _ => Err(Problem::new("`{n}` can only end the name, after a dash")
                .help("Elsewhere, write `*` for it.")),
        }
    })?;
    let name = |text: &str| Pattern::parse(text, &["name", "set"]);
    Ok(ClaimShape {
        at: path(table, "at")?.unwrap_or_else(ProfilePath::here),
        name: table.each("name", |it| it.parse(name))?.pop(),
        conditions: read_conditions(table, "if")?,
        parts,
        default_size,
        when_removed: table.optional("when-removed", read_retention)?,
        default_name: table.text_at("default-name")?,
        copies: path(table, "copies")?,
        mounted_by: table.each("mounted-by", ProfilePath::read)?,
        pvc: pvc.written_at(&written.span()),
    })
}

fn row(table: &Item<'_>, kinds: &[Kind]) -> Result<Row, Problem> {
    table.allow_only(&[
        "on", "watch", "kinds", "if", "any", "effects", "blocks", "why", "remedy", "step", "source",
    ])?;
    table.get("watch").map_or_else(|| table.require("on", "a row", r#"["grow"]"#), Ok)?;
    let written = table.require("effects", "a row", r#"["ignored"]"#)?;
    let on = table.each("on", |it| it.variant("change"))?;
    let effects = table.each("effects", |it| it.variant("effect"))?;
    let stands_alone = |it: &RowEffect| matches!(it, RowEffect::Rejected | RowEffect::Unknown);
    if effects.len() > 1 && effects.iter().any(stands_alone) {
        return Err(written.expected("just `rejected` or `unknown`, with no other effect"));
    }
    if on.contains(&ChangeKind::Removed)
        && !matches!(
            effects[..],
            [RowEffect::Policy | RowEffect::Unknown] | [RowEffect::Stalled, RowEffect::Policy]
        )
    {
        return Err(written
            .expected("`unknown`, `policy`, or `stalled` and `policy` for a removal")
            .help("The set's `when-removed` says what becomes of the PVCs."));
    }
    let kinds: Vec<(&str, Kind)> = kinds.iter().map(|kind| (&*kind.name, kind.clone())).collect();
    Ok(Row {
        span: table.span(),
        on,
        watch: table.each("watch", ProfilePath::read)?,
        kinds: table.each("kinds", |it| it.choice("kind", &kinds))?,
        all: read_conditions(table, "if")?,
        any: read_conditions(table, "any")?,
        effects,
        blocks: table.each("blocks", |it| it.variant("scope"))?.pop(),
        why: table.text_at("why")?,
        remedy: read_remedy(table)?,
        source: table.text_at("source")?,
    })
}

fn path(table: &Item<'_>, key: &str) -> Result<Option<ProfilePath>, Problem> {
    table.optional(key, ProfilePath::read)
}

/// The name and text of each profile in `rules/operators`, which the build script embeds.
const EMBEDDED: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/operators.rs"));

fn file((name, text): &(&str, &str)) -> Arc<TextFile> {
    TextFile::new(RepoPath::new(name), (*text).to_owned())
}

/// A test sees to it that each of them can be read, and fits its example.
pub fn shipped_profiles() -> &'static [Profile] {
    static SHIPPED: LazyLock<Vec<Profile>> = LazyLock::new(|| {
        EMBEDDED.iter().flat_map(|it| toml_file::parse(&file(it), profile)).collect()
    });
    &SHIPPED
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_profile_fits_its_example_and_cites_its_sources() {
        let faults: Vec<String> = (EMBEDDED.iter())
            .filter_map(|it| Some(format!("{}: {}", it.0, read_profile(&file(it)).err()?.message)))
            .collect();
        assert!(faults.is_empty(), "{faults:#?}");
        for ((name, text), profile) in EMBEDDED.iter().zip(shipped_profiles()) {
            assert_eq!(profile.target.name, *name);
            assert!(text.contains("\nexample = "), "{name}");
            let rows = profile.rows.iter().map(|row| &row.source);
            let sources = rows.chain(profile.sets.iter().map(|set| &set.source));
            assert!(sources.chain([&profile.repository]).all(Option::is_some), "{name}");
        }
        assert_eq!(std::fs::read_dir("rules/operators").unwrap().count(), EMBEDDED.len());
    }
}

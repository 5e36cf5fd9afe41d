//! Reads the conditions of a profile, and the switches of its `when-removed` and `when-scaled`.

use itertools::Itertools;
use strum::VariantArray;

use super::condition::{Condition, Joint, Related, Test};
use super::format::RetentionRule;
use super::path::ProfilePath;
use crate::common::{Problem, RepoPath, Side, TextFile};
use crate::input::config::toml_file::{self, Item};
use crate::model::k8s::Kind;
use crate::model::storage::{RetentionField, RetentionPolicy};

/// Sentences that stored profiles may hold, each with what it stands for.
const ALIASES: &str = include_str!("../../../../rules/condition-aliases.toml");
const MOST_LEVELS: usize = 4;

pub fn read_conditions(table: &Item<'_>, key: &str) -> Result<Vec<Condition>, Problem> {
    table.each(key, |item| condition(item, 0))
}

fn condition(item: &Item<'_>, level: usize) -> Result<Condition, Problem> {
    if !item.is_table() {
        return item.parse(|text| {
            Condition::parse(text, item.span()).or_else(|problem| alias(item)?.ok_or(problem))
        });
    }
    if level >= MOST_LEVELS {
        return Err(Problem::new(format!("conditions are nested more than {MOST_LEVELS} deep"))
            .help("Split the row into several.")
            .at(&item.span()));
    }
    let joint = Joint::VARIANTS.iter().find(|it| item.get(it.as_ref()).is_some());
    let (test, text) = match (item.get("related"), joint) {
        (Some(kind), _) => related(item, &kind, level)?,
        (None, Some(joint)) => {
            let key = joint.as_ref();
            item.allow_only(&[key, "says"])?;
            let inner = item.each(key, |it| condition(it, level + 1))?;
            if inner.is_empty() {
                return Err(item.expected(&format!("at least one condition in `{key}`")));
            }
            let text = format!("{key} ({})", texts(&inner));
            (Test::Group(*joint, inner), text)
        }
        (None, None) => {
            let keys = "`all`, `any`, `none`, `some-claim` or `related`";
            return Err(item.expected(&format!("a table with {keys}")));
        }
    };
    Ok(Condition { text: item.text_at("says")?.unwrap_or(text), test, span: item.span() })
}

fn related(item: &Item<'_>, kind: &Item<'_>, level: usize) -> Result<(Test, String), Problem> {
    item.allow_only(&["related", "its", "equals", "if", "says"])?;
    let Some((group, name)) = kind.text()?.split_once('/') else {
        return Err(kind.expected("`GROUP/Kind`"));
    };
    let path = |key| ProfilePath::read(&item.require(key, "a link", r#""metadata.name""#)?);
    let is_linked = item.get("its").or(item.get("equals")).is_some();
    let link = if is_linked { Some((path("its")?, path("equals")?)) } else { None };
    let conditions = item.each("if", |it| condition(it, level + 1))?;
    let text = match texts(&conditions) {
        texts if texts.is_empty() => format!("it has a {name}"),
        texts => format!("it has a {name} ({texts})"),
    };
    let kind = Kind { group: group.to_owned().into(), name: name.to_owned().into() };
    Ok((Test::Related(Related { kind, link, conditions }), text))
}

fn texts(conditions: &[Condition]) -> String {
    conditions.iter().map(|it| &*it.text).join("; ")
}

fn alias(sentence: &Item<'_>) -> Result<Option<Condition>, Problem> {
    let (text, file) = (sentence.text()?, TextFile::new(RepoPath::new("aliases"), ALIASES.into()));
    let meaning = toml_file::parse(&file, |aliases| read_conditions(aliases, text))?;
    Ok((!meaning.is_empty()).then(|| Condition {
        text: text.to_owned(),
        test: Test::Group(Joint::All, meaning),
        span: sentence.span(),
    }))
}

const POLICIES: [(&str, RetentionPolicy); 2] =
    [("keep", RetentionPolicy::Kept), ("delete", RetentionPolicy::Deleted)];

pub fn read_retention(item: &Item<'_>) -> Result<RetentionRule, Problem> {
    let expectation = "`keep`, `delete`, a switch or a list of switches";
    let items = item.list(expectation).unwrap_or_else(|_| vec![item.clone()]);
    let first = items.iter().rev().try_fold(None, |next: Option<RetentionRule>, item| {
        Ok::<_, Problem>(Some(RetentionRule { otherwise: next.map(Box::new), ..rule(item)? }))
    })?;
    first.ok_or_else(|| item.expected(expectation))
}

fn always(default: RetentionPolicy) -> RetentionRule {
    RetentionRule {
        default,
        field: None,
        conditions: vec![],
        side: Side::Head,
        deleting_items: vec![],
        otherwise: None,
    }
}

fn rule(item: &Item<'_>) -> Result<RetentionRule, Problem> {
    if !item.is_table() {
        return Ok(always(item.choice("policy", &POLICIES)?));
    }
    item.allow_only(&["field", "keep", "delete", "contains", "default", "if", "side", "fixed"])?;
    let path = ProfilePath::read(&item.require("field", "a policy", r#""spec.retention""#)?)?;
    let mut deleting_items = item.each("contains", |it| it.text().map(str::to_owned))?;
    let is_list = !deleting_items.is_empty();
    deleting_items.extend(item.text_at("delete")?);
    let usual = RetentionField::new(path.as_field());
    let field = RetentionField {
        keep: item.text_at("keep")?.map_or(usual.keep, Into::into),
        delete: deleting_items.first().cloned().map_or(usual.delete, Into::into),
        is_list,
        is_immutable: item.get("fixed").map_or(Ok(false), |it| it.flag())?,
        ..usual
    };
    let default = item.optional("default", |it| it.choice("policy", &POLICIES))?;
    let sides = [("base", Side::Base), ("head", Side::Head)];
    Ok(RetentionRule {
        field: Some((path, field)),
        conditions: read_conditions(item, "if")?,
        side: item.get("side").map_or(Ok(Side::Head), |side| side.choice("side", &sides))?,
        deleting_items,
        ..always(default.unwrap_or(RetentionPolicy::Kept))
    })
}

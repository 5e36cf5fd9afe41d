//! Reads `when-removed` and `when-scaled`: a word, a switch, or a list of switches.

use super::format::RetentionRule;
use super::path::ProfilePath;
use super::read_conditions::read_conditions;
use crate::common::{Problem, Side};
use crate::input::config::toml_file::Item;
use crate::model::storage::{RetentionField, RetentionPolicy};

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
    let listed = item.all("contains").into_iter().map(|it| Ok(it.text()?.to_owned()));
    let mut deleting_items = listed.collect::<Result<Vec<_>, Problem>>()?;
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
    let default = item.get("default").map(|it| it.choice("policy", &POLICIES)).transpose()?;
    let sides = [("base", Side::Base), ("head", Side::Head)];
    Ok(RetentionRule {
        field: Some((path, field)),
        conditions: read_conditions(item, "if")?,
        side: item.get("side").map_or(Ok(Side::Head), |side| side.choice("side", &sides))?,
        deleting_items,
        ..always(default.unwrap_or(RetentionPolicy::Kept))
    })
}

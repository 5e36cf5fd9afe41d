//! The functions of Sprig, Argo CD and the Flux Operator that sets commonly use.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gotmpl::Value;
use itertools::Itertools;
use regex::bytes::RegexBuilder;
use sha2::{Digest, Sha256};

use super::dialect::{Dialect, Error, MOST_BYTES};
use super::values::{from_node, to_json, to_yaml};
use crate::common::{hex, yaml};

/// The engine has these. They pass through here so that their work is counted.
const BUILT_IN: &str = "eq ne lt le gt ge html js print printf println slice urlquery";
const OWN: &str = "
    add add1 append b64dec b64enc base cat coalesce compact concat contains default dict dig dir
    div empty ext first fromJson fromYaml fromYamlArray get has hasKey hasPrefix hasSuffix indent int
    int64 join keys kindIs last list lower max min mod mul mustToJson mustToYaml nindent normalize
    nospace omit pick quote regexFind regexMatch regexReplaceAll replace sha256sum slugify
    sortAlpha split splitList squote sub substr ternary toJson toString toYaml trim trimAll
    trimPrefix trimSuffix trunc until upper atoi adler32sum initial kebabcase prepend
    regexReplaceAllLiteral rest reverse uniq untilStep without mustFirst mustLast";
/// A format's widths multiply its length.
const LONGEST_FORMAT: usize = 512;

type Map = BTreeMap<Arc<str>, Value>;

pub fn names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.split_whitespace().chain(OWN.split_whitespace())
}

/// Whether a text that it leaves out of its result had no part in that result.
pub fn only_selects(name: &str) -> bool {
    ["default", "coalesce", "ternary", "dig"].contains(&name)
}

/// A name that is valid in DNS.
pub fn normalized(name: &str) -> String {
    let valid =
        |c: char| if c.is_ascii_alphanumeric() || c == '.' { c.to_ascii_lowercase() } else { '-' };
    name.chars().map(valid).take(253).collect::<String>().trim_matches(['-', '.']).to_owned()
}

pub fn call(name: &str, arguments: &[Value], dialect: Dialect) -> Result<Value, Error> {
    if BUILT_IN.split_whitespace().any(|own| own == name) {
        return built_in(name, arguments);
    }
    if name == "slugify" {
        return slug(arguments, dialect)
            .map(Value::from)
            .ok_or_else(|| Error::Function(name.into()));
    }
    let texts: Option<Vec<&str>> = arguments.iter().map(Value::as_str).collect();
    (texts.and_then(|texts| on_texts(name, &texts)))
        .or_else(|| on_numbers(name, arguments))
        .or_else(|| on_collections(name, arguments))
        .or_else(|| on_any(name, arguments, dialect))
        .ok_or_else(|| Error::Function(name.to_owned()))
}

fn built_in(name: &str, arguments: &[Value]) -> Result<Value, Error> {
    let first = arguments.first();
    if name == "printf" && first.and_then(Value::len).is_some_and(|it| it > LONGEST_FORMAT) {
        return Err(Error::TooLarge);
    }
    let operands: String = (0..arguments.len()).map(|at| format!(" (index . {at})")).collect();
    let result = Arc::new(std::sync::OnceLock::new());
    let slot = Arc::clone(&result);
    let keep = move |values: &[Value]| {
        slot.get_or_init(|| values.first().cloned());
        Ok(Value::Nil)
    };
    let template = gotmpl::Template::new("").func("keep", keep);
    let template = template.parse(&format!("{{{{ {name}{operands} | keep }}}}"))?;
    template.execute_to_string(&Value::List(arguments.into()))?;
    result.get().cloned().flatten().ok_or(Error::Failed)
}

fn on_texts(name: &str, texts: &[&str]) -> Option<Value> {
    let regex = |pattern| RegexBuilder::new(pattern).unicode(false).build().ok();
    let fits = |text: &str, new: &str| (text.len() + 1).saturating_mul(new.len()) <= MOST_BYTES;
    Some(match (name, texts) {
        ("lower", [text]) => text.to_lowercase().into(),
        ("upper", [text]) => text.to_uppercase().into(),
        ("trim", [text]) => text.trim().into(),
        ("nospace", [text]) => text.replace(char::is_whitespace, "").into(),
        ("normalize", [text]) => normalized(text).into(),
        ("adler32sum", [text]) => adler2::adler32_slice(text.as_bytes()).to_string().into(),
        // Capitals and digits begin words, by rules that are not followed.
        ("kebabcase", [text])
            if text.chars().all(|c| c.is_ascii_lowercase() || "-_ ".contains(c)) =>
        {
            text.replace(['_', ' '], "-").into()
        }
        ("atoi", [text]) => Value::Int(text.parse().unwrap_or(0)),
        ("ext", [text]) => {
            let name = text.rsplit('/').next()?;
            name.rfind('.').and_then(|dot| name.get(dot..)).unwrap_or_default().into()
        }
        ("base", [text]) => {
            text.trim_end_matches('/').rsplit('/').next().filter(|it| !it.is_empty())?.into()
        }
        ("dir", [text]) if text.split('/').all(|part| !["", ".", ".."].contains(&part)) => {
            text.rsplit_once('/').map_or(".", |(folder, _)| folder).into()
        }
        ("b64enc", [text]) => BASE64_STANDARD.encode(text).into(),
        ("b64dec", [text]) => String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()?.into(),
        ("sha256sum", [text]) => hex(&Sha256::digest(text)).into(),
        ("fromYaml" | "fromYamlArray" | "fromJson", [text]) => {
            from_node(yaml::in_text(text).first()?.as_ref().ok()?)
        }
        ("trimPrefix", [prefix, text]) => text.strip_prefix(prefix).unwrap_or(text).into(),
        ("trimSuffix", [suffix, text]) => text.strip_suffix(suffix).unwrap_or(text).into(),
        ("trimAll", [set, text]) if fits(text, set) => {
            text.trim_matches(|c| set.contains(c)).into()
        }
        ("contains", [part, text]) => Value::Bool(text.contains(part)),
        ("hasPrefix", [part, text]) => Value::Bool(text.starts_with(part)),
        ("hasSuffix", [part, text]) => Value::Bool(text.ends_with(part)),
        ("replace", [old, new, text]) if fits(text, new) => text.replace(old, new).into(),
        ("splitList", [mark, text]) if !mark.is_empty() => {
            Value::List(text.split(mark).map(Value::from).collect())
        }
        ("split", [mark, text]) if !mark.is_empty() => {
            let parts = text.split(mark).enumerate();
            parts.map(|(at, it)| (format!("_{at}").into(), it.into())).collect::<Map>().into()
        }
        ("regexMatch", [pattern, text]) if text.is_ascii() => {
            Value::Bool(regex(pattern)?.is_match(text.as_bytes()))
        }
        ("regexFind", [pattern, text]) if text.is_ascii() => {
            text.get(regex(pattern)?.find(text.as_bytes()).map_or(0..0, |it| it.range()))?.into()
        }
        ("regexReplaceAll" | "regexReplaceAllLiteral", [pattern, text, new])
            if text.is_ascii() && fits(text, new) =>
        {
            let new =
                if name == "regexReplaceAll" { (*new).to_owned() } else { new.replace('$', "$$") };
            let replaced = regex(pattern)?.replace_all(text.as_bytes(), new.as_bytes());
            String::from_utf8(replaced.into_owned()).ok()?.into()
        }
        _ => return None,
    })
}

/// Only where nothing is spelled out, as `&` is. Argo CD normalizes the text first, so nothing is.
fn slug(arguments: &[Value], dialect: Dialect) -> Option<String> {
    use Value::{Bool, Int, String as Text};
    const LONGEST: usize = 50;
    let is_simple = |text: &str| {
        text.len() <= LONGEST
            && text.chars().all(|c| c.is_ascii_alphanumeric() || " -./:+".contains(c))
    };
    let (longest, text) = match arguments {
        [Text(text)] if dialect != Dialect::ResourceSet || is_simple(text) => (LONGEST, text),
        [Int(most @ 1..), Text(text)] | [Int(most @ 1..), Bool(true), Text(text)]
            if dialect != Dialect::ResourceSet =>
        {
            (usize::try_from(*most).ok()?, text)
        }
        _ => return None,
    };
    let whole = normalized(text).split(['-', '.']).filter(|it| !it.is_empty()).join("-");
    // It is cut between two words, if it can be.
    let end =
        whole.get(..=longest).map_or(whole.len(), |start| start.rfind('-').unwrap_or(longest));
    whole.get(..end).map(str::to_owned)
}

fn on_numbers(name: &str, arguments: &[Value]) -> Option<Value> {
    let number = |value: &Value| match value {
        Value::Int(number) => Some(*number),
        Value::Float(number) => Some(*number as i64),
        // Go reads a leading zero as octal.
        Value::String(text) if !text.starts_with('0') || text.len() == 1 => text.parse().ok(),
        _ => None,
    };
    let numbers: Vec<i64> = arguments.iter().map(number).collect::<Option<_>>()?;
    Some(Value::Int(match (name, &numbers[..]) {
        ("int" | "int64", [only]) => *only,
        ("add1", [only]) => only.checked_add(1)?,
        ("add", all) => all.iter().try_fold(0, |sum: i64, it| sum.checked_add(*it))?,
        ("mul", all) => all.iter().try_fold(1, |product: i64, it| product.checked_mul(*it))?,
        ("sub", [one, other]) => one.checked_sub(*other)?,
        ("div", [one, other]) => one.checked_div(*other)?,
        ("mod", [one, other]) => one.checked_rem(*other)?,
        ("max", all) => *all.iter().max()?,
        ("min", all) => *all.iter().min()?,
        ("untilStep", [start @ 0..=10_000, end @ 0..=10_000, step @ (1..)]) => {
            let all = (*start..*end).step_by(usize::try_from(*step).ok()?);
            return Some(Value::List(all.map(Value::Int).collect()));
        }
        ("until", [count @ 0..=10_000]) => {
            return Some(Value::List((0..*count).map(Value::Int).collect()));
        }
        _ => return None,
    }))
}

fn on_collections(name: &str, arguments: &[Value]) -> Option<Value> {
    use Value::{Bool, List, String as Text};
    Some(match (name, arguments) {
        ("list", items) => List(items.into()),
        ("first" | "mustFirst", [List(items)]) => items.first().cloned().unwrap_or(Value::Nil),
        ("last" | "mustLast", [List(items)]) => items.last().cloned().unwrap_or(Value::Nil),
        ("rest", [List(items)]) => List(items.split_first()?.1.into()),
        ("initial", [List(items)]) => List(items.split_last()?.1.into()),
        ("reverse", [List(items)]) => List(items.iter().rev().cloned().collect()),
        ("prepend", [List(items), item]) => {
            List([item].into_iter().chain(&**items).cloned().collect())
        }
        ("uniq", [List(all)]) => {
            List(all.iter().unique_by(|it| to_json(it).to_string()).cloned().collect())
        }
        ("without", [List(all), others @ ..]) if others.len() <= 100 => {
            List(all.iter().filter(|it| !others.contains(it)).cloned().collect())
        }
        ("has", [wanted, List(items)]) => Bool(items.contains(wanted)),
        ("append", [List(items), item]) => List(items.iter().chain([item]).cloned().collect()),
        ("compact", [List(all)]) => List(all.iter().filter(|it| it.is_truthy()).cloned().collect()),
        ("concat", lists) => {
            let items = |list: &Value| if let List(own) = list { Some(own.to_vec()) } else { None };
            lists.iter().map(items).collect::<Option<Vec<_>>>()?.concat().into()
        }
        ("sortAlpha", [List(all)]) => List(printed(all).into_iter().sorted().map_into().collect()),
        ("join", [Text(mark), List(items)]) if mark.len() * items.len() <= MOST_BYTES => {
            printed(items).join(mark).into()
        }
        ("dict", flat) => {
            let entry =
                |pair: &[Value]| Some((pair.first()?.as_str()?.into(), pair.get(1)?.clone()));
            flat.chunks(2).map(entry).collect::<Option<Map>>()?.into()
        }
        ("get", [Value::Map(map), Text(key)]) => map.get(key).cloned().unwrap_or_else(|| "".into()),
        ("hasKey", [Value::Map(map), Text(key)]) => Bool(map.contains_key(key)),
        ("keys", [Value::Map(map)]) => List(map.keys().cloned().map(Text).collect()),
        ("pick" | "omit", [Value::Map(map), keys @ ..]) => {
            let mut kept = Map::clone(map);
            kept.retain(|key, _| keys.contains(&Text(key.clone())) == (name == "pick"));
            kept.into()
        }
        ("dig", [keys @ .., fallback, holder]) if !keys.is_empty() => {
            let mut found = holder;
            for key in keys {
                let Value::Map(map) = found else { return None };
                let Some(inner) = map.get(key.as_str()?) else { return Some(fallback.clone()) };
                found = inner;
            }
            found.clone()
        }
        _ => return None,
    })
}

fn on_any(name: &str, arguments: &[Value], dialect: Dialect) -> Option<Value> {
    use Value::{Bool, Int, String as Text};
    let each =
        |show: fn(&String) -> String| Value::from(printed(arguments).iter().map(show).join(" "));
    Some(match (name, arguments) {
        ("default", [fallback]) => fallback.clone(),
        ("default", [fallback, value]) => if value.is_truthy() { value } else { fallback }.clone(),
        ("coalesce", all) => all.iter().find(|it| it.is_truthy()).cloned().unwrap_or(Value::Nil),
        ("empty", [value]) => Bool(!value.is_truthy()),
        ("ternary", [yes, no, Bool(test)]) => if *test { yes } else { no }.clone(),
        ("kindIs", [Text(kind), value]) => Bool(match value {
            Value::Nil => &**kind == "invalid",
            Bool(_) => &**kind == "bool",
            Int(_) => return None,
            Value::Float(_) => &**kind == "float64",
            Text(_) => &**kind == "string",
            Value::List(_) => &**kind == "slice",
            _ => &**kind == "map",
        }),
        ("toString", [value]) => value.to_string().into(),
        ("cat", _) => each(String::clone),
        ("quote", _) => each(|text| serde_json::Value::from(&**text).to_string()),
        ("squote", _) => each(|text| format!("'{text}'")),
        ("toJson" | "mustToJson", [value]) => to_json(value).to_string().into(),
        ("toYaml" | "mustToYaml", [value]) => {
            (to_yaml(value) + if dialect == Dialect::ResourceSet { "\n" } else { "" }).into()
        }
        ("indent" | "nindent", [Int(width @ 0..=100), Text(text)]) => {
            let margin = format!("\n{}", " ".repeat(usize::try_from(*width).ok()?));
            let start = margin.get(usize::from(name == "indent")..)?;
            format!("{start}{}", text.replace('\n', &margin)).into()
        }
        ("trunc", [Int(count), Text(text)]) => {
            let kept = usize::try_from(count.unsigned_abs()).ok()?.min(text.len());
            text.get(if *count < 0 { text.len() - kept..text.len() } else { 0..kept })?.into()
        }
        ("substr", [Int(start), Int(end), Text(text)]) => {
            let end = usize::try_from(*end).map_or(text.len(), |end| end.min(text.len()));
            text.get(usize::try_from(*start).unwrap_or(0)..end)?.into()
        }
        _ => return None,
    })
}

/// Sprig leaves out what is nil.
fn printed(values: &[Value]) -> Vec<String> {
    values.iter().filter(|it| !matches!(it, Value::Nil)).map(Value::to_string).collect()
}

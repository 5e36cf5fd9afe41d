//! The templates of an ApplicationSet: `{{key}}`, and the part of Go templates that is a field with
//! a pipeline. Anything else is left as it is written.

use std::borrow::Cow;

use crate::yaml::{Entry, Node, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Plain,
    Go,
}

pub fn fill(template: &Node, parameters: &Node, syntax: Syntax) -> Node {
    let text = |text: &str| fill_text(text, parameters, syntax);
    template.with_value(match &template.value {
        Value::Text(own) => Value::Text(text(own).into()),
        Value::List(items) => {
            Value::List(items.iter().map(|it| fill(it, parameters, syntax)).collect())
        }
        Value::Map(entries) => Value::map(
            entries
                .iter()
                .map(|entry| Entry {
                    key: text(&entry.key).into(),
                    node: fill(&entry.node, parameters, syntax),
                    ..entry.clone()
                })
                .collect(),
        ),
        scalar => scalar.clone(),
    })
}

fn fill_text(text: &str, parameters: &Node, syntax: Syntax) -> String {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, (action, after))) =
        rest.split_once("{{").and_then(|(before, it)| Some((before, it.split_once("}}")?)))
    {
        let value = match syntax {
            Syntax::Plain => lookup(parameters, action.trim()).map(plain_text),
            Syntax::Go => pipeline(action.trim(), parameters),
        };
        filled += before;
        filled += &value.unwrap_or_else(|| format!("{{{{{action}}}}}"));
        rest = after;
    }
    filled + rest
}

/// A flattened key: `cluster.name`, `path`, `path.basename` or `path[1]`.
pub fn lookup<'a>(parameters: &'a Node, key: &str) -> Option<&'a Node> {
    if let Some((path, index)) = key.strip_suffix(']').and_then(|it| it.split_once('[')) {
        return parameters.at(path)?.items_at("segments").get(index.parse::<usize>().ok()?);
    }
    let node = parameters.get(key).or_else(|| parameters.at(key))?;
    Some(node.get("path").filter(|_| node.get("segments").is_some()).unwrap_or(node))
}

fn plain_text(node: &Node) -> String {
    node.scalar().map_or_else(|| node.display().to_string(), Cow::into_owned)
}

/// A name that is valid in DNS.
pub fn normalized(name: &str) -> String {
    let valid =
        |c: char| if c.is_ascii_alphanumeric() || c == '.' { c.to_ascii_lowercase() } else { '-' };
    name.chars().map(valid).collect::<String>().trim_matches(['-', '.']).to_owned()
}

fn pipeline(action: &str, parameters: &Node) -> Option<String> {
    let mut piped: Option<Node> = None;
    for command in action.split('|') {
        let words = words(command)?;
        let (first, rest) = words.split_first()?;
        let operand = |word: &&str| match (word.strip_prefix('.'), word.strip_prefix('"')) {
            (Some(path), _) => Some(
                parameters.at(path).cloned().unwrap_or_else(|| parameters.with_value(Value::Null)),
            ),
            (_, Some(quoted)) => Some(parameters.with_text(quoted.strip_suffix('"')?)),
            _ => Some(parameters.with_value(Value::Int(word.parse().ok()?))),
        };
        piped = Some(match operand(first) {
            Some(value) if rest.is_empty() => value,
            _ => call(
                first,
                &rest.iter().map(operand).chain(piped.map(Some)).collect::<Option<Vec<_>>>()?,
            )?,
        });
    }
    piped.filter(|it| !it.is_null()).as_ref().map(plain_text)
}

fn words(command: &str) -> Option<Vec<&str>> {
    let mut words = Vec::new();
    let mut rest = command.trim();
    while !rest.is_empty() {
        let end = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => rest.find(' ').unwrap_or(rest.len()),
        };
        let (word, after) = rest.split_at_checked(end)?;
        words.push(word);
        rest = after.trim_start();
    }
    Some(words)
}

fn call(function: &str, arguments: &[Node]) -> Option<Node> {
    match (function, arguments) {
        ("default", [fallback, value]) => {
            return Some(
                if value.is_null() || value.text() == Some("") { fallback } else { value }.clone(),
            );
        }
        ("index", [holder, key]) => {
            let item = key.int().and_then(|it| holder.items().get(usize::try_from(it).ok()?));
            return item.or_else(|| holder.get(key.text()?)).cloned();
        }
        _ => {}
    }
    let last = arguments.last().filter(|it| !it.is_null())?;
    let texts: Vec<String> = arguments.iter().map(plain_text).collect();
    Some(last.with_text(&match (function, texts.as_slice()) {
        ("lower", [text]) => text.to_lowercase(),
        ("upper", [text]) => text.to_uppercase(),
        ("quote", [text]) => format!("\"{text}\""),
        ("normalize", [text]) => normalized(text),
        ("base", [text]) => text.rsplit('/').next()?.to_owned(),
        ("trimPrefix", [prefix, text]) => text.strip_prefix(prefix).unwrap_or(text).to_owned(),
        ("trimSuffix", [suffix, text]) => text.strip_suffix(suffix).unwrap_or(text).to_owned(),
        ("replace", [old, new, text]) => text.replace(old, new),
        _ => return None,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::node;

    #[test]
    fn fills_what_it_knows_and_leaves_the_rest() {
        let parameters = node("{env: Prod_EU, path: {path: a/b, basename: b, segments: [a, b]}}");
        let plain = fill_text(
            "{{ env }} {{path}} {{path.basename}} {{path[0]}} {{other}}",
            &parameters,
            Syntax::Plain,
        );
        assert_eq!(plain, "Prod_EU a/b b a {{other}}");
        let go = concat!(
            "{{.env | normalize}} {{index .path.segments 1}} ",
            r#"{{.size | default "1 Gi"}} {{if .env}} {{.other}}"#
        );
        assert_eq!(fill_text(go, &parameters, Syntax::Go), "prod-eu b 1 Gi {{if .env}} {{.other}}");
    }
}

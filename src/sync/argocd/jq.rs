//! The paths that a jq expression selects.

use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars, data};
use jaq_json::Val;

use crate::common::yaml::{FieldPath, Node, Segment};

const LONGEST_EXPRESSION: usize = 1000;
const MOST_ITERATIONS: usize = 6;
/// The only names that an expression may use. None of them loops, recurses, makes its input
/// larger or reads anything else, so every expression ends.
const WORDS: [&str; 21] = [
    "select",
    "has",
    "not",
    "and",
    "or",
    "true",
    "false",
    "null",
    "empty",
    "length",
    "type",
    "test",
    "contains",
    "startswith",
    "endswith",
    "if",
    "then",
    "elif",
    "else",
    "end",
    "first",
];

/// `None` if the expression is not one that is known to end. One that fails selects nothing, as
/// in Argo CD.
pub fn paths(expression: &str, root: &Node) -> Option<Vec<FieldPath>> {
    if !is_bounded(expression) {
        return None;
    }
    let code = format!("path({expression})");
    let arena = Arena::default();
    let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
    let modules = loader.load(&arena, File { code: code.as_str(), path: () }).ok()?;
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let filter = Compiler::default().with_funs(functions).compile(modules).ok()?;
    let input = jaq_json::read::parse_single(root.to_json().to_string().as_bytes()).ok()?;
    let context = Ctx::<data::JustLut<Val>>::new(&filter.lut, Vars::new([]));
    let field_path = |path: Val| {
        let steps: Vec<serde_json::Value> = serde_json::from_str(&path.to_string()).ok()?;
        let step = |part: &serde_json::Value| match part.as_str() {
            Some(key) => Some(Segment::Key(key.into())),
            None => Some(Segment::Index(part.as_u64()?.try_into().ok()?)),
        };
        steps.iter().map(step).collect::<Option<_>>().map(FieldPath)
    };
    Some(filter.id.run((context, input)).map_while(Result::ok).filter_map(field_path).collect())
}

fn is_bounded(expression: &str) -> bool {
    let code: String = expression.split('"').step_by(2).collect::<Vec<_>>().join("\"\"");
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
    let is_known = |word: &str| {
        word.is_empty()
            || word.starts_with(|c: char| c == '.' || c.is_ascii_digit())
            || WORDS.contains(&word)
    };
    expression.len() <= LONGEST_EXPRESSION
        && !expression.contains("\\\"")
        && !expression.contains("\\(")
        && !code.contains(['$', '*', '+', '@', '#', '{'])
        && !code.contains("..")
        && code.split_whitespace().collect::<String>().matches("[]").count()
            + code.matches(',').count()
            <= MOST_ITERATIONS
        && code.matches(['(', '[']).count() <= 4 * MOST_ITERATIONS
        && code.split(|c| !is_name(c)).all(is_known)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::node;

    #[test]
    fn selects_paths_and_refuses_what_may_not_end() {
        let root = node("{spec: {list: [{name: a}, {name: b}]}}");
        let found = paths(r#".spec.list[]? | select(.name == "b") | .size"#, &root).unwrap();
        assert_eq!(
            found.iter().map(|it| it.by_name(&root).to_string()).collect::<Vec<_>>(),
            ["spec.list[b].size"]
        );
        assert_eq!(paths(".spec.missing[].x", &root), Some(vec![]));
        for endless in ["def f: f; f", "repeat(.)", "range(1e9)", "$ENV", "halt", ".a["] {
            assert_eq!(paths(endless, &root), None, "{endless}");
        }
    }
}

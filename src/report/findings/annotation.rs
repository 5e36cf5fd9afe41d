//! The annotation `vctlint/ignore: RULE,...`, which switches rules off for one object.

use crate::common::{Sides, Unchecked, UncheckedKind, problem};
use crate::compare::index::{Deployed, Pair};
use crate::model::k8s::Object;
use crate::model::rules::Rule;

pub const IGNORE_ANNOTATION: &str = "vctlint/ignore";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ignored {
    No,
    SinceBase,
    ByThisChange,
}

fn names(object: Option<&Object>) -> Vec<&str> {
    let text = object.and_then(|it| it.annotation(IGNORE_ANNOTATION)?.text()).unwrap_or_default();
    text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect()
}

pub fn ignored([base, latest]: Sides<Option<&Object>>, rule: Rule) -> Ignored {
    match [latest, base].map(|it| names(it).contains(&rule.name())) {
        [false, _] => Ignored::No,
        [true, true] => Ignored::SinceBase,
        [true, false] => Ignored::ByThisChange,
    }
}

/// The names in head that are no rule. A new one is an error; one that base had fails nobody.
pub fn unknown_rules(pair: &Pair<Deployed<'_>>) -> Vec<Unchecked> {
    let unknown = |name: &str| {
        let (head, problem) = pair.head().zip(Rule::named(name).err())?;
        let message = format!("{} in `{IGNORE_ANNOTATION}` of {}", problem.message, head.object);
        let problem = problem::Problem { message, ..problem }
            .at(&head.object.annotation(IGNORE_ANNOTATION)?.span);
        let kind = if names(pair.base().map(|it| it.object)).contains(&name) {
            UncheckedKind::Unknowable
        } else {
            UncheckedKind::Fatal
        };
        Some(Unchecked::new(kind, head.path(), problem))
    };
    let named = names(pair.head().map(|it| it.object));
    if named.is_empty() || !pair.is_changed() {
        return vec![];
    }
    named.into_iter().filter_map(unknown).collect()
}

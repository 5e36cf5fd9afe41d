//! The annotation `vctlint/ignore: RULE,...`, which switches rules off for one object.

use crate::common::{Unchecked, UncheckedKind, problem};
use crate::compare::index::{Deployed, Pair};
use crate::model::rules::Rule;

pub const IGNORE_ANNOTATION: &str = "vctlint/ignore";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ignored {
    No,
    SinceBase,
    ByThisChange,
}

fn names<'a>(deployed: Option<&Deployed<'a>>) -> Vec<&'a str> {
    let text =
        deployed.and_then(|it| it.object.annotation(IGNORE_ANNOTATION)?.text()).unwrap_or_default();
    text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect()
}

pub fn ignored(pair: &Pair<Deployed<'_>>, rule: Rule) -> Ignored {
    match [Some(pair.latest()), pair.base()].map(|it| names(it).contains(&rule.name())) {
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
        let kind = if names(pair.base()).contains(&name) {
            UncheckedKind::Unknowable
        } else {
            UncheckedKind::Fatal
        };
        Some(Unchecked::new(kind, head.path(), problem))
    };
    names(pair.head()).into_iter().filter(|_| pair.is_changed()).filter_map(unknown).collect()
}

//! The annotation `vctlint/ignore: RULE,...`, which switches rules off for one object.

use crate::deployment::Deployed;
use crate::problem::{Fault, Unchecked};
use crate::rules::Rule;
use crate::storage::pairing::Pair;

pub const ANNOTATION: &str = "vctlint/ignore";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ignored {
    No,
    SinceBase,
    ByThisChange,
}

fn names<'a>(deployed: Option<&Deployed<'a>>) -> Vec<&'a str> {
    let text = deployed.and_then(|it| it.object.annotation(ANNOTATION)?.text()).unwrap_or_default();
    text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect()
}

pub fn of(pair: &Pair<Deployed<'_>>, rule: Rule) -> Ignored {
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
        let message = format!("{} in `{ANNOTATION}` of {}", problem.message, head.object);
        let problem = crate::problem::Problem { message, ..problem }
            .at(&head.object.annotation(ANNOTATION)?.place);
        let fault =
            if names(pair.base()).contains(&name) { Fault::Unknowable } else { Fault::Fatal };
        Some(Unchecked::new(fault, head.path(), problem))
    };
    names(pair.head()).into_iter().filter(|_| pair.is_changed()).filter_map(unknown).collect()
}
